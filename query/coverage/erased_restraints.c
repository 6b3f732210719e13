#include "query/coverage/erased_restraints.h"

#include "policy/task_state.h"
#include "query/coverage/removed.h"

static const char *const restraint_names[RESTRAINT_COUNT] = {
    [RESTRAINT_RATCHET] = "ratchet",
    [RESTRAINT_STOP] = "stop",
};

static struct digester *digester_of(struct record_source *source, GError **error)
{
    struct digest_key key;
    return source->digest_key(source, &key, error) ? digester_new(&key) : NULL;
}

struct search {
    const GArray *ranges;
    struct digester *digester;
    json_t *restraints;
};

static enum visit note_run(const struct run *run, void *context, GError **error G_GNUC_UNUSED)
{
    const struct search *search = context;
    bool is_ours = false;
    bool loses[RESTRAINT_COUNT] = { false };
    for (size_t i = 0; run->id && i < run->record_count; i++) {
        const struct event *record = run->records[i];
        is_ours |= event_may_be_of_our_harness(record);
        if (!removed_includes(search->ranges, event_index(record)))
            continue;
        loses[RESTRAINT_RATCHET] |= event_is_reported(record, KIND_RATCHET);
        loses[RESTRAINT_STOP] |= record == run->end && !end_can_be_undone(record);
    }
    for (enum restraint lost = 0; is_ours && lost < RESTRAINT_COUNT; lost++) {
        g_autofree char *digest =
            loses[lost] ? removed_task_digest(search->digester, run->id) : NULL;
        if (digest)
            json_array_append_new(json_object_get(search->restraints, restraint_names[lost]),
                                  json_string(digest));
    }
    return VISIT_NEXT;
}

json_t *erased_restraints_find(struct history *history, const GArray *ranges, GError **error)
{
    g_autoptr(json_t) restraints =
        json_pack("{s[] s[]}", restraint_names[RESTRAINT_RATCHET], restraint_names[RESTRAINT_STOP]);
    struct search search = { ranges, digester_of(history_source(history), error), restraints };
    if (!search.digester)
        return NULL;
    g_autoptr(Filter) restraining = filter_new();
    filter_require(restraining, FIELD_KIND,
                   UINT64_C(1) << KIND_RATCHET | UINT64_C(1) << KIND_TASK_END);
    const field_set wanted = FIELD_BIT(FIELD_ID) | FIELD_BIT(FIELD_OUTCOME);
    const bool read =
        ranges->len == 0 || history_runs(history, restraining, wanted, note_run, &search, error);
    digester_free(search.digester);
    return read ? g_steal_pointer(&restraints) : NULL;
}

void erased_restraints_describe(const json_t *restraints, json_t *facts, struct batch *batch)
{
    struct event record;
    event_init_log(&record, KIND_LOG_ERASE);
    event_set_number(&record, FIELD_RECORDS, 0);
    g_autoptr(json_t) document = json_copy(facts);
    json_object_del(document, "tasks");
    json_object_set_new(document, "spans", json_array());
    for (enum restraint lost = 0; lost < RESTRAINT_COUNT; lost++) {
        const json_t *digests = json_object_get(restraints, restraint_names[lost]);
        for (size_t next = 0; next < json_array_size(digests);) {
            json_t *some = json_array();
            while (next < json_array_size(digests) &&
                   json_array_size(some) < REMOVED_TASKS_PER_RECORD)
                json_array_append(some, json_array_get(digests, next++));
            json_object_set_new(document, "restraints",
                                json_pack("{so}", restraint_names[lost], some));
            batch_add_with_document(batch, &record, document);
        }
    }
}

struct replay {
    const char *task, *digest;
    record_visitor *visit;
    void *context;
};

static enum visit replay_erasure(struct event *erasure, void *context, GError **error)
{
    const struct replay *replay = context;
    const char *text = event_text(erasure, FIELD_DOCUMENT);
    g_autoptr(json_t) document =
        text && strstr(text, replay->digest) ? json_loads(text, 0, NULL) : NULL;
    const json_t *restraints = json_object_get(document, "restraints");
    if (!restraints)
        return VISIT_NEXT;
    const bool is_stop = json_object_get(restraints, restraint_names[RESTRAINT_STOP]) != NULL;
    struct event event;
    event_init(&event);
    event_set_number(&event, FIELD_KIND, is_stop ? KIND_TASK_END : KIND_RATCHET);
    event_set_number(&event, FIELD_COMPONENT, COMPONENT_BROKER);
    event_set_number(&event, FIELD_INDEX, (int64_t)event_index(erasure));
    event_set_number(&event, FIELD_TIME, event_time(erasure));
    event_set_text(&event, FIELD_TASK, replay->task);
    return replay->visit(&event, replay->context, error);
}

bool erased_restraints_visit(struct record_source *source, const char *task, record_visitor *visit,
                             void *context, GError **error)
{
    struct digester *digester = digester_of(source, error);
    if (!digester)
        return false;
    g_autofree char *digest = removed_task_digest(digester, task);
    digester_free(digester);
    g_autofree char *quoted = g_strdup_printf("\"%s\"", digest);
    return source->find(source, CATALOG_ADMIN_RECORDS,
                        field_choice_name(FIELD_KIND, KIND_LOG_ERASE), replay_erasure,
                        &(struct replay){ task, quoted, visit, context }, error);
}
