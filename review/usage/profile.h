/* A template's usage profile, for comparing it with other templates, its peers. A grant is
 * identified by the operation, resources and recipients that it covers, never by its id. */
#pragma once

#include "review/usage/usage.h"

/* Call it once all runs are gathered. */
struct profile *profile_new(const struct usage *usage);
void profile_free(struct profile *self);

/* How similar the template's profile is to that of each of `peers`, from 0 to 1; 0 for itself. The
 * caller frees the array. */
double *peer_weights(const struct usage *usage, const GPtrArray *peers);

struct vote {
    /* Weight of the peers that used it, over that of those that held it. */
    double share;
    const struct usage *closest_peer; /* the most similar peer that used it, or NULL */
};

/* Whether the peers needed any of these effects of a grant. */
struct vote peers_vote(const GPtrArray *peers, const double *weights, const struct grant *grant,
                       uint32_t effects);
