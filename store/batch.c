#include "store/batch_internal.h"

#include "base/hash_table.h"
#include "event/row.h"

struct batch *batch_new(void)
{
    struct batch *batch = g_new(struct batch, 1);
    batch->bytes = g_string_new(NULL);
    batch->entries = g_array_new(false, false, sizeof(struct entry));
    return batch;
}

void batch_free(struct batch *batch)
{
    if (!batch)
        return;
    g_string_free(batch->bytes, true);
    g_array_unref(batch->entries);
    g_free(batch);
}

void batch_reset(struct batch *batch)
{
    g_string_truncate(batch->bytes, 0);
    g_array_set_size(batch->entries, 0);
}

const char *default_source(const char *sender, enum component component)
{
    return sender ? sender : field_choice_name(FIELD_COMPONENT, component);
}

static void finish_entry(struct batch *batch, struct entry entry, const struct event *event)
{
    entry.time = event_time(event);
    if (event_has(event, FIELD_ID) || event_has(event, FIELD_SEQ)) {
        const struct bytes content = batch_content(batch, &entry);
        entry.fingerprint = secret_hash(content.at, content.size) | 1;
    }
    g_array_append_val(batch->entries, entry);
}

void batch_add(struct batch *batch, const struct event *event)
{
    struct entry entry = {
        .start = batch->bytes->len,
        .source_defaulted = !event_has(event, FIELD_SOURCE),
    };
    struct event envelope;
    event_init(&envelope);
    FOR_EACH_FIELD(id, event->present & ENVELOPE_FIELDS)
        event_set(&envelope, id, event->values[id]);
    if (entry.source_defaulted)
        event_set_text(&envelope, FIELD_SOURCE,
                       default_source(event_text(event, FIELD_SENDER), event_component(event)));

    row_encode(batch->bytes, &envelope, ENVELOPE_FIELDS);
    entry.content = batch->bytes->len;
    row_encode(batch->bytes, event, CONTENT_FIELDS);
    entry.end = batch->bytes->len;
    finish_entry(batch, entry, event);
}

void batch_add_entry(struct batch *batch, const struct batch *from, const struct entry *entry,
                     const struct event *record)
{
    const struct bytes content = batch_content(from, entry);
    struct entry copy = *entry;
    copy.start = batch->bytes->len;
    row_encode(batch->bytes, record, ENVELOPE_FIELDS);
    copy.content = batch->bytes->len;
    put_bytes(batch->bytes, content.at, content.size);
    copy.end = batch->bytes->len;
    g_array_append_val(batch->entries, copy);
}

struct bytes batch_bytes_from(const struct batch *batch, size_t position)
{
    const size_t start = batch_entry(batch, position)->start;
    return (struct bytes){ bytes_of(batch->bytes).at + start, batch->bytes->len - start };
}

bool batch_load(struct batch *batch, struct bytes bytes)
{
    put_bytes(batch->bytes, bytes.at, bytes.size);
    const size_t end = batch->bytes->len;
    struct cursor in = cursor_over(bytes);
    while (in.left > 0) {
        struct event event;
        event_init(&event);
        struct entry entry = { .start = end - in.left };
        row_decode(&in, &event);
        entry.content = end - in.left;
        row_decode(&in, &event);
        entry.end = end - in.left;
        finish_entry(batch, entry, &event);
    }
    return cursor_finished(&in);
}

void batch_add_with_document(struct batch *batch, const struct event *record,
                             const json_t *document)
{
    g_autofree char *text = json_dumps(document, JSON_COMPACT | JSON_SORT_KEYS);
    struct event copy = *record;
    event_set_text(&copy, FIELD_DOCUMENT, text);
    batch_add(batch, &copy);
}

size_t batch_count(const struct batch *batch)
{
    return batch->entries->len;
}

size_t batch_bytes(const struct batch *batch)
{
    return batch->bytes->len;
}

void batch_get_envelope(const struct batch *batch, const struct entry *entry, struct event *event)
{
    struct cursor in = { .at = bytes_of(batch->bytes).at + entry->start,
                         .left = entry->content - entry->start };
    event_init(event);
    row_decode(&in, event);
}

void batch_get(const struct batch *batch, size_t position, struct event *event)
{
    const struct entry *entry = batch_entry(batch, position);
    batch_get_envelope(batch, entry, event);
    struct cursor in = cursor_over(batch_content(batch, entry));
    row_decode(&in, event);
}

bool batch_source_is_default(const struct batch *batch, size_t position)
{
    return batch_entry(batch, position)->source_defaulted;
}

void batch_get_as_added(const struct batch *batch, size_t position, struct event *event)
{
    batch_get(batch, position, event);
    if (batch_source_is_default(batch, position))
        event_unset(event, FIELD_SOURCE);
}

bool batch_is_duplicate(const struct batch *batch, size_t position)
{
    return batch_entry(batch, position)->duplicate;
}

size_t batch_duplicates(const struct batch *batch)
{
    size_t duplicates = 0;
    for (size_t position = 0; position < batch_count(batch); position++)
        duplicates += batch_is_duplicate(batch, position);
    return duplicates;
}

uint64_t batch_index(const struct batch *batch, size_t position)
{
    return batch_entry(batch, position)->index;
}
