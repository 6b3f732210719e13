#include "cli/anchor_input.h"
#include "cli/decision_flags.h"
#include "report/output.h"
#include "store/proof/proof_file.h"
#include "store/snapshot.h"

#include <inttypes.h>

static const struct flag prove_flags[] = {
    { .name = "from",
      .value = "CHECKPOINT_FILE",
      .help = "Prove that the log has only grown since this checkpoint" },
    { 0 },
};

static enum visit carry_record(struct event *record G_GNUC_UNUSED,
                               const struct record_hashes *hashes, void *extra,
                               GError **error G_GNUC_UNUSED)
{
    put_bytes(extra, hashes->canonical->str, hashes->canonical->len);
    return VISIT_NEXT;
}

static enum visit carry_stub(const struct tombstone *tombstone, void *extra, GError **error)
{
    if (tombstone->type == TOMBSTONE_ERASED) {
        tombstone_append_json(extra, tombstone);
        return VISIT_NEXT;
    }
    fail(error, ERROR_INPUT, "it was pruned, in the run from %" PRIu64 " to %" PRIu64,
         tombstone->first, tombstone->first + tombstone->count - 1);
    return VISIT_FAIL;
}

static bool prove_record(const struct subtrees *tree, const char *typed, struct proof_file *file,
                         GError **error)
{
    uint64_t index = 0;
    if (!g_ascii_string_to_unsigned(typed, 10, 0, INT64_MAX, &index, NULL))
        return fail(error, ERROR_USAGE, "\"%s\" is not the index of a record", typed);
    if (index >= tree->size)
        return fail(error, ERROR_USAGE, "there is no record %s: the log has %s, counted from 0",
                    typed, format_plural(tree->size, "record").text);
    file->position = index;
    file->extra = g_string_new(NULL);
    if (!snapshot_walk(tree->context, index, index + 1, carry_record, carry_stub, file->extra,
                       error))
        return fail_within(error, "cannot prove record %s: ", typed);
    return proof_of_inclusion(tree, index, &file->proof, error);
}

static bool prove_growth(const struct subtrees *tree, const char *path, struct proof_file *file,
                         GError **error)
{
    g_autofree char *note = read_saved_checkpoint(path, error);
    if (!note)
        return false;
    struct checkpoint old;
    struct hash root;
    if (!checkpoint_parse(note, &old, error))
        return fail_within(error, "%s: ", path);
    if (!g_str_equal(old.origin, snapshot_origin(tree->context)))
        return fail(error, ERROR_INPUT, "%s is of another log, %s", path, old.origin);
    if (old.size > tree->size)
        return fail(error, ERROR_INPUT, "%s is of %s, and the log has only %" PRIu64, path,
                    format_plural(old.size, "record").text, tree->size);
    if (!snapshot_root_at(tree->context, old.size, &root, error))
        return fail_within(error, "cannot prove from %s: ", path);
    if (!hash_equal(&root, &old.root))
        return fail(error, ERROR_INPUT, "the log does not start with the records of %s", path);
    file->type = PROOF_CONSISTENCY;
    file->position = old.size;
    return old.size == 0 || proof_of_consistency(tree, old.size, &file->proof, error);
}

static enum status run_prove(const struct args *args, GError **error)
{
    const char *index = args_operands(args)[0], *from = args_text(args, "from");
    if (!index == !from) {
        fail(error, ERROR_USAGE, "give either an INDEX or --from CHECKPOINT_FILE");
        return failure();
    }
    g_autoptr(Store) store = store_open(args_log_folder(args), STORE_READ, error);
    g_autoptr(Snapshot) snapshot = store ? snapshot_new(store, error) : NULL;
    if (!snapshot)
        return failure();
    const struct subtrees tree = { snapshot_subtree_root, snapshot, snapshot_size(snapshot) };
    g_auto(ProofFile) file = { .note = g_strdup(snapshot_checkpoint(snapshot)) };
    if (!(from ? prove_growth(&tree, from, &file, error)
               : prove_record(&tree, index, &file, error)))
        return refusal_or_failure(error);
    g_autoptr(GString) text = g_string_new(NULL);
    proof_file_append(text, &file);
    print_bytes(text->str, text->len);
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
