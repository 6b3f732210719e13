/* Scheduling priority. */
#pragma once

/* Makes the calling thread, and every thread that it starts, yield the CPU to the others. It cannot
 * be undone. */
void thread_lower_priority(void);
