#include "cli/admin_changes.h"
#include "cli/flags/cutoff_flag.h"
#include "cli/flags/decision_flags.h"
#include "collector/admin/retention_minimum.h"
#include "collector/folder_removal.h"
#include "collector/served_config.h"

static bool read_before(const struct args *args, struct cutoff *cutoff, GError **error)
{
    if (!args_has(args, "before"))
        return fail(error, ERROR_USAGE, "say what is old with --before, such as --before 365d");
    return read_cutoff(args, "before", cutoff, error);
}

static enum status run_prune(struct output *out, const struct args *args, GError **error)
{
    struct prune_request request = { .force = args_has(args, "force"),
                                     .dry_run = args_has(args, "dry-run"),
                                     .author = read_author(args) };
    g_autoptr(Config) config =
        read_before(args, &request.cutoff, error)
            ? served_config_load(args_text(args, "config"), args_log_folder(args), error)
            : NULL;
    if (!config || !retention_minimum(args_log_folder(args), NULL, config, &request.minimum, error))
        return failure();
    if (!request.dry_run)
        record_admin_changes(out, args, NULL);
    request.sinks = config->sinks;

    g_auto(FolderPrune) pruned = { 0 };
    const bool ran = folder_prune(&pruned, args_log_folder(args), &request, error);
    if (ran || pruned.log.done)
        prune_print(out, &pruned, &request, args_has(args, "json"));
    if (!ran)
        return refusal_or_failure(out, error);
    return pruned.log.refused || pruned.outbox.refused ? STATUS_FINDING : STATUS_OK;
}

static const struct flag prune_flags[] = {
    { "before", "TIME", "Remove what the log received before then: a date, or an age like 90d",
      false },
    { "dry-run", NULL, "Only say what would go", false },
    { "force", NULL, "Also remove what a sink has not taken, and obey a time in the future",
      false },
    { "by", "NAME", "Who is pruning", false },
    { "config", "FILE", "Read the sinks from this file (default: the one that serve last used)",
      false },
    { 0 },
};

const struct command prune_command = {
    .name = "prune",
    .group = GROUP_PROVE,
    .summary = "Remove old records, and keep the proofs of the others",
    .examples = "aalog prune --before 365d --dry-run\n"
                "aalog prune --before 2026-01-01\n",
    .details =
        "It keeps the log's own records, those under a hold, and running tasks. It never\n"
        "removes what waits in a harness's outbox or a shipper's spool.\n"
        "It exits 1, and removes nothing, if a sink has not taken what would go, or if\n"
        "the clock or a hold is in doubt. It does the same, whatever the flags, if a record\n"
        "is younger than [retention] minimum.\n",
    .flags = { prune_flags, json_flags },
    .decides_removal = true,
    .run = run_prune,
};
