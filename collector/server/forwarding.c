#include "collector/server/forwarding.h"

#include "exporters/forwarder.h"
#include "store/sink_cursor.h"

#include <event2/event.h>

enum {
    RETRY_SECONDS = 2
};

struct forwarding {
    struct service *service;
    struct settings *settings; /* holds the destinations */
    struct aliases *aliases;
    GPtrArray *forwarders; /* one for each sink; NULL until it could start */
    struct event *retry;
};

bool forwarding_check(const struct config *config, GError **error)
{
    for (guint i = 0; i < config->sinks->len; i++) {
        const struct destination *destination = config->sinks->pdata[i];
        g_autoptr(Sink) sink = sink_open(destination, NULL, NULL, error);
        if (!sink)
            return fail_within(error, "%s: ", config->path);
    }
    return true;
}

/* If the aliases cannot be read, records are still forwarded, under the names that they were stored
 * with. */
static struct aliases *load_aliases(const struct service *service)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Redactor) redactor = redactor_new(
        &service->digest_key, (const char *const *)service->settings->patterns, &error);
    struct aliases *aliases =
        redactor ? aliases_load(service->options.folder, NULL, redactor, &error) : NULL;
    if (!aliases)
        service_report(service, "forwarding without aliases: %s", error->message);
    return aliases;
}

static void free_forwarder(void *forwarder)
{
    forwarder_free(forwarder);
}

static void start_missing(struct forwarding *forwarding, bool is_retry)
{
    const struct service *service = forwarding->service;
    const struct forward_options options = { .retry_for = -1,
                                             .aliases = forwarding->aliases,
                                             .notice = print_notice,
                                             .context = service->options.out };
    const GPtrArray *sinks = forwarding->settings->config->sinks;
    for (guint i = 0; i < sinks->len; i++) {
        const struct destination *destination = sinks->pdata[i];
        if (forwarding->forwarders->pdata[i])
            continue;
        g_autoptr(GError) error = NULL;
        struct forwarder *forwarder = forwarder_new(service->store, destination, &options, &error);
        forwarding->forwarders->pdata[i] = forwarder;
        if (forwarder)
            forwarder_start(forwarder);
        else
            evtimer_add(forwarding->retry, &(struct timeval){ .tv_sec = RETRY_SECONDS });
        if (forwarder && is_retry)
            service_report(service, "now forwarding to %s", destination->name);
        else if (!forwarder && !is_retry)
            service_report(service, "not forwarding to %s: %s", destination->name, error->message);
    }
}

static void on_retry(evutil_socket_t none G_GNUC_UNUSED, short what G_GNUC_UNUSED, void *forwarding)
{
    start_missing(forwarding, true);
}

struct forwarding *forwarding_start(struct service *service)
{
    struct forwarding *forwarding = g_new(struct forwarding, 1);
    *forwarding = (struct forwarding){
        .service = service,
        .settings = settings_ref(service->settings),
        .aliases = load_aliases(service),
        .forwarders = g_ptr_array_new_with_free_func(free_forwarder),
        .retry = evtimer_new(service->loop, on_retry, forwarding),
    };
    g_ptr_array_set_size(forwarding->forwarders, (gint)service->settings->config->sinks->len);
    start_missing(forwarding, false);
    return forwarding;
}

void forwarding_stop(struct forwarding *forwarding)
{
    if (!forwarding)
        return;
    event_free(forwarding->retry);
    g_ptr_array_unref(forwarding->forwarders);
    aliases_free(forwarding->aliases);
    settings_unref(forwarding->settings);
    g_free(forwarding);
}

void forwarding_measure(const struct service *service)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GArray) statuses = forward_statuses(service->store, &error);
    for (guint i = 0; statuses && i < statuses->len; i++) {
        const struct forward_status *status = &g_array_index(statuses, struct forward_status, i);
        const struct labels sink = LABELS(status->state.label);
        metrics_set(service->metrics, METRIC_SINK_LAG_RECORDS, sink, (double)status->lag_records);
        metrics_set(service->metrics, METRIC_SINK_LAG_SECONDS, sink,
                    (double)status->lag / G_TIME_SPAN_SECOND);
        metrics_set(service->metrics, METRIC_SINK_SET_ASIDE, sink,
                    (double)status->state.ever_set_aside);
        metrics_set(service->metrics, METRIC_SINK_SET_ASIDE_RECORDS, sink,
                    (double)status->state.set_aside);
        metrics_set(service->metrics, METRIC_SINK_OK, sink, !status->state.last_error);
    }
}
