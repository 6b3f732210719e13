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

static void keep_indexes(struct block_filter *filter, const struct selection *selection)
{
    const struct block *block = filter->block;
    const uint64_t base = block->start.tree.size;
    const uint64_t end = MIN(base + block->count, selection->end);
    size_t kept = 0;
    for (uint64_t index = MAX(base, selection->first); index < end; index++) {
        filter->rows[kept] = (uint16_t)(index - base);
        kept += !block->missing[index - base];
    }
    filter->count = kept;
}

static void keep_rows(struct block_filter *filter, const bool *accepted)
{
    size_t kept = 0;
    for (size_t i = 0; i < filter->count; i++) {
        filter->rows[kept] = filter->rows[i];
        kept += accepted[filter->rows[i]];
    }
    filter->count = kept;
}

static bool keep_period(struct block_filter *filter, const struct selection *selection,
                        GError **error)
{
    if (!block_load(filter->block, FIELD_BIT(FIELD_TIME), error))
        return false;
    const struct column *times = column_of(filter->block, FIELD_TIME);
    bool accepted[BLOCK_RECORDS] = { false };
    for (size_t row = 0; row < filter->block->count; row++) {
        const int64_t time =
            times && times->codes[row] ? times->values[times->codes[row]].number : 0;
        accepted[row] = time >= selection->since && time < selection->until;
    }
    keep_rows(filter, accepted);
    return true;
}

static bool keep_clause(struct block_filter *filter, const struct clause *clause, GError **error)
{
    const struct block *block = filter->block;
    if (!block_load(filter->block, clause->fields, error))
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
    keep_rows(filter, accepted);
    return true;
}

static bool keep_rows_without(struct block_filter *filter, enum field_id id, GError **error)
{
    if (!block_load(filter->block, FIELD_BIT(id), error))
        return false;
    const struct column *column = column_of(filter->block, id);
    if (!column)
        return true;
    size_t kept = 0;
    for (size_t i = 0; i < filter->count; i++) {
        filter->rows[kept] = filter->rows[i];
        kept += column->codes[filter->rows[i]] == 0;
    }
    filter->count = kept;
    return true;
}

/* Sets needs_optional[i] if rows[i] needs the selection's optional fields. False if no row does. */
static bool find_rows_needing_optional(const struct block_filter *filter,
                                       const struct selection *selection, bool *needs_optional)
{
    bool any = false;
    FOR_EACH_FIELD(id, selection->optional.fields ? selection->optional.given : 0) {
        const struct column *column = column_of(filter->block, id);
        for (size_t i = 0; i < filter->count; i++)
            any |= needs_optional[i] |= !column || column->codes[filter->rows[i]] == 0;
    }
    FOR_EACH_FIELD(id, selection->optional.fields ? selection->optional.unless : 0) {
        const struct column *column = column_of(filter->block, id);
        for (size_t i = 0; column && i < filter->count; i++)
            any |= needs_optional[i] |= column->codes[filter->rows[i]] != 0;
    }
    return any;
}

/* Rows are grouped by comparing their codes. Within a block, equal strings and equal enum values
 * have equal codes, but equal numbers do not. */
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

static struct key *keys_of(const struct block_filter *filter, field_set compared)
{
    struct key *keys = g_new0(struct key, filter->count);
    size_t place = 0;
    FOR_EACH_FIELD(id, compared & filter->block->loaded) {
        const uint16_t *codes = filter->block->columns[id]->codes;
        for (size_t i = 0; i < filter->count; i++)
            keys[i].codes[place] = codes[filter->rows[i]];
        place++;
    }
    return keys;
}

static void merge_equal_rows(struct block_filter *filter, field_set compared,
                             const bool *kept_apart)
{
    g_autofree struct key *keys = keys_of(filter, compared);
    uint16_t slots[MERGE_SLOTS] = { 0 }; /* position among the kept rows plus 1; 0 if free */
    uint16_t kept = 0;
    for (size_t i = 0; i < filter->count; i++) {
        size_t slot = secret_hash(&keys[i], sizeof *keys) % MERGE_SLOTS;
        while (slots[slot] && memcmp(&keys[slots[slot] - 1], &keys[i], sizeof *keys) != 0)
            slot = (slot + 1) % MERGE_SLOTS;
        const uint16_t row = filter->rows[i];
        if (slots[slot] && !kept_apart[i]) {
            struct merged *merged = &filter->merged[slots[slot] - 1];
            *merged = (struct merged){ (uint16_t)(merged->count + 1), row };
            continue;
        }
        keys[kept] = keys[i];
        filter->rows[kept] = row;
        filter->merged[kept++] = (struct merged){ 1, row };
        if (!kept_apart[i])
            slots[slot] = kept;
    }
    filter->count = kept;
}

static bool load_fields(struct block_filter *filter, const struct selection *selection,
                        GError **error)
{
    const field_set needed = selection->fields & ~selection->optional.fields;
    bool needs_optional[BLOCK_RECORDS] = { false };
    const struct row_list rows = { filter->rows, filter->count };
    if (!block_load_rows(filter->block, needed | selection->optional.unless, rows, error) ||
        (find_rows_needing_optional(filter, selection, needs_optional) &&
         !block_load_rows(filter->block, selection->fields, rows, error)))
        return false;
    if (selection->group && can_merge(needed))
        merge_equal_rows(filter, needed, needs_optional);
    else if (selection->group)
        for (size_t i = 0; i < filter->count; i++)
            filter->merged[i] = (struct merged){ 1, filter->rows[i] };
    return true;
}

static bool is_within_period(const struct snapshot *snapshot, const struct selection *selection,
                             uint64_t number)
{
    const struct summary *summary = view_summary(&snapshot->view, number);
    return !snapshot_is_verifying(snapshot) && summary->earliest >= selection->since &&
           summary->latest < selection->until;
}

bool block_filter_apply(struct block_filter *filter, const struct snapshot *snapshot,
                        const struct selection *selection, uint64_t number, GError **error)
{
    g_autoptr(Txn) txn = db_begin(snapshot->store->db, DB_READ, error);
    if (!txn || !snapshot_open_block(snapshot, txn, number, filter->block, error))
        return false;
    keep_indexes(filter, selection);
    if (!is_within_period(snapshot, selection, number) && !keep_period(filter, selection, error))
        return false;
    FOR_EACH_FIELD(id, selection->lacking)
        if (!keep_rows_without(filter, id, error))
            return false;
    for (guint i = 0; i < selection->clauses->len && filter->count > 0; i++)
        if (!keep_clause(filter, selection->clauses->pdata[i], error))
            return false;
    return filter->count == 0 || load_fields(filter, selection, error);
}
