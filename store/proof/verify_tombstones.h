/* Sets the holes of a log against the log.erase and log.prune records that list them. */
#pragma once

#include "store/removal/removal.h"

/* Arrays of struct span, by hole type. */
struct tombstone_ledger {
    GArray *found[TOMBSTONE_PRUNED + 1];
    GArray *listed[TOMBSTONE_PRUNED + 1];
};

typedef struct tombstone_ledger HoleLedger;

void ledger_init(struct tombstone_ledger *ledger);
void ledger_clear(struct tombstone_ledger *ledger);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(HoleLedger, ledger_clear)

/* Holes must come in log order. */
void ledger_add_tombstone(struct tombstone_ledger *ledger, const struct tombstone *tombstone);

/* Takes any record. A removal's counts only for what came before it. */
#define LEDGER_FIELDS (FIELD_BIT(FIELD_KIND) | FIELD_BIT(FIELD_DOCUMENT))

void ledger_add_record(struct tombstone_ledger *ledger, const struct event *record);

/* Adds what the records of another ledger list. */
void ledger_take_listings(struct tombstone_ledger *ledger, const struct tombstone_ledger *other);

/* The first removed record that no record of the right kind lists, or UINT64_MAX. */
uint64_t ledger_first_unlisted(struct tombstone_ledger *ledger);

/* How many listed records lie in no hole. */
uint64_t ledger_lingering(struct tombstone_ledger *ledger);
