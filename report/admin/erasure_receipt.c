#include "report/admin/erasure_receipt.h"

#include "report/output.h"
#include "store/sink_cursor.h"

#include <inttypes.h>

static uint64_t count_below(const GArray *spans, uint64_t end)
{
    uint64_t count = 0;
    for (guint i = 0; i < spans->len; i++) {
        const struct span *span = &g_array_index(spans, struct span, i);
        count += span->first < end ? MIN(span->count, end - span->first) : 0;
    }
    return count;
}

static json_t *sinks_with_copies(const struct receipt *receipt)
{
    json_t *sinks = json_array();
    for (guint i = 0; i < receipt->sinks->len; i++) {
        const struct cursor_state *state =
            &g_array_index(receipt->sinks, struct forward_status, i).state;
        const uint64_t sent = count_below(receipt->erasure->spans, state->next);
        if (sent > 0)
            json_array_append_new(
                sinks, json_pack("{ss sI}", "sink", state->label, "records", (json_int_t)sent));
    }
    return sinks;
}

static json_t *kinds_taken(const struct erasure *erasure)
{
    json_t *kinds = json_object();
    for (enum kind kind = KIND_TASK_START; kind < KIND_COUNT; kind++)
        if (erasure->by_kind[kind] > 0 && !kind_is_log(kind))
            json_object_set_new(kinds, field_choice_name(FIELD_KIND, kind),
                                json_integer((json_int_t)erasure->by_kind[kind]));
    return kinds;
}

static void warn_of_leftovers(const struct receipt *receipt)
{
    const struct erasure *erasure = receipt->erasure;
    if (erasure->held > 0)
        print_diagnostic("warning: a hold keeps %s", format_plural(erasure->held, "record").text);
    for (enum kind kind = KIND_TASK_START; receipt->by_subject && kind < KIND_COUNT; kind++)
        if (kind_is_log(kind) && erasure->by_kind[kind] > 0)
            print_diagnostic("warning: the subject, or its digest, stays in %s of kind %s",
                             format_plural(erasure->by_kind[kind], "record").text,
                             field_choice_name(FIELD_KIND, kind));
    if (erasure->partial > 0)
        print_diagnostic("warning: the subject is inside a longer word in %s, which only "
                         "--partial takes",
                         format_plural(erasure->partial, "more record").text);
    if (receipt->in_aliases)
        print_diagnostic("warning: the aliases file names the subject; edit it by hand");
}

static void print_for_people(const struct receipt *receipt, json_t *kinds, const json_t *sinks)
{
    const struct erasure *erasure = receipt->erasure;
    print_line(STYLE_HEADING, "%s %s", receipt->confirmed ? "Erased" : "Would erase",
               format_plural(spans_total(erasure->spans), "record").text);
    const char *kind = NULL;
    json_t *count = NULL;
    json_object_foreach(kinds, kind, count)
        print_line(STYLE_PLAIN, "  %s %s", format_count((uint64_t)json_integer_value(count)).text,
                   kind);
    if (erasure->held + erasure->own > 0)
        print_line(STYLE_PLAIN, "Spared: %s under a hold, and %s of the log's own",
                   format_count(erasure->held).text, format_count(erasure->own).text);
    if (erasure->spans->len == 0)
        return;
    if (receipt->incomplete_tasks > 0)
        print_line(STYLE_PLAIN, "Left incomplete, as a coverage gap: %s",
                   format_plural((uint64_t)receipt->incomplete_tasks, "task").text);
    for (size_t i = 0; i < json_array_size(sinks); i++) {
        const json_t *sink = json_array_get(sinks, i);
        print_line(
            STYLE_CHANGE, "Already sent to %s: %s", json_text_at(sink, "sink"),
            format_plural((uint64_t)json_integer_value(json_object_get(sink, "records")), "record")
                .text);
    }
    print_line(STYLE_PLAIN,
               "Backups, exports, source files and shippers' spools keep their copies.");
    if (receipt->confirmed)
        print_line(STYLE_PLAIN, "Record %" PRId64 " tells of the erasure.", receipt->record);
    else
        print_line(STYLE_PLAIN, "Nothing has changed. Add --yes to erase them for good.");
}

void receipt_print(const struct receipt *receipt, bool as_json)
{
    const struct erasure *erasure = receipt->erasure;
    g_autoptr(json_t) kinds = kinds_taken(erasure);
    g_autoptr(json_t) sinks = sinks_with_copies(receipt);
    const json_int_t total = (json_int_t)spans_total(erasure->spans);
    g_autoptr(json_t) whole = json_pack(
        "{sb sI sI sO s{sI sI sI} sI sO so*}", "dry_run", !receipt->confirmed, "selected", total,
        "erased", receipt->confirmed ? total : 0, "kinds", kinds, "spared", "held",
        (json_int_t)erasure->held, "log", (json_int_t)erasure->own, "partial",
        (json_int_t)erasure->partial, "incomplete_tasks", receipt->incomplete_tasks, "sinks", sinks,
        "record", receipt->record < 0 ? NULL : json_integer(receipt->record));
    if (as_json)
        print_json(whole);
    else
        print_for_people(receipt, kinds, sinks);
    warn_of_leftovers(receipt);
}
