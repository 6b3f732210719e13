/* Carries groups of records to a thread that assembles and visits their runs, in order, while the
 * caller reads on. A few small groups never need the thread. */
#pragma once

#include "query/runs/run_assembly.h"

/* Only the queue may use the assembly until run_queue_finish(). */
struct run_queue *run_queue_new(struct run_assembly *assembly);

/* Copies the rows. False once a visitor has stopped or failed. */
bool run_queue_add(struct run_queue *queue, struct bytes rows);

/* Waits for the last visit and frees the queue. False if a visitor failed. */
bool run_queue_finish(struct run_queue *queue, GError **error);
