#include "base/phrase.h"
#include "cli/args.h"
#include "report/admin/status_report.h"
#include "report/output.h"
#include "store/catalog/catalog.h"
#include "store/removal/removal.h"
#include "store/repair.h"

static bool repair_from(struct output *out, struct store *store, const char *folder, GError **error)
{
    g_autoptr(Store) backup = store_open(folder, STORE_READ, error);
    uint64_t blocks = 0;
    if (!backup || !store_repair_blocks(store, backup, &blocks, error))
        return fail_within(error, "nothing was repaired: ");
    print_diagnostic(out, "took %s from the backup", format_plural(blocks, "damaged block").text);
    return true;
}

static enum status run_reindex(struct output *out, const struct args *args, GError **error)
{
    const char *folder = args_log_folder(args);
    g_autoptr(Store) store = store_open(folder, STORE_WRITE_EXISTING, error);
    const char *backup = args_text(args, "backup");
    if (!store || !store_repair_summaries(store, error) ||
        (backup && !repair_from(out, store, backup, error)) || !store_reindex(store, error) ||
        !store_repair_checkpoint_file(store, error))
        return failure();
    g_autoptr(Snapshot) snapshot = snapshot_new(store, error);
    g_autoptr(Catalog) catalog = snapshot ? catalog_open(snapshot, error) : NULL;
    if (!catalog)
        return failure();

    reindex_print(out, snapshot_size(snapshot), args_has(args, "json"));
    return STATUS_OK;
}

static const struct flag reindex_flags[] = {
    { "backup", "DIR", "First replace each damaged block with this backup's", false },
    { 0 },
};

const struct command reindex_command = {
    .name = "reindex",
    .group = GROUP_PROVE,
    .summary = "Build the index, the block summaries and the catalog again",
    .examples = "aalog reindex\n"
                "aalog reindex --backup /backups/monday\n",
    .details = "No record, hash or checkpoint changes. The log may be in use meanwhile.\n",
    .flags = { reindex_flags, json_flags },
    .run = run_reindex,
};
