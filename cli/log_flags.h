/* What every command that asks the log a question starts with. */
#pragma once

#include "cli/args.h"
#include "query/history.h"

/* --where, --principal, --since and the others. */
extern const struct flag filter_flags[];

/* --cluster, for the commands that can do without a local log. */
extern const struct flag cluster_flags[];

struct log_reader {
    struct store *store; /* NULL with --cluster, as is the snapshot */
    struct snapshot *snapshot;
    struct record_source *source;
    struct history *history;
    struct redactor *redactor; /* to normalise what the user typed */
    struct aliases *aliases;
    struct filter *filter; /* from filter_flags; matches everything if none was given */
};

/* Start with `g_auto(Reading) reading = { 0 };`. A command that also writes opens `store` first. */
MUST_CHECK bool log_reader_open(struct log_reader *reader, const struct args *args, GError **error);
void log_reader_clear(struct log_reader *reader);

/* Reads from another snapshot of the same local log, and takes it over. */
void log_reader_move_to(struct log_reader *reader, struct snapshot *snapshot);

typedef struct log_reader LogReader;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(LogReader, log_reader_clear)

/* What is searched, like "12 records in FOLDER", as far as a remote reader may know. The caller
 * frees it. */
char *log_reader_extent(const struct log_reader *reader);

/* Which log an answer is from: a sentence, then the lines of its signed checkpoint where a reader
 * may have one. The caller frees it. */
char *log_reader_provenance(const struct log_reader *reader);

/* Tells the user, on stderr, that nothing matched: which log was searched, and with which filters.
 * `what` is like "no records". */
void log_reader_report_nothing(const struct log_reader *reader, const struct args *args,
                               const char *what);
