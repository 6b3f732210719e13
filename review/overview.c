#include "review/overview.h"

#include "base/hash_table.h"
#include "review/review_internal.h"

static json_t *registered_json(const struct review *review)
{
    const struct usage *usage = review->usage;
    return json_pack(
        "{ss ss? sb so sI so sI sI sI sb}", "template", usage->newest->name, "owner",
        usage->newest->owner, "registered", true, "last_run", time_json(usage->last_run),
        "proposals", (json_int_t)review->proposals->len, "last_reviewed",
        time_json(review->last_reviewed), "runs", (json_int_t)run_count_total(&usage->runs),
        "alternatives", (json_int_t)review->alternatives->len, "suspect_runs",
        (json_int_t)json_array_size(usage->suspect_runs), "dormant", review_is_dormant(review));
}

static json_t *unregistered_json(const char *name, const struct unregistered *entry)
{
    return json_pack("{ss sn sb so si sn sI sn sn sn}", "template", name, "owner", "registered",
                     false, "last_run", time_json(entry->last_run), "proposals", 0, "last_reviewed",
                     "runs", (json_int_t)entry->runs, "alternatives", "suspect_runs", "dormant");
}

json_t *overview_json(const GPtrArray *reviews, GHashTable *unregistered)
{
    g_autoptr(GPtrArray) names =
        unregistered ? string_map_sorted_keys(unregistered) : g_ptr_array_new();
    json_t *rows = json_array();
    for (guint r = 0, u = 0; r < reviews->len || u < names->len;) {
        const struct review *review = r < reviews->len ? reviews->pdata[r] : NULL;
        const char *name = u < names->len ? names->pdata[u] : NULL;
        if (review && (!name || strcmp(review->usage->newest->name, name) < 0)) {
            json_array_append_new(rows, registered_json(review));
            r++;
        } else {
            json_array_append_new(rows,
                                  unregistered_json(name, g_hash_table_lookup(unregistered, name)));
            u++;
        }
    }
    return rows;
}
