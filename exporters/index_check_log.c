#include "exporters/index_check_log.h"

#include "store/sink_cursor.h"

struct opensearch *index_check_connect(const struct sink *sink, GError **error)
{
    if (sink->type != sink_type_find("opensearch+http", NULL)) {
        fail(error, ERROR_USAGE, "--check can read back only from OpenSearch or Elasticsearch");
        return NULL;
    }
    g_autofree char *url = g_uri_to_string(sink->settings.url);
    return opensearch_new(url, sink->settings.secret, &sink->settings.connection, error);
}

/* Without a cursor the whole log is expected, so that losing the cursor hides nothing. */
static bool read_cursor(const struct destination *destination, const struct log_reader *reader,
                        struct index_check *check,
                        void (*notice)(const char *message, void *context), GError **error)
{
    g_autoptr(GArray) statuses = forward_statuses(reader->store, error);
    if (!statuses)
        return false;
    g_autofree char *label = destination_label(destination);
    bool found = false;
    for (unsigned i = 0; i < statuses->len; i++) {
        const struct cursor_state *state = &g_array_index(statuses, struct forward_status, i).state;
        if (!g_str_equal(state->label, label))
            continue;
        found = true;
        check->forwarded = MAX(check->forwarded, state->next);
        check->checkpointed = MAX(check->checkpointed, state->checkpointed);
    }
    if (!found) {
        g_autofree char *message = g_strdup_printf(
            "the log has no cursor for %s, so every record is expected there", label);
        notice(message, check->context);
        check->forwarded = snapshot_size(reader->snapshot);
    }
    return true;
}

bool index_check_log(struct index_check *check, struct log_reader *reader,
                     const struct destination *destination,
                     void (*notice)(const char *message, void *context), GError **error)
{
    if (!read_cursor(destination, reader, check, notice, error) ||
        !index_count_documents(check->cluster, snapshot_origin(reader->snapshot), &check->documents,
                               error))
        return false;
    check->snapshot = snapshot_new(reader->store, error);
    if (!check->snapshot)
        return false;
    log_reader_move_to(reader, check->snapshot);
    check->history = reader->history;
    return index_check_run(check, error);
}
