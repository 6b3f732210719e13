#include "base/version.h"
#include "collector/server/decisions/decider.h"
#include "collector/server/forwarding.h"
#include "collector/server/periodic_jobs.h"
#include "collector/server/remote_queries.h"
#include "collector/server/routes.h"
#include "collector/server/workers.h"
#include "collector/supervision/notify.h"

#include <event2/event.h>
#include <event2/thread.h>
#include <signal.h>

enum {
    DRAIN_SECONDS = 20 /* less than systemd and Kubernetes wait before they kill */
};

void service_report(const struct service *service, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    print_diagnostic(service->options.out, "%s", message);
}

static void notify(const struct service *service, const char *state)
{
    g_autoptr(GError) error = NULL;
    if (!notify_manager(state, &error))
        service_report(service, "warning: %s", error->message);
}

static bool check_reloadable(const struct service *service, const struct config *next,
                             GError **error)
{
    const struct config *current = service->settings->config;
    if (!service->options.listen && !g_str_equal(current->serve.listen, next->serve.listen))
        return fail(error, ERROR_USAGE, "a new listen address needs a restart");
    if ((current->tls.certificate == NULL) != (next->tls.certificate == NULL))
        return fail(error, ERROR_USAGE, "turning TLS on or off needs a restart");
    return true;
}

/* After a failure the old settings stay in use. */
static bool load_settings(struct service *service, GError **error)
{
    g_autoptr(Settings) settings = settings_load(
        service->options.config_path, service->options.folder, service->options.tools, error);
    if (!settings)
        return false;
    const struct config *config = settings->config;
    if ((service->settings && !check_reloadable(service, config, error)) ||
        !forwarding_check(config, error) ||
        !server_configure(service->server, &config->limits,
                          config->tls.certificate ? &config->tls : NULL, error))
        return false;
    settings_unref(service->settings);
    service->settings = g_steal_pointer(&settings);
    return true;
}

static void reload_settings(struct service *service)
{
    g_autoptr(GError) error = NULL;
    const bool loaded = load_settings(service, &error);
    metrics_set(service->metrics, METRIC_RELOAD_OK, NO_LABELS, loaded);
    if (!loaded) {
        service_report(service, "keeping the old configuration: %s", error->message);
        return;
    }
    forwarding_stop(service->forwarding);
    service->forwarding = forwarding_start(service);
    periodic_jobs_note_settings(service);
    service_report(service, "reloaded the configuration");
}

static void reload(evutil_socket_t number G_GNUC_UNUSED, short what G_GNUC_UNUSED, void *context)
{
    struct service *service = context;
    if (service->draining)
        return;
    g_autofree char *reloading =
        g_strdup_printf("RELOADING=1\nMONOTONIC_USEC=%" G_GINT64_FORMAT, g_get_monotonic_time());
    notify(service, reloading);
    reload_settings(service);
    notify(service, "READY=1");
}

static void leave_loop(void *context)
{
    const struct service *service = context;
    event_base_loopexit(service->loop, NULL);
}

/* A second signal does not wait for slow clients. */
static void drain(evutil_socket_t number G_GNUC_UNUSED, short what G_GNUC_UNUSED, void *context)
{
    struct service *service = context;
    if (service->draining) {
        leave_loop(service);
        return;
    }
    service->draining = true;
    notify(service, "STOPPING=1");
    event_base_loopexit(service->loop, &(struct timeval){ .tv_sec = DRAIN_SECONDS });
    server_drain(service->server, leave_loop);
}

static void free_signal(void *signal)
{
    event_free(signal);
}

static bool watch_signal(struct service *service, int number, event_callback_fn act, GError **error)
{
    struct event *signal = evsignal_new(service->loop, number, act, service);
    g_ptr_array_add(service->signals, signal);
    return evsignal_add(signal, NULL) == 0 || fail_errno(error, "cannot watch for signals");
}

static bool start_loop(struct service *service, GError **error)
{
    service->loop = evthread_use_pthreads() == 0 ? event_base_new() : NULL;
    if (!service->loop)
        return fail_errno(error, "cannot start the event loop");
    service->server = server_new(service->loop, &routes_handler, service);
    return watch_signal(service, SIGTERM, drain, error) &&
           watch_signal(service, SIGINT, drain, error) &&
           watch_signal(service, SIGHUP, reload, error);
}

static bool start_listening(struct service *service, GError **error)
{
    const struct service_options *options = &service->options;
    const struct config *config = service->settings->config;
    service->url =
        server_listen(service->server, options->listen ? options->listen : config->serve.listen,
                      options->allow_plaintext || config->serve.allow_plaintext, error);
    return service->url != NULL;
}

static bool open_log(struct service *service, GError **error)
{
    service->store = store_open(service->options.folder, STORE_WRITE, error);
    return service->store && store_digest_key(service->store, &service->digest_key, error);
}

static void start_work(struct service *service)
{
    service->metrics = metrics_new();
    metrics_set(service->metrics, METRIC_BUILD, LABELS(AALOG_VERSION), 1);
    metrics_set(service->metrics, METRIC_RELOAD_OK, NO_LABELS, 1);
    metrics_set(service->metrics, METRIC_START_TIME, NO_LABELS,
                (double)g_get_real_time() / G_TIME_SPAN_SECOND);
    service->keyring = keyring_new(service->options.folder);
    service->health = health_new(service->store, service->options.out);
    service->duties = duties_new(service->options.folder);
    service->changes = change_watch_new(service->store);
    service->committer = committer_new(service->store);
    service->decider = decider_new(service);
    service->senders = senders_new(service->store);
    service->workers = workers_new(service->loop);
    service->jobs = periodic_jobs_new(service);
    service->queries = remote_queries_new();
    service->forwarding = forwarding_start(service);
}

struct service *service_new(const struct service_options *options, GError **error)
{
    g_autoptr(Service) service = g_new0(struct service, 1);
    service->options = *options;
    service->signals = g_ptr_array_new_with_free_func(free_signal);
    if (!start_loop(service, error) || !load_settings(service, error) ||
        !start_listening(service, error) || !open_log(service, error))
        return NULL;
    start_work(service);
    return g_steal_pointer(&service);
}

static void finish_writing(struct service *service)
{
    g_autoptr(GError) error = NULL;
    if (!senders_record_refusals(service->senders, true, &error))
        service_report(service, "warning: cannot record the last refusals: %s", error->message);
    periodic_jobs_run_last(service);
}

/* The parts stop in the order in which a request passes through them, so that none is freed while
 * an earlier one can still hand it work. */
void service_free(struct service *service)
{
    if (!service)
        return;
    service->draining = true;
    remote_queries_free(service->queries);
    periodic_jobs_free(service->jobs);
    workers_stop(service->workers);
    decider_free(service->decider);
    committer_free(service->committer);
    if (service->senders)
        finish_writing(service);
    senders_free(service->senders);
    forwarding_stop(service->forwarding);
    workers_free(service->workers);
    g_clear_pointer(&service->server, server_free);
    g_ptr_array_unref(service->signals);
    /* libevent frees a connection only after its deferred callbacks have had their turn. */
    if (service->loop)
        event_base_loop(service->loop, EVLOOP_NONBLOCK);
    g_clear_pointer(&service->loop, event_base_free);

    g_clear_pointer(&service->keyring, keyring_free);
    settings_unref(service->settings);
    metrics_free(service->metrics);
    health_free(service->health);
    duties_free(service->duties);
    change_watch_free(service->changes);
    store_close(service->store);
    g_free(service->url);
    g_free(service);
}

const char *service_url(const struct service *service)
{
    return service->url;
}

bool service_run(struct service *service, GError **error)
{
    notify(service, "READY=1");
    return (event_base_dispatch(service->loop) >= 0 ||
            fail_errno(error, "the event loop failed")) &&
           health_check_not_fatal(service->health, error);
}
