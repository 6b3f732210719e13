/* The follower's input when it cannot be read twice: stdin, a FIFO or a device. */
#pragma once

#include "collector/follow/follow.h"

/* Borrows its arguments. The state notes that the pipe is being read until it is finished, so that
 * the next run can report a gap if this one is killed. */
MUST_CHECK struct pipe_input *pipe_input_open(struct state_db *state, const char *path,
                                              const struct follow_options *options, GError **error);
void pipe_input_free(struct pipe_input *input);

MUST_CHECK bool pipe_input_step(struct pipe_input *input, enum follow_step *step, GError **error);
void pipe_input_finish(struct pipe_input *input);

/* Whether it is a regular file that was given as stdin. */
bool pipe_input_is_file(const struct pipe_input *input);
