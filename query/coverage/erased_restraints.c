#include "query/coverage/erased_restraints.h"

#include "policy/task_state.h"
#include "query/coverage/removed.h"
#include "query/registry.h"

static const struct {
    const char *name;
    enum kind stands_for;
} restraint_table[RESTRAINT_COUNT] = {
    [RESTRAINT_RATCHET] = { "ratchet", KIND_RATCHET },
    [RESTRAINT_STOP] = { "stop", KIND_TASK_END },
    [RESTRAINT_APPROVALS] = { "approvals", KIND_APPROVAL },
    [RESTRAINT_BUDGETS] = { "budgets", KIND_ACTION },
};

struct search {
    const GArray *ranges;
    struct digester *digester;
    const struct registry *registry;
    struct task_state task;
    json_t *restraints;
};

static bool is_lost(const struct search *search, const struct event *record)
{
    return removed_includes(search->ranges, event_index(record));
}

static bool may_be_of_our_endpoint(const struct event *record)
{
    return event_component(record) == COMPONENT_ENGINE && event_kind(record) == KIND_ACTION &&
           event_has(record, FIELD_DECISION);
}

/* A task whose start has not expired counts too, if that start is narrowed, or stays and names a
 * template: our harness may yet join it, or a proxy ask about it. */
static bool may_be_ours_and_loses_some(const struct search *search, const struct run *run)
{
    const struct event *start = run->start;
    bool may_be_ours = start && task_deadline(start, NULL) > g_get_real_time() &&
                       ((!run->end && event_has(start, FIELD_GRANTS)) ||
                        (event_has(start, FIELD_TEMPLATE) && !is_lost(search, start)));
    bool loses_some = false;
    for (size_t i = 0; run->id && i < run->record_count; i++) {
        may_be_ours |=
            event_may_be_of_our_harness(run->records[i]) || may_be_of_our_endpoint(run->records[i]);
        loses_some |= is_lost(search, run->records[i]);
    }
    return may_be_ours && loses_some;
}

/* Without a start, the harness makes its own: with no `grants`, a new deadline, and the newest
 * version of the template that it is given. */
static bool start_sets_limits(const struct task_state *task, const struct registry *registry)
{
    const struct template *template = task->ceiling.template;
    return task->deadline != INT64_MAX || event_has(task->start, FIELD_GRANTS) ||
           (template && (event_component(task->start) == COMPONENT_BROKER ||
                         template != registry_find_at(registry, template->name, INT64_MAX)));
}

/* Also if the approval goes too, since its sender may deliver it again. */
static bool frees_an_approval(const struct search *search, const struct event *lost)
{
    const bool is_use_or_withdrawal = event_kind(lost) == KIND_APPROVAL
                                          ? event_is_denied(lost)
                                          : event_number(lost, FIELD_DECISION) == DECISION_ALLOW;
    return is_use_or_withdrawal &&
           approvals_of(&search->task.approvals, event_text(lost, FIELD_REQUEST));
}

static bool frees_a_budget(const struct search *search, const struct run *run)
{
    const struct ceiling *ceiling = &search->task.ceiling;
    if (!template_has_budgets(ceiling->template))
        return false;
    g_autoptr(Spending) before = spending_new();
    g_autoptr(Spending) after = spending_new();
    for (size_t i = 0; i < run->record_count; i++) {
        const struct event *record = run->records[i];
        spending_add(before, ceiling, record);
        if (!is_lost(search, record))
            spending_add(after, ceiling, record);
    }
    for (size_t i = 0; i < ceiling->count; i++) {
        const struct grant *grant = &ceiling->template->grants[i];
        for (enum measure measure = 0; measure < MEASURE_COUNT; measure++)
            if (grant->budget.of[measure] && spending_of(after, grant->id).of[measure] <
                                                 spending_of(before, grant->id).of[measure])
                return true;
    }
    return false;
}

static enum visit note_run(const struct run *run, void *context, GError **error G_GNUC_UNUSED)
{
    struct search *search = context;
    if (!may_be_ours_and_loses_some(search, run))
        return VISIT_NEXT;
    const struct task_state *task = &search->task;
    task_state_fold(&search->task, run->records, run->record_count, search->registry);
    bool loses[RESTRAINT_COUNT] = { [RESTRAINT_BUDGETS] = frees_a_budget(search, run) };
    for (size_t i = 0; i < run->record_count; i++) {
        const struct event *record = run->records[i];
        if (!is_lost(search, record))
            continue;
        loses[RESTRAINT_RATCHET] |= event_is_reported(record, KIND_RATCHET);
        loses[RESTRAINT_STOP] |=
            (record == task->end && !end_can_be_undone(record)) ||
            (record == task->start && start_sets_limits(task, search->registry));
        loses[RESTRAINT_BUDGETS] |= event_spends_all(record);
        loses[RESTRAINT_APPROVALS] |= frees_an_approval(search, record);
    }
    g_autofree char *digest = removed_task_digest(search->digester, run->id);
    for (enum restraint lost = 0; lost < RESTRAINT_COUNT; lost++)
        if (loses[lost])
            json_array_append_new(json_object_get(search->restraints, restraint_table[lost].name),
                                  json_string(digest));
    return VISIT_NEXT;
}

json_t *erased_restraints_find(struct history *history, const GArray *ranges,
                               const struct digest_key *key, GError **error)
{
    g_autoptr(json_t) restraints = json_object();
    for (enum restraint lost = 0; lost < RESTRAINT_COUNT; lost++)
        json_object_set_new(restraints, restraint_table[lost].name, json_array());
    if (ranges->len == 0)
        return g_steal_pointer(&restraints);
    g_autoptr(Registry) registry = registry_load(history_source(history), error);
    if (!registry)
        return NULL;
    struct digester *digester = digester_new(key);
    g_autoptr(Filter) restraining = filter_new();
    filter_require(restraining, FIELD_KIND,
                   UINT64_C(1) << KIND_TASK_START | UINT64_C(1) << KIND_TASK_END |
                       UINT64_C(1) << KIND_RATCHET | UINT64_C(1) << KIND_APPROVAL |
                       UINT64_C(1) << KIND_GAP);
    const field_set state = TASK_STATE_FIELDS;
    const field_set spent = registry_has_budgets(registry) ? SPENDING_FIELDS : 0;
    const field_set wanted = state | spent | FIELD_BIT(FIELD_ID) | FIELD_BIT(FIELD_DECISION);
    struct search search = { ranges, digester, registry, .restraints = restraints };
    const bool read = history_runs(history, restraining, wanted, note_run, &search, error);
    task_state_clear(&search.task);
    digester_free(digester);
    return read ? g_steal_pointer(&restraints) : NULL;
}

size_t erased_restraints_count(const json_t *restraints)
{
    size_t count = 0;
    for (enum restraint lost = 0; lost < RESTRAINT_COUNT; lost++)
        count += json_array_size(json_object_get(restraints, restraint_table[lost].name));
    return count;
}

void erased_restraints_describe(const json_t *restraints, json_t *facts, struct batch *batch)
{
    g_autoptr(json_t) document = json_copy(facts);
    json_object_del(document, "tasks");
    for (enum restraint lost = 0; lost < RESTRAINT_COUNT; lost++) {
        const json_t *digests = json_object_get(restraints, restraint_table[lost].name);
        for (size_t next = 0; next < json_array_size(digests);) {
            json_t *some = json_array();
            while (next < json_array_size(digests) &&
                   json_array_size(some) < REMOVED_TASKS_PER_RECORD)
                json_array_append(some, json_array_get(digests, next++));
            json_object_set_new(document, "restraints",
                                json_pack("{so}", restraint_table[lost].name, some));
            record_ranges_write_none(KIND_LOG_ERASE, document, batch);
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
    enum restraint lost = 0;
    while (lost < RESTRAINT_COUNT && !json_object_get(restraints, restraint_table[lost].name))
        lost++;
    if (lost == RESTRAINT_COUNT)
        return VISIT_NEXT;
    struct event event;
    event_init(&event);
    event_set_number(&event, FIELD_KIND, restraint_table[lost].stands_for);
    event_set_number(&event, FIELD_COMPONENT, COMPONENT_BROKER);
    event_set_number(&event, FIELD_INDEX, (int64_t)event_index(erasure));
    event_set_number(&event, FIELD_TIME, event_time(erasure));
    event_set_text(&event, FIELD_TASK, replay->task);
    return replay->visit(&event, replay->context, error);
}

bool erased_restraints_visit(struct record_source *source, const char *task, record_visitor *visit,
                             void *context, GError **error)
{
    struct digest_key key;
    if (!source->digest_key(source, &key, error))
        return false;
    struct digester *digester = digester_new(&key);
    g_autofree char *digest = removed_task_digest(digester, task);
    digester_free(digester);
    g_autofree char *quoted = g_strdup_printf("\"%s\"", digest);
    return source->find(source, CATALOG_ADMIN_RECORDS,
                        field_choice_name(FIELD_KIND, KIND_LOG_ERASE), replay_erasure,
                        &(struct replay){ task, quoted, visit, context }, error);
}

void erased_restraint_withdraw(const struct event *restraint, GPtrArray *records)
{
    for (guint i = records->len; i-- > 0;)
        if (event_kind(records->pdata[i]) == KIND_APPROVAL &&
            (event_index(records->pdata[i]) < event_index(restraint) ||
             event_time(records->pdata[i]) < event_time(restraint)))
            g_ptr_array_remove_index(records, i);
}
