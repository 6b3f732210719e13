#include "report/damage_report.h"

#include "report/output.h"

#include <inttypes.h>

static bool skipping_allowed;
static GHashTable *warned; /* the first index of each block */

static void warn_once(uint64_t first, uint64_t count, const GError *cause)
{
    if (!warned)
        warned = g_hash_table_new(NULL, NULL);
    if (g_hash_table_add(warned, GSIZE_TO_POINTER(first)))
        print_diagnostic("warning: records %" PRIu64 " to %" PRIu64 " are left out, so this answer "
                         "and its attribution are incomplete: %s",
                         first, first + count - 1, cause->message);
}

void damage_allow(bool allowed)
{
    skipping_allowed = allowed;
}

void damage_watch(struct snapshot *snapshot)
{
    if (skipping_allowed)
        snapshot_skip_damage(snapshot, warn_once);
}

bool damage_was_skipped(void)
{
    return warned != NULL;
}
