#include "collector/server/periodic_jobs.h"

#include "collector/publishing.h"
#include "collector/served_config.h"
#include "collector/server/pool.h"
#include "report/admin/prune_report.h"
#include "store/catalog/catalog.h"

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

static bool apply_retention(struct job_state *job, GError **error)
{
    const struct config *config = job->config;
    if (config->retention.keep == 0)
        return true;
    g_auto(PruneResult) result = { 0 };
    if (!prune_by_policy(&result, job->service->store, config->retention.keep, &job->clock,
                         config->sinks, error))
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
    const char *folder = job->config->checkpoint.publish;
    return !folder || publish_checkpoint(job->service->store, folder, error);
}

static GTimeSpan publishing_pause(const struct config *config)
{
    return config->checkpoint.publish ? config->checkpoint.every : 0;
}

static const struct periodic_job {
    const char *name;
    time_t seconds; /* between starts; one that is still running misses its turn */
    bool (*run)(struct job_state *job, GError **error);
    GTimeSpan (*pause)(const struct config *config); /* NULL, or the least time between starts */
} job_table[] = {
    { "update the catalog", 3, update_catalog, NULL },
    { "probe the storage", 1, probe_storage, NULL },
    { "record the latest refusals", 1, record_refusals, NULL },
    { "apply the retention policy", 1, apply_retention, retention_pause },
    { "publish the checkpoint", 1, publish, publishing_pause },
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
    timer->state.held_back = false;
    const bool done = timer->job->run(&timer->state, &error);
    timer->finished = g_get_monotonic_time();
    if (!done)
        report_failure(timer, error);
    g_free(timer->failure);
    timer->failure = done ? NULL : g_strdup(error->message);
    timer->settings = NULL;
}

static bool is_pausing(const struct timer *timer)
{
    if (!timer->job->pause || timer->started == 0)
        return false;
    const GTimeSpan usual = timer->job->pause(timer->jobs->service->settings->config);
    const GTimeSpan retry =
        MAX(retry_pause_min, RETRY_PAUSE_FACTOR * (timer->finished - timer->started));
    return g_get_monotonic_time() - timer->started < (timer->failure ? MIN(usual, retry) : usual);
}

/* A step of the clock ends a pause, since it may raise or settle a doubt. */
static void start_periodic_job(evutil_socket_t none G_GNUC_UNUSED, short what G_GNUC_UNUSED,
                               void *context)
{
    struct timer *timer = context;
    if (timer->settings || (!clock_read_again(&timer->state.clock) && is_pausing(timer)))
        return;
    timer->started = g_get_monotonic_time();
    timer->settings = settings_ref(timer->jobs->service->settings);
    pool_push(timer->jobs->threads, timer);
}

struct periodic_jobs *periodic_jobs_new(struct service *service)
{
    struct periodic_jobs *jobs = g_new0(struct periodic_jobs, 1);
    jobs->service = service;
    jobs->threads = pool_new("periodic", G_N_ELEMENTS(job_table), run_periodic_job, NULL);
    g_autoptr(GError) error = NULL;
    if (!served_config_note(service->options.folder, service->options.config_path, &error))
        service_report(service, "warning: other commands will need --config: %s", error->message);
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

void periodic_jobs_publish_last(struct service *service)
{
    struct job_state job = { .service = service, .config = service->settings->config };
    g_autoptr(GError) error = NULL;
    if (!publish(&job, &error))
        service_report(service, "warning: cannot publish the last checkpoint: %s", error->message);
}
