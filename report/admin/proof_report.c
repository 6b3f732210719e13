#include "report/admin/proof_report.h"

#include "base/phrase.h"

#include <inttypes.h>

/* Appends a sentence to the result's list of that name. */
#define SAY(result, list, ...) \
    json_array_append_new(json_object_get(result, list), json_sprintf(__VA_ARGS__))

static void describe_inclusion(json_t *result, const struct proof_check *check)
{
    json_object_update_new(result,
                           json_pack("{ss sI si}", "type", "inclusion", "index",
                                     (json_int_t)check->index, "records", check->shown != NULL));
    if (check->shown) {
        SAY(result, "proved", "Record %" PRIu64 " is in the log: %s", check->index, check->shown);
        return;
    }
    SAY(result, "proved", "The log has this leaf hash at index %" PRIu64 ".", check->index);
    SAY(result, "unproven", "what the record said, or that it was erased: give --record");
}

static void describe_bundle(json_t *result, const struct proof_check *check)
{
    json_object_update_new(
        result, json_pack("{ss sI}", "type", "bundle", "records", (json_int_t)check->records));
    SAY(result, "proved", "The log holds the bundle's %s, each at its index.",
        format_plural(check->records, "record").text);
    const struct record_range range = check->range;
    if (range.count == 0) {
        SAY(result, "unproven",
            "that no other record belongs with these: a period's bundle shows all");
        return;
    }
    json_object_set_new(result, "range",
                        json_pack("{sI sI sI sI}", "index", (json_int_t)range.first, "count",
                                  (json_int_t)range.count, "erased", (json_int_t)check->erased,
                                  "pruned", (json_int_t)check->pruned));
    SAY(result, "proved", "Nothing is left out from index %" PRIu64 " to %" PRIu64 ".", range.first,
        range.first + range.count - 1);
    if (check->erased + check->pruned > 0)
        SAY(result, "proved", "Records of the log account for the %s erased and %s pruned there.",
            format_count(check->erased).text, format_count(check->pruned).text);
    SAY(result, "unproven",
        "that no event of the period, such as a late one, lies outside that range");
}

static json_t *check_to_json(const struct proof_check *check)
{
    json_t *result = json_pack("{sb s[] s[]}", "ok", true, "proved", "unproven");
    if (check->type == PROVED_INCLUSION)
        describe_inclusion(result, check);
    else if (check->type == PROVED_BUNDLE)
        describe_bundle(result, check);
    else
        json_object_set_new(result, "type", json_string("consistency"));
    if (check->old)
        SAY(result, "proved", "The log starts with the %s of the given checkpoint.",
            format_plural(check->old->size, "record").text);
    else
        SAY(result, "unproven", "that others were shown the same log: compare its checkpoint");
    const struct checkpoint *checkpoint = &check->checkpoint;
    SAY(result, "proved", "The given key signed the log %s at %s.", checkpoint->origin,
        format_plural(checkpoint->size, "record").text);
    json_object_update_new(result, json_pack("{ss sI}", "origin", checkpoint->origin, "size",
                                             (json_int_t)checkpoint->size));
    return result;
}

static void print_sentences(struct output *out, const json_t *list, enum style style,
                            const char *before, const char *after)
{
    for (size_t i = 0; i < json_array_size(list); i++)
        print_line(out, style, "%s%s%s", before, json_string_value(json_array_get(list, i)), after);
}

void proof_check_print(struct output *out, const struct proof_check *check, bool as_json)
{
    g_autoptr(json_t) result = check_to_json(check);
    if (as_json) {
        print_json(out, result);
        return;
    }
    print_sentences(out, json_object_get(result, "proved"), STYLE_GOOD, "", "");
    print_sentences(out, json_object_get(result, "unproven"), STYLE_QUIET, "Not proved ", ".");
}

void proof_check_print_failure(struct output *out, const GError *finding, bool as_json)
{
    g_autofree char *message = g_utf8_make_valid(finding->message, -1);
    g_autoptr(json_t) result = json_pack("{sb ss}", "ok", false, "error", message);
    if (as_json)
        print_json(out, result);
    else
        print_line(out, STYLE_DENIED, "Verification FAILED: %s", finding->message);
}
