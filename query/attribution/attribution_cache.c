#include "query/attribution/attribution_cache.h"

#include "base/hash_table.h"
#include "event/spelling.h"

#include <stdlib.h>

enum {
    BUDGET_BYTES = 48 << 20,
    ENTRY_BYTES = 64,  /* a table's slot and the head of its value, roughly */
    LEASE_BYTES = 192, /* in its book, roughly */
    /* After this many look-ups, reading every start at once is the cheaper way. */
    MISSES_BEFORE_PRELOAD = 2048,
};

/* The starts that can attribute under one task id. */
struct task_entry {
    struct task_start *best;
    size_t count;
    struct task_start by_tenant[]; /* sorted, one for each */
};

struct directory {
    struct source *source;
    struct arena arena;
    GHashTable *tasks;       /* to struct task_entry */
    GHashTable *credentials; /* to struct lease_book */
    size_t bytes, bytes_at_trim, budget;
    size_t misses;
    bool has_every_task, knows_start_fields, knows_trace_use;
    field_set start_fields;
    enum trace_use trace_use;
    /* What is being read from the catalog. */
    const char *task;
    GArray *starts, *leases;
    GString *spelling, *kept_spelling;
    struct ancestry_cache *ancestries;
};

struct directory *directory_new(struct source *source)
{
    struct directory *directory = g_new(struct directory, 1);
    *directory = (struct directory){
        .source = source,
        .tasks = text_table_new(NULL, NULL),
        .credentials = text_table_new(NULL, NULL),
        .budget = BUDGET_BYTES,
        .knows_start_fields = !source->start_fields,
        .start_fields = ALL_FIELDS,
        .starts = g_array_new(false, false, sizeof(struct task_start)),
        .leases = g_array_new(false, false, sizeof(struct lease)),
        .spelling = g_string_new(NULL),
        .kept_spelling = g_string_new(NULL),
        .ancestries = ancestry_cache_new(source),
    };
    return directory;
}

void directory_free(struct directory *directory)
{
    if (!directory)
        return;
    g_hash_table_unref(directory->tasks);
    g_hash_table_unref(directory->credentials);
    g_array_unref(directory->starts);
    g_array_unref(directory->leases);
    g_string_free(directory->spelling, true);
    g_string_free(directory->kept_spelling, true);
    ancestry_cache_free(directory->ancestries);
    arena_clear(&directory->arena);
    g_free(directory);
}

void directory_trim(struct directory *directory)
{
    /* What one record needed, such as a long line of parents, must fit with room to spare, or
     * every record would read it again. */
    directory->budget = MAX(directory->budget, 2 * (directory->bytes - directory->bytes_at_trim));
    if (directory->bytes > directory->budget) {
        g_hash_table_remove_all(directory->tasks);
        g_hash_table_remove_all(directory->credentials);
        arena_reset(&directory->arena);
        directory->bytes = 0;
        directory->has_every_task = false;
    }
    directory->bytes_at_trim = directory->bytes;
}

struct ancestry_cache *directory_ancestries(const struct directory *directory)
{
    return directory->ancestries;
}

const char *directory_alias(const struct directory *directory, const char *folded)
{
    return aliases_main(directory->source->aliases, folded);
}

const char *directory_principal(struct directory *directory, const char *stored)
{
    return directory_alias(directory, spelling_of_principal(stored, directory->spelling));
}

bool directory_start_fields(struct directory *directory, field_set *any, GError **error)
{
    struct source *source = directory->source;
    if (!directory->knows_start_fields &&
        !source->start_fields(source, &directory->start_fields, error))
        return false;
    directory->knows_start_fields = true;
    *any = directory->start_fields;
    return true;
}

bool directory_trace_use(struct directory *directory, enum trace_use *use, GError **error)
{
    struct source *source = directory->source;
    if (!directory->knows_trace_use && !source->trace_use(source, &directory->trace_use, error))
        return false;
    directory->knows_trace_use = true;
    *use = directory->trace_use;
    return true;
}

static char *keep(struct directory *directory, const char *text)
{
    if (!text)
        return NULL;
    const size_t size = strlen(text);
    directory->bytes += size + sizeof(void *);
    return arena_copy(&directory->arena, text, size);
}

static char *keep_principal(struct directory *directory, const struct event *record)
{
    const char *folded =
        spelling_of_principal(event_text(record, FIELD_PRINCIPAL), directory->kept_spelling);
    return keep(directory, directory_alias(directory, folded));
}

static enum visit read_start(struct event *record, void *context, GError **error G_GNUC_UNUSED)
{
    struct directory *directory = context;
    const bool versioned = event_has(record, FIELD_TEMPLATE_VERSION);
    const uint64_t after_brokers = event_component(record) == COMPONENT_BROKER ? 0 : 1;
    const struct task_start start = {
        .tenant = keep(directory, event_text(record, FIELD_TENANT)),
        .parent = keep(directory, event_text(record, FIELD_PARENT_TASK)),
        .principal = keep_principal(directory, record),
        .actor = keep(directory, event_text(record, FIELD_ACTOR)),
        .template = keep(directory, event_text(record, FIELD_TEMPLATE)),
        .credential = keep(directory, event_text(record, FIELD_CREDENTIAL)),
        .template_version = versioned ? event_number(record, FIELD_TEMPLATE_VERSION) : -1,
        .time = event_time(record),
        .is_brokers = !after_brokers,
        .rank = after_brokers << 63 | event_index(record),
    };
    g_array_append_val(directory->starts, start);
    return VISIT_NEXT;
}

static int by_tenant(const void *left, const void *right)
{
    return g_strcmp0(((const struct task_start *)left)->tenant,
                     ((const struct task_start *)right)->tenant);
}

static struct task_start *better(struct task_start *left, struct task_start *right)
{
    return !left || (right && right->rank < left->rank) ? right : left;
}

/* Turns the starts that were read into an entry. */
static struct task_entry *file_task(struct directory *directory, const char *task)
{
    GArray *starts = directory->starts;
    if (starts->len > 1)
        g_array_sort(starts, by_tenant);
    const size_t size = sizeof(struct task_entry) + starts->len * sizeof(struct task_start);
    struct task_entry *entry = arena_alloc(&directory->arena, size);
    *entry = (struct task_entry){ 0 };
    struct task_start *kept = NULL;
    for (guint i = 0; i < starts->len; i++) {
        const struct task_start *start = &g_array_index(starts, struct task_start, i);
        if (!kept || by_tenant(kept, start) != 0)
            kept = &entry->by_tenant[entry->count++];
        else if (kept->rank < start->rank)
            continue;
        *kept = *start;
        entry->best = better(entry->best, kept);
    }
    g_array_set_size(starts, 0);
    directory->bytes += size + ENTRY_BYTES;
    /* An entry that is there already may be in use, and holds attribution's notes. */
    if (!g_hash_table_contains(directory->tasks, task))
        g_hash_table_insert(directory->tasks, (gpointer)task, entry);
    return entry;
}

static enum visit preload_start(struct event *record, void *context, GError **error)
{
    struct directory *directory = context;
    const char *task = event_text(record, FIELD_TASK);
    if (g_strcmp0(task, directory->task) != 0) {
        if (directory->task)
            file_task(directory, g_steal_pointer(&directory->task));
        if (directory->bytes > (size_t)BUDGET_BYTES / 4 * 3) {
            directory->has_every_task = false;
            return VISIT_STOP;
        }
        directory->task = keep(directory, task);
    }
    return read_start(record, context, error);
}

static bool preload(struct directory *directory, GError **error)
{
    const size_t before = directory->bytes;
    struct source *source = directory->source;
    directory->has_every_task = true;
    if (!source->find(source, SHELF_STARTS, NULL, preload_start, directory, error)) {
        directory->has_every_task = false;
        return false;
    }
    if (directory->task)
        file_task(directory, g_steal_pointer(&directory->task));
    directory->bytes_at_trim += directory->bytes - before;
    return true;
}

static struct task_entry *find_task(struct directory *directory, const char *task, GError **error)
{
    static struct task_entry never_started;
    struct task_entry *entry = g_hash_table_lookup(directory->tasks, task);
    if (entry || directory->has_every_task)
        return entry ? entry : &never_started;
    struct source *source = directory->source;
    g_array_set_size(directory->starts, 0);
    if (!source->find(source, SHELF_STARTS, task, read_start, directory, error))
        return NULL;
    entry = file_task(directory, keep(directory, task));
    if (++directory->misses == MISSES_BEFORE_PRELOAD && !preload(directory, error))
        return NULL;
    return entry;
}

static struct task_start *start_of_tenant(struct task_entry *entry, const char *tenant)
{
    const struct task_start key = { .tenant = tenant };
    return bsearch(&key, entry->by_tenant, entry->count, sizeof key, by_tenant);
}

bool directory_start(struct directory *directory, const char *task, const char *tenant,
                     struct start_lookup *found, GError **error)
{
    struct task_entry *entry = find_task(directory, task, error);
    if (!entry)
        return false;
    found->start =
        tenant ? better(start_of_tenant(entry, tenant), start_of_tenant(entry, NULL)) : entry->best;
    found->foreign = entry->best && !found->start;
    return true;
}

static enum visit read_lease(struct event *record, void *context, GError **error G_GNUC_UNUSED)
{
    struct directory *directory = context;
    const struct lease lease = {
        .start = event_time(record),
        .end = event_has(record, FIELD_EXPIRES) ? event_number(record, FIELD_EXPIRES) : INT64_MAX,
        .holder.tenant = keep(directory, event_text(record, FIELD_TENANT)),
        .holder.task = keep(directory, event_text(record, FIELD_TASK)),
        .holder.principal = keep_principal(directory, record),
    };
    g_array_append_val(directory->leases, lease);
    return VISIT_NEXT;
}

bool directory_holder(struct directory *directory, const char *credential, const char *tenant,
                      int64_t time, struct holder *holder, GError **error)
{
    const struct lease_book *book = g_hash_table_lookup(directory->credentials, credential);
    if (!book) {
        struct source *source = directory->source;
        GArray *leases = g_array_set_size(directory->leases, 0);
        if (!source->find(source, SHELF_CREDENTIALS, credential, read_lease, directory, error))
            return false;
        book = lease_book_new((void *)leases->data, leases->len, &directory->arena);
        directory->bytes += ENTRY_BYTES + (size_t)leases->len * LEASE_BYTES;
        g_hash_table_insert(directory->credentials, keep(directory, credential), (gpointer)book);
    }
    *holder = lease_book_holder(book, tenant, time);
    return true;
}
