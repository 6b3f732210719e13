#include "report/collect/forward_report.h"

#include "base/phrase.h"
#include "report/text_table.h"
#include "store/sink_cursor.h"

#include <inttypes.h>

enum {
    LATEST_LISTED = 100
};

struct listing {
    struct output *out;
    const char *sink;
    struct text_table *table;
    json_t *entries;
};

static void add_json_entry(const struct set_aside *entry, void *context)
{
    const struct listing *listing = context;
    json_array_append_new(listing->entries, set_aside_json(entry));
}

static void print_json_entry(const struct set_aside *entry, void *context)
{
    const struct listing *listing = context;
    g_autoptr(json_t) line = json_pack("{ss}", "sink", listing->sink);
    json_object_update_new(line, set_aside_json(entry));
    print_json(listing->out, line);
}

static void add_table_entry(const struct set_aside *entry, void *context)
{
    const struct listing *listing = context;
    const struct record_range among = entry->among;
    g_autofree char *index = among.count == 0
                                 ? g_strdup_printf("%" PRIu64, entry->index)
                                 : g_strdup_printf("one of %" PRIu64 "-%" PRIu64, among.first,
                                                   among.first + among.count - 1);
    TEXT_TABLE_ADD(listing->table, STYLE_PLAIN, listing->sink, index, entry->reason);
}

/* A damaged list must not hide the sinks' state. */
static void list_latest(struct listing *listing, const struct cursor_state *state,
                        set_aside_visitor *visit)
{
    g_autoptr(GError) error = NULL;
    listing->sink = state->label;
    if (!set_aside_read(state->list_path, LATEST_LISTED, visit, listing, &error))
        print_diagnostic(listing->out, "warning: %s", error->message);
}

static void print_status_json(struct output *out, const struct forward_status *status)
{
    struct listing latest = { .out = out, .entries = json_array() };
    list_latest(&latest, &status->state, add_json_entry);
    g_autoptr(json_t) row = cursor_state_json(&status->state);
    json_object_set_new(row, "set_aside", json_integer((json_int_t)status->state.set_aside));
    json_object_set_new(row, "latest_set_aside", latest.entries);
    json_object_set_new(row, "lag_records", json_integer((json_int_t)status->lag_records));
    json_object_set_new(row, "lag_seconds", json_integer(status->lag / G_TIME_SPAN_SECOND));
    print_json(out, row);
}

static struct text_table *set_aside_table_new(struct output *out)
{
    return TEXT_TABLE(out, "SET ASIDE BY", ">INDEX", "REASON");
}

static void print_status_table(struct output *out, const GArray *statuses)
{
    g_autoptr(TextTable) sinks =
        TEXT_TABLE(out, "SINK", ">NEXT", ">BEHIND", ">SECONDS", ">SET ASIDE", "LAST ERROR");
    g_autoptr(TextTable) refused = set_aside_table_new(out);
    for (guint i = 0; i < statuses->len; i++) {
        const struct forward_status *status = &g_array_index(statuses, struct forward_status, i);
        const struct cursor_state *state = &status->state;
        TEXT_TABLE_ADD(sinks, state->last_error ? STYLE_DENIED : STYLE_PLAIN, state->label,
                       format_count(state->next).text, format_count(status->lag_records).text,
                       format_count((uint64_t)(status->lag / G_TIME_SPAN_SECOND)).text,
                       format_count(state->set_aside).text, state->last_error);
        list_latest(&(struct listing){ .out = out, .table = refused }, state, add_table_entry);
    }
    text_table_print(sinks);
    if (text_table_rows(refused) == 0)
        return;
    print_blank_line(out);
    text_table_print(refused);
    print_line(out, STYLE_QUIET, "--set-aside lists them all, and --resend sends them again.");
}

bool set_aside_print(struct output *out, const GArray *statuses, bool as_json, GError **error)
{
    g_autoptr(TextTable) table = set_aside_table_new(out);
    uint64_t count = 0;
    for (guint i = 0; i < statuses->len; i++) {
        const struct cursor_state *state = &g_array_index(statuses, struct forward_status, i).state;
        count += state->set_aside;
        struct listing listing = { .out = out, .sink = state->label, .table = table };
        if (!set_aside_read(state->list_path, UINT64_MAX,
                            as_json ? print_json_entry : add_table_entry, &listing, error))
            return false;
    }
    text_table_print(table);
    if (!as_json && statuses->len > 0 && count == 0)
        print_diagnostic(out, "no record is set aside");
    return true;
}

void sinks_print(struct output *out, const GArray *statuses, bool as_json)
{
    if (!as_json)
        print_status_table(out, statuses);
    for (guint i = 0; as_json && i < statuses->len; i++)
        print_status_json(out, &g_array_index(statuses, struct forward_status, i));
}

void forward_summary_print(struct output *out, const struct forward_summary *summary, bool as_json)
{
    if (as_json) {
        g_autoptr(json_t) row = json_pack(
            "{ss sI sI sI}", "sink", summary->sink, "delivered", (json_int_t)summary->delivered,
            "revised", (json_int_t)summary->revised, "set_aside", (json_int_t)summary->set_aside);
        if (summary->removed > 0)
            json_object_set_new(row, "removed", json_integer((json_int_t)summary->removed));
        print_json(out, row);
        return;
    }
    print_line(out, STYLE_PLAIN, "Delivered %s to %s; %s set aside",
               format_plural(summary->delivered, "record").text, summary->sink,
               format_count(summary->set_aside).text);
    if (summary->removed > 0)
        print_line(out, STYLE_CHANGE, "Cannot send %s, since pruned or erased",
                   format_plural(summary->removed, "record").text);
    if (summary->revised > 0)
        print_line(out, STYLE_PLAIN, "Sent %s again, now better attributed",
                   format_plural(summary->revised, "earlier record").text);
}

void index_difference_print(struct output *out, const struct index_difference *found, bool as_json)
{
    if (!as_json) {
        print_line(out, found->is_problem ? STYLE_DENIED : STYLE_QUIET, "%s: %s", found->type,
                   found->message);
        return;
    }
    g_autoptr(json_t) line =
        json_pack("{ss ss ss}", "type", found->type, "id", found->id, "message", found->message);
    if (found->count > 0) {
        json_object_set_new(line, "index", json_integer((json_int_t)found->index));
        json_object_set_new(line, "count", json_integer((json_int_t)found->count));
    }
    print_json(out, line);
}

void index_summary_print(struct output *out, uint64_t problems, uint64_t records,
                         uint64_t checkpoints, bool as_json)
{
    if (as_json) {
        g_autoptr(json_t) line =
            json_pack("{ss sb sI sI sI}", "type", "summary", "ok", problems == 0, "records",
                      (json_int_t)records, "checkpoints", (json_int_t)checkpoints, "problems",
                      (json_int_t)problems);
        print_json(out, line);
        return;
    }
    print_line(out, problems ? STYLE_DENIED : STYLE_GOOD,
               "%s; the index agrees with the log on %s and %s",
               format_plural(problems, "problem").text, format_plural(records, "record").text,
               format_plural(checkpoints, "checkpoint").text);
}
