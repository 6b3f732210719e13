#include "store/proof/prove.h"

#include "base/phrase.h"

#include <inttypes.h>

static struct subtrees subtrees_of(struct snapshot *snapshot)
{
    return (struct subtrees){ snapshot_subtree_root, snapshot, snapshot_size(snapshot) };
}

static enum visit append_record(struct event *record G_GNUC_UNUSED,
                                const struct record_hashes *hashes, void *extra,
                                GError **error G_GNUC_UNUSED)
{
    put_bytes(extra, hashes->canonical->str, hashes->canonical->len);
    return VISIT_NEXT;
}

static enum visit append_stub(const struct tombstone *tombstone, void *extra, GError **error)
{
    if (tombstone->type == TOMBSTONE_ERASED) {
        tombstone_append_json(extra, tombstone);
        return VISIT_NEXT;
    }
    fail(error, ERROR_INPUT, "it was pruned, in the run from %" PRIu64 " to %" PRIu64,
         tombstone->first, tombstone->first + tombstone->count - 1);
    return VISIT_FAIL;
}

bool prove_record(struct snapshot *snapshot, uint64_t index, struct proof_file *file,
                  GError **error)
{
    const struct subtrees tree = subtrees_of(snapshot);
    if (index >= tree.size)
        return fail(error, ERROR_USAGE,
                    "there is no record %" PRIu64 ": the log has %s, counted from 0", index,
                    format_plural(tree.size, "record").text);
    file->note = g_strdup(snapshot_checkpoint(snapshot));
    file->position = index;
    file->extra = g_string_new(NULL);
    if (!snapshot_walk(snapshot, index, index + 1, append_record, append_stub, file->extra, error))
        return fail_within(error, "cannot prove record %" PRIu64 ": ", index);
    return proof_of_inclusion(&tree, index, &file->proof, error);
}

bool prove_growth(struct snapshot *snapshot, const char *note, const char *path,
                  struct proof_file *file, GError **error)
{
    const struct subtrees tree = subtrees_of(snapshot);
    struct checkpoint old;
    struct hash root;
    if (!checkpoint_parse(note, &old, error))
        return fail_within(error, "%s: ", path);
    if (!g_str_equal(old.origin, snapshot_origin(snapshot)))
        return fail(error, ERROR_INPUT, "%s is of another log, %s", path, old.origin);
    if (old.size > tree.size)
        return fail(error, ERROR_INPUT, "%s is of %s, and the log has only %" PRIu64, path,
                    format_plural(old.size, "record").text, tree.size);
    if (!snapshot_root_at(snapshot, old.size, &root, error))
        return fail_within(error, "cannot prove from %s: ", path);
    if (!hash_equal(&root, &old.root))
        return fail(error, ERROR_INPUT, "the log does not start with the records of %s", path);
    file->type = PROOF_CONSISTENCY;
    file->note = g_strdup(snapshot_checkpoint(snapshot));
    file->position = old.size;
    return old.size == 0 || proof_of_consistency(&tree, old.size, &file->proof, error);
}
