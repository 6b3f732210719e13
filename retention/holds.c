#include "retention/holds.h"

#include "base/hash_table.h"
#include "query/coverage/removed.h"
#include "query/investigate/family.h"
#include "retention/held_names.h"

#include <inttypes.h>

enum {
    REMEMBERED_NAMES_MAX = 16384
};

struct holds {
    struct digester *digester;
    GArray *in_force;
    GArray *periods; /* that are held whoever acted */
    struct held_names *names;
    enum mention least;    /* that makes a record one of theirs */
    GArray *ranges;        /* of the held records */
    GHashTable *tasks;     /* digests */
    struct filter *family; /* those tasks and all below them; NULL if the log has none of them */
    GHashTable *digests;   /* of the names seen lately */
    struct attribution_deps *deps;
};

static void hold_clear(void *hold)
{
    json_decref(((struct hold *)hold)->document);
}

static void drop_hold(GArray *in_force, uint64_t id)
{
    for (guint i = 0; i < in_force->len; i++)
        if (g_array_index(in_force, struct hold, i).id == id)
            g_array_remove_index(in_force, i);
}

static enum visit read_hold(struct event *record, void *context, GError **error)
{
    const char *text = event_text(record, FIELD_DOCUMENT);
    g_autoptr(json_t) document = text ? json_loads(text, 0, NULL) : NULL;
    json_int_t since = INT64_MIN;
    json_int_t until = INT64_MAX;
    json_int_t released = -1;
    if (json_unpack(document, "{s?I s?I s?I}", "since", &since, "until", &until, "release",
                    &released) != 0) {
        fail(error, ERROR_DAMAGED, "record %" PRIu64 " is no hold that this aalog reads",
             event_index(record));
        return VISIT_FAIL;
    }
    if (released >= 0) {
        drop_hold(context, (uint64_t)released);
        return VISIT_NEXT;
    }
    const struct hold hold = {
        event_index(record), event_time(record), { since, until }, g_steal_pointer(&document)
    };
    g_array_append_vals(context, &hold, 1);
    return VISIT_NEXT;
}

GArray *holds_in_force(struct record_source *source, GError **error)
{
    g_autoptr(GArray) in_force = g_array_new(false, false, sizeof(struct hold));
    g_array_set_clear_func(in_force, hold_clear);
    if (!source->find(source, CATALOG_ADMIN_RECORDS, field_choice_name(FIELD_KIND, KIND_LOG_HOLD),
                      read_hold, in_force, error))
        return NULL;
    return g_steal_pointer(&in_force);
}

struct hold_summary hold_summarise(const struct hold *hold)
{
    struct hold_summary summary = { 0 };
    json_unpack(hold->document, "{s?s s?[s] s?s s?s s?s}", "task", &summary.task, "principal",
                &summary.principal, "os_user", &summary.by, "by", &summary.by, "why", &summary.why);
    return summary;
}

json_t *hold_terms(const struct hold *hold)
{
    json_t *terms = json_copy(hold->document);
    json_object_del(terms, "words");
    json_object_del(terms, "markers");
    return terms;
}

char *hold_digest(struct digester *digester, const char *name)
{
    GString *digest = g_string_new(NULL);
    digest_append(digester, digest, DIGEST_FULL, name, strlen(name));
    return g_string_free(digest, false);
}

/* It lasts until the next call. */
static const char *digest_of(struct holds *holds, const char *name)
{
    char *digest = g_hash_table_lookup(holds->digests, name);
    if (digest)
        return digest;
    if (g_hash_table_size(holds->digests) >= REMEMBERED_NAMES_MAX)
        g_hash_table_remove_all(holds->digests);
    digest = hold_digest(holds->digester, name);
    g_hash_table_insert(holds->digests, g_strdup(name), digest);
    return digest;
}

static bool periods_have(const GArray *periods, int64_t time)
{
    for (guint i = 0; i < periods->len; i++)
        if (period_has(g_array_index(periods, struct period, i), time))
            return true;
    return false;
}

static void add_hold(struct holds *holds, const struct hold *hold)
{
    const char *task = json_text_at(hold->document, "task");
    if (task)
        g_hash_table_add(holds->tasks, (void *)task);
    else if (!json_object_get(hold->document, "principal"))
        g_array_append_val(holds->periods, hold->period);
}

struct task_search {
    struct holds *holds;
    GHashTable *found; /* the ids of held tasks */
};

static enum visit match_task_digests(struct event *record, void *context,
                                     GError **error G_GNUC_UNUSED)
{
    const struct task_search *search = context;
    GHashTable *wanted = search->holds->tasks;
    FOR_EACH_FIELD(id, record->present & (FIELD_BIT(FIELD_TASK) | FIELD_BIT(FIELD_PARENT_TASK))) {
        const char *task = event_text(record, id);
        if (g_hash_table_contains(wanted, digest_of(search->holds, task)))
            g_hash_table_add(search->found, g_strdup(task));
    }
    return g_hash_table_size(search->found) < g_hash_table_size(wanted) ? VISIT_NEXT : VISIT_STOP;
}

static bool find_held_tasks(struct holds *holds, struct history *history, GError **error)
{
    g_autoptr(GHashTable) found = string_map_new(g_free, NULL);
    g_autoptr(Filter) all = filter_new();
    struct task_search search = { holds, found };
    if (g_hash_table_size(holds->tasks) > 0 &&
        !history_scan(history, all, FIELD_BIT(FIELD_TASK) | FIELD_BIT(FIELD_PARENT_TASK),
                      match_task_digests, &search, error))
        return false;
    if (g_hash_table_size(found) == 0)
        return true;
    g_autoptr(GPtrArray) tasks = string_map_sorted_keys(found);
    holds->family = family_filter_of(history, (const char *const *)tasks->pdata, tasks->len, error);
    return holds->family != NULL;
}

static bool is_held(struct holds *holds, const struct event *record)
{
    return periods_have(holds->periods, event_time(record)) ||
           (holds->family && filter_matches(holds->family, record)) ||
           held_names_find(holds->names, record) >= holds->least;
}

static enum visit note_if_held(struct event *record, void *context, GError **error)
{
    struct holds *holds = context;
    if (!is_held(holds, record))
        return VISIT_NEXT;
    record_ranges_add(holds->ranges, event_index(record));
    return attribution_deps_add(holds->deps, record, error) ? VISIT_NEXT : VISIT_FAIL;
}

static bool find_held(struct holds *holds, struct history *history, const struct subject *erased,
                      GError **error)
{
    holds->names = held_names_load(history_source(history), holds->in_force, erased, error);
    if (!holds->names || !find_held_tasks(holds, history, error))
        return false;
    g_autoptr(Filter) all = filter_new();
    const field_set wanted = held_names_any(holds->names) ? SUBJECT_FIELDS : HOLD_FIELDS;
    return history_scan(history, all, wanted, note_if_held, holds, error);
}

struct holds *holds_load(struct history *history, struct digester *digester, GError **error)
{
    return holds_load_for(history, digester, NULL, MENTION_WHOLE, error);
}

struct holds *holds_load_for(struct history *history, struct digester *digester,
                             const struct subject *erased, enum mention least, GError **error)
{
    struct record_source *source = history_source(history);
    GArray *in_force = holds_in_force(source, error);
    if (!in_force)
        return NULL;
    g_autoptr(Holds) holds = g_new(struct holds, 1);
    *holds = (struct holds){
        .digester = digester,
        .in_force = in_force,
        .periods = g_array_new(false, false, sizeof(struct period)),
        .least = least,
        .ranges = record_ranges_new(),
        .tasks = string_map_new(NULL, NULL),
        .digests = string_map_new(g_free, g_free),
        .deps = attribution_deps_new(source),
    };
    for (guint i = 0; i < in_force->len; i++)
        add_hold(holds, &g_array_index(in_force, struct hold, i));
    if (in_force->len > 0 && !find_held(holds, history, erased, error))
        return NULL;
    return g_steal_pointer(&holds);
}

void holds_free(struct holds *holds)
{
    if (!holds)
        return;
    attribution_deps_free(holds->deps);
    g_clear_pointer(&holds->family, filter_free);
    g_hash_table_unref(holds->digests);
    g_hash_table_unref(holds->tasks);
    held_names_free(holds->names);
    g_array_unref(holds->ranges);
    g_array_unref(holds->periods);
    g_array_unref(holds->in_force);
    g_free(holds);
}

bool holds_cover(struct holds *holds, const struct event *record)
{
    return removed_includes(holds->ranges, event_index(record)) ||
           attribution_deps_has(holds->deps, record);
}
