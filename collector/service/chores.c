#include "collector/service/chores.h"

#include "collector/service/pool.h"
#include "store/catalog.h"

#include <event2/event.h>
#include <stdatomic.h>

/* So that a question finds little left to do. */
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

static const struct chore {
    const char *name;
    time_t seconds; /* between starts; one that is still running misses its turn */
    bool (*run)(struct service *service, const struct config *config, GError **error);
} table[] = {
    { "update the catalog", 3, update_catalog },
    { "probe the storage", 1, probe_storage },
};

struct timer {
    const struct chore *chore;
    struct chores *chores;
    struct event *tick;
    _Atomic(struct settings *) settings; /* NULL unless it is running */
    bool failing;                        /* a failure is reported once */
};

struct chores {
    struct service *service;
    struct pool *threads;
    struct timer timers[G_N_ELEMENTS(table)];
};

static void run_chore(void *element, void *service)
{
    struct timer *timer = element;
    g_autoptr(Settings) settings = timer->settings;
    g_autoptr(GError) error = NULL;
    const bool done = timer->chore->run(service, settings->config, &error);
    if (!done && !timer->failing)
        service_report(service, "warning: cannot %s: %s", timer->chore->name, error->message);
    timer->failing = !done;
    timer->settings = NULL;
}

static void start_chore(evutil_socket_t none G_GNUC_UNUSED, short what G_GNUC_UNUSED, void *context)
{
    struct timer *timer = context;
    if (timer->settings)
        return;
    timer->settings = settings_ref(timer->chores->service->settings);
    pool_push(timer->chores->threads, timer);
}

struct chores *chores_new(struct service *service)
{
    struct chores *chores = g_new0(struct chores, 1);
    chores->service = service;
    chores->threads = pool_new("chore", G_N_ELEMENTS(table), run_chore, service);
    for (size_t i = 0; i < G_N_ELEMENTS(table); i++) {
        struct timer *timer = &chores->timers[i];
        timer->chore = &table[i];
        timer->chores = chores;
        timer->tick = event_new(service->loop, -1, EV_PERSIST, start_chore, timer);
        evtimer_add(timer->tick, &(struct timeval){ .tv_sec = table[i].seconds });
    }
    return chores;
}

void chores_free(struct chores *chores)
{
    if (!chores)
        return;
    for (size_t i = 0; i < G_N_ELEMENTS(table); i++)
        event_free(chores->timers[i].tick);
    pool_free(chores->threads);
    g_free(chores);
}
