#include "collector/supervision/operations.h"

#include "collector/admin/admin_records.h"
#include "collector/admin/retention_minimum.h"
#include "collector/served_config.h"
#include "collector/supervision/duties.h"
#include "net/client/destination.h"
#include "store/sink_cursor.h"

static bool sink_works(const char *name, const GArray *statuses)
{
    for (guint i = 0; i < statuses->len; i++) {
        const struct forward_status *status = &g_array_index(statuses, struct forward_status, i);
        if (g_str_equal(status->state.label, name))
            return !status->state.last_error;
    }
    return false;
}

json_t *sinks_failing(const struct config *config, const GArray *statuses)
{
    json_t *names = json_array();
    for (guint i = 0; i < config->sinks->len; i++) {
        const struct destination *sink = config->sinks->pdata[i];
        if (!sink_works(sink->name, statuses))
            json_array_append_new(names, json_string(sink->name));
    }
    return names;
}

static void set_text(json_t *object, const char *key, const char *text)
{
    g_autofree char *valid = text ? g_utf8_make_valid(text, -1) : NULL;
    if (valid)
        json_object_set_new(object, key, json_string(valid));
}

/* A running `serve` keeps and publishes by what it loaded, whatever the file now says. The minimum
 * is always read afresh. */
static json_t *read_policy(struct store *store, const struct config *config, json_t *serve,
                           GError **error)
{
    g_autoptr(json_t) written = config ? config_policy(config) : json_object();
    json_t *loaded =
        json_is_true(json_object_get(serve, "running")) ? json_object_get(serve, "policy") : NULL;
    json_t *policy = json_copy(loaded ? loaded : written);
    json_object_del(policy, "minimum_seconds");
    if (!config)
        return policy;
    if (loaded && config->path && !json_equal(loaded, written))
        json_object_set_new(policy, "needs_reload", json_true());
    set_text(policy, "config", config->path);
    GTimeSpan minimum = 0;
    if (!retention_minimum(store_folder(store), store, config, &minimum, error) || minimum == 0)
        return policy;
    const json_int_t seconds = minimum / G_TIME_SPAN_SECOND;
    json_t *keep = json_object_get(policy, "keep_seconds");
    json_object_set_new(policy, "minimum_seconds", json_integer(seconds));
    if (keep && json_integer_value(keep) < seconds)
        json_object_set_new(policy, "keep_seconds", json_integer(seconds));
    return policy;
}

/* The cursors are more recent than what `serve` noted, since `forward` may have run meanwhile. */
static void update_sinks(json_t *serve, const struct config *config, const GArray *statuses)
{
    if (!config || json_is_true(json_object_get(serve, "running")))
        return;
    g_autoptr(json_t) names = sinks_failing(config, statuses);
    g_autofree char *why = sinks_describe_failing(names);
    json_object_del(serve, duty_names[DUTY_SINKS]);
    if (why)
        json_object_set_new(serve, duty_names[DUTY_SINKS],
                            json_pack("{ss ss}", "state", "failing", "why", why));
}

char *sinks_describe_failing(const json_t *names)
{
    if (json_array_size(names) == 0)
        return NULL;
    GString *text = g_string_new("records are not reaching");
    for (size_t i = 0; i < json_array_size(names); i++)
        g_string_append_printf(text, "%s %s", i ? "," : "",
                               json_string_value(json_array_get(names, i)));
    return g_string_free(text, false);
}

static json_t *list_failing(const json_t *serve)
{
    json_t *failing = json_array();
    for (enum duty duty = DUTY_RETENTION; duty < DUTY_COUNT; duty++)
        if (g_strcmp0(json_text_at(json_object_get(serve, duty_names[duty]), "state"), "failing") ==
            0)
            json_array_append_new(failing, json_string(duty_names[duty]));
    return failing;
}

json_t *operations_read(struct store *store, const GArray *statuses)
{
    g_autoptr(GError) serve_error = NULL;
    g_autoptr(GError) policy_error = NULL;
    g_autoptr(GError) changes_error = NULL;
    json_t *serve = duties_read(store_folder(store), &serve_error);
    if (!serve) {
        serve = json_object();
        set_text(serve, "error", serve_error->message);
    }
    g_autoptr(Config) config = served_config_load(NULL, store_folder(store), &policy_error);
    json_t *policy = read_policy(store, config, serve, &policy_error);
    set_text(policy, "error", policy_error ? policy_error->message : NULL);
    json_object_del(serve, "policy");
    update_sinks(serve, config, statuses);
    json_t *operations =
        json_pack("{so so so so*}", "policy", policy, "failing", list_failing(serve), "serve",
                  serve, "unrecorded", admin_unrecorded(store, &changes_error));
    set_text(operations, "unrecorded_error", changes_error ? changes_error->message : NULL);
    return operations;
}
