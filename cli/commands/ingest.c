#include "base/random.h"
#include "base/table.h"
#include "cli/args.h"
#include "cli/output.h"
#include "cli/progress.h"
#include "collector/committer.h"
#include "collector/file_input.h"
#include "collector/patterns.h"
#include "collector/rehearsal.h"
#include "event/canonical.h"
#include "store/catalog.h"

#include <inttypes.h>
#include <stdatomic.h>

enum {
    REFUSALS_SHOWN = 100,
    UNKNOWN_KEYS_SHOWN = 100,
};

struct run {
    const char *const *paths;
    bool json;
    struct store *store; /* NULL in a dry run without a log */
    struct redactor *redactor;
    struct committer *committer; /* one of these two takes the batches */
    struct rehearsal *rehearsal;

    /* While the committer runs, `accepted` and `duplicates` belong to its thread. */
    struct intake_counts counts;
    _Atomic(GError *) store_error; /* the first */

    const char *input_name;
    bool input_unreadable;
    GHashTable *unknown_keys;
    struct progress progress;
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
    GError *error = NULL;
    if (!run->store_error && !rehearsal_add(run->rehearsal, batch, &error))
        run->store_error = error;
    batch_free(batch);
}

static void report_refusal(uint64_t line, const char *cause, void *context)
{
    struct run *run = context;
    if (++run->counts.rejected > REFUSALS_SHOWN)
        return;
    progress_hide(&run->progress);
    print_diagnostic("%s:%" PRIu64 ": %s", run->input_name, line, cause);
}

static void warn_of_key(uint64_t line, const char *name, void *context)
{
    struct run *run = context;
    if (g_hash_table_size(run->unknown_keys) == UNKNOWN_KEYS_SHOWN ||
        g_hash_table_contains(run->unknown_keys, name))
        return;
    g_hash_table_add(run->unknown_keys, g_strdup(name));
    progress_hide(&run->progress);
    print_diagnostic("%s:%" PRIu64 ": warning: unknown key \"%s\"; its values are dropped",
                     run->input_name, line, name);
    if (g_hash_table_size(run->unknown_keys) == UNKNOWN_KEYS_SHOWN)
        print_diagnostic("warning: any further unknown keys are not shown");
}

static bool observe_read(size_t bytes, void *context)
{
    struct run *run = context;
    progress_advance(&run->progress, bytes);
    return !run->store_error && !output_failed();
}

static uint64_t total_size(const char *const *paths)
{
    uint64_t total = 0;
    for (; *paths; paths++)
        total += file_input_size(*paths);
    return total;
}

static void read_inputs(struct run *run)
{
    static const struct intake_listener listener = {
        .batch_ready = take_batch,
        .refused = report_refusal,
        .unknown_key = warn_of_key,
    };
    const struct intake_options options = {
        .redactor = run->redactor,
        .listener = &listener,
        .context = run,
    };
    g_autoptr(GHashTable) unknown_keys = text_table_new(g_free, NULL);
    run->unknown_keys = unknown_keys;
    progress_start(&run->progress, total_size(run->paths));
    for (const char *const *path = run->paths; *path && !run->store_error; path++) {
        g_autoptr(GError) error = NULL;
        run->input_name = file_input_name(*path);
        if (!file_input_read(*path, options, observe_read, &error)) {
            run->input_unreadable = true;
            progress_hide(&run->progress);
            print_diagnostic("%s", error->message);
        }
    }
    progress_hide(&run->progress);
    if (run->counts.rejected > REFUSALS_SHOWN)
        print_diagnostic("and %s, not shown",
                         format_plural(run->counts.rejected - REFUSALS_SHOWN, "more refusal").text);
}

static json_t *counts_to_json(const struct intake_counts *counts)
{
    return json_pack("{sI sI sI sI}", "accepted", (json_int_t)counts->accepted, "duplicates",
                     (json_int_t)counts->duplicates, "rejected", (json_int_t)counts->rejected,
                     "skipped", (json_int_t)counts->skipped);
}

static void print_counts(const char *verb, const struct intake_counts *counts)
{
    print_line(counts->rejected > 0 ? STYLE_DENIED : STYLE_PLAIN, "%s %s; %s, %s rejected", verb,
               format_plural(counts->accepted, "event").text,
               format_plural(counts->duplicates, "duplicate").text,
               format_count(counts->rejected).text);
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

static void store_inputs(struct run *run)
{
    run->committer = committer_new(run->store);
    read_inputs(run);
    committer_free(g_steal_pointer(&run->committer));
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
    progress_hide(&run->progress);
    print_line(STYLE_PLAIN, "%s", text->str);
}

static void print_findings_as_json(const struct run *run, const struct rehearsal_findings *found)
{
    g_autoptr(json_t) result = counts_to_json(&run->counts);
    json_object_update_new(result, json_pack("{sb sI sI sI}", "dry_run", true, "with_principal",
                                             (json_int_t)found->with_principal, "with_task",
                                             (json_int_t)found->with_task, "with_resource",
                                             (json_int_t)found->with_resource));
    print_json(result);
}

static void print_findings(const struct run *run, const struct rehearsal_findings *found)
{
    print_counts("Dry run: would store", &run->counts);
    /* Rounded down, so that 100% means all. */
    const uint64_t events = found->accepted + found->duplicates;
    if (events > 0)
        print_line(STYLE_PLAIN,
                   "Of %s read, %" PRIu64 "%% have a principal, %" PRIu64 "%% a task and %" PRIu64
                   "%% a resource",
                   format_plural(events, "event").text, 100 * found->with_principal / events,
                   100 * found->with_task / events, 100 * found->with_resource / events);
}

static void rehearse_inputs(struct run *run)
{
    run->rehearsal = rehearsal_new(run->store, run->json ? NULL : show_event, run);
    read_inputs(run);
    const struct rehearsal_findings found = rehearsal_findings(run->rehearsal);
    rehearsal_free(g_steal_pointer(&run->rehearsal));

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

static bool check_format(const char *format, GError **error)
{
    return !format || strcmp(format, "aalog") == 0 ||
           fail(error, ERROR_USAGE, "unknown format \"%s\"; the formats are: aalog", format);
}

static enum status run_ingest(const struct args *args, GError **error)
{
    if (!check_format(args_text(args, "format"), error))
        return failure();
    const char *folder = args_log_folder(args);
    g_auto(GStrv) patterns =
        secret_patterns_load(folder, args_texts(args, "secret-pattern"), error);
    if (!patterns)
        return failure();

    const bool dry_run = args_has(args, "dry-run");
    g_autoptr(Store) store = NULL;
    if (!dry_run || store_exists(folder)) {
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
        .redactor = redactor,
    };
    if (dry_run)
        rehearse_inputs(&run);
    else
        store_inputs(&run);

    if (run.store_error) {
        g_propagate_error(error, run.store_error);
        return failure();
    }
    if (run.input_unreadable)
        return STATUS_FAILED;
    return run.counts.rejected > 0 ? STATUS_FINDING : STATUS_OK;
}

static const struct flag ingest_flags[] = {
    { .name = "format", .value = "NAME", .help = "The format of the input: aalog (the default)" },
    { .name = "dry-run", .help = "Show what would be stored, and write nothing" },
    { .name = "secret-pattern",
      .value = "REGEX",
      .help = "Also redact what this PCRE2 pattern matches",
      .repeats = true },
    { 0 },
};

COMMAND(ingest) = {
    .name = "ingest",
    .group = GROUP_COLLECT,
    .summary = "Redact events from files or stdin, and add them to the log",
    .operands = "FILE...",
    .min_operands = 1,
    .max_operands = MANY,
    .examples = "aalog ingest events.jsonl archive.jsonl.gz\n"
                "aalog ingest --dry-run events.jsonl\n"
                "tail -F events.jsonl | aalog ingest -\n",
    .details = "A FILE holds JSON Lines or a JSON array, plain or in gzip or zstd; - is stdin.\n"
               "Reading a file again adds nothing. A bad event is reported as FILE:LINE with its\n"
               "cause, its neighbours are stored, and the exit status is 1.\n",
    .flags = { ingest_flags, json_flags },
    .run = run_ingest,
};
