#include "cli/admin_changes.h"
#include "cli/args.h"
#include "cli/flags/source_flags.h"
#include "cli/intake_report.h"
#include "cli/stop_request.h"
#include "collector/committer.h"
#include "collector/dry_run.h"
#include "collector/file_input.h"
#include "event/canonical.h"
#include "report/collect/ingest_report.h"
#include "report/investigate/completeness_report.h"
#include "report/output.h"
#include "store/catalog/catalog.h"
#include "store/secret_patterns.h"

#include <stdatomic.h>

struct ingest {
    struct output *out;
    const char *const *paths;
    bool json;
    struct store *store; /* NULL in a dry run without a log */
    struct intake_options intake;
    struct record_dates *dates;
    struct committer *committer; /* one of these takes the batches, or else the store itself */
    struct dry_run *dry_run;

    /* While the committer runs, `accepted` and `duplicates` belong to its thread. */
    struct intake_counts counts;
    _Atomic(GError *) store_error; /* the first */

    bool input_unreadable;
    struct intake_report report;
};

static void note_store_error(struct ingest *ingest, const GError *error)
{
    GError *none = NULL;
    GError *copy = g_error_copy(error);
    if (!atomic_compare_exchange_strong(&ingest->store_error, &none, copy))
        g_error_free(copy);
}

static void count_committed(const struct batch *batch, const GError *error, void *context)
{
    struct ingest *ingest = context;
    if (error)
        note_store_error(ingest, error);
    else
        intake_count_batch(&ingest->counts, batch);
}

static void take_batch(struct batch *batch, void *context)
{
    struct ingest *ingest = context;
    g_autoptr(GError) error = NULL;
    if (!record_dates_commit(ingest->dates, &error)) {
        note_store_error(ingest, error);
    } else if (ingest->committer) {
        committer_submit(ingest->committer, batch, count_committed, ingest);
        return;
    } else if (ingest->store_error) {
        /* After a failure nothing more is stored, so the log has no gap in the input. */
    } else if (ingest->dry_run) {
        if (!dry_run_add(ingest->dry_run, batch, &error))
            ingest->store_error = g_steal_pointer(&error);
    } else {
        count_committed(batch, store_append(ingest->store, &batch, 1, &error) ? NULL : error,
                        ingest);
    }
    batch_free(batch);
}

static bool observe_read(size_t bytes, void *context)
{
    struct intake_report *report = context;
    const struct ingest *ingest = report->owner;
    progress_advance(&report->progress, bytes);
    return !ingest->store_error && !output_failed(ingest->out);
}

static uint64_t total_size(const char *const *paths)
{
    uint64_t total = 0;
    for (; *paths; paths++)
        total += file_input_size(*paths);
    return total;
}

static void finish_report(struct ingest *ingest)
{
    intake_report_finish(&ingest->report);
    ingest->counts.rejected = ingest->report.rejected;
    ingest->counts.skipped = ingest->report.skipped;
}

static void read_inputs(struct ingest *ingest)
{
    progress_start(&ingest->report.progress, total_size(ingest->paths));
    for (const char *const *path = ingest->paths; *path && !ingest->store_error; path++) {
        g_autoptr(GError) error = NULL;
        ingest->report.position.name = file_input_name(*path);
        if (!file_input_read(*path, ingest->intake, ingest->dates, observe_read, &error)) {
            ingest->input_unreadable = true;
            progress_hide(&ingest->report.progress);
            print_diagnostic(ingest->out, "%s", error->message);
        }
    }
    finish_report(ingest);
}

static void follow(struct ingest *ingest)
{
    g_autoptr(GError) error = NULL;
    const struct follow_options options = { .intake = ingest->intake,
                                            .position = &ingest->report.position,
                                            .dates = ingest->dates,
                                            .notice = intake_report_notice };
    stop_request_listen();
    if (!follow_inputs(store_folder(ingest->store), ingest->paths, &options,
                       intake_report_control(&ingest->report), &ingest->store_error, &error)) {
        ingest->input_unreadable = true;
        print_diagnostic(ingest->out, "%s", error->message);
    }
    finish_report(ingest);
}

/* Done now, so that the first query is fast. The events are safe whether or not this works. */
static void update_catalog(struct output *out, struct store *store)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Snapshot) snapshot = snapshot_new(store, &error);
    g_autoptr(Catalog) catalog = snapshot ? catalog_open(snapshot, &error) : NULL;
    if (!catalog)
        print_diagnostic(out, "warning: the catalog is not up to date: %s", error->message);
}

static struct event_counts counts_of(const struct ingest *ingest)
{
    const struct intake_counts *counts = &ingest->counts;
    return (struct event_counts){ counts->accepted, counts->duplicates, counts->rejected,
                                  counts->skipped };
}

static void store_inputs(struct ingest *ingest, bool following)
{
    if (following) {
        follow(ingest);
    } else {
        ingest->committer = committer_new(ingest->store);
        read_inputs(ingest);
        committer_free(g_steal_pointer(&ingest->committer));
    }
    if (!ingest->store_error)
        update_catalog(ingest->out, ingest->store);

    const struct event_counts counts = counts_of(ingest);
    stored_print(ingest->out, &counts, ingest->json);
}

static void show_event(const struct event *event, void *context)
{
    struct ingest *ingest = context;
    g_autoptr(GString) text = g_string_new(NULL);
    canonical_append(text, event);
    progress_hide(&ingest->report.progress);
    print_line(ingest->out, STYLE_PLAIN, "%s", text->str);
}

static void dry_run_inputs(struct ingest *ingest)
{
    ingest->dry_run = dry_run_new(ingest->store, ingest->json ? NULL : show_event, ingest);
    read_inputs(ingest);
    const struct dry_run_findings found = dry_run_findings(ingest->dry_run);
    dry_run_free(g_steal_pointer(&ingest->dry_run));

    ingest->counts.accepted = found.accepted;
    ingest->counts.duplicates = found.duplicates;
    const struct dry_run_summary summary = { counts_of(ingest), found.spans, found.with_principal,
                                             found.with_task, found.with_resource };
    dry_run_print(ingest->out, &summary, ingest->json);
}

/* Leaves `store` NULL in a dry run without a log. */
static struct redactor *open_for_ingest(const struct args *args, bool is_new, struct store **store,
                                        GError **error)
{
    const char *folder = args_log_folder(args);
    const char *const *patterns = args_texts(args, "secret-pattern");
    const bool dry_run = args_has(args, "dry-run");
    if (is_new) {
        /* First with a random key, so that a bad pattern creates no log. */
        g_autoptr(Redactor) keyless = redactor_for_folder(folder, patterns, NULL, error);
        if (!keyless || dry_run)
            return g_steal_pointer(&keyless);
    }
    *store = store_open(folder, dry_run ? STORE_READ : STORE_WRITE, error);
    return *store ? redactor_for_log(*store, patterns, error) : NULL;
}

/* Tells a new user early what the calls lack. */
static void warn_of_incomplete_calls(struct output *out, struct store *store)
{
    g_autoptr(GError) error = NULL;
    g_auto(Completeness) report = { 0 };
    bool is_whole = false;
    if (completeness_sample(&report, store, &is_whole, &error))
        completeness_warn(out, &report, is_whole);
    else
        print_diagnostic(out, "warning: cannot tell what the calls lack: %s", error->message);
}

static bool check_usage(const struct args *args, GError **error)
{
    return !args_has(args, "follow") || !args_has(args, "dry-run") ||
           fail(error, ERROR_USAGE, "a dry run cannot --follow, since it saves no position");
}

static enum status run_ingest(struct output *out, const struct args *args, GError **error)
{
    g_auto(SourceChoice) source = { 0 };
    if (!check_usage(args, error) || !source_choice_parse(args, &source, error))
        return failure();
    const char *folder = args_log_folder(args);
    const bool dry_run = args_has(args, "dry-run");
    const bool is_new = !store_exists(folder);
    g_autoptr(Store) store = NULL;
    g_autoptr(Redactor) redactor = open_for_ingest(args, is_new, &store, error);
    if (!redactor)
        return failure();
    if (!dry_run)
        record_admin_changes(out, args, store);

    g_autoptr(RecordDates) dates = record_dates_new(folder, !dry_run);
    struct ingest ingest = {
        .out = out,
        .paths = args_operands(args),
        .json = args_has(args, "json"),
        .store = store,
        .dates = dates,
        .intake = {
            .redactor = redactor,
            .format = source.format,
            .mapping = source.mapping,
            .listener = &intake_report_listener,
            .context = &ingest.report,
        },
        .report = { .out = out, .take_batch = take_batch, .owner = &ingest },
    };
    if (dry_run)
        dry_run_inputs(&ingest);
    else
        store_inputs(&ingest, args_has(args, "follow"));
    if (is_new && !dry_run && !ingest.store_error)
        warn_of_incomplete_calls(out, store);

    if (ingest.counts.accepted + ingest.counts.duplicates + ingest.counts.skipped +
            ingest.counts.rejected >
        0)
        source_choice_warn_of_unmatched(out, &source);
    if (ingest.store_error) {
        g_propagate_error(error, ingest.store_error);
        return failure();
    }
    if (ingest.input_unreadable)
        return STATUS_FAILED;
    return ingest.counts.rejected > 0 ? STATUS_FINDING : STATUS_OK;
}

static const struct flag ingest_flags[] = {
    { .name = "follow", .help = "Keep reading what is added, through rotation and restarts" },
    { .name = "dry-run", .help = "Show what would be stored, and write nothing" },
    { .name = "secret-pattern",
      .value = "REGEX",
      .help = "Also redact what this PCRE2 pattern matches",
      .repeats = true },
    { 0 },
};

const struct command ingest_command = {
    .name = "ingest",
    .group = GROUP_COLLECT,
    .summary = "Redact events from files or stdin, and add them to the log",
    .operands = "FILE...",
    .min_operands = 1,
    .max_operands = MANY,
    .examples = "aalog ingest events.jsonl archive.jsonl.gz\n"
                "aalog ingest --dry-run events.jsonl\n"
                "aalog ingest --follow --format squid /var/log/squid/access.log\n",
    .details = "A FILE holds JSON Lines or a JSON array, plain or in gzip or zstd; - is stdin.\n"
               "Reading a file again adds nothing. A bad event is reported as FILE:LINE with its\n"
               "cause, its neighbours are stored, and the exit status is 1.\n",
    .flags = { source_flags, ingest_flags, json_flags },
    .run = run_ingest,
};
