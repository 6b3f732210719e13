#include "store/proof/prove.h"
#include "cli/args.h"
#include "cli/flags/anchor_input.h"
#include "report/output.h"
#include "store/proof/proof_file.h"
#include "store/snapshot.h"

static const struct flag prove_flags[] = {
    { .name = "from",
      .value = "CHECKPOINT_FILE",
      .help = "Prove that the log has only grown since this checkpoint" },
    { 0 },
};

static bool make_proof(struct snapshot *snapshot, const struct args *args, struct proof_file *file,
                       GError **error)
{
    const char *from = args_text(args, "from");
    if (from) {
        g_autofree char *note = read_saved_checkpoint(from, error);
        return note && prove_growth(snapshot, note, from, file, error);
    }
    const char *typed = args_operands(args)[0];
    uint64_t index = 0;
    if (!g_ascii_string_to_unsigned(typed, 10, 0, INT64_MAX, &index, NULL))
        return fail(error, ERROR_USAGE, "\"%s\" is not the index of a record", typed);
    return prove_record(snapshot, index, file, error);
}

static enum status run_prove(struct output *out, const struct args *args, GError **error)
{
    if (!args_operands(args)[0] == !args_has(args, "from")) {
        fail(error, ERROR_USAGE, "give either an INDEX or --from CHECKPOINT_FILE");
        return failure();
    }
    g_autoptr(Store) store = store_open(args_log_folder(args), STORE_READ, error);
    g_autoptr(Snapshot) snapshot = store ? snapshot_new(store, error) : NULL;
    if (!snapshot)
        return failure();
    g_auto(ProofFile) file = { 0 };
    if (!make_proof(snapshot, args, &file, error))
        return refusal_or_failure(out, error);
    g_autoptr(GString) text = g_string_new(NULL);
    proof_file_append(text, &file);
    print_bytes(out, text->str, text->len);
    return STATUS_OK;
}

const struct command prove_command = {
    .name = "prove",
    .group = GROUP_PROVE,
    .summary = "Print a proof that a record is in the log, or that the log only grew",
    .operands = "[INDEX]",
    .max_operands = 1,
    .examples = "aalog prove 42 > 42.tlog-proof\n"
                "aalog prove --from monday.checkpoint > since-monday.proof\n",
    .details = "The proof of a record holds the record. verify-proof checks it without the log.\n",
    .flags = { prove_flags },
    .run = run_prove,
};
