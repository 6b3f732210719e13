#include "query/investigate/behalf.h"

#include "base/name_set.h"
#include "policy/task_state.h"
#include "query/attribution/claimed.h"
#include "query/registry.h"

#define LISTED_FIELDS                                                                   \
    (ACTION_VALUE_FIELDS | FIELD_BIT(FIELD_PARENT_TASK) | FIELD_BIT(FIELD_DELEGATION) | \
     FIELD_BIT(FIELD_SCOPE_RESOLVED) | FIELD_BIT(FIELD_SCOPE_RETURNED) |                \
     FIELD_BIT(FIELD_CREDENTIAL) | FIELD_BIT(FIELD_EXPIRES) | FIELD_BIT(FIELD_RECEIVED))

const struct list_shape list_shapes[LIST_COUNT] = {
    [LIST_RUNNING] = { "running",
                       RANK_BY_LATEST,
                       { "task", "tenant", "principal", "actor", "template" } },
    [LIST_CREDENTIALS] = { "credentials",
                           RANK_BY_LATEST,
                           { "credential", "tenant", "principal", "task" } },
    [LIST_PRINCIPALS] = { "principals", RANK_BY_ACTIONS, { "principal" } },
    [LIST_AGENTS] = { "agents", RANK_BY_ACTIONS, { "actor", "delegation" } },
    [LIST_TASKS] = { "tasks",
                     RANK_BY_LATEST,
                     { "task", "parent_task", "tenant", "principal", "actor", "template",
                       "outcome" } },
    [LIST_READ] = { "read", RANK_BY_VOLUME, { "effect", "operation", "resource", "command" } },
    [LIST_CHANGED] = { "changed",
                       RANK_BY_VOLUME,
                       { "effect", "operation", "resource", "command" } },
    [LIST_OTHER] = { "other",
                     RANK_BY_VOLUME,
                     { "effect", "operation", "resource", "command", TARGETS_ATTR } },
    [LIST_DESTINATIONS] = { "destinations", RANK_BY_BYTES_OUT, { "recipient", "host" } },
    [LIST_DENIED] = { "denied",
                      RANK_BY_LATEST,
                      { "effect", "operation", "resource", "recipient", "reason", "rule",
                        "command" } },
    [LIST_UNDECIDED] = { "undecided",
                         RANK_BY_LATEST,
                         { "effect", "operation", "resource", "recipient", "command" } },
};

#define NAMES(...) ((const char *const[NAMES_MAX]){ __VA_ARGS__ })

struct behalf_query {
    struct behalf *report;
    const struct filter *whose, *filter;
    struct period period;
    struct record_source *source;
    struct registry *registry;    /* loaded at the first task that needs it */
    struct name_set *credentials; /* the live ones, with their tenants */
    int64_t now;
};

enum behalf_list list_of_effect(enum effect effect)
{
    if (effect == EFFECT_READ)
        return LIST_READ;
    return effect_is_change(effect) ? LIST_CHANGED : LIST_OTHER;
}

struct failures behalf_failures(const struct behalf *report, enum behalf_list list)
{
    struct failures sum = { 0 };
    for (enum effect effect = EFFECT_UNKNOWN; effect < EFFECT_COUNT; effect++)
        if (list_of_effect(effect) == list)
            failures_merge(&sum, report->effects[effect].failures);
    return sum;
}

static void list_action(struct ranking *list, const char *const names[NAMES_MAX],
                        const struct action *action)
{
    ranking_add(list, ranking_row(list, names, event_time(&action->joined)), action);
}

/* The earliest record with the field that is not the model's, or NULL. */
static const struct event *first_with(const struct event *const *records, size_t count,
                                      enum field_id id)
{
    const struct event *first = NULL;
    for (size_t i = 0; i < count; i++)
        if (event_has(records[i], id) && event_component(records[i]) != COMPONENT_MODEL &&
            (!first || records_compare_by_time(records[i], first) < 0))
            first = records[i];
    return first;
}

/* The row of a record's actor. `chain` gives the delegation if it is of that actor. */
static struct ranking_entry *agent_row(struct behalf *report, const struct event *record,
                                       const struct event *chain)
{
    const char *actor = event_text(record, FIELD_ACTOR);
    g_autoptr(GString) earlier = g_string_new("");
    if (chain &&
        (!event_has(chain, FIELD_ACTOR) || g_strcmp0(actor, event_text(chain, FIELD_ACTOR)) == 0)) {
        FOR_EACH_ITEM(name, chain, FIELD_DELEGATION)
            g_string_append(g_string_append(earlier, earlier->len ? ITEM_SEPARATOR : ""), name);
    }
    return ranking_row(&report->lists[LIST_AGENTS], NAMES(actor, earlier->str), event_time(record));
}

/* The host and any port of a resource in normal form, or NULL. The caller frees it. */
static char *host_of(const struct event *event)
{
    const char *resource = event_text(event, FIELD_RESOURCE);
    if (!resource)
        return NULL;
    const char *rest = resource + strcspn(resource, ":/ ");
    if (!g_str_has_prefix(rest, "://"))
        return event_number(event, FIELD_EFFECT) == EFFECT_CONNECT ? g_strdup(resource) : NULL;
    rest += strlen("://");
    const size_t size = strcspn(rest, "/?");
    return size > 0 ? g_strndup(rest, size) : NULL;
}

/* A tool that nothing describes may have sent its arguments anywhere. The name of its MCP server is
 * no destination. */
static bool destination_is_unknown(const struct event *joined)
{
    const char *resource = event_text(joined, FIELD_RESOURCE);
    return event_component(joined) == COMPONENT_HARNESS && event_has(joined, FIELD_OPERATION) &&
           !event_has(joined, FIELD_RECIPIENT) && !event_has(joined, FIELD_COMMAND) &&
           (!resource || g_str_has_prefix(resource, "mcp://")) &&
           (!event_has(joined, FIELD_EFFECT) ||
            event_number(joined, FIELD_EFFECT_SOURCE) == EFFECT_SOURCE_HINT);
}

static void list_destination(struct behalf *report, const struct action *action)
{
    const struct event *joined = &action->joined;
    const char *recipient = event_text(joined, FIELD_RECIPIENT);
    if (!recipient && event_number(joined, FIELD_EFFECT) == EFFECT_READ &&
        event_number(joined, FIELD_BYTES_OUT) == 0 && !action_is_remote_target(joined))
        return;
    /* The harness names what the agent asked for; the network knows where that went. */
    g_autofree char *host = NULL;
    for (size_t i = 0; i < action->event_count && !host; i++)
        if (event_component(action->events[i]) == COMPONENT_NETWORK)
            host = host_of(action->events[i]);
    if (!host)
        host = destination_is_unknown(joined) ? g_strdup("(unknown)") : host_of(joined);
    if (recipient || host)
        list_action(&report->lists[LIST_DESTINATIONS], NAMES(recipient, host), action);
}

static bool selects_action(const struct behalf_query *query, const struct action *action)
{
    return filter_matches_action(query->whose, action) &&
           filter_matches_action(query->filter, action);
}

/* A target's row names its program too. */
static bool is_listed_by_target(const struct behalf_query *query, const struct action *action)
{
    const struct action *next = action->next_part;
    return next && shell_part_of(&action->joined) == PART_PROGRAM &&
           shell_part_of(&next->joined) == PART_TARGET && next->verdict == action->verdict &&
           events_agree(&action->joined, &next->joined, FIELD_BIT(FIELD_COMMAND)) &&
           selects_action(query, next);
}

static void list_by_verdict(const struct behalf_query *query, const struct action *action)
{
    struct ranking *lists = query->report->lists;
    const struct event *joined = &action->joined;
    const char *what = event_choice(joined, FIELD_EFFECT);
    const char *operation = event_text(joined, FIELD_OPERATION);
    const char *resource = event_text(joined, FIELD_RESOURCE);
    const char *recipient = event_text(joined, FIELD_RECIPIENT);
    const char *command = event_text(joined, FIELD_COMMAND);
    if (action->verdict == VERDICT_ALLOWED) {
        const enum behalf_list list =
            list_of_effect((enum effect)event_number(joined, FIELD_EFFECT));
        const bool is_unseen = list == LIST_OTHER && event_has_unknown_targets(joined);
        list_action(&lists[list],
                    NAMES(what, operation, resource, command, is_unseen ? "unknown" : NULL),
                    action);
        list_destination(query->report, action);
    } else if (is_listed_by_target(query, action)) {
        return;
    } else if (action->verdict == VERDICT_DENIED) {
        list_action(&lists[LIST_DENIED],
                    NAMES(what, operation, resource, recipient, event_choice(joined, FIELD_REASON),
                          event_text(joined, FIELD_RULE), command),
                    action);
    } else {
        list_action(&lists[LIST_UNDECIDED], NAMES(what, operation, resource, recipient, command),
                    action);
    }
}

static void count_verdict(struct behalf *report, const struct action *action)
{
    const struct event *joined = &action->joined;
    const enum effect effect = (enum effect)event_number(joined, FIELD_EFFECT);
    switch (action->verdict) {
    case VERDICT_UNDECIDED:
        report->undecided++;
        break;
    case VERDICT_DENIED:
        report->denied++;
        report->denied_by_component[event_component(joined)]++;
        break;
    case VERDICT_ALLOWED:
        action_totals_add(&report->effects[effect], joined);
        action_totals_add(&report->by_component[event_component(joined)][effect], joined);
        report->unmeasured += !action_is_measured(action);
        report->without_effect += !effect && shell_part_of(joined) != PART_BUILTINS;
        break;
    }
}

static void count_action(struct behalf *report, const struct action *action,
                         const struct event *task_chain)
{
    const struct event *joined = &action->joined;
    const struct event *chain = first_with(action->events, action->event_count, FIELD_DELEGATION);
    count_verdict(report, action);
    report->claimed += principal_is_claimed(joined);
    activity_add(&report->activity, action);
    list_action(&report->lists[LIST_PRINCIPALS], NAMES(event_text(joined, FIELD_PRINCIPAL)),
                action);
    ranking_add(&report->lists[LIST_AGENTS], agent_row(report, joined, chain ? chain : task_chain),
                action);
}

/* The run's first selected action, else its earliest selected record, or NULL. */
static const struct event *find_naming_record(const struct behalf_query *query,
                                              const struct run *run)
{
    for (size_t i = 0; i < run->action_count; i++)
        if (selects_action(query, &run->actions[i]))
            return &run->actions[i].joined;
    const struct event *first = NULL;
    for (size_t i = 0; i < run->record_count; i++) {
        const struct event *record = run->records[i];
        if (event_component(record) != COMPONENT_MODEL && filter_matches(query->whose, record) &&
            filter_matches(query->filter, record) &&
            (!first || records_compare_by_time(record, first) < 0))
            first = record;
    }
    return first;
}

static const char *outcome_of(const struct run *run)
{
    if (end_stopped_by(run->end))
        return "stopped";
    return run->end ? event_choice(run->end, FIELD_OUTCOME) : NULL;
}

static struct ranking_entry *count_task(struct behalf *report, const struct run *run,
                                        const struct event *naming_record,
                                        const struct event *chain)
{
    const struct event *child =
        run->start && event_has(run->start, FIELD_PARENT_TASK)
            ? run->start
            : first_with(run->records, run->record_count, FIELD_PARENT_TASK);
    const char *principal = event_text(naming_record, FIELD_PRINCIPAL);
    report->tasks++;
    report->child_tasks += child != NULL;
    /* A task that did nothing still has an agent and a principal. */
    if (event_kind(naming_record) != KIND_ACTION) {
        agent_row(report, naming_record, chain);
        ranking_row(&report->lists[LIST_PRINCIPALS], NAMES(principal), event_time(naming_record));
    }
    return ranking_row(&report->lists[LIST_TASKS],
                       NAMES(run->id, child ? event_text(child, FIELD_PARENT_TASK) : NULL,
                             event_text(naming_record, FIELD_TENANT), principal,
                             event_text(naming_record, FIELD_ACTOR),
                             event_text(naming_record, FIELD_TEMPLATE), outcome_of(run)),
                       event_time(run->start ? run->start : naming_record));
}

/* Sets `deadline` if the run has started, and has neither ended nor expired; else leaves it 0. */
static bool find_deadline(struct behalf_query *query, const struct run *run, int64_t *deadline,
                          GError **error)
{
    if (!run->start || run->end)
        return true;
    if (!query->registry)
        query->registry = registry_load(query->source, error);
    if (!query->registry)
        return false;
    g_auto(TaskState) state = { 0 };
    task_state_fold(&state, run->records, run->record_count, query->registry);
    if (task_is_running(&state, query->now))
        *deadline = state.deadline;
    return true;
}

static void list_running(struct behalf *report, const struct run *run,
                         const struct event *naming_record, struct ranking_entry *task,
                         int64_t deadline)
{
    struct ranking_entry *row = ranking_row(&report->lists[LIST_RUNNING],
                                            NAMES(run->id, event_text(naming_record, FIELD_TENANT),
                                                  event_text(naming_record, FIELD_PRINCIPAL),
                                                  event_text(naming_record, FIELD_ACTOR),
                                                  event_text(naming_record, FIELD_TEMPLATE)),
                                            event_time(run->start));
    row->running = task->running = true;
    row->expires = task->expires = deadline;
    report->running_tasks++;
}

static void list_if_live(const struct behalf_query *query, const struct event *record)
{
    const char *name = event_text(record, FIELD_CREDENTIAL);
    const char *tenant = event_text(record, FIELD_TENANT);
    const int64_t expires =
        event_has(record, FIELD_EXPIRES) ? event_number(record, FIELD_EXPIRES) : INT64_MAX;
    if (!name || expires <= query->now || event_component(record) == COMPONENT_MODEL ||
        !filter_matches_on(query->whose, record, ALL_FIELDS))
        return;
    struct ranking_entry *row = ranking_row(
        &query->report->lists[LIST_CREDENTIALS],
        NAMES(name, tenant, event_text(record, FIELD_PRINCIPAL), event_text(record, FIELD_TASK)),
        event_time(record));
    row->expires = MAX(row->expires, expires);
    query->report->live_credentials += name_set_add(query->credentials, name, tenant);
}

/* Lists the credentials of a selected task, whenever they were issued, and the selected credentials
 * that have no task. */
static void list_credentials(const struct behalf_query *query, const struct run *run)
{
    for (size_t i = 0; i < run->record_count; i++)
        if (event_kind(run->records[i]) == KIND_CREDENTIAL &&
            (run->id || filter_matches(query->filter, run->records[i])))
            list_if_live(query, run->records[i]);
}

static enum visit count_run(const struct run *run, void *context, GError **error)
{
    struct behalf_query *query = context;
    struct behalf *report = query->report;
    truncations_note(&report->truncations, run);
    const struct event *naming_record = find_naming_record(query, run);
    if (!naming_record)
        return VISIT_NEXT;
    const struct event *chain =
        run->id ? first_with(run->records, run->record_count, FIELD_DELEGATION) : NULL;
    struct ranking_entry *task = run->id ? count_task(report, run, naming_record, chain) : NULL;
    int64_t deadline = 0;
    if (!find_deadline(query, run, &deadline, error))
        return VISIT_FAIL;
    if (task && deadline != 0)
        list_running(report, run, naming_record, task, deadline);
    list_credentials(query, run);
    FOR_EACH_ACTION_BY_CALL(action, run) {
        if (!selects_action(query, action))
            continue;
        const bool is_call = caveat_counts_add(&report->caveats, action);
        list_by_verdict(query, action);
        /* What a call only asked for counts once, however many parts it has. */
        if (!is_call && action->verdict != VERDICT_ALLOWED)
            continue;
        count_action(report, action, chain);
        if (task) {
            task->last = MAX(task->last, event_time(&action->joined));
            ranking_add(&report->lists[LIST_TASKS], task, action);
        }
    }
    return VISIT_NEXT;
}

static enum visit count_unattributed(const struct run *run, void *context,
                                     GError **error G_GNUC_UNUSED)
{
    const struct behalf_query *query = context;
    g_autoptr(Filter) unattributed = filter_new();
    filter_add_absent(unattributed, FIELD_PRINCIPAL);
    filter_set_period(unattributed, query->period);
    for (size_t i = 0; i < run->action_count; i++)
        query->report->unattributed += filter_matches_action(unattributed, &run->actions[i]);
    return VISIT_NEXT;
}

static struct filter *evidence_filter(enum kind kind, struct period period)
{
    struct filter *filter = filter_new();
    filter_require(filter, FIELD_KIND, UINT64_C(1) << kind);
    filter_require(filter, FIELD_COMPONENT, ~(UINT64_C(1) << COMPONENT_MODEL));
    filter_set_period(filter, period);
    return filter;
}

bool behalf_compute(struct behalf *report, struct history *history, struct filter *whose,
                    const struct filter *filter, GError **error)
{
    g_autoptr(NameSet) credentials = name_set_new();
    struct behalf_query query = { .report = report,
                                  .whose = whose,
                                  .filter = filter,
                                  .period = filter_period(filter),
                                  .source = history_source(history),
                                  .credentials = credentials,
                                  .now = g_get_real_time() };
    for (enum behalf_list list = 0; list < LIST_COUNT; list++)
        ranking_init(&report->lists[list], list_shapes[list].by);

    /* The event that names an action's principal may come after the period in which it began. */
    filter_set_period(whose, (struct period){ query.period.since, INT64_MAX });
    const field_set wanted = LISTED_FIELDS | filter_fields(filter);
    const bool read = history_runs(history, whose, wanted, count_run, &query, error);
    g_clear_pointer(&query.registry, registry_free);
    if (!read)
        return false;
    for (enum behalf_list list = 0; list < LIST_COUNT; list++)
        if (!ranking_finish(&report->lists[list], error))
            return false;

    g_autoptr(Filter) without_principal = evidence_filter(KIND_ACTION, query.period);
    filter_add_absent(without_principal, FIELD_PRINCIPAL);
    return history_runs(history, without_principal, 0, count_unattributed, &query, error);
}

void behalf_clear(struct behalf *report)
{
    for (enum behalf_list list = 0; list < LIST_COUNT; list++)
        ranking_clear(&report->lists[list]);
    truncations_clear(&report->truncations);
}
