#include "query/attribution.h"

field_set attribution_inputs(field_set wanted)
{
    if (wanted & ATTRIBUTED_FIELDS)
        wanted |= FIELD_BIT(FIELD_TASK) | FIELD_BIT(FIELD_TENANT) | FIELD_BIT(FIELD_CREDENTIAL) |
                  FIELD_BIT(FIELD_TIME);
    if (wanted & FIELD_BIT(FIELD_PRINCIPAL))
        wanted |= FIELD_BIT(FIELD_PARENT_TASK);
    return wanted;
}

/* What a patron is to a task or an event of this tenant. */
static struct patron inherit(struct patron patron, const char *tenant)
{
    if (tenant && patron.tenant && strcmp(tenant, patron.tenant) != 0)
        patron.principal = NULL;
    return (struct patron){ patron.principal, tenant ? tenant : patron.tenant };
}

/* A credential that names no tenant is of its task's. */
static bool find_holder(struct directory *directory, const char *credential, const char *tenant,
                        int64_t time, struct holder *holder, GError **error)
{
    if (!directory_holder(directory, credential, tenant, time, holder, error))
        return false;
    struct start_lookup found = { 0 };
    if (tenant && !holder->tenant && holder->task &&
        !directory_start(directory, holder->task, tenant, &found, error))
        return false;
    if (found.foreign)
        *holder = (struct holder){ 0 };
    return true;
}

static bool find_own_patron(struct directory *directory, struct task_start *start, GError **error)
{
    struct holder holder = { .principal = start->principal };
    if (!start->principal && start->credential &&
        !find_holder(directory, start->credential, start->tenant, start->time, &holder, error))
        return false;
    start->patron = inherit((struct patron){ holder.principal, holder.tenant }, start->tenant);
    return true;
}

/* Climbs to the first ancestor that has a principal or was visited, and notes the answer on the
 * way down, so that no start is climbed twice. A cycle meets a visited start that has none. */
static bool find_patron(struct directory *directory, struct task_start *start, GError **error)
{
    struct task_start *below = NULL;
    while (start && !start->visited) {
        if (!find_own_patron(directory, start, error))
            return false;
        start->visited = true;
        if (start->patron.principal || !start->parent)
            break;
        struct start_lookup parent;
        if (!directory_start(directory, start->parent, start->tenant, &parent, error))
            return false;
        start->child = below;
        below = start;
        start = parent.start;
    }
    for (; start && below; start = below, below = below->child)
        below->patron = inherit(start->patron, below->tenant);
    return true;
}

static void fill(struct event *record, field_set wanted, enum field_id id, const char *text)
{
    if (wanted & ~record->present & FIELD_BIT(id))
        event_set_text(record, id, text);
}

static bool take_principal(struct directory *directory, struct event *record,
                           struct task_start *start, const char *tenant, GError **error)
{
    if (start && !find_patron(directory, start, error))
        return false;
    /* Where no start names a principal or a parent, the record itself may name the parent. */
    const char *parent = event_text(record, FIELD_PARENT_TASK);
    if (parent && (!start || (!start->patron.principal && !start->parent))) {
        struct start_lookup found;
        if (!directory_start(directory, parent, tenant, &found, error) ||
            !find_patron(directory, found.start, error))
            return false;
        start = found.start;
    }
    if (start)
        event_set_text(record, FIELD_PRINCIPAL, inherit(start->patron, tenant).principal);
    return true;
}

static void take_from_start(struct event *record, field_set wanted, const struct task_start *start)
{
    fill(record, wanted, FIELD_TENANT, start->tenant);
    fill(record, wanted, FIELD_TEMPLATE, start->template);
    fill(record, wanted, FIELD_ACTOR, start->actor);
    if ((wanted & ~record->present & FIELD_BIT(FIELD_TEMPLATE_VERSION)) &&
        start->template_version >= 0)
        event_set_number(record, FIELD_TEMPLATE_VERSION, start->template_version);
}

bool attribute(struct directory *directory, struct event *record, field_set wanted, GError **error)
{
    wanted &= ATTRIBUTED_FIELDS;
    if (wanted & record->present & FIELD_BIT(FIELD_PRINCIPAL))
        event_set_text(record, FIELD_PRINCIPAL, directory_principal(directory, record));
    if (!(wanted & ~record->present))
        return true;
    directory_trim(directory);
    wanted |= FIELD_BIT(FIELD_TASK);

    const char *tenant = event_text(record, FIELD_TENANT);
    const char *credential = event_text(record, FIELD_CREDENTIAL);
    if (credential &&
        (wanted & ~record->present & (FIELD_BIT(FIELD_TASK) | FIELD_BIT(FIELD_PRINCIPAL)))) {
        struct holder holder;
        if (!find_holder(directory, credential, tenant, event_time(record), &holder, error))
            return false;
        /* A task that comes from a tenant's credential is that tenant's task. */
        if (!tenant && !event_has(record, FIELD_TASK))
            tenant = holder.tenant;
        fill(record, wanted, FIELD_TASK, holder.task);
        fill(record, wanted, FIELD_PRINCIPAL, holder.principal);
    }
    if (!event_has(record, FIELD_TASK) || !(wanted & ~record->present))
        return true;
    field_set of_starts = 0;
    if (!directory_start_fields(directory, &of_starts, error))
        return false;
    /* In a log without tenants, say, no record needs a look-up for that. */
    if (!(wanted & ~record->present & (of_starts | FIELD_BIT(FIELD_PRINCIPAL))))
        return true;

    struct start_lookup found;
    if (!directory_start(directory, event_text(record, FIELD_TASK), tenant, &found, error))
        return false;
    if (found.start) {
        take_from_start(record, wanted, found.start);
        tenant = tenant ? tenant : found.start->tenant;
    }
    return !(wanted & ~record->present & FIELD_BIT(FIELD_PRINCIPAL)) ||
           take_principal(directory, record, found.start, tenant, error);
}
