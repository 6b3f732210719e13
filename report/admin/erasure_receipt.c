#include "report/admin/erasure_receipt.h"

#include "base/phrase.h"
#include "report/output.h"
#include "store/removal/record_ranges.h"

#include <inttypes.h>

static json_t *kinds_taken(const struct erasure *erasure)
{
    json_t *kinds = json_object();
    for (enum kind kind = KIND_TASK_START; kind < KIND_COUNT; kind++)
        if (erasure->by_kind[kind] > 0 && !kind_is_log(kind))
            json_object_set_new(kinds, field_choice_name(FIELD_KIND, kind),
                                json_integer((json_int_t)erasure->by_kind[kind]));
    return kinds;
}

static void warn_of_leftovers(struct output *out, const struct erasure *erasure)
{
    if (erasure->held > 0)
        print_diagnostic(out, "warning: a hold keeps %s",
                         format_plural(erasure->held, "record").text);
    for (enum kind kind = KIND_TASK_START; erasure->by_subject && kind < KIND_COUNT; kind++)
        if (kind_is_log(kind) && erasure->by_kind[kind] > 0)
            print_diagnostic(out, "warning: the subject, or its digest, stays in %s of kind %s",
                             format_plural(erasure->by_kind[kind], "record").text,
                             field_choice_name(FIELD_KIND, kind));
    if (erasure->partial > 0)
        print_diagnostic(out,
                         "warning: the subject is inside a longer word in %s, which only "
                         "--partial takes",
                         format_plural(erasure->partial, "more record").text);
    if (erasure->in_aliases)
        print_diagnostic(out, "warning: the aliases file names the subject; edit it by hand");
}

static void print_for_people(struct output *out, const struct erasure *erasure, json_t *kinds,
                             const json_t *sinks)
{
    print_line(out, STYLE_HEADING, "%s %s", erasure->confirmed ? "Erased" : "Would erase",
               format_plural(record_ranges_total(erasure->ranges), "record").text);
    const char *kind = NULL;
    json_t *count = NULL;
    json_object_foreach(kinds, kind, count)
        print_line(out, STYLE_PLAIN, "  %s %s",
                   format_count((uint64_t)json_integer_value(count)).text, kind);
    if (erasure->held + erasure->own > 0)
        print_line(out, STYLE_PLAIN, "Spared: %s under a hold, and %s of the log's own",
                   format_count(erasure->held).text, format_count(erasure->own).text);
    if (erasure->ranges->len == 0)
        return;
    if (erasure->incomplete_tasks > 0)
        print_line(out, STYLE_PLAIN, "Left incomplete, as a coverage gap: %s",
                   format_plural((uint64_t)erasure->incomplete_tasks, "task").text);
    for (size_t i = 0; i < json_array_size(sinks); i++) {
        const json_t *sink = json_array_get(sinks, i);
        print_line(
            out, STYLE_CHANGE, "Already sent to %s: %s", json_text_at(sink, "sink"),
            format_plural((uint64_t)json_integer_value(json_object_get(sink, "records")), "record")
                .text);
    }
    print_line(out, STYLE_PLAIN,
               "Backups, exports, source files and shippers' spools keep their copies.");
    if (erasure->confirmed)
        print_line(out, STYLE_PLAIN, "Record %" PRId64 " tells of the erasure.", erasure->record);
    else
        print_line(out, STYLE_PLAIN, "Nothing has changed. Add --yes to erase them for good.");
}

void erasure_print(struct output *out, const struct erasure *erasure, bool as_json)
{
    g_autoptr(json_t) kinds = kinds_taken(erasure);
    json_t *sinks = erasure->copies;
    const json_int_t total = (json_int_t)record_ranges_total(erasure->ranges);
    g_autoptr(json_t) whole = json_pack(
        "{sb sI sI sO s{sI sI sI} sI sO so*}", "dry_run", !erasure->confirmed, "selected", total,
        "erased", erasure->confirmed ? total : 0, "kinds", kinds, "spared", "held",
        (json_int_t)erasure->held, "log", (json_int_t)erasure->own, "partial",
        (json_int_t)erasure->partial, "incomplete_tasks", (json_int_t)erasure->incomplete_tasks,
        "sinks", sinks, "record", erasure->record < 0 ? NULL : json_integer(erasure->record));
    if (as_json)
        print_json(out, whole);
    else
        print_for_people(out, erasure, kinds, sinks);
    warn_of_leftovers(out, erasure);
}
