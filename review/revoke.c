/* Too wide: which grants no run needed. */
#include "event/template_edit.h"
#include "review/judge.h"

#include <inttypes.h>

/* The id of a grant, present or proposed, that would let a task dodge this one's ratchet rule. */
static const char *find_bypass(const struct review *review, const struct grant *grant)
{
    const struct template *newest = review->usage->newest;
    const struct grant *present = template_trigger_bypass(newest, grant);
    if (present || !template_is_trigger(newest, grant))
        return present ? present->id : NULL;
    for (guint i = 0; i < review->proposals->len; i++) {
        const struct proposal *proposal = &g_array_index(review->proposals, struct proposal, i);
        if (proposal->type == CHANGE_WIDEN && grants_may_overlap(proposal->eligible, grant))
            return proposal_grant_id(proposal);
    }
    return NULL;
}

static struct withheld because(enum withholding reason, const struct grant *grant,
                               const struct tally *evidence)
{
    return (struct withheld){ CHANGE_REVOKE, reason, .grant = grant, .evidence = evidence };
}

static void judge_grant(struct review *review, const struct grant *grant,
                        const struct grant_usage *usage)
{
    if (usage->used.runs[ENDING_SUCCESS] > 0)
        return;
    const struct tally *idle = &usage->idle;
    const uint64_t runs = tally_total(idle);
    const uint64_t days = tally_days(idle);
    const uint64_t min_runs = MAX(review->options.min_runs, 1);
    const char *note = json_string_value(json_object_get(grant->document, "keep"));
    const char *bypass = find_bypass(review, grant);

    if (grant->keep)
        review_withhold(review, because(WITHHELD_KEPT, grant, idle), "%s",
                        note ? note : "marked keep");
    else if (days < (uint64_t)grant->period_days)
        review_withhold(review, because(WITHHELD_PERIODIC, grant, idle),
                        "days observed: %" PRIu64 " of its period of %" PRId64, days,
                        grant->period_days);
    else if (usage->used.record_count > 0)
        review_withhold(review, because(WITHHELD_USED_IN_FAILED_RUNS, grant, &usage->used),
                        "used, though in no successful run; it may be the recovery path");
    else if (runs < min_runs)
        review_withhold(review, because(WITHHELD_TOO_FEW_RUNS, grant, idle),
                        "successful runs that held it: %" PRIu64 " of the %" PRIu64 " needed", runs,
                        min_runs);
    else if (days < review->options.min_days)
        review_withhold(review, because(WITHHELD_TOO_SHORT, grant, idle),
                        "days observed: %" PRIu64 " of the %" PRIu64 " needed", days,
                        review->options.min_days);
    else if (bypass)
        review_withhold(review, because(WITHHELD_LIKELY_NEEDED, grant, idle),
                        "it fires a ratchet rule, and \"%s\" may cover the same requests", bypass);
    else
        review_propose(review, (struct proposal){ .type = CHANGE_REVOKE,
                                                  .grant = json_incref(grant->document),
                                                  .evidence = idle });
}

void judge_revocations(struct review *review)
{
    const struct usage *usage = review->usage;
    for (size_t i = 0; i < usage->newest->grant_count; i++)
        judge_grant(review, &usage->newest->grants[i], &usage->grants[i]);
}
