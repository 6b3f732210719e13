#include "review/usage/run_set.h"

#include "base/bytes.h"
#include "base/order.h"

void run_set_add(struct run_set *set, uint32_t run)
{
    if (run == NO_RUN || (set->count > 0 && run == set->last))
        return;
    if (set->count == 0)
        set->first = run;
    else if (!set->steps)
        set->steps = g_string_new(NULL);
    if (set->count++ > 0)
        put_varint(set->steps, run - set->last);
    set->last = run;
}

void run_set_clear(struct run_set *set)
{
    if (set->steps)
        g_string_free(set->steps, TRUE);
    *set = (struct run_set){ 0 };
}

GArray *run_set_list(const struct run_set *set, GArray *runs)
{
    const guint start = runs->len;
    g_array_set_size(runs, start + set->count);
    struct cursor steps = cursor_over(set->steps ? bytes_of(set->steps) : (struct bytes){ 0 });
    for (uint32_t i = 0, run = set->first; i < set->count; i++) {
        run += i > 0 ? (uint32_t)cursor_varint(&steps) : 0;
        g_array_index(runs, uint32_t, start + i) = run;
    }
    return runs;
}

struct run_set run_set_of(GArray *runs)
{
    struct run_set set = { 0 };
    sort_unique_uint32(runs);
    for (guint i = 0; i < runs->len; i++)
        run_set_add(&set, run_list_at(runs, i));
    return set;
}
