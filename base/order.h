/* Three-way comparison, and the comparators that qsort(), bsearch() and GLib's sorts need most. */
#pragma once

#include <glib.h>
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

static inline int compare_uint32(const void *left, const void *right)
{
    return COMPARE(*(const uint32_t *)left, *(const uint32_t *)right);
}

static inline int compare_strings(const void *left, const void *right)
{
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

/* Sorts an array of uint32_t, drops its repeats, and returns it. */
static inline GArray *sort_unique_uint32(GArray *array)
{
    g_array_sort(array, compare_uint32);
    uint32_t *values = (void *)array->data;
    guint kept = 0;
    for (guint i = 0; i < array->len; i++)
        if (kept == 0 || values[i] != values[kept - 1])
            values[kept++] = values[i];
    return g_array_set_size(array, kept);
}
