#include "store/proof/verify.h"
#include "cli/anchor_input.h"
#include "cli/args.h"
#include "cli/crash.h"
#include "report/output.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

static const struct flag verify_flags[] = {
    { .name = "verifier-key", .value = "VKEY", .help = "The log's key, as `aalog key` printed it" },
    { .name = "checkpoint", .value = "FILE", .help = "A checkpoint that was saved earlier" },
    { 0 },
};

static void treat_crash_as_finding(bool as_json)
{
    crash_is_finding(STDOUT_FILENO, as_json ? "{\"ok\":false,\"records\":0,\"error\":\"" CRASH_CAUSE
                                              "\"}\n"
                                            : "Verification FAILED: " CRASH_CAUSE "\n");
}

/* An auditor's copy may come without the key, but one that is there must serve. */
static bool check_digest_key(const struct store *store, GError **error)
{
    struct digest_key key;
    g_autoptr(GError) cause = NULL;
    return store_digest_key(store, &key, &cause) || cause->domain == G_FILE_ERROR ||
           fail(error, ERROR_DAMAGED, "the records hold, but %s", cause->message);
}

static bool verify_folder(const char *folder, const struct anchors *anchors,
                          struct verification *result, GError **error)
{
    if (anchors->checkpoint && !store_exists(folder))
        return fail(error, ERROR_DAMAGED, "there is a checkpoint, but no log in %s", folder);
    g_autoptr(Store) store = store_open(folder, STORE_READ, error);
    g_autoptr(Snapshot) snapshot = store ? snapshot_new(store, error) : NULL;
    return snapshot && verify_log(snapshot, anchors, result, error) &&
           verify_derived(store, result, error) && check_digest_key(store, error);
}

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

static void report_success(const struct anchors *anchors, const struct verification *result,
                           bool as_json)
{
    g_autoptr(json_t) unproven = list_unproven(anchors, result);
    if (as_json) {
        g_autoptr(json_t) report =
            json_pack("{sb sI sI sI sI sI sO}", "ok", true, "records", (json_int_t)result->records,
                      "erased", (json_int_t)result->erased, "pruned", (json_int_t)result->pruned,
                      "lingering", (json_int_t)result->lingering, "anchored",
                      (json_int_t)result->anchored, "unproven", unproven);
        print_json(report);
        return;
    }
    print_line(STYLE_GOOD, "Verified %s: the chain, the root and the signature hold.",
               format_plural(result->records, "record").text);
    if (result->erased + result->pruned > 0)
        print_line(STYLE_PLAIN,
                   "Of those, %" PRIu64 " erased and %" PRIu64
                   " pruned, as signed records in the log say.",
                   result->erased, result->pruned);
    if (result->lingering > 0)
        print_line(STYLE_PLAIN,
                   "A removal is unfinished, with %s still to go. The next command that writes to "
                   "the log finishes it.",
                   format_plural(result->lingering, "record").text);
    if (anchors->verifier_key)
        print_line(STYLE_PLAIN, "The given key signed the log.");
    if (anchors->checkpoint)
        print_line(STYLE_PLAIN, "The log starts with the %s of the given checkpoint.",
                   format_plural(result->anchored, "record").text);
    for (size_t i = 0; i < json_array_size(unproven); i++)
        print_line(STYLE_QUIET, "Not proved %s.", json_string_value(json_array_get(unproven, i)));
}

static void report_failure(const GError *finding, const struct verification *result, bool as_json)
{
    if (!as_json) {
        print_line(STYLE_DENIED, "%s: %s",
                   result->uncheckable ? "Not verified" : "Verification FAILED", finding->message);
        if (result->located)
            print_line(STYLE_PLAIN,
                       "The first damage is at record %" PRIu64
                       ", or in the block that starts there.",
                       result->first_damaged);
        if (result->derived)
            print_line(STYLE_PLAIN, "The records themselves hold. `aalog reindex` repairs this.");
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
    print_json(report);
}

static enum status run_verify(const struct args *args, GError **error)
{
    const char *typed_key = args_text(args, "verifier-key");
    g_autofree char *key = typed_key ? read_verifier_key(typed_key, error) : NULL;
    if (typed_key && !key)
        return failure();
    const char *path = args_text(args, "checkpoint");
    g_autofree char *checkpoint = path ? read_saved_checkpoint(path, error) : NULL;
    if (path && !checkpoint)
        return failure();

    const struct anchors anchors = { key, checkpoint };
    struct verification result = { 0 };
    g_autoptr(GError) cause = NULL;
    treat_crash_as_finding(args_has(args, "json"));
    if (verify_folder(args_log_folder(args), &anchors, &result, &cause)) {
        report_success(&anchors, &result, args_has(args, "json"));
        return STATUS_OK;
    }
    if (!error_is(cause, ERROR_DAMAGED)) {
        g_propagate_error(error, g_steal_pointer(&cause));
        return failure();
    }
    report_failure(cause, &result, args_has(args, "json"));
    return STATUS_FINDING;
}

const struct command verify_command = {
    .name = "verify",
    .group = GROUP_PROVE,
    .summary = "Check that no record was changed, removed or reordered",
    .examples = "aalog verify\n"
                "aalog verify --verifier-key \"$(cat log.vkey)\" --checkpoint monday.checkpoint\n",
    .details = "The status is 1 if the log is damaged, or does not fit the key or checkpoint.\n",
    .flags = { verify_flags, json_flags },
    .run = run_verify,
};
