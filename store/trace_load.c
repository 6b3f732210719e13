#include "store/trace_load.h"

#include "base/hash_table.h"

enum {
    BATCH_BYTES_MAX = 32 << 20
};

typedef struct trace_batch {
    struct arena arena, scratch;
    GHashTable *traces; /* by id */
    size_t bytes;
} TraceBatch;

static void trace_batch_clear(struct trace_batch *batch)
{
    g_hash_table_unref(batch->traces);
    arena_clear(&batch->arena);
    arena_clear(&batch->scratch);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(TraceBatch, trace_batch_clear)

/* A single trace always fits, since traces have their own size limits. */
static bool is_overfull(const struct trace_batch *batch)
{
    return batch->bytes > BATCH_BYTES_MAX && g_hash_table_size(batch->traces) > 1;
}

static enum visit add_record(struct event *record, void *context, GError **error G_GNUC_UNUSED)
{
    struct trace_batch *batch = context;
    batch->bytes +=
        trace_add(g_hash_table_lookup(batch->traces, event_text(record, FIELD_TRACE_ID)), record);
    return is_overfull(batch) ? VISIT_STOP : VISIT_NEXT;
}

static bool read_batch(struct trace_batch *batch, struct trace_log from, char *const *ids,
                       size_t count, GError **error)
{
    g_auto(Selection) selection;
    selection_init(&selection);
    selection.end = from.end;
    selection.fields = TRACE_FIELDS;
    struct clause *clause = selection_add_clause(&selection);
    for (size_t i = 0; i < count; i++) {
        clause_add_text(clause, FIELD_TRACE_ID, ids[i]);
        g_hash_table_insert(batch->traces, ids[i],
                            trace_new(ids[i], &batch->arena, &batch->scratch));
    }
    return from.scan(from.log, &selection, add_record, batch, error);
}

bool traces_load(struct trace_log from, const GPtrArray *ids, trace_visitor *visit, void *context,
                 GError **error)
{
    for (size_t done = 0, count = ids->len; done < ids->len;) {
        g_auto(TraceBatch) batch = { .traces = string_map_new(NULL, NULL) };
        char *const *next = (char *const *)ids->pdata + done;
        count = MIN(count, ids->len - done);
        if (!read_batch(&batch, from, next, count, error))
            return false;
        if (is_overfull(&batch)) {
            count /= 2;
            continue;
        }
        for (size_t i = 0; i < count; i++)
            visit(g_hash_table_lookup(batch.traces, next[i]), context);
        done += count;
        count *= batch.bytes < BATCH_BYTES_MAX / 4 ? 2 : 1;
    }
    return true;
}
