/* Replays a run against changes to single grants of one template. */
#include "review/simulate/replay.h"
#include "review/simulate/simulate_result.h"

/* Whether the task still held the grant with that status. */
static enum match holds(const struct ceiling *ceiling, size_t position, struct moment moment)
{
    const struct grant_status *status = &ceiling->grants[position];
    return status->is_left_out ? MATCH_NO
                               : MATCH_YES - ceiling_has_removed(ceiling, status, moment);
}

static enum match match_of_change(const struct simulated_template *candidate,
                                  const struct request *request)
{
    return candidate->holder ? grant_covers(candidate->holder->grants, request) : MATCH_NO;
}

/* Tries the changes to each grant that the request cannot do without. */
static void try_losses(struct replay *replay, const struct candidate_group *group,
                       const struct ceiling *base, const struct action *action,
                       const struct event *request)
{
    const struct request parts = request_of(request, base->folders);
    const struct moment moment = replay_moment(action);
    const struct grant_match *found = replay_matches(replay, base->template, &parts);
    const struct policy_decision decision = decide_matches(found, base, &parts, moment);
    if (decision.needs_no_grant || decision.denied == MATCH_YES)
        return;
    for (; found->match != MATCH_NO; found++) {
        const enum match held = holds(base, found->grant, moment);
        if (held == MATCH_NO || decision.covering > (MIN(found->match, held) == MATCH_YES))
            continue;
        for (struct simulated_template *candidate = group->changes[found->grant]; candidate;
             candidate = candidate->next) {
            const enum match match = match_of_change(candidate, &parts);
            if (match < found->match)
                replay_note_break(
                    replay, candidate, request,
                    (struct break_cause){ .name = match == MATCH_NO ? "not-granted" : "unknown" });
            else if (match == MATCH_UNKNOWN)
                replay_note_doubt(replay, candidate);
        }
    }
}

/* A part of a denied call that no grant allows. */
struct lacking_part {
    const struct action *action;
    struct request request;
    const struct ceiling *ceiling;
};

static bool would_gain(const struct simulated_template *candidate, size_t position,
                       const struct lacking_part *part)
{
    return holds(part->ceiling, position, replay_moment(part->action)) == MATCH_YES &&
           match_of_change(candidate, &part->request) == MATCH_YES;
}

static void try_gains(struct simulated_template *candidate, size_t position, const GArray *lacking)
{
    const struct lacking_part *parts = &g_array_index(lacking, struct lacking_part, 0);
    for (; candidate; candidate = candidate->next) {
        guint covered = 0;
        while (covered < lacking->len && would_gain(candidate, position, &parts[covered]))
            covered++;
        for (guint i = 0; covered == lacking->len && i < covered; i++)
            differences_add(&candidate->result.newly_allowed, &parts[i].action->joined,
                            (struct break_cause){ 0 });
    }
}

static void try_denied(struct replay *replay, const struct candidate_group *group,
                       const struct draft_ceiling *base, const struct action *call)
{
    const struct ceiling *ceiling = &base->ceiling;
    g_autoptr(GArray) lacking = g_array_new(FALSE, FALSE, sizeof(struct lacking_part));
    for (const struct action *action = call; action; action = next_denied_part(action)) {
        const struct lacking_part part = { action, request_of(&action->joined, ceiling->folders),
                                           draft_ceiling_for(base, action) };
        if (replay_decide(replay, base, action, &action->joined).allowed != MATCH_YES)
            g_array_append_val(lacking, part);
    }
    if (lacking->len == 0)
        return;
    try_gains(group->additions, ceiling->count, lacking);
    for (size_t g = 0; g < ceiling->count; g++)
        try_gains(group->changes[g], g, lacking);
}

void replay_changes(struct replay *replay, const struct candidate_group *group)
{
    const struct run *run = replay->run;
    const struct draft_ceiling base = replay_ceiling(replay, group->base);
    for (size_t i = 0; i < run->action_count; i++) {
        const struct action *action = &run->actions[i];
        if (action->verdict == VERDICT_ALLOWED && replay->is_successful) {
            const struct event *request = NULL;
            for (size_t position = 0; (request = action_next_request(action, &position)) != NULL;)
                try_losses(replay, group, draft_ceiling_for(&base, action), action, request);
        } else if (!was_denied_for(action, REASON_APPROVAL) &&
                   !was_denied_for(action, REASON_LIMIT) && grants_could_lift(&base, action)) {
            try_denied(replay, group, &base, action);
        }
    }
}
