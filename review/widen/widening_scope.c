#include "review/widen/widening_scope.h"

#include "base/hash_table.h"
#include "base/order.h"

enum {
    LISTED_MAX = 16
};

/* The asks for one resource or recipient. */
struct target {
    const char *text;
    GPtrArray *asks;
    struct finding finding;
};

static void target_clear(gpointer data)
{
    g_ptr_array_unref(((struct target *)data)->asks);
}

/* The best supported first. */
static int compare_targets(gconstpointer left, gconstpointer right)
{
    const struct target *a = left;
    const struct target *b = right;
    const int order = compare_uint64(&b->finding.denied.hits, &a->finding.denied.hits);
    return order != 0 ? order : strcmp(a->text, b->text);
}

static GHashTable *texts_by_hash(GHashTable *names)
{
    GHashTable *texts = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    g_autoptr(GPtrArray) keys = text_table_sorted_keys(names);
    for (guint i = 0; i < keys->len; i++) {
        const uint64_t hash = name_hash(keys->pdata[i]);
        g_hash_table_insert(texts, g_memdup2(&hash, sizeof hash), keys->pdata[i]);
    }
    return texts;
}

static bool is_one_family(const struct census *census, const GPtrArray *asks)
{
    const struct ask *first = asks->pdata[0];
    for (guint i = 1; i < asks->len; i++) {
        const struct ask *ask = asks->pdata[i];
        if (census->family_of[ask->member] != census->family_of[first->member])
            return false;
    }
    return true;
}

/* Returns the targets that recur. Asks that no list could answer go to `scattered`: those for a
 * target that only one family wanted, or that cannot be named. */
static GArray *group_targets(const struct court *court, GHashTable *names, enum side side,
                             const GPtrArray *asks, GPtrArray *scattered)
{
    g_autoptr(GHashTable) texts = texts_by_hash(names);
    g_autoptr(GArray) tags = g_array_sized_new(FALSE, FALSE, sizeof(struct tag), asks->len);
    for (guint i = 0; i < asks->len; i++) {
        const struct ask *ask = asks->pdata[i];
        g_array_append_vals(tags, &(struct tag){ ask->targets[side], i }, 1);
    }
    tags_sort_unique(tags);
    GArray *targets = g_array_new(FALSE, FALSE, sizeof(struct target));
    g_array_set_clear_func(targets, target_clear);
    for (guint start = 0, end; start < tags->len; start = end) {
        end = hash_group_end(tags, start);
        const uint64_t hash = g_array_index(tags, struct tag, start).hash;
        const char *text = g_hash_table_lookup(texts, &hash);
        g_autoptr(GPtrArray) group = g_ptr_array_sized_new(end - start);
        for (guint i = start; i < end; i++)
            g_ptr_array_add(group, asks->pdata[g_array_index(tags, struct tag, i).owner]);
        if (hash == 0 || is_one_family(court->census, group)) {
            g_ptr_array_extend(scattered, group, NULL, NULL);
        } else if (text) {
            const struct target target = { text, g_ptr_array_ref(group), trial_hold(court, group) };
            g_array_append_val(targets, target);
        }
    }
    g_array_sort(targets, compare_targets);
    return targets;
}

static bool is_rare(const struct target *target)
{
    return !target->finding.is_need && target->finding.reason == WITHHELD_TOO_FEW_RUNS;
}

/* Whether a rare target may share in a need that the rare ones show together. */
static bool has_own_support(const struct court *court, const struct target *target,
                            const struct finding *shared)
{
    const struct finding *own = &target->finding;
    return shared->is_need && shared->exposed == 0 && own->denied.hits >= 2 &&
           (own->principals >= 2 || court->census->principals <= MANY_OTHER_PRINCIPALS);
}

void reach_find(struct reach *reach, const struct court *court, const struct candidate *candidate,
                enum side side, const GPtrArray *asks)
{
    *reach = (struct reach){ .listed = text_table_new(NULL, NULL),
                             .admitted = g_ptr_array_new(),
                             .findings = text_table_new(NULL, g_free) };
    g_autoptr(GPtrArray) scattered = g_ptr_array_new();
    g_autoptr(GArray) targets = group_targets(court, candidate->names[side], side, asks, scattered);
    g_autoptr(GPtrArray) rare = g_ptr_array_copy(scattered, NULL, NULL);
    for (guint i = 0; i < targets->len; i++) {
        const struct target *target = &g_array_index(targets, struct target, i);
        if (is_rare(target))
            g_ptr_array_extend(rare, target->asks, NULL, NULL);
        else
            g_hash_table_insert(reach->findings, (gpointer)target->text,
                                g_memdup2(&target->finding, sizeof target->finding));
    }
    reach->rest = trial_hold(court, rare);
    for (guint i = 0; i < targets->len; i++) {
        const struct target *target = &g_array_index(targets, struct target, i);
        if (is_rare(target) ? !has_own_support(court, target, &reach->rest)
                            : !target->finding.is_need)
            continue;
        const bool fits = g_hash_table_size(reach->listed) < LISTED_MAX;
        if (fits)
            g_hash_table_add(reach->listed, (gpointer)target->text);
        g_ptr_array_extend(fits ? reach->admitted : scattered, target->asks, NULL, NULL);
    }
    reach->is_pattern = trial_hold(court, scattered).is_need;
    if (reach->is_pattern)
        g_ptr_array_extend(reach->admitted, scattered, NULL, NULL);
}

void reach_clear(struct reach *reach)
{
    g_hash_table_unref(reach->listed);
    g_ptr_array_unref(reach->admitted);
    g_hash_table_unref(reach->findings);
}

bool reach_admits(const struct reach *reach, const char *text)
{
    return reach->is_pattern || (text && g_hash_table_contains(reach->listed, text));
}

const struct finding *reach_finding(const struct reach *reach, const char *text)
{
    const struct finding *own = text ? g_hash_table_lookup(reach->findings, text) : NULL;
    return own ? own : &reach->rest;
}

uint64_t reach_count_trials(const struct candidate *candidate, enum side side)
{
    g_autoptr(GArray) tags = g_array_new(FALSE, FALSE, sizeof(struct tag));
    for (guint i = 0; i < candidate->asks->len; i++) {
        const struct ask *ask = &g_array_index(candidate->asks, struct ask, i);
        g_array_append_vals(tags, &(struct tag){ ask->targets[side], ask->member }, 1);
    }
    tags_sort_unique(tags);
    uint64_t count = 0;
    for (guint start = 0, end; start < tags->len; start = end) {
        end = hash_group_end(tags, start);
        count += end - start >= WIDEN_MIN_RUNS;
    }
    return count;
}
