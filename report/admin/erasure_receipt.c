#include "report/admin/erasure_receipt.h"

#include "base/hash_table.h"
#include "base/phrase.h"
#include "query/coverage/removed.h"
#include "report/output.h"

#include <inttypes.h>

static const struct {
    const char *key, *words;
} place_names[] = {
    [PLACE_LOG] = { "log", "the log" },
    [PLACE_OLD_OUTBOX] = { "outbox", "the harness's outbox of an earlier release" },
    [PLACE_OUTBOX] = { "outbox", "the harness's outbox" },
    [PLACE_SPOOL] = { "spool", "the shipper's spool" },
};

static const struct erasure_place *place_at(const GArray *places, guint position)
{
    return &g_array_index(places, struct erasure_place, position);
}

/* False if the place failed before that was known. */
static bool has_selection(const struct erasure_place *place)
{
    return place->erasure.tasks != NULL;
}

static uint64_t count_selected(const struct erasure_place *place)
{
    return has_selection(place) ? record_ranges_total(place->erasure.ranges) : 0;
}

static uint64_t count_undelivered(const struct erasure *erasure)
{
    int64_t count = 0;
    for (size_t i = 0; i < COMPONENT_COUNT; i++)
        count += erasure->undelivered[i].count;
    return (uint64_t)count;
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

G_GNUC_PRINTF(3, 4)
static void add_unreached(json_t *list, const char *place, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    g_autofree char *text = g_strdup_vprintf(format, values);
    va_end(values);
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    json_array_append_new(list, json_pack("{ss ss}", "place", place, "detail", valid));
}

static void add_sinks(json_t *list, const json_t *sinks)
{
    for (size_t i = 0; i < json_array_size(sinks); i++) {
        const json_t *sink = json_array_get(sinks, i);
        const json_int_t count = json_integer_value(json_object_get(sink, "records"));
        add_unreached(list, "sink", "The sink %s, which %s %s", json_text_at(sink, "sink"),
                      json_object_get(sink, "uncertain") ? "may have been sent" : "was sent",
                      format_plural((uint64_t)count, "record").text);
    }
}

static void add_senders(json_t *list, GHashTable *senders)
{
    g_autoptr(GPtrArray) names = senders ? string_map_sorted_keys(senders) : g_ptr_array_new();
    g_ptr_array_add(names, NULL);
    g_autofree char *joined = g_strjoinv(", ", (char **)names->pdata);
    add_unreached(
        list, "senders",
        "Each harness's outbox and shipper's spool in another folder: run erase there%s%s",
        *joined ? ". The records came with the tokens " : "", joined);
}

static json_t *list_unreached(const GArray *places)
{
    json_t *list = json_array();
    const struct erasure_place *first = place_at(places, 0);
    for (guint i = 0; i < places->len; i++) {
        const struct erasure_place *place = place_at(places, i);
        if (place->failure)
            add_unreached(list, place_names[place->type].key, "All or part of %s in %s: %s",
                          place_names[place->type].words, place->path, place->failure->message);
        add_sinks(list, place->erasure.copies);
    }
    if (place_at(places, places->len - 1)->type != PLACE_LOG)
        add_unreached(list, "collector", "%s, which has what was delivered: run erase there",
                      first->type == PLACE_LOG ? "Any other collector" : "The collector");
    add_senders(list, first->erasure.senders);
    add_unreached(list, "backups", "Backups: take a new one, and delete the older ones");
    add_unreached(list, "exports", "Exports and bundles");
    add_unreached(list, "sources", "Source files: reading one again brings its events back");
    return list;
}

static void warn_of_leftovers(struct output *out, const struct erasure_place *place)
{
    const struct erasure *erasure = &place->erasure;
    g_autofree char *where = place->type == PLACE_LOG
                                 ? g_strdup("")
                                 : g_strconcat("in ", place_names[place->type].words, ", ", NULL);
    if (erasure->young > 0)
        print_diagnostic(out, "warning: this overrides the minimum retention for %s",
                         format_plural(erasure->young, "record").text);
    if (erasure->held > 0)
        print_diagnostic(out, "warning: %sa hold keeps %s", where,
                         format_plural(erasure->held, "record").text);
    for (enum kind kind = KIND_TASK_START; erasure->by_subject && kind < KIND_COUNT; kind++) {
        const char *name = field_choice_name(FIELD_KIND, kind);
        if (kind_is_log(kind) && erasure->by_kind[kind] > 0)
            print_diagnostic(out, "warning: %sthe subject, or its digest, stays in %s of kind %s",
                             where, format_plural(erasure->by_kind[kind], "record").text, name);
        if (erasure->own_by_part[kind] > 0)
            print_diagnostic(out,
                             "warning: %s%s of kind %s may still name the subject, by the part "
                             "before the @ or inside a longer name",
                             where, format_plural(erasure->own_by_part[kind], "record").text, name);
    }
    if (erasure->partial > 0)
        print_diagnostic(out,
                         "warning: %sthe subject is inside a longer word or name in %s, which only "
                         "--partial takes",
                         where, format_plural(erasure->partial, "more record").text);
}

static void print_place(struct output *out, const struct erasure_place *place, bool confirmed)
{
    const struct erasure *erasure = &place->erasure;
    if (!has_selection(place) || (confirmed && !erasure->applied))
        return;
    const bool is_log = place->type == PLACE_LOG;
    print_line(out, STYLE_HEADING, "%s %s%s%s", confirmed ? "Erased" : "Would erase",
               format_plural(count_selected(place), "record").text, is_log ? "" : " from ",
               is_log ? "" : place_names[place->type].words);
    g_autoptr(json_t) kinds = kinds_taken(erasure);
    const char *kind = NULL;
    json_t *count = NULL;
    json_object_foreach(kinds, kind, count)
        print_line(out, STYLE_PLAIN, "  %s %s",
                   format_count((uint64_t)json_integer_value(count)).text, kind);
    if (erasure->held + erasure->own > 0)
        print_line(out, STYLE_PLAIN, "Spared: %s under a hold, and %s of the log's own",
                   format_count(erasure->held).text, format_count(erasure->own).text);
    if (is_log && incomplete_tasks_count(erasure->tasks) > 0)
        print_line(out, STYLE_PLAIN, "Left incomplete, as a coverage gap: %s",
                   format_plural(incomplete_tasks_count(erasure->tasks), "task").text);
    if (count_undelivered(erasure) > 0)
        print_line(out, STYLE_PLAIN, "Never delivered, so the collector gets a gap: %s",
                   format_plural(count_undelivered(erasure), "record").text);
    if (is_log && erasure->record >= 0)
        print_line(out, STYLE_PLAIN, "Record %" PRId64 " tells of the erasure.", erasure->record);
}

static void print_for_people(struct output *out, const GArray *places, const json_t *unreached,
                             bool confirmed)
{
    uint64_t selected = 0;
    for (guint i = 0; i < places->len; i++) {
        print_place(out, place_at(places, i), confirmed);
        selected += count_selected(place_at(places, i));
    }
    print_line(out, STYLE_HEADING, "Not reached");
    for (size_t i = 0; i < json_array_size(unreached); i++)
        print_line(out, STYLE_PLAIN, "  %s", json_text_at(json_array_get(unreached, i), "detail"));
    if (!confirmed && selected > 0)
        print_line(out, STYLE_PLAIN, "Nothing has changed. Add --yes to erase them for good.");
}

static json_t *place_to_json(const struct erasure_place *place)
{
    const struct erasure *erasure = &place->erasure;
    const json_int_t total = (json_int_t)count_selected(place);
    return json_pack("{sI sI so s{sI sI sI}}", "selected", total, "erased",
                     erasure->applied ? total : 0, "kinds", kinds_taken(erasure), "spared", "held",
                     (json_int_t)erasure->held, "log", (json_int_t)erasure->own, "partial",
                     (json_int_t)erasure->partial);
}

static json_t *copies_to_json(const GArray *places)
{
    json_t *copies = json_array();
    for (guint i = 0; i < places->len; i++) {
        const struct erasure_place *place = place_at(places, i);
        if (place->type == PLACE_LOG || !has_selection(place))
            continue;
        g_autofree char *path = g_utf8_make_valid(place->path, -1);
        json_t *copy = place_to_json(place);
        json_object_update_new(copy, json_pack("{ss ss sI}", "place", place_names[place->type].key,
                                               "path", path, "undelivered",
                                               (json_int_t)count_undelivered(&place->erasure)));
        json_array_append_new(copies, copy);
    }
    return copies;
}

static json_t *receipt_to_json(const GArray *places, json_t *unreached, bool confirmed)
{
    const struct erasure_place *first = place_at(places, 0);
    const struct erasure *erasure = &first->erasure;
    const bool is_known = has_selection(first);
    json_t *whole = json_pack("{sb}", "dry_run", !confirmed);
    json_object_update_new(whole, place_to_json(first));
    json_object_update_new(
        whole,
        json_pack("{sI so so* so sO}", "incomplete_tasks",
                  (json_int_t)(is_known ? incomplete_tasks_count(erasure->tasks) : 0), "sinks",
                  erasure->copies ? json_incref(erasure->copies) : json_array(), "record",
                  is_known && erasure->record >= 0 ? json_integer(erasure->record) : NULL, "copies",
                  copies_to_json(places), "not_reached", unreached));
    return whole;
}

void erasure_print(struct output *out, const GArray *places, bool confirmed, bool as_json)
{
    g_autoptr(json_t) unreached = list_unreached(places);
    g_autoptr(json_t) whole = receipt_to_json(places, unreached, confirmed);
    if (as_json)
        print_json(out, whole);
    else
        print_for_people(out, places, unreached, confirmed);
    for (guint i = 0; i < places->len; i++)
        warn_of_leftovers(out, place_at(places, i));
    if (place_at(places, 0)->erasure.in_aliases)
        print_diagnostic(out, "warning: the aliases file names the subject; edit it by hand");
}
