#include "review/patterns/targets.h"

#include "base/hash_table.h"
#include "base/order.h"
#include "event/mailbox.h"
#include "review/forecast/novelty.h"

enum {
    READABLE_MAX = 64, /* a longer list is hard to check, so it is shortened where it can be */
    PATTERNS_MAX = 256,
    BYTES_MAX = 32 << 10,
    ALIKE_MAX = 8, /* a group with more members is a series, even within one run */
};

static void target_free(gpointer data)
{
    struct target *target = data;
    g_free(target->pattern);
    g_free(target->sample);
    run_set_clear(&target->runs);
    run_set_clear(&target->vouched);
    g_free(target);
}

static const char *sample_of(const struct target *target)
{
    return target->sample ? target->sample : target->pattern;
}

void targets_clear(struct targets *targets)
{
    g_clear_pointer(&targets->by_key, g_hash_table_unref);
}

static guint size_of(const struct targets *targets)
{
    return targets->by_key ? g_hash_table_size(targets->by_key) : 0;
}

/* Takes the pattern. */
static void set_pattern(struct targets *targets, struct target *target, char *pattern)
{
    targets->bytes += strlen(pattern) - (target->pattern ? strlen(target->pattern) : 0);
    g_free(target->pattern);
    target->pattern = pattern;
    target->parts = location_of(pattern);
}

static struct target *insert(struct targets *targets, const char *key, const char *pattern)
{
    struct target *target = g_new0(struct target, 1);
    set_pattern(targets, target, g_strdup(pattern));
    if (!targets->by_key)
        targets->by_key = string_map_new(g_free, target_free);
    g_hash_table_insert(targets->by_key, g_strdup(key), target);
    return target;
}

static struct target *find(const struct targets *targets, const char *key)
{
    return targets->by_key ? g_hash_table_lookup(targets->by_key, key) : NULL;
}

/* Moves the runs of the targets under the keys to one, and removes the others. */
static void absorb(struct targets *targets, struct target *into, const GPtrArray *keys)
{
    g_autoptr(GArray) runs = run_set_list(&into->runs, run_list_new());
    g_autoptr(GArray) vouched = run_set_list(&into->vouched, run_list_new());
    for (guint i = 0; i < keys->len; i++) {
        const struct target *member = find(targets, keys->pdata[i]);
        if (member == into)
            continue;
        run_set_list(&member->runs, runs);
        run_set_list(&member->vouched, vouched);
        targets->bytes -= strlen(member->pattern);
        g_hash_table_remove(targets->by_key, keys->pdata[i]);
    }
    run_set_clear(&into->runs);
    run_set_clear(&into->vouched);
    into->runs = run_set_of(runs);
    into->vouched = run_set_of(vouched);
}

/* Replaces the targets under the keys with their common pattern, if they have one. */
static void merge_group(struct targets *targets, const char *group, const GPtrArray *keys)
{
    const struct target *first = find(targets, keys->pdata[0]);
    g_autofree char *pattern = g_strdup(first->pattern);
    for (guint i = 1; pattern && i < keys->len; i++) {
        char *wider =
            common_pattern(targets->side, pattern, find(targets, keys->pdata[i])->pattern);
        g_free(pattern);
        pattern = wider;
    }
    if (!pattern)
        return;
    struct target *merged = find(targets, group);
    if (!merged) {
        merged = insert(targets, group, pattern);
        merged->sample = g_strdup(sample_of(first));
    }
    set_pattern(targets, merged, g_steal_pointer(&pattern));
    absorb(targets, merged, keys);
    targets->groupings |= 1U << group[0];
}

static bool is_too_long(const struct targets *targets)
{
    return size_of(targets) > PATTERNS_MAX || targets->bytes > BYTES_MAX;
}

static bool stays_apart(const struct targets *targets, const struct target *target)
{
    return targets->keeps_usual_apart && target->runs.count > 1 && !is_too_long(targets) &&
           (target->vouched.count > 0 || !is_rare(target->runs.count, targets->run_count));
}

/* The keys of each group's members, by the group's key. */
static GHashTable *group_keys(const struct targets *targets, enum grouping grouping)
{
    GHashTable *groups = string_map_new(g_free, (GDestroyNotify)g_ptr_array_unref);
    g_autoptr(GPtrArray) keys = string_map_sorted_keys(targets->by_key);
    g_autoptr(GString) group = g_string_new(NULL);
    for (guint i = 0; i < keys->len; i++) {
        const char *key = keys->pdata[i];
        const struct target *target = find(targets, key);
        const bool is_wider = target->sample && key[0] > (char)grouping;
        if (is_wider || !group_key(group, sample_of(target), grouping) ||
            (stays_apart(targets, target) && !g_str_equal(key, group->str)))
            continue;
        GPtrArray *members = g_hash_table_lookup(groups, group->str);
        if (!members)
            g_hash_table_insert(groups, g_strdup(group->str),
                                members = g_ptr_array_new_with_free_func(g_free));
        g_ptr_array_add(members, g_strdup(key));
    }
    return groups;
}

/* Which groups become patterns: those with more than `size_max` members that are new. Without
 * `runs` all are new. With them, a group that enough runs added to is merged too. */
struct merge_rule {
    guint size_max;
    const struct run_table *runs;
    bool is_drifting, only_reads;
};

/* How many runs must each have brought a new name before a group becomes a pattern. Two can be a
 * coincidence, unless the names differ only in their ids. For reads in one folder, one will do. */
static guint arrivals_needed(enum grouping grouping, struct merge_rule rule)
{
    if (rule.only_reads && grouping <= GROUPING_FOLDER)
        return 1;
    return grouping == GROUPING_IDS ? 2 : 3;
}

static bool should_merge(const struct targets *targets, const GPtrArray *keys,
                         enum grouping grouping, struct merge_rule rule)
{
    if (!rule.runs || keys->len < 2)
        return keys->len > rule.size_max;
    g_autoptr(GArray) arrivals = run_list_new();
    for (guint i = 0; i < keys->len; i++) {
        const struct run_set *runs = &find(targets, keys->pdata[i])->runs;
        const uint32_t first = run_table_ranks(rule.runs, runs).first;
        if (runs->count == 1 || (runs->count > 1 && rule.is_drifting && first > 0))
            g_array_append_val(arrivals, first);
    }
    return arrivals->len > rule.size_max ||
           sort_unique_uint32(arrivals)->len >= arrivals_needed(grouping, rule);
}

static void merge_groups(struct targets *targets, enum grouping grouping, struct merge_rule rule)
{
    g_autoptr(GHashTable) groups = group_keys(targets, grouping);
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, groups);
    for (gpointer group, keys; g_hash_table_iter_next(&iterator, &group, &keys);)
        if (should_merge(targets, keys, grouping, rule))
            merge_group(targets, group, keys);
}

static void shrink(struct targets *targets)
{
    targets->last_group = NULL;
    for (enum grouping grouping = GROUPING_IDS; grouping < GROUPING_COUNT; grouping++)
        if (size_of(targets) > READABLE_MAX || is_too_long(targets))
            merge_groups(targets, grouping, (struct merge_rule){ .size_max = ALIKE_MAX });
    for (enum grouping grouping = GROUPING_IDS; grouping < GROUPING_COUNT; grouping++)
        if (is_too_long(targets))
            merge_groups(targets, grouping, (struct merge_rule){ .size_max = 1 });
    targets->is_given_up = is_too_long(targets);
    if (targets->is_given_up)
        targets_clear(targets);
    targets->shrunk_size = size_of(targets);
}

static void note_use(struct target *target, struct target_use use)
{
    run_set_add(&target->runs, use.run);
    if (use.is_vouched)
        run_set_add(&target->vouched, use.run);
}

/* The pattern that stands for the name's group, or NULL. */
static struct target *find_group(const struct targets *targets, const char *name)
{
    g_autoptr(GString) key = targets->groupings ? g_string_new(NULL) : NULL;
    for (enum grouping grouping = GROUPING_IDS; grouping < GROUPING_COUNT; grouping++) {
        const bool has_key =
            (targets->groupings & 1U << grouping) && group_key(key, name, grouping);
        struct target *target = has_key ? find(targets, key->str) : NULL;
        if (target)
            return target;
    }
    return NULL;
}

void targets_add_pattern(struct targets *targets, const char *pattern, struct target_use use)
{
    if (targets->is_given_up)
        return;
    if (use.run != NO_RUN)
        targets->run_count = use.run + 1;
    struct target *target = find(targets, pattern);
    struct target *group = target ? NULL : find_group(targets, pattern);
    char *wider = group ? common_pattern(targets->side, group->pattern, pattern) : NULL;
    if (wider)
        set_pattern(targets, target = group, wider);
    note_use(target ? target : insert(targets, pattern, pattern), use);
    if (size_of(targets) > targets->shrunk_size + READABLE_MAX || is_too_long(targets))
        shrink(targets);
}

static bool covers(const struct targets *targets, const struct target *target,
                   const struct location *name)
{
    return target && side_match(targets->side, &target->parts, name) == MATCH_YES;
}

/* A target that surely covers the name as it is, or NULL. */
static struct target *find_cover(struct targets *targets, const struct location *name)
{
    if (covers(targets, targets->last_group, name))
        return targets->last_group;
    struct target *target = find(targets, location_text(name));
    if (target && !target->sample)
        return target;
    target = find_group(targets, location_text(name));
    return covers(targets, target, name) ? targets->last_group = target : NULL;
}

bool targets_add(struct targets *targets, const struct location *name, struct target_use use)
{
    struct target *target = find_cover(targets, name);
    if (target) {
        note_use(target, use);
        return true;
    }
    g_autofree char *pattern = literal_pattern(targets->side, location_text(name));
    if (pattern)
        targets_add_pattern(targets, pattern, use);
    return pattern != NULL;
}

char **target_names(enum side side, const char *text)
{
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();
    struct bytes list = text_of(text);
    const bool is_mail = side == SIDE_RECIPIENT && text_is_mailbox_list(list);
    if (!is_mail)
        g_strv_builder_add(names, text);
    for (struct mailbox mailbox; is_mail && mailbox_take(&list, &mailbox);) {
        g_autofree char *address =
            g_strndup((const char *)mailbox.address.at, mailbox.address.size);
        address_lower_domain(address);
        g_strv_builder_add(names, address);
    }
    return g_strv_builder_end(names);
}

static struct targets copy_of(const struct targets *targets)
{
    struct targets copy = { .side = targets->side,
                            .keeps_usual_apart = targets->keeps_usual_apart,
                            .is_given_up = targets->is_given_up };
    g_autoptr(GArray) runs = run_list_new();
    g_autoptr(GList) keys = targets->by_key ? g_hash_table_get_keys(targets->by_key) : NULL;
    for (const GList *key = keys; key; key = key->next) {
        const struct target *original = find(targets, key->data);
        struct target *target = insert(&copy, key->data, original->pattern);
        target->sample = g_strdup(original->sample);
        target->runs = run_set_of(run_set_list(&original->runs, g_array_set_size(runs, 0)));
        target->vouched = run_set_of(run_set_list(&original->vouched, g_array_set_size(runs, 0)));
    }
    return copy;
}

static void absorb_into(struct targets *targets, struct target *outer)
{
    g_autoptr(GPtrArray) included = g_ptr_array_new();
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, targets->by_key);
    for (gpointer key, value; g_hash_table_iter_next(&iterator, &key, &value);) {
        const struct target *inner = value;
        if (inner != outer && (!stays_apart(targets, inner) || stays_apart(targets, outer)) &&
            pattern_includes(targets->side, &outer->parts, inner->pattern))
            g_ptr_array_add(included, key);
    }
    if (included->len > 0)
        absorb(targets, outer, included);
}

/* Drops the targets that another's pattern includes. */
static void drop_included(struct targets *targets)
{
    g_autoptr(GPtrArray) keys = string_map_sorted_keys(targets->by_key);
    g_autoptr(GPtrArray) wild = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < keys->len; i++)
        if (strchr(find(targets, keys->pdata[i])->pattern, '*'))
            g_ptr_array_add(wild, g_strdup(keys->pdata[i]));
    for (guint i = 0; i < wild->len; i++) {
        struct target *outer = find(targets, wild->pdata[i]);
        if (outer)
            absorb_into(targets, outer);
    }
}

struct targets targets_generalise(const struct targets *targets, const struct run_table *runs,
                                  struct generalisation how)
{
    struct targets copy = copy_of(targets);
    copy.run_count = runs->rows->len;
    for (enum grouping grouping = GROUPING_IDS; size_of(&copy) > 1; grouping++) {
        drop_included(&copy);
        if (grouping == GROUPING_COUNT)
            break;
        g_autoptr(GArray) needs = needs_new();
        targets_list_needs(&copy, how.since, needs);
        const struct trend trend = trend_of(runs, needs);
        if (how.budget > 0 && runs->counted > 0 && risk_share(runs, needs, trend) <= how.budget)
            break;
        merge_groups(&copy, grouping,
                     (struct merge_rule){ ALIKE_MAX, runs, trend.is_ongoing, how.only_reads });
    }
    return copy;
}

static int compare_patterns(gconstpointer left, gconstpointer right)
{
    return strcmp((*(const struct target *const *)left)->pattern,
                  (*(const struct target *const *)right)->pattern);
}

GPtrArray *targets_sorted(const struct targets *targets)
{
    GPtrArray *sorted = g_ptr_array_new();
    g_autoptr(GList) values = targets->by_key ? g_hash_table_get_values(targets->by_key) : NULL;
    for (const GList *value = values; value; value = value->next)
        g_ptr_array_add(sorted, value->data);
    g_ptr_array_sort(sorted, compare_patterns);
    return sorted;
}

void targets_list_needs(const struct targets *targets, uint32_t since, GArray *needs)
{
    g_autoptr(GPtrArray) sorted = targets_sorted(targets);
    for (guint i = 0; i < sorted->len; i++) {
        const struct target *target = sorted->pdata[i];
        needs_add(needs, &target->runs, since);
    }
}

char *target_for_any_date(const struct target *target, const struct run_table *runs)
{
    return target->runs.count > 0
               ? pattern_for_any_date(target->pattern, run_table_at(runs, target->runs.last)->time)
               : NULL;
}
