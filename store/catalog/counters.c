#include "store/catalog/counters.h"

#include "base/hash_table.h"
#include "base/order.h"

#include <stdlib.h>

enum {
    RECENT_SLOTS = 256,
    SLACK = 64, /* stretches that may be added beyond twice the settled ones */
};

struct account {
    struct counter counter;
    GArray *restarts; /* times; sorted and distinct once settled */
    int64_t latest_restart;
    uint64_t end; /* past the index of its last record */
    guint settled;
    bool changed, rereading;
};

struct counters {
    GHashTable *sources; /* to a table from the tenant, or "", to its account */
    GPtrArray *accounts;
    struct arena names;
    struct account *recent[RECENT_SLOTS]; /* by a cheap hash; a collision only costs a look-up */
    bool rereading;
};

static void account_free(void *element)
{
    struct account *account = element;
    g_array_unref(account->counter.ranges);
    g_array_unref(account->restarts);
    g_free(account);
}

struct counters *counters_new(void)
{
    struct counters *counters = g_new0(struct counters, 1);
    counters->sources = string_map_new(NULL, (GDestroyNotify)g_hash_table_unref);
    counters->accounts = g_ptr_array_new_with_free_func(account_free);
    return counters;
}

void counters_free(struct counters *counters)
{
    if (!counters)
        return;
    g_hash_table_unref(counters->sources);
    g_ptr_array_unref(counters->accounts);
    arena_clear(&counters->names);
    g_free(counters);
}

size_t counters_size(const struct counters *counters)
{
    return counters->accounts->len;
}

const struct counter *counters_at(const struct counters *counters, size_t position)
{
    return counters->accounts->pdata[position];
}

void counters_keep_tenant(struct counters *counters, const char *tenant)
{
    memset((void *)counters->recent, 0, sizeof counters->recent);
    GPtrArray *kept = g_ptr_array_new_with_free_func(account_free);
    while (counters->accounts->len > 0) {
        struct account *account =
            g_ptr_array_steal_index(counters->accounts, counters->accounts->len - 1);
        const struct counter *counter = &account->counter;
        if (g_strcmp0(counter->tenant, tenant) == 0) {
            g_ptr_array_add(kept, account);
            continue;
        }
        g_hash_table_remove(g_hash_table_lookup(counters->sources, counter->source),
                            counter->tenant ? counter->tenant : "");
        account_free(account);
    }
    while (kept->len > 0)
        g_ptr_array_add(counters->accounts, g_ptr_array_steal_index(kept, kept->len - 1));
    g_ptr_array_unref(kept);
}

static struct account *account_of(struct counters *counters, const char *source, const char *tenant)
{
    const guint slot = (g_str_hash(source) + (tenant ? 31 * g_str_hash(tenant) : 0)) % RECENT_SLOTS;
    struct account *account = counters->recent[slot];
    if (account && g_str_equal(account->counter.source, source) &&
        g_strcmp0(account->counter.tenant, tenant) == 0)
        return account;
    GHashTable *tenants = g_hash_table_lookup(counters->sources, source);
    if (!tenants) {
        tenants = string_map_new(NULL, NULL);
        g_hash_table_insert(counters->sources, arena_strdup(&counters->names, source), tenants);
    }
    account = g_hash_table_lookup(tenants, tenant ? tenant : "");
    if (!account) {
        char *name = arena_strdup(&counters->names, tenant ? tenant : "");
        account = g_new0(struct account, 1);
        account->counter.source = arena_strdup(&counters->names, source);
        account->counter.tenant = tenant ? name : NULL;
        account->counter.ranges = g_array_new(false, false, sizeof(struct seq_range));
        account->restarts = g_array_new(false, false, sizeof(int64_t));
        account->latest_restart = INT64_MIN;
        g_hash_table_insert(tenants, name, account);
        g_ptr_array_add(counters->accounts, account);
    }
    counters->recent[slot] = account;
    return account;
}

int seq_range_compare(const void *left, const void *right)
{
    return compare_int64(&((const struct seq_range *)left)->first,
                         &((const struct seq_range *)right)->first);
}

static int by_era(const void *left, const void *right)
{
    const struct seq_range *a = left;
    const struct seq_range *b = right;
    if (a->era != b->era)
        return a->era < b->era ? -1 : 1;
    return seq_range_compare(a, b);
}

bool seq_range_absorb(struct seq_range *range, const struct seq_range *next)
{
    if (next->first > range->last + 1)
        return false;
    if (next->first == range->first)
        range->first_time = MAX(range->first_time, next->first_time);
    if (next->last > range->last ||
        (next->last == range->last && next->last_time < range->last_time)) {
        range->last = next->last;
        range->last_time = next->last_time;
    }
    range->earliest = MIN(range->earliest, next->earliest);
    range->latest = MAX(range->latest, next->latest);
    return true;
}

static uint64_t era_at(const GArray *restarts, int64_t time)
{
    guint before = 0;
    for (guint end = restarts->len; before < end;) {
        const guint middle = before + (end - before) / 2;
        if (g_array_index(restarts, int64_t, middle) < time)
            before = middle + 1;
        else
            end = middle;
    }
    return 2 * (uint64_t)before +
           (before < restarts->len && g_array_index(restarts, int64_t, before) == time);
}

static void sort_distinct(GArray *times)
{
    g_array_sort(times, compare_int64);
    int64_t *items = (void *)times->data;
    guint kept = 0;
    for (guint i = 0; i < times->len; i++)
        if (kept == 0 || items[kept - 1] != items[i])
            items[kept++] = items[i];
    g_array_set_size(times, kept);
}

/* Sorts and joins the stretches. False if one of them lies in several eras. */
static bool settle(struct account *account)
{
    GArray *ranges = account->counter.ranges;
    struct seq_range *items = (void *)ranges->data;
    bool sound = true;
    sort_distinct(account->restarts);
    for (guint i = 0; i < ranges->len; i++) {
        items[i].era = era_at(account->restarts, items[i].earliest);
        sound = sound && items[i].era == era_at(account->restarts, items[i].latest);
    }
    g_array_sort(ranges, by_era);
    guint kept = 0;
    for (guint i = 0; i < ranges->len; i++)
        if (kept == 0 || items[kept - 1].era != items[i].era ||
            !seq_range_absorb(&items[kept - 1], &items[i]))
            items[kept++] = items[i];
    g_array_set_size(ranges, kept);
    account->settled = kept;
    return sound;
}

static void add_restart(struct account *account, int64_t time)
{
    g_array_append_val(account->restarts, time);
    account->latest_restart = MAX(account->latest_restart, time);
}

static void add_number(struct account *account, int64_t seq, int64_t time)
{
    GArray *ranges = account->counter.ranges;
    const struct seq_range point = { seq, seq, time, time, time, time, 0 };
    if (seq <= 1)
        add_restart(account, time);
    if (ranges->len > 0) {
        struct seq_range *tail = &g_array_index(ranges, struct seq_range, ranges->len - 1);
        if (MIN(time, tail->earliest) > account->latest_restart && seq >= tail->first &&
            seq_range_absorb(tail, &point))
            return;
    }
    g_array_append_val(ranges, point);
    if (ranges->len > 2 * account->settled + SLACK)
        settle(account);
}

static enum visit count_record(struct event *record, void *context, GError **error G_GNUC_UNUSED)
{
    struct counters *counters = context;
    if (!event_has(record, FIELD_SEQ) || !event_has(record, FIELD_SOURCE) ||
        event_component(record) == COMPONENT_MODEL)
        return VISIT_NEXT;
    struct account *account =
        account_of(counters, event_text(record, FIELD_SOURCE), event_text(record, FIELD_TENANT));
    if (account->rereading != counters->rereading)
        return VISIT_NEXT;
    account->counter.components |= (uint16_t)(1U << event_component(record));
    account->counter.events++;
    account->end = event_index(record) + 1;
    account->changed = true;
    add_number(account, event_number(record, FIELD_SEQ), event_time(record));
    return VISIT_NEXT;
}

/* Readies an account for a second reading, in which its restarts are known from the outset. */
static void start_over(struct account *account, bool keep_restarts)
{
    g_array_set_size(account->counter.ranges, 0);
    account->counter.events = account->counter.components = 0;
    account->settled = 0;
    account->rereading = true;
    if (!keep_restarts) {
        g_array_set_size(account->restarts, 0);
        account->latest_restart = INT64_MIN;
    }
}

/* Settles what changed, and selects the sources that must be read again, if there are any. */
static bool select_unsound(struct counters *counters, struct selection *selection)
{
    struct clause *sources = NULL;
    for (guint i = 0; i < counters->accounts->len; i++) {
        struct account *account = counters->accounts->pdata[i];
        const bool ahead = account->end > selection->end;
        account->rereading = false;
        if (!ahead && (!account->changed || settle(account)))
            continue;
        start_over(account, !ahead);
        account->end = 0;
        sources = sources ? sources : selection_add_clause(selection);
        clause_add_text(sources, FIELD_SOURCE, account->counter.source);
    }
    return sources != NULL;
}

bool counters_update(struct counters *counters, log_scanner *scan, void *log, uint64_t first,
                     uint64_t end, GError **error)
{
    g_auto(Selection) selection;
    selection_init(&selection);
    selection.first = first;
    selection.end = end;
    selection.fields = FIELD_BIT(FIELD_TIME) | FIELD_BIT(FIELD_COMPONENT) | FIELD_BIT(FIELD_SEQ) |
                       FIELD_BIT(FIELD_SOURCE) | FIELD_BIT(FIELD_TENANT);
    counters->rereading = false;
    do {
        if (selection.first < end && !scan(log, &selection, count_record, counters, error))
            return false;
        selection.first = 0;
        counters->rereading = true;
    } while (select_unsound(counters, &selection));
    return true;
}

/*     key:  source | tenant
 *     row:  components | events | end | count | restarts | stretches to the end of the row */
bool counters_save(const struct counters *counters, size_t position, GString *key, GString *row)
{
    const struct account *account = counters->accounts->pdata[position];
    const struct counter *counter = &account->counter;
    if (!account->changed)
        return false;
    const char *tenant = counter->tenant ? counter->tenant : "";
    put_blob(key, counter->source, strlen(counter->source));
    put_blob(key, tenant, strlen(tenant));
    put_varint(row, counter->components);
    put_varint(row, counter->events);
    put_varint(row, account->end);
    put_varint(row, account->restarts->len);
    for (guint i = 0; i < account->restarts->len; i++)
        put_signed(row, g_array_index(account->restarts, int64_t, i));
    for (guint i = 0; i < counter->ranges->len; i++) {
        const struct seq_range *range = &g_array_index(counter->ranges, struct seq_range, i);
        put_signed(row, range->first);
        put_signed(row, range->last);
        put_signed(row, range->first_time);
        put_signed(row, range->last_time);
        put_signed(row, range->earliest);
        put_signed(row, range->latest);
        put_varint(row, range->era);
    }
    return true;
}

bool counters_restore(struct counters *counters, struct bytes key, struct bytes row)
{
    struct cursor name = cursor_over(key);
    const struct bytes source = cursor_blob(&name);
    const struct bytes tenant = cursor_blob(&name);
    struct account *account =
        account_of(counters, (const char *)source.at, tenant.size ? (const char *)tenant.at : NULL);
    struct cursor in = cursor_over(row);
    account->counter.components = (uint16_t)cursor_varint(&in);
    account->counter.events = cursor_varint(&in);
    account->end = cursor_varint(&in);
    for (uint64_t left = cursor_varint(&in); left > 0 && !in.failed; left--)
        add_restart(account, cursor_signed(&in));
    while (in.left > 0 && !in.failed) {
        struct seq_range range;
        range.first = cursor_signed(&in);
        range.last = cursor_signed(&in);
        range.first_time = cursor_signed(&in);
        range.last_time = cursor_signed(&in);
        range.earliest = cursor_signed(&in);
        range.latest = cursor_signed(&in);
        range.era = cursor_varint(&in);
        g_array_append_val(account->counter.ranges, range);
    }
    account->settled = account->counter.ranges->len;
    return cursor_finished(&name) && cursor_finished(&in);
}
