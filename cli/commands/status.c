#include "cli/args.h"
#include "event/timestamp.h"
#include "report/damage_report.h"
#include "report/output.h"
#include "store/log_stats.h"
#include "store/proof/note.h"
#include "store/sink_cursor.h"

#define NEVER INT64_MIN

struct overview {
    struct log_stats stats;
    struct checkpoint checkpoint;
    int64_t signed_at; /* when its last record was received, or NEVER */
    const GArray *sinks;
};

static bool has_range(const struct log_stats *stats)
{
    return stats->earliest <= stats->latest;
}

static json_t *time_json(int64_t time)
{
    char text[TIMESTAMP_SIZE];
    timestamp_format(time, text);
    return json_string(text);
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

static void print_as_json(const struct overview *overview, const char *root)
{
    const struct log_stats *stats = &overview->stats;
    const json_int_t size = (json_int_t)overview->checkpoint.size;
    g_autoptr(json_t) report = json_pack(
        "{ss sI sI sI sI so* so* s{sI ss so*} so}", "origin", overview->checkpoint.origin,
        "records", size, "erased", (json_int_t)stats->erased, "pruned", (json_int_t)stats->pruned,
        "bytes", (json_int_t)stats->bytes, "earliest",
        has_range(stats) ? time_json(stats->earliest) : NULL, "latest",
        has_range(stats) ? time_json(stats->latest) : NULL, "checkpoint", "size", size, "root",
        root, "time", overview->signed_at == NEVER ? NULL : time_json(overview->signed_at), "sinks",
        sinks_json(overview->sinks));
    print_json(report);
}

static void print_sink(const struct forward_status *sink)
{
    if (sink->lag_records == 0)
        print_line(STYLE_PLAIN, "Sink        %s: up to date", sink->state.label);
    else
        print_line(STYLE_CHANGE, "Sink        %s: %s behind, the oldest from %s", sink->state.label,
                   format_plural(sink->lag_records, "record").text,
                   format_time(g_get_real_time() - sink->lag).text);
    if (sink->state.set_aside > 0)
        print_line(STYLE_CHANGE, "            %s set aside",
                   format_plural(sink->state.set_aside, "record").text);
    if (sink->state.last_error)
        print_line(STYLE_DENIED, "            %s", sink->state.last_error);
}

static void print_for_people(const struct overview *overview, const char *root)
{
    const struct log_stats *stats = &overview->stats;
    print_line(STYLE_PLAIN, "Origin      %s", overview->checkpoint.origin);
    print_line(STYLE_PLAIN, "Records     %s, of which %s erased and %s pruned",
               format_count(overview->checkpoint.size).text, format_count(stats->erased).text,
               format_count(stats->pruned).text);
    print_line(STYLE_PLAIN, "Size        %s", format_bytes(stats->bytes).text);
    if (has_range(stats))
        print_line(STYLE_PLAIN, "Range       %s to %s", format_time(stats->earliest).text,
                   format_time(stats->latest).text);
    const bool dated = overview->signed_at != NEVER;
    print_line(STYLE_PLAIN, "Checkpoint  %s%s%s", root, dated ? " at " : "",
               dated ? format_time(overview->signed_at).text : "");
    for (guint i = 0; i < overview->sinks->len; i++)
        print_sink(&g_array_index(overview->sinks, struct forward_status, i));
}

static enum status run_status(const struct args *args, GError **error)
{
    g_autoptr(Store) store = store_open(args_log_folder(args), STORE_READ, error);
    g_autoptr(GArray) sinks = store ? forward_statuses(store, error) : NULL;
    g_autoptr(Snapshot) snapshot = sinks ? snapshot_new(store, error) : NULL;
    if (!snapshot)
        return failure();
    damage_watch(snapshot);
    struct overview overview = { .signed_at = NEVER, .sinks = sinks };
    const uint64_t size = snapshot_size(snapshot);
    if (!snapshot_log_stats(snapshot, &overview.stats, error) ||
        !checkpoint_parse(snapshot_checkpoint(snapshot), &overview.checkpoint, error) ||
        (size > 0 && !record_received(snapshot, size - 1, &overview.signed_at, error)))
        return failure();
    g_autofree char *root = g_base64_encode(overview.checkpoint.root.bytes, HASH_SIZE);
    (args_has(args, "json") ? print_as_json : print_for_people)(&overview, root);
    return STATUS_OK;
}

const struct command status_command = {
    .name = "status",
    .group = GROUP_PROVE,
    .summary = "Show the log's size, time range, last checkpoint and sink lag",
    .examples = "aalog status\n",
    .details = "It reads little, and so is no check of the records: verify is.\n",
    .flags = { json_flags },
    .skips_damage = true,
    .run = run_status,
};
