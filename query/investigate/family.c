#include "query/investigate/family.h"

#include "base/hash_table.h"

enum {
    /* One scan per generation reads little, but would be quadratic in a long chain of tasks. After
     * this many, one scan reads every parent link. */
    SELECTIVE_GENERATIONS = 8,
    CHILD_BYTES = 256, /* what the tables of a query keep for each child task, besides its id */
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

GPtrArray *family_candidates(struct history *history, const struct filter *filter,
                             const char *typed, size_t most, GError **error)
{
    g_autoptr(GHashTable) found = string_map_new(g_free, NULL);
    g_autoptr(Filter) exact = filter_new();
    filter_add_exact(exact, FIELD_TASK, typed);
    struct search search = { .prefix = typed, .most = 1, .found = found };
    if (!history_scan(history, exact, 0, note_candidate, &search, error))
        return NULL;
    search.most = most;
    if (g_hash_table_size(found) == 0 &&
        !history_scan(history, filter, FIELD_BIT(FIELD_TASK), note_candidate, &search, error))
        return NULL;
    GPtrArray *candidates = string_map_sorted_keys(found);
    g_hash_table_steal_all(found);
    g_ptr_array_set_free_func(candidates, g_free);
    return candidates;
}

struct task_tree {
    struct record_source *source;
    GStringChunk *names;
    GHashTable *children; /* from a parent to a GSList of its children */
};

static enum visit note_child(struct event *record, void *context, GError **error)
{
    const struct task_tree *tree = context;
    const char *parent = event_text(record, FIELD_PARENT_TASK);
    const char *task = event_text(record, FIELD_TASK);
    if (!parent || !task)
        return VISIT_NEXT;
    gpointer key = NULL;
    GSList *children = NULL;
    if (!g_hash_table_steal_extended(tree->children, parent, &key, (gpointer *)&children))
        key = g_string_chunk_insert(tree->names, parent);
    const bool is_new = !children || !g_str_equal(children->data, task);
    if (is_new)
        children = g_slist_prepend(children, g_string_chunk_insert(tree->names, task));
    g_hash_table_insert(tree->children, key, children);
    const size_t bytes = is_new ? CHILD_BYTES + strlen(parent) + 4 * strlen(task) : 0;
    return record_source_reserve_memory(tree->source, bytes, "the child tasks", error) ? VISIT_NEXT
                                                                                       : VISIT_FAIL;
}

/* Reads the children of these parents or, if `count` is 0, of every task. */
static bool read_children(struct history *history, gpointer const *parents, size_t count,
                          struct task_tree *tree, GError **error)
{
    g_autoptr(Filter) filter = filter_new();
    for (size_t i = 0; i < count; i++)
        filter_add_exact(filter, FIELD_PARENT_TASK, parents[i]);
    const field_set wanted = FIELD_BIT(FIELD_TASK) | FIELD_BIT(FIELD_PARENT_TASK);
    return history_scan(history, filter, wanted, note_child, tree, error);
}

static void free_list(void *list)
{
    g_slist_free(list);
}

struct filter *family_filter_of(struct history *history, const char *const *tasks, size_t count,
                                GError **error)
{
    g_autoptr(GStringChunk) names = g_string_chunk_new(4096);
    g_autoptr(GHashTable) children = string_map_new(NULL, free_list);
    struct task_tree tree = { history_source(history), names, children };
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
            !read_children(history, queue->pdata + next, named, &tree, error))
            return NULL;
        for (; next < end; next++) {
            const GSList *child = g_hash_table_lookup(children, queue->pdata[next]);
            for (; child; child = child->next) {
                if (!g_hash_table_contains(members, child->data))
                    g_ptr_array_add(queue, child->data);
                filter_add_exact(family, FIELD_TASK, child->data);
            }
        }
    }
    return g_steal_pointer(&family);
}

struct filter *family_filter(struct history *history, const char *task, GError **error)
{
    return family_filter_of(history, &task, 1, error);
}
