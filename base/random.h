/* Random bytes for keys and secrets. */
#pragma once

#include <errno.h>
#include <glib.h>
#include <unistd.h>

/* Up to 256 unpredictable bytes from the kernel. Aborts if it has none to give. */
static inline void random_fill(void *bytes, size_t size)
{
    if (getentropy(bytes, size) != 0)
        g_error("no random bytes from the kernel: %s", g_strerror(errno));
}
