#include "store/proof/proof.h"
#include "store/proof/verify.h"
#include "store/removal/record_ranges.h"
#include "store/removal/removal.h"
#include "tests/support/records.h"
#include "tests/support/unit.h"

enum {
    RECORDS = 2 * BLOCK_RECORDS + 700
};

struct replay {
    struct frontier frontier;
    uint64_t records, tombstones;
};

static enum visit replay_record(struct event *record, const struct record_hashes *hashes,
                                void *context, GError **error G_GNUC_UNUSED)
{
    struct replay *replay = context;
    assert_int_equal(event_index(record), replay->frontier.tree.size);
    frontier_advance(&replay->frontier, &hashes->leaf);
    assert_true(hash_equal(&replay->frontier.chain, &hashes->chain));
    replay->records++;
    return VISIT_NEXT;
}

static enum visit replay_tombstone(const struct tombstone *tombstone, void *context,
                                   GError **error G_GNUC_UNUSED)
{
    struct replay *replay = context;
    assert_int_equal(tombstone->first, replay->frontier.tree.size);
    frontier_skip_tombstone(&replay->frontier, tombstone);
    replay->tombstones++;
    return VISIT_NEXT;
}

static struct snapshot *snapshot_of(struct store *store)
{
    struct snapshot *snapshot = NULL;
    assert_ok(snapshot = snapshot_new(store, &error));
    return snapshot;
}

static struct replay replay_log(struct store *store)
{
    g_autoptr(Snapshot) snapshot = snapshot_of(store);
    struct replay replay = { 0 };
    assert_ok(
        snapshot_walk(snapshot, 0, RECORDS, replay_record, replay_tombstone, &replay, &error));
    return replay;
}

static struct store *random_log(void)
{
    struct store *store = NULL;
    assert_ok(store = store_open(scratch_folder(), STORE_WRITE, &error));
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    g_autoptr(Batch) batch = batch_new();
    g_auto(Arena) arena = { 0 };
    for (size_t i = 0; i < RECORDS; i++) {
        struct event event;
        random_event(random, &arena, &event);
        batch_add(batch, &event);
    }
    append_and_reset(store, batch);
    return store;
}

static void remove_range(struct store *store, enum tombstone_type type, uint64_t first,
                         uint64_t count)
{
    g_autoptr(GArray) ranges = g_array_new(false, false, sizeof(struct record_range));
    g_array_append_vals(ranges, &(struct record_range){ first, count }, 1);
    g_autoptr(Batch) records = batch_new();
    struct event record;
    event_init_log(&record, type == TOMBSTONE_ERASED ? KIND_LOG_ERASE : KIND_LOG_PRUNE);
    batch_add(records, &record);
    assert_ok(store_remove(store, &(struct removal){ type, ranges, .records = records }, &error));
}

static struct proof proof_for(struct store *store, uint64_t index)
{
    g_autoptr(Snapshot) snapshot = snapshot_of(store);
    struct proof proof = { 0 };
    const struct subtrees tree = { snapshot_subtree_root, snapshot, RECORDS };
    assert_ok(proof_of_inclusion(&tree, index, &proof, &error));
    return proof;
}

TEST(removal_changes_no_hash_and_no_survivors_proof)
{
    static const uint64_t survivors[] = { 2, 5003, RECORDS - 1 };
    g_autoptr(Store) store = random_log();
    const struct replay before = replay_log(store);
    struct proof proofs[G_N_ELEMENTS(survivors)];
    for (size_t i = 0; i < G_N_ELEMENTS(survivors); i++)
        proofs[i] = proof_for(store, survivors[i]);

    remove_range(store, TOMBSTONE_PRUNED, 3, 1000);
    remove_range(store, TOMBSTONE_ERASED, RECORDS - 4, 3);
    remove_range(store, TOMBSTONE_PRUNED, 1003, 4000);
    const struct replay after = replay_log(store);
    assert_true(frontier_equal(&before.frontier, &after.frontier));
    assert_int_equal(after.records, RECORDS - 5003);
    assert_int_equal(after.tombstones, 1 + 3);
    for (size_t i = 0; i < G_N_ELEMENTS(survivors); i++) {
        const struct proof proof = proof_for(store, survivors[i]);
        assert_int_equal(proof.count, proofs[i].count);
        assert_memory_equal(proof.hashes, proofs[i].hashes, proof.count * HASH_SIZE);
    }

    g_auto(Selection) everything;
    selection_init(&everything);
    g_autoptr(GPtrArray) texts = scan_texts(store, &everything);
    assert_int_equal(texts->len, after.records + 3);
    g_autoptr(Snapshot) snapshot = snapshot_of(store);
    struct hash root;
    assert_fails(snapshot_root_at(snapshot, 777, &root, &error), "inside a pruned run");
}

/* In ranges of 3, so that some cross from one block to the next. */
static uint64_t remove_scattered(struct store *store, enum tombstone_type type, uint64_t phase)
{
    g_autoptr(GArray) ranges = record_ranges_new();
    for (uint64_t index = 0; index < RECORDS; index++)
        if (index / 3 % 4 == phase)
            record_ranges_add(ranges, index);
    struct event record;
    event_init_log(&record, type == TOMBSTONE_ERASED ? KIND_LOG_ERASE : KIND_LOG_PRUNE);
    g_autoptr(json_t) facts = json_object();
    g_autoptr(Batch) records = batch_new();
    record_ranges_write(ranges, &record, facts, records);
    assert_ok(store_remove(store, &(struct removal){ type, ranges, .records = records }, &error));
    return record_ranges_total(ranges);
}

TEST(interleaved_removals_take_just_their_ranges)
{
    g_autoptr(Store) store = random_log();
    uint64_t erased = remove_scattered(store, TOMBSTONE_ERASED, 2);
    const uint64_t pruned = remove_scattered(store, TOMBSTONE_PRUNED, 0);
    erased += remove_scattered(store, TOMBSTONE_ERASED, 1);
    g_autoptr(Snapshot) snapshot = snapshot_of(store);
    struct verification result;
    assert_ok(verify_log(snapshot, &(struct anchors){ 0 }, &result, &error));
    assert_int_equal(result.erased, erased);
    assert_int_equal(result.pruned, pruned);
    assert_int_equal(result.lingering, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(removal_changes_no_hash_and_no_survivors_proof),
        cmocka_unit_test(interleaved_removals_take_just_their_ranges),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
