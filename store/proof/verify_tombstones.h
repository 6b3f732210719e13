/* Checks a log's tombstones against the log.erase and log.prune records that list them. */
#pragma once

#include "store/removal/removal.h"

/* Arrays of struct record_range, by tombstone type. */
struct tombstone_check {
    GArray *found[TOMBSTONE_PRUNED + 1];
    GArray *listed[TOMBSTONE_PRUNED + 1];
};

typedef struct tombstone_check TombstoneCheck;

void tombstone_check_init(struct tombstone_check *check);
void tombstone_check_clear(struct tombstone_check *check);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(TombstoneCheck, tombstone_check_clear)

/* Tombstones must come in log order. */
void tombstone_check_add_tombstone(struct tombstone_check *check,
                                   const struct tombstone *tombstone);

/* Accepts any record. A log.erase or log.prune record can only account for earlier records. */
#define TOMBSTONE_CHECK_FIELDS (FIELD_BIT(FIELD_KIND) | FIELD_BIT(FIELD_DOCUMENT))

void tombstone_check_add_record(struct tombstone_check *check, const struct event *record);

/* Adds the ranges that `other` has seen listed. */
void tombstone_check_add_listed(struct tombstone_check *check, const struct tombstone_check *other);

/* The first removed record that no record of the right kind lists, or UINT64_MAX. */
uint64_t tombstone_check_first_unlisted(struct tombstone_check *check);

/* How many records are listed as removed but have no tombstone. */
uint64_t tombstone_check_lingering(struct tombstone_check *check);
