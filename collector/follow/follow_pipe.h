/* The follower's input when it cannot be read twice: stdin, a FIFO or a device. */
#pragma once

#include "collector/follow/follow.h"

/* Borrows the path and the options. */
MUST_CHECK struct pipe_input *pipe_input_open(const char *path,
                                              const struct follow_options *options, GError **error);
void pipe_input_free(struct pipe_input *input);

MUST_CHECK bool pipe_input_step(struct pipe_input *input, enum follow_step *step, GError **error);
void pipe_input_finish(struct pipe_input *input);
