#include "tests/support/records.h"

#include "base/bytes.h"
#include "event/canonical.h"
#include "store/proof/note.h"
#include "tests/support/unit.h"

static void append_random_text(GRand *random, enum field_id id, GString *text)
{
    static const char *const words[] = { "a", "ledger", "é\"\\\n", "对账😀", "00ff", "DEADBEEF" };
    /* Some fields get ids and others a few repeated words, so that a block has both kinds of
     * column. */
    if (id % 3 == 0 || g_rand_int_range(random, 0, 50) == 0) {
        g_string_append(text, "id-");
        const int longest = g_rand_int_range(random, 0, 200) == 0 ? 600 : 40;
        for (int digits = g_rand_int_range(random, 0, longest); digits > 0; digits--)
            g_string_append_c(text, "0123456789abcdef"[g_rand_int_range(random, 0, 16)]);
    } else {
        g_string_append(text, words[g_rand_int_range(random, 0, G_N_ELEMENTS(words))]);
        g_string_append_printf(text, "%d", g_rand_int_range(random, 0, 100));
    }
}

static struct value random_texts(GRand *random, enum field_id id, struct arena *arena)
{
    g_autoptr(GString) text = g_string_new(NULL);
    const enum field_type type = fields[id].type;
    for (int items = type == TYPE_TEXT ? 1 : g_rand_int_range(random, 0, 3); items > 0; items--) {
        if (type == TYPE_ATTRS)
            g_string_append_printf(text, "name%d%c", 9 - items, '\0');
        append_random_text(random, id, text);
        if (type != TYPE_TEXT)
            put_u8(text, 0);
    }
    return (struct value){ .text = arena_copy(arena, text->str, text->len), .size = text->len };
}

static int64_t random_number(GRand *random, enum field_id id)
{
    if (id == FIELD_KIND)
        return g_rand_int_range(random, KIND_TASK_START, KIND_HEARTBEAT + 1);
    if (fields[id].type == TYPE_ENUM)
        return g_rand_int_range(random, 1, fields[id].choice_count + 1);
    if (fields[id].type == TYPE_TIME)
        return (int64_t)(gint32)g_rand_int(random) * (id == FIELD_UNTIL ? G_USEC_PER_SEC : 1001);
    return g_rand_int_range(random, 0, 9) ? g_rand_int_range(random, 0, 300) : INTEGER_MAX;
}

void random_event(GRand *random, struct arena *arena, struct event *event)
{
    event_init(event);
    FOR_EACH_FIELD(id, ALL_FIELDS) {
        if (fields[id].log_only || (!fields[id].required && g_rand_int_range(random, 0, 4) != 0))
            continue;
        if (field_is_number(id))
            event_set_number(event, id, random_number(random, id));
        else
            event_set(event, id, random_texts(random, id, arena));
    }
}

bool append_one(struct store *store, const struct event *event, GError **error)
{
    g_autoptr(Batch) batch = batch_new();
    batch_add(batch, event);
    return store_append(store, &batch, 1, error);
}

size_t append_and_reset(struct store *store, struct batch *batch)
{
    assert_ok(store_append(store, &batch, 1, &error));
    const size_t stored = batch_count(batch) - batch_duplicates(batch);
    batch_reset(batch);
    return stored;
}

static enum visit collect_text(struct event *record, void *texts, GError **error G_GNUC_UNUSED)
{
    GString *text = g_string_new(NULL);
    canonical_append(text, record);
    g_ptr_array_add(texts, g_string_free(text, false));
    return VISIT_NEXT;
}

GPtrArray *scan_texts(struct store *store, const struct selection *selection)
{
    g_autoptr(Snapshot) snapshot = NULL;
    assert_ok(snapshot = snapshot_new(store, &error));
    GPtrArray *texts = g_ptr_array_new_with_free_func(g_free);
    assert_ok(snapshot_scan(snapshot, selection, collect_text, texts, &error));
    return texts;
}

static enum visit grow_tree(struct event *record, const struct record_hashes *hashes, void *context,
                            GError **error G_GNUC_UNUSED)
{
    struct tree *tree = context;
    assert_int_equal(event_index(record), tree->size);
    const struct hash leaf = hash_leaf(hashes->canonical->str, hashes->canonical->len);
    tree_append(tree, &leaf, 0);
    return VISIT_NEXT;
}

uint64_t assert_log_is_sound(struct store *store)
{
    g_autoptr(Snapshot) snapshot = NULL;
    assert_ok(snapshot = snapshot_new(store, &error));
    g_auto(Selection) everything;
    selection_init(&everything);
    struct tree tree = { 0 };
    assert_ok(snapshot_scan_hashed(snapshot, &everything, grow_tree, &tree, &error));

    struct checkpoint checkpoint;
    assert_ok(checkpoint_verify(snapshot_checkpoint(snapshot), snapshot_verifier_key(snapshot),
                                &checkpoint, &error));
    const struct hash root = tree_root(&tree);
    assert_int_equal(checkpoint.size, tree.size);
    assert_true(hash_equal(&checkpoint.root, &root));
    return tree.size;
}
