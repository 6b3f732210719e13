#include "base/random.h"

#include <errno.h>
#include <glib.h>
#include <unistd.h>

void random_fill(void *bytes, size_t size)
{
    if (getentropy(bytes, size) != 0)
        g_error("no random bytes from the kernel: %s", g_strerror(errno));
}
