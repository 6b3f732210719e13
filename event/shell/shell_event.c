#include "event/shell/shell_event.h"

enum shell_part shell_part_of(const struct event *event)
{
    const enum effect effect = (enum effect)event_number(event, FIELD_EFFECT);
    const char *command = event_text(event, FIELD_COMMAND);
    const bool has_resource = event_has(event, FIELD_RESOURCE);
    if (command && !effect && !has_resource)
        return g_str_equal(command, NO_COMMAND) ? PART_BUILTINS : PART_NONE;
    if (command)
        return effect == EFFECT_EXECUTE ? PART_PROGRAM : PART_TARGET;
    /* Other senders need not know NO_COMMAND. Our own harness never leaves this tool undescribed.
     */
    if (!effect && !has_resource && g_strcmp0(event_text(event, FIELD_OPERATION), "Bash") == 0)
        return PART_BUILTINS;
    if (effect != EFFECT_EXECUTE)
        return PART_NONE;
    if (!tool_is_shell(event_text(event, FIELD_OPERATION)) && !event_attr(event, UNREADABLE_ATTR))
        return PART_NONE;
    return has_resource ? PART_PROGRAM : PART_UNREADABLE;
}

bool event_has_unknown_targets(const struct event *event)
{
    return g_strcmp0(event_attr(event, TARGETS_ATTR), "unknown") == 0;
}

unsigned event_times(const struct event *event)
{
    const char *text = event_attr(event, TIMES_ATTR);
    if (!text || !event_has(event, FIELD_COMMAND))
        return 1;
    guint64 times = TIMES_UNKNOWN;
    g_ascii_string_to_unsigned(text, 10, 1, TIMES_UNKNOWN, &times, NULL);
    return (unsigned)times;
}

void event_set_times(struct event *event, unsigned times, struct arena *arena)
{
    if (times <= 1)
        return;
    g_autofree char *number = g_strdup_printf("%u", times);
    event_append_attr(event, TIMES_ATTR, times == TIMES_UNKNOWN ? "unknown" : number, arena);
}
