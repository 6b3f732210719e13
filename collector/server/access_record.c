#include "collector/server/access_record.h"

#include "base/hash_table.h"
#include "collector/remote_query.h"
#include "query/investigate/subject_filter.h"

static const char *const state_names[] = {
    [READ_BEGUN] = "begun",     [READ_ANSWERED] = "answered",
    [READ_FAILED] = "failed",   [READ_ABANDONED] = "abandoned",
    [READ_REVOKED] = "revoked", [READ_INTERRUPTED] = "interrupted",
};

/* Only names that we know: a value may be a secret or a person, and this record is never erased. */
static char *flag_names(char *const *words)
{
    g_autoptr(GHashTable) names = string_map_new(g_free, NULL);
    for (; *words && !g_str_equal(*words, "--"); words++) {
        if (!g_str_has_prefix(*words, "--"))
            continue;
        g_autofree char *name = g_strndup(*words + 2, strcspn(*words + 2, "="));
        if (remote_query_allows_flag(name) && !g_str_equal(name, "color"))
            g_hash_table_add(names, g_steal_pointer(&name));
    }
    g_autoptr(GPtrArray) sorted = string_map_sorted_keys(names);
    g_ptr_array_add(sorted, NULL);
    return g_strjoinv(",", (char **)sorted->pdata);
}

/* `*has_pattern` is set if one of them stands for many names, which no digest can show. */
static json_t *digest_subjects(const struct remote_query *query, bool *has_pattern)
{
    struct digester *digester = digester_new(&query->service->digest_key);
    g_autoptr(GHashTable) digests = string_map_new(g_free, NULL);
    g_autoptr(GHashTable) names = remote_query_subjects(query->words);
    GHashTableIter subjects;
    g_hash_table_iter_init(&subjects, names);
    for (gpointer name = NULL; g_hash_table_iter_next(&subjects, &name, NULL);) {
        g_hash_table_add(digests, subject_digest(digester, name));
        *has_pattern |= strchr(name, '*') != NULL;
    }
    digester_free(digester);
    g_autoptr(GPtrArray) sorted = string_map_sorted_keys(digests);
    json_t *list = json_array();
    for (guint i = 0; i < sorted->len; i++)
        json_array_append_new(list, json_string(sorted->pdata[i]));
    return json_pack("{so}", "subjects", list);
}

static struct batch *access_batch_new(const struct remote_query *query, enum read_state state,
                                      uint64_t rows)
{
    g_autofree char *flags = flag_names(query->words);
    bool has_pattern = false;
    g_autoptr(json_t) document = digest_subjects(query, &has_pattern);
    g_auto(Arena) arena = { 0 };
    struct event record;
    event_init_log(&record, KIND_LOG_ACCESS);
    event_set_text(&record, FIELD_SENDER, query->token->name);
    event_set_text(&record, FIELD_TENANT, query->token->tenant);
    event_set_text(&record, FIELD_OPERATION, query->words[0]);
    event_append_attr(&record, "flags", flags, &arena);
    event_append_attr(&record, "pattern", has_pattern ? "true" : NULL, &arena);
    event_append_attr(&record, "peer", query->peer, &arena);
    event_append_attr(&record, "state", state_names[state], &arena);
    if (state != READ_BEGUN) {
        event_set_number(&record, FIELD_RECORDS, (int64_t)rows);
        event_set_number(&record, FIELD_OUTCOME,
                         state == READ_ANSWERED ? OUTCOME_SUCCESS : OUTCOME_FAILURE);
    }
    struct batch *batch = batch_new();
    batch_add_with_document(batch, &record, document);
    return batch;
}

struct commit {
    struct health *health;
    GAsyncQueue *done;
    bool durable;
};

static void on_committed(const struct batch *batch G_GNUC_UNUSED, const GError *error,
                         void *context)
{
    struct commit *commit = context;
    g_autoptr(GAsyncQueue) done = g_async_queue_ref(commit->done);
    if (error)
        health_note_fault(commit->health, error);
    else
        health_note_write(commit->health);
    commit->durable = !error;
    g_async_queue_push(done, commit);
}

bool access_record(const struct remote_query *query, enum read_state state, uint64_t rows)
{
    g_autoptr(GAsyncQueue) done = g_async_queue_new();
    struct commit commit = { .health = query->service->health, .done = done };
    committer_submit(query->service->committer, access_batch_new(query, state, rows), on_committed,
                     &commit);
    g_async_queue_pop(done);
    return commit.durable;
}
