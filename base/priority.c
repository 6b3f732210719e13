#include "base/priority.h"

#include <sys/resource.h>

enum {
    NICENESS = 10
};

/* On Linux a nice value belongs to one thread, although POSIX gives it to the process. */
void thread_lower_priority(void)
{
    setpriority(PRIO_PROCESS, 0, NICENESS);
}
