#include "review/usage/family_groups.h"

#include "base/order.h"

static int compare_tags(gconstpointer left, gconstpointer right)
{
    const struct tag *a = left;
    const struct tag *b = right;
    return a->hash != b->hash ? compare_uint64(a, b) : COMPARE(a->owner, b->owner);
}

void tags_sort_unique(GArray *tags)
{
    g_array_sort(tags, compare_tags);
    guint kept = 0;
    for (guint i = 0; i < tags->len; i++) {
        const struct tag tag = g_array_index(tags, struct tag, i);
        if (kept == 0 || compare_tags(&tag, &g_array_index(tags, struct tag, kept - 1)) != 0)
            g_array_index(tags, struct tag, kept++) = tag;
    }
    g_array_set_size(tags, kept);
}

guint hash_group_end(GArray *sorted, guint start)
{
    const size_t size = g_array_get_element_size(sorted);
    guint end = start + 1;
    while (end < sorted->len &&
           compare_uint64(sorted->data + start * size, sorted->data + end * size) == 0)
        end++;
    return end;
}

static void add_tag(GArray *tags, uint64_t hash, guint owner)
{
    if (hash != 0)
        g_array_append_vals(tags, &(struct tag){ hash, owner }, 1);
}

static guint find_family(guint *family_of, guint member)
{
    while (family_of[member] != member) {
        family_of[member] = family_of[family_of[member]];
        member = family_of[member];
    }
    return member;
}

/* Joins the runs that name one task, as their own or as their parent. */
static void join_families(struct family_groups *groups)
{
    const guint count = groups->cohort->members->len;
    g_autoptr(GArray) tasks = g_array_new(FALSE, FALSE, sizeof(struct tag));
    for (guint i = 0; i < count; i++) {
        groups->family_of[i] = i;
        add_tag(tasks, cohort_member(groups->cohort, i)->task, i);
        add_tag(tasks, cohort_member(groups->cohort, i)->parent, i);
    }
    tags_sort_unique(tasks);
    for (guint i = 1; i < tasks->len; i++) {
        const struct tag *tag = &g_array_index(tasks, struct tag, i);
        if (tag->hash != tag[-1].hash)
            continue;
        const guint one = find_family(groups->family_of, tag->owner);
        const guint other = find_family(groups->family_of, tag[-1].owner);
        groups->family_of[MAX(one, other)] = MIN(one, other);
    }
    for (guint i = 0; i < count; i++)
        groups->family_of[i] = find_family(groups->family_of, i);
}

static void count_failures(struct family_groups *groups)
{
    const guint count = groups->cohort->members->len;
    g_autofree int *balance = g_new0(int, count);
    for (guint i = 0; i < count; i++)
        balance[groups->family_of[i]] += cohort_member(groups->cohort, i)->has_failed ? 1 : -1;
    for (guint i = 0; i < count; i++) {
        groups->has_failed[i] = balance[i] > 0;
        groups->families.size += groups->family_of[i] == i;
        groups->families.hits += groups->has_failed[i];
    }
}

static void count_principals(struct family_groups *groups)
{
    g_autoptr(GArray) principals = g_array_new(FALSE, FALSE, sizeof(struct tag));
    for (guint i = 0; i < groups->cohort->members->len; i++)
        add_tag(principals, cohort_member(groups->cohort, i)->principal, 0);
    tags_sort_unique(principals);
    groups->principals = principals->len;
}

static void list_contents(struct family_groups *groups)
{
    g_autoptr(GArray) reads = g_array_new(FALSE, FALSE, sizeof(struct content_read));
    for (guint i = 0; i < groups->cohort->members->len; i++) {
        cohort_reads(groups->cohort, i, INT64_MAX, g_array_set_size(reads, 0));
        for (guint j = 0; j < reads->len; j++)
            add_tag(groups->contents, g_array_index(reads, struct content_read, j).content,
                    groups->family_of[i]);
    }
    tags_sort_unique(groups->contents);
}

void family_groups_init(struct family_groups *groups, const struct cohort *cohort)
{
    *groups = (struct family_groups){
        .cohort = cohort,
        .family_of = g_new0(guint, cohort->members->len),
        .has_failed = g_new0(bool, cohort->members->len),
        .contents = g_array_new(FALSE, FALSE, sizeof(struct tag)),
    };
    join_families(groups);
    count_failures(groups);
    count_principals(groups);
    list_contents(groups);
}

void family_groups_clear(struct family_groups *groups)
{
    g_free(groups->family_of);
    g_free(groups->has_failed);
    g_array_unref(groups->contents);
}

static guint count_below(const GArray *tags, struct tag bound)
{
    guint low = 0;
    for (guint high = tags->len; low < high;) {
        const guint middle = low + (high - low) / 2;
        if (compare_tags(&g_array_index(tags, struct tag, middle), &bound) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

uint64_t family_groups_readers(const struct family_groups *groups, uint64_t content)
{
    return count_below(groups->contents, (struct tag){ content, G_MAXUINT }) -
           count_below(groups->contents, (struct tag){ content, 0 });
}
