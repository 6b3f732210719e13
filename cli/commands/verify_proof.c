#include "base/line_reader.h"
#include "cli/args.h"
#include "cli/flags/anchor_input.h"
#include "report/admin/proof_report.h"
#include "report/output.h"

static const struct flag verify_proof_flags[] = {
    { .name = "verifier-key",
      .value = "VKEY",
      .help = "The log's key, as `aalog key` printed it; after a rotation, each of its keys",
      .repeats = true },
    { .name = "checkpoint", .value = "FILE", .help = "A checkpoint that was saved earlier" },
    { .name = "record", .value = "FILE", .help = "A line of `aalog export` that must be proved" },
    { 0 },
};

static GString *read_record(const char *path, GError **error)
{
    g_auto(LineReader) lines = { 0 };
    if (!line_reader_open(&lines, path, error))
        return NULL;
    g_autoptr(GString) record = g_string_new(lines.text->str);
    if (line_reader_next_filled(&lines))
        fail(&lines.error, ERROR_USAGE, "%s must be one line, as `aalog export` prints it", path);
    return line_reader_check(&lines, error) ? g_steal_pointer(&record) : NULL;
}

static bool read_old(const char *path, const GPtrArray *keys, struct checkpoint *old,
                     GError **error)
{
    g_autofree char *note = read_saved_checkpoint(path, error);
    return note &&
           (checkpoint_verify_by_any(note, keys, old, error) || fail_within(error, "%s: ", path));
}

/* What does not hold is ERROR_INPUT. */
static bool check_and_print(struct output *out, const struct args *args, GError **error)
{
    const char *old_path = args_text(args, "checkpoint"), *record_path = args_text(args, "record");
    if (!args_has(args, "verifier-key"))
        return fail(error, ERROR_USAGE, "give --verifier-key: a proof cannot vouch for itself");
    g_autoptr(GPtrArray) keys = g_ptr_array_new_with_free_func(g_free);
    for (const char *const *typed = args_texts(args, "verifier-key"); *typed; typed++) {
        char *key = read_verifier_key(*typed, error);
        if (!key)
            return false;
        g_ptr_array_add(keys, key);
    }
    struct checkpoint old;
    if (old_path && !read_old(old_path, keys, &old, error))
        return false;
    g_autoptr(GString) record = record_path ? read_record(record_path, error) : NULL;
    g_auto(LineReader) lines = { 0 };
    if ((record_path && !record) || !line_reader_open(&lines, args_operands(args)[0], error))
        return false;

    g_auto(ProofCheck) check = { .keys = keys, .old = old_path ? &old : NULL, .record = record };
    if (!proof_check_run(&check, &lines, error))
        return false;
    proof_check_print(out, &check, args_has(args, "json"));
    return true;
}

static enum status run_verify_proof(struct output *out, const struct args *args, GError **error)
{
    if (check_and_print(out, args, error))
        return STATUS_OK;
    if (!error_is(*error, ERROR_INPUT))
        return failure();
    proof_check_print_failure(out, *error, args_has(args, "json"));
    g_clear_error(error);
    return STATUS_FINDING;
}

const struct command verify_proof_command = {
    .name = "verify-proof",
    .group = GROUP_PROVE,
    .summary = "Check a proof or a bundle, without the log",
    .operands = "FILE",
    .min_operands = 1,
    .max_operands = 1,
    .examples = "aalog verify-proof march.bundle --verifier-key \"$(cat log.vkey)\"\n"
                "aalog verify-proof since-monday.proof --verifier-key \"$(cat log.vkey)\" \\\n"
                "    --checkpoint monday.checkpoint\n",
    .details = "- is stdin. The status is 1 if the file does not prove what it shows.\n",
    .flags = { verify_proof_flags, json_flags },
    .run = run_verify_proof,
};
