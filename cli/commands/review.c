#include "base/hash_table.h"
#include "base/phrase.h"
#include "cli/flags/decision_flags.h"
#include "cli/flags/log_flags.h"
#include "cli/flags/page_file.h"
#include "cli/flags/tls_flags.h"
#include "exporters/ocsf_review.h"
#include "report/output.h"
#include "report/review/overview_report.h"
#include "report/review/review_markdown.h"
#include "report/review/review_report.h"
#include "report/web/review_page.h"
#include "review/overview.h"
#include "review/proposed_files.h"

#include <inttypes.h>

static struct review_context *open_review_context(struct output *out, struct log_reader *reader,
                                                  const struct args *args, GError **error)
{
    if (!open_log(out, reader, args, error))
        return NULL;
    if (args_has(args, "cluster"))
        return review_context_for_cluster(reader, error);
    const uint64_t records = snapshot_size(reader->snapshot);
    uint64_t size = records;
    if (!args_number(args, "at", &size, error))
        return NULL;
    if (size > records) {
        fail(error, ERROR_USAGE, "--at %" PRIu64 " is past the end: the log has %s", size,
             format_plural(records, "record").text);
        return NULL;
    }
    struct review_context *context = review_context_new(reader, size, error);
    if (context)
        context->log_folder = args_text(args, "log");
    return context;
}

static void print_findings(struct output *out, const GPtrArray *reviews)
{
    for (guint i = 0; i < reviews->len; i++) {
        g_autoptr(json_t) result = review_json(reviews->pdata[i]);
        g_autoptr(json_t) findings = ocsf_review_findings(result, g_get_real_time());
        for (size_t j = 0; j < json_array_size(findings); j++)
            print_json(out, json_array_get(findings, j));
    }
}

static bool check_overview(const struct args *args, GError **error)
{
    static const char *const others[] = { "write", "html", "markdown", "format" };
    if (!args_has(args, "overview"))
        return !args_has(args, "csv") || fail(error, ERROR_USAGE, "--csv needs --overview");
    for (size_t i = 0; i < G_N_ELEMENTS(others); i++)
        if (args_has(args, others[i]))
            return fail(error, ERROR_USAGE,
                        "--overview prints a table, --json or --csv, and takes no --%s", others[i]);
    return !args_has(args, "csv") || !args_has(args, "json") ||
           fail(error, ERROR_USAGE, "choose one of --json and --csv");
}

/* At most one format can be printed. */
static bool check_formats(const struct args *args, GError **error)
{
    const char *format = args_text(args, "format");
    if (format && !g_str_equal(format, "ocsf"))
        return fail(error, ERROR_USAGE, "--format takes ocsf, not \"%s\"", format);
    const int formats = args_has(args, "json") + args_has(args, "markdown") + (format != NULL) +
                        page_is_stdout(args_text(args, "html"));
    return formats <= 1 ||
           fail(error, ERROR_USAGE, "give only one of --json, --markdown, --format and --html -");
}

static bool write_templates(struct output *out, const json_t *results,
                            const struct registry *registry, const char *folder, GError **error)
{
    g_autoptr(GPtrArray) written = g_ptr_array_new_with_free_func(g_free);
    const bool wrote_all = proposed_files_write(results, registry, folder, written, error);
    for (guint i = 0; i < written->len; i++)
        print_diagnostic(out, "wrote %s", (const char *)written->pdata[i]);
    if (wrote_all && written->len == 0)
        print_diagnostic(out, "wrote nothing to %s: no proposal is ready to apply", folder);
    return wrote_all;
}

/* The formats that need all the results at once: template files, a page, and Markdown. */
static bool write_documents(struct output *out, const struct args *args,
                            const struct review_context *context, const GPtrArray *reviews,
                            GError **error)
{
    const char *page = args_text(args, "html");
    const char *folder = args_text(args, "write");
    if (!page && !folder && !args_has(args, "markdown"))
        return true;
    g_autoptr(json_t) results = json_array();
    for (guint i = 0; i < reviews->len; i++)
        json_array_append_new(results, review_json(reviews->pdata[i]));
    if (folder && !write_templates(out, results, context->registry, folder, error))
        return false;
    g_autoptr(GString) html = page ? review_page_new(out, results, args_text(args, "owner")) : NULL;
    if (html && !page_write(out, html, page, error))
        return false;
    if (args_has(args, "markdown")) {
        g_autofree char *text = review_markdown(out, results);
        print_string(out, text);
    }
    return true;
}

static void print_overview(struct output *out, const struct args *args, const GPtrArray *reviews,
                           GHashTable *unregistered)
{
    g_autoptr(json_t) rows = overview_json(reviews, unregistered);
    if (args_has(args, "csv"))
        overview_print_csv(out, rows);
    else if (!args_has(args, "json"))
        overview_print(out, rows);
    for (size_t i = 0; args_has(args, "json") && i < json_array_size(rows); i++)
        print_json(out, json_array_get(rows, i));
}

static void mention_unregistered(struct output *out, GHashTable *unregistered)
{
    g_autoptr(GPtrArray) names = string_map_sorted_keys(unregistered);
    if (names->len > 0)
        print_diagnostic(out, "not reviewed: runs name %s, such as \"%s\"; --overview lists each",
                         format_plural(names->len, "unregistered template").text,
                         (const char *)names->pdata[0]);
}

static enum status run_review(struct output *out, const struct args *args, GError **error)
{
    struct review_options options = DEFAULT_REVIEW_OPTIONS;
    if (!read_thresholds(args, &options, error) || !check_formats(args, error) ||
        !check_overview(args, error))
        return failure();
    const struct review_choice choice = { args_operands(args), args_text(args, "owner") };
    g_auto(LogReader) reader = { 0 };
    g_autoptr(ReviewContext) context = open_review_context(out, &reader, args, error);
    g_autoptr(GPtrArray) reviews =
        context ? review_context_review(context, choice, options, error) : NULL;
    const struct usages *usages = reviews ? review_context_usages(context, options, error) : NULL;
    if (!usages)
        return failure();
    GHashTable *unregistered = choice.names[0] || choice.owner ? NULL : usages->unregistered;
    if (!write_documents(out, args, context, reviews, error))
        return refusal_or_failure(out, error);
    if (args_has(args, "overview"))
        print_overview(out, args, reviews, unregistered);
    else if (args_has(args, "format"))
        print_findings(out, reviews);
    else if (!page_is_stdout(args_text(args, "html")) && !args_has(args, "markdown"))
        reviews_print(out, reviews, args_has(args, "json"));
    if (unregistered && !args_has(args, "overview"))
        mention_unregistered(out, unregistered);
    if (reviews->len == 0)
        print_diagnostic(out,
                         "nothing to review in %s; \"aalog template add\" registers a template",
                         args_has(args, "cluster") ? "the cluster" : args_log_folder(args));
    return STATUS_OK;
}

static const struct flag review_flags[] = {
    { "owner", "NAME", "Review only that owner's templates", false },
    { "overview", NULL, "Print a line for each template that is registered or that runs name",
      false },
    { "csv", NULL, "Print the overview as CSV that is safe to open in a spreadsheet", false },
    { "at", "SIZE", "Review the log as it was with that many records", false },
    { "write", "DIR", "Write the proposed templates there, for a pull request", false },
    { "html", "FILE", "Also write a self-contained page for the owners", false },
    { "markdown", NULL, "Print Markdown, for a pull request", false },
    { "format", "ocsf", "Print the proposals and the suspect runs as OCSF findings", false },
    { 0 },
};

const struct command review_command = {
    .name = "review",
    .group = GROUP_REVIEW,
    .summary = "Propose changes to templates, from what their runs did",
    .operands = "[TEMPLATE...]",
    .max_operands = MANY,
    .examples = "aalog review\n"
                "aalog review --overview --since 90d\n"
                "aalog review --owner finance-platform --html review.html\n"
                "aalog review --write templates --markdown\n",
    .details =
        "Proposes to revoke or narrow what no run needed, and to grant eligible requests\n"
        "whose denial goes with failure. It forecasts what that will break, and lists the runs\n"
        "that may have been attacked. It changes nothing in the log: \"aalog approve\" does.\n",
    .flags = { threshold_flags, review_flags, cluster_flags, tls_flags, json_flags },
    .run = run_review,
};
