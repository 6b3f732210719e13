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
    const struct subject *erased;
    enum mention least; /* that makes a record one of theirs */
    GPtrArray *covers;
};

/* What one log's holds cover in one history. */
struct cover {
    struct digester *digester;
    GArray *in_force;
    GArray *periods; /* that are held whoever acted */
    struct held_names *names;
    enum mention least;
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
static const char *digest_of(struct cover *cover, const char *name)
{
    char *digest = g_hash_table_lookup(cover->digests, name);
    if (digest)
        return digest;
    if (g_hash_table_size(cover->digests) >= REMEMBERED_NAMES_MAX)
        g_hash_table_remove_all(cover->digests);
    digest = hold_digest(cover->digester, name);
    g_hash_table_insert(cover->digests, g_strdup(name), digest);
    return digest;
}

static bool periods_have(const GArray *periods, int64_t time)
{
    for (guint i = 0; i < periods->len; i++)
        if (period_has(g_array_index(periods, struct period, i), time))
            return true;
    return false;
}

static void add_hold(struct cover *cover, const struct hold *hold)
{
    const char *task = json_text_at(hold->document, "task");
    if (task)
        g_hash_table_add(cover->tasks, (void *)task);
    else if (!json_object_get(hold->document, "principal"))
        g_array_append_val(cover->periods, hold->period);
}

struct task_search {
    struct cover *cover;
    GHashTable *found; /* the ids of held tasks */
};

static enum visit match_task_digests(struct event *record, void *context,
                                     GError **error G_GNUC_UNUSED)
{
    const struct task_search *search = context;
    GHashTable *wanted = search->cover->tasks;
    FOR_EACH_FIELD(id, record->present & (FIELD_BIT(FIELD_TASK) | FIELD_BIT(FIELD_PARENT_TASK))) {
        const char *task = event_text(record, id);
        if (g_hash_table_contains(wanted, digest_of(search->cover, task)))
            g_hash_table_add(search->found, g_strdup(task));
    }
    return g_hash_table_size(search->found) < g_hash_table_size(wanted) ? VISIT_NEXT : VISIT_STOP;
}

static bool find_held_tasks(struct cover *cover, struct history *history, GError **error)
{
    g_autoptr(GHashTable) found = string_map_new(g_free, NULL);
    g_autoptr(Filter) all = filter_new();
    struct task_search search = { cover, found };
    if (g_hash_table_size(cover->tasks) > 0 &&
        !history_scan(history, all, FIELD_BIT(FIELD_TASK) | FIELD_BIT(FIELD_PARENT_TASK),
                      match_task_digests, &search, error))
        return false;
    if (g_hash_table_size(found) == 0)
        return true;
    g_autoptr(GPtrArray) tasks = string_map_sorted_keys(found);
    cover->family = family_filter_of(history, (const char *const *)tasks->pdata, tasks->len, error);
    return cover->family != NULL;
}

static bool is_held(struct cover *cover, const struct event *record)
{
    return periods_have(cover->periods, event_time(record)) ||
           (cover->family && filter_matches(cover->family, record)) ||
           held_names_find(cover->names, record) >= cover->least;
}

static enum visit note_if_held(struct event *record, void *context, GError **error)
{
    struct cover *cover = context;
    if (!is_held(cover, record))
        return VISIT_NEXT;
    record_ranges_add(cover->ranges, event_index(record));
    return attribution_deps_add(cover->deps, record, error) ? VISIT_NEXT : VISIT_FAIL;
}

static bool find_held(struct cover *cover, struct history *history, const struct digest_key *key,
                      const struct subject *erased, GError **error)
{
    cover->names = held_names_load(history_source(history), key, cover->in_force, erased, error);
    if (!cover->names || !find_held_tasks(cover, history, error))
        return false;
    g_autoptr(Filter) all = filter_new();
    const field_set wanted = held_names_any(cover->names) ? SUBJECT_FIELDS : HOLD_FIELDS;
    return history_scan(history, all, wanted, note_if_held, cover, error);
}

/* A digest is the name of its key, a colon and its value. */
static bool check_key(const struct hold *hold, struct digester *digester, GError **error)
{
    const struct hold_summary summary = hold_summarise(hold);
    const char *digest = summary.task ? summary.task : summary.principal;
    g_autofree char *ours = hold_digest(digester, "");
    const int size = (int)(strrchr(ours, ':') - ours);
    return !digest || strncmp(digest, ours, (size_t)size + 1) == 0 ||
           fail(error, ERROR_INPUT,
                "hold %" PRIu64 " was placed under the key %.*s, but digest.key is now %.*s, so "
                "what it covers is unknown and nothing is removed; put that key back, or place the "
                "hold again and release this one",
                hold->id, size, digest, size, ours);
}

static void cover_free(void *element)
{
    struct cover *cover = element;
    attribution_deps_free(cover->deps);
    g_clear_pointer(&cover->family, filter_free);
    g_hash_table_unref(cover->digests);
    g_hash_table_unref(cover->tasks);
    held_names_free(cover->names);
    g_array_unref(cover->ranges);
    g_array_unref(cover->periods);
    g_array_unref(cover->in_force);
    digester_free(cover->digester);
    g_free(cover);
}

struct holds *holds_new(const struct subject *erased, enum mention least)
{
    const struct holds holds = { erased, MIN(least, MENTION_UNCLEAR),
                                 g_ptr_array_new_with_free_func(cover_free) };
    return g_memdup2(&holds, sizeof holds);
}

bool holds_add(struct holds *holds, struct history *history, struct record_source *keeper,
               GError **error)
{
    g_autoptr(GArray) in_force = holds_in_force(keeper, error);
    if (!in_force || in_force->len == 0)
        return in_force != NULL;
    struct digest_key key;
    if (!keeper->digest_key(keeper, &key, error))
        return false;
    struct cover *cover = g_new(struct cover, 1);
    *cover = (struct cover){
        .digester = digester_new(&key),
        .in_force = g_array_ref(in_force),
        .periods = g_array_new(false, false, sizeof(struct period)),
        .least = holds->least,
        .ranges = record_ranges_new(),
        .tasks = string_map_new(NULL, NULL),
        .digests = string_map_new(g_free, g_free),
        .deps = attribution_deps_new(history_source(history)),
    };
    g_ptr_array_add(holds->covers, cover);
    for (guint i = 0; i < in_force->len; i++) {
        const struct hold *hold = &g_array_index(in_force, struct hold, i);
        if (!check_key(hold, cover->digester, error))
            return false;
        add_hold(cover, hold);
    }
    return find_held(cover, history, &key, holds->erased, error);
}

void holds_free(struct holds *holds)
{
    if (holds)
        g_ptr_array_unref(holds->covers);
    g_free(holds);
}

bool holds_cover(struct holds *holds, const struct event *record)
{
    for (guint i = 0; i < holds->covers->len; i++) {
        const struct cover *cover = holds->covers->pdata[i];
        if (removed_includes(cover->ranges, event_index(record)) ||
            attribution_deps_has(cover->deps, record))
            return true;
    }
    return false;
}
