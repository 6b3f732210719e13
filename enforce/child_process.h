/* What a process needs in order to watch over the children that do its work. */
#pragma once

#include <signal.h>

/* Every signal that would end this process, and that is not ignored. */
void signals_fatal(sigset_t *signals);

void signals_unblock(void);

/* As fork(), but the child blocks no signal, and is killed when its parent ends. The caller must be
 * the process's only thread. */
pid_t child_fork(void);

/* For such a child: when its parent ends, it closes its standard streams and goes on for up to ten
 * minutes, so that what it has yet to record is not lost. */
void child_outlive_parent(void);
