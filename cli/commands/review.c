#include "cli/decision_flags.h"
#include "cli/log_flags.h"
#include "cli/tls_flags.h"
#include "exporters/ocsf_review.h"
#include "query/cluster/cluster.h"
#include "report/output.h"
#include "report/review/review_markdown.h"
#include "report/review/review_report.h"
#include "report/web/html.h"
#include "report/web/review_page.h"
#include "review/proposed_files.h"

#include <inttypes.h>

static struct review_context *open_cluster_review_context(const struct args *args,
                                                          struct log_reader *reader, GError **error)
{
    if (!log_reader_open(reader, args, error))
        return NULL;
    const GArray *logs = cluster_logs(reader->source);
    json_t *sizes = json_array();
    for (guint i = 0; i < logs->len; i++) {
        const struct cluster_log *log = &g_array_index(logs, struct cluster_log, i);
        json_array_append_new(
            sizes, json_pack("{ss sI}", "origin", log->origin, "size", (json_int_t)log->size));
    }
    return review_context_for_source(reader->source, json_pack("{so}", "logs", sizes), error);
}

static struct review_context *open_review_context(const struct args *args,
                                                  struct log_reader *reader, GError **error)
{
    reader->store = store_open(args_log_folder(args), STORE_READ, error);
    reader->snapshot = reader->store ? snapshot_new(reader->store, error) : NULL;
    struct snapshot *snapshot = reader->snapshot;
    if (!snapshot)
        return NULL;
    uint64_t size = snapshot_size(snapshot);
    if (!args_number(args, "at", &size, error))
        return NULL;
    if (size > snapshot_size(snapshot)) {
        fail(error, ERROR_USAGE, "--at %" PRIu64 " is past the end: the log has %s", size,
             format_plural(snapshot_size(snapshot), "record").text);
        return NULL;
    }
    return review_context_open(args, reader->store, snapshot, size, error);
}

static void print_reviews(const GPtrArray *reviews, bool as_json)
{
    for (guint i = 0; i < reviews->len; i++) {
        if (as_json) {
            g_autoptr(json_t) result = review_json(reviews->pdata[i]);
            print_json(result);
            continue;
        }
        if (i > 0)
            print_line(STYLE_PLAIN, "%s", "");
        review_print(reviews->pdata[i]);
    }
}

static void print_findings(const GPtrArray *reviews)
{
    for (guint i = 0; i < reviews->len; i++) {
        g_autoptr(json_t) result = review_json(reviews->pdata[i]);
        g_autoptr(json_t) findings = ocsf_review_findings(result, g_get_real_time());
        for (size_t j = 0; j < json_array_size(findings); j++)
            print_json(json_array_get(findings, j));
    }
}

/* At most one form can have stdout. */
static bool check_forms(const struct args *args, GError **error)
{
    const char *format = args_text(args, "format");
    if (format && !g_str_equal(format, "ocsf"))
        return fail(error, ERROR_USAGE, "--format takes ocsf, not \"%s\"", format);
    const int forms = args_has(args, "json") + args_has(args, "markdown") + (format != NULL) +
                      html_is_stdout(args_text(args, "html"));
    return forms <= 1 ||
           fail(error, ERROR_USAGE, "give only one of --json, --markdown, --format and --html -");
}

/* The forms that take all the results at once. */
static bool publish(const struct args *args, const struct review_context *context,
                    const GPtrArray *reviews, GError **error)
{
    const char *page = args_text(args, "html");
    const char *folder = args_text(args, "write");
    if (!page && !folder && !args_has(args, "markdown"))
        return true;
    g_autoptr(json_t) results = json_array();
    for (guint i = 0; i < reviews->len; i++)
        json_array_append_new(results, review_json(reviews->pdata[i]));
    if ((folder && !proposed_files_write(results, context->registry, folder, error)) ||
        (page && !review_page_new(results, page, error)))
        return false;
    if (args_has(args, "markdown")) {
        g_autofree char *text = review_markdown(results);
        print_bytes(text, strlen(text));
    }
    return true;
}

static enum status run_review(const struct args *args, GError **error)
{
    struct review_options options = DEFAULT_REVIEW_OPTIONS;
    if (!read_thresholds(args, &options, error) || !check_forms(args, error))
        return failure();
    g_auto(LogReader) reader = { 0 };
    g_autoptr(ReviewContext) context = args_has(args, "cluster")
                                           ? open_cluster_review_context(args, &reader, error)
                                           : open_review_context(args, &reader, error);
    g_autoptr(GPtrArray) reviews =
        context ? review_context_review(context, args_operands(args), options, error) : NULL;
    if (!reviews)
        return failure();
    if (!publish(args, context, reviews, error))
        return refusal_or_failure(error);
    if (args_has(args, "format"))
        print_findings(reviews);
    else if (!html_is_stdout(args_text(args, "html")) && !args_has(args, "markdown"))
        print_reviews(reviews, args_has(args, "json"));
    if (reviews->len == 0)
        print_diagnostic("nothing to review in %s; \"aalog template add\" registers a template",
                         args_has(args, "cluster") ? "the cluster" : args_log_folder(args));
    return STATUS_OK;
}

static const struct flag review_flags[] = {
    { "at", "SIZE", "Review the log as it was with that many records", false },
    { "write", "DIR", "Write the proposed templates there, for a pull request", false },
    { "html", "FILE", "Also write a self-contained page for the owners", false },
    { "markdown", NULL, "Print Markdown, for a pull request", false },
    { "format", "ocsf", "Print the proposals as OCSF IAM Analysis Findings", false },
    { 0 },
};

const struct command review_command = {
    .name = "review",
    .group = GROUP_REVIEW,
    .summary = "Propose changes to templates, from what their runs did",
    .operands = "[TEMPLATE...]",
    .max_operands = MANY,
    .examples = "aalog review\n"
                "aalog review nightly-reconciliation --html review.html\n"
                "aalog review --write templates --markdown\n",
    .details =
        "Proposes to revoke or narrow what no run needed, and to grant eligible requests\n"
        "whose denial goes with failure. It changes nothing in the log: \"aalog approve\" does.\n",
    .flags = { threshold_flags, review_flags, cluster_flags, tls_flags, json_flags },
    .run = run_review,
};
