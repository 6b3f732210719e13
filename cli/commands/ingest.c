#include "base/random.h"
#include "cli/args.h"
#include "cli/first_ingest.h"
#include "cli/following.h"
#include "cli/source_flags.h"
#include "collector/committer.h"
#include "collector/dry_run.h"
#include "collector/file_input.h"
#include "event/canonical.h"
#include "report/output.h"
#include "store/catalog/catalog.h"
#include "store/secret_patterns.h"

#include <inttypes.h>
#include <stdatomic.h>

struct run {
    const char *const *paths;
    bool json;
    struct store *store; /* NULL in a dry run without a log */
    struct intake_options intake;
    struct committer *committer; /* one of these takes the batches, or else the store itself */
    struct dry_run *dry_run;

    /* While the committer runs, `accepted` and `duplicates` belong to its thread. */
    struct intake_counts counts;
    _Atomic(GError *) store_error; /* the first */

    bool input_unreadable;
    struct intake_report report;
};

static void count_committed(const struct batch *batch, const GError *error, void *context)
{
    struct run *run = context;
    if (!error)
        intake_count_batch(&run->counts, batch);
    else if (!run->store_error)
        run->store_error = g_error_copy(error);
}

static void take_batch(struct batch *batch, void *context)
{
    struct run *run = context;
    if (run->committer) {
        committer_submit(run->committer, batch, count_committed, run);
        return;
    }
    g_autoptr(GError) error = NULL;
    if (run->store_error) {
        /* Nothing may be stored after a hole. */
    } else if (run->dry_run) {
        if (!dry_run_add(run->dry_run, batch, &error))
            run->store_error = g_steal_pointer(&error);
    } else {
        count_committed(batch, store_append(run->store, &batch, 1, &error) ? NULL : error, run);
    }
    batch_free(batch);
}

static bool observe_read(size_t bytes, void *context)
{
    struct intake_report *report = context;
    const struct run *run = report->owner;
    progress_advance(&report->progress, bytes);
    return !run->store_error && !output_failed();
}

static uint64_t total_size(const char *const *paths)
{
    uint64_t total = 0;
    for (; *paths; paths++)
        total += file_input_size(*paths);
    return total;
}

static void finish_report(struct run *run)
{
    intake_report_finish(&run->report);
    run->counts.rejected = run->report.rejected;
    run->counts.skipped = run->report.skipped;
}

static void read_inputs(struct run *run)
{
    progress_start(&run->report.progress, total_size(run->paths));
    for (const char *const *path = run->paths; *path && !run->store_error; path++) {
        g_autoptr(GError) error = NULL;
        run->report.place.name = file_input_name(*path);
        if (!file_input_read(*path, run->intake, observe_read, &error)) {
            run->input_unreadable = true;
            progress_hide(&run->report.progress);
            print_diagnostic("%s", error->message);
        }
    }
    finish_report(run);
}

static void follow(struct run *run)
{
    g_autoptr(GError) error = NULL;
    if (!follow_inputs(store_folder(run->store), run->paths, run->intake, &run->store_error,
                       &error)) {
        run->input_unreadable = true;
        print_diagnostic("%s", error->message);
    }
    finish_report(run);
}

static json_t *counts_to_json(const struct intake_counts *counts)
{
    return json_pack("{sI sI sI sI}", "accepted", (json_int_t)counts->accepted, "duplicates",
                     (json_int_t)counts->duplicates, "rejected", (json_int_t)counts->rejected,
                     "skipped", (json_int_t)counts->skipped);
}

static void print_counts(const char *verb, const struct intake_counts *counts)
{
    g_autofree char *skipped = g_strdup_printf(", %s skipped", format_count(counts->skipped).text);
    print_line(counts->rejected > 0 ? STYLE_DENIED : STYLE_PLAIN, "%s %s; %s, %s rejected%s", verb,
               format_plural(counts->accepted, "event").text,
               format_plural(counts->duplicates, "duplicate").text,
               format_count(counts->rejected).text, counts->skipped > 0 ? skipped : "");
}

/* So that the first question is fast. The events are safe whether or not this works. */
static void update_catalog(struct store *store)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Snapshot) snapshot = snapshot_new(store, &error);
    g_autoptr(Catalog) catalog = snapshot ? catalog_open(snapshot, &error) : NULL;
    if (!catalog)
        print_diagnostic("warning: the catalog is not up to date: %s", error->message);
}

static void store_inputs(struct run *run, bool following)
{
    if (following) {
        follow(run);
    } else {
        run->committer = committer_new(run->store);
        read_inputs(run);
        committer_free(g_steal_pointer(&run->committer));
    }
    if (!run->store_error)
        update_catalog(run->store);

    if (run->json) {
        g_autoptr(json_t) counts = counts_to_json(&run->counts);
        print_json(counts);
    } else {
        print_counts("Stored", &run->counts);
    }
}

static void show_event(const struct event *event, void *context)
{
    struct run *run = context;
    g_autoptr(GString) text = g_string_new(NULL);
    canonical_append(text, event);
    progress_hide(&run->report.progress);
    print_line(STYLE_PLAIN, "%s", text->str);
}

static void print_findings_as_json(const struct run *run, const struct dry_run_findings *found)
{
    g_autoptr(json_t) result = counts_to_json(&run->counts);
    json_object_update_new(result, json_pack("{sb sI sI sI}", "dry_run", true, "with_principal",
                                             (json_int_t)found->with_principal, "with_task",
                                             (json_int_t)found->with_task, "with_resource",
                                             (json_int_t)found->with_resource));
    print_json(result);
}

static void print_findings(const struct run *run, const struct dry_run_findings *found)
{
    print_counts("Dry run: would store", &run->counts);
    /* Rounded down, so that 100% means all. */
    const uint64_t events = found->accepted + found->duplicates - found->spans;
    if (events > 0)
        print_line(STYLE_PLAIN,
                   "Of %s read, %" PRIu64 "%% have a principal, %" PRIu64 "%% a task and %" PRIu64
                   "%% a resource",
                   format_plural(events, "event").text, 100 * found->with_principal / events,
                   100 * found->with_task / events, 100 * found->with_resource / events);
    if (found->spans > 0)
        print_line(
            STYLE_PLAIN,
            "They also inherit from %s; once these are stored, \"aalog coverage\" gives the shares",
            format_plural(found->spans, "other span").text);
}

static void dry_run_inputs(struct run *run)
{
    run->dry_run = dry_run_new(run->store, run->json ? NULL : show_event, run);
    read_inputs(run);
    const struct dry_run_findings found = dry_run_findings(run->dry_run);
    dry_run_free(g_steal_pointer(&run->dry_run));

    run->counts.accepted = found.accepted;
    run->counts.duplicates = found.duplicates;
    if (run->json)
        print_findings_as_json(run, &found);
    else
        print_findings(run, &found);
}

/* With no log, digests are made with a key that is thrown away. */
static struct redactor *open_redactor(const struct store *store, char **patterns, GError **error)
{
    struct digest_key key;
    if (!store)
        random_fill(&key, sizeof key);
    else if (!store_digest_key(store, &key, error))
        return NULL;
    return redactor_new(&key, (const char *const *)patterns, error);
}

static bool check_usage(const struct args *args, GError **error)
{
    return !args_has(args, "follow") || !args_has(args, "dry-run") ||
           fail(error, ERROR_USAGE, "a dry run cannot --follow, since it saves no position");
}

static enum status run_ingest(const struct args *args, GError **error)
{
    g_auto(SourceChoice) source = { 0 };
    if (!check_usage(args, error) || !source_choice_parse(args, &source, error))
        return failure();
    const char *folder = args_log_folder(args);
    g_auto(GStrv) patterns =
        secret_patterns_load(folder, args_texts(args, "secret-pattern"), error);
    if (!patterns)
        return failure();

    const bool dry_run = args_has(args, "dry-run");
    g_autoptr(Store) store = NULL;
    const bool is_new = !store_exists(folder);
    if (!dry_run || !is_new) {
        store = store_open(folder, dry_run ? STORE_READ : STORE_WRITE, error);
        if (!store)
            return failure();
    }
    g_autoptr(Redactor) redactor = open_redactor(store, patterns, error);
    if (!redactor)
        return failure();

    struct run run = {
        .paths = args_operands(args),
        .json = args_has(args, "json"),
        .store = store,
        .intake = {
            .redactor = redactor,
            .format = source.format,
            .mapping = source.mapping,
            .listener = &intake_report_listener,
            .context = &run.report,
        },
        .report = { .take_batch = take_batch, .owner = &run },
    };
    if (dry_run)
        dry_run_inputs(&run);
    else
        store_inputs(&run, args_has(args, "follow"));
    if (is_new && !dry_run && !run.store_error)
        first_ingest_report(store);

    if (run.counts.accepted + run.counts.duplicates + run.counts.skipped + run.counts.rejected > 0)
        source_choice_warn_of_unmatched(&source);
    if (run.store_error) {
        g_propagate_error(error, run.store_error);
        return failure();
    }
    if (run.input_unreadable)
        return STATUS_FAILED;
    return run.counts.rejected > 0 ? STATUS_FINDING : STATUS_OK;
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
