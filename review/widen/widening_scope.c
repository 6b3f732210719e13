#include "review/widen/widening_scope.h"

#include "base/hash_table.h"
#include "base/order.h"

enum {
    LISTED_MAX = 16
};

/* The denied requests for one resource or recipient. */
struct scope_target {
    const char *text;
    GPtrArray *denied_requests;
    struct finding finding;
};

static void target_clear(gpointer data)
{
    g_ptr_array_unref(((struct scope_target *)data)->denied_requests);
}

/* The best supported first. */
static int compare_targets(gconstpointer left, gconstpointer right)
{
    const struct scope_target *a = left;
    const struct scope_target *b = right;
    const int order = compare_uint64(&b->finding.denied.hits, &a->finding.denied.hits);
    return order != 0 ? order : strcmp(a->text, b->text);
}

static GHashTable *texts_by_hash(GHashTable *names)
{
    GHashTable *texts = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    g_autoptr(GPtrArray) keys = string_map_sorted_keys(names);
    for (guint i = 0; i < keys->len; i++) {
        const uint64_t hash = name_hash(keys->pdata[i]);
        g_hash_table_insert(texts, g_memdup2(&hash, sizeof hash), keys->pdata[i]);
    }
    return texts;
}

static bool is_one_family(const struct family_groups *groups, const GPtrArray *denied_requests)
{
    const struct denied_request *first = denied_requests->pdata[0];
    for (guint i = 1; i < denied_requests->len; i++) {
        const struct denied_request *denied = denied_requests->pdata[i];
        if (groups->family_of[denied->member] != groups->family_of[first->member])
            return false;
    }
    return true;
}

/* Returns the targets that recur. Denied requests that no list of targets could cover go to
 * `scattered`: those for a target that only one family requested, or that cannot be named. */
static GArray *group_targets(const struct widening_context *context, GHashTable *names,
                             enum side side, const GPtrArray *denied_requests, GPtrArray *scattered)
{
    g_autoptr(GHashTable) texts = texts_by_hash(names);
    g_autoptr(GArray) tags =
        g_array_sized_new(FALSE, FALSE, sizeof(struct tag), denied_requests->len);
    for (guint i = 0; i < denied_requests->len; i++) {
        const struct denied_request *denied = denied_requests->pdata[i];
        g_array_append_vals(tags, &(struct tag){ denied->targets[side], i }, 1);
    }
    tags_sort_unique(tags);
    GArray *targets = g_array_new(FALSE, FALSE, sizeof(struct scope_target));
    g_array_set_clear_func(targets, target_clear);
    for (guint start = 0, end; start < tags->len; start = end) {
        end = hash_group_end(tags, start);
        const uint64_t hash = g_array_index(tags, struct tag, start).hash;
        const char *text = g_hash_table_lookup(texts, &hash);
        g_autoptr(GPtrArray) group = g_ptr_array_sized_new(end - start);
        for (guint i = start; i < end; i++)
            g_ptr_array_add(group,
                            denied_requests->pdata[g_array_index(tags, struct tag, i).owner]);
        if (hash == 0 || is_one_family(context->groups, group)) {
            g_ptr_array_extend(scattered, group, NULL, NULL);
        } else if (text) {
            const struct scope_target target = { text, g_ptr_array_ref(group),
                                                 widening_test_run(context, group) };
            g_array_append_val(targets, target);
        }
    }
    g_array_sort(targets, compare_targets);
    return targets;
}

static bool has_too_few_runs(const struct scope_target *target)
{
    return !target->finding.has_passed && target->finding.reason == WITHHELD_TOO_FEW_RUNS;
}

/* Whether a target with too few runs to pass alone may be listed, because all such targets pass
 * together (`shared`). */
static bool has_own_support(const struct widening_context *context,
                            const struct scope_target *target, const struct finding *shared)
{
    const struct finding *own = &target->finding;
    return shared->has_passed && shared->exposed == 0 && own->denied.hits >= 2 &&
           (own->principals >= 2 || context->groups->principals <= MANY_OTHER_PRINCIPALS);
}

void widening_scope_find(struct widening_scope *scope, const struct widening_context *context,
                         const struct candidate *candidate, enum side side,
                         const GPtrArray *denied_requests)
{
    *scope = (struct widening_scope){ .listed = string_map_new(NULL, NULL),
                                      .admitted = g_ptr_array_new(),
                                      .findings = string_map_new(NULL, g_free) };
    g_autoptr(GPtrArray) scattered = g_ptr_array_new();
    g_autoptr(GArray) targets =
        group_targets(context, candidate->names[side], side, denied_requests, scattered);
    g_autoptr(GPtrArray) rare = g_ptr_array_copy(scattered, NULL, NULL);
    for (guint i = 0; i < targets->len; i++) {
        const struct scope_target *target = &g_array_index(targets, struct scope_target, i);
        if (has_too_few_runs(target))
            g_ptr_array_extend(rare, target->denied_requests, NULL, NULL);
        else
            g_hash_table_insert(scope->findings, (gpointer)target->text,
                                g_memdup2(&target->finding, sizeof target->finding));
    }
    scope->rest = widening_test_run(context, rare);
    for (guint i = 0; i < targets->len; i++) {
        const struct scope_target *target = &g_array_index(targets, struct scope_target, i);
        if (has_too_few_runs(target) ? !has_own_support(context, target, &scope->rest)
                                     : !target->finding.has_passed)
            continue;
        const bool fits = g_hash_table_size(scope->listed) < LISTED_MAX;
        if (fits)
            g_hash_table_add(scope->listed, (gpointer)target->text);
        g_ptr_array_extend(fits ? scope->admitted : scattered, target->denied_requests, NULL, NULL);
    }
    scope->is_pattern = widening_test_run(context, scattered).has_passed;
    if (scope->is_pattern)
        g_ptr_array_extend(scope->admitted, scattered, NULL, NULL);
}

void widening_scope_clear(struct widening_scope *scope)
{
    g_hash_table_unref(scope->listed);
    g_ptr_array_unref(scope->admitted);
    g_hash_table_unref(scope->findings);
}

bool widening_scope_admits(const struct widening_scope *scope, const char *text)
{
    return scope->is_pattern || (text && g_hash_table_contains(scope->listed, text));
}

const struct finding *widening_scope_finding(const struct widening_scope *scope, const char *text)
{
    const struct finding *own = text ? g_hash_table_lookup(scope->findings, text) : NULL;
    return own ? own : &scope->rest;
}

uint64_t widening_scope_count_tests(const struct candidate *candidate, enum side side)
{
    g_autoptr(GArray) tags = g_array_new(FALSE, FALSE, sizeof(struct tag));
    for (guint i = 0; i < candidate->denied_requests->len; i++) {
        const struct denied_request *denied =
            &g_array_index(candidate->denied_requests, struct denied_request, i);
        g_array_append_vals(tags, &(struct tag){ denied->targets[side], denied->member }, 1);
    }
    tags_sort_unique(tags);
    uint64_t count = 0;
    for (guint start = 0, end; start < tags->len; start = end) {
        end = hash_group_end(tags, start);
        count += end - start >= WIDEN_MIN_RUNS;
    }
    return count;
}
