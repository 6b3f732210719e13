/* Random bytes for keys and secrets. */
#pragma once

#include <stddef.h>

/* Up to 256 unpredictable bytes from the kernel. Aborts if it has none to give. */
void random_fill(void *bytes, size_t size);
