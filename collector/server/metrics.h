/* What /metrics shows. A new metric is a name here and a row in metrics.c. Any thread may call. */
#pragma once

#include <glib.h>
#include <stdint.h>

enum metric {
    METRIC_BUILD,
    METRIC_START_TIME,
    METRIC_REQUESTS,
    METRIC_REQUEST_SECONDS,
    METRIC_CONNECTIONS,
    METRIC_EVENTS,
    METRIC_LAST_EVENT_TIME,
    METRIC_DECISIONS,
    METRIC_RECORDS,
    METRIC_STORAGE_OK,
    METRIC_RELOAD_OK,
    METRIC_READY,
    METRIC_RETENTION_OK,
    METRIC_RETENTION_HELD_BACK,
    METRIC_PUBLISHING_OK,
    METRIC_RECORDING_OK,
    METRIC_SINK_LAG_RECORDS,
    METRIC_SINK_LAG_SECONDS,
    METRIC_SINK_SET_ASIDE,
    METRIC_SINK_SET_ASIDE_RECORDS,
    METRIC_SINK_OK,
    METRIC_COUNT,
};

enum {
    METRIC_LABELS_MAX = 2
};

/* The values of a metric's labels, in the order of its row. */
struct labels {
    const char *values[METRIC_LABELS_MAX];
};

#define LABELS(...) ((struct labels){ { __VA_ARGS__ } })
#define NO_LABELS LABELS(NULL)

struct metrics *metrics_new(void);
void metrics_free(struct metrics *metrics);

/* Once a metric has many series, the first label of any new one reads "(other)". So only that label
 * may come from an open set. */
void metrics_add(struct metrics *metrics, enum metric metric, struct labels labels, double amount);
void metrics_set(struct metrics *metrics, enum metric metric, struct labels labels, double value);

/* Appends them all, in Prometheus's text format. */
void metrics_write(struct metrics *metrics, GString *out);

/* Counts events that were stored from a token, and notes when the last one came. */
void metrics_note_accepted(struct metrics *metrics, const char *sender, uint64_t count);
