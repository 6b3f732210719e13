/* The log as of one commit. A snapshot holds no transaction open, so a slow reader costs the
 * writers nothing. It belongs to one thread, and must not outlive its store. */
#pragma once

#include "store/proof/tree.h"
#include "store/removal/tombstone.h"
#include "store/selection.h"
#include "store/store.h"

typedef struct snapshot Snapshot;

MUST_CHECK struct snapshot *snapshot_new(struct store *store, GError **error);
void snapshot_free(struct snapshot *snapshot);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Snapshot, snapshot_free)

/* Moves on to the latest commit, reading only what is new. It suits a plain snapshot with no open
 * record source. After a failure, or once its generation has changed, take a new one. */
MUST_CHECK bool snapshot_advance(struct snapshot *snapshot, GError **error);

/* From now on the snapshot relies on nothing derived: no index, block summary or catalog file. A
 * block that changes between two reads is damage. Call verify_log() next, before any scan; all
 * later answers then come from the bytes that it checked. */
void snapshot_start_verifying(struct snapshot *snapshot);
bool snapshot_is_verifying(const struct snapshot *snapshot);

/* Its catalog is then built from the records, and the folder's is neither read nor written. That is
 * so for a verifying snapshot too. */
void snapshot_use_private_catalog(struct snapshot *snapshot);
bool snapshot_has_private_catalog(const struct snapshot *snapshot);

/* From now on its catalog reads a few new records itself, and leaves the file as it is. That saves
 * two syncs where a catalog is opened after nearly every commit. */
void snapshot_let_catalog_lag(struct snapshot *snapshot);

/* A prune or an erasure rewrites blocks in place, so scans do not show what it has removed since
 * the snapshot was taken. From now on they fail instead, as they must where they make an answer. */
void snapshot_refuse_removals(struct snapshot *snapshot);

typedef void damage_listener(uint64_t first, uint64_t count, const GError *cause, void *context);

/* From now on scans leave out the records of a damaged block, and tell the listener each time. Use
 * it only for output that a person reads: nothing may be decided or stored from an incomplete scan.
 * A verifying snapshot still fails. */
void snapshot_skip_damage(struct snapshot *snapshot, damage_listener *listener, void *context);

/* Increases whenever a scan leaves out a block. */
uint64_t snapshot_skips(const struct snapshot *snapshot);

struct store *snapshot_store(const struct snapshot *snapshot);
uint64_t snapshot_size(const struct snapshot *snapshot);

/* These strings last as long as the snapshot. */
const char *snapshot_origin(const struct snapshot *snapshot);
const char *snapshot_verifier_key(const struct snapshot *snapshot);
const char *snapshot_checkpoint(const struct snapshot *snapshot);

/* Visits the selected records in log order. Selecting by task, parent_task, principal, actor,
 * credential, template, resource, trace_id, kind or time skips the blocks that cannot match. */
MUST_CHECK bool snapshot_scan(struct snapshot *snapshot, const struct selection *selection,
                              record_visitor *visit, void *context, GError **error);

/* The same, as a log_scanner whose log is a snapshot. */
log_scanner snapshot_scanner;

/* The root that the log had with `size` records, which is at most the snapshot's size. It is
 * ERROR_INPUT if that ends inside a pruned run and can no longer be computed. */
MUST_CHECK bool snapshot_root_at(struct snapshot *snapshot, uint64_t size, struct hash *root,
                                 GError **error);

/* The `root` of a `struct subtrees` whose context is a snapshot. It fails likewise. */
MUST_CHECK bool snapshot_subtree_root(uint64_t first, unsigned level, struct hash *root,
                                      void *snapshot, GError **error);

/* Increases whenever records have been removed. */
uint64_t snapshot_generation(const struct snapshot *snapshot);

/* What ties a record to its log. */
struct record_hashes {
    const char *origin;
    const GString *canonical;
    struct hash leaf;
    struct hash chain;
};

typedef enum visit hashed_visitor(struct event *record, const struct record_hashes *hashes,
                                  void *context, GError **error);

/* As snapshot_scan(), with every field and the record's hashes. It hashes each block that it
 * touches, and fails with ERROR_DAMAGED, before visiting any of a block, if that gives another
 * chain than was stored. */
MUST_CHECK bool snapshot_scan_hashed(struct snapshot *snapshot, const struct selection *selection,
                                     hashed_visitor *visit, void *context, GError **error);

typedef enum visit tombstone_visitor(const struct tombstone *tombstone, void *context,
                                     GError **error);

/* Scans skip removed records. This visits every record and every tombstone from `first` to `end`,
 * in order, with the checks of snapshot_scan_hashed(). A pruned run is one tombstone, which may
 * extend outside the range. */
MUST_CHECK bool snapshot_walk(struct snapshot *snapshot, uint64_t first, uint64_t end,
                              hashed_visitor *visit, tombstone_visitor *on_tombstone, void *context,
                              GError **error);
