#include "cli/forward_check.h"

#include "cli/log_flags.h"
#include "exporters/index_check.h"
#include "report/output.h"
#include "store/sink_cursor.h"

static const char *const type_names[DISCREPANCY_TYPES] = {
    [DISCREPANCY_MISSING] = "missing",
    [DISCREPANCY_ALTERED] = "altered",
    [DISCREPANCY_EXTRA] = "extra",
    [DISCREPANCY_CHECKPOINT] = "contradicted",
    [DISCREPANCY_REATTRIBUTED] = "reattributed",
};

struct check_report {
    bool json;
    uint64_t problems; /* documents */
};

static void print_discrepancy(const struct discrepancy *found, void *context)
{
    struct check_report *report = context;
    const bool is_problem = found->type != DISCREPANCY_REATTRIBUTED;
    report->problems += is_problem ? MAX(found->count, 1) : 0;
    if (!report->json) {
        print_line(is_problem ? STYLE_DENIED : STYLE_QUIET, "%s: %s", type_names[found->type],
                   found->message);
        return;
    }
    g_autoptr(json_t) line = json_pack("{ss ss ss}", "type", type_names[found->type], "id",
                                       found->id, "message", found->message);
    if (found->count > 0) {
        json_object_set_new(line, "index", json_integer((json_int_t)found->index));
        json_object_set_new(line, "count", json_integer((json_int_t)found->count));
    }
    print_json(line);
}

static void print_summary(const struct index_check *check, const struct check_report *report)
{
    if (report->json) {
        g_autoptr(json_t) line =
            json_pack("{ss sb sI sI sI}", "type", "summary", "ok", report->problems == 0, "records",
                      (json_int_t)check->records, "checkpoints", (json_int_t)check->checkpoints,
                      "problems", (json_int_t)report->problems);
        print_json(line);
        return;
    }
    print_line(report->problems ? STYLE_DENIED : STYLE_GOOD,
               "%s; the index agrees with the log on %s and %s",
               format_plural(report->problems, "problem").text,
               format_plural(check->records, "record").text,
               format_plural(check->checkpoints, "checkpoint").text);
}

static struct opensearch *open_cluster(const struct sink *sink, GError **error)
{
    if (sink->type != sink_type_find("opensearch+http", NULL)) {
        fail(error, ERROR_USAGE, "--check can read back only from OpenSearch or Elasticsearch");
        return NULL;
    }
    g_autofree char *url = g_uri_to_string(sink->settings.url);
    return opensearch_new(url, sink->settings.secret, &sink->settings.connection, error);
}

/* Without a cursor the whole log is expected, so that losing the cursor hides nothing. */
static bool read_cursor(const struct destination *destination, const struct log_reader *reader,
                        struct index_check *check, GError **error)
{
    g_autoptr(GArray) statuses = forward_statuses(reader->store, error);
    if (!statuses)
        return false;
    g_autofree char *label = destination_label(destination);
    bool found = false;
    for (unsigned i = 0; i < statuses->len; i++) {
        const struct cursor_state *state = &g_array_index(statuses, struct forward_status, i).state;
        if (!g_str_equal(state->label, label))
            continue;
        found = true;
        check->forwarded = MAX(check->forwarded, state->next);
        check->checkpointed = MAX(check->checkpointed, state->checkpointed);
    }
    if (!found) {
        print_diagnostic("the log has no cursor for %s, so every record is expected there", label);
        check->forwarded = snapshot_size(reader->snapshot);
    }
    return true;
}

static bool run_check(const struct destination *destination, const struct args *args,
                      struct index_check *check, GError **error)
{
    g_auto(LogReader) reader = { 0 };
    if (!log_reader_open(&reader, args, error) ||
        !read_cursor(destination, &reader, check, error) ||
        !index_count_documents(check->cluster, snapshot_origin(reader.snapshot), &check->documents,
                               error))
        return false;
    check->snapshot = snapshot_new(reader.store, error);
    if (!check->snapshot)
        return false;
    log_reader_move_to(&reader, check->snapshot);
    check->history = reader.history;
    return index_check_run(check, error);
}

enum status forward_check(const struct destination *destination, const struct args *args,
                          GError **error)
{
    g_autoptr(Sink) sink = sink_open(destination, NULL, NULL, error);
    g_autoptr(Opensearch) cluster = sink ? open_cluster(sink, error) : NULL;
    struct check_report report = { .json = args_has(args, "json") };
    struct index_check check = { .cluster = cluster,
                                 .report = print_discrepancy,
                                 .context = &report };
    if (!cluster || !run_check(destination, args, &check, error))
        return failure();
    print_summary(&check, &report);
    return report.problems ? STATUS_FINDING : STATUS_OK;
}
