/* A gate that serves one task after another, since a process can open a log only once. */
#pragma once

#include "enforce/gate.h"

/* As it is stored. It lasts until the gate switches to another. */
const char *gate_task(const struct gate *gate);

/* Makes the gate that of a task, as this machine knows it. If that cannot be read, the task seems
 * not to have started, and the next step reports the cause. */
void gate_switch_task(struct gate *gate, const char *task);

/* Whether the task has started with the template and the principal that the gate names, if any.
 * One whose state is lost is taken to fit, so that no call escapes its ratchet. */
bool gate_fits_task(const struct gate *gate);
