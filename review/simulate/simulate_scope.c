#include "review/simulate/simulate_scope.h"

static enum visit note_named(struct event *record, void *found, GError **error G_GNUC_UNUSED)
{
    *(bool *)found =
        event_component(record) != COMPONENT_MODEL && event_component(record) != COMPONENT_LOG;
    return *(bool *)found ? VISIT_STOP : VISIT_NEXT;
}

bool filter_selects_alone(const struct log_reader *reader, const char *name, bool *alone,
                          GError **error)
{
    const field_set filtered = filter_fields(reader->filter);
    *alone = (filtered & FIELD_BIT(FIELD_TEMPLATE)) != 0;
    if (*alone || !filtered)
        return true;
    g_autoptr(Filter) named = filter_new();
    filter_add_exact(named, FIELD_TEMPLATE, name);
    bool found = false;
    if (!history_scan(reader->history, named, FIELD_BIT(FIELD_COMPONENT), note_named, &found,
                      error))
        return false;
    *alone = !found;
    return true;
}
