/* Which of a template's grants a past run would have held, and until when. */
#pragma once

#include "policy/template.h"
#include "query/history.h"

/* From when on something holds. `version` is a recorded transition's, and otherwise 0. */
struct moment {
    int64_t time, version;
};

enum holding {
    HOLDING_HELD,
    HOLDING_RATCHETED,
    HOLDING_LEFT_OUT, /* of the task's own ceiling */
};

struct grant_lifetime {
    bool is_left_out;
    bool is_under_known_rule; /* a rule that the run really had can remove it */
    struct moment removal;
};

struct ceiling {
    const struct template *of;
    struct grant_lifetime *grants; /* in step with of->grants */
    struct grant_lifetime
        added; /* of a grant that a widening would add, and so join to every rule */
};

/* `original` is the version that the run had, or NULL. Its rules fire when the log says they did;
 * other rules fire after their trigger's first possible use. A grant that it lacks is taken to be
 * in the task's ceiling. The result lives in the arena. */
struct ceiling ceiling_of(const struct template *draft, const struct template *original,
                          const struct run *run, struct arena *arena);

enum holding grant_lifetime_at(const struct grant_lifetime *lifetime, const struct action *action);
