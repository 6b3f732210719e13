/* The attrs of a joined action: those of its events that a decision or an answer depends on. */
#include "query/runs/action_internal.h"

/* In the order that `attrs` keeps. */
static const char *const joined_attrs[] = {
    ASKED_ATTR,   CONDITIONAL_ATTR, IMPORTED_ATTR,   NAMED_AS_ATTR,
    TARGETS_ATTR, TIMES_ATTR,       UNREADABLE_ATTR,
};

static bool has_attrs(const struct action *action)
{
    for (size_t i = 0; i < action->event_count; i++)
        if (event_has(action->events[i], FIELD_ATTRS))
            return true;
    return false;
}

/* An event that names the part and has no doubt, such as a proxy's, shows that it was reached. */
static bool was_reached(const struct action *action)
{
    for (size_t i = 0; i < action->event_count; i++) {
        const struct event *event = action->events[i];
        if (event_has(event, FIELD_RESOURCE) && !event_attr(event, CONDITIONAL_ATTR) &&
            action_relies_on(action, event))
            return true;
    }
    return false;
}

/* No saved conversation can show that its user was asked. */
static const char *find_attr(const struct action *action, const char *name)
{
    if (g_str_equal(name, CONDITIONAL_ATTR) && was_reached(action))
        return NULL;
    const bool needs_harness = g_str_equal(name, ASKED_ATTR);
    for (size_t i = 0; i < action->event_count; i++) {
        const struct event *event = action->events[i];
        const char *value = event_attr(event, name);
        if (value && action_relies_on(action, event) && !(needs_harness && action->is_imported))
            return value;
    }
    return NULL;
}

void action_take_attrs(struct action *action, struct arena *arena)
{
    if (!has_attrs(action))
        return;
    for (size_t i = 0; i < G_N_ELEMENTS(joined_attrs); i++)
        event_append_attr(&action->joined, joined_attrs[i], find_attr(action, joined_attrs[i]),
                          arena);
}
