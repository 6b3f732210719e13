#include "collector/server/periodic_jobs.h"

#include "collector/admin/retention_minimum.h"
#include "collector/publishing.h"
#include "collector/served_config.h"
#include "collector/server/pool.h"
#include "collector/supervision/operations.h"
#include "report/admin/prune_report.h"
#include "store/catalog/catalog.h"
#include "store/sink_cursor.h"

#include <event2/event.h>
#include <stdatomic.h>

/* What a job is given, and keeps from one run to the next. */
struct job_state {
    struct service *service;
    const struct config *config;
    struct clock_reading clock; /* as of its start */
    bool held_back;             /* its error is no failure, and reads as a whole sentence */
};

/* Keeps the catalog current, so that a query need not update it first. */
static bool update_catalog(struct job_state *job, GError **error)
{
    g_autoptr(Snapshot) snapshot = snapshot_new(job->service->store, error);
    g_autoptr(Catalog) catalog = snapshot ? catalog_open(snapshot, error) : NULL;
    return catalog != NULL;
}

static bool probe_storage(struct job_state *job, GError **error G_GNUC_UNUSED)
{
    health_probe(job->service->health);
    return true;
}

static bool record_refusals(struct job_state *job, GError **error)
{
    return senders_record_refusals(job->service->senders, false, error);
}

static bool record_changes(struct job_state *job, GError **error)
{
    return change_watch_record(job->service->changes, error);
}

static bool check_sinks(struct job_state *job, GError **error)
{
    g_autoptr(GArray) statuses = forward_statuses(job->service->store, error);
    g_autoptr(json_t) failing = statuses ? sinks_failing(job->config, statuses) : NULL;
    g_autofree char *why = sinks_describe_failing(failing);
    return statuses && (!why || fail(error, ERROR_FAILED, "%s", why));
}

static bool has_sinks(const struct config *config)
{
    return config->sinks->len > 0;
}

static bool has_retention(const struct config *config)
{
    return config->retention.keep > 0;
}

static bool has_publishing(const struct config *config)
{
    return config->checkpoint.publish != NULL;
}

static bool apply_retention(struct job_state *job, GError **error)
{
    const struct config *config = job->config;
    /* The policy comes before its prune in the log. But on a full disk only a prune makes room. */
    (void)!record_changes(job, NULL);
    GTimeSpan minimum = 0;
    g_auto(PruneResult) result = { 0 };
    if (!retention_minimum(job->service->options.folder, job->service->store, config, &minimum,
                           error) ||
        !prune_by_policy(&result, job->service->store, MAX(config->retention.keep, minimum),
                         &job->clock, config->sinks, error))
        return false;
    g_autofree char *removed = prune_describe_removed(&result);
    if (removed)
        service_report(job->service, "%s", removed);
    /* Senders on this machine would soon agree with a wrong clock, so their number is no proof. */
    const bool is_doubted = result.plan.kept[KEPT_DOUBTED] > 0;
    job->clock.suspect |= is_doubted;
    if (!clock_note_doubt(job->service->options.folder, is_doubted, error))
        return false;
    g_autofree char *obstacles = prune_describe_obstacles(&result);
    job->held_back = obstacles != NULL;
    return !obstacles || fail(error, ERROR_FAILED, "%s", obstacles);
}

/* Each prune reads the whole log and costs a new catalog, so they are rare. */
static GTimeSpan retention_pause(const struct config *config)
{
    return MIN(config->retention.keep / 24, G_TIME_SPAN_DAY);
}

static bool publish(struct job_state *job, GError **error)
{
    return publish_checkpoint(job->service->store, job->config->checkpoint.publish, error);
}

static GTimeSpan publishing_pause(const struct config *config)
{
    return config->checkpoint.every;
}

static const struct periodic_job {
    const char *name;
    time_t seconds; /* between starts; one that is still running misses its turn */
    bool (*run)(struct job_state *job, GError **error);
    bool (*is_on)(const struct config *config);      /* NULL for always */
    GTimeSpan (*pause)(const struct config *config); /* NULL, or the least time between starts */
    enum duty duty;
    GTimeSpan patience; /* a run that takes longer counts as failing; 0 for no limit */
    bool is_quiet;      /* its failures are reported by others */
    bool runs_last;     /* once more, when the service stops */
} job_table[] = {
    { "update the catalog", 3, .run = update_catalog },
    { "probe the storage", 1, .run = probe_storage },
    { "record the latest refusals", 1, .run = record_refusals },
    { "record changes of the tokens, aliases or configuration", 1, record_changes,
      .duty = DUTY_RECORDING, .runs_last = true },
    { "check the sinks", 1, check_sinks, has_sinks, .duty = DUTY_SINKS, .is_quiet = true },
    { "apply the retention policy", 1, apply_retention, has_retention, retention_pause,
      .duty = DUTY_RETENTION },
    { "publish the checkpoint", 1, publish, has_publishing, publishing_pause, DUTY_PUBLISHING,
      .patience = 10 * G_TIME_SPAN_SECOND, .runs_last = true },
};

/* A job that failed is tried again sooner than its pause, but takes little of the time. */
enum {
    RETRY_PAUSE_FACTOR = 100
};

static const GTimeSpan retry_pause_min = 5 * G_TIME_SPAN_SECOND;
static const GTimeSpan reminder_interval = G_TIME_SPAN_HOUR;

/* Its times are by the monotonic clock. */
struct timer {
    const struct periodic_job *job;
    struct periodic_jobs *jobs;
    struct event *tick;
    _Atomic(struct settings *) settings; /* NULL unless it is running, and owns all that follows */
    struct job_state state;
    int64_t started, finished; /* last; 0 if never */
    char *failure;             /* of the last run, or NULL */
    int64_t reported;
};

struct periodic_jobs {
    struct service *service;
    struct pool *threads;
    struct timer timers[G_N_ELEMENTS(job_table)];
};

/* A file that cannot be written now is tried again with the next note. */
static void note_duty(const struct periodic_job *job, struct service *service,
                      enum duty_state state, const char *why)
{
    if (job->duty != DUTY_NONE)
        (void)!duties_note(service->duties, job->duty, state, why, NULL);
}

static bool is_on(const struct periodic_job *job, const struct config *config)
{
    return !job->is_on || job->is_on(config);
}

static bool run_and_note(const struct periodic_job *job, struct job_state *state, GError **error)
{
    state->held_back = false;
    if (!is_on(job, state->config))
        note_duty(job, state->service, DUTY_OFF, NULL);
    else if (job->run(state, error))
        note_duty(job, state->service, DUTY_OK, NULL);
    else
        note_duty(job, state->service, state->held_back ? DUTY_HELD_BACK : DUTY_FAILING,
                  (*error)->message);
    return *error == NULL;
}

static void report_failure(struct timer *timer, const GError *error)
{
    /* A failure's words may differ each time, by the name of a temporary file. */
    const bool is_news =
        !timer->failure || (timer->state.held_back && !g_str_equal(timer->failure, error->message));
    if (!is_news && timer->finished - timer->reported < reminder_interval)
        return;
    timer->reported = timer->finished;
    if (timer->state.held_back)
        service_report(timer->state.service, "warning: %s", error->message);
    else
        service_report(timer->state.service, "warning: cannot %s: %s", timer->job->name,
                       error->message);
}

static void run_periodic_job(void *element, void *context G_GNUC_UNUSED)
{
    struct timer *timer = element;
    g_autoptr(Settings) settings = timer->settings;
    g_autoptr(GError) error = NULL;
    timer->state.config = settings->config;
    const bool done = run_and_note(timer->job, &timer->state, &error);
    timer->finished = g_get_monotonic_time();
    if (!done && !timer->job->is_quiet)
        report_failure(timer, error);
    g_free(timer->failure);
    timer->failure = done ? NULL : g_strdup(error->message);
    timer->settings = NULL;
}

static bool is_pausing(const struct timer *timer)
{
    const struct service *service = timer->jobs->service;
    const struct config *config = service->settings->config;
    if (!timer->job->pause || timer->started == 0 || !is_on(timer->job, config) ||
        duties_state(service->duties, timer->job->duty) == DUTY_OFF)
        return false;
    const GTimeSpan usual = timer->job->pause(config);
    const GTimeSpan retry =
        MAX(retry_pause_min, RETRY_PAUSE_FACTOR * (timer->finished - timer->started));
    return g_get_monotonic_time() - timer->started < (timer->failure ? MIN(usual, retry) : usual);
}

/* A step of the clock ends a pause, since it may raise or settle a doubt. */
static void start_periodic_job(evutil_socket_t none G_GNUC_UNUSED, short what G_GNUC_UNUSED,
                               void *context)
{
    struct timer *timer = context;
    const GTimeSpan patience = timer->job->patience;
    if (timer->settings && patience > 0 && g_get_monotonic_time() - timer->started > patience)
        note_duty(timer->job, timer->jobs->service, DUTY_FAILING, "the folder does not answer");
    if (timer->settings || (!clock_read_again(&timer->state.clock) && is_pausing(timer)))
        return;
    timer->started = g_get_monotonic_time();
    timer->settings = settings_ref(timer->jobs->service->settings);
    pool_push(timer->jobs->threads, timer);
}

void periodic_jobs_note_settings(struct service *service)
{
    g_autoptr(GError) error = NULL;
    change_watch_loaded(service->changes, service->settings);
    if (!duties_note_policy(service->duties, service->settings->config, &error))
        service_report(service, "warning: status will be out of date: %s", error->message);
}

struct periodic_jobs *periodic_jobs_new(struct service *service)
{
    struct periodic_jobs *jobs = g_new0(struct periodic_jobs, 1);
    jobs->service = service;
    jobs->threads = pool_new("periodic", G_N_ELEMENTS(job_table), run_periodic_job, NULL);
    g_autoptr(GError) error = NULL;
    if (!served_config_note(service->options.folder, service->options.config_path, &error))
        service_report(service, "warning: other commands will need --config: %s", error->message);
    periodic_jobs_note_settings(service);
    (void)!change_watch_record(service->changes, NULL); /* its job reports a failure */
    for (size_t i = 0; i < G_N_ELEMENTS(job_table); i++) {
        struct timer *timer = &jobs->timers[i];
        timer->job = &job_table[i];
        timer->jobs = jobs;
        timer->state =
            (struct job_state){ .service = service, .clock = clock_read(service->options.folder) };
        timer->tick = event_new(service->loop, -1, EV_PERSIST, start_periodic_job, timer);
        evtimer_add(timer->tick, &(struct timeval){ .tv_sec = job_table[i].seconds });
    }
    return jobs;
}

void periodic_jobs_free(struct periodic_jobs *jobs)
{
    if (!jobs)
        return;
    for (size_t i = 0; i < G_N_ELEMENTS(job_table); i++)
        event_free(jobs->timers[i].tick);
    pool_free(jobs->threads);
    for (size_t i = 0; i < G_N_ELEMENTS(job_table); i++)
        g_free(jobs->timers[i].failure);
    g_free(jobs);
}

void periodic_jobs_run_last(struct service *service)
{
    for (size_t i = 0; i < G_N_ELEMENTS(job_table); i++) {
        const struct periodic_job *job = &job_table[i];
        struct job_state state = { .service = service, .config = service->settings->config };
        g_autoptr(GError) error = NULL;
        if (job->runs_last && !run_and_note(job, &state, &error))
            service_report(service, "warning: cannot %s before stopping: %s", job->name,
                           error->message);
    }
}
