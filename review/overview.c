#include "review/overview.h"

#include "base/hash_table.h"
#include "event/timestamp.h"
#include "review/review_internal.h"

static bool has_suspect_since(const json_t *suspects, int64_t since)
{
    for (size_t i = 0; i < json_array_size(suspects); i++) {
        const char *text = json_text_at(json_array_get(suspects, i), "time");
        int64_t time = 0;
        if (timestamp_parse(text, strlen(text), &time, NULL) && time > since)
            return true;
    }
    return false;
}

/* A review holds for the period of --since, or else for a quarter. */
static const char *next_step(const struct review *review)
{
    const struct usage *usage = review->usage;
    const int64_t since =
        review->options.since != INT64_MIN ? review->options.since : review->now - QUARTER;
    if (has_suspect_since(usage->suspect_runs, review->last_reviewed))
        return "look into the suspect runs";
    if (usage->newest->grant_count == 0 && usage->versions->len > 1 && review->proposals->len == 0)
        return "nothing: it is retired";
    if (review->last_reviewed >= since)
        return "nothing: it was reviewed";
    if (review_is_dormant(review))
        return "retire it: it is dormant";
    if (review->proposals->len > 0)
        return "decide on the proposals";
    return review->alternatives->len > 0 ? "consider the alternatives, or attest" : "attest";
}

static json_t *registered_json(const struct review *review)
{
    const struct usage *usage = review->usage;
    return json_pack("{ss ss? sb so sI so sI sI sI ss}", "template", usage->newest->name, "owner",
                     usage->newest->owner, "registered", true, "last_run",
                     time_json(usage->last_run), "proposals", (json_int_t)review->proposals->len,
                     "last_reviewed", time_json(review->last_reviewed), "runs",
                     (json_int_t)run_count_total(&usage->runs), "alternatives",
                     (json_int_t)review->alternatives->len, "suspect_runs",
                     (json_int_t)json_array_size(usage->suspect_runs), "to_do", next_step(review));
}

static json_t *unregistered_json(const char *name, const struct unregistered *entry)
{
    return json_pack("{ss sn sb so si sn sI sn sn ss}", "template", name, "owner", "registered",
                     false, "last_run", time_json(entry->last_run), "proposals", 0, "last_reviewed",
                     "runs", (json_int_t)entry->runs, "alternatives", "suspect_runs", "to_do",
                     "draft and add it: it is not registered");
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
