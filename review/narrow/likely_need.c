#include "review/narrow/likely_need.h"

#include "review/usage/profile.h"

static const double LIKELY_SHARE = 0.5;

const char *find_overlap(const struct review *review, const struct grant *grant)
{
    const struct template *newest = review->usage->newest;
    for (size_t i = 0; i < newest->grant_count; i++)
        if (&newest->grants[i] != grant && grants_may_overlap(&newest->grants[i], grant))
            return newest->grants[i].id;
    for (guint i = 0; i < review->proposals->len; i++) {
        const struct proposal *proposal = &g_array_index(review->proposals, struct proposal, i);
        if (proposal->type == CHANGE_WIDEN && grants_may_overlap(proposal->eligible, grant))
            return proposal_grant_id(proposal);
    }
    return NULL;
}

char *need_as_guard(const struct review *review, const struct grant *grant)
{
    const bool is_trigger = template_is_trigger(review->usage->newest, grant);
    const char *other = is_trigger || grant->approval ? find_overlap(review, grant) : NULL;
    if (!other)
        return NULL;
    return g_strdup_printf("it %s, and \"%s\" may cover the same requests",
                           is_trigger ? "fires a ratchet rule" : "asks for approval", other);
}

/* Grants that name no resources share none: nothing says that they touch the same things. */
static bool share_resources(const struct grant *left, const struct grant *right)
{
    for (size_t l = 0; l < left->resources.count; l++)
        for (size_t r = 0; r < right->resources.count; r++)
            if (patterns_may_overlap(&left->resources.patterns[l], &right->resources.patterns[r]))
                return true;
    return false;
}

static char *need_as_undo(const struct usage *usage, const struct grant *grant, uint32_t effects)
{
    if (!(effects & EFFECT_BIT(EFFECT_DELETE)) || grant->effects == ANY_EFFECT)
        return NULL;
    for (size_t i = 0; i < usage->newest->grant_count; i++) {
        const struct grant *other = &usage->newest->grants[i];
        const uint32_t used = usage->grants[i].scope.effects;
        if (other != grant && used != ANY_EFFECT && (used & EFFECT_BIT(EFFECT_CREATE)) &&
            share_resources(grant, other))
            return g_strdup_printf("it can delete what \"%s\" creates", other->id);
    }
    return NULL;
}

/* An owner's review stands alone, so it names no other owner's template. */
static char *need_among_peers(const struct usage *usage, const struct grant *grant,
                              uint32_t effects)
{
    const struct vote vote = peers_vote(usage, grant, effects);
    if (vote.share < LIKELY_SHARE)
        return NULL;
    const struct template *peer = vote.closest_peer->newest;
    if (g_strcmp0(peer->owner, usage->newest->owner) != 0)
        return g_strdup_printf("similar templates used it (%.0f%% by weight)", 100 * vote.share);
    return g_strdup_printf("similar templates used it (%.0f%% by weight), such as \"%s\"",
                           100 * vote.share, peer->name);
}

char *likely_need(const struct review *review, const struct grant *grant, uint32_t effects)
{
    char *need = need_as_guard(review, grant);
    if (!need)
        need = need_as_undo(review->usage, grant, effects);
    return need ? need : need_among_peers(review->usage, grant, effects);
}
