/* A bundle is JSON Lines: a header with a signed checkpoint, and then every leaf of its tree once,
 * in order, either as a record or inside a hash (see proof_line.h). So one pass rebuilds the root.
 */
#pragma once

#include "store/proof/note.h"
#include "store/proof/proof_line.h"
#include "store/removal/record_ranges.h"
#include "store/snapshot.h"

/* Appends the header line, with no line end. A non-empty `range` claims that the bundle leaves out
 * no record in it. */
void bundle_header_append(GString *out, const char *note, struct record_range range);

/* Which records of a snapshot to show. */
typedef struct picks Picks;

struct picks *picks_new(uint64_t size);
void picks_free(struct picks *picks);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Picks, picks_free)

void picks_add(struct picks *picks, uint64_t index);
bool picks_are_empty(const struct picks *picks);

/* picks_add() as a record_visitor. */
enum visit pick_record(struct event *record, void *picks, GError **error);

/* Picks every record between the first and the last pick, and the log.erase and log.prune records
 * that account for the tombstones in that range. */
MUST_CHECK bool picks_make_unbroken(struct picks *picks, struct snapshot *snapshot, GError **error);

/* `print` gets each line with its line end. */
MUST_CHECK bool bundle_write(struct snapshot *snapshot, const struct picks *picks,
                             void (*print)(const void *bytes, size_t size, void *context),
                             void *context, GError **error);

/* A bundle being checked. Every refusal is ERROR_INPUT, and nothing is proved before
 * bundle_check_finish() succeeds. */
struct bundle_check {
    char *note; /* the caller verifies it */
    struct record_range range;
    uint64_t records, erased, pruned;
    struct tree tree;
    /* Arrays of struct record_range: the stubs seen, and what log.erase and log.prune records
     * list. */
    GArray *erased_stubs, *pruned_stubs, *erasures, *removals;
};

typedef struct bundle_check BundleCheck;

void bundle_check_clear(struct bundle_check *check);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(BundleCheck, bundle_check_clear)

/* Start with a zeroed check. Lines come without their ends. */
MUST_CHECK bool bundle_check_start(struct bundle_check *check, const GString *header,
                                   GError **error);
MUST_CHECK bool bundle_check_line(struct bundle_check *check, const GString *text, GError **error);
MUST_CHECK bool bundle_check_finish(struct bundle_check *check, const struct checkpoint *checkpoint,
                                    GError **error);

static inline bool record_range_has(struct record_range range, uint64_t index)
{
    return index >= range.first && index - range.first < range.count;
}
