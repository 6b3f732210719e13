#include "query/cluster/cluster_search.h"

#include "event/event_order.h"
#include "query/attribution/attribution.h"
#include "query/cluster/ocsf_read.h"

enum {
    TERMS_MAX = 65536, /* the default of index.max_terms_count */
    SPELLED_MAX = 128, /* each is a clause, of which a query may have 1,024 */
    GROUPS_PER_PAGE = 1000,
    SUMMED_SEQ_MAX = 1 << 26, /* up to here, a sum of numbers is exact as a double */
    YEAR_MAX = 9999,          /* a number up to here could be read as a year */
};

static json_t *path_of(const char *name)
{
    return json_sprintf("unmapped.%s", name);
}

static void add_terms(json_t *options, const char *path, const json_t *values)
{
    json_t *terms = NULL;
    for (size_t i = 0; i < json_array_size(values); i++) {
        if (i % TERMS_MAX == 0) {
            terms = json_array();
            json_array_append_new(options, json_pack("{s{so}}", "terms", path, terms));
        }
        json_array_append(terms, json_array_get(values, i));
    }
}

static json_t *values_of(const struct clause *clause, enum field_id id)
{
    json_t *values = json_array();
    for (unsigned choice = 1; choice <= fields[id].choice_count; choice++)
        if (clause->choices[id] >> choice & 1)
            json_array_append_new(values, json_string(field_choice_name(id, choice)));
    if (!clause->texts[id])
        return values;
    GHashTableIter entries;
    g_hash_table_iter_init(&entries, clause->texts[id]);
    for (gpointer text = NULL; g_hash_table_iter_next(&entries, &text, NULL);)
        json_array_append_new(values, json_string(text));
    return values;
}

/* The cluster folds ASCII only. That is enough for a principal, which is sent folded. */
static void add_spellings(json_t *options, const char *name, GHashTable *folded)
{
    g_autoptr(json_t) path = path_of(name);
    GHashTableIter entries;
    g_hash_table_iter_init(&entries, folded);
    for (gpointer text = NULL; g_hash_table_iter_next(&entries, &text, NULL);) {
        g_autofree char *decomposed = g_utf8_normalize(text, -1, G_NORMALIZE_NFD);
        for (const char *const *form = (const char *[]){ text, decomposed, NULL }; *form; form++)
            json_array_append_new(options,
                                  json_pack("{s{s{ss sb}}}", "term", json_string_value(path),
                                            "value", *form, "case_insensitive", true));
    }
}

static void add_field(json_t *options, const struct clause *clause, enum field_id id,
                      const char *name)
{
    g_autoptr(json_t) values = values_of(clause, id);
    g_autoptr(json_t) path = path_of(name);
    add_terms(options, json_string_value(path), values);
    GHashTable *folded = clause->spellings[id];
    if (folded && g_hash_table_size(folded) <= SPELLED_MAX)
        add_spellings(options, name, folded);
    else if (folded)
        json_array_append_new(options, json_pack("{s{so}}", "exists", "field", path_of(name)));
}

static json_t *clause_filter(const struct clause *clause)
{
    g_autoptr(json_t) options = json_array();
    FOR_EACH_FIELD(id, clause->fields) {
        add_field(options, clause, id, fields[id].name);
        if (REPLACED_FIELDS & FIELD_BIT(id))
            add_field(options, clause, id, stored_key(id).text);
    }
    if (json_array_size(options) == 0)
        return json_pack("{s{}}", "match_none");
    return json_pack("{s{sO si}}", "bool", "should", options, "minimum_should_match", 1);
}

static void require(json_t *filter, json_t *condition)
{
    json_array_append_new(json_object_get(json_object_get(filter, "bool"), "filter"), condition);
}

static void require_time(json_t *filter, const char *relation, int64_t time)
{
    const json_int_t milliseconds = time / G_TIME_SPAN_MILLISECOND;
    if (milliseconds > YEAR_MAX && time != INT64_MAX)
        require(filter, json_pack("{s{s{sI}}}", "range", "time", relation, milliseconds));
}

void search_require_field(json_t *filter, enum field_id id)
{
    require(filter, json_pack("{s{so}}", "exists", "field", path_of(fields[id].name)));
}

void search_start_at(json_t *filter, const char *origin, uint64_t index)
{
    require(filter,
            json_pack("{s{s[{s{s{ss}}} {s{s[{s{ss}} {s{s{sI}}}]}}]}}", "bool", "should", "range",
                      "unmapped.origin", "gt", origin, "bool", "filter", "term", "unmapped.origin",
                      origin, "range", "unmapped.index", "gte", (json_int_t)index));
}

json_t *search_filter(const struct selection *selection)
{
    json_t *filter = json_pack("{s{s[]}}", "bool", "filter");
    search_require_field(filter, FIELD_INDEX); /* a checkpoint has none */
    require_time(filter, "gte", selection->since);
    require_time(filter, "lte", selection->until);
    for (guint i = 0; i < selection->clauses->len; i++)
        require(filter, clause_filter(selection->clauses->pdata[i]));
    return filter;
}

static json_t *paths_needed(const struct selection *selection)
{
    field_set needed = selection->fields | FIELD_BIT(FIELD_INDEX) | FIELD_BIT(FIELD_TIME);
    for (guint i = 0; i < selection->clauses->len; i++)
        needed |= ((const struct clause *)selection->clauses->pdata[i])->fields;
    json_t *paths = json_pack("[ss]", "unmapped.origin", "unmapped.attributed");
    FOR_EACH_FIELD(id, needed & REPLACED_FIELDS)
        json_array_append_new(paths, path_of(stored_key(id).text));
    FOR_EACH_FIELD(id, needed)
        json_array_append_new(paths, path_of(fields[id].name));
    return paths;
}

json_t *search_records(json_t *filter, const struct selection *selection, const char *first)
{
    json_t *search =
        json_pack("{so s[o*sss]}", "query", filter, "sort", first ? path_of(first) : NULL,
                  "unmapped.origin", "unmapped.index", "unmapped.leaf");
    /* Picking fields loses the order of an object's members, which attrs must keep. */
    if (!(selection->fields & FIELD_BIT(FIELD_ATTRS)))
        json_object_set_new(search, "_source", paths_needed(selection));
    return search;
}

static json_t *group_by(const char *name)
{
    return json_pack("{s{s{so sb}}}", name, "terms", "field", path_of(name), "missing_bucket",
                     true);
}

json_t *search_groups(json_t *filter, field_set grouped)
{
    json_t *keys = json_pack("[o]", group_by("origin"));
    FOR_EACH_FIELD(id, grouped)
        json_array_append_new(keys, group_by(fields[id].name));
    return json_pack("{si so s{s{s{si so} s{s{s{ss}} s{s{ss}}}}}}", "size", 0, "query", filter,
                     "aggs", "groups", "composite", "size", GROUPS_PER_PAGE, "sources", keys,
                     "aggs", "first", "min", "field", "unmapped.index", "last", "max", "field",
                     "unmapped.index");
}

json_t *search_counters(void)
{
    json_t *keys = json_pack("[{s{s{ss}}}]", "counter", "terms", "field", INDEXED_COUNTER_KEY);
    json_t *metrics =
        json_pack("{s{s{so}} s{s{so}}}", "seq", "stats", "field", path_of(fields[FIELD_SEQ].name),
                  "claimed", "value_count", "field", path_of(fields[FIELD_CLAIMED].name));
    json_t *self_reports = json_pack("{s{ss}}", "term", "unmapped.component",
                                     field_choice_name(FIELD_COMPONENT, COMPONENT_MODEL));
    return json_pack("{si s{s{so}} s{s{s{si so} so}}}", "size", 0, "query", "bool", "must_not",
                     self_reports, "aggs", "groups", "composite", "size", GROUPS_PER_PAGE,
                     "sources", keys, "aggs", metrics);
}

/* The sum tells a whole counter from one in which a repeated number makes up for a lost one. */
bool counter_is_whole(const json_t *bucket, const char **name)
{
    *name = json_text_at(json_object_get(bucket, "key"), "counter");
    double count = 0;
    double low = 0;
    double high = 0;
    double sum = 0;
    double claimed = 0;
    return json_unpack((json_t *)bucket, "{s{sF sF sF sF} s{sF}}", "seq", "count", &count, "min",
                       &low, "max", &high, "sum", &sum, "claimed", "value", &claimed) == 0 &&
           claimed == 0 && high <= SUMMED_SEQ_MAX && count == high - low + 1 &&
           2 * sum == count * (low + high);
}

json_t *search_numbered(const struct selection *selection, const json_t *counters)
{
    json_t *options = json_pack("[{s{s{s{so}} s{s{ss}}}} {s{s[ss]}}]", "bool", "filter", "exists",
                                "field", path_of(fields[FIELD_SEQ].name), "must_not", "exists",
                                "field", INDEXED_COUNTER_KEY, "terms", "unmapped.kind",
                                field_choice_name(FIELD_KIND, KIND_LOG_PRUNE),
                                field_choice_name(FIELD_KIND, KIND_LOG_ERASE));
    add_terms(options, INDEXED_COUNTER_KEY, counters);
    json_t *filter = search_filter(selection);
    require(filter, json_pack("{s{so si}}", "bool", "should", options, "minimum_should_match", 1));

    /* Of the attrs, only one is needed. */
    struct selection narrower = *selection;
    narrower.fields &= ~FIELD_BIT(FIELD_ATTRS);
    json_t *search = search_records(filter, &narrower, NULL);
    json_array_append_new(json_object_get(search, "_source"), path_of("attrs." COUNTER_ATTR));
    return search;
}
