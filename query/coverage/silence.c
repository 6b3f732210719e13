#include "query/coverage/silence.h"

#include "base/hash_table.h"
#include "base/order.h"

enum {
    MISSED_BEATS = 3,
    SLACK = 64, /* spells that may be added beyond twice the joined ones */
};

/* A time in which a source was never quiet for longer than its patience. */
struct spell {
    int64_t first, last;
};

struct pulse {
    const char *source, *tenant;
    GArray *beats, *spells;
    int64_t patience;
    int64_t due_from; /* before its first heartbeat, a source had promised nothing */
    guint joined;
};

struct watch {
    const struct expectation *expectation;
    GHashTable *expected; /* to whether it was heard */
    GHashTable *pulses;
    GString *key;
    struct arena *memory;
    bool only_expected; /* and each with one pulse for all its tenants */
};

typedef struct watch Watch;

const char *tenant_key(GString *key, const char *tenant, const char *name)
{
    /* 0xff is in no UTF-8. */
    g_string_append_c(g_string_assign(key, name), '\xff');
    return g_string_append(key, tenant ? tenant : "")->str;
}

static void pulse_free(void *element)
{
    struct pulse *pulse = element;
    g_array_unref(pulse->beats);
    g_array_unref(pulse->spells);
    g_free(pulse);
}

/* NULL for a record whose source is not watched. */
static struct pulse *pulse_of(struct watch *watch, const struct event *record)
{
    const char *source = event_text(record, FIELD_SOURCE);
    const char *tenant = watch->only_expected ? NULL : event_text(record, FIELD_TENANT);
    const enum component component = event_component(record);
    if (!source || component == COMPONENT_MODEL || component == COMPONENT_LOG)
        return NULL;
    struct pulse *pulse =
        g_hash_table_lookup(watch->pulses, tenant_key(watch->key, tenant, source));
    if (pulse)
        return pulse;
    const bool expected = g_hash_table_contains(watch->expected, source);
    if (!expected && event_kind(record) != KIND_HEARTBEAT)
        return NULL;
    pulse = g_new(struct pulse, 1);
    *pulse = (struct pulse){
        .source = arena_strdup(watch->memory, source),
        .tenant = arena_strdup(watch->memory, tenant),
        .beats = g_array_new(false, false, sizeof(int64_t)),
        .spells = g_array_new(false, false, sizeof(struct spell)),
        .patience = watch->expectation->silence,
        .due_from = expected ? INT64_MIN : INT64_MAX,
    };
    g_hash_table_insert(watch->pulses, g_strdup(watch->key->str), pulse);
    if (expected)
        g_hash_table_insert(watch->expected, (gpointer)pulse->source, pulse);
    return pulse;
}

static enum visit note_beat(struct event *record, void *context, GError **error G_GNUC_UNUSED)
{
    struct pulse *pulse = pulse_of(context, record);
    const int64_t time = event_time(record);
    if (pulse) {
        g_array_append_val(pulse->beats, time);
        pulse->due_from = MIN(pulse->due_from, time);
    }
    return VISIT_NEXT;
}

/* The median interval, which an outage does not stretch as it would the mean. */
static void learn_rhythm(void *key G_GNUC_UNUSED, void *value, void *context G_GNUC_UNUSED)
{
    struct pulse *pulse = value;
    int64_t *times = (void *)pulse->beats->data;
    guint intervals = 0;
    g_array_sort(pulse->beats, compare_int64);
    for (guint i = 0; i + 1 < pulse->beats->len; i++)
        if (times[i + 1] > times[i])
            times[intervals++] = times[i + 1] - times[i];
    g_array_sort(g_array_set_size(pulse->beats, intervals), compare_int64);
    if (intervals > 0)
        pulse->patience = MISSED_BEATS * times[(intervals - 1) / 2];
}

static bool extend(struct spell *spell, struct spell next, int64_t patience)
{
    if (next.first < spell->first || next.first - spell->last > patience)
        return false;
    spell->last = MAX(spell->last, next.last);
    return true;
}

static void join_spells(struct pulse *pulse)
{
    struct spell *spells = (void *)pulse->spells->data;
    g_array_sort(pulse->spells, compare_int64);
    pulse->joined = 0;
    for (guint i = 0; i < pulse->spells->len; i++)
        if (i == 0 || !extend(&spells[pulse->joined - 1], spells[i], pulse->patience))
            spells[pulse->joined++] = spells[i];
    g_array_set_size(pulse->spells, pulse->joined);
}

static enum visit note_life(struct event *record, void *context, GError **error G_GNUC_UNUSED)
{
    struct pulse *pulse = pulse_of(context, record);
    if (!pulse)
        return VISIT_NEXT;
    GArray *spells = pulse->spells;
    const struct spell moment = { event_time(record), event_time(record) };
    if (spells->len == 0 ||
        !extend(&g_array_index(spells, struct spell, spells->len - 1), moment, pulse->patience))
        g_array_append_val(spells, moment);
    if (spells->len > 2 * pulse->joined + SLACK)
        join_spells(pulse);
    return VISIT_NEXT;
}

static void list_silences(struct pulse *pulse, int64_t now, int64_t until, GArray *gaps)
{
    join_spells(pulse);
    const struct spell *spells = (void *)pulse->spells->data;
    for (guint i = 0; i < pulse->spells->len; i++) {
        const bool ongoing = i + 1 == pulse->spells->len || spells[i + 1].first > now;
        const struct gap gap = {
            .type = GAP_SILENCE,
            .time = spells[i].last,
            .until = ongoing ? now : spells[i + 1].first,
            .source = pulse->source,
            .tenant = pulse->tenant,
            .index = -1,
            .ongoing = ongoing,
        };
        if (gap.time >= pulse->due_from && MIN(gap.until, until) > gap.time + pulse->patience)
            g_array_append_val(gaps, gap);
    }
}

static void list_unheard(const struct watch *watch, GArray *gaps)
{
    GHashTableIter entries;
    g_hash_table_iter_init(&entries, watch->expected);
    for (gpointer name = NULL, heard = NULL; g_hash_table_iter_next(&entries, &name, &heard);) {
        const struct gap gap = {
            .type = GAP_SILENCE,
            .time = INT64_MIN,
            .until = watch->expectation->now,
            .source = arena_strdup(watch->memory, name),
            .index = -1,
            .ongoing = true,
        };
        if (!heard)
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
                       (watch->only_expected ? 0 : FIELD_BIT(FIELD_TENANT));
    if (kind != KIND_UNKNOWN)
        clause_add_choice(selection_add_clause(&selection), FIELD_KIND, kind);
    struct clause *sources = watch->only_expected ? selection_add_clause(&selection) : NULL;
    for (const char *const *name = watch->expectation->sources; sources && *name; name++)
        clause_add_text(sources, FIELD_SOURCE, *name);
    return period.since >= period.until ||
           source->scan(source, &selection, kind == KIND_HEARTBEAT ? note_beat : note_life, watch,
                        error);
}

static struct watch watch_for(const struct expectation *expectation, struct arena *memory)
{
    struct watch watch = { .expectation = expectation,
                           .expected = string_map_new(NULL, NULL),
                           .pulses = string_map_new(g_free, pulse_free),
                           .key = g_string_new(NULL),
                           .memory = memory };
    for (const char *const *name = expectation->sources; *name; name++)
        g_hash_table_insert(watch.expected, (gpointer)*name, NULL);
    return watch;
}

static void watch_clear(struct watch *watch)
{
    g_hash_table_unref(watch->expected);
    g_hash_table_unref(watch->pulses);
    g_string_free(watch->key, true);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Watch, watch_clear)

static bool learn_rhythms(struct record_source *source, struct watch *watch, GError **error)
{
    if (!scan_for(source, KIND_HEARTBEAT, ALL_TIME, watch, error))
        return false;
    g_hash_table_foreach(watch->pulses, learn_rhythm, NULL);
    return true;
}

bool silences_find(struct record_source *source, const struct expectation *expectation,
                   int64_t until, GArray *gaps, struct arena *memory, GError **error)
{
    g_auto(Watch) watch = watch_for(expectation, memory);
    if (!learn_rhythms(source, &watch, error))
        return false;
    if (g_hash_table_size(watch.pulses) + g_hash_table_size(watch.expected) > 0 &&
        !scan_for(source, KIND_UNKNOWN, ALL_TIME, &watch, error))
        return false;

    GHashTableIter entries;
    g_hash_table_iter_init(&entries, watch.pulses);
    for (gpointer pulse = NULL; g_hash_table_iter_next(&entries, NULL, &pulse);)
        list_silences(pulse, expectation->now, until, gaps);
    list_unheard(&watch, gaps);
    return true;
}

/* The period, and as much on either side as any source may be quiet. */
static struct period with_margins(const struct watch *watch, struct period period)
{
    int64_t margin = watch->expectation->silence;
    GHashTableIter entries;
    g_hash_table_iter_init(&entries, watch->pulses);
    for (gpointer pulse = NULL; g_hash_table_iter_next(&entries, NULL, &pulse);)
        margin = MAX(margin, ((const struct pulse *)pulse)->patience);
    return (struct period){ MAX(period.since, INT64_MIN + margin) - margin,
                            MIN(period.until, INT64_MAX - margin) + margin };
}

/* From the latest first event of an expected source to the earliest last one. */
static struct spell heard_from_all(const struct watch *watch)
{
    struct spell all = { INT64_MIN, INT64_MAX };
    GHashTableIter entries;
    g_hash_table_iter_init(&entries, watch->expected);
    for (gpointer heard = NULL; g_hash_table_iter_next(&entries, NULL, &heard);) {
        struct pulse *pulse = heard;
        if (!pulse || pulse->spells->len == 0)
            return (struct spell){ INT64_MAX, INT64_MIN };
        join_spells(pulse);
        const struct spell *spells = (void *)pulse->spells->data;
        all.first = MAX(all.first, spells[0].first);
        all.last = MIN(all.last, spells[pulse->spells->len - 1].last);
    }
    return all;
}

static bool scan_around(struct record_source *source, struct watch *watch, struct period period,
                        GError **error)
{
    const struct period read = with_margins(watch, period);
    if (!scan_for(source, KIND_UNKNOWN, read, watch, error))
        return false;
    const struct spell heard = heard_from_all(watch);
    const struct period before = { INT64_MIN, read.since };
    const struct period after = { read.until, INT64_MAX };
    return (heard.first <= period.since || scan_for(source, KIND_UNKNOWN, before, watch, error)) &&
           (heard.last >= period.until || scan_for(source, KIND_UNKNOWN, after, watch, error));
}

static void merge_silences(struct pulse *pulse, int64_t now, struct period period, GArray *gaps)
{
    g_autoptr(GArray) silences = g_array_new(false, false, sizeof(struct gap));
    list_silences(pulse, now, INT64_MAX, silences);
    struct gap all = { 0 };
    for (guint i = 0; i < silences->len; i++)
        if (gap_overlaps(&g_array_index(silences, struct gap, i), period))
            gap_merge(&all, &g_array_index(silences, struct gap, i));
    const struct gap not_yet = {
        .type = GAP_SILENCE,
        .time = INT64_MIN,
        .until = pulse->spells->len ? g_array_index(pulse->spells, struct spell, 0).first : now,
        .source = pulse->source,
        .index = -1,
    };
    if (not_yet.until - pulse->patience > MIN(period.until, now))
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
    if (!learn_rhythms(source, &watch, error) || !scan_around(source, &watch, period, error))
        return false;
    GHashTableIter entries;
    g_hash_table_iter_init(&entries, watch.pulses);
    for (gpointer pulse = NULL; g_hash_table_iter_next(&entries, NULL, &pulse);)
        merge_silences(pulse, expectation->now, period, gaps);
    list_unheard(&watch, gaps);
    return true;
}
