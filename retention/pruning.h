/* Which records a prune removes, and why it keeps the other old ones. */
#pragma once

#include "query/history.h"
#include "retention/clock_check.h"
#include "store/removal/record_ranges.h"

/* Why an old record stays: the first that applies. */
enum kept_reason {
    KEPT_LOG, /* one of the log's own, other than a log.reject */
    KEPT_HELD,
    KEPT_RUNNING,
    KEPT_MINIMUM,  /* it may be younger than the minimum retention */
    KEPT_MISDATED, /* it was received while the clock was behind */
    KEPT_DOUBTED,  /* it is old only if the clock is right */
    KEPT_UNSENT,
    KEPT_ATTRIBUTING, /* it says whose a record is that stays */
    KEPT_REASON_COUNT,
};

struct pruning_rules {
    struct cutoff cutoff;
    GTimeSpan minimum; /* the age that a record must have, whatever the cutoff; or 0 */
    uint64_t unsent[COMPONENT_COUNT];  /* each component's records stay from this index on */
    struct record_source *other_holds; /* another log whose holds bind this one, or NULL */
};

struct pruning {
    int64_t before;
    GArray *ranges; /* of what goes */
    uint64_t kept[KEPT_REASON_COUNT];
    struct clock_jump doubted;         /* the cause of KEPT_DOUBTED */
    struct clock_jump minimum_doubted; /* a cause of KEPT_MINIMUM; zeroed if the clock is not */
};

/* Start with `g_auto(Pruning) plan = { 0 };`. It fails as holds_add() does. */
MUST_CHECK bool pruning_plan(struct pruning *plan, struct history *history,
                             const struct pruning_rules *rules, GError **error);
void pruning_clear(struct pruning *plan);

typedef struct pruning Pruning;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Pruning, pruning_clear)

/* The index after the last record that goes, or 0 if none does. */
uint64_t pruning_end(const struct pruning *plan);
