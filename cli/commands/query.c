#include "base/hash_table.h"
#include "cli/crash.h"
#include "cli/flags/expectation_flags.h"
#include "cli/flags/log_flags.h"
#include "cli/stop_request.h"
#include "query/coverage/answer_gaps.h"
#include "query/filter/where.h"
#include "query/investigate/similar.h"
#include "query/investigate/subject_filter.h"
#include "report/gap_report.h"
#include "report/investigate/counts_report.h"
#include "report/investigate/listing.h"
#include "report/similar_report.h"
#include "store/proof/note.h"
#include "store/proof/verify.h"

#include <inttypes.h>
#include <unistd.h>

enum {
    FOLLOW_PAUSE_MS = 200,
    TURNS_BETWEEN_GAPS = 10,  /* looking for gaps costs more than looking for records */
    REMOTE_COLUMNS_MAX = 100, /* a table holds a page of every column in memory */
};

struct query_job {
    const struct args *args;
    enum layout layout;
    const struct facets *facets; /* to count by or to show; NULL for the usual listing */
    uint64_t limit;
    GHashTable *warned; /* the gaps that have been named, so that --follow names each once */
};

static bool warn_of_gaps(struct output *out, const struct log_reader *reader,
                         const struct query_job *job, GError **error)
{
    g_auto(AnswerGaps) gaps = { 0 };
    if (!expect_sources(out, &gaps, reader, job->args, error) ||
        !answer_gaps_for_records(&gaps, reader, error) ||
        (gaps.list->len > 0 && !output_flush(out, error)))
        return false;
    gaps_warn_of_new(out, gaps.list, job->warned);
    return true;
}

/* Only for one name without wildcards, which the index finds quickly. */
static bool warn_of_similar(struct output *out, const struct log_reader *reader,
                            const struct args *args, enum field_id id, GError **error)
{
    const char *const *typed = args_texts(args, fields[id].name);
    if (!typed[0] || typed[1] || !filter_exact_texts(reader->filter, id))
        return true;
    g_autofree char *asked = redactor_clean(reader->redactor, id, typed[0]);
    g_auto(GStrv) similar = similar_find(reader->source, id, asked, error);
    for (char **name = similar; name && *name; name++) {
        g_autofree char *words = similar_describe(*name, asked);
        print_diagnostic(out, "a similar %s is left out: %s", fields[id].name, words);
    }
    return similar != NULL;
}

/* On stderr, so that stdout holds only records. */
static bool warn_of_omissions(struct output *out, const struct log_reader *reader,
                              const struct query_job *job, GError **error)
{
    return warn_of_similar(out, reader, job->args, FIELD_PRINCIPAL, error) &&
           warn_of_similar(out, reader, job->args, FIELD_RESOURCE, error) &&
           warn_of_gaps(out, reader, job, error);
}

static bool count_records(struct output *out, const struct log_reader *reader,
                          const struct query_job *job, GError **error)
{
    g_autoptr(GroupCounts) counts = group_counts_new(job->facets);
    if (!group_counts_scan(counts, reader->history, reader->filter, error) ||
        !counts_print(out, counts, job->facets, job->layout, job->limit, error))
        return false;
    if (group_counts_size(counts) == 0 && job->layout != LAYOUT_JSON)
        report_nothing_found(out, reader, job->args, "no records match");
    return warn_of_omissions(out, reader, job, error);
}

/* With --verify. `earlier` is the checkpoint of what has been shown already, or NULL. */
static bool verify_if_asked(const struct log_reader *reader, const struct args *args,
                            const char *earlier, GError **error)
{
    if (!args_has(args, "verify"))
        return true;
    const struct anchors anchors = { args_text(args, "verifier-key"), earlier };
    struct verification result;
    snapshot_start_verifying(reader->snapshot);
    return verify_log(reader->snapshot, &anchors, &result, error);
}

static bool list_new_records(struct log_reader *reader, const struct args *args,
                             struct listing *listing, GError **error)
{
    const uint64_t seen = snapshot_size(reader->snapshot);
    g_autoptr(Snapshot) later = snapshot_new(reader->store, error);
    if (!later)
        return false;
    if (snapshot_size(later) < seen)
        return fail(error, ERROR_DAMAGED, "the log shrank from %" PRIu64 " records to %" PRIu64,
                    seen, snapshot_size(later));
    if (snapshot_size(later) == seen)
        return true;
    g_autofree char *earlier = g_strdup(snapshot_checkpoint(reader->snapshot));
    log_reader_move_to(reader, g_steal_pointer(&later));
    const struct reattribution_scope late = { .seen = seen,
                                              .as_of = seen,
                                              .size = snapshot_size(reader->snapshot) };
    if (!verify_if_asked(reader, args, earlier, error) ||
        !listing_scan_late(listing, reader->history, reader->filter, late, error))
        return false;
    filter_start_at(reader->filter, seen);
    const bool listed = listing_scan(listing, reader->history, reader->filter, error);
    filter_start_at(reader->filter, 0);
    return listed;
}

static bool follow(struct output *out, struct log_reader *reader, const struct query_job *job,
                   struct listing *listing, GError **error)
{
    for (uint64_t turn = 1; output_flush(out, error); turn++) {
        if (!listing_wants_more(listing) || output_reader_left(out))
            return true;
        stop_request_wait(FOLLOW_PAUSE_MS);
        if (!list_new_records(reader, job->args, listing, error) ||
            (turn % TURNS_BETWEEN_GAPS == 0 && !warn_of_gaps(out, reader, job, error)))
            break;
    }
    return false;
}

static bool list_records(struct output *out, struct log_reader *reader, const struct query_job *job,
                         GError **error)
{
    const struct args *args = job->args;
    g_autoptr(Listing) listing =
        listing_new(out, job->facets, job->layout, job->limit, stop_requested);
    if (!listing_scan(listing, reader->history, reader->filter, error))
        return false;
    if (listing_shown(listing) == 0 && job->limit > 0 && job->layout != LAYOUT_JSON)
        report_nothing_found(out, reader, args,
                             args_has(args, "follow") ? "no records match yet"
                                                      : "no records match");

    if (!warn_of_omissions(out, reader, job, error))
        return false;

    return !args_has(args, "follow") || follow(out, reader, job, listing, error);
}

static void select_subject(struct output *out, struct log_reader *reader, const struct args *args)
{
    struct subject *subject = subject_new(reader->redactor, reader->aliases);
    if (args_remote(args)) {
        subject_only_in_clear(subject);
        print_diagnostic(out, "with --server, --subject does not look in payloads' digests or "
                              "redacted values");
    }
    for (const char *const *name = args_texts(args, "subject"); *name; name++)
        subject_add(subject, *name);
    filter_by_subject(reader->filter, subject, redactor_digester(reader->redactor));
}

static bool run_job(struct output *out, const struct query_job *job, GError **error)
{
    const struct args *args = job->args;
    g_auto(LogReader) reader = { 0 };
    if (!open_log(out, &reader, args, error) || !verify_if_asked(&reader, args, NULL, error))
        return false;
    if (args_has(args, "subject"))
        select_subject(out, &reader, args);
    else
        filter_default_kinds(reader.filter);
    return args_has(args, "count-by") ? count_records(out, &reader, job, error)
                                      : list_records(out, &reader, job, error);
}

static bool check_flags(const struct args *args, GError **error)
{
    static const char *const clashes[][2] = {
        { "count-by", "fields" }, { "count-by", "follow" }, { "json", "csv" },
        { "format", "json" },     { "format", "csv" },      { "server", "follow" },
        { "server", "verify" },   { "subject", "cluster" },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(clashes); i++)
        if (args_has(args, clashes[i][0]) && args_has(args, clashes[i][1]))
            return fail(error, ERROR_USAGE, "--%s and --%s do not go together", clashes[i][0],
                        clashes[i][1]);
    for (const char *const *name = args_texts(args, "subject"); *name; name++)
        if (is_blank(*name))
            return fail(error, ERROR_USAGE, "--subject is empty");
    const char *key = args_text(args, "verifier-key");
    if (key && !args_has(args, "verify"))
        return fail(error, ERROR_USAGE, "--verifier-key needs --verify");
    g_autoptr(GError) cause = NULL;
    return !key || verifier_key_check(key, &cause) ||
           fail(error, ERROR_USAGE, "--verifier-key: %s", cause->message);
}

static bool read_layout(const struct args *args, enum layout *layout, GError **error)
{
    const char *format = args_text(args, "format");
    if (args_has(args, "json") || g_strcmp0(format, "json") == 0 || g_strcmp0(format, "jsonl") == 0)
        *layout = LAYOUT_JSON;
    else if (args_has(args, "csv") || g_strcmp0(format, "csv") == 0)
        *layout = LAYOUT_CSV;
    else if (format && !g_str_equal(format, "table"))
        return fail(error, ERROR_USAGE, "--format takes table, json or csv, not \"%s\"", format);
    return true;
}

static enum status run_query(struct output *out, const struct args *args, GError **error)
{
    struct query_job job = { .args = args, .layout = LAYOUT_TABLE, .limit = UINT64_MAX };
    if (!check_flags(args, error) || !read_layout(args, &job.layout, error) ||
        !args_number(args, "limit", &job.limit, error))
        return failure();
    const char *names = args_text(args, args_has(args, "count-by") ? "count-by" : "fields");
    g_autoptr(Facets) facets = names ? facets_parse(names, error) : NULL;
    if (names && !facets)
        return failure();
    if (facets && args_remote(args) && facets->count > REMOTE_COLUMNS_MAX) {
        fail(error, ERROR_USAGE, "with --server, name at most %d fields", REMOTE_COLUMNS_MAX);
        return failure();
    }
    if (!facets && job.layout == LAYOUT_CSV)
        facets = facets_of_every_field();
    job.facets = facets;

    g_autoptr(GHashTable) warned = string_map_new(g_free, NULL);
    job.warned = warned;
    if (args_has(args, "follow"))
        stop_request_listen();
    if (args_has(args, "verify"))
        crash_is_finding(STDERR_FILENO, "aalog: verification FAILED: " CRASH_CAUSE "\n");
    if (run_job(out, &job, error))
        return STATUS_OK;
    if (!args_has(args, "verify") || !error_is(*error, ERROR_DAMAGED))
        return failure();
    print_diagnostic(out, "verification FAILED: %s", (*error)->message);
    g_clear_error(error);
    return STATUS_FINDING;
}

static const struct flag query_flags[] = {
    { "subject", "NAME", "What erase --subject would take, and the reads that asked about it",
      true },
    { "fields", "FIELD,...", "Show only these fields, or attrs.NAME", false },
    { "count-by", "FIELD,...", "Count events by these fields, hour or day", false },
    { "limit", "N", "Print only the first N records or counts", false },
    { "follow", NULL, "Go on printing records as they are committed", false },
    { "verify", NULL, "Check every record's hash first, and use no index", false },
    { "verifier-key", "VKEY", "With --verify: the key that must have signed the log", false },
    { "csv", NULL, "Print CSV that is safe to open in a spreadsheet", false },
    { "format", "table|json|csv", "How to print (default: table)", false },
    { 0 },
};

const struct command query_command = {
    .name = "query",
    .group = GROUP_INVESTIGATE,
    .summary = "List or count the records that match",
    .examples = "aalog query --principal alice@example.com --changes --since yesterday\n"
                "aalog query --decision deny --count-by template,operation\n"
                "aalog query --where 'records>10000' --fields time,principal,resource --csv\n"
                "aalog query --changes --since 2d --count-by hour\n"
                "aalog query --subject alice@example.com --kind log.access\n"
                "aalog query --decision deny --since now --follow\n"
                "aalog query --resource 'postgres://ledger/*' --where attrs.region=eu --json\n",
    .details = "Records come in log order, with what they take from their task and credential.\n"
               "A repeated filter means either value. aalog's own log. records, and spans\n"
               "that are no actions, are left out unless --kind asks for them.\n",
    .flags = { query_flags, filter_flags, cluster_flags, expectation_flags, json_flags },
    .run = run_query,
};
