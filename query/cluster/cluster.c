#include "query/cluster/cluster.h"

#include "base/hash_table.h"
#include "query/cluster/cluster_search.h"
#include "query/cluster/ocsf_read.h"

#include <inttypes.h>

#define OWN_INDEX_MAX ((UINT64_C(1) << CLUSTER_INDEX_BITS) - 1)

enum {
    NAMES_AHEAD_MAX = 8192,
    KEPT_MAX = 16384, /* names and records per cache, at a kilobyte or two each */
};

/* Caches one catalog section. A miss also fetches the names that recent result pages mentioned, so
 * a page costs one round trip. */
struct section_cache {
    json_t *by_name; /* arrays of `unmapped` */
    json_t *ahead;   /* its keys are the names */
    size_t kept;
};

struct cluster {
    struct record_source source;
    struct opensearch *client;
    GArray *logs;
    GHashTable *numbers; /* of the logs, from 1, by origin */
    struct section_cache caches[CATALOG_ADMIN_RECORDS];
    enum trace_use trace_use;
};

static const struct {
    enum kind kind;
    enum field_id name;
} sections[CATALOG_ADMIN_RECORDS] = {
    [CATALOG_STARTS] = { KIND_TASK_START, FIELD_TASK },
    [CATALOG_CREDENTIALS] = { KIND_CREDENTIAL, FIELD_CREDENTIAL },
};

static json_t *unmapped_of(const json_t *hit)
{
    return json_object_get(json_object_get(hit, "_source"), "unmapped");
}

static bool read_record(const struct cluster *cluster, json_t *unmapped, struct arena *arena,
                        struct event *record, GError **error)
{
    if (!ocsf_read_record(unmapped, arena, record, error))
        return false;
    const char *origin = json_text_at(unmapped, "origin");
    const uint64_t log =
        origin ? GPOINTER_TO_UINT(g_hash_table_lookup(cluster->numbers, origin)) : 0;
    if (log == 0 || !event_has(record, FIELD_INDEX) || event_index(record) > OWN_INDEX_MAX)
        return fail(error, ERROR_INPUT, "a document has no usable origin and index");
    event_set_number(record, FIELD_INDEX,
                     (int64_t)(log << CLUSTER_INDEX_BITS | event_index(record)));
    return true;
}

static void queue_for_prefetch(struct section_cache *cache, const char *name)
{
    if (name && !json_object_get(cache->by_name, name))
        json_object_set_new(cache->ahead, name, json_null());
}

static void look_ahead(struct cluster *cluster, const json_t *hits)
{
    for (size_t i = 0; i < G_N_ELEMENTS(cluster->caches); i++)
        if (json_object_size(cluster->caches[i].ahead) > NAMES_AHEAD_MAX)
            json_object_clear(cluster->caches[i].ahead);
    for (size_t i = 0; i < json_array_size(hits); i++) {
        const json_t *unmapped = unmapped_of(json_array_get(hits, i));
        queue_for_prefetch(&cluster->caches[CATALOG_STARTS], json_text_at(unmapped, "task"));
        queue_for_prefetch(&cluster->caches[CATALOG_STARTS], json_text_at(unmapped, "parent_task"));
        queue_for_prefetch(&cluster->caches[CATALOG_CREDENTIALS],
                           json_text_at(unmapped, "credential"));
    }
}

struct walk {
    struct cluster *cluster;
    const struct selection *selection;
    record_visitor *visit;
    void *context;
    json_t *unmapped; /* of the record being visited */
};

/* A scan with an end is sorted by index, and must not page through all that follows. */
static enum visit visit_if_selected(const struct walk *walk, struct event *record, GError **error)
{
    if (walk->selection && event_index(record) >= walk->selection->end)
        return VISIT_STOP;
    return !walk->selection || selection_matches(walk->selection, record)
               ? walk->visit(record, walk->context, error)
               : VISIT_NEXT;
}

static enum visit visit_document(struct walk *walk, json_t *unmapped, GError **error)
{
    struct arena arena = { 0 };
    struct event record;
    enum visit next = VISIT_FAIL;
    walk->unmapped = unmapped;
    if (read_record(walk->cluster, unmapped, &arena, &record, error))
        next = visit_if_selected(walk, &record, error);
    arena_clear(&arena);
    return next;
}

static bool visit_page(const json_t *hits, void *context, GError **error)
{
    struct walk *walk = context;
    look_ahead(walk->cluster, hits);
    const json_t *previous = NULL;
    for (size_t i = 0; i < json_array_size(hits); i++) {
        const json_t *hit = json_array_get(hits, i);
        /* Copies of one record sort alike, as after a rollover. The next page starts after all. */
        const bool is_copy = json_equal(json_object_get(hit, "sort"), previous);
        previous = json_object_get(hit, "sort");
        if (!is_copy && visit_document(walk, unmapped_of(hit), error) != VISIT_NEXT)
            return false;
    }
    return true;
}

/* Takes ownership of the filter. */
static bool walk_matches(struct walk *walk, json_t *filter, const char *first, GError **error)
{
    g_autoptr(json_t) search = search_records(filter, walk->selection, first);
    return opensearch_scan(walk->cluster->client, search, visit_page, walk, error);
}

static bool cluster_scan(struct record_source *source, const struct selection *selection,
                         record_visitor *visit, void *context, GError **error)
{
    struct walk walk = { (struct cluster *)source, selection, visit, context, NULL };
    json_t *filter = search_filter(selection);
    uint64_t first = selection->first;
    const char *origin = cluster_locate(source, &first);
    if (origin)
        search_start_at(filter, origin, first);
    return walk_matches(&walk, filter, NULL, error);
}

static bool cluster_trace_use(struct record_source *source, enum trace_use *use,
                              GError **error G_GNUC_UNUSED)
{
    *use = ((struct cluster *)source)->trace_use;
    return true;
}

/* It may overestimate, since an index cannot be asked which records lack a field of their own. */
static bool find_trace_use(struct cluster *cluster, GError **error)
{
    static const enum field_id signs[] = {
        [TRACES_ATTRIBUTE] = FIELD_TRACE_ID, [TRACES_OF_SPANS] = FIELD_UNTIL
    };
    g_auto(Selection) everything;
    selection_init(&everything);
    g_autoptr(json_t) filter = search_filter(&everything);
    for (enum trace_use use = TRACES_ATTRIBUTE; use <= TRACES_OF_SPANS; use++) {
        search_require_field(filter, signs[use]);
        g_autoptr(json_t) search =
            json_pack("{sO si sb}", "query", filter, "size", 1, "_source", false);
        g_autoptr(json_t) reply = opensearch_search(cluster->client, search, error);
        if (!reply)
            return false;
        if (json_array_size(json_object_get(json_object_get(reply, "hits"), "hits")) == 0)
            break;
        cluster->trace_use = use;
    }
    return true;
}

static void select_section(struct selection *selection, enum catalog_section section)
{
    selection->fields = CATALOG_FIELDS;
    clause_add_choice(selection_add_clause(selection), FIELD_KIND, sections[section].kind);
    struct clause *enforcers = selection_add_clause(selection);
    for (enum component component = COMPONENT_BROKER; component < COMPONENT_COUNT; component++)
        if (component != COMPONENT_MODEL)
            clause_add_choice(enforcers, FIELD_COMPONENT, component);
}

struct fetch {
    struct walk walk;
    enum catalog_section section;
    json_t *by_name;
};

static enum visit keep_record(struct event *record, void *context, GError **error G_GNUC_UNUSED)
{
    struct fetch *fetch = context;
    const char *name = event_text(record, sections[fetch->section].name);
    json_array_append(json_object_get(fetch->by_name, name), fetch->walk.unmapped);
    fetch->walk.cluster->caches[fetch->section].kept++;
    return VISIT_NEXT;
}

static bool fetch_ahead(struct cluster *cluster, enum catalog_section section, GError **error)
{
    struct section_cache *cache = &cluster->caches[section];
    if (cache->kept > KEPT_MAX) {
        json_object_clear(cache->by_name);
        cache->kept = 0;
    }
    g_auto(Selection) selection;
    selection_init(&selection);
    select_section(&selection, section);
    struct clause *names = selection_add_clause(&selection);
    g_autoptr(json_t) found = json_object();
    const char *name = NULL;
    json_t *unused = NULL;
    json_object_foreach(cache->ahead, name, unused) {
        clause_add_text(names, sections[section].name, name);
        json_object_set_new(found, name, json_array());
    }
    json_object_clear(cache->ahead);
    struct fetch fetch = { { cluster, &selection, keep_record, &fetch, NULL }, section, found };
    if (!walk_matches(&fetch.walk, search_filter(&selection), NULL, error))
        return false;
    json_object_foreach(found, name, unused)
        json_object_del(cache->ahead, name);
    json_object_update(cache->by_name, found);
    cache->kept += json_object_size(found);
    return true;
}

static bool find_named(struct walk *walk, enum catalog_section section, const char *name,
                       GError **error)
{
    struct section_cache *cache = &walk->cluster->caches[section];
    queue_for_prefetch(cache, name);
    if (!json_object_get(cache->by_name, name) && !fetch_ahead(walk->cluster, section, error))
        return false;
    /* The visitor may look up more, and so empty the cache. */
    g_autoptr(json_t) found = json_incref(json_object_get(cache->by_name, name));
    enum visit next = VISIT_NEXT;
    for (size_t i = 0; i < json_array_size(found) && next == VISIT_NEXT; i++)
        next = visit_document(walk, json_array_get(found, i), error);
    return next != VISIT_FAIL;
}

/* The context of the two visitors below, which filter records on their way to `visit`. */
struct find_filter {
    enum field_id name;
    json_t *templates; /* {"origin", "document"} of each version seen */
    const struct record_source *source;
    record_visitor *visit;
    void *context;
};

static enum visit visit_if_named(struct event *record, void *context, GError **error)
{
    const struct find_filter *filter = context;
    return event_has(record, filter->name) ? filter->visit(record, filter->context, error)
                                           : VISIT_NEXT;
}

/* A template that several logs registered is one template. */
static enum visit visit_unless_repeated(struct event *record, void *context, GError **error)
{
    const struct find_filter *filter = context;
    const char *name = event_text(record, FIELD_TEMPLATE);
    const char *text = event_text(record, FIELD_DOCUMENT);
    if (event_kind(record) != KIND_LOG_TEMPLATE || !name || !text)
        return filter->visit(record, filter->context, error);
    uint64_t index = event_index(record);
    const char *origin = cluster_locate(filter->source, &index);
    g_autofree char *key = g_strdup_printf("version %" PRId64 " of \"%s\"",
                                           event_number(record, FIELD_TEMPLATE_VERSION), name);
    g_autoptr(json_t) document = json_loads(text, 0, NULL);
    const json_t *known = json_object_get(filter->templates, key);
    if (!known) {
        json_object_set_new(filter->templates, key,
                            json_pack("{ss sO?}", "origin", origin, "document", document));
        return filter->visit(record, filter->context, error);
    }
    if (json_equal(json_object_get(known, "document"), document))
        return VISIT_NEXT;
    fail(error, ERROR_INPUT, "%s differs between the logs %s and %s", key,
         json_text_at(known, "origin"), origin);
    return VISIT_FAIL;
}

static bool cluster_find(struct record_source *source, enum catalog_section section,
                         const char *name, record_visitor *visit, void *context, GError **error)
{
    struct walk walk = { (struct cluster *)source, NULL, visit, context, NULL };
    if (section != CATALOG_ADMIN_RECORDS && name)
        return find_named(&walk, section, name, error);

    g_auto(Selection) selection;
    selection_init(&selection);
    g_autoptr(json_t) templates = json_object();
    struct find_filter filter = { FIELD_KIND, templates, source, visit, context };
    walk = (struct walk){ walk.cluster, &selection, visit_unless_repeated, &filter, NULL };
    if (section == CATALOG_ADMIN_RECORDS) {
        struct clause *kinds = selection_add_clause(&selection);
        for (enum kind kind = KIND_TASK_START; kind < KIND_COUNT; kind++)
            if (kind_is_log(kind) &&
                (!name || g_str_equal(name, field_choice_name(FIELD_KIND, kind))))
                clause_add_choice(kinds, FIELD_KIND, kind);
    } else {
        select_section(&selection, section);
        filter.name = sections[section].name;
        walk.visit = visit_if_named;
    }
    return walk_matches(&walk, search_filter(&selection), fields[filter.name].name, error);
}

static uint64_t metric_at(const json_t *bucket, const char *name)
{
    const double value = json_number_value(json_object_get(json_object_get(bucket, name), "value"));
    return (uint64_t)CLAMP(value, 0, (double)INTEGER_MAX);
}

static uint64_t count_of(const json_t *bucket)
{
    return (uint64_t)json_integer_value(json_object_get(bucket, "doc_count"));
}

typedef bool bucket_visitor(struct cluster *cluster, const json_t *bucket, void *context,
                            GError **error);

static bool walk_buckets(struct cluster *cluster, json_t *search, bucket_visitor *visit,
                         void *context, GError **error)
{
    json_t *composite =
        json_object_get(json_object_get(json_object_get(search, "aggs"), "groups"), "composite");
    for (;;) {
        g_autoptr(json_t) reply = opensearch_search(cluster->client, search, error);
        if (!reply)
            return false;
        const json_t *groups = json_object_get(json_object_get(reply, "aggregations"), "groups");
        const json_t *buckets = json_object_get(groups, "buckets");
        if (!json_is_array(buckets))
            return fail(error, ERROR_FAILED, "the cluster's answer lacks the counts");
        for (size_t i = 0; i < json_array_size(buckets); i++)
            if (!visit(cluster, json_array_get(buckets, i), context, error))
                return false;
        json_t *after = json_object_get(groups, "after_key");
        if (!after)
            return true;
        json_object_set(composite, "after", after);
    }
}

static bool walk_groups(struct cluster *cluster, const struct selection *selection,
                        bucket_visitor *visit, void *context, GError **error)
{
    g_autoptr(json_t) search =
        search_groups(search_filter(selection), selection->fields & ~FIELD_BIT(FIELD_INDEX));
    return walk_buckets(cluster, search, visit, context, error);
}

struct numbered {
    struct cluster *cluster;
    json_t *counters; /* the names of those that are not whole */
};

static bool note_counter(struct cluster *cluster G_GNUC_UNUSED, const json_t *bucket, void *names,
                         GError **error G_GNUC_UNUSED)
{
    const char *name = NULL;
    if (!counter_is_whole(bucket, &name))
        json_array_append_new(names, json_string(name));
    return true;
}

static bool scan_numbered(void *log, const struct selection *selection, record_visitor *visit,
                          void *context, GError **error)
{
    const struct numbered *numbered = log;
    struct walk walk = { numbered->cluster, selection, visit, context, NULL };
    g_autoptr(json_t) search = search_numbered(selection, numbered->counters);
    return opensearch_scan(walk.cluster->client, search, visit_page, &walk, error);
}

/* The counters cover all the logs together, since a source that changes collectors keeps its
 * numbering. Every harness's event has a number, so the named counters that are whole are left out.
 */
static struct counters *cluster_counters(struct record_source *source, GError **error)
{
    g_autoptr(json_t) search = search_counters();
    g_autoptr(json_t) names = json_array();
    struct numbered numbered = { (struct cluster *)source, names };
    g_autoptr(Counters) counters = counters_new();
    if (!walk_buckets(numbered.cluster, search, note_counter, names, error) ||
        !counters_update(counters, scan_numbered, &numbered, 0, INTEGER_MAX, error))
        return NULL;
    return g_steal_pointer(&counters);
}

struct count {
    group_visitor *visit;
    void *context;
};

static bool count_bucket(struct cluster *cluster, const json_t *bucket, void *context,
                         GError **error)
{
    const struct count *count = context;
    g_autoptr(json_t) unmapped = json_pack("{sI}", "index", (json_int_t)metric_at(bucket, "first"));
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach(json_object_get(bucket, "key"), name, value)
        if (!json_is_null(value))
            json_object_set(unmapped, name, value);
    struct event first;
    if (!read_record(cluster, unmapped, NULL, &first, error))
        return false;
    count->visit(&first, count_of(bucket), count->context);
    return true;
}

static bool cluster_count(struct record_source *source, const struct selection *selection,
                          group_visitor *visit, void *context, GError **error)
{
    struct count count = { visit, context };
    return walk_groups((struct cluster *)source, selection, count_bucket, &count, error);
}

static bool add_log(struct cluster *cluster, const json_t *bucket, void *context G_GNUC_UNUSED,
                    GError **error)
{
    const char *origin = json_text_at(json_object_get(bucket, "key"), "origin");
    if (!origin)
        return fail(error, ERROR_INPUT, "the index holds documents that aalog did not forward");
    if (cluster->logs->len == CLUSTER_LOGS_MAX)
        return fail(error, ERROR_INPUT, "the index holds more than %d logs", CLUSTER_LOGS_MAX);
    const struct cluster_log log = { g_strdup(origin), metric_at(bucket, "last") + 1,
                                     count_of(bucket) };
    g_array_append_val(cluster->logs, log);
    if (log.records > log.size)
        cluster->source.count = NULL; /* the cluster would count the copies of a record */
    g_hash_table_insert(cluster->numbers, log.origin, GUINT_TO_POINTER(cluster->logs->len));
    return true;
}

static void cluster_free(struct record_source *source)
{
    struct cluster *cluster = (struct cluster *)source;
    for (size_t i = 0; i < G_N_ELEMENTS(cluster->caches); i++) {
        json_decref(cluster->caches[i].by_name);
        json_decref(cluster->caches[i].ahead);
    }
    g_hash_table_unref(cluster->numbers);
    g_array_unref(cluster->logs);
    opensearch_free(cluster->client);
    g_free(cluster);
}

struct record_source *record_source_from_cluster(struct opensearch *client, GError **error)
{
    struct cluster *cluster = g_new(struct cluster, 1);
    *cluster = (struct cluster){
        .source = { .scan = cluster_scan,
                    .find = cluster_find,
                    .trace_use = cluster_trace_use,
                    .counters = cluster_counters,
                    .count = cluster_count,
                    .free = cluster_free },
        .client = client,
        .logs = g_array_new(false, false, sizeof(struct cluster_log)),
        .numbers = string_map_new(g_free, NULL),
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cluster->caches); i++)
        cluster->caches[i] = (struct section_cache){ json_object(), json_object(), 0 };
    g_autoptr(RecordSource) source = &cluster->source;
    g_auto(Selection) everything;
    selection_init(&everything);
    everything.fields = 0;
    if (!walk_groups(cluster, &everything, add_log, NULL, error) || !find_trace_use(cluster, error))
        return NULL;
    return g_steal_pointer(&source);
}

const GArray *cluster_logs(const struct record_source *source)
{
    return ((const struct cluster *)source)->logs;
}

const char *cluster_locate(const struct record_source *source, uint64_t *index)
{
    const GArray *logs = cluster_logs(source);
    const uint64_t number = *index >> CLUSTER_INDEX_BITS;
    if (number == 0 || number > logs->len)
        return NULL;
    *index &= OWN_INDEX_MAX;
    return g_array_index(logs, struct cluster_log, number - 1).origin;
}
