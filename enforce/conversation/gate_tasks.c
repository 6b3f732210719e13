#include "enforce/conversation/gate_tasks.h"

#include "enforce/gate_internal.h"

const char *gate_task(const struct gate *gate)
{
    return gate->task_id;
}

void gate_switch_task(struct gate *gate, const char *task)
{
    if (!g_str_equal(task, gate->task_id)) {
        char *id = redactor_clean(gate->redactor, FIELD_TASK, task);
        live_task_clear(&gate->task);
        g_free(gate->task_id);
        gate->task.id = gate->task_id = id;
    }
    if (!gate->recorder->type->read(gate->recorder, &gate->task, NULL))
        g_assert(!gate->task.state.start);
}

bool gate_fits_task(const struct gate *gate)
{
    const struct event *start = gate->task.state.start;
    if (!start)
        return gate->recorder->is_task_lost;
    return gate_check_start(gate, NULL) &&
           (!gate->options.template || event_has(start, FIELD_TEMPLATE)) &&
           (!gate->options.principal || event_has(start, FIELD_PRINCIPAL));
}

static bool matches(const struct grant *entry, const char *operation)
{
    return entry->operation.size > 0 &&
           glob_match(entry->operation, GLOB_TEXT, text_part_of(operation)) != MATCH_NO;
}

static bool has_entry_for(const struct grant *entries, size_t count, const char *tool,
                          const char *clients_name)
{
    for (size_t i = 0; i < count; i++)
        if (matches(&entries[i], tool) && !matches(&entries[i], clients_name))
            return true;
    return false;
}

bool gate_knows_tool_as(const struct gate *gate, const char *tool, const char *clients_name)
{
    const int64_t now = g_get_real_time();
    size_t position = 0;
    for (const struct template *baseline;
         (baseline = registry_next_baseline(gate->task.registry, now, &position)) != NULL;)
        if (has_entry_for(baseline->deny, baseline->deny_count, tool, clients_name))
            return true;
    const struct template *template = gate->task.state.ceiling.template;
    return template &&
           (has_entry_for(template->grants, template->grant_count, tool, clients_name) ||
            has_entry_for(template->deny, template->deny_count, tool, clients_name));
}
