/* Starting threads, and their scheduling priority. */
#pragma once

#include <glib.h>

/* As g_thread_try_new() and g_thread_new(), and the thread has a stack for signal handlers. When
 * memory runs out, GLib recurses until the stack overflows, and without one no handler could run.
 */
GThread *thread_try_new(const char *name, GThreadFunc run, void *context, GError **error);
GThread *thread_new(const char *name, GThreadFunc run, void *context);

/* Makes the calling thread, and every thread that it starts, yield the CPU to the others. It cannot
 * be undone. */
void thread_lower_priority(void);
