/* Which records an erasure takes. They are chosen once, before any goes, since a task's start
 * attributes records that come after it. */
#pragma once

#include "query/coverage/removed.h"
#include "query/investigate/subject.h"

struct erasure_request {
    const struct filter *filter;
    const struct subject *subject; /* or NULL */
    bool partial;                  /* also where the subject is inside a longer word */
};

struct erasure {
    GArray *spans;
    uint64_t by_kind[KIND_COUNT]; /* what is selected; the log. kinds among them are spared */
    uint64_t held, own;           /* spared: under a hold, and of log. kinds */
    uint64_t partial;             /* left, since the subject is only inside a longer word */
    GHashTable *principals;       /* a set: the first few of the records that go */
};

/* Start with `g_auto(Erasure) erasure = { 0 };`. */
MUST_CHECK bool erasure_select(struct erasure *erasure, struct history *history,
                               struct digester *digester, const struct erasure_request *request,
                               GError **error);
void erasure_clear(struct erasure *erasure);

typedef struct erasure Erasure;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Erasure, erasure_clear)
