#include "retention/prune.h"
#include "cli/flags/decision_flags.h"
#include "cli/flags/log_flags.h"
#include "collector/config.h"
#include "report/admin/prune_report.h"
#include "report/output.h"

static bool read_before(const struct args *args, int64_t *before, GError **error)
{
    if (!args_has(args, "before"))
        return fail(error, ERROR_USAGE, "say what is old with --before, such as --before 365d");
    return read_time(args, "before", before, error);
}

static enum status run_prune(struct output *out, const struct args *args, GError **error)
{
    struct prune_request request = { .force = args_has(args, "force"),
                                     .dry_run = args_has(args, "dry-run"),
                                     .author = read_author(args) };
    if (!read_before(args, &request.before, error))
        return failure();
    g_autoptr(Config) config = config_load(args_text(args, "config"), args_log_folder(args), error);
    if (!config)
        return failure();
    request.sinks = config->sinks;

    g_auto(PruneResult) result = { 0 };
    const bool ran = prune_on_request(&result, args_log_folder(args), &request, error);
    prune_warn_of_sinks(out, result.sinks_behind, request.force);
    if (!ran)
        return failure();
    if (result.refused) {
        print_diagnostic(out, "nothing was pruned: forward those records first, or use --force");
        return STATUS_FINDING;
    }
    prune_print(out, &result.plan, request.dry_run, args_has(args, "json"));
    return STATUS_OK;
}

static const struct flag prune_flags[] = {
    { "before", "TIME", "Remove what the log received before then: a date, or an age like 90d",
      false },
    { "dry-run", NULL, "Only say what would go", false },
    { "force", NULL, "Also remove records that a sink has not taken", false },
    { "by", "NAME", "Who is pruning", false },
    { "config", "FILE", "Read the sinks from this file, not the log's " CONFIG_FILE, false },
    { 0 },
};

const struct command prune_command = {
    .name = "prune",
    .group = GROUP_PROVE,
    .summary = "Remove old records, and keep the proofs of the others",
    .examples = "aalog prune --before 365d --dry-run\n"
                "aalog prune --before 2026-01-01\n",
    .details = "It keeps the log's own records, those under a hold, and running tasks.\n"
               "It exits 1, and removes nothing, if a sink has not taken what would go.\n",
    .flags = { prune_flags, json_flags },
    .decides_removal = true,
    .run = run_prune,
};
