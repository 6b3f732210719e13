#include "store/verify.h"

#include "store/keys.h"
#include "store/spans.h"
#include "store/verify_holes.h"

#include <inttypes.h>

struct replay {
    const struct anchors *anchors;
    struct frontier reached;
    struct hole_ledger *ledger;
    struct checkpoint outside;
    bool has_outside_root; /* not if its last record is deep in a pruned run */
    struct hash outside_root;
};

/* The one place that decides which key a checkpoint is checked with. */
static bool read_signed(const struct replay *replay, struct snapshot *snapshot, const char *whose,
                        const char *note, struct checkpoint *checkpoint, GError **error)
{
    const char *given = replay->anchors->verifier_key;
    const uint64_t size = checkpoint_parse(note, checkpoint, NULL) ? checkpoint->size : 0;
    g_autofree char *key =
        snapshot_key_at(snapshot, given ? given : snapshot_verifier_key(snapshot), size, error);
    if (!key)
        return false;
    g_autoptr(GError) cause = NULL;
    return checkpoint_verify(note, key, checkpoint, &cause) ||
           fail(error, ERROR_DAMAGED, "%s checkpoint: %s", whose, cause->message);
}

static void note_root(struct replay *replay, const struct tree *tree)
{
    if (tree->size != replay->outside.size)
        return;
    replay->outside_root = tree_root(tree);
    replay->has_outside_root = true;
}

static enum visit fail_chain(const struct replay *replay, GError **error)
{
    fail(error, ERROR_DAMAGED, "the chain breaks at record %" PRIu64, replay->reached.tree.size);
    return VISIT_FAIL;
}

static enum visit replay_record(struct event *record, const struct seal *seal, void *context,
                                GError **error)
{
    struct replay *replay = context;
    struct frontier *reached = &replay->reached;
    reached->chain = hash_chain(&reached->chain, &seal->leaf);
    if (event_index(record) != reached->tree.size || !hash_equal(&reached->chain, &seal->chain))
        return fail_chain(replay, error);
    tree_append(&reached->tree, &seal->leaf, 0);
    note_root(replay, &reached->tree);
    ledger_add_record(replay->ledger, record);
    return VISIT_NEXT;
}

static enum visit replay_hole(const struct hole *hole, void *context, GError **error)
{
    struct replay *replay = context;
    if (hole->first != replay->reached.tree.size)
        return fail_chain(replay, error);
    struct tree tree = replay->reached.tree;
    for (size_t i = 0; i < hole->node_count; i++) {
        tree_append(&tree, &hole->nodes[i], tile_level(tree.size, hole->first + hole->count));
        note_root(replay, &tree);
    }
    frontier_cross(&replay->reached, hole);
    ledger_add_hole(replay->ledger, hole);
    return VISIT_NEXT;
}

/* Carries the replay on to the snapshot's end, which must be what the log signed. */
static bool replay_to_end(struct replay *replay, struct snapshot *snapshot,
                          struct verification *result, GError **error)
{
    const struct tree *tree = &replay->reached.tree;
    if (!snapshot_walk(snapshot, tree->size, UINT64_MAX, replay_record, replay_hole, replay,
                       error)) {
        verification_locate(result, tree->size);
        return false;
    }
    struct checkpoint own;
    if (!read_signed(replay, snapshot, "the log's own", snapshot_checkpoint(snapshot), &own, error))
        return false;
    if (own.size != tree->size)
        return fail(error, ERROR_DAMAGED,
                    "the log holds %" PRIu64 " records, but signed for %" PRIu64, tree->size,
                    own.size);
    const struct hash root = tree_root(tree);
    return hash_equal(&root, &own.root) ||
           fail(error, ERROR_DAMAGED, "the records do not give the root that the log signed");
}

/* Blocks are rewritten in place, so a snapshot may show the holes of a removal that began after it.
 * The records of that removal were committed before its first hole was made. */
static bool check_holes(struct replay *replay, struct snapshot *snapshot,
                        struct verification *result, GError **error)
{
    if (ledger_first_unlisted(replay->ledger) == UINT64_MAX)
        return true;
    g_autoptr(Snapshot) later = snapshot_new(snapshot_store(snapshot), error);
    if (!later)
        return false;
    if (snapshot_size(later) > result->records) {
        g_auto(HoleLedger) ledger;
        ledger_init(&ledger);
        struct replay again = { .anchors = replay->anchors, .ledger = &ledger };
        if (!replay_to_end(&again, later, result, error))
            return false;
        ledger_take_listings(replay->ledger, &ledger);
    }
    const uint64_t unlisted = ledger_first_unlisted(replay->ledger);
    if (unlisted == UINT64_MAX)
        return true;
    verification_locate(result, unlisted);
    return fail(error, ERROR_DAMAGED,
                "record %" PRIu64 " was removed, and no later log.erase or log.prune record "
                "accounts for that",
                unlisted);
}

/* Inside a pruned run, a block may still keep hashes that the run as a whole does not. */
static bool recover_outside_root(struct replay *replay, struct snapshot *snapshot,
                                 struct verification *result, GError **error)
{
    g_autoptr(GError) cause = NULL;
    if (snapshot_root_at(snapshot, replay->outside.size, &replay->outside_root, &cause))
        return true;
    if (!error_is(cause, ERROR_INPUT)) {
        g_propagate_error(error, g_steal_pointer(&cause));
        return false;
    }
    result->uncheckable = true;
    return fail(error, ERROR_DAMAGED,
                "the given checkpoint cannot be checked, because its %" PRIu64
                " records end inside a pruned run. The log itself holds: give a later checkpoint",
                replay->outside.size);
}

static bool check_outside(struct replay *replay, struct snapshot *snapshot,
                          struct verification *result, GError **error)
{
    const struct checkpoint *outside = &replay->outside;
    if (outside->size > result->records)
        return fail(error, ERROR_DAMAGED,
                    "the given checkpoint covers %" PRIu64 " records, and the log only %" PRIu64
                    ": the log was cut short, or is an older copy",
                    outside->size, result->records);
    if (!replay->has_outside_root && !recover_outside_root(replay, snapshot, result, error))
        return false;
    return hash_equal(&replay->outside_root, &outside->root) ||
           fail(error, ERROR_DAMAGED,
                "the first %" PRIu64 " records are not those of the given checkpoint: the log was "
                "rewritten, or has forked",
                outside->size);
}

bool verify_log(struct snapshot *snapshot, const struct anchors *anchors,
                struct verification *result, GError **error)
{
    *result = (struct verification){ 0 };
    g_auto(HoleLedger) ledger;
    ledger_init(&ledger);
    struct replay replay = { .anchors = anchors, .ledger = &ledger };
    if (anchors->checkpoint &&
        !read_signed(&replay, snapshot, "the given", anchors->checkpoint, &replay.outside, error))
        return false;
    note_root(&replay, &replay.reached.tree);

    const bool replayed = replay_to_end(&replay, snapshot, result, error);
    result->records = replay.reached.tree.size;
    result->erased = spans_total(ledger.found[HOLE_ERASED]);
    result->pruned = spans_total(ledger.found[HOLE_PRUNED]);
    result->lingering = ledger_lingering(&ledger);
    if (!replayed || !check_holes(&replay, snapshot, result, error) ||
        (anchors->checkpoint && !check_outside(&replay, snapshot, result, error)))
        return false;
    result->anchored = replay.outside.size;
    return true;
}
