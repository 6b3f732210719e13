#include "report/log_extent.h"

#include "base/phrase.h"
#include "query/cluster/cluster.h"
#include "query/coverage/removed.h"

void cluster_warn_of_missing_records(struct output *out, const GArray *logs)
{
    for (guint i = 0; i < logs->len; i++) {
        const struct cluster_log *log = &g_array_index(logs, struct cluster_log, i);
        if (log->records < log->size)
            print_diagnostic(out, "warning: the cluster lacks %s of the first %s of %s",
                             format_count(log->size - log->records).text,
                             format_plural(log->size, "record").text, log->origin);
        if (log->records > log->size)
            print_diagnostic(
                out,
                "warning: the cluster holds %s for the first %s of %s; if that log was "
                "restored, this answer includes what it lost",
                format_plural(log->records, "document").text,
                format_plural(log->size, "record").text, log->origin);
    }
}

char *log_extent(const struct log_reader *reader, const char *place)
{
    if (!reader->snapshot)
        return g_strdup_printf("%s in the cluster",
                               format_plural(cluster_logs(reader->source)->len, "log").text);
    if (reader->options.tenant)
        return g_strdup_printf("the server's records of the tenant %s", reader->options.tenant);

    uint64_t pruned = 0;
    uint64_t erased = 0;
    if (!removed_count(reader->source, KIND_LOG_PRUNE, &pruned, NULL) ||
        !removed_count(reader->source, KIND_LOG_ERASE, &erased, NULL))
        return g_strdup(place);
    const uint64_t size = snapshot_size(reader->snapshot);
    GString *text = g_string_new(format_plural(size - MIN(size, pruned + erased), "record").text);
    g_string_append_printf(text, " in %s", place);
    if (pruned > 0)
        g_string_append_printf(text, " (not the %s pruned)", format_count(pruned).text);
    return g_string_free(text, false);
}

char *log_provenance(const struct log_reader *reader)
{
    if (reader->snapshot && reader->options.tenant)
        return g_strdup_printf("Log %s, tenant %s", snapshot_origin(reader->snapshot),
                               reader->options.tenant);
    if (reader->snapshot)
        return g_strdup_printf("Log %s, at this checkpoint:\n%s", snapshot_origin(reader->snapshot),
                               snapshot_checkpoint(reader->snapshot));
    GString *text = g_string_new("A cluster's copies of these logs, which no checkpoint covers:");
    const GArray *logs = cluster_logs(reader->source);
    for (guint i = 0; i < logs->len; i++) {
        const struct cluster_log *log = &g_array_index(logs, struct cluster_log, i);
        g_string_append_printf(text, "\n%s: %s", log->origin,
                               format_plural(log->records, "record").text);
    }
    return g_string_free(text, false);
}
