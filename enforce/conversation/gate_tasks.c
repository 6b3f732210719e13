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
