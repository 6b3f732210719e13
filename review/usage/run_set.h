/* A set of runs, by their positions in a run table, at about a byte for each. */
#pragma once

#include <glib.h>
#include <stdint.h>

/* Stands for events that belong to no run. Adding it does nothing. */
#define NO_RUN UINT32_MAX

/* A zeroed set is empty. */
struct run_set {
    uint32_t count, first, last;
    GString *steps; /* varints, from each run to the next; NULL until there are two */
};

/* `run` must not be lower than any that the set holds. */
void run_set_add(struct run_set *set, uint32_t run);
void run_set_clear(struct run_set *set);

/* Appends the set's runs to an array of uint32_t, and returns the array. */
GArray *run_set_list(const struct run_set *set, GArray *runs);

/* The set of the runs in an array of uint32_t, which it sorts. */
struct run_set run_set_of(GArray *runs);

static inline GArray *run_list_new(void)
{
    return g_array_new(FALSE, FALSE, sizeof(uint32_t));
}

static inline uint32_t run_list_at(const GArray *runs, guint position)
{
    return g_array_index(runs, uint32_t, position);
}
