/* Carries groups of records to a thread that assembles and visits their runs, in order, while the
 * caller reads on. A few small groups never need the thread. */
#pragma once

#include "query/runs/run_assembly.h"

/* The assembly is the conveyor's until it is finished. */
struct run_conveyor *run_conveyor_new(struct run_assembly *assembly);

/* Copies the rows. False once a visitor has stopped or failed. */
bool run_conveyor_add(struct run_conveyor *conveyor, struct bytes rows);

/* Waits for the last visit and frees the conveyor. False if a visitor failed. */
bool run_conveyor_finish(struct run_conveyor *conveyor, GError **error);
