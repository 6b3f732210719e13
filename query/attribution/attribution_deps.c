#include "query/attribution/attribution_deps.h"

#include "base/hash_table.h"
#include "base/name_set.h"

/* Of a credential that names a principal and no task. */
struct first_use {
    int64_t time;
    char *principal;
    int64_t last_issued; /* to that principal by then; INT64_MIN if that is not known */
};

struct attribution_deps {
    struct record_source *source;
    struct attribution_cache *cache;
    struct name_set *starts;       /* task and tenant */
    struct name_set *leases;       /* credential, and its holder's task or principal */
    struct name_set *traces;       /* whose spans are kept whole, since any may be an ancestor */
    struct name_set *started_with; /* credentials, by which a harness finds ends and transitions */
    GHashTable *first_uses;        /* by credential */
};

static void first_use_free(void *use)
{
    g_free(((struct first_use *)use)->principal);
    g_free(use);
}

struct attribution_deps *attribution_deps_new(struct record_source *source)
{
    const struct attribution_deps deps = {
        .source = source,
        .cache = attribution_cache_new(source),
        .starts = name_set_new(),
        .leases = name_set_new(),
        .traces = name_set_new(),
        .started_with = name_set_new(),
        .first_uses = string_map_new(g_free, first_use_free),
    };
    return g_memdup2(&deps, sizeof deps);
}

void attribution_deps_free(struct attribution_deps *deps)
{
    if (!deps)
        return;
    attribution_cache_free(deps->cache);
    name_set_free(deps->starts);
    name_set_free(deps->leases);
    name_set_free(deps->traces);
    name_set_free(deps->started_with);
    g_hash_table_unref(deps->first_uses);
    g_free(deps);
}

static void note_use(struct attribution_deps *deps, const char *credential, const char *principal,
                     int64_t time)
{
    const struct first_use *known = g_hash_table_lookup(deps->first_uses, credential);
    if (known && known->time <= time)
        return;
    const struct first_use use = { time, g_strdup(principal), INT64_MIN };
    g_hash_table_insert(deps->first_uses, g_strdup(credential), g_memdup2(&use, sizeof use));
}

/* A credential may change holders, and only the holder at `time` matters. */
static bool add_lease(struct attribution_deps *deps, const char *credential, const char *tenant,
                      int64_t time, GError **error)
{
    struct holder holder = { 0 };
    if (credential &&
        !attribution_cache_holder(deps->cache, credential, tenant, time, &holder, error))
        return false;
    if (holder.task)
        name_set_add(deps->leases, credential, holder.task);
    else if (holder.principal)
        name_set_add(deps->leases, credential, holder.principal);
    if (!holder.task && holder.principal)
        note_use(deps, credential, holder.principal, time);
    return true;
}

/* Climbs to the first start that names a principal, or that was added before. */
static bool add_starts(struct attribution_deps *deps, const char *task, const char *tenant,
                       GError **error)
{
    while (task) {
        struct start_lookup found;
        if (!attribution_cache_start(deps->cache, task, tenant, &found, error))
            return false;
        const struct task_start *start = found.start;
        if (!start || !name_set_add(deps->starts, task, start->tenant) || start->principal)
            break;
        if (!add_lease(deps, start->credential, start->tenant, start->time, error))
            return false;
        task = start->parent;
        tenant = start->tenant;
    }
    return true;
}

bool attribution_deps_add(struct attribution_deps *deps, const struct event *record, GError **error)
{
    attribution_cache_trim(deps->cache);
    if (event_has(record, FIELD_TRACE_ID))
        name_set_add(deps->traces, event_text(record, FIELD_TRACE_ID), NULL);
    if (event_kind(record) == KIND_TASK_START && event_has(record, FIELD_CREDENTIAL))
        name_set_add(deps->started_with, event_text(record, FIELD_CREDENTIAL), NULL);
    const char *tenant = event_text(record, FIELD_TENANT);
    const char *parent =
        event_kind(record) == KIND_TASK_START ? NULL : event_text(record, FIELD_PARENT_TASK);
    return add_lease(deps, event_text(record, FIELD_CREDENTIAL), tenant, event_time(record),
                     error) &&
           add_starts(deps, event_text(record, FIELD_TASK), tenant, error) &&
           add_starts(deps, parent, tenant, error);
}

static bool has_pair(const struct name_set *set, const struct event *record, enum field_id first,
                     enum field_id second)
{
    return event_has(record, first) &&
           name_set_has(set, event_text(record, first), event_text(record, second));
}

static struct first_use *first_use_of(const struct attribution_deps *deps,
                                      const struct event *lease)
{
    const char *credential = event_text(lease, FIELD_CREDENTIAL);
    return credential && !event_has(lease, FIELD_TASK)
               ? g_hash_table_lookup(deps->first_uses, credential)
               : NULL;
}

static enum visit note_issue(struct event *lease, void *deps, GError **error G_GNUC_UNUSED)
{
    struct first_use *use = first_use_of(deps, lease);
    if (use && event_is_reported(lease, KIND_CREDENTIAL) && event_time(lease) <= use->time &&
        g_strcmp0(event_text(lease, FIELD_PRINCIPAL), use->principal) == 0)
        use->last_issued = MAX(use->last_issued, event_time(lease));
    return VISIT_NEXT;
}

bool attribution_deps_drop_replaced(struct attribution_deps *deps, GError **error)
{
    g_auto(Selection) leases;
    selection_init(&leases);
    leases.fields = ATTRIBUTION_DEPS_FIELDS | FIELD_BIT(FIELD_COMPONENT);
    clause_add_choice(selection_add_clause(&leases), FIELD_KIND, KIND_CREDENTIAL);
    return g_hash_table_size(deps->first_uses) == 0 ||
           deps->source->scan(deps->source, &leases, note_issue, deps, error);
}

static bool was_replaced(const struct attribution_deps *deps, const struct event *lease)
{
    const struct first_use *use = first_use_of(deps, lease);
    return use && event_time(lease) < use->last_issued && event_has(lease, FIELD_EXPIRES) &&
           event_number(lease, FIELD_EXPIRES) < use->time &&
           g_strcmp0(event_text(lease, FIELD_PRINCIPAL), use->principal) == 0;
}

bool attribution_deps_has(const struct attribution_deps *deps, const struct event *record)
{
    if (event_is_span(record) &&
        name_set_has(deps->traces, event_text(record, FIELD_TRACE_ID), NULL))
        return true;
    const bool narrows = event_kind(record) == KIND_TASK_END || event_kind(record) == KIND_RATCHET;
    if (narrows && !event_has(record, FIELD_TASK) && event_has(record, FIELD_CREDENTIAL))
        return name_set_has(deps->started_with, event_text(record, FIELD_CREDENTIAL), NULL);
    if (narrows || event_kind(record) == KIND_TASK_START)
        return has_pair(deps->starts, record, FIELD_TASK, FIELD_TENANT);
    return event_kind(record) == KIND_CREDENTIAL && !was_replaced(deps, record) &&
           (has_pair(deps->leases, record, FIELD_CREDENTIAL, FIELD_TASK) ||
            has_pair(deps->leases, record, FIELD_CREDENTIAL, FIELD_PRINCIPAL));
}
