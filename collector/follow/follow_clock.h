/* The clock that dates a followed path's files. A file server has one of its own, which may lag. */
#pragma once

#include <stdint.h>

/* The earliest time, in nanoseconds, that a file beside the path can have if it is made from now
 * on. The path is absolute, and need not exist. */
int64_t file_clock_read(const char *path);
