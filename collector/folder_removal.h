/* Prunes and erases all that a folder holds: a log, a harness's outbox and a shipper's spool. Any
 * one of them will do. The log's holds bind the other two. */
#pragma once

#include "report/admin/prune_report.h"
#include "retention/erasure.h"

/* Start with `g_auto(FolderPrune) pruned = { 0 };`. It is ERROR_INPUT if a hold is in doubt, or the
 * cutoff is in the future. */
MUST_CHECK bool folder_prune(struct folder_prune *pruned, const char *folder,
                             const struct prune_request *request, GError **error);

typedef struct folder_prune FolderPrune;
void folder_prune_clear(struct folder_prune *pruned);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(FolderPrune, folder_prune_clear)

struct folder_erasure {
    const char *folder;
    const char *const *spools; /* other than the folder's own; ends in NULL */
    const char *aliases_path;
    /* Each place has its own digest key, and so needs a filter of its own. */
    bool (*add_conditions)(struct log_reader *reader, const void *context, GError **error);
    const void *context;
};

/* Selects in every place before it removes from any, so a refusal changes nothing. It then goes on
 * past a place that fails. Returns struct erasure_place, the log first; the caller unrefs it. */
MUST_CHECK GArray *folder_erase(const struct folder_erasure *where,
                                const struct erasure_request *request, GError **error);
