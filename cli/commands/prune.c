#include "retention/prune.h"
#include "query/author.h"
#include "query/filter/when.h"
#include "report/output.h"

static bool read_before(const struct args *args, int64_t *before, GError **error)
{
    const char *text = args_text(args, "before");
    if (!text)
        return fail(error, ERROR_USAGE, "say what is old with --before, such as --before 365d");
    return when_parse(text, g_get_real_time(), before, error) || fail_within(error, "--before ");
}

static void report_sinks(json_t *behind, bool forced)
{
    const char *sink = NULL;
    const json_t *next = NULL;
    json_object_foreach(behind, sink, next)
        print_diagnostic("%sthe sink %s has not taken the records from #%" JSON_INTEGER_FORMAT
                         " on",
                         forced ? "warning: " : "", sink, json_integer_value(next));
}

static void report_kept(uint64_t count, const char *reason)
{
    if (count > 0)
        print_line(STYLE_QUIET, "Kept %s %s", format_plural(count, "record").text, reason);
}

static void report(const struct pruning *plan, const struct args *args)
{
    const uint64_t total = spans_total(plan->spans);
    const bool dry = args_has(args, "dry-run");
    if (args_has(args, "json")) {
        g_autoptr(json_t) result =
            json_pack("{sI sb s{sI sI sI}}", "pruned", (json_int_t)total, "dry_run", dry, "kept",
                      "log", (json_int_t)plan->kept_log, "held", (json_int_t)plan->kept_held,
                      "running", (json_int_t)plan->kept_running);
        print_json(result);
        return;
    }
    print_line(STYLE_PLAIN, "%s %s received before %s", dry ? "Would prune" : "Pruned",
               format_plural(total, "record").text, format_time(plan->before).text);
    report_kept(plan->kept_held, "under a hold");
    report_kept(plan->kept_running, "of running tasks");
    report_kept(plan->kept_log, "of the log's own");
}

static enum status prune(struct locked_log *log, const struct pruning *plan,
                         const struct config *config, const struct args *args, GError **error)
{
    g_autoptr(json_t) behind = retention_sinks_behind(log->store, config, plan, error);
    if (!behind)
        return failure();
    report_sinks(behind, args_has(args, "force"));
    if (json_object_size(behind) > 0 && !args_has(args, "force")) {
        print_diagnostic("nothing was pruned: forward those records first, or use --force");
        return STATUS_FINDING;
    }
    g_autoptr(json_t) facts = author_new(log->redactor, args, args_text(args, "by"));
    if (json_object_size(behind) > 0)
        json_object_set(facts, "forced_past", behind);
    if (!args_has(args, "dry-run") && !retention_prune(log, plan, facts, true, error))
        return failure();
    report(plan, args);
    return STATUS_OK;
}

static enum status run_prune(const struct args *args, GError **error)
{
    const char *folder = args_log_folder(args);
    int64_t before = 0;
    if (!read_before(args, &before, error))
        return failure();
    const enum store_mode mode = args_has(args, "dry-run") ? STORE_READ : STORE_WRITE_EXISTING;
    g_autoptr(Config) config = config_load(args_text(args, "config"), folder, error);
    g_autoptr(Store) store = config ? store_open(folder, mode, error) : NULL;
    g_auto(LockedLog) log = { 0 };
    g_auto(Pruning) plan = { 0 };
    if (!store || !locked_log_open(&log, store, error) ||
        !pruning_plan(&plan, log.history, redactor_digester(log.redactor), before, error))
        return failure();
    return prune(&log, &plan, config, args, error);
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
    .run = run_prune,
};
