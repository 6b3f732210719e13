/* Three-way comparison, and the comparators that qsort(), bsearch() and GLib's sorts need most. */
#pragma once

#include <stdint.h>
#include <string.h>

/* -1, 0 or 1. It evaluates each argument twice. */
#define COMPARE(left, right) (((left) > (right)) - ((left) < (right)))

/* Each of these also orders structs by a first member of its type. */

static inline int compare_int64(const void *left, const void *right)
{
    return COMPARE(*(const int64_t *)left, *(const int64_t *)right);
}

static inline int compare_uint64(const void *left, const void *right)
{
    return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

static inline int compare_strings(const void *left, const void *right)
{
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}
