#include "query/attribution/attribution_deps.h"

#include "base/name_set.h"

struct attribution_deps {
    struct attribution_cache *cache;
    struct name_set *starts; /* task and tenant */
    struct name_set *leases; /* credential, and its holder's task or principal */
    struct name_set *traces; /* whose spans are kept whole, since any may be an ancestor */
};

struct attribution_deps *attribution_deps_new(struct record_source *source)
{
    const struct attribution_deps deps = { attribution_cache_new(source), name_set_new(),
                                           name_set_new(), name_set_new() };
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
    g_free(deps);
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

bool attribution_deps_has(const struct attribution_deps *deps, const struct event *record)
{
    if (event_is_span(record) &&
        name_set_has(deps->traces, event_text(record, FIELD_TRACE_ID), NULL))
        return true;
    if (event_kind(record) == KIND_TASK_START || event_kind(record) == KIND_TASK_END)
        return has_pair(deps->starts, record, FIELD_TASK, FIELD_TENANT);
    return event_kind(record) == KIND_CREDENTIAL &&
           (has_pair(deps->leases, record, FIELD_CREDENTIAL, FIELD_TASK) ||
            has_pair(deps->leases, record, FIELD_CREDENTIAL, FIELD_PRINCIPAL));
}
