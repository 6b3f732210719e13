#include "base/ini.h"
#include "cli/flags/source_flags.h"
#include "cli/flags/tls_flags.h"
#include "cli/intake_report.h"
#include "cli/stop_request.h"
#include "collector/ship/ship_loop.h"
#include "collector/ship/shipper.h"
#include "net/client/token_file.h"
#include "report/collect/ingest_report.h"
#include "report/output.h"
#include "store/db/folder.h"
#include "store/secret_patterns.h"

enum {
    DEFAULT_SPOOL_LIMIT = 256 << 20,
    DEFAULT_RETRY_SECONDS = 5,
};

static const GTimeSpan time_to_finish = 2 * G_TIME_SPAN_SECOND;

struct ship_job {
    bool once;
    bool has_read;
    uint64_t retry_seconds;
    size_t spool_limit;
    struct shipper *shipper;

    struct intake_report report;
    int64_t stop_time; /* when a request to stop was first seen, or 0 */
};

static void spool_batch(struct batch *batch, void *owner)
{
    struct ship_job *job = owner;
    job->has_read = true;
    shipper_add(job->shipper, batch);
    batch_free(batch);
}

static bool is_out_of_time(void *context)
{
    struct ship_job *job = context;
    if (stop_requested() && job->stop_time == 0)
        job->stop_time = g_get_monotonic_time();
    return job->stop_time != 0 && g_get_monotonic_time() - job->stop_time > time_to_finish;
}

static bool parse_spool_limit(const char *text, size_t *limit, GError **error)
{
    return !text || ini_parse_size(text, limit, error) ||
           fail_within(error, "--spool-limit takes ");
}

static struct redactor *open_redactor(const struct args *args, const char *spool_folder,
                                      GError **error)
{
    const char *given = args_text(args, "digest-key");
    g_autofree char *own = g_build_filename(spool_folder, DIGEST_KEY_FILE, NULL);
    if (!given && !key_file_ensure(own, error))
        return NULL;
    return redactor_for_key_file(args_log_folder(args), args_texts(args, "secret-pattern"),
                                 given ? given : own, error);
}

static enum status print_outcome(const struct ship_job *job, bool as_json)
{
    const struct shipper_counts counts = shipper_counts(job->shipper);
    const struct event_counts total = { counts.accepted, counts.duplicates,
                                        counts.rejected + job->report.rejected,
                                        job->report.skipped };
    shipped_print(job->report.out, &total, counts.dropped, as_json);
    return total.rejected + counts.dropped > 0 ? STATUS_FINDING : STATUS_OK;
}

static void free_follower(void *follower)
{
    follower_free(follower);
}

static enum status follow_and_ship(const struct args *args, struct ship_job *job,
                                   struct state_db *state, struct intake_options intake,
                                   GError **error)
{
    const struct follow_options options = {
        .intake = intake,
        .position = &job->report.position,
        .once = job->once,
        .name_piped_events = true,
        .notice = intake_report_notice,
    };
    g_auto(GStrv) paths = follow_paths(args_operands(args));
    g_autoptr(GPtrArray) followers = g_ptr_array_new_with_free_func(free_follower);
    for (char **path = paths; *path; path++) {
        struct follower *follower = follower_new(state, *path, &options, error);
        if (!follower)
            return failure();
        g_ptr_array_add(followers, follower);
    }
    if (!state_commit(state, error)) /* a pipe is noted as open before it is read */
        return failure();
    const struct ship_loop loop = { job->shipper,        followers,
                                    job->once,           job->retry_seconds,
                                    job->spool_limit,    intake_report_control(&job->report),
                                    intake_report_notice };
    const bool shipped = ship_loop_run(&loop, error);
    intake_report_finish(&job->report);
    const enum status status = print_outcome(job, args_has(args, "json"));
    return shipped ? status : failure();
}

static bool check_usage(const struct args *args, GError **error)
{
    if (args_has(args, "once") && args_has(args, "follow"))
        return fail(error, ERROR_USAGE, "give --once or --follow, not both");
    if (!args_has(args, "to"))
        return fail(error, ERROR_USAGE, "name the collector with --to URL");
    return client_check_url(args_text(args, "to"), error) || fail_within(error, "--to: ");
}

static enum status run_ship(struct output *out, const struct args *args, GError **error)
{
    struct ship_job job = {
        .once = args_has(args, "once"),
        .retry_seconds = DEFAULT_RETRY_SECONDS,
        .spool_limit = DEFAULT_SPOOL_LIMIT,
        .report = { .out = out, .take_batch = spool_batch, .owner = &job },
    };
    g_auto(SourceChoice) source = { 0 };
    g_autofree char *token = NULL;
    if (!check_usage(args, error) || !source_choice_parse(args, &source, error) ||
        !args_number(args, "retry-for", &job.retry_seconds, error) ||
        !parse_spool_limit(args_text(args, "spool-limit"), &job.spool_limit, error) ||
        !token_file_read(args_text(args, "token-file"), &token, error))
        return failure();

    struct client_options connection = tls_options(args);
    connection.cancelled = is_out_of_time;
    connection.context = &job;
    g_autoptr(CollectorClient) client =
        collector_client_new(args_text(args, "to"), token, &connection, error);
    if (client)
        collector_client_follow_token(client, args_text(args, "token-file"));
    g_autofree char *folder = args_has(args, "spool")
                                  ? g_strdup(args_text(args, "spool"))
                                  : g_build_filename(args_log_folder(args), "spool", NULL);
    stop_request_listen();
    g_autoptr(StateDb) state = client ? state_open(folder, "spool", error) : NULL;
    g_autoptr(Redactor) redactor = state ? open_redactor(args, folder, error) : NULL;
    if (!redactor)
        return failure();

    g_autoptr(Shipper) shipper = job.shipper = shipper_new(&(struct shipper_options){
        .state = state,
        .client = client,
        .spool_limit = job.spool_limit,
        .notice = print_notice,
        .context = out,
    });
    if (!shipper_claim_spool(shipper, args_text(args, "to"), args_has(args, "yes"), error))
        return failure();
    const struct intake_options intake = {
        .redactor = redactor,
        .format = source.format,
        .mapping = source.mapping,
        .listener = &intake_report_listener,
        .context = &job.report,
    };
    const enum status status = follow_and_ship(args, &job, state, intake, error);
    if (job.has_read || job.report.skipped > 0)
        source_choice_warn_of_unmatched(out, &source);
    return status;
}

static const struct flag ship_flags[] = {
    { .name = "to", .value = "URL", .help = "The collector, such as https://HOST:PORT" },
    { .name = "token-file", .value = "FILE", .help = "Holds the token (default: $AALOG_TOKEN)" },
    { .name = "follow", .help = "Keep sending what is added to the files (the default)" },
    { .name = "once", .help = "Send what is there, and exit 0 only if it was delivered" },
    { .name = "retry-for", .value = "SECONDS", .help = "When --once gives up (default: 5)" },
    { .name = "spool", .value = "DIR", .help = "Where events wait (default: spool, in --log)" },
    { .name = "spool-limit", .value = "SIZE", .help = "How much may wait (default: 256MiB)" },
    { .name = "yes", .help = "Send what waits in the spool, though it was for another URL" },
    { .name = "digest-key", .value = "FILE", .help = "The key of digests (default: the spool's)" },
    { .name = "secret-pattern",
      .value = "REGEX",
      .help = "Also redact what this PCRE2 pattern matches",
      .repeats = true },
    TLS_FLAG_ROWS,
    { 0 },
};

const struct command ship_command = {
    .name = "ship",
    .group = GROUP_COLLECT,
    .summary = "Follow files, redact their events, and send them to a collector",
    .operands = "FILE...",
    .min_operands = 1,
    .max_operands = MANY,
    .examples = "aalog ship --to https://aalog.example:4318 --token-file token events.jsonl\n"
                "aalog ship --to http://127.0.0.1:4318 --once --format squid access.log\n",
    .details =
        "It follows each FILE through rotation and restarts until it is stopped; - is stdin.\n"
        "While the collector is away, redacted events wait on disk. At the limit, further lines\n"
        "wait in their files; a pipe's oldest events are dropped, and become a gap.\n",
    .flags = { ship_flags, source_flags, json_flags },
    .run = run_ship,
};
