#include "query/investigate/family.h"

#include "base/hash_table.h"

enum {
    /* One scan per generation reads little, but would be quadratic in a long chain of tasks. After
     * this many, one scan reads every parent link. */
    SELECTIVE_GENERATIONS = 8,
    CHILD_BYTES = 256, /* what the tables of a query keep for each child task, besides its id */
    CANDIDATES_SHOWN = 10,
};

struct search {
    const char *prefix;
    size_t most;
    GHashTable *found;
};

static enum visit note_candidate(struct event *record, void *context, GError **error G_GNUC_UNUSED)
{
    const struct search *search = context;
    const char *task = event_text(record, FIELD_TASK);
    if (task && g_str_has_prefix(task, search->prefix))
        g_hash_table_add(search->found, g_strdup(task));
    return g_hash_table_size(search->found) < search->most ? VISIT_NEXT : VISIT_STOP;
}

static bool fail_ambiguous(const char *typed, const GPtrArray *candidates, GError **error)
{
    g_autoptr(GString) list = g_string_new(NULL);
    for (guint i = 0; i < candidates->len; i++)
        g_string_append_printf(list, "%s%s", i > 0 ? ", " : "",
                               i < CANDIDATES_SHOWN ? (char *)candidates->pdata[i] : "and more");
    return fail(error, ERROR_USAGE, "several tasks start with \"%s\": %s", typed, list->str);
}

bool family_find_task(struct history *history, const struct filter *filter, const char *typed,
                      char **task, GError **error)
{
    g_autoptr(GHashTable) found = string_map_new(g_free, NULL);
    g_autoptr(Filter) exact = filter_new();
    filter_add_exact(exact, FIELD_TASK, typed);
    struct search search = { .prefix = typed, .most = 1, .found = found };
    if (!history_scan(history, exact, 0, note_candidate, &search, error))
        return false;
    search.most = CANDIDATES_SHOWN + 1;
    if (g_hash_table_size(found) == 0 &&
        !history_scan(history, filter, FIELD_BIT(FIELD_TASK), note_candidate, &search, error))
        return false;
    g_autoptr(GPtrArray) candidates = string_map_sorted_keys(found);
    if (candidates->len > 1)
        return fail_ambiguous(typed, candidates, error);
    *task = candidates->len == 1 ? g_strdup(candidates->pdata[0]) : NULL;
    return true;
}

struct task_tree {
    struct record_source *source;
    GStringChunk *names;
    enum field_id from, to; /* parent_task and task, to go down; the reverse, to go up */
    GHashTable *relatives;  /* from a task to a GSList of those one step further */
};

static enum visit note_link(struct event *record, void *context, GError **error)
{
    const struct task_tree *tree = context;
    const char *near = event_text(record, tree->from);
    const char *far = event_text(record, tree->to);
    if (!near || !far)
        return VISIT_NEXT;
    gpointer key = NULL;
    GSList *relatives = NULL;
    if (!g_hash_table_steal_extended(tree->relatives, near, &key, (gpointer *)&relatives))
        key = g_string_chunk_insert(tree->names, near);
    const bool is_new = !relatives || !g_str_equal(relatives->data, far);
    if (is_new)
        relatives = g_slist_prepend(relatives, g_string_chunk_insert(tree->names, far));
    g_hash_table_insert(tree->relatives, key, relatives);
    const size_t bytes = is_new ? CHILD_BYTES + strlen(near) + 4 * strlen(far) : 0;
    return record_source_reserve_memory(tree->source, bytes, "the child tasks", error) ? VISIT_NEXT
                                                                                       : VISIT_FAIL;
}

/* Reads the links from these tasks or, if `count` is 0, of every task. */
static bool read_links(struct history *history, gpointer const *tasks, size_t count,
                       struct task_tree *tree, GError **error)
{
    g_autoptr(Filter) filter = filter_new();
    for (size_t i = 0; i < count; i++)
        filter_add_exact(filter, tree->from, tasks[i]);
    const field_set wanted = FIELD_BIT(FIELD_TASK) | FIELD_BIT(FIELD_PARENT_TASK);
    return history_scan(history, filter, wanted, note_link, tree, error);
}

static void free_list(void *list)
{
    g_slist_free(list);
}

static struct filter *relatives_filter(struct history *history, const char *const *tasks,
                                       size_t count, enum field_id from, enum field_id to,
                                       GError **error)
{
    g_autoptr(GStringChunk) names = g_string_chunk_new(4096);
    g_autoptr(GHashTable) relatives = string_map_new(NULL, free_list);
    struct task_tree tree = { history_source(history), names, from, to, relatives };
    g_autoptr(Filter) family = filter_new();
    g_autoptr(GPtrArray) queue = g_ptr_array_new();
    for (size_t i = 0; i < count; i++) {
        filter_add_exact(family, FIELD_TASK, tasks[i]);
        g_ptr_array_add(queue, (gpointer)tasks[i]);
    }
    GHashTable *members = filter_exact_texts(family, FIELD_TASK);

    for (guint next = 0, generation = 0; next < queue->len; generation++) {
        const guint end = queue->len;
        const size_t named = generation < SELECTIVE_GENERATIONS ? end - next : 0;
        if (generation <= SELECTIVE_GENERATIONS &&
            !read_links(history, queue->pdata + next, named, &tree, error))
            return NULL;
        for (; next < end; next++) {
            const GSList *link = g_hash_table_lookup(relatives, queue->pdata[next]);
            for (; link; link = link->next) {
                if (!g_hash_table_contains(members, link->data))
                    g_ptr_array_add(queue, link->data);
                filter_add_exact(family, FIELD_TASK, link->data);
            }
        }
    }
    return g_steal_pointer(&family);
}

struct filter *family_filter_of(struct history *history, const char *const *tasks, size_t count,
                                GError **error)
{
    return relatives_filter(history, tasks, count, FIELD_PARENT_TASK, FIELD_TASK, error);
}

struct filter *family_filter_above(struct history *history, const char *const *tasks, size_t count,
                                   GError **error)
{
    return relatives_filter(history, tasks, count, FIELD_TASK, FIELD_PARENT_TASK, error);
}

struct filter *family_filter(struct history *history, const char *task, GError **error)
{
    return family_filter_of(history, &task, 1, error);
}
