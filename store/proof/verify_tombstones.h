/* Sets the holes of a log against the log.erase and log.prune records that list them. */
#pragma once

#include "store/removal/removal.h"

/* Arrays of struct span, by hole type. */
struct hole_ledger {
    GArray *found[HOLE_PRUNED + 1];
    GArray *listed[HOLE_PRUNED + 1];
};

typedef struct hole_ledger HoleLedger;

void ledger_init(struct hole_ledger *ledger);
void ledger_clear(struct hole_ledger *ledger);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(HoleLedger, ledger_clear)

/* Holes must come in log order. */
void ledger_add_hole(struct hole_ledger *ledger, const struct hole *hole);

/* Takes any record. A removal's counts only for what came before it. */
#define LEDGER_FIELDS (FIELD_BIT(FIELD_KIND) | FIELD_BIT(FIELD_DOCUMENT))

void ledger_add_record(struct hole_ledger *ledger, const struct event *record);

/* Adds what the records of another ledger list. */
void ledger_take_listings(struct hole_ledger *ledger, const struct hole_ledger *other);

/* The first removed record that no record of the right kind lists, or UINT64_MAX. */
uint64_t ledger_first_unlisted(struct hole_ledger *ledger);

/* How many listed records lie in no hole. */
uint64_t ledger_lingering(struct hole_ledger *ledger);
