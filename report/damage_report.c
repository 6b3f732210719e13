#include "report/damage_report.h"

#include <inttypes.h>

void damage_warn(struct output *out, uint64_t first, uint64_t count, const char *cause)
{
    if (!out->damaged_blocks)
        out->damaged_blocks = g_hash_table_new(NULL, NULL);
    if (g_hash_table_add(out->damaged_blocks, GSIZE_TO_POINTER(first)))
        print_diagnostic(out,
                         "warning: records %" PRIu64 " to %" PRIu64 " are left out, so this answer "
                         "and its attribution are incomplete: %s",
                         first, first + count - 1, cause);
}

bool damage_was_skipped(const struct output *out)
{
    return out->damaged_blocks != NULL;
}
