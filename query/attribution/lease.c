/* One sweep over the starts and ends of some leases cuts time into spans, each with one answer.
 * There is such a calendar for all the leases, and one for each tenant's. */
#include "query/attribution/lease.h"

#include "base/hash_table.h"
#include "base/order.h"

#include <stdlib.h>

struct span {
    int64_t from;
    int64_t issued; /* the start of the latest lease so far */
    struct holder holder;
    bool valid; /* else it answers from the leases issued last */
    bool disputed;
};

struct calendar {
    const char *tenant;
    const struct span *spans;
    size_t count;
};

struct lease_book {
    struct calendar all;
    const struct calendar *tenants; /* sorted; NULL is one of them */
    size_t tenant_count;
};

static void agree(const char **known, const char *claim, bool *disputed)
{
    if (!*known)
        *known = claim;
    else if (claim && strcmp(*known, claim) != 0)
        *disputed = true;
}

static void span_add(struct span *span, struct holder holder)
{
    agree(&span->holder.tenant, holder.tenant, &span->disputed);
    agree(&span->holder.task, holder.task, &span->disputed);
    agree(&span->holder.principal, holder.principal, &span->disputed);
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

static struct span valid_span(const struct claims *claims)
{
    struct span span = { .valid = true };
    span.holder.tenant = only_name(claims->tenants, &span.disputed);
    span.holder.task = only_name(claims->tasks, &span.disputed);
    span.holder.principal = only_name(claims->principals, &span.disputed);
    return span;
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

static struct calendar sweep(const struct lease *leases, size_t count, struct arena *arena)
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
    struct span *spans = arena_new(arena, struct span, 2 * count);
    struct span latest = { .issued = INT64_MIN };
    for (size_t i = 0; i < 2 * count; i++) {
        const struct edge *edge = &edges[i];
        count_lease(&claims, edge->lease, edge->change);
        if (edge->change > 0 && edge->time != latest.issued)
            latest = (struct span){ .issued = edge->time };
        if (edge->change > 0)
            span_add(&latest, edge->lease->holder);
        spans[i] = claims.leases > 0 ? valid_span(&claims) : latest;
        spans[i].from = edge->time;
    }
    return (struct calendar){ leases[0].holder.tenant, spans, 2 * count };
}

static int by_tenant(const void *left, const void *right)
{
    return g_strcmp0(((const struct lease *)left)->holder.tenant,
                     ((const struct lease *)right)->holder.tenant);
}

const struct lease_book *lease_book_new(struct lease *leases, size_t count, struct arena *arena)
{
    struct lease_book *book = arena_new(arena, struct lease_book, 1);
    *book = (struct lease_book){ .tenants = &book->all };
    if (count == 0)
        return book;
    qsort(leases, count, sizeof *leases, by_tenant);
    book->all = sweep(leases, count, arena);
    if (by_tenant(&leases[0], &leases[count - 1]) == 0) {
        book->tenant_count = 1;
        return book;
    }
    struct calendar *tenants = arena_new(arena, struct calendar, count);
    for (size_t first = 0, end = 1; first < count; first = end++) {
        while (end < count && by_tenant(&leases[first], &leases[end]) == 0)
            end++;
        tenants[book->tenant_count++] = sweep(leases + first, end - first, arena);
    }
    book->tenants = tenants;
    return book;
}

/* The last span that starts by then, or NULL. */
static const struct span *span_at(const struct calendar *calendar, int64_t time)
{
    size_t low = 0;
    for (size_t high = calendar ? calendar->count : 0; low < high;) {
        const size_t middle = low + (high - low) / 2;
        if (calendar->spans[middle].from <= time)
            low = middle + 1;
        else
            high = middle;
    }
    return low > 0 ? &calendar->spans[low - 1] : NULL;
}

static int find_tenant(const void *tenant, const void *calendar)
{
    return g_strcmp0(*(const char *const *)tenant, ((const struct calendar *)calendar)->tenant);
}

static const struct calendar *calendar_of(const struct lease_book *book, const char *tenant)
{
    return bsearch(&tenant, book->tenants, book->tenant_count, sizeof *book->tenants, find_tenant);
}

static int64_t precedence(const struct span *span)
{
    if (!span)
        return INT64_MIN;
    return span->valid ? INT64_MAX : span->issued;
}

struct holder lease_book_holder(const struct lease_book *book, const char *tenant, int64_t time)
{
    const struct span *spans[] = {
        span_at(tenant ? calendar_of(book, tenant) : &book->all, time),
        tenant ? span_at(calendar_of(book, NULL), time) : NULL,
    };
    const int64_t best = MAX(precedence(spans[0]), precedence(spans[1]));
    struct span answer = { 0 };
    for (size_t i = 0; i < G_N_ELEMENTS(spans); i++) {
        if (spans[i] && precedence(spans[i]) == best) {
            answer.disputed |= spans[i]->disputed;
            span_add(&answer, spans[i]->holder);
        }
    }
    return answer.disputed ? (struct holder){ 0 } : answer.holder;
}
