#include "review/review.h"

#include "cli/output.h"
#include "cli/reading.h"
#include "cli/review_report.h"

/* Those on the command line, or else all. */
static GPtrArray *choose_names(const struct args *args, const struct registry *registry)
{
    const char *const *operands = args_operands(args);
    if (!operands[0])
        return registry_names(registry);
    GPtrArray *names = g_ptr_array_new();
    for (; *operands; operands++)
        g_ptr_array_add(names, (char *)*operands);
    return names;
}

static enum status run_review(const struct args *args, GError **error)
{
    struct review_options options = { .min_runs = 30, .min_days = 7 };
    g_auto(Reading) reading = { 0 };
    if (!args_number(args, "min-runs", &options.min_runs, error) ||
        !args_number(args, "min-days", &options.min_days, error) ||
        !reading_open(&reading, args, error))
        return failure();
    g_autoptr(Registry) registry = registry_load(reading.source, error);
    if (!registry)
        return failure();
    g_autoptr(GPtrArray) names = choose_names(args, registry);
    g_autoptr(GPtrArray) usages = usage_gather(reading.history, registry, names, error);
    if (!usages)
        return failure();

    for (guint i = 0; i < usages->len; i++) {
        g_autoptr(Review) review = review_new(usages->pdata[i], usages, options);
        if (args_has(args, "json")) {
            g_autoptr(json_t) result = review_json(review);
            print_json(result);
            continue;
        }
        if (i > 0)
            print_line(STYLE_PLAIN, "%s", "");
        print_review(review);
    }
    if (usages->len == 0)
        print_diagnostic("nothing to review in %s; \"aalog template add\" registers a template",
                         args_log_folder(args));
    return STATUS_OK;
}

static const struct flag review_flags[] = {
    { .name = "min-runs",
      .value = "N",
      .help = "Successful runs that must have done without a grant (default 30)" },
    { .name = "min-days",
      .value = "N",
      .help = "Days from the first of those runs to the last (default 7)" },
    { 0 },
};

COMMAND(review) = {
    .name = "review",
    .group = GROUP_REVIEW,
    .summary = "Propose changes to templates, from what their runs did",
    .operands = "[TEMPLATE...]",
    .max_operands = MANY,
    .examples = "aalog review\n"
                "aalog review nightly-reconciliation --json | jq .proposed_template\n",
    .details = "Proposes to revoke grants that no run used, and to grant eligible requests that 5\n"
               "runs were denied, on 3 days unless --min-days is 0. It changes nothing.\n",
    .flags = { review_flags, json_flags },
    .run = run_review,
};
