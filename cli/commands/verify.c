#include "store/proof/verify.h"
#include "cli/args.h"
#include "cli/crash.h"
#include "cli/flags/anchor_input.h"
#include "report/admin/verify_report.h"
#include "report/output.h"
#include "store/proof/verify_folder.h"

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

static enum status run_verify(struct output *out, const struct args *args, GError **error)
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
        verification_print(out, &anchors, &result, args_has(args, "json"));
        return STATUS_OK;
    }
    if (!error_is(cause, ERROR_DAMAGED)) {
        g_propagate_error(error, g_steal_pointer(&cause));
        return failure();
    }
    verification_print_failure(out, cause, &result, args_has(args, "json"));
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
