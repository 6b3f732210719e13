#include "exporters/resend.h"

#include "exporters/listed_records.h"

struct due {
    GArray *indexes;
    uint64_t log_size;
    uint64_t end;              /* after the highest */
    struct record_range among; /* the latest that was not empty */
};

static void note_entry(const struct set_aside *entry, void *context)
{
    struct due *due = context;
    struct record_range range = { entry->index, 1 };
    if (entry->among.count > 0) {
        if (entry->among.first == due->among.first && entry->among.count == due->among.count)
            return;
        range = due->among = entry->among;
    }
    const uint64_t end = MIN(range.first + range.count, due->log_size);
    for (uint64_t index = range.first; index < end; index++)
        g_array_append_val(due->indexes, index);
    due->end = MAX(due->end, end);
}

static bool send_due(struct sink_sender *sender, struct snapshot *snapshot,
                     const struct aliases *aliases, GArray *indexes, GError **error)
{
    struct outgoing_checkpoint checkpoint;
    if (!outgoing_checkpoint_of(snapshot, &checkpoint, error))
        return false;
    g_autoptr(RecordSource) source = record_source_from_snapshot(snapshot);
    source->aliases = aliases;
    g_autoptr(History) history = history_new(source);
    const struct listed_records listed = { snapshot, history, indexes, 0 };
    sink_sender_begin(sender, source, &checkpoint);
    const bool sent = listed_records_visit(&listed, sink_sender_add, sender, error) &&
                      sink_sender_flush(sender, error);
    sink_sender_end(sender);
    return sent;
}

/* The indexes are sorted. */
static uint64_t count_distinct(const GArray *indexes)
{
    uint64_t count = 0;
    for (guint i = 0; i < indexes->len; i++)
        count += i == 0 ||
                 g_array_index(indexes, uint64_t, i) != g_array_index(indexes, uint64_t, i - 1);
    return count;
}

bool resend_set_aside(struct sink_sender *sender, struct store *store,
                      const struct aliases *aliases, GError **error)
{
    const struct cursor_state *state = sink_sender_cursor(sender);
    g_autoptr(Snapshot) snapshot = snapshot_new(store, error);
    if (!snapshot)
        return false;
    g_autoptr(GArray) indexes = g_array_new(false, false, sizeof(uint64_t));
    struct due due = { .indexes = indexes, .log_size = snapshot_size(snapshot) };
    if (!set_aside_read(state->list_path, UINT64_MAX, note_entry, &due, error))
        return false;
    if (indexes->len == 0)
        return true;
    /* Only so can a sink that names no record be made to show which it refuses. */
    if (due.among.count > 0)
        sink_sender_send_singly(sender);
    const bool sent = send_due(sender, snapshot, aliases, indexes, error);
    if (!sent) {
        (void)!sink_sender_replace_set_aside(sender, state->next, 0, NULL);
        return false;
    }
    const struct forward_outcome outcome = sink_sender_outcome(sender);
    const uint64_t removed = count_distinct(indexes) - outcome.delivered - outcome.set_aside;
    return sink_sender_replace_set_aside(sender, due.end, removed, error);
}
