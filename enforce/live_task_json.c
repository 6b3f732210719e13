/* A live task as it travels from a collector to a harness, and as the harness keeps it:
 *
 *     {"records": [RECORD...], "spent": spending_to_json(), "principal_names": [NAME...]}
 *
 * A record is attributed, and has "inherits_tenant" and "inherits_principal" where it does. */
#include "enforce/live_task_internal.h"

#include "base/bytes.h"
#include "base/hash_table.h"
#include "event/canonical.h"

/* A credential's name may be all that a proxy asks for. */
#define SENT_FIELDS ((LIVE_EVENT_FIELDS | FIELD_BIT(FIELD_INDEX)) & ~FIELD_BIT(FIELD_CREDENTIAL))

static json_t *record_to_json(const struct event *record)
{
    json_t *object = json_object();
    FOR_EACH_FIELD(id, record->present & SENT_FIELDS)
        json_object_set_new(object, fields[id].name, value_to_json(id, record->values[id]));
    if (record->inherits_tenant)
        json_object_set_new(object, "inherits_tenant", json_true());
    if (record->inherits_principal)
        json_object_set_new(object, "inherits_principal", json_true());
    return object;
}

static json_t *principal_names_to_json(const struct live_task *task)
{
    const struct event *start = task->state.start;
    const char *principal = start ? event_text(start, FIELD_PRINCIPAL) : NULL;
    const char *const *names = (const char *const *)task->principal_names;
    if (!names && principal)
        names = aliases_names(task->aliases, principal);
    json_t *list = json_array();
    for (; names && *names; names++)
        json_array_append_new(list, json_string(*names));
    return list;
}

/* Records that do not act on the task may be another's, whose names are not for this harness. */
static GPtrArray *records_to_send(const struct live_task *task)
{
    const struct task_starts starts = task->state.starts;
    GPtrArray *records = live_task_records(task);
    guint kept = 0;
    for (guint i = 0; i < records->len; i++) {
        const struct event *record = records->pdata[i];
        if (record == starts.first || event_kind(record) == KIND_ACTION ||
            (event_kind(record) != KIND_CREDENTIAL && event_acts_on_task(record, starts)))
            records->pdata[kept++] = records->pdata[i];
    }
    g_ptr_array_set_size(records, (gint)kept);
    return records;
}

static json_t *document_of(const struct live_task *task, const GPtrArray *records)
{
    json_t *list = json_array();
    for (guint i = 0; i < records->len; i++)
        json_array_append_new(list, record_to_json(records->pdata[i]));
    return json_pack("{so so so}", "records", list, "spent", spending_to_json(task->spending),
                     "principal_names", principal_names_to_json(task));
}

json_t *live_task_to_json(const struct live_task *task)
{
    g_autoptr(GPtrArray) records = records_to_send(task);
    return document_of(task, records);
}

/* Keys of a later release are passed over. */
static bool record_from_json(json_t *object, struct arena *arena, struct event *record)
{
    event_init(record);
    const char *key = NULL;
    json_t *json = NULL;
    json_object_foreach(object, key, json) {
        enum field_id id = FIELD_TIME;
        struct value value = { 0 };
        if (!field_find(key, strlen(key), &id))
            continue;
        if (!value_from_json(id, json, arena, &value))
            return false;
        event_set(record, id, value);
    }
    record->inherits_tenant = json_is_true(json_object_get(object, "inherits_tenant"));
    record->inherits_principal = json_is_true(json_object_get(object, "inherits_principal"));
    const field_set needed = FIELD_BIT(FIELD_KIND) | FIELD_BIT(FIELD_INDEX) | FIELD_BIT(FIELD_TASK);
    return (record->present & needed) == needed;
}

/* What is the same in a harness's own copy of an event, and in the collector's record of it. */
static char *identity_of(const struct event *record)
{
    const char *name =
        event_text(record, event_kind(record) == KIND_ACTION ? FIELD_REQUEST : FIELD_ID);
    return g_strdup_printf("%d %" G_GINT64_FORMAT " %" G_GINT64_FORMAT " %s", event_kind(record),
                           event_time(record), event_number(record, FIELD_DECISION),
                           name ? name : "");
}

/* A harness dates its own start by its own clock, so that deadline counts from the receipt. */
static bool has_expired(const struct task_state *state, int64_t now)
{
    const struct event *start = state->start;
    if (!start || state->deadline == INT64_MAX)
        return false;
    if (event_component(start) != COMPONENT_HARNESS)
        return now >= state->deadline;
    return event_has(start, FIELD_RECEIVED) &&
           now - event_number(start, FIELD_RECEIVED) >= state->deadline - event_time(start);
}

static struct event *end_at_deadline(const struct task_state *state, struct arena *arena)
{
    struct event end = *state->start;
    end.present &= FIELD_BIT(FIELD_TASK) | FIELD_BIT(FIELD_INDEX);
    event_set_number(&end, FIELD_KIND, KIND_TASK_END);
    event_set_number(&end, FIELD_COMPONENT, COMPONENT_BROKER);
    event_set_number(&end, FIELD_TIME, state->deadline);
    return event_copy(&end, arena);
}

json_t *live_task_to_json_at(const struct live_task *task, int64_t now, GString *version)
{
    g_auto(Arena) arena = { 0 };
    g_autoptr(GPtrArray) records = records_to_send(task);
    if (has_expired(&task->state, now))
        g_ptr_array_add(records, end_at_deadline(&task->state, &arena));
    for (guint i = 0; i < records->len; i++) {
        const struct event *record = records->pdata[i];
        g_autofree char *identity = identity_of(record);
        put_blob(version, identity, strlen(identity));
        if (event_kind(record) == KIND_APPROVAL && event_has(record, FIELD_EXPIRES) &&
            now > event_number(record, FIELD_EXPIRES)) {
            records->pdata[i] = event_copy(record, &arena);
            event_set_number(records->pdata[i], FIELD_EXPIRES, 0);
            put_u8(version, 0);
        }
    }
    return document_of(task, records);
}

/* Puts the new records in place of the kept ones of one sort, but for those that must stay. */
static void replace(struct kept_records *kept, const GPtrArray *records, bool are_actions)
{
    g_autoptr(GHashTable) known = string_map_new(g_free, NULL);
    struct kept_records old = *kept;
    *kept = (struct kept_records){ .records = g_ptr_array_new() };
    for (guint i = 0; i < records->len; i++)
        if ((event_kind(records->pdata[i]) == KIND_ACTION) == are_actions) {
            kept_records_add(kept, records->pdata[i]);
            g_hash_table_add(known, identity_of(records->pdata[i]));
        }
    for (guint i = 0; i < old.records->len; i++) {
        const struct event *record = old.records->pdata[i];
        g_autofree char *identity = identity_of(record);
        const bool gives = event_kind(record) == KIND_APPROVAL && !event_is_denied(record);
        if (!gives && !g_hash_table_contains(known, identity))
            kept_records_add(kept, record);
    }
    g_ptr_array_sort(kept->records, record_pointers_by_index);
    g_ptr_array_unref(old.records);
    arena_clear(&old.memory);
}

static void take_principal_names(struct live_task *task, const json_t *list)
{
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();
    for (size_t i = 0; i < json_array_size(list); i++)
        if (json_is_string(json_array_get(list, i)))
            g_strv_builder_add(names, json_string_value(json_array_get(list, i)));
    g_strfreev(task->principal_names);
    task->principal_names = g_strv_builder_end(names);
}

bool live_task_merge(struct live_task *task, const json_t *document, GError **error)
{
    const json_t *list = json_object_get(document, "records");
    g_auto(Arena) arena = { 0 };
    g_autoptr(GPtrArray) records = g_ptr_array_new();
    bool is_valid = json_is_array(list);
    for (size_t i = 0; is_valid && i < json_array_size(list); i++) {
        struct event *record = arena_new(&arena, struct event, 1);
        is_valid = record_from_json(json_array_get(list, i), &arena, record);
        g_ptr_array_add(records, record);
    }
    if (!is_valid)
        return fail(error, ERROR_INPUT, "the task's state has a malformed record");
    if (!spending_merge(task->spending, json_object_get(document, "spent"), error))
        return false;
    replace(&task->events, records, false);
    replace(&task->actions, records, true);
    take_principal_names(task, json_object_get(document, "principal_names"));
    live_task_fold(task);
    return true;
}
