#include "collector/server/reads.h"

#include "collector/server/forwarding.h"
#include "collector/server/workers.h"
#include "collector/supervision/operations.h"
#include "query/registry.h"
#include "store/sink_cursor.h"

#define TEXT_TYPE "text/plain; charset=utf-8"

void read_checkpoint(struct call *call)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Snapshot) snapshot = snapshot_new(call->service->store, &error);
    if (snapshot)
        g_string_append(call_answer(call, TEXT_TYPE), snapshot_checkpoint(snapshot));
    else
        call_refuse_for_storage(call, error);
    call_finish(call);
}

static bool take_version(const char *name, const char *value, void *version, GError **error)
{
    return g_ascii_string_to_signed(value, 10, 0, INTEGER_MAX, version, NULL) ||
           fail(error, ERROR_USAGE, "%s takes a number", name);
}

static struct registry *load_registry(struct store *store, GError **error)
{
    g_autoptr(Snapshot) snapshot = snapshot_new(store, error);
    g_autoptr(RecordSource) source = snapshot ? record_source_from_snapshot(snapshot) : NULL;
    return source ? registry_load(source, error) : NULL;
}

static bool answer_with_template(struct call *call)
{
    g_autoptr(GError) error = NULL;
    int64_t version = -1;
    if (!call_parameters(call, (const char *const[]){ "version", NULL }, take_version, &version,
                         &error))
        return call_refuse(call, HTTP_BAD_REQUEST, "%s", error->message);
    if (!token_allows_template(call->token, call->operand))
        return call_refuse(call, HTTP_FORBIDDEN, "the token is limited to other templates");
    g_autoptr(Registry) registry = load_registry(call->service->store, &error);
    if (!registry)
        return call_refuse_for_storage(call, error);
    const GPtrArray *versions = registry_versions(registry, call->operand, &error);
    if (!versions) /* the message may suggest another template */
        return call_refuse(call, HTTP_NOT_FOUND, "%s",
                           call->token->templates[0] ? "the template is not registered"
                                                     : error->message);
    const struct template *found = version < 0 ? versions->pdata[versions->len - 1]
                                               : registry_find(registry, call->operand, version);
    if (!found)
        return call_refuse(call, HTTP_NOT_FOUND, "the template has no such version");
    call->header[0] = found->syntax == PATTERNS_CURRENT ? PATTERNS_HEADER : NULL;
    call->header[1] = PATTERNS_VERSION;
    call_answer_json(call, found->document);
    return true;
}

void read_template(struct call *call)
{
    answer_with_template(call);
    call_finish(call);
}

void read_health(struct call *call)
{
    if (health_is_good(call->service->health))
        g_string_append(call_answer(call, JSON_TYPE), "{\"ok\":true}\n");
    else
        call_refuse(call, HTTP_UNAVAILABLE, "the log's storage has a fault");
    call_finish(call);
}

/* Only fixed words, since anyone may ask. Empty if all is well. The caller frees it. */
static char *list_failing(const struct service *service)
{
    GString *list = g_string_new(health_is_good(service->health) ? "" : "storage");
    for (enum duty duty = DUTY_RETENTION; duty < DUTY_COUNT; duty++)
        if (duties_state(service->duties, duty) == DUTY_FAILING)
            g_string_append_printf(list, "%s%s", list->len > 0 ? ", " : "", duty_names[duty]);
    return g_string_free(list, false);
}

void read_readiness(struct call *call)
{
    g_autofree char *failing = list_failing(call->service);
    if (*failing)
        call_refuse(call, HTTP_UNAVAILABLE, "failing: %s", failing);
    else
        g_string_append(call_answer(call, JSON_TYPE), "{\"ok\":true}\n");
    call_finish(call);
}

static void measure_duties(const struct service *service)
{
    static const struct {
        enum metric metric;
        enum duty duty;
    } gauges[] = { { METRIC_RETENTION_OK, DUTY_RETENTION },
                   { METRIC_PUBLISHING_OK, DUTY_PUBLISHING },
                   { METRIC_RECORDING_OK, DUTY_RECORDING } };
    for (size_t i = 0; i < G_N_ELEMENTS(gauges); i++)
        metrics_set(service->metrics, gauges[i].metric, NO_LABELS,
                    duties_state(service->duties, gauges[i].duty) != DUTY_FAILING);
    metrics_set(service->metrics, METRIC_RETENTION_HELD_BACK, NO_LABELS,
                duties_state(service->duties, DUTY_RETENTION) == DUTY_HELD_BACK);
    g_autofree char *failing = list_failing(service);
    metrics_set(service->metrics, METRIC_READY, NO_LABELS, !*failing);
}

/* A sink that cannot start may have no cursor for forwarding_measure() to find. */
static void measure_failing_sinks(const struct service *service, const struct config *config)
{
    g_autoptr(GArray) statuses = forward_statuses(service->store, NULL);
    g_autoptr(json_t) failing = statuses ? sinks_failing(config, statuses) : NULL;
    for (size_t i = 0; i < json_array_size(failing); i++)
        metrics_set(service->metrics, METRIC_SINK_OK,
                    LABELS(json_string_value(json_array_get(failing, i))), 0);
}

bool read_connections(struct call *call)
{
    const struct service *service = call->service;
    metrics_set(service->metrics, METRIC_CONNECTIONS, NO_LABELS,
                (double)server_connections(service->server));
    return true;
}

/* It answers during a storage fault too, since that is when it is needed. */
void read_metrics(struct call *call)
{
    const struct service *service = call->service;
    g_autoptr(GError) error = NULL;
    g_autoptr(Snapshot) snapshot = snapshot_new(service->store, &error);
    if (snapshot)
        metrics_set(service->metrics, METRIC_RECORDS, NO_LABELS, (double)snapshot_size(snapshot));
    else
        health_note_fault(service->health, error);
    metrics_set(service->metrics, METRIC_STORAGE_OK, NO_LABELS, health_is_good(service->health));
    forwarding_measure(service);
    measure_failing_sinks(service, call->settings->config);
    measure_duties(service);
    metrics_write(service->metrics, call_answer(call, "text/plain; version=0.0.4; charset=utf-8"));
    call_finish(call);
}
