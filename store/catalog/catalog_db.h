/* The catalog's SQLite file: checksummed rows in the order of their keys, and a mark that says how
 * much of the log they cover. Rows that cannot be written there go to a temporary table, the
 * overlay, that only this connection sees. */
#pragma once

#include "base/error.h"
#include "base/pair.h"

/* Failures of the file have this domain, which tells them from those of the log. */
#define CATALOG_DB_ERROR catalog_db_error_quark()
GQuark catalog_db_error_quark(void);

enum catalog_db_error {
    CATALOG_DB_UNAVAILABLE, /* busy, read-only or full: the file may well be sound */
    CATALOG_DB_UNUSABLE,    /* damaged, of another version, or of another log */
};

struct coverage_mark {
    uint64_t size;        /* the rows are those of the records below this index */
    uint64_t fingerprint; /* of the last of those records */
};

typedef struct catalog_db CatalogDb;

/* Creates the file if it can. With a NULL folder there is only the overlay. */
MUST_CHECK struct catalog_db *catalog_db_open(const char *folder, GError **error);
void catalog_db_close(struct catalog_db *db);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CatalogDb, catalog_db_close)

bool catalog_db_exists(const char *folder);
MUST_CHECK bool catalog_db_remove(const char *folder, GError **error);

enum catalog_db_mode {
    CATALOG_DB_READ,  /* sees the file as it is now, and adds rows to the overlay */
    CATALOG_DB_WRITE, /* adds rows to the file; gives up soon if another process is doing that */
};

/* Abandons the open transaction, if any, and starts another. */
MUST_CHECK bool catalog_db_begin(struct catalog_db *db, enum catalog_db_mode mode,
                                 struct coverage_mark *mark, GError **error);
/* Under CATALOG_DB_WRITE it replaces any row that the file has with that key. Rows are buffered
 * until the next read or commit, which reports any failure. No key may be added twice before
 * then. */
void catalog_db_add(struct catalog_db *db, struct bytes key, struct bytes row);
MUST_CHECK bool catalog_db_commit(struct catalog_db *db, struct coverage_mark mark, GError **error);

/* The row is valid only during the call, which must not use the database. False ends the walk. */
typedef bool catalog_db_visitor(struct pair row, void *context);

/* Visits the rows from the key `from` on. */
MUST_CHECK bool catalog_db_walk(struct catalog_db *db, struct bytes from, catalog_db_visitor *visit,
                                void *context, GError **error);

/* Appends to `page`, as two blobs each, the keys and rows from the key `from` on, while they start
 * with `prefix`. `more` says that it stopped early because the page is full. */
MUST_CHECK bool catalog_db_read(struct catalog_db *db, struct bytes prefix, struct bytes from,
                                GString *page, bool *more, GError **error);

/* Whether SQLite's tables and index are sound, and agree. It reads the whole file. */
MUST_CHECK bool catalog_db_check_structure(struct catalog_db *db, GError **error);
