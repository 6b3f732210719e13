#include "store/proof/verify.h"

#include "store/proof/keys.h"
#include "store/proof/verify_tombstones.h"
#include "store/removal/record_ranges.h"
#include "store/store_internal.h"

#include <inttypes.h>

struct replay {
    const struct anchors *anchors;
    uint64_t reached; /* records */
    struct tombstone_check *tombstones;
    struct checkpoint outside;
    struct tree_at_size at_outside;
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

static enum visit advance(struct replay *replay, uint64_t first, uint64_t count, GError **error)
{
    if (first != replay->reached) {
        fail(error, ERROR_DAMAGED, "the chain breaks at record %" PRIu64, replay->reached);
        return VISIT_FAIL;
    }
    replay->reached += count;
    return VISIT_NEXT;
}

static enum visit replay_record(struct event *record,
                                const struct record_hashes *hashes G_GNUC_UNUSED, void *context,
                                GError **error)
{
    struct replay *replay = context;
    tombstone_check_add_record(replay->tombstones, record);
    return advance(replay, event_index(record), 1, error);
}

static enum visit replay_tombstone(const struct tombstone *tombstone, void *context, GError **error)
{
    struct replay *replay = context;
    tombstone_check_add_tombstone(replay->tombstones, tombstone);
    return advance(replay, tombstone->first, tombstone->count, error);
}

/* The walk checks that each block starts where the last ended, and the replay that none is left
 * out. What they all hash to must be what the log signed. */
static bool replay_to_end(struct replay *replay, struct snapshot *snapshot,
                          struct verification *result, GError **error)
{
    struct tree tree;
    if (!snapshot_walk_whole(snapshot, TOMBSTONE_CHECK_FIELDS, &replay->at_outside, replay_record,
                             replay_tombstone, replay, &tree, error)) {
        verification_locate(result, replay->reached);
        return false;
    }
    struct checkpoint own;
    if (!read_signed(replay, snapshot, "the log's own", snapshot_checkpoint(snapshot), &own, error))
        return false;
    if (own.size != replay->reached)
        return fail(error, ERROR_DAMAGED,
                    "the log holds %" PRIu64 " records, but signed for %" PRIu64, replay->reached,
                    own.size);
    const struct hash root = tree_root(&tree);
    return hash_equal(&root, &own.root) ||
           fail(error, ERROR_DAMAGED, "the records do not give the root that the log signed");
}

/* Blocks are rewritten in place, so a snapshot may show the tombstones of a removal that began
 * after it. That removal's records were committed before its first tombstone, so a later snapshot
 * has them. */
static bool check_tombstones(struct replay *replay, struct snapshot *snapshot,
                             struct verification *result, GError **error)
{
    if (tombstone_check_first_unlisted(replay->tombstones) == UINT64_MAX)
        return true;
    g_autoptr(Snapshot) later = snapshot_new(snapshot_store(snapshot), error);
    if (!later)
        return false;
    if (snapshot_size(later) > result->records) {
        g_auto(TombstoneCheck) tombstones;
        tombstone_check_init(&tombstones);
        struct replay again = { .anchors = replay->anchors, .tombstones = &tombstones };
        if (!replay_to_end(&again, later, result, error))
            return false;
        tombstone_check_add_listed(replay->tombstones, &tombstones);
    }
    const uint64_t unlisted = tombstone_check_first_unlisted(replay->tombstones);
    if (unlisted == UINT64_MAX)
        return true;
    verification_locate(result, unlisted);
    return fail(error, ERROR_DAMAGED,
                "record %" PRIu64 " was removed, and no later log.erase or log.prune record "
                "accounts for that",
                unlisted);
}

static bool fail_uncheckable(const struct replay *replay, struct verification *result,
                             GError **error)
{
    result->uncheckable = true;
    return fail(error, ERROR_DAMAGED,
                "the given checkpoint cannot be checked, because its %" PRIu64
                " records end inside a pruned run. The log itself holds: give a later checkpoint",
                replay->outside.size);
}

static bool check_outside(const struct replay *replay, struct verification *result, GError **error)
{
    const struct checkpoint *outside = &replay->outside;
    if (outside->size > result->records)
        return fail(error, ERROR_DAMAGED,
                    "the given checkpoint covers %" PRIu64 " records, and the log only %" PRIu64
                    ": the log was cut short, or is an older copy",
                    outside->size, result->records);
    if (!replay->at_outside.passed)
        return fail_uncheckable(replay, result, error);
    return hash_equal(&replay->at_outside.root, &outside->root) ||
           fail(error, ERROR_DAMAGED,
                "the first %" PRIu64 " records are not those of the given checkpoint: the log was "
                "rewritten, or has forked",
                outside->size);
}

bool verify_log(struct snapshot *snapshot, const struct anchors *anchors,
                struct verification *result, GError **error)
{
    *result = (struct verification){ 0 };
    if (!features_check_known(&snapshot->view.head.features, "verify", error))
        return false;
    g_auto(TombstoneCheck) tombstones;
    tombstone_check_init(&tombstones);
    struct replay replay = { .anchors = anchors, .tombstones = &tombstones };
    if (anchors->checkpoint &&
        !read_signed(&replay, snapshot, "the given", anchors->checkpoint, &replay.outside, error))
        return false;
    replay.at_outside.size = replay.outside.size;

    const bool replayed = replay_to_end(&replay, snapshot, result, error);
    result->records = replay.reached;
    result->erased = record_ranges_total(tombstones.found[TOMBSTONE_ERASED]);
    result->pruned = record_ranges_total(tombstones.found[TOMBSTONE_PRUNED]);
    result->lingering = tombstone_check_lingering(&tombstones);
    if (!replayed || !check_tombstones(&replay, snapshot, result, error) ||
        (anchors->checkpoint && !check_outside(&replay, result, error)))
        return false;
    result->anchored = replay.outside.size;
    return true;
}
