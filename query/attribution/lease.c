/* One sweep over the starts and ends of some leases cuts time into intervals, each with one holder.
 * There is one such list of intervals for all the leases, and one for each tenant's. */
#include "query/attribution/lease.h"

#include "base/hash_table.h"
#include "base/order.h"

#include <stdlib.h>

struct interval {
    int64_t from;
    int64_t issued; /* the start of the latest lease so far */
    struct holder holder;
    bool valid; /* some lease is valid; if not, `holder` is from the leases issued last */
    bool disputed;
};

struct interval_list {
    const char *tenant;
    const struct interval *intervals;
    size_t count;
};

struct lease_index {
    struct interval_list all;
    const struct interval_list *tenants; /* sorted; NULL is one of them */
    size_t tenant_count;
};

static void agree(const char **known, const char *claim, bool *disputed)
{
    if (!*known)
        *known = claim;
    else if (claim && strcmp(*known, claim) != 0)
        *disputed = true;
}

static void interval_add(struct interval *interval, struct holder holder)
{
    agree(&interval->holder.tenant, holder.tenant, &interval->disputed);
    agree(&interval->holder.task, holder.task, &interval->disputed);
    agree(&interval->holder.principal, holder.principal, &interval->disputed);
}

/* What the valid leases claim: for each name, how many of them give it. */
struct claims {
    GHashTable *tenants, *tasks, *principals;
    size_t leases;
};

static void count_name(GHashTable *names, const char *name, int change)
{
    if (!name)
        return;
    const int count = GPOINTER_TO_INT(g_hash_table_lookup(names, name)) + change;
    if (count == 0)
        g_hash_table_remove(names, name);
    else
        g_hash_table_insert(names, (gpointer)name, GINT_TO_POINTER(count));
}

static void count_lease(struct claims *claims, const struct lease *lease, int change)
{
    count_name(claims->tenants, lease->holder.tenant, change);
    count_name(claims->tasks, lease->holder.task, change);
    count_name(claims->principals, lease->holder.principal, change);
    claims->leases += (size_t)change;
}

static const char *only_name(GHashTable *names, bool *disputed)
{
    gpointer name = NULL;
    GHashTableIter entries;
    g_hash_table_iter_init(&entries, names);
    if (g_hash_table_size(names) > 1)
        *disputed = true;
    else
        g_hash_table_iter_next(&entries, &name, NULL);
    return name;
}

static struct interval valid_interval(const struct claims *claims)
{
    struct interval interval = { .valid = true };
    interval.holder.tenant = only_name(claims->tenants, &interval.disputed);
    interval.holder.task = only_name(claims->tasks, &interval.disputed);
    interval.holder.principal = only_name(claims->principals, &interval.disputed);
    return interval;
}

struct edge {
    int64_t time;
    const struct lease *lease;
    int change; /* 1 at the lease's start, -1 at its end */
};

static int by_time(const void *left, const void *right)
{
    const struct edge *a = left;
    const struct edge *b = right;
    return a->time != b->time ? COMPARE(a->time, b->time) : b->change - a->change;
}

static struct interval_list sweep(const struct lease *leases, size_t count, struct arena *arena)
{
    g_autofree struct edge *edges = g_new(struct edge, 2 * count);
    for (size_t i = 0; i < count; i++) {
        edges[2 * i] = (struct edge){ leases[i].start, &leases[i], 1 };
        edges[2 * i + 1] = (struct edge){ MAX(leases[i].start, leases[i].end), &leases[i], -1 };
    }
    qsort(edges, 2 * count, sizeof *edges, by_time);

    g_autoptr(GHashTable) tenants = string_map_new(NULL, NULL);
    g_autoptr(GHashTable) tasks = string_map_new(NULL, NULL);
    g_autoptr(GHashTable) principals = string_map_new(NULL, NULL);
    struct claims claims = { .tenants = tenants, .tasks = tasks, .principals = principals };
    struct interval *intervals = arena_new(arena, struct interval, 2 * count);
    struct interval latest = { .issued = INT64_MIN };
    for (size_t i = 0; i < 2 * count; i++) {
        const struct edge *edge = &edges[i];
        count_lease(&claims, edge->lease, edge->change);
        if (edge->change > 0 && edge->time != latest.issued)
            latest = (struct interval){ .issued = edge->time };
        if (edge->change > 0)
            interval_add(&latest, edge->lease->holder);
        intervals[i] = claims.leases > 0 ? valid_interval(&claims) : latest;
        intervals[i].from = edge->time;
    }
    return (struct interval_list){ leases[0].holder.tenant, intervals, 2 * count };
}

static int by_tenant(const void *left, const void *right)
{
    return g_strcmp0(((const struct lease *)left)->holder.tenant,
                     ((const struct lease *)right)->holder.tenant);
}

const struct lease_index *lease_index_new(struct lease *leases, size_t count, struct arena *arena)
{
    struct lease_index *index = arena_new(arena, struct lease_index, 1);
    *index = (struct lease_index){ .tenants = &index->all };
    if (count == 0)
        return index;
    qsort(leases, count, sizeof *leases, by_tenant);
    index->all = sweep(leases, count, arena);
    if (by_tenant(&leases[0], &leases[count - 1]) == 0) {
        index->tenant_count = 1;
        return index;
    }
    struct interval_list *tenants = arena_new(arena, struct interval_list, count);
    for (size_t first = 0, end = 1; first < count; first = end++) {
        while (end < count && by_tenant(&leases[first], &leases[end]) == 0)
            end++;
        tenants[index->tenant_count++] = sweep(leases + first, end - first, arena);
    }
    index->tenants = tenants;
    return index;
}

/* The last span that starts by then, or NULL. */
static const struct interval *interval_at(const struct interval_list *list, int64_t time)
{
    size_t low = 0;
    for (size_t high = list ? list->count : 0; low < high;) {
        const size_t middle = low + (high - low) / 2;
        if (list->intervals[middle].from <= time)
            low = middle + 1;
        else
            high = middle;
    }
    return low > 0 ? &list->intervals[low - 1] : NULL;
}

static int find_tenant(const void *tenant, const void *list)
{
    return g_strcmp0(*(const char *const *)tenant, ((const struct interval_list *)list)->tenant);
}

static const struct interval_list *list_of(const struct lease_index *index, const char *tenant)
{
    return bsearch(&tenant, index->tenants, index->tenant_count, sizeof *index->tenants,
                   find_tenant);
}

static int64_t precedence(const struct interval *interval)
{
    if (!interval)
        return INT64_MIN;
    return interval->valid ? INT64_MAX : interval->issued;
}

struct holder lease_index_holder(const struct lease_index *index, const char *tenant, int64_t time)
{
    const struct interval *intervals[] = {
        interval_at(tenant ? list_of(index, tenant) : &index->all, time),
        tenant ? interval_at(list_of(index, NULL), time) : NULL,
    };
    const int64_t best = MAX(precedence(intervals[0]), precedence(intervals[1]));
    struct interval answer = { .holder.has_expired = best != INT64_MAX && best != INT64_MIN };
    for (size_t i = 0; i < G_N_ELEMENTS(intervals); i++) {
        if (intervals[i] && precedence(intervals[i]) == best) {
            answer.disputed |= intervals[i]->disputed;
            interval_add(&answer, intervals[i]->holder);
        }
    }
    return answer.disputed ? (struct holder){ 0 } : answer.holder;
}
