#include "cli/args.h"
#include "report/admin/status_report.h"
#include "report/output.h"
#include "store/catalog/catalog.h"
#include "store/removal/removal.h"
#include "store/repair.h"

static enum status run_reindex(struct output *out, const struct args *args, GError **error)
{
    const char *folder = args_log_folder(args);
    g_autoptr(Store) store = store_open(folder, STORE_WRITE_EXISTING, error);
    if (!store || !store_repair_summaries(store, error) || !store_reindex(store, error) ||
        !store_repair_checkpoint_file(store, error))
        return failure();
    g_autoptr(Snapshot) snapshot = snapshot_new(store, error);
    g_autoptr(Catalog) catalog = snapshot ? catalog_open(snapshot, error) : NULL;
    if (!catalog)
        return failure();

    reindex_print(out, snapshot_size(snapshot), args_has(args, "json"));
    return STATUS_OK;
}

const struct command reindex_command = {
    .name = "reindex",
    .group = GROUP_PROVE,
    .summary = "Build the index, the block summaries and the catalog again",
    .examples = "aalog reindex\n",
    .details = "No record, hash or checkpoint changes. The log may be in use meanwhile.\n",
    .flags = { json_flags },
    .run = run_reindex,
};
