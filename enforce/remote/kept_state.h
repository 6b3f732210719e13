/* The tasks and templates that an outbox keeps, for those who use them without a gate. */
#pragma once

#include "enforce/live_task.h"
#include "enforce/remote/outbox.h"

/* The state folder that an outbox with these options has. The caller frees it. */
char *kept_state_folder(const struct outbox_options *options);

/* Gives the task what is kept of it, and the templates. It creates and changes nothing. Fails if
 * the task's file cannot be read. */
MUST_CHECK bool kept_state_read(const struct outbox_options *options, struct live_task *task,
                                GError **error);

/* Fetches the baselines, and the templates that recording harnesses name. */
outbox_delivered_callback kept_state_refresh_templates;

outbox_state_saver kept_state_take_over;
