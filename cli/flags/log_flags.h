/* The flags that choose a log and filter its records. */
#pragma once

#include "cli/args.h"
#include "query/filter/filter.h"
#include "query/log_reader.h"

/* --where, --principal, --since and the others. */
extern const struct flag filter_flags[];

/* --cluster, for the commands that can do without a local log. */
extern const struct flag cluster_flags[];

/* Opens the local log or the cluster for reading, and builds the reader's filter from filter_flags.
 * Start with `g_auto(LogReader) reader = { 0 };`. */
MUST_CHECK bool open_log(struct output *out, struct log_reader *reader, const struct args *args,
                         GError **error);

/* Adds the filter flags' conditions to a reader that is open already. */
MUST_CHECK bool read_filter(struct log_reader *reader, const struct args *args, GError **error);

/* The value of a flag that takes a TIME. Without the flag, `time` is left as it is. */
MUST_CHECK bool read_time(const struct args *args, const char *flag, int64_t *time, GError **error);

/* From --since and --until. A bound that is not given is left as it is. */
MUST_CHECK bool read_period(const struct args *args, struct period *period, GError **error);

/* A damage_listener whose context is the output. */
void warn_of_damage(uint64_t first, uint64_t count, const GError *cause, void *output);

/* As log_extent(), without the server's folder for a remote reader. The caller frees it. */
char *describe_searched(const struct log_reader *reader, const struct args *args);

/* A diagnostic that says which log was searched, and with which filters. `what` is like "no
 * records". */
void report_nothing_found(struct output *out, const struct log_reader *reader,
                          const struct args *args, const char *what);
