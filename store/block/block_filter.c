#include "store/block/block_filter.h"

#include "base/hash_table.h"

enum {
    MERGE_SLOTS = 2 * BLOCK_RECORDS,
    MERGED_FIELDS_MAX = 8,
};

/* NULL if no row has the field. */
static const struct column *column_of(const struct block *block, enum field_id id)
{
    return block->loaded & FIELD_BIT(id) ? block->columns[id] : NULL;
}

static void keep_indexes(struct sieve *sieve, const struct selection *selection)
{
    const struct block *block = sieve->block;
    const uint64_t base = block->start.tree.size;
    const uint64_t end = MIN(base + block->count, selection->end);
    size_t kept = 0;
    for (uint64_t index = MAX(base, selection->first); index < end; index++) {
        sieve->rows[kept] = (uint16_t)(index - base);
        kept += !block->missing[index - base];
    }
    sieve->count = kept;
}

static void keep_rows(struct sieve *sieve, const bool *accepted)
{
    size_t kept = 0;
    for (size_t i = 0; i < sieve->count; i++) {
        sieve->rows[kept] = sieve->rows[i];
        kept += accepted[sieve->rows[i]];
    }
    sieve->count = kept;
}

static bool keep_period(struct sieve *sieve, const struct selection *selection, GError **error)
{
    if (!block_load(sieve->block, FIELD_BIT(FIELD_TIME), error))
        return false;
    const struct column *times = column_of(sieve->block, FIELD_TIME);
    bool accepted[BLOCK_RECORDS] = { false };
    for (size_t row = 0; row < sieve->block->count; row++) {
        const int64_t time =
            times && times->codes[row] ? times->values[times->codes[row]].number : 0;
        accepted[row] = time >= selection->since && time < selection->until;
    }
    keep_rows(sieve, accepted);
    return true;
}

static bool keep_clause(struct sieve *sieve, const struct clause *clause, GError **error)
{
    const struct block *block = sieve->block;
    if (!block_load(sieve->block, clause->fields, error))
        return false;
    bool accepted[BLOCK_RECORDS] = { false };
    FOR_EACH_FIELD(id, clause->fields & block->loaded) {
        const struct column *column = block->columns[id];
        bool by_code[BLOCK_RECORDS + 1] = { false };
        bool any = false;
        for (size_t code = 1; code <= column->last_code; code++)
            any |= by_code[code] = clause_accepts(clause, id, column->values[code]);
        for (size_t row = 0; any && row < block->count; row++)
            accepted[row] |= by_code[column->codes[row]];
    }
    keep_rows(sieve, accepted);
    return true;
}

static bool keep_lacking(struct sieve *sieve, enum field_id id, GError **error)
{
    if (!block_load(sieve->block, FIELD_BIT(id), error))
        return false;
    const struct column *column = column_of(sieve->block, id);
    if (!column)
        return true;
    size_t kept = 0;
    for (size_t i = 0; i < sieve->count; i++) {
        sieve->rows[kept] = sieve->rows[i];
        kept += column->codes[sieve->rows[i]] == 0;
    }
    sieve->count = kept;
    return true;
}

/* Marks, in step with `rows`, those that need their spare fields. False if none does. */
static bool find_needy(const struct sieve *sieve, const struct selection *selection, bool *needy)
{
    bool any = false;
    FOR_EACH_FIELD(id, selection->spare.fields ? selection->spare.given : 0) {
        const struct column *column = column_of(sieve->block, id);
        for (size_t i = 0; i < sieve->count; i++)
            any |= needy[i] |= !column || column->codes[sieve->rows[i]] == 0;
    }
    FOR_EACH_FIELD(id, selection->spare.fields ? selection->spare.unless : 0) {
        const struct column *column = column_of(sieve->block, id);
        for (size_t i = 0; column && i < sieve->count; i++)
            any |= needy[i] |= column->codes[sieve->rows[i]] != 0;
    }
    return any;
}

/* Equal texts and choices have equal codes within a block. Equal numbers do not. */
static bool can_merge(field_set compared)
{
    bool can =
        field_set_count(compared) <= MERGED_FIELDS_MAX && !(compared & FIELD_BIT(FIELD_SALT));
    FOR_EACH_FIELD(id, compared)
        can &= fields[id].type == TYPE_ENUM || !field_is_number(id);
    return can;
}

struct key {
    uint16_t codes[MERGED_FIELDS_MAX];
};

static struct key *keys_of(const struct sieve *sieve, field_set compared)
{
    struct key *keys = g_new0(struct key, sieve->count);
    size_t place = 0;
    FOR_EACH_FIELD(id, compared & sieve->block->loaded) {
        const uint16_t *codes = sieve->block->columns[id]->codes;
        for (size_t i = 0; i < sieve->count; i++)
            keys[i].codes[place] = codes[sieve->rows[i]];
        place++;
    }
    return keys;
}

static void merge_alike(struct sieve *sieve, field_set compared, const bool *kept_apart)
{
    g_autofree struct key *keys = keys_of(sieve, compared);
    uint16_t slots[MERGE_SLOTS] = { 0 }; /* from 1, among the rows that are kept */
    uint16_t kept = 0;
    for (size_t i = 0; i < sieve->count; i++) {
        size_t slot = secret_hash(&keys[i], sizeof *keys) % MERGE_SLOTS;
        while (slots[slot] && memcmp(&keys[slots[slot] - 1], &keys[i], sizeof *keys) != 0)
            slot = (slot + 1) % MERGE_SLOTS;
        const uint16_t row = sieve->rows[i];
        if (slots[slot] && !kept_apart[i]) {
            struct merged *merged = &sieve->merged[slots[slot] - 1];
            *merged = (struct merged){ (uint16_t)(merged->count + 1), row };
            continue;
        }
        keys[kept] = keys[i];
        sieve->rows[kept] = row;
        sieve->merged[kept++] = (struct merged){ 1, row };
        if (!kept_apart[i])
            slots[slot] = kept;
    }
    sieve->count = kept;
}

static bool load_fields(struct sieve *sieve, const struct selection *selection, GError **error)
{
    const field_set needed = selection->fields & ~selection->spare.fields;
    bool needy[BLOCK_RECORDS] = { false };
    const struct row_list rows = { sieve->rows, sieve->count };
    if (!block_load_rows(sieve->block, needed | selection->spare.unless, rows, error) ||
        (find_needy(sieve, selection, needy) &&
         !block_load_rows(sieve->block, selection->fields, rows, error)))
        return false;
    if (selection->alike && can_merge(needed))
        merge_alike(sieve, needed, needy);
    else if (selection->alike)
        for (size_t i = 0; i < sieve->count; i++)
            sieve->merged[i] = (struct merged){ 1, sieve->rows[i] };
    return true;
}

static bool is_within_period(const struct snapshot *snapshot, const struct selection *selection,
                             uint64_t number)
{
    const struct summary *summary = view_summary(&snapshot->view, number);
    return !snapshot_is_wary(snapshot) && summary->earliest >= selection->since &&
           summary->latest < selection->until;
}

bool sieve_block(struct sieve *sieve, const struct snapshot *snapshot,
                 const struct selection *selection, uint64_t number, GError **error)
{
    g_autoptr(Txn) txn = db_begin(snapshot->store->db, DB_READ, error);
    if (!txn || !snapshot_open_block(snapshot, txn, number, sieve->block, error))
        return false;
    keep_indexes(sieve, selection);
    if (!is_within_period(snapshot, selection, number) && !keep_period(sieve, selection, error))
        return false;
    FOR_EACH_FIELD(id, selection->lacking)
        if (!keep_lacking(sieve, id, error))
            return false;
    for (guint i = 0; i < selection->clauses->len && sieve->count > 0; i++)
        if (!keep_clause(sieve, selection->clauses->pdata[i], error))
            return false;
    return sieve->count == 0 || load_fields(sieve, selection, error);
}
