/* A child task starts with every label that its parent holds. Children are taken a batch at a time,
 * which bounds memory: list some, read their starts, then read their parents' runs. */
#include "base/hash_table.h"
#include "query/audit/sequence.h"

enum {
    BATCH_CHILDREN = 1 << 15,
    BATCH_BYTES = 32 << 20, /* of their texts */
    /* Twice what a list holds, so that no child can have all the labels that are kept. */
    LABELS_MAX = 128,
};

#define LINEAGE_FIELDS                                                                            \
    (ORDER_FIELDS | FIELD_BIT(FIELD_INDEX) | FIELD_BIT(FIELD_KIND) | FIELD_BIT(FIELD_COMPONENT) | \
     FIELD_BIT(FIELD_TASK) | FIELD_BIT(FIELD_TENANT) | FIELD_BIT(FIELD_PRINCIPAL) |               \
     FIELD_BIT(FIELD_PARENT_TASK) | FIELD_BIT(FIELD_CLASSIFICATION))

struct child {
    const struct event *start;
    bool judged;
};

struct child_batch {
    const struct audit_context *context;
    uint64_t from, until; /* the indexes of the starts in this batch; half-open */
    size_t count, bytes;
    struct filter *children, *parents;
    GHashTable *by_parent; /* groups of struct child */
    struct arena memory;
};

static void child_batch_clear(struct child_batch *batch)
{
    filter_free(batch->children);
    filter_free(batch->parents);
    g_hash_table_unref(batch->by_parent);
    arena_clear(&batch->memory);
}

typedef struct child_batch ChildBatch;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ChildBatch, child_batch_clear)

static bool starts_child(const struct event *record)
{
    return event_is_reported(record, KIND_TASK_START) && event_has(record, FIELD_TASK) &&
           event_has(record, FIELD_PARENT_TASK);
}

static enum visit list_child(struct event *record, void *context, GError **error G_GNUC_UNUSED)
{
    struct child_batch *batch = context;
    if (event_index(record) < batch->from || !starts_child(record))
        return VISIT_NEXT;
    if (batch->count == BATCH_CHILDREN || batch->bytes > BATCH_BYTES) {
        batch->until = event_index(record);
        return VISIT_STOP;
    }
    filter_add_exact(batch->children, FIELD_TASK, event_text(record, FIELD_TASK));
    batch->count++;
    FOR_EACH_FIELD(id, record->present & LINEAGE_FIELDS)
        batch->bytes += record->values[id].size;
    return VISIT_NEXT;
}

static enum visit note_child(const struct run *run, void *context, GError **error G_GNUC_UNUSED)
{
    struct child_batch *batch = context;
    const struct event *link = run->start && starts_child(run->start) ? run->start : NULL;
    for (size_t i = 0; !link && i < run->record_count; i++)
        link = starts_child(run->records[i]) ? run->records[i] : NULL;
    if (!link || !run->start || event_index(link) < batch->from ||
        event_index(link) >= batch->until)
        return VISIT_NEXT;
    struct child *child = arena_new(&batch->memory, struct child, 1);
    *child = (struct child){ .start = event_copy(run->start, &batch->memory) };
    const char *parent = arena_strdup(&batch->memory, event_text(link, FIELD_PARENT_TASK));
    group_add(batch->by_parent, parent, child);
    filter_add_exact(batch->parents, FIELD_TASK, parent);
    return VISIT_NEXT;
}

/* The records that show a task holding labels. */
static GPtrArray *labelled_records(const struct run *run)
{
    GPtrArray *records = g_ptr_array_new();
    for (size_t i = 0; i < run->record_count; i++) {
        const struct event *record = run->records[i];
        const enum kind kind = event_kind(record);
        if (event_has(record, FIELD_CLASSIFICATION) && event_component(record) != COMPONENT_MODEL &&
            (record == run->start || kind == KIND_RATCHET || kind == KIND_EVIDENCE))
            g_ptr_array_add(records, (void *)record);
    }
    for (size_t i = 0; i < run->action_count; i++) {
        const struct action *action = &run->actions[i];
        if (action->verdict != VERDICT_ALLOWED ||
            effect_is_change((enum effect)event_number(&action->joined, FIELD_EFFECT)) ||
            event_number(&action->joined, FIELD_OUTCOME) == OUTCOME_FAILURE)
            continue;
        for (size_t j = 0; j < action->event_count; j++)
            if (event_has(action->events[j], FIELD_CLASSIFICATION))
                g_ptr_array_add(records, (void *)action->events[j]);
    }
    sequence_sort(records);
    return records;
}

static void labels_free(void *labels_seen)
{
    g_hash_table_unref(labels_seen);
}

/* For each source, maps the first labels that it reported to the first record of each. The map of
 * all sources together is under "". */
static void note_labels(GHashTable *labels_by_source, const char *source,
                        const struct event *record)
{
    GHashTable *labels_seen = g_hash_table_lookup(labels_by_source, source);
    if (!labels_seen) {
        labels_seen = string_map_new(NULL, NULL);
        g_hash_table_insert(labels_by_source, g_strdup(source), labels_seen);
    }
    FOR_EACH_ITEM(label, record, FIELD_CLASSIFICATION)
        if (g_hash_table_size(labels_seen) < LABELS_MAX &&
            !g_hash_table_contains(labels_seen, label))
            g_hash_table_insert(labels_seen, (void *)label, (void *)record);
}

static void find_dropped(GHashTable *dropped, GHashTable *labels_seen, const struct event *start,
                         int64_t skew)
{
    if (!labels_seen)
        return;
    GHashTableIter labels;
    g_hash_table_iter_init(&labels, labels_seen);
    for (void *label, *record; g_hash_table_iter_next(&labels, &label, &record);) {
        /* What a parent started with, it held before any child, whatever the clocks say. */
        const bool held =
            event_kind(record) == KIND_TASK_START || order_of(record, start, skew) == ORDER_BEFORE;
        if (held && !event_list_has(start, FIELD_CLASSIFICATION, label))
            g_hash_table_insert(dropped, label, record);
    }
}

static void judge_child(const struct audit_context *context, const char *parent,
                        GHashTable *labels_by_source, const struct event *start)
{
    audit_judged(context);
    g_autoptr(GHashTable) dropped = string_map_new(NULL, NULL);
    g_autofree char *source = event_clock_key(start);
    find_dropped(dropped, g_hash_table_lookup(labels_by_source, source), start, context->skew);
    find_dropped(dropped, g_hash_table_lookup(labels_by_source, ""), start, context->skew);
    if (g_hash_table_size(dropped) == 0)
        return;
    g_autoptr(GPtrArray) labels = string_map_sorted_keys(dropped);
    g_autoptr(GPtrArray) cited = g_ptr_array_new();
    g_autoptr(GString) names = g_string_new(NULL);
    g_ptr_array_add(cited, (void *)start);
    for (guint i = 0; i < labels->len; i++) {
        g_ptr_array_add(cited, g_hash_table_lookup(dropped, labels->pdata[i]));
        g_string_append_printf(names, "%s%s", i ? ", " : "", (const char *)labels->pdata[i]);
    }
    audit_find(context, (struct citation){ (const void *)cited->pdata, cited->len },
               "The task started without the %s %s, which its parent %s held by then.",
               labels->len == 1 ? "label" : "labels", names->str, parent);
}

static enum visit judge_parent(const struct run *run, void *context, GError **error G_GNUC_UNUSED)
{
    const struct child_batch *batch = context;
    const GPtrArray *children = run->id ? g_hash_table_lookup(batch->by_parent, run->id) : NULL;
    if (!children)
        return VISIT_NEXT;
    g_autoptr(GPtrArray) records = labelled_records(run);
    g_autoptr(GHashTable) labels_by_source = string_map_new(g_free, labels_free);
    for (guint i = 0; i < records->len; i++) {
        const struct event *record = records->pdata[i];
        note_labels(labels_by_source, "", record);
        g_autofree char *source = event_clock_key(record);
        note_labels(labels_by_source, source, record);
    }
    const char *tenant = event_text(run_start_or_first(run), FIELD_TENANT);
    for (guint i = 0; i < children->len; i++) {
        struct child *child = children->pdata[i];
        const char *own = event_text(child->start, FIELD_TENANT);
        if (tenant && own && strcmp(tenant, own) != 0)
            continue;
        child->judged = true;
        judge_child(batch->context, run->id, labels_by_source, child->start);
    }
    return VISIT_NEXT;
}

static void note_orphans(void *parent G_GNUC_UNUSED, void *group, void *context)
{
    const struct child_batch *batch = context;
    const GPtrArray *children = group;
    for (guint i = 0; i < children->len; i++)
        if (!((const struct child *)children->pdata[i])->judged)
            audit_not_checked(batch->context, "the log has nothing of the task's parent");
}

static bool check_all(const struct audit_context *context, GError **error)
{
    struct history *history = context->history;
    g_autoptr(Filter) starts = filter_new();
    filter_require(starts, FIELD_KIND, UINT64_C(1) << KIND_TASK_START);
    for (uint64_t from = 0; from != UINT64_MAX;) {
        g_auto(ChildBatch) batch = {
            .context = context,
            .from = from,
            .until = UINT64_MAX,
            .children = filter_new(),
            .parents = filter_new(),
            .by_parent = groups_new(),
        };
        if (!history_scan(history, starts, LINEAGE_FIELDS, list_child, &batch, error))
            return false;
        if (batch.count > 0 &&
            !history_runs(history, batch.children, LINEAGE_FIELDS, note_child, &batch, error))
            return false;
        if (g_hash_table_size(batch.by_parent) > 0 &&
            !history_runs(history, batch.parents, LINEAGE_FIELDS, judge_parent, &batch, error))
            return false;
        g_hash_table_foreach(batch.by_parent, note_orphans, &batch);
        from = batch.until;
    }
    return true;
}

const struct audit_rule classification_dropped_rule = {
    .name = "classification-dropped",
    .promise = "A child task starts with every label that its parent has read.",
    .fields = LINEAGE_FIELDS,
    .check_all = check_all,
};
