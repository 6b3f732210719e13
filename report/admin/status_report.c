#include "report/admin/status_report.h"

#include "event/time_format.h"
#include "report/admin/operations_report.h"
#include "report/json_values.h"
#include "store/sink_cursor.h"

static bool has_range(const struct log_stats *stats)
{
    return stats->earliest <= stats->latest;
}

static json_t *sinks_json(const GArray *sinks)
{
    json_t *list = json_array();
    for (guint i = 0; i < sinks->len; i++) {
        const struct forward_status *sink = &g_array_index(sinks, struct forward_status, i);
        json_array_append_new(list,
                              json_pack("{ss sI sI sI ss*}", "sink", sink->state.label,
                                        "lag_records", (json_int_t)sink->lag_records, "lag_seconds",
                                        (json_int_t)(sink->lag / G_TIME_SPAN_SECOND), "set_aside",
                                        (json_int_t)sink->state.set_aside, "last_error",
                                        sink->state.last_error));
    }
    return list;
}

static void print_as_json(struct output *out, const struct log_status *status, json_t *operations,
                          const char *root)
{
    const struct log_stats *stats = &status->stats;
    const json_int_t size = (json_int_t)status->checkpoint.size;
    g_autoptr(json_t) report = json_pack(
        "{ss sI sI sI sI so* so* s{sI ss so*} so}", "origin", status->checkpoint.origin, "records",
        size, "erased", (json_int_t)stats->erased, "pruned", (json_int_t)stats->pruned, "bytes",
        (json_int_t)stats->bytes, "earliest",
        has_range(stats) ? time_to_json(stats->earliest) : NULL, "latest",
        has_range(stats) ? time_to_json(stats->latest) : NULL, "checkpoint", "size", size, "root",
        root, "time", status->signed_at == INT64_MIN ? NULL : time_to_json(status->signed_at),
        "sinks", sinks_json(status->sinks));
    if (status->unfinished_erasure)
        json_object_set_new(report, "unfinished_erasure", json_true());
    if (status->digest_key_error) {
        g_autofree char *message = g_utf8_make_valid(status->digest_key_error->message, -1);
        json_object_set_new(report, "digest_key_error", json_string(message));
    }
    json_object_update(report, operations);
    print_json(out, report);
}

static void print_sink(struct output *out, const struct forward_status *sink)
{
    if (sink->unreadable)
        print_line(out, STYLE_DENIED, "Sink        %s: its position is unknown", sink->state.label);
    else if (sink->lag_records == 0)
        print_line(out, STYLE_PLAIN, "Sink        %s: up to date", sink->state.label);
    else
        print_line(out, STYLE_CHANGE, "Sink        %s: %s behind, the oldest from %s",
                   sink->state.label, format_plural(sink->lag_records, "record").text,
                   format_time(g_get_real_time() - sink->lag).text);
    if (sink->state.set_aside > 0)
        print_line(out, STYLE_CHANGE, "            %s set aside",
                   format_plural(sink->state.set_aside, "record").text);
    if (sink->state.last_error)
        print_line(out, STYLE_DENIED, "            %s", sink->state.last_error);
}

static void print_for_people(struct output *out, const struct log_status *status, const char *root)
{
    const struct log_stats *stats = &status->stats;
    print_line(out, STYLE_PLAIN, "Origin      %s", status->checkpoint.origin);
    print_line(out, STYLE_PLAIN, "Records     %s, of which %s erased and %s pruned",
               format_count(status->checkpoint.size).text, format_count(stats->erased).text,
               format_count(stats->pruned).text);
    if (status->unfinished_erasure)
        print_line(out, STYLE_DENIED,
                   "Unfinished  an erasure: its records may remain in the file's old pages until "
                   "\"aalog erase\" or another writer finishes it");
    if (status->digest_key_error)
        print_line(out, STYLE_DENIED, "Digest key  %s", status->digest_key_error->message);
    print_line(out, STYLE_PLAIN, "Size        %s", format_bytes(stats->bytes).text);
    if (has_range(stats))
        print_line(out, STYLE_PLAIN, "Range       %s to %s", format_time(stats->earliest).text,
                   format_time(stats->latest).text);
    const bool dated = status->signed_at != INT64_MIN;
    print_line(out, STYLE_PLAIN, "Checkpoint  %s%s%s", root, dated ? " at " : "",
               dated ? format_time(status->signed_at).text : "");
    for (guint i = 0; i < status->sinks->len; i++)
        print_sink(out, &g_array_index(status->sinks, struct forward_status, i));
}

void status_print(struct output *out, const struct log_status *status, json_t *operations,
                  bool as_json)
{
    g_autofree char *root = g_base64_encode(status->checkpoint.root.bytes, HASH_SIZE);
    if (as_json) {
        print_as_json(out, status, operations, root);
        return;
    }
    print_for_people(out, status, root);
    operations_print(out, operations);
}

void reindex_print(struct output *out, uint64_t records, bool as_json)
{
    g_autoptr(json_t) result = json_pack("{sI}", "records", (json_int_t)records);
    if (as_json)
        print_json(out, result);
    else
        print_line(out, STYLE_GOOD, "Indexed %s again.", format_plural(records, "record").text);
}
