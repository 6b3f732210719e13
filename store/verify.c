#include "store/verify.h"

#include "store/note.h"

#include <inttypes.h>

struct replay {
    struct tree tree;
    struct hash chain;
    uint64_t outside_size;
    struct hash root_at_outside_size;
};

static enum visit replay_record(struct event *record, const struct seal *seal, void *context,
                                GError **error)
{
    struct replay *replay = context;
    replay->chain = hash_chain(&replay->chain, &seal->leaf);
    if (event_index(record) != replay->tree.size || !hash_equal(&replay->chain, &seal->chain)) {
        fail(error, ERROR_DAMAGED, "the chain breaks at record %" PRIu64, replay->tree.size);
        return VISIT_FAIL;
    }
    tree_append(&replay->tree, &seal->leaf, 0);
    if (replay->tree.size == replay->outside_size)
        replay->root_at_outside_size = tree_root(&replay->tree);
    return VISIT_NEXT;
}

static bool read_signed(const char *whose, const char *note, const char *verifier_key,
                        struct checkpoint *checkpoint, GError **error)
{
    g_autoptr(GError) cause = NULL;
    return checkpoint_verify(note, verifier_key, checkpoint, &cause) ||
           fail(error, ERROR_DAMAGED, "%s checkpoint: %s", whose, cause->message);
}

static bool check_own(const struct replay *replay, const struct checkpoint *own, GError **error)
{
    const struct hash root = tree_root(&replay->tree);
    if (own->size != replay->tree.size)
        return fail(error, ERROR_DAMAGED,
                    "the log holds %" PRIu64 " records, but signed for %" PRIu64, replay->tree.size,
                    own->size);
    return hash_equal(&root, &own->root) ||
           fail(error, ERROR_DAMAGED, "the records do not give the root that the log signed");
}

static bool check_outside(const struct replay *replay, const struct checkpoint *outside,
                          GError **error)
{
    if (outside->size > replay->tree.size)
        return fail(error, ERROR_DAMAGED,
                    "the given checkpoint covers %" PRIu64 " records, and the log only %" PRIu64
                    ": the log was cut short, or is an older copy",
                    outside->size, replay->tree.size);
    return hash_equal(&replay->root_at_outside_size, &outside->root) ||
           fail(error, ERROR_DAMAGED,
                "the first %" PRIu64 " records are not those of the given checkpoint: the log was "
                "rewritten, or has forked",
                outside->size);
}

bool verify_log(struct snapshot *snapshot, const struct anchors *anchors,
                struct verification *result, GError **error)
{
    *result = (struct verification){ 0 };
    const char *key =
        anchors->verifier_key ? anchors->verifier_key : snapshot_verifier_key(snapshot);
    struct checkpoint own;
    struct checkpoint outside = { 0 };
    if (!read_signed("the log's own", snapshot_checkpoint(snapshot), key, &own, error) ||
        (anchors->checkpoint &&
         !read_signed("the given", anchors->checkpoint, key, &outside, error)))
        return false;

    struct replay replay = { .outside_size = outside.size };
    replay.root_at_outside_size = tree_root(&replay.tree);
    g_auto(Selection) everything;
    selection_init(&everything);
    const bool scanned = snapshot_scan_sealed(snapshot, &everything, replay_record, &replay, error);
    result->records = replay.tree.size;
    if (!scanned || !check_own(&replay, &own, error) ||
        (anchors->checkpoint && !check_outside(&replay, &outside, error)))
        return false;
    result->anchored = outside.size;
    return true;
}
