#include "cli/admin_changes.h"
#include "cli/flags/decision_flags.h"
#include "cli/flags/log_flags.h"
#include "query/author.h"
#include "report/admin/hold_report.h"
#include "retention/hold_writer.h"
#include "retention/holds.h"

#include <inttypes.h>

static enum status run_add(struct output *out, const struct args *args, GError **error)
{
    struct hold_request request = {
        .principal = args_text(args, "principal"),
        .task = args_text(args, "task"),
        .period = ALL_TIME,
        .author = read_author(args),
    };
    uint64_t id = 0;
    g_autofree char *unknown = NULL;
    record_admin_changes(out, args, NULL);
    if (!read_period(args, &request.period, error) ||
        !hold_place(args_log_folder(args), &request, &id, &unknown, error))
        return failure();
    if (unknown)
        print_diagnostic(out, "warning: the log has no record of the %s \"%s\" yet",
                         request.task ? "task" : "principal", unknown);
    hold_note_period(out, request.period);
    hold_print_placed(out, id, args_has(args, "json"));
    return STATUS_OK;
}

static enum status run_list(struct output *out, const struct args *args, GError **error)
{
    g_autoptr(Store) store = store_open(args_log_folder(args), STORE_READ, error);
    g_autoptr(Snapshot) snapshot = store ? snapshot_new(store, error) : NULL;
    g_autoptr(RecordSource) source = snapshot ? record_source_from_snapshot(snapshot) : NULL;
    g_autoptr(GArray) holds = source ? holds_in_force(source, error) : NULL;
    if (!holds)
        return failure();
    holds_print(out, holds, args_has(args, "json"));
    if (holds->len == 0)
        print_diagnostic(out, "no holds in %s", args_log_folder(args));
    return STATUS_OK;
}

static enum status run_release(struct output *out, const struct args *args, GError **error)
{
    const struct author author = read_author(args);
    uint64_t id = 0;
    if (!hold_release(args_log_folder(args), args_operands(args)[0], &author, &id, error))
        return failure();
    print_line(out, STYLE_PLAIN, "Released hold %" PRIu64, id);
    return STATUS_OK;
}

static const struct flag subject_flags[] = {
    { "principal", "NAME", "All that was done for them or names them, under any alias", false },
    { "task", "ID", "A task and the tasks below it", false },
    { "since", "TIME", "Events from then on; of the principal, if one is given", false },
    { "until", "TIME", "Events before then, likewise", false },
    { 0 },
};

static const struct flag reason_flags[] = {
    { "why", "TEXT", "The reason. It stays in the log for good, so name a case, not a person",
      false },
    { "by", "NAME", "Who decided", false },
    { 0 },
};

const struct command hold_command = {
    .name = "hold",
    .group = GROUP_PROVE,
    .summary = "Protect a principal, a task or a period from prune and erase",
    .examples = "aalog hold --principal alice@example.com --why 'case 2026-114'\n"
                "aalog hold --since 2026-03-01 --until 2026-03-08 --why 'incident 88'\n",
    .details = "A hold covers later records too, until \"aalog hold release\".\n",
    .flags = { subject_flags, reason_flags, json_flags },
    .decides_removal = true,
    .run = run_add,
};

const struct command hold_add_command = {
    .name = "hold add",
    .group = GROUP_PROVE,
    .summary = "The same as hold",
    .examples = "aalog hold add --task t-17 --why 'incident 88'\n",
    .flags = { subject_flags, reason_flags, json_flags },
    .decides_removal = true,
    .run = run_add,
};

const struct command hold_list_command = {
    .name = "hold list",
    .group = GROUP_PROVE,
    .summary = "List the holds in force",
    .examples = "aalog hold list\n",
    .flags = { json_flags },
    .run = run_list,
};

const struct command hold_release_command = {
    .name = "hold release",
    .group = GROUP_PROVE,
    .summary = "End a hold",
    .operands = "ID",
    .min_operands = 1,
    .max_operands = 1,
    .examples = "aalog hold release 4711 --why 'case closed'\n",
    .flags = { reason_flags },
    .run = run_release,
};
