#include "store/backup.h"
#include "cli/args.h"
#include "cli/crash.h"
#include "collector/restore.h"
#include "report/admin/copy_report.h"
#include "report/output.h"

#include <unistd.h>

static bool begin_copy(const char *from, const char *to, GError **error)
{
    crash_is_finding(STDERR_FILENO, "aalog: nothing was copied: " CRASH_CAUSE "\n");
    return (*from && *to) || fail(error, ERROR_USAGE, "the name of a folder cannot be empty");
}

static enum status damage_or_failure(struct output *out, const char *from, GError **error)
{
    if (!error_is(*error, ERROR_DAMAGED))
        return failure();
    print_diagnostic(out, "nothing was copied, since %s does not verify: %s", from,
                     (*error)->message);
    g_clear_error(error);
    return STATUS_FINDING;
}

static enum status run_backup(struct output *out, const struct args *args, GError **error)
{
    const char *from = args_log_folder(args), *to = args_operands(args)[0];
    g_autoptr(Store) store =
        begin_copy(from, to, error) ? store_open(from, STORE_READ, error) : NULL;
    struct verification result = { 0 };
    if (!store || !store_backup(store, to, &result, error))
        return damage_or_failure(out, from, error);
    backup_print(out, result.records, to, args_has(args, "json"));
    return STATUS_OK;
}

static enum status run_restore(struct output *out, const struct args *args, GError **error)
{
    const struct restore_request request = { args_operands(args)[0], args_log_folder(args),
                                             args_text(args, "previous"), args_has(args, "as-is") };
    if (request.previous && request.as_is) {
        fail(error, ERROR_USAGE, "--previous and --as-is do not go together");
        return failure();
    }
    struct verification result = { 0 };
    g_auto(Carried) carried = { 0 };
    g_autoptr(GPtrArray) passed_over = g_ptr_array_new_with_free_func(g_free);
    if (!begin_copy(request.backup, request.destination, error) ||
        !restore_backup(&request, &result, &carried, passed_over, error))
        return damage_or_failure(out, request.backup, error);
    restore_print(out, result.records, request.destination, &carried, args_has(args, "json"));
    if (!request.as_is)
        restore_warn(out, &carried, passed_over);
    return STATUS_OK;
}

static const struct flag restore_flags[] = {
    { "previous", "DIR", "The log that this replaces, if that is not found or not sure", false },
    { "as-is", NULL, "Carry nothing over from the log that this replaces", false },
    { 0 },
};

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
    .details = "The log's folder must be absent or empty, so stop its writers and move it aside.\n"
               "Later erasures, holds, templates, keys and revocations are carried over from it.\n"
               "The status is 1, and nothing is copied, if the backup does not verify.\n",
    .flags = { restore_flags, json_flags },
    .run = run_restore,
};
