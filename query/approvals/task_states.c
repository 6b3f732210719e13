#include "query/approvals/task_states.h"

#include "base/hash_table.h"
#include "event/row.h"
#include "query/coverage/erased_restraints.h"
#include "query/registry.h"

#define STATE_FIELDS                                                            \
    (TASK_STATE_FIELDS | FIELD_BIT(FIELD_DECISION) | FIELD_BIT(FIELD_PARAMS) |  \
     FIELD_BIT(FIELD_INDEX) | FIELD_BIT(FIELD_APPROVER) | FIELD_BIT(FIELD_ID) | \
     FIELD_BIT(FIELD_PARENT_TASK) | FIELD_BIT(FIELD_CLASSIFICATION))

enum {
    TASK_BYTES = sizeof(struct known_task) + 256,
    RECORD_BYTES = sizeof(struct event) + 256,
};

struct state_reader {
    struct task_states *states;
    struct record_source *source;
    GHashTable *ids;
};

char *task_key_of(const struct event *record)
{
    const char *tenant = event_has(record, FIELD_TENANT) ? event_text(record, FIELD_TENANT) : "";
    return g_strdup_printf("%zu:%s%s", strlen(tenant), tenant, event_text(record, FIELD_TASK));
}

struct known_task *task_states_find(const struct task_states *states, const struct event *record)
{
    g_autofree char *key = task_key_of(record);
    return g_hash_table_lookup(states->by_key, key);
}

static void known_task_free(void *data)
{
    struct known_task *task = data;
    task_state_clear(&task->state);
    g_clear_pointer(&task->records, g_ptr_array_unref);
    if (task->rows)
        g_string_free(task->rows, true);
    g_free(task);
}

static struct known_task *add_task(struct task_states *states, const struct event *record)
{
    struct known_task *task = g_new0(struct known_task, 1);
    task->id = arena_strdup(&states->memory, event_text(record, FIELD_TASK));
    if (event_has(record, FIELD_TENANT))
        task->tenant = arena_strdup(&states->memory, event_text(record, FIELD_TENANT));
    task->rows = g_string_new(NULL);
    g_ptr_array_add(states->list, task);
    g_hash_table_insert(states->by_key, task_key_of(record), task);
    return task;
}

static enum visit reserve(const struct state_reader *reader, size_t bytes, GError **error)
{
    return record_source_reserve_memory(reader->source, bytes, "the tasks' states", error)
               ? VISIT_NEXT
               : VISIT_FAIL;
}

static bool is_untrusted_read(const struct event *evidence)
{
    return event_is_reported(evidence, KIND_EVIDENCE) &&
           event_number(evidence, FIELD_STATE) == STATE_FETCHED &&
           event_number(evidence, FIELD_TRUST) != TRUST_TRUSTED;
}

static enum visit pack_record(struct event *record, void *context, GError **error)
{
    const struct state_reader *reader = context;
    struct known_task *task = task_states_find(reader->states, record);
    const size_t task_bytes = task ? 0 : TASK_BYTES;
    task = task ? task : add_task(reader->states, record);
    const size_t size = task->rows->len;
    task->untrusted_reads += is_untrusted_read(record);
    if (event_kind(record) != KIND_EVIDENCE && !event_is_imported(record) &&
        !approval_is_claimed(record))
        attributed_row_encode(task->rows, record, STATE_FIELDS);
    return reserve(reader, task_bytes + 2 * (task->rows->len - size), error);
}

static GPtrArray *unpack_records(const GString *rows, struct arena *arena)
{
    GPtrArray *records = g_ptr_array_new();
    for (struct cursor in = cursor_over(bytes_of(rows)); in.left > 0;) {
        struct event record;
        event_init(&record);
        attributed_row_decode(&in, &record);
        g_ptr_array_add(records, event_copy(&record, arena));
    }
    return records;
}

static bool is_unended(const struct known_task *task, struct arena *scratch)
{
    arena_reset(scratch);
    g_autoptr(GPtrArray) records = unpack_records(task->rows, scratch);
    const struct task_bounds bounds =
        task_bounds_of((const struct event *const *)records->pdata, records->len, scratch);
    return bounds.starts.counted && !bounds.end;
}

static gboolean has_no_rows(void *key G_GNUC_UNUSED, void *task, void *context G_GNUC_UNUSED)
{
    return !((const struct known_task *)task)->rows;
}

static void keep_unended(struct task_states *states)
{
    g_auto(Arena) scratch = { 0 };
    int kept = 0;
    for (guint i = 0; i < states->list->len; i++) {
        struct known_task *task = states->list->pdata[i];
        if (is_unended(task, &scratch))
            states->list->pdata[kept++] = task;
        else
            g_string_free(g_steal_pointer(&task->rows), true);
    }
    g_ptr_array_set_size(states->list, kept);
    g_hash_table_foreach_remove(states->by_key, has_no_rows, NULL);
}

struct erasure_search {
    struct known_task *task;
    struct arena *memory;
};

static enum visit apply_restraint(struct event *restraint, void *context,
                                  GError **error G_GNUC_UNUSED)
{
    const struct erasure_search *search = context;
    GPtrArray *records = search->task->records;
    if (event_kind(restraint) == KIND_APPROVAL)
        erased_restraint_withdraw(restraint, records);
    else
        g_ptr_array_add(records, event_copy(restraint, search->memory));
    return VISIT_NEXT;
}

static bool unpack_task(const struct state_reader *reader, struct known_task *task, GError **error)
{
    struct record_source *source = reader->source;
    struct erasure_search search = { task, &reader->states->memory };
    task->records = unpack_records(task->rows, search.memory);
    g_string_free(g_steal_pointer(&task->rows), true);
    return reserve(reader, (size_t)task->records->len * RECORD_BYTES, error) == VISIT_NEXT &&
           (!source->digest_key ||
            erased_restraints_visit(source, task->id, apply_restraint, &search, error));
}

struct filter *task_states_filter(const struct task_states *states)
{
    struct filter *filter = filter_new();
    for (guint i = 0; i < states->list->len; i++)
        filter_add_exact(filter, FIELD_TASK, ((struct known_task *)states->list->pdata[i])->id);
    return filter;
}

static enum visit keep_use(struct event *action, void *context, GError **error)
{
    const struct state_reader *reader = context;
    struct known_task *task = task_states_find(reader->states, action);
    if (!task)
        return VISIT_NEXT;
    g_ptr_array_add(task->records, event_copy(action, &reader->states->memory));
    return reserve(reader, RECORD_BYTES, error);
}

/* The allowed actions of the requests that have been answered. */
static bool read_uses(struct state_reader *reader, struct history *history, GError **error)
{
    const GPtrArray *tasks = reader->states->list;
    g_autoptr(Filter) filter = filter_new();
    for (guint i = 0; i < tasks->len; i++) {
        const struct known_task *task = tasks->pdata[i];
        for (guint j = 0; j < task->records->len; j++) {
            const struct event *record = task->records->pdata[j];
            if (event_kind(record) != KIND_APPROVAL || !event_has(record, FIELD_REQUEST))
                continue;
            filter_add_exact(filter, FIELD_TASK, task->id);
            filter_add_exact(filter, FIELD_REQUEST, event_text(record, FIELD_REQUEST));
        }
    }
    if (!filter_fields(filter))
        return true;
    filter_require(filter, FIELD_KIND, UINT64_C(1) << KIND_ACTION);
    filter_require(filter, FIELD_DECISION, UINT64_C(1) << DECISION_ALLOW);
    return history_scan(history, filter, STATE_FIELDS, keep_use, reader, error);
}

static bool read_rows(struct state_reader *reader, struct history *history, GError **error)
{
    g_autoptr(Filter) filter = filter_new();
    GHashTableIter each;
    g_hash_table_iter_init(&each, reader->ids);
    for (void *id = NULL; g_hash_table_iter_next(&each, &id, NULL);)
        filter_add_exact(filter, FIELD_TASK, id);
    filter_require(filter, FIELD_KIND,
                   UINT64_C(1) << KIND_TASK_START | UINT64_C(1) << KIND_TASK_END |
                       UINT64_C(1) << KIND_RATCHET | UINT64_C(1) << KIND_APPROVAL |
                       UINT64_C(1) << KIND_EVIDENCE);
    const field_set of_state = STATE_FIELDS;
    const field_set wanted =
        of_state | FIELD_BIT(FIELD_STATE) | FIELD_BIT(FIELD_TRUST) | FIELD_BIT(FIELD_CLAIMED);
    return history_scan(history, filter, wanted, pack_record, reader, error);
}

bool task_states_read(struct task_states *states, struct history *history, GHashTable *ids,
                      enum task_choice choice, GError **error)
{
    states->list = g_ptr_array_new();
    states->by_key = string_map_new(g_free, known_task_free);
    if (g_hash_table_size(ids) == 0)
        return true;
    struct state_reader reader = { states, history_source(history), ids };
    states->registry = registry_load(reader.source, error);
    if (!states->registry || !read_rows(&reader, history, error))
        return false;
    if (choice == TASKS_UNENDED)
        keep_unended(states);
    for (guint i = 0; i < states->list->len; i++)
        if (!unpack_task(&reader, states->list->pdata[i], error))
            return false;
    if (!read_uses(&reader, history, error))
        return false;
    for (guint i = 0; i < states->list->len; i++) {
        struct known_task *task = states->list->pdata[i];
        g_ptr_array_sort(task->records, record_pointers_by_index);
        task_state_fold(&task->state, (const struct event *const *)task->records->pdata,
                        task->records->len, states->registry);
    }
    return true;
}

void task_states_clear(struct task_states *states)
{
    g_clear_pointer(&states->list, g_ptr_array_unref);
    g_clear_pointer(&states->by_key, g_hash_table_unref);
    g_clear_pointer(&states->registry, registry_free);
    arena_clear(&states->memory);
}
