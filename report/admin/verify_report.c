#include "report/admin/verify_report.h"

#include "base/phrase.h"

#include <inttypes.h>

/* What a log that passed may still hide, as an array of sentences. */
static json_t *list_unproven(const struct anchors *anchors, const struct verification *result)
{
    json_t *unproven = json_array();
    if (!anchors->verifier_key && !anchors->checkpoint)
        json_array_append_new(unproven, json_string("that this is the original log, and not one "
                                                    "signed by another key: give --verifier-key"));
    if (!anchors->checkpoint)
        json_array_append_new(unproven,
                              json_string("that it was not rolled back, or rewritten by someone "
                                          "with its key: give --checkpoint"));
    else if (result->anchored < result->records)
        json_array_append_new(
            unproven,
            json_sprintf("that someone with its key did not rewrite the %s after the "
                         "checkpoint",
                         format_plural(result->records - result->anchored, "record").text));
    if (result->catalog_unchecked)
        json_array_append_new(unproven, json_string("that the catalog agrees with the records: it "
                                                    "cannot be read, or a removal is under way"));
    return unproven;
}

void verification_print(struct output *out, const struct anchors *anchors,
                        const struct verification *result, bool as_json)
{
    g_autoptr(json_t) unproven = list_unproven(anchors, result);
    if (as_json) {
        g_autoptr(json_t) report =
            json_pack("{sb sI sI sI sI sI sO}", "ok", true, "records", (json_int_t)result->records,
                      "erased", (json_int_t)result->erased, "pruned", (json_int_t)result->pruned,
                      "lingering", (json_int_t)result->lingering, "anchored",
                      (json_int_t)result->anchored, "unproven", unproven);
        print_json(out, report);
        return;
    }
    print_line(out, STYLE_GOOD, "Verified %s: the chain, the root and the signature hold.",
               format_plural(result->records, "record").text);
    if (result->erased + result->pruned > 0)
        print_line(out, STYLE_PLAIN,
                   "Of those, %" PRIu64 " erased and %" PRIu64
                   " pruned, as signed records in the log say.",
                   result->erased, result->pruned);
    if (result->lingering > 0)
        print_line(out, STYLE_PLAIN,
                   "A removal is unfinished, with %s still to go. The next command that writes to "
                   "the log finishes it.",
                   format_plural(result->lingering, "record").text);
    if (anchors->verifier_key)
        print_line(out, STYLE_PLAIN, "The given key signed the log.");
    if (anchors->checkpoint)
        print_line(out, STYLE_PLAIN, "The log starts with the %s of the given checkpoint.",
                   format_plural(result->anchored, "record").text);
    for (size_t i = 0; i < json_array_size(unproven); i++)
        print_line(out, STYLE_QUIET, "Not proved %s.",
                   json_string_value(json_array_get(unproven, i)));
}

void verification_print_failure(struct output *out, const GError *finding,
                                const struct verification *result, bool as_json)
{
    if (!as_json) {
        print_line(out, STYLE_DENIED, "%s: %s",
                   result->uncheckable ? "Not verified" : "Verification FAILED", finding->message);
        if (result->located)
            print_line(out, STYLE_PLAIN,
                       "The first damage is at record %" PRIu64
                       ", or in the block that starts there.",
                       result->first_damaged);
        if (result->derived)
            print_line(out, STYLE_PLAIN,
                       "The records themselves hold. `aalog reindex` repairs this.");
        return;
    }
    g_autofree char *message = g_utf8_make_valid(finding->message, -1);
    g_autoptr(json_t) report = json_pack("{sb sI ss}", "ok", false, "records",
                                         (json_int_t)result->records, "error", message);
    if (result->located)
        json_object_set_new(report, "first_damaged",
                            json_integer((json_int_t)result->first_damaged));
    if (result->derived)
        json_object_set_new(report, "repair", json_string("aalog reindex"));
    if (result->uncheckable)
        json_object_set_new(report, "uncheckable", json_true());
    print_json(out, report);
}
