#include "policy/task_state.h"

#include "base/order.h"
#include "base/text.h"

static bool is_brokers(const struct event *event)
{
    return event_component(event) == COMPONENT_BROKER;
}

uint64_t task_start_rank(const struct event *start)
{
    if (event_is_imported(start))
        return UINT64_C(3) << 62 | event_index(start);
    return (is_brokers(start) ? 0 : UINT64_C(2) << 62) | event_index(start);
}

/* Whose an event is. Either may be NULL. */
struct owner {
    const char *tenant, *principal;
};

static struct owner attributed_owner(const struct event *event)
{
    return (struct owner){ event_text(event, FIELD_TENANT), event_text(event, FIELD_PRINCIPAL) };
}

static struct owner stated_owner(const struct event *event)
{
    const struct owner owner = attributed_owner(event);
    return (struct owner){ event->inherits_tenant ? NULL : owner.tenant,
                           event->inherits_principal ? NULL : owner.principal };
}

bool start_is_foreign(struct start_names later, struct start_names first)
{
    if (known_to_differ(later.tenant, first.tenant))
        return true;
    return first.template &&
           ((later.tenant && !first.tenant) || known_to_differ(later.principal, first.principal));
}

static struct start_names names_of(const struct event *start)
{
    const struct owner owner = stated_owner(start);
    return (struct start_names){ owner.tenant, owner.principal, event_text(start, FIELD_TEMPLATE) };
}

void task_starts_add(struct task_starts *starts, const struct event *start)
{
    if (!starts->first || (event_is_imported(starts->first) && !event_is_imported(start)))
        *starts = (struct task_starts){ start, start };
    else if (task_start_rank(start) < task_start_rank(starts->counted) &&
             !start_is_foreign(names_of(start), names_of(starts->first)))
        starts->counted = start;
}

bool event_resumes_task(const struct event *event)
{
    return event_kind(event) == KIND_TASK_START && event_component(event) == COMPONENT_HARNESS &&
           g_strcmp0(event_text(event, FIELD_OPERATION), RESUME_OPERATION) == 0;
}

bool event_may_be_of_our_harness(const struct event *event)
{
    const char *id = event_text(event, FIELD_ID);
    return (event_component(event) == COMPONENT_HARNESS || event_kind(event) == KIND_TASK_END) &&
           id && g_uuid_string_is_valid(id);
}

const char *end_stopped_by(const struct event *end)
{
    const bool may_be_stop = end && event_kind(end) == KIND_TASK_END && is_brokers(end);
    return may_be_stop ? event_attr(end, STOPPED_BY_ATTR) : NULL;
}

bool end_can_be_undone(const struct event *end)
{
    return event_component(end) == COMPONENT_HARNESS && !event_has(end, FIELD_OUTCOME);
}

bool end_is_undone(const struct event *end, const struct event *resumed)
{
    return resumed && end_can_be_undone(end) && records_compare_by_time(end, resumed) < 0;
}

/* A transition only takes away, so it is obeyed unless it states another owner itself. */
static bool fits(const struct event *event, struct owner task)
{
    const bool is_transition = event_kind(event) == KIND_RATCHET;
    const struct owner own = is_transition ? stated_owner(event) : attributed_owner(event);
    if (own.tenant && !task.tenant && !is_transition)
        return false;
    return !known_to_differ(own.tenant, task.tenant) &&
           !known_to_differ(own.principal, task.principal);
}

/* Before the later start, the first one was the task's. After it, only an event that states the
 * first one's own names is still of it. */
static bool is_of_first_start(const struct event *event, struct task_starts starts)
{
    const struct owner first = stated_owner(starts.first);
    const struct owner own = stated_owner(event);
    if (known_to_differ(own.tenant, first.tenant) ||
        known_to_differ(own.principal, first.principal))
        return false;
    const bool is_tenant_known = !own.tenant || first.tenant;
    if (event_index(event) < event_index(starts.counted))
        return is_tenant_known || event_kind(event) == KIND_RATCHET;
    return is_tenant_known && (!own.principal || first.principal);
}

bool event_acts_on_task(const struct event *event, struct task_starts starts)
{
    if (event_component(event) == COMPONENT_MODEL ||
        (starts.counted && event_is_imported(event) && !event_is_imported(starts.counted)))
        return false;
    if (!starts.counted || fits(event, attributed_owner(starts.counted)))
        return true;
    const bool only_takes_away =
        event_kind(event) == KIND_RATCHET || event_kind(event) == KIND_TASK_END;
    return only_takes_away && event_index(starts.first) != event_index(starts.counted) &&
           is_of_first_start(event, starts);
}

static bool has_succeeded(const struct event *end)
{
    return event_number(end, FIELD_OUTCOME) == OUTCOME_SUCCESS;
}

/* Ends of one instant are ranked by their outcome, with success last, and not by their arrival. */
static bool end_outranks(const struct event *end, const struct event *known)
{
    if (end_stopped_by(known)) /* whatever time a later end claims */
        return false;
    if (event_is_imported(end) && event_is_imported(known)) /* the conversation went on */
        return records_compare_by_time(end, known) > 0;
    if (is_brokers(end) != is_brokers(known))
        return is_brokers(end);
    if (!events_agree(end, known, FIELD_BIT(FIELD_TIME) | FIELD_BIT(FIELD_SEQ)))
        return records_compare_by_time(end, known) < 0;
    if (has_succeeded(end) != has_succeeded(known))
        return has_succeeded(known);
    return event_number(end, FIELD_OUTCOME) > event_number(known, FIELD_OUTCOME);
}

static int64_t end_of_span(const struct event *span)
{
    return MAX(event_time(span), event_number(span, FIELD_UNTIL));
}

/* From the first agent span to the one that ends last. Of those that end together, a failed one
 * counts. */
static struct task_bounds bounds_of_spans(const struct event *const *records, size_t count,
                                          struct arena *arena)
{
    const struct event *first = NULL;
    const struct event *last = NULL;
    for (size_t i = 0; i < count; i++) {
        const struct event *span = records[i];
        if (event_kind(span) != KIND_SPAN_AGENT || event_component(span) != COMPONENT_HARNESS)
            continue;
        if (!first || records_compare_by_time(span, first) < 0)
            first = span;
        const int order = last ? COMPARE(end_of_span(span), end_of_span(last)) : 1;
        if (order > 0 || (order == 0 && !has_succeeded(span)))
            last = span;
    }
    if (!last)
        return (struct task_bounds){ 0 };
    struct event *end = arena_new(arena, struct event, 1);
    *end = *last;
    event_set_number(end, FIELD_TIME, end_of_span(last));
    return (struct task_bounds){ .starts = { first, first }, .end = end };
}

static bool is_of_a_task(const struct event *const *records, size_t count)
{
    return count > 0 && event_has(records[0], FIELD_TASK);
}

static struct task_starts find_starts(const struct event *const *records, size_t count)
{
    struct task_starts starts = { 0 };
    for (size_t i = 0; i < count; i++)
        if (event_is_reported(records[i], KIND_TASK_START))
            task_starts_add(&starts, records[i]);
    return starts;
}

static const struct event *find_resumption(const struct event *const *records, size_t count,
                                           struct task_starts starts)
{
    const struct event *latest = NULL;
    for (size_t i = 0; i < count; i++)
        if (event_resumes_task(records[i]) && event_acts_on_task(records[i], starts) &&
            (!latest || records_compare_by_time(records[i], latest) > 0))
            latest = records[i];
    return latest;
}

struct task_bounds task_bounds_of(const struct event *const *records, size_t count,
                                  struct arena *arena)
{
    if (!is_of_a_task(records, count))
        return (struct task_bounds){ 0 };
    struct task_bounds bounds = { .starts = find_starts(records, count) };
    if (!bounds.starts.counted)
        bounds = bounds_of_spans(records, count, arena);
    bounds.resumed = find_resumption(records, count, bounds.starts);

    const struct event *end = NULL;
    for (size_t i = 0; i < count; i++)
        if (event_kind(records[i]) == KIND_TASK_END &&
            event_acts_on_task(records[i], bounds.starts) &&
            !end_is_undone(records[i], bounds.resumed) && (!end || end_outranks(records[i], end)))
            end = records[i];
    bounds.end = end ? end : bounds.end;
    return bounds;
}

const struct event *task_dispatch(const struct event *const *records, size_t count,
                                  const struct event *start)
{
    if (start && event_has(start, FIELD_TEMPLATE))
        return start;
    for (size_t i = 0; is_of_a_task(records, count) && i < count; i++)
        if (event_has(records[i], FIELD_TEMPLATE) &&
            event_acts_on_task(records[i], (struct task_starts){ start, start }))
            return records[i];
    return NULL;
}

const struct template *task_template(const struct event *dispatch, const struct registry *registry)
{
    const char *name = dispatch ? event_text(dispatch, FIELD_TEMPLATE) : NULL;
    if (!name)
        return NULL;
    if (event_has(dispatch, FIELD_TEMPLATE_VERSION))
        return registry_find(registry, name, event_number(dispatch, FIELD_TEMPLATE_VERSION));
    const int64_t received =
        event_has(dispatch, FIELD_RECEIVED) ? event_number(dispatch, FIELD_RECEIVED) : INT64_MAX;
    return registry_find_at(registry, name, MIN(event_time(dispatch), received));
}

int64_t task_deadline(const struct event *start, const struct template *template)
{
    if (start && event_has(start, FIELD_EXPIRES))
        return event_number(start, FIELD_EXPIRES);
    if (!start || !template || template->max_seconds == 0 || template->max_seconds > INT32_MAX)
        return INT64_MAX;
    return event_time(start) + template->max_seconds * G_TIME_SPAN_SECOND;
}

static void add_transition(struct task_state *state, const struct event *transition)
{
    g_ptr_array_add(state->transitions, (void *)transition);
    state->ratchet = MAX(state->ratchet, event_ratchet(transition));
    ceiling_apply_transition(&state->ceiling, transition);
}

static void add_record(struct task_state *state, const struct event *record)
{
    const enum kind kind = event_kind(record);
    if (kind == KIND_RATCHET && event_acts_on_task(record, state->starts))
        add_transition(state, record);
    else if (kind == KIND_APPROVAL && event_acts_on_task(record, state->starts))
        approvals_add_answer(&state->approvals, record);
    else if (kind == KIND_ACTION)
        approvals_note_action(&state->approvals, record);
}

/* Acknowledgements order an action against a transition only where one of them names no version. */
static bool needs_acks(const struct event *const *records, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (event_is_reported(records[i], KIND_ACTION) && !event_has(records[i], FIELD_RATCHET))
            return true;
    return false;
}

static void forget_records(struct task_state *state)
{
    g_clear_pointer(&state->ceiling.acks, ratchet_index_free);
    approvals_clear(&state->approvals);
}

void task_state_fold(struct task_state *state, const struct event *const *records, size_t count,
                     const struct registry *registry)
{
    forget_records(state);
    arena_reset(&state->memory);
    if (!state->transitions)
        state->transitions = g_ptr_array_new();
    g_ptr_array_set_size(state->transitions, 0);
    state->ratchet = 0;

    const struct task_bounds bounds = task_bounds_of(records, count, &state->memory);
    state->starts = bounds.starts;
    state->start = bounds.starts.counted;
    state->end = bounds.end;
    state->resumed = bounds.resumed;
    state->dispatch = task_dispatch(records, count, state->start);
    const struct template *template = task_template(state->dispatch, registry);
    state->deadline = task_deadline(state->start, template);
    state->ceiling = ceiling_at_dispatch(template, state->start, &state->memory);
    state->ceiling.registry = registry;
    for (size_t i = 0; i < count; i++)
        add_record(state, records[i]);
    approvals_sort(&state->approvals);
    if (state->transitions->len > 0 && needs_acks(records, count))
        state->ceiling.acks = ratchet_index_new(records, count, KIND_RATCHET_ACK);
}

void task_state_clear(struct task_state *state)
{
    forget_records(state);
    g_clear_pointer(&state->transitions, g_ptr_array_unref);
    arena_clear(&state->memory);
}

bool task_is_running(const struct task_state *state, int64_t now)
{
    return state->start && !state->end && now < state->deadline;
}

const struct template *task_superseding_template(const struct task_state *state,
                                                 const struct registry *registry)
{
    const struct template *used = state->ceiling.template;
    if (!used)
        return NULL;
    const struct template *current = registry_find_at(
        registry, used->name, event_time(state->dispatch) - 5 * G_TIME_SPAN_MINUTE - 1);
    return current->version > used->version ? current : NULL;
}
