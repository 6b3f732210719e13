#include "query/attribution/attribution_deps.h"

#include "base/name_set.h"

struct footing {
    struct directory *directory;
    struct name_set *starts; /* task and tenant */
    struct name_set *leases; /* credential, and its holder's task or principal */
    struct name_set *traces; /* whose spans are kept whole, since any may be an ancestor */
};

struct footing *footing_new(struct source *source)
{
    const struct footing footing = { directory_new(source), name_set_new(), name_set_new(),
                                     name_set_new() };
    return g_memdup2(&footing, sizeof footing);
}

void footing_free(struct footing *footing)
{
    if (!footing)
        return;
    directory_free(footing->directory);
    name_set_free(footing->starts);
    name_set_free(footing->leases);
    name_set_free(footing->traces);
    g_free(footing);
}

/* A credential may pass from hand to hand, and only the holder of the moment matters. */
static bool add_lease(struct footing *footing, const char *credential, const char *tenant,
                      int64_t time, GError **error)
{
    struct holder holder = { 0 };
    if (credential &&
        !directory_holder(footing->directory, credential, tenant, time, &holder, error))
        return false;
    if (holder.task)
        name_set_add(footing->leases, credential, holder.task);
    else if (holder.principal)
        name_set_add(footing->leases, credential, holder.principal);
    return true;
}

/* Climbs to the first start that names a principal, or that was added before. */
static bool add_starts(struct footing *footing, const char *task, const char *tenant,
                       GError **error)
{
    while (task) {
        struct start_lookup found;
        if (!directory_start(footing->directory, task, tenant, &found, error))
            return false;
        const struct task_start *start = found.start;
        if (!start || !name_set_add(footing->starts, task, start->tenant) || start->principal)
            break;
        if (!add_lease(footing, start->credential, start->tenant, start->time, error))
            return false;
        task = start->parent;
        tenant = start->tenant;
    }
    return true;
}

bool footing_add(struct footing *footing, const struct event *record, GError **error)
{
    directory_trim(footing->directory);
    if (event_has(record, FIELD_TRACE_ID))
        name_set_add(footing->traces, event_text(record, FIELD_TRACE_ID), NULL);
    const char *tenant = event_text(record, FIELD_TENANT);
    const char *parent =
        event_kind(record) == KIND_TASK_START ? NULL : event_text(record, FIELD_PARENT_TASK);
    return add_lease(footing, event_text(record, FIELD_CREDENTIAL), tenant, event_time(record),
                     error) &&
           add_starts(footing, event_text(record, FIELD_TASK), tenant, error) &&
           add_starts(footing, parent, tenant, error);
}

static bool has_pair(const struct name_set *set, const struct event *record, enum field_id first,
                     enum field_id second)
{
    return event_has(record, first) &&
           name_set_has(set, event_text(record, first), event_text(record, second));
}

bool footing_has(const struct footing *footing, const struct event *record)
{
    if (event_is_span(record) &&
        name_set_has(footing->traces, event_text(record, FIELD_TRACE_ID), NULL))
        return true;
    if (event_kind(record) == KIND_TASK_START || event_kind(record) == KIND_TASK_END)
        return has_pair(footing->starts, record, FIELD_TASK, FIELD_TENANT);
    return event_kind(record) == KIND_CREDENTIAL &&
           (has_pair(footing->leases, record, FIELD_CREDENTIAL, FIELD_TASK) ||
            has_pair(footing->leases, record, FIELD_CREDENTIAL, FIELD_PRINCIPAL));
}
