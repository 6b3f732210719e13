#include "query/coverage/silence.h"

#include "base/hash_table.h"
#include "base/order.h"
#include "event/event_order.h"

enum {
    MISSED_HEARTBEATS = 3,
    SLACK = 64, /* periods are merged again at twice the merged count plus this */
};

/* A period in which a source was never silent for longer than its `max_silence`. */
struct active_period {
    int64_t first, last;
};

struct watched_source {
    const char *source, *tenant;
    GArray *heartbeats, *periods;
    int64_t max_silence;
    int64_t due_from; /* silences count from here: the first heartbeat, unless expected */
    guint merged_count;
};

struct watch {
    const struct expectation *expectation;
    GHashTable *expected; /* source name -> its struct watched_source, or NULL if not seen */
    GHashTable *watched_sources;
    GString *key;
    struct arena *memory;
    bool only_expected; /* and with one entry for all the tenants of each */
};

typedef struct watch Watch;

const char *tenant_key(GString *key, const char *tenant, const char *name)
{
    /* 0xff is in no UTF-8. */
    g_string_append_c(g_string_assign(key, name), '\xff');
    return g_string_append(key, tenant ? tenant : "")->str;
}

static void watched_source_free(void *element)
{
    struct watched_source *watched = element;
    g_array_unref(watched->heartbeats);
    g_array_unref(watched->periods);
    g_free(watched);
}

/* NULL for a record whose source is not watched. */
static struct watched_source *watched_source_of(struct watch *watch, const struct event *record,
                                                bool is_heartbeat)
{
    const char *source = event_text(record, FIELD_SOURCE);
    const char *tenant = watch->only_expected ? NULL : event_text(record, FIELD_TENANT);
    const enum component component = event_component(record);
    if (!source || component == COMPONENT_MODEL || component == COMPONENT_LOG)
        return NULL;
    struct watched_source *watched =
        g_hash_table_lookup(watch->watched_sources, tenant_key(watch->key, tenant, source));
    if (watched)
        return watched;
    const bool expected = g_hash_table_contains(watch->expected, source);
    if (!expected && !is_heartbeat)
        return NULL;
    watched = g_new(struct watched_source, 1);
    *watched = (struct watched_source){
        .source = arena_strdup(watch->memory, source),
        .tenant = arena_strdup(watch->memory, tenant),
        .heartbeats = g_array_new(false, false, sizeof(int64_t)),
        .periods = g_array_new(false, false, sizeof(struct active_period)),
        .max_silence = watch->expectation->silence,
        .due_from = expected ? INT64_MIN : INT64_MAX,
    };
    g_hash_table_insert(watch->watched_sources, g_strdup(watch->key->str), watched);
    if (expected)
        g_hash_table_insert(watch->expected, (gpointer)watched->source, watched);
    return watched;
}

static enum visit note_heartbeat(struct event *record, void *context, GError **error G_GNUC_UNUSED)
{
    /* It only stands in for a number that a harness did not use, and promises no more. */
    if (event_counter(record))
        return VISIT_NEXT;
    struct watched_source *watched = watched_source_of(context, record, true);
    const int64_t time = event_time(record);
    if (watched) {
        g_array_append_val(watched->heartbeats, time);
        watched->due_from = MIN(watched->due_from, time);
    }
    return VISIT_NEXT;
}

/* Sets `max_silence` from the median interval between heartbeats, which an outage does not inflate
 * as it would the mean. */
static void set_max_silence(void *key G_GNUC_UNUSED, void *value, void *context G_GNUC_UNUSED)
{
    struct watched_source *watched = value;
    int64_t *times = (void *)watched->heartbeats->data;
    guint intervals = 0;
    g_array_sort(watched->heartbeats, compare_int64);
    for (guint i = 0; i + 1 < watched->heartbeats->len; i++)
        if (times[i + 1] > times[i])
            times[intervals++] = times[i + 1] - times[i];
    g_array_sort(g_array_set_size(watched->heartbeats, intervals), compare_int64);
    if (intervals > 0)
        watched->max_silence = MISSED_HEARTBEATS * times[(intervals - 1) / 2];
}

static bool extend(struct active_period *active, struct active_period next, int64_t max_silence)
{
    if (next.first < active->first || next.first - active->last > max_silence)
        return false;
    active->last = MAX(active->last, next.last);
    return true;
}

static void merge_periods(struct watched_source *watched)
{
    struct active_period *periods = (void *)watched->periods->data;
    g_array_sort(watched->periods, compare_int64);
    watched->merged_count = 0;
    for (guint i = 0; i < watched->periods->len; i++)
        if (i == 0 ||
            !extend(&periods[watched->merged_count - 1], periods[i], watched->max_silence))
            periods[watched->merged_count++] = periods[i];
    g_array_set_size(watched->periods, watched->merged_count);
}

static enum visit note_event(struct event *record, void *context, GError **error G_GNUC_UNUSED)
{
    struct watched_source *watched = watched_source_of(context, record, false);
    if (!watched)
        return VISIT_NEXT;
    GArray *periods = watched->periods;
    const struct active_period moment = { event_time(record), event_time(record) };
    if (periods->len == 0 ||
        !extend(&g_array_index(periods, struct active_period, periods->len - 1), moment,
                watched->max_silence))
        g_array_append_val(periods, moment);
    if (periods->len > 2 * watched->merged_count + SLACK)
        merge_periods(watched);
    return VISIT_NEXT;
}

static void list_silences(struct watched_source *watched, int64_t now, int64_t until, GArray *gaps)
{
    merge_periods(watched);
    const struct active_period *periods = (void *)watched->periods->data;
    for (guint i = 0; i < watched->periods->len; i++) {
        const bool ongoing = i + 1 == watched->periods->len || periods[i + 1].first > now;
        const struct gap gap = {
            .type = GAP_SILENCE,
            .time = periods[i].last,
            .until = ongoing ? now : periods[i + 1].first,
            .source = watched->source,
            .tenant = watched->tenant,
            .index = -1,
            .ongoing = ongoing,
        };
        if (gap.time >= watched->due_from &&
            MIN(gap.until, until) > gap.time + watched->max_silence)
            g_array_append_val(gaps, gap);
    }
}

static void list_never_seen(const struct watch *watch, GArray *gaps)
{
    GHashTableIter entries;
    g_hash_table_iter_init(&entries, watch->expected);
    for (gpointer name = NULL, seen = NULL; g_hash_table_iter_next(&entries, &name, &seen);) {
        const struct gap gap = {
            .type = GAP_SILENCE,
            .time = INT64_MIN,
            .until = watch->expectation->now,
            .source = arena_strdup(watch->memory, name),
            .index = -1,
            .ongoing = true,
        };
        if (!seen)
            g_array_append_val(gaps, gap);
    }
}

static bool scan_for(struct record_source *source, enum kind kind, struct period period,
                     struct watch *watch, GError **error)
{
    g_auto(Selection) selection;
    selection_init(&selection);
    selection.since = period.since;
    selection.until = period.until;
    selection.fields = FIELD_BIT(FIELD_TIME) | FIELD_BIT(FIELD_KIND) | FIELD_BIT(FIELD_COMPONENT) |
                       FIELD_BIT(FIELD_SOURCE) |
                       (kind == KIND_HEARTBEAT ? FIELD_BIT(FIELD_ATTRS) : 0) |
                       (watch->only_expected ? 0 : FIELD_BIT(FIELD_TENANT));
    if (kind != KIND_UNKNOWN)
        clause_add_choice(selection_add_clause(&selection), FIELD_KIND, kind);
    struct clause *sources = watch->only_expected ? selection_add_clause(&selection) : NULL;
    for (const char *const *name = watch->expectation->sources; sources && *name; name++)
        clause_add_text(sources, FIELD_SOURCE, *name);
    return period.since >= period.until ||
           source->scan(source, &selection, kind == KIND_HEARTBEAT ? note_heartbeat : note_event,
                        watch, error);
}

static struct watch watch_for(const struct expectation *expectation, struct arena *memory)
{
    struct watch watch = { .expectation = expectation,
                           .expected = string_map_new(NULL, NULL),
                           .watched_sources = string_map_new(g_free, watched_source_free),
                           .key = g_string_new(NULL),
                           .memory = memory };
    for (const char *const *name = expectation->sources; *name; name++)
        g_hash_table_insert(watch.expected, (gpointer)*name, NULL);
    return watch;
}

static void watch_clear(struct watch *watch)
{
    g_hash_table_unref(watch->expected);
    g_hash_table_unref(watch->watched_sources);
    g_string_free(watch->key, true);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Watch, watch_clear)

static bool measure_heartbeats(struct record_source *source, struct watch *watch, GError **error)
{
    if (!scan_for(source, KIND_HEARTBEAT, ALL_TIME, watch, error))
        return false;
    g_hash_table_foreach(watch->watched_sources, set_max_silence, NULL);
    return true;
}

bool silences_find(struct record_source *source, const struct expectation *expectation,
                   int64_t until, GArray *gaps, struct arena *memory, GError **error)
{
    g_auto(Watch) watch = watch_for(expectation, memory);
    if (!measure_heartbeats(source, &watch, error))
        return false;
    if (g_hash_table_size(watch.watched_sources) + g_hash_table_size(watch.expected) > 0 &&
        !scan_for(source, KIND_UNKNOWN, ALL_TIME, &watch, error))
        return false;

    GHashTableIter entries;
    g_hash_table_iter_init(&entries, watch.watched_sources);
    for (gpointer watched = NULL; g_hash_table_iter_next(&entries, NULL, &watched);)
        list_silences(watched, expectation->now, until, gaps);
    list_never_seen(&watch, gaps);
    return true;
}

/* The period, and as much on either side as any source may be quiet. */
static struct period with_margins(const struct watch *watch, struct period period)
{
    int64_t margin = watch->expectation->silence;
    GHashTableIter entries;
    g_hash_table_iter_init(&entries, watch->watched_sources);
    for (gpointer watched = NULL; g_hash_table_iter_next(&entries, NULL, &watched);)
        margin = MAX(margin, ((const struct watched_source *)watched)->max_silence);
    return (struct period){ MAX(period.since, INT64_MIN + margin) - margin,
                            MIN(period.until, INT64_MAX - margin) + margin };
}

/* From the latest first event of an expected source to the earliest last one. */
static struct active_period common_active_period(const struct watch *watch)
{
    struct active_period all = { INT64_MIN, INT64_MAX };
    GHashTableIter entries;
    g_hash_table_iter_init(&entries, watch->expected);
    for (gpointer seen = NULL; g_hash_table_iter_next(&entries, NULL, &seen);) {
        struct watched_source *watched = seen;
        if (!watched || watched->periods->len == 0)
            return (struct active_period){ INT64_MAX, INT64_MIN };
        merge_periods(watched);
        const struct active_period *periods = (void *)watched->periods->data;
        all.first = MAX(all.first, periods[0].first);
        all.last = MIN(all.last, periods[watched->periods->len - 1].last);
    }
    return all;
}

static bool scan_around(struct record_source *source, struct watch *watch, struct period period,
                        GError **error)
{
    const struct period read = with_margins(watch, period);
    if (!scan_for(source, KIND_UNKNOWN, read, watch, error))
        return false;
    const struct active_period seen = common_active_period(watch);
    const struct period before = { INT64_MIN, read.since };
    const struct period after = { read.until, INT64_MAX };
    return (seen.first <= period.since || scan_for(source, KIND_UNKNOWN, before, watch, error)) &&
           (seen.last >= period.until || scan_for(source, KIND_UNKNOWN, after, watch, error));
}

static void merge_silences(struct watched_source *watched, int64_t now, struct period period,
                           GArray *gaps)
{
    g_autoptr(GArray) silences = g_array_new(false, false, sizeof(struct gap));
    list_silences(watched, now, INT64_MAX, silences);
    struct gap all = { 0 };
    for (guint i = 0; i < silences->len; i++)
        if (gap_overlaps(&g_array_index(silences, struct gap, i), period))
            gap_merge(&all, &g_array_index(silences, struct gap, i));
    const struct gap not_yet = {
        .type = GAP_SILENCE,
        .time = INT64_MIN,
        .until = watched->periods->len
                     ? g_array_index(watched->periods, struct active_period, 0).first
                     : now,
        .source = watched->source,
        .index = -1,
    };
    if (not_yet.until - watched->max_silence > MIN(period.until, now))
        gap_merge(&all, &not_yet);
    if (all.merged > 0)
        g_array_append_val(gaps, all);
}

bool silences_find_expected(struct record_source *source, const struct expectation *expectation,
                            struct period period, GArray *gaps, struct arena *memory,
                            GError **error)
{
    if (!expectation->sources[0])
        return true;
    g_auto(Watch) watch = watch_for(expectation, memory);
    watch.only_expected = true;
    if (!measure_heartbeats(source, &watch, error) || !scan_around(source, &watch, period, error))
        return false;
    GHashTableIter entries;
    g_hash_table_iter_init(&entries, watch.watched_sources);
    for (gpointer watched = NULL; g_hash_table_iter_next(&entries, NULL, &watched);)
        merge_silences(watched, expectation->now, period, gaps);
    list_never_seen(&watch, gaps);
    return true;
}
