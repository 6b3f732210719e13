#include "cli/args.h"
#include "cli/flags/log_flags.h"
#include "collector/supervision/operations.h"
#include "report/admin/status_report.h"
#include "report/output.h"

static enum status run_status(struct output *out, const struct args *args, GError **error)
{
    g_autoptr(Store) store = store_open(args_log_folder(args), STORE_READ, error);
    g_auto(LogStatus) status = { 0 };
    if (!store || !log_status_read(&status, store, warn_of_damage, out, error))
        return failure();
    g_autoptr(json_t) operations = operations_read(store, status.sinks);
    status_print(out, &status, operations, args_has(args, "json"));
    return error_is(status.digest_key_error, ERROR_DAMAGED) ? STATUS_FINDING : STATUS_OK;
}

const struct command status_command = {
    .name = "status",
    .group = GROUP_PROVE,
    .summary = "Show the log's size, checkpoint, policy, sinks and what is failing",
    .examples = "aalog status\n",
    .details = "It reads little, and so is no check of the records: verify is.\n"
               "The status is 1 if digest.key is not the log's.\n",
    .flags = { json_flags },
    .run = run_status,
};
