#include "store/backup.h"
#include "cli/args.h"
#include "cli/crash.h"
#include "report/admin/status_report.h"
#include "report/output.h"

#include <unistd.h>

static enum status copy_log(struct output *out, const struct args *args, const char *from,
                            const char *to, GError **error)
{
    if (!*from || !*to) {
        fail(error, ERROR_USAGE, "the name of a folder cannot be empty");
        return failure();
    }
    crash_is_finding(STDERR_FILENO, "aalog: nothing was copied: " CRASH_CAUSE "\n");
    g_autoptr(Store) store = store_open(from, STORE_READ, error);
    struct verification result = { 0 };
    if (!store || !store_copy(store, to, &(struct anchors){ 0 }, &result, error)) {
        if (!error_is(*error, ERROR_DAMAGED))
            return failure();
        print_diagnostic(out, "nothing was copied, since %s does not verify: %s", from,
                         (*error)->message);
        g_clear_error(error);
        return STATUS_FINDING;
    }
    copy_print(out, result.records, to, args_has(args, "json"));
    return STATUS_OK;
}

static enum status run_backup(struct output *out, const struct args *args, GError **error)
{
    return copy_log(out, args, args_log_folder(args), args_operands(args)[0], error);
}

static enum status run_restore(struct output *out, const struct args *args, GError **error)
{
    return copy_log(out, args, args_operands(args)[0], args_log_folder(args), error);
}

const struct command backup_command = {
    .name = "backup",
    .group = GROUP_PROVE,
    .summary = "Copy the log, even while it is written, to a new folder",
    .operands = "DIR",
    .min_operands = 1,
    .max_operands = 1,
    .examples = "aalog backup /backups/monday\n",
    .details = "The copy is a log, with the keys, tokens and settings of this one: guard it.\n"
               "The status is 1, and nothing is copied, if the log does not verify.\n",
    .flags = { json_flags },
    .run = run_backup,
};

const struct command restore_command = {
    .name = "restore",
    .group = GROUP_PROVE,
    .summary = "Verify a backup, and make it the log",
    .operands = "BACKUP",
    .min_operands = 1,
    .max_operands = 1,
    .examples = "aalog restore /backups/monday --log /var/lib/aalog\n",
    .details = "The log's folder must be absent or empty.\n"
               "The status is 1, and nothing is copied, if the backup does not verify.\n",
    .flags = { json_flags },
    .run = run_restore,
};
