/* A template's habits, in terms that compare across templates: a grant is known by the operation,
 * resources and recipients that it covers, never by its id. */
#pragma once

#include "review/usage/usage.h"

/* Call it once all runs are gathered. */
struct profile *profile_new(const struct usage *usage);
void profile_free(struct profile *self);

/* How alike the template's habits are to those of each of `peers`, from 0 to 1; 0 for itself. The
 * caller frees the array. */
double *peer_weights(const struct usage *usage, const GPtrArray *peers);

struct vote {
    double share;              /* of the weight of those that held it: those that used it */
    const struct usage *voice; /* the most alike of those that used it, or NULL */
};

/* Whether the peers needed any of these effects of a grant. */
struct vote peers_vote(const GPtrArray *peers, const double *weights, const struct grant *grant,
                       uint32_t effects);
