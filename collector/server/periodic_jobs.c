#include "collector/server/periodic_jobs.h"

#include "collector/publishing.h"
#include "collector/server/pool.h"
#include "retention/prune.h"
#include "store/catalog/catalog.h"

#include <event2/event.h>
#include <stdatomic.h>

/* Keeps the catalog current, so that a query need not update it first. */
static bool update_catalog(struct service *service, const struct config *config G_GNUC_UNUSED,
                           GError **error)
{
    g_autoptr(Snapshot) snapshot = snapshot_new(service->store, error);
    g_autoptr(Catalog) catalog = snapshot ? catalog_open(snapshot, error) : NULL;
    return catalog != NULL;
}

static bool probe_storage(struct service *service, const struct config *config G_GNUC_UNUSED,
                          GError **error G_GNUC_UNUSED)
{
    health_probe(service->health);
    return true;
}

static bool apply_retention(struct service *service, const struct config *config, GError **error)
{
    return config->retention.keep == 0 ||
           prune_by_policy(service->store, config->retention.keep, config->sinks, error);
}

/* Each prune reads the whole log and costs a new catalog, so they are rare. */
static GTimeSpan retention_pause(const struct config *config)
{
    return MIN(config->retention.keep / 24, G_TIME_SPAN_DAY);
}

static bool publish(struct service *service, const struct config *config, GError **error)
{
    const char *folder = config->checkpoint.publish;
    return !folder || publish_checkpoint(service->store, folder, error);
}

static GTimeSpan publishing_pause(const struct config *config)
{
    return config->checkpoint.publish ? config->checkpoint.every : 0;
}

static const struct periodic_job {
    const char *name;
    time_t seconds; /* between starts; one that is still running misses its turn */
    bool (*run)(struct service *service, const struct config *config, GError **error);
    GTimeSpan (*pause)(const struct config *config); /* NULL, or the least time between starts */
} job_table[] = {
    { "update the catalog", 3, update_catalog, NULL },
    { "probe the storage", 1, probe_storage, NULL },
    { "apply the retention policy", 1, apply_retention, retention_pause },
    { "publish the checkpoint", 1, publish, publishing_pause },
};

struct timer {
    const struct periodic_job *job;
    struct periodic_jobs *jobs;
    struct event *tick;
    int64_t started;                     /* last, by the monotonic clock; 0 if never */
    _Atomic(struct settings *) settings; /* NULL unless it is running */
    bool failing;                        /* a failure is reported once */
};

struct periodic_jobs {
    struct service *service;
    struct pool *threads;
    struct timer timers[G_N_ELEMENTS(job_table)];
};

static void run_periodic_job(void *element, void *service)
{
    struct timer *timer = element;
    g_autoptr(Settings) settings = timer->settings;
    g_autoptr(GError) error = NULL;
    const bool done = timer->job->run(service, settings->config, &error);
    if (!done && !timer->failing)
        service_report(service, "warning: cannot %s: %s", timer->job->name, error->message);
    timer->failing = !done;
    timer->settings = NULL;
}

static bool is_pausing(const struct timer *timer)
{
    const struct config *config = timer->jobs->service->settings->config;
    return timer->job->pause && timer->started != 0 &&
           g_get_monotonic_time() - timer->started < timer->job->pause(config);
}

static void start_periodic_job(evutil_socket_t none G_GNUC_UNUSED, short what G_GNUC_UNUSED,
                               void *context)
{
    struct timer *timer = context;
    if (timer->settings || is_pausing(timer))
        return;
    timer->started = g_get_monotonic_time();
    timer->settings = settings_ref(timer->jobs->service->settings);
    pool_push(timer->jobs->threads, timer);
}

struct periodic_jobs *periodic_jobs_new(struct service *service)
{
    struct periodic_jobs *jobs = g_new0(struct periodic_jobs, 1);
    jobs->service = service;
    jobs->threads = pool_new("periodic", G_N_ELEMENTS(job_table), run_periodic_job, service);
    for (size_t i = 0; i < G_N_ELEMENTS(job_table); i++) {
        struct timer *timer = &jobs->timers[i];
        timer->job = &job_table[i];
        timer->jobs = jobs;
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
    g_free(jobs);
}
