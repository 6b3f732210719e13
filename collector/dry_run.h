/* A dry run: finds out what would be stored, and writes nothing. */
#pragma once

#include "collector/intake.h"
#include "store/store.h"

struct dry_run_findings {
    uint64_t accepted, duplicates;
    uint64_t with_principal, with_task, with_resource; /* counted before attribution */
    uint64_t spans; /* that are not actions; the with_ counts leave them out */
};

/* Called for each event that would be stored, which is borrowed for the call. */
typedef void dry_run_visitor(const struct event *event, void *context);

typedef struct dry_run DryRun;

/* Borrows the store, which is NULL where there is no log yet. `visit` may be NULL. */
struct dry_run *dry_run_new(struct store *store, dry_run_visitor *visit, void *context);
void dry_run_free(struct dry_run *dry_run);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(DryRun, dry_run_free)

/* Counts a batch from an intake as if the earlier ones had been stored. */
MUST_CHECK bool dry_run_add(struct dry_run *dry_run, struct batch *batch, GError **error);

struct dry_run_findings dry_run_findings(const struct dry_run *dry_run);
