#include "collector/server/metrics.h"

#include "base/hash_table.h"

enum {
    SERIES_MAX = 1000
};

static const struct family {
    const char *name, *type, *help;
    const char *labels[METRIC_LABELS_MAX];
} families[METRIC_COUNT] = {
    [METRIC_BUILD] = { "aalog_build_info", "gauge", "Always 1", { "version" } },
    [METRIC_START_TIME] = { "aalog_start_time_seconds", "gauge", "When serve started", { 0 } },
    [METRIC_REQUESTS] = { "aalog_requests_total",
                          "counter",
                          "Requests answered",
                          { "route", "code" } },
    [METRIC_REQUEST_SECONDS] = { "aalog_request_seconds_total",
                                 "counter",
                                 "Time from a request's head to its reply",
                                 { "route" } },
    [METRIC_CONNECTIONS] = { "aalog_connections", "gauge", "Open connections", { 0 } },
    [METRIC_EVENTS] = { "aalog_events_total",
                        "counter",
                        "Events, by token and by what became of them",
                        { "sender", "result" } },
    [METRIC_LAST_EVENT_TIME] = { "aalog_last_event_time_seconds",
                                 "gauge",
                                 "When an event of this token was last stored",
                                 { "sender" } },
    [METRIC_DECISIONS] = { "aalog_decisions_total",
                           "counter",
                           "Evaluations, by token and by allow or the reason for denying",
                           { "sender", "result" } },
    [METRIC_RECORDS] = { "aalog_records", "gauge", "Records in the log", { 0 } },
    [METRIC_STORAGE_OK] = { "aalog_storage_ok",
                            "gauge",
                            "0 during a storage fault, else 1",
                            { 0 } },
    [METRIC_RELOAD_OK] = { "aalog_reload_ok",
                           "gauge",
                           "0 if the last reload failed, else 1",
                           { 0 } },
    [METRIC_READY] = { "aalog_ready", "gauge", "0 while /readyz answers 503, else 1", { 0 } },
    [METRIC_RETENTION_OK] = { "aalog_retention_ok",
                              "gauge",
                              "0 if the last prune failed, else 1",
                              { 0 } },
    [METRIC_RETENTION_HELD_BACK] = { "aalog_retention_held_back",
                                     "gauge",
                                     "1 if a sink or the clock keeps old records, else 0",
                                     { 0 } },
    [METRIC_PUBLISHING_OK] = { "aalog_publishing_ok",
                               "gauge",
                               "0 while checkpoints cannot be published, else 1",
                               { 0 } },
    [METRIC_RECORDING_OK] = { "aalog_recording_ok",
                              "gauge",
                              "0 while log.admin records cannot be written, else 1",
                              { 0 } },
    [METRIC_SINK_LAG_RECORDS] = { "aalog_sink_lag_records",
                                  "gauge",
                                  "Records not yet forwarded",
                                  { "sink" } },
    [METRIC_SINK_LAG_SECONDS] = { "aalog_sink_lag_seconds",
                                  "gauge",
                                  "Age of the oldest of them",
                                  { "sink" } },
    [METRIC_SINK_SET_ASIDE] = { "aalog_sink_set_aside_total",
                                "counter",
                                "Records that the sink refused for good",
                                { "sink" } },
    [METRIC_SINK_SET_ASIDE_RECORDS] = { "aalog_sink_set_aside_records",
                                        "gauge",
                                        "Of those, the ones that have not been sent again",
                                        { "sink" } },
    [METRIC_SINK_OK] = { "aalog_sink_ok",
                         "gauge",
                         "0 if the last attempt failed, else 1",
                         { "sink" } },
};

struct metrics {
    GMutex lock;
    GHashTable *series[METRIC_COUNT]; /* from the labels as they are written, to a double */
};

struct metrics *metrics_new(void)
{
    struct metrics *metrics = g_new(struct metrics, 1);
    g_mutex_init(&metrics->lock);
    for (size_t i = 0; i < METRIC_COUNT; i++)
        metrics->series[i] = string_map_new(g_free, g_free);
    return metrics;
}

void metrics_free(struct metrics *metrics)
{
    if (!metrics)
        return;
    for (size_t i = 0; i < METRIC_COUNT; i++)
        g_hash_table_unref(metrics->series[i]);
    g_mutex_clear(&metrics->lock);
    g_free(metrics);
}

static void put_label(GString *out, const char *name, const char *value)
{
    g_string_append(g_string_append(out, name), "=\"");
    for (; *value; value++) {
        if (*value == '\\' || *value == '"' || *value == '\n')
            g_string_append_c(out, '\\');
        g_string_append_c(out, *value == '\n' ? 'n' : *value);
    }
    g_string_append_c(out, '"');
}

static char *write_labels(const struct family *family, struct labels labels)
{
    GString *text = g_string_sized_new(64);
    for (size_t i = 0; i < METRIC_LABELS_MAX && family->labels[i]; i++)
        put_label(g_string_append_c(text, i == 0 ? '{' : ','), family->labels[i], labels.values[i]);
    return g_string_free(g_string_append(text, text->len > 0 ? "}" : ""), FALSE);
}

static double *find_series(struct metrics *metrics, enum metric metric, struct labels labels)
{
    GHashTable *series = metrics->series[metric];
    g_autofree char *key = write_labels(&families[metric], labels);
    if (g_hash_table_size(series) >= SERIES_MAX && !g_hash_table_contains(series, key)) {
        labels.values[0] = "(other)";
        g_free(key);
        key = write_labels(&families[metric], labels);
    }
    double *value = g_hash_table_lookup(series, key);
    if (!value) {
        value = g_new0(double, 1);
        g_hash_table_insert(series, g_steal_pointer(&key), value);
    }
    return value;
}

void metrics_add(struct metrics *metrics, enum metric metric, struct labels labels, double amount)
{
    g_mutex_lock(&metrics->lock);
    *find_series(metrics, metric, labels) += amount;
    g_mutex_unlock(&metrics->lock);
}

void metrics_set(struct metrics *metrics, enum metric metric, struct labels labels, double value)
{
    g_mutex_lock(&metrics->lock);
    *find_series(metrics, metric, labels) = value;
    g_mutex_unlock(&metrics->lock);
}

static void write_family(const struct family *family, GHashTable *series, GString *out)
{
    g_string_append_printf(out, "# HELP %s %s\n# TYPE %s %s\n", family->name, family->help,
                           family->name, family->type);
    g_autoptr(GPtrArray) keys = string_map_sorted_keys(series);
    for (guint i = 0; i < keys->len; i++) {
        const char *labels = keys->pdata[i];
        const double *value = g_hash_table_lookup(series, labels);
        g_string_append_printf(out, "%s%s %.16g\n", family->name, labels, *value);
    }
}

void metrics_write(struct metrics *metrics, GString *out)
{
    g_mutex_lock(&metrics->lock);
    for (size_t i = 0; i < METRIC_COUNT; i++)
        write_family(&families[i], metrics->series[i], out);
    g_mutex_unlock(&metrics->lock);
}

void metrics_note_accepted(struct metrics *metrics, const char *sender, uint64_t count)
{
    metrics_add(metrics, METRIC_EVENTS, LABELS(sender, "accepted"), (double)count);
    if (count > 0)
        metrics_set(metrics, METRIC_LAST_EVENT_TIME, LABELS(sender),
                    (double)g_get_real_time() / G_TIME_SPAN_SECOND);
}
