/* The catalog's SQLite file: checksummed rows in the order of their keys, and a note of how much
 * of the log they cover. Rows that cannot be written there go to an overlay that only this
 * connection sees. */
#pragma once

#include "base/error.h"
#include "base/pair.h"

/* Failures of the file have this domain, which tells them from those of the log. */
#define SHELVES_ERROR shelves_error_quark()
GQuark shelves_error_quark(void);

enum shelves_error {
    SHELVES_UNAVAILABLE, /* busy, read-only or full: the file may well be sound */
    SHELVES_WORTHLESS,   /* damaged, of another version, or of another log */
};

struct coverage_mark {
    uint64_t size;        /* the rows are those of the records below this index */
    uint64_t fingerprint; /* of the last of those records */
};

typedef struct shelves Shelves;

/* Creates the file if it can. With a NULL folder there is only the overlay. */
MUST_CHECK struct shelves *shelves_open(const char *folder, GError **error);
void shelves_close(struct shelves *shelves);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Shelves, shelves_close)

bool shelves_exist(const char *folder);
MUST_CHECK bool shelves_remove(const char *folder, GError **error);

enum shelves_mode {
    SHELVES_READ,  /* sees the file as it is now, and adds rows to the overlay */
    SHELVES_WRITE, /* adds rows to the file; gives up soon if another process is doing that */
};

/* Abandons the open transaction, if any, and starts another. */
MUST_CHECK bool shelves_begin(struct shelves *shelves, enum shelves_mode mode,
                              struct coverage_mark *mark, GError **error);
/* Under SHELVES_WRITE it replaces a row that the file has. No key may be added twice before the
 * next reading or commit, which is where a failure shows. */
void shelves_add(struct shelves *shelves, struct bytes key, struct bytes row);
MUST_CHECK bool shelves_commit(struct shelves *shelves, struct coverage_mark mark, GError **error);

/* The row is lent for the call, in which the shelves may not be used. False ends the walk. */
typedef bool shelves_visitor(struct pair row, void *context);

/* Visits the rows from the key `from` on. */
MUST_CHECK bool shelves_walk(struct shelves *shelves, struct bytes from, shelves_visitor *visit,
                             void *context, GError **error);

/* Appends to `page`, as two blobs each, the keys and rows from the key `from` on, while they start
 * with `prefix`. `more` says that it stopped early because the page is full. */
MUST_CHECK bool shelves_read(struct shelves *shelves, struct bytes prefix, struct bytes from,
                             GString *page, bool *more, GError **error);

/* Whether SQLite's tables and index are sound, and agree. It reads the whole file. */
MUST_CHECK bool shelves_check_structure(struct shelves *shelves, GError **error);
