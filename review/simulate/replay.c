#include "review/simulate/replay.h"

#include "policy/grant_index.h"
#include "review/simulate/simulate_result.h"

void replay_begin(struct replay *replay, const struct run *run, const struct registry *registry)
{
    if (!replay->indexes)
        replay->indexes = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)grant_index_free);
    replay->run = run;
    replay->serial++;
    arena_reset(&replay->memory);
    task_state_fold(&replay->task, run->records, run->record_count, registry);
}

void replay_clear(struct replay *replay)
{
    g_clear_pointer(&replay->indexes, g_hash_table_unref);
    task_state_clear(&replay->task);
    arena_clear(&replay->memory);
}

struct draft_ceiling replay_ceiling(struct replay *replay, const struct template *template)
{
    const struct ceiling *own = &replay->task.ceiling;
    const struct ceiling empty = { .folders = own->folders, .registry = own->registry };
    return template ? draft_ceiling_of(template, &replay->task, replay->run, &replay->memory)
                    : (struct draft_ceiling){ empty, empty, NULL };
}

const struct grant_match *replay_matches(struct replay *replay, const struct template *of,
                                         const struct request *request)
{
    struct grant_index *index = g_hash_table_lookup(replay->indexes, of);
    if (!index)
        g_hash_table_insert(replay->indexes, (gpointer)of, index = grant_index_new(of));
    const GArray *candidates = grant_index_find(index, request);
    struct grant_match *next = replay->matches;
    for (guint i = 0; i < candidates->len; i++) {
        next->grant = g_array_index(candidates, uint32_t, i);
        next->match = grant_covers(&of->grants[next->grant], request);
        next += next->match != MATCH_NO;
    }
    next->match = MATCH_NO;
    return replay->matches;
}

struct policy_decision decide_matches(const struct grant_match *found,
                                      const struct ceiling *ceiling, const struct request *request,
                                      struct moment moment)
{
    struct policy_decision decision = policy_decision_begin(ceiling, request, moment);
    for (; found->match != MATCH_NO; found++)
        policy_decision_add(&decision, ceiling, &ceiling->template->grants[found->grant],
                            found->match, request, moment);
    return decision;
}

struct policy_decision replay_decide(struct replay *replay, const struct draft_ceiling *draft,
                                     const struct action *action, const struct event *request)
{
    const struct ceiling *ceiling = draft_ceiling_for(draft, action);
    const struct request parts = request_of(request, ceiling->folders);
    if (!ceiling->template)
        return policy_decision_begin(ceiling, &parts, replay_moment(action));
    return decide_matches(replay_matches(replay, ceiling->template, &parts), ceiling, &parts,
                          replay_moment(action));
}

const struct event *action_next_request(const struct action *action, size_t *position)
{
    const size_t layers = action->event_count > 1 ? action->event_count : 0;
    while (*position <= layers) {
        const size_t n = (*position)++;
        if (n == 0)
            return &action->joined;
        if (action_relies_on(action, action->events[n - 1]) &&
            !requests_are_same(action->events[n - 1], &action->joined))
            return action->events[n - 1];
    }
    return NULL;
}

/* An imported denial was its user's or its client's own. */
static bool template_could_lift(const struct action *action)
{
    return !action->is_imported && !was_denied_for(action, REASON_AUTHORITY) &&
           !was_denied_for(action, REASON_EXPIRED);
}

bool grants_could_lift(const struct draft_ceiling *draft, const struct action *action)
{
    if (!begins_denied_call(action) || !template_could_lift(action))
        return false;
    /* A baseline that came later would deny the call too. */
    for (const struct action *part = action; part; part = next_denied_part(part)) {
        const struct request request = request_of(&part->joined, draft->ceiling.folders);
        if (policy_forbids(&draft->ceiling, &request))
            return false;
    }
    return true;
}

void replay_note_break(const struct replay *replay, struct simulated_template *candidate,
                       const struct event *request, struct break_cause cause)
{
    differences_add(&candidate->result.broken, request, cause);
    if (candidate->broken_serial != replay->serial)
        simulation_add_broken_run(&candidate->result, replay->run->id);
    candidate->broken_serial = replay->serial;
}

void replay_note_doubt(const struct replay *replay, struct simulated_template *candidate)
{
    candidate->result.uncertain_runs += candidate->uncertain_serial != replay->serial;
    candidate->uncertain_serial = replay->serial;
}
