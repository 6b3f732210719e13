/* A dry run: finds out what would be stored, and writes nothing. */
#pragma once

#include "collector/intake.h"
#include "store/store.h"

struct rehearsal_findings {
    uint64_t accepted, duplicates;
    uint64_t with_principal, with_task, with_resource; /* of both of those, before attribution */
    uint64_t spans; /* that are no actions; the three counts above leave them out */
};

/* Is shown each event that would be stored, borrowed for the call. */
typedef void rehearsal_visitor(const struct event *event, void *context);

typedef struct rehearsal Rehearsal;

/* Borrows the store, which is NULL where there is no log yet. `visit` may be NULL. */
struct rehearsal *rehearsal_new(struct store *store, rehearsal_visitor *visit, void *context);
void rehearsal_free(struct rehearsal *rehearsal);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Rehearsal, rehearsal_free)

/* Judges a batch from an intake as if the earlier ones had been stored. */
MUST_CHECK bool rehearsal_add(struct rehearsal *rehearsal, struct batch *batch, GError **error);

struct rehearsal_findings rehearsal_findings(const struct rehearsal *rehearsal);
