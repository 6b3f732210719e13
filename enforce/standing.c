#include "enforce/standing.h"

#include "base/hash_table.h"

#define NEEDED_FIELDS                                                                             \
    (FIELD_BIT(FIELD_TIME) | FIELD_BIT(FIELD_KIND) | FIELD_BIT(FIELD_COMPONENT) |                 \
     FIELD_BIT(FIELD_TEMPLATE) | FIELD_BIT(FIELD_TEMPLATE_VERSION) | FIELD_BIT(FIELD_PRINCIPAL) | \
     FIELD_BIT(FIELD_GRANTS) | FIELD_BIT(FIELD_EXPIRES) | FIELD_BIT(FIELD_RATCHET) |              \
     FIELD_BIT(FIELD_REQUEST) | FIELD_BIT(FIELD_PARAMS) | FIELD_BIT(FIELD_DECISION) |             \
     FIELD_BIT(FIELD_ATTRS))

void standing_init(struct standing *standing)
{
    *standing = (struct standing){
        .removed = string_map_new(g_free, NULL),
        .would_remove = string_map_new(g_free, NULL),
        .approvals = string_map_new(NULL, NULL),
        .allowed = string_map_new(g_free, NULL),
        .spent = string_map_new(g_free, g_free),
    };
}

void standing_clear(struct standing *standing)
{
    g_hash_table_unref(standing->removed);
    g_hash_table_unref(standing->would_remove);
    g_hash_table_unref(standing->approvals);
    g_hash_table_unref(standing->allowed);
    g_hash_table_unref(standing->spent);
    arena_clear(&standing->memory);
}

static void note_action(struct standing *standing, const struct event *record)
{
    const char *request = event_text(record, FIELD_REQUEST);
    if (request && event_component(record) == COMPONENT_HARNESS &&
        event_number(record, FIELD_DECISION) == DECISION_ALLOW &&
        g_hash_table_contains(standing->approvals, request)) {
        g_hash_table_add(standing->allowed, g_strdup(request));
        if (event_has(record, FIELD_PARAMS))
            g_hash_table_insert(standing->spent, g_strdup(event_text(record, FIELD_PARAMS)),
                                g_strdup(request));
    }
    const char *list = event_attr(record, WOULD_REMOVE_ATTR);
    g_auto(GStrv) positions = g_strsplit(list ? list : "", " ", -1);
    for (char **position = positions; *position; position++)
        g_hash_table_add(standing->would_remove, g_strdup(*position));
}

static void note_approval(struct standing *standing, const struct event *record)
{
    const struct event *copy = event_copy(record, &standing->memory);
    const char *request = event_text(copy, FIELD_REQUEST);
    const struct event *known = request ? g_hash_table_lookup(standing->approvals, request) : NULL;
    if (request && (!known || event_time(known) <= event_time(copy)))
        g_hash_table_insert(standing->approvals, (gpointer)request, (gpointer)copy);
}

static bool outranks(const struct event *start, const struct event *known)
{
    return !known || (event_component(start) == COMPONENT_BROKER &&
                      event_component(known) != COMPONENT_BROKER);
}

static enum visit note_record(struct event *record, void *context, GError **error G_GNUC_UNUSED)
{
    struct standing *standing = context;
    const enum kind kind =
        event_component(record) == COMPONENT_MODEL ? KIND_UNKNOWN : event_kind(record);
    if (kind == KIND_TASK_START && outranks(record, standing->start))
        standing->start = event_copy(record, &standing->memory);
    standing->ended |= kind == KIND_TASK_END;
    if (kind == KIND_ACTION)
        note_action(standing, record);
    if (kind == KIND_APPROVAL)
        note_approval(standing, record);
    if (kind == KIND_RATCHET) {
        standing->ratchet = MAX(standing->ratchet, event_number(record, FIELD_RATCHET));
        FOR_EACH_ITEM(id, record, FIELD_GRANTS)
            g_hash_table_add(standing->removed, g_strdup(id));
    }
    return VISIT_NEXT;
}

bool standing_refresh(struct standing *standing, struct store *store, const char *task,
                      GError **error)
{
    g_autoptr(Snapshot) snapshot = snapshot_new(store, error);
    g_auto(Selection) news;
    selection_init(&news);
    news.first = standing->read;
    news.fields = NEEDED_FIELDS;
    clause_add_text(selection_add_clause(&news), FIELD_TASK, task);
    if (!snapshot || !snapshot_scan(snapshot, &news, note_record, standing, error))
        return false;
    standing->read = snapshot_size(snapshot);
    return true;
}

enum reason standing_bars(const struct standing *standing, const struct template *template,
                          const struct grant *grant)
{
    if (event_has(standing->start, FIELD_GRANTS) &&
        !event_list_has(standing->start, FIELD_GRANTS, grant->id))
        return REASON_NOT_GRANTED;
    g_autofree char *position = g_strdup_printf("%td", grant - template->grants);
    const bool removed = g_hash_table_contains(standing->removed, grant->id) ||
                         g_hash_table_contains(standing->would_remove, position);
    return removed ? REASON_RATCHET : REASON_UNKNOWN;
}

const char *standing_approval(const struct standing *standing, const char *params, int64_t now)
{
    GHashTableIter approvals;
    g_hash_table_iter_init(&approvals, standing->approvals);
    for (gpointer request = NULL, approval = NULL;
         g_hash_table_iter_next(&approvals, &request, &approval);)
        if (event_number(approval, FIELD_DECISION) == DECISION_ALLOW &&
            g_strcmp0(event_text(approval, FIELD_PARAMS), params) == 0 &&
            (!event_has(approval, FIELD_EXPIRES) || now < event_number(approval, FIELD_EXPIRES)) &&
            !g_hash_table_contains(standing->allowed, request))
            return request;
    return NULL;
}
