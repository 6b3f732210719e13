/* Loads the gaps that a log records. */
#include "base/hash_table.h"
#include "base/text.h"
#include "event/spelling.h"
#include "query/coverage/gaps_internal.h"
#include "query/coverage/removed.h"
#include "query/coverage/seq_gaps.h"

/* `known` has the source, tenant and counter. */
static void add_holes(struct gaps *gaps, const GArray *seq_gaps, struct gap known,
                      unsigned components)
{
    known.type = GAP_SEQ;
    known.index = -1;
    if (__builtin_popcount(components) == 1)
        known.component = (enum component)__builtin_ctz(components);
    for (guint i = 0; i < seq_gaps->len; i++) {
        const struct seq_gap *seq_gap = &g_array_index(seq_gaps, struct seq_gap, i);
        known.time = seq_gap->time;
        known.until = seq_gap->until;
        known.first_seq = seq_gap->first;
        known.count = seq_gap->last - seq_gap->first + 1;
        g_array_append_val(gaps->items, known);
    }
}

static void add_seq_gaps(struct gaps *gaps, const struct counter *counter)
{
    if (counter->claimant || known_to_differ(counter->tenant, gaps->tenant))
        return;
    g_autoptr(GArray) seq_gaps = g_array_new(false, false, sizeof(struct seq_gap));
    seq_gaps_find(counter, seq_gaps);
    unsigned components = counter->components;
    for (guint i = 0; counter->claims && i < counter->claims->len; i++)
        components |= ((const struct counter *)counter->claims->pdata[i])->components;
    add_holes(gaps, seq_gaps, (struct gap){ .source = counter->source, .tenant = counter->tenant },
              components);
}

/* Where its events came under several sources or tenants, the lost ones may be of any. */
static void add_named_seq_gaps(struct gaps *gaps, const struct named_counter *counter)
{
    if (counter->ranges->len < 2)
        return;
    const struct counter_origin *origins = (const void *)counter->origins->data;
    struct gap known = { .source = origins->source,
                         .tenant = origins->tenant,
                         .counter = counter->name };
    bool is_wanted = false;
    for (guint i = 0; i < counter->origins->len; i++) {
        known.source = g_strcmp0(known.source, origins[i].source) == 0 ? known.source : NULL;
        known.tenant = g_strcmp0(known.tenant, origins[i].tenant) == 0 ? known.tenant : NULL;
        is_wanted |= !known_to_differ(origins[i].tenant, gaps->tenant);
    }
    if (!is_wanted)
        return;
    g_autoptr(GArray) seq_gaps = g_array_new(false, false, sizeof(struct seq_gap));
    seq_gaps_find_named(counter, seq_gaps);
    add_holes(gaps, seq_gaps, known, counter->components);
}

static const char *keep(struct gaps *gaps, const char *text)
{
    return text ? g_string_chunk_insert(gaps->texts, text) : NULL;
}

/* A refusal with neither a source nor a sender is stored under the log's own name. */
static const char *source_concerned(const struct event *record)
{
    const char *source = event_text(record, FIELD_SOURCE);
    const bool unknown = event_component(record) == COMPONENT_LOG &&
                         g_strcmp0(source, event_choice(record, FIELD_COMPONENT)) == 0;
    const bool various =
        event_kind(record) == KIND_LOG_REJECT && event_attr(record, REJECT_SOURCES);
    return unknown || various ? NULL : source;
}

char *gap_principal_digest(struct digester *digester, const char *principal)
{
    g_autoptr(GString) scratch = g_string_new(NULL);
    const char *name = spelling_of_principal(principal, scratch);
    GString *digest = g_string_new(NULL);
    digest_append(digester, digest, DIGEST_FULL, name, strlen(name));
    return g_string_free(digest, false);
}

void gap_hide_details(struct gap *gap)
{
    gap->source = gap->sender = NULL;
    gap->cause = gap->type == GAP_REMOVED ? gap->cause : NULL;
    gap->first_seq = gap->count = 0;
    gap->index = -1;
}

void gap_merge(struct gap *all, const struct gap *gap)
{
    if (all->merged == 0) {
        *all = *gap;
        all->merged = 1;
        return;
    }
    all->merged++;
    all->time = MIN(all->time, gap->time);
    all->until = MAX(all->until, gap->until);
    all->count += MIN(gap->count, INTEGER_MAX - all->count);
    all->index = MAX(all->index, gap->index);
    all->share = MIN(all->share, gap->share);
    all->ongoing |= gap->ongoing;
    if (g_strcmp0(all->tenant, gap->tenant) != 0)
        all->tenant = NULL;
    if (g_strcmp0(all->sender, gap->sender) != 0)
        all->sender = NULL;
    if (g_strcmp0(all->principal, gap->principal) != 0)
        all->principal = NULL;
    if (all->component != gap->component)
        all->component = COMPONENT_UNKNOWN;
}

/* Whether the record reports sampling. If so, `*share` is the fraction of traces that was kept. */
static bool read_share(const struct event *record, double *share)
{
    const char *text = event_kind(record) == KIND_GAP ? event_attr(record, "sampled") : NULL;
    char *end = NULL;
    *share = text ? g_ascii_strtod(text, &end) : 0;
    return text && end != text && *end == '\0' && *share >= 0 && *share < 1;
}

static void add_sampled(struct gaps *gaps, struct gap gap)
{
    const char *source = gap.source ? gap.source : "";
    if (!g_hash_table_contains(gaps->sampled, source))
        g_hash_table_insert(gaps->sampled, (gpointer)source, g_new0(struct gap, 1));
    gap.type = GAP_SAMPLED;
    gap_merge(g_hash_table_lookup(gaps->sampled, source), &gap);
}

static void append_gap(void *source G_GNUC_UNUSED, void *gap, void *items)
{
    g_array_append_vals(items, gap, 1);
}

enum {
    GAP_BYTES = 2048 /* a gap, its strings and its JSON */
};

static bool reserve_gaps(struct record_source *source, size_t count, GError **error)
{
    return record_source_reserve_memory(source, count * GAP_BYTES, "the coverage gaps", error);
}

struct gap_loader {
    struct gaps *gaps;
    struct record_source *source;
};

static enum visit add_recorded(struct event *record, void *context, GError **error)
{
    const struct gap_loader *loader = context;
    struct gaps *gaps = loader->gaps;
    if (known_to_differ(event_text(record, FIELD_TENANT), gaps->tenant))
        return VISIT_NEXT;
    if (!reserve_gaps(loader->source, 1, error))
        return VISIT_FAIL;
    const bool refused = event_kind(record) == KIND_LOG_REJECT;
    const int64_t time = event_time(record);
    struct gap gap = {
        /* Without a count, it is a follower's note of lines that it may have missed. */
        .type = refused && event_has(record, FIELD_RECORDS) ? GAP_REFUSED : GAP_DECLARED,
        .component = refused ? COMPONENT_UNKNOWN : event_component(record),
        .time = time,
        .until =
            event_has(record, FIELD_UNTIL) ? MAX(time, event_number(record, FIELD_UNTIL)) : time,
        .source = keep(gaps, source_concerned(record)),
        .tenant = keep(gaps, event_text(record, FIELD_TENANT)),
        .sender = keep(gaps, event_text(record, FIELD_SENDER)),
        .cause = keep(gaps, event_attr(record, "cause")),
        .principal = refused ? keep(gaps, event_attr(record, REJECT_PRINCIPAL)) : NULL,
        .count = event_number(record, FIELD_RECORDS),
        .index = (int64_t)event_index(record),
    };
    if (gap.component == COMPONENT_MODEL)
        return VISIT_NEXT;
    if (read_share(record, &gap.share))
        add_sampled(gaps, gap);
    else
        g_array_append_val(gaps->items, gap);
    return VISIT_NEXT;
}

static bool load_recorded(struct gaps *gaps, struct record_source *source, GError **error)
{
    g_auto(Selection) selection;
    selection_init(&selection);
    selection.fields = FIELD_BIT(FIELD_KIND) | FIELD_BIT(FIELD_TIME) | FIELD_BIT(FIELD_UNTIL) |
                       FIELD_BIT(FIELD_COMPONENT) | FIELD_BIT(FIELD_SOURCE) |
                       FIELD_BIT(FIELD_TENANT) | FIELD_BIT(FIELD_RECORDS) | FIELD_BIT(FIELD_ATTRS);
    clause_add_choice(selection_add_clause(&selection), FIELD_KIND, KIND_GAP);
    struct gap_loader loader = { gaps, source };
    return source->scan(source, &selection, add_recorded, &loader, error) &&
           source->find(source, CATALOG_ADMIN_RECORDS,
                        field_choice_name(FIELD_KIND, KIND_LOG_REJECT), add_recorded, &loader,
                        error);
}

static GHashTable *keep_task_set(struct gaps *gaps, const json_t *digests)
{
    GHashTable *set = string_map_new(NULL, NULL);
    g_ptr_array_add(gaps->task_sets, set);
    for (size_t i = 0; i < json_array_size(digests); i++) {
        const char *digest = keep(gaps, json_string_value(json_array_get(digests, i)));
        if (digest)
            g_hash_table_add(set, (gpointer)digest);
    }
    return set;
}

static enum visit add_removal(struct event *record, void *context, GError **error G_GNUC_UNUSED)
{
    struct gaps *gaps = context;
    const char *text = event_text(record, FIELD_DOCUMENT);
    g_autoptr(json_t) document = text ? json_loads(text, 0, NULL) : NULL;
    json_t *tasks = json_object_get(document, "tasks");
    if (!tasks || json_equal(tasks, gaps->last_tasks))
        return VISIT_NEXT;
    json_decref(gaps->last_tasks);
    gaps->last_tasks = json_incref(tasks);
    const json_t *digests = json_object_get(tasks, "digests");
    const struct gap gap = {
        .type = GAP_REMOVED,
        .time = json_integer_value(json_object_get(tasks, "time")),
        .until = json_integer_value(json_object_get(tasks, "until")),
        .cause = event_kind(record) == KIND_LOG_ERASE ? "erase" : "prune",
        .index = (int64_t)event_index(record),
        .tasks = digests ? keep_task_set(gaps, digests) : NULL,
    };
    g_array_append_val(gaps->items, gap);
    return VISIT_NEXT;
}

static bool load_removals(struct gaps *gaps, struct record_source *source, GError **error)
{
    static const enum kind kinds[] = { KIND_LOG_PRUNE, KIND_LOG_ERASE };
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
        if (!source->find(source, CATALOG_ADMIN_RECORDS, field_choice_name(FIELD_KIND, kinds[i]),
                          add_removal, gaps, error))
            return false;
    if (gaps->task_sets->len == 0 || !source->digest_key)
        return true;
    struct digest_key key;
    if (!source->digest_key(source, &key, error))
        return false;
    gaps->digester = digester_new(&key);
    return true;
}

static bool load_holes(struct gaps *gaps, struct record_source *source, GError **error)
{
    const struct named_counters *named = counters_named(gaps->counters);
    const size_t unnamed = counters_size(gaps->counters);
    for (size_t i = 0; i < unnamed + named_counters_size(named); i++) {
        const guint before = gaps->items->len;
        if (i < unnamed)
            add_seq_gaps(gaps, counters_at(gaps->counters, i));
        else
            add_named_seq_gaps(gaps, named_counters_at(named, i - unnamed));
        if (!reserve_gaps(source, gaps->items->len - before, error))
            return false;
    }
    return true;
}

int gap_compare(const struct gap *left, const struct gap *right)
{
    const int64_t a[] = { left->time, left->until, left->type, left->index, left->first_seq };
    const int64_t b[] = { right->time, right->until, right->type, right->index, right->first_seq };
    for (size_t i = 0; i < G_N_ELEMENTS(a); i++)
        if (a[i] != b[i])
            return a[i] < b[i] ? -1 : 1;
    int order = g_strcmp0(left->source, right->source);
    order = order ? order : g_strcmp0(left->tenant, right->tenant);
    return order ? order : g_strcmp0(left->counter, right->counter);
}

int gap_pointers_by_time(const void *left, const void *right)
{
    return gap_compare(*(const struct gap *const *)left, *(const struct gap *const *)right);
}

static int by_time(const void *left, const void *right)
{
    return gap_compare(left, right);
}

/* NOLINTNEXTLINE(misc-no-recursion): as deep as the logarithm of the count */
static int64_t note_latest_until(struct gaps *gaps, guint first, guint end)
{
    if (first == end)
        return INT64_MIN;
    const guint root = first + (end - first) / 2;
    const int64_t before = note_latest_until(gaps, first, root);
    const int64_t after = note_latest_until(gaps, root + 1, end);
    const int64_t below = MAX(before, after);
    gaps->latest_until[root] = MAX(gap_at(gaps, root)->until, below);
    return gaps->latest_until[root];
}

struct gaps *gaps_load_for_tenant(struct record_source *source, const char *tenant, GError **error)
{
    g_autoptr(Gaps) gaps = g_new0(struct gaps, 1);
    gaps->tenant = tenant;
    gaps->items = g_array_new(false, false, sizeof(struct gap));
    gaps->texts = g_string_chunk_new(4096);
    gaps->sampled = string_map_new(NULL, g_free);
    gaps->task_sets = g_ptr_array_new_with_free_func((GDestroyNotify)g_hash_table_unref);
    gaps->counters = source->counters(source, error);
    if (!gaps->counters || !load_recorded(gaps, source, error) ||
        !load_removals(gaps, source, error) || !load_holes(gaps, source, error))
        return NULL;
    g_hash_table_foreach(gaps->sampled, append_gap, gaps->items);
    for (guint i = 0; tenant && i < gaps->items->len; i++)
        if (!gap_at(gaps, i)->tenant)
            gap_hide_details(&g_array_index(gaps->items, struct gap, i));
    g_array_sort(gaps->items, by_time);
    gaps->latest_until = g_new(int64_t, gaps->items->len);
    note_latest_until(gaps, 0, gaps->items->len);
    return g_steal_pointer(&gaps);
}

struct gaps *gaps_load(struct record_source *source, GError **error)
{
    return gaps_load_for_tenant(source, NULL, error);
}

void gaps_free(struct gaps *gaps)
{
    if (!gaps)
        return;
    g_array_unref(gaps->items);
    g_hash_table_unref(gaps->sampled);
    g_ptr_array_unref(gaps->task_sets);
    g_clear_pointer(&gaps->digester, digester_free);
    json_decref(gaps->last_tasks);
    g_string_chunk_free(gaps->texts);
    counters_free(gaps->counters);
    g_free(gaps->latest_until);
    g_free(gaps);
}

const struct counters *gaps_counters(const struct gaps *gaps)
{
    return gaps->counters;
}
