#include "collector/sources/emitter.h"

#include "base/text.h"
#include "collector/sources/mapping/mapping.h"
#include "collector/sources/source_format.h"
#include "event/decode.h"

struct reading {
    struct reading_options options;
    void *state;
    struct draft *draft;
    struct decoder *decoder; /* made when first needed */
    struct arena scratch;
    struct delivery_note delivery;
    field_set dropped;
    GError *problem; /* why a required field was last dropped */
    enum field_id problem_field;
};

struct reading *reading_new(const struct reading_options *options)
{
    struct reading *reading = g_new0(struct reading, 1);
    reading->options = *options;
    reading->draft = draft_new(options->redactor);
    if (options->format->open) {
        g_autoptr(GError) error = NULL;
        reading->state = options->format->open(mapping_logformat(options->mapping), &error);
        g_assert_no_error(error);
    }
    return reading;
}

void reading_free(struct reading *reading)
{
    if (!reading)
        return;
    if (reading->state)
        reading->options.format->close(reading->state);
    g_clear_error(&reading->problem);
    arena_clear(&reading->scratch);
    decoder_free(reading->decoder);
    draft_free(reading->draft);
    g_free(reading);
}

void reading_set_delivery(struct reading *reading, const struct delivery_note *note)
{
    reading->delivery = *note;
}

const struct delivery_note *reading_delivery(const struct reading *reading)
{
    return &reading->delivery;
}

bool reading_read(struct reading *reading, struct bytes item, GError **error)
{
    arena_reset(&reading->scratch);
    return reading->options.format->read(reading, item, error);
}

void reading_begin(struct reading *reading, enum kind kind, enum component component)
{
    draft_begin(reading->draft);
    reading->dropped = 0;
    g_clear_error(&reading->problem);
    reading_set_number(reading, FIELD_KIND, kind);
    reading_set_number(reading, FIELD_COMPONENT, component);
}

/* Takes the error, which is NULL if the field was set. */
static void note_result(struct reading *reading, enum field_id id, GError *error)
{
    reading->dropped &= ~FIELD_BIT(id);
    if (!error)
        return;
    reading->dropped |= FIELD_BIT(id);
    if (fields[id].required) {
        g_clear_error(&reading->problem);
        reading->problem = error;
        reading->problem_field = id;
    } else {
        g_error_free(error);
    }
}

void reading_set(struct reading *reading, enum field_id id, struct bytes text)
{
    GError *error = NULL;
    if (text.size == 0)
        return;
    const bool set = draft_set_text(reading->draft, id, (const char *)text.at, text.size, &error);
    note_result(reading, id, set ? NULL : error);
}

void reading_set_number(struct reading *reading, enum field_id id, int64_t number)
{
    GError *error = NULL;
    if (number == 0 && fields[id].type == TYPE_ENUM)
        return;
    const bool set = draft_set_number(reading->draft, id, number, &error);
    note_result(reading, id, set ? NULL : error);
}

void reading_set_node(struct reading *reading, enum field_id id, struct node value)
{
    reading_set(reading, id, node_text(value, &reading->scratch));
    FOR_EACH_NODE(element, value) {
        reading_set(reading, id, node_text(element, &reading->scratch));
        if (fields[id].type != TYPE_TEXTS)
            break;
    }
}

void reading_set_attr(struct reading *reading, const char *name, struct bytes value)
{
    if (value.size == 0)
        return;
    draft_remove_attr(reading->draft, name);
    draft_add_attr(reading->draft, name, strlen(name), (const char *)value.at, value.size);
}

void reading_set_payload(struct reading *reading, struct bytes payload)
{
    if (payload.size > 0)
        draft_set_payload(reading->draft, payload.at, payload.size);
}

void reading_set_undated(struct reading *reading)
{
    const struct bytes delivered = reading->delivery.time;
    if (delivered.size > 0 && draft_set_text(reading->draft, FIELD_TIME, (const char *)delivered.at,
                                             delivered.size, NULL))
        return;
    const int64_t chosen = reading->options.undated_time;
    reading_set_number(reading, FIELD_TIME, chosen ? chosen : g_get_real_time());
}

static void emit(struct reading *reading, const struct record *record)
{
    if (!mapping_apply(reading->options.mapping, record, reading)) {
        reading_skip(reading);
        return;
    }
    FOR_EACH_FIELD(id, reading->dropped)
        draft_add_item(reading->draft, FIELD_REDACTED, fields[id].name, strlen(fields[id].name));

    g_autoptr(GError) error = NULL;
    struct event event;
    if (draft_finish(reading->draft, &event, &error))
        reading->options.listener->event(&event, reading->options.context);
    else if (reading->problem && (reading->dropped & FIELD_BIT(reading->problem_field)))
        reading_refuse(reading, reading->problem->message);
    else
        reading_refuse(reading, error->message);
}

void reading_emit(struct reading *reading, record_lookup *lookup, const void *record)
{
    emit(reading, &(struct record){ .lookup = lookup, .context = record });
}

void reading_emit_json(struct reading *reading, struct node record)
{
    emit(reading, &(struct record){ .json = record });
}

bool reading_decode(struct reading *reading, struct bytes item, GError **error)
{
    const struct reading_options *options = &reading->options;
    if (!reading->decoder)
        reading->decoder = decoder_new(options->redactor);
    struct event event;
    event_init(&event);
    if (!decoder_decode(reading->decoder, (const char *)item.at, item.size, &event, error))
        return false;
    for (const char *const *name = decoder_unknown_keys(reading->decoder); *name; name++)
        options->listener->unknown_key(*name, options->context);
    if (mapping_is_empty(options->mapping)) {
        options->listener->event(&event, options->context);
        return true;
    }
    struct node record;
    if (!node_parse_object(item, &record, error))
        return false;
    reading_begin(reading, KIND_UNKNOWN, COMPONENT_UNKNOWN);
    draft_set_event(reading->draft, &event);
    reading_emit_json(reading, record);
    return true;
}

bool reading_each_record(struct reading *reading, struct bytes item, const char *list,
                         record_reader *read, GError **error)
{
    struct node object;
    if (!node_parse_object(item, &object, error))
        return false;
    const struct node records = node_member(object, list);
    if (node_type(records) != NODE_ARRAY)
        return read(reading, object, error);
    struct node last = { 0 };
    FOR_EACH_NODE(record, records) {
        g_autoptr(GError) cause = NULL;
        last = record;
        arena_reset(&reading->scratch);
        if (node_type(record) != NODE_OBJECT)
            reading_refuse(reading, "a record is not a JSON object");
        else if (!read(reading, record, &cause))
            reading_refuse(reading, cause->message);
    }
    if (!node_ends_after(records, last))
        reading_refuse(reading, NODE_ARRAY_BROKEN);
    return true;
}

void reading_skip(struct reading *reading)
{
    reading->options.listener->skipped(reading->options.context);
}

void reading_refuse(struct reading *reading, const char *cause)
{
    reading->options.listener->refused(cause, reading->options.context);
}

struct bytes reading_text(struct reading *reading, struct node from, const char *path)
{
    return node_text(node_get(from, path), &reading->scratch);
}

struct bytes reading_printf(struct reading *reading, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return text_of(arena_strdup(&reading->scratch, text));
}

struct bytes reading_join(struct reading *reading, const char *separator, const struct bytes *parts,
                          size_t count)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t i = 0; i < count; i++) {
        if (text->len > 0 && parts[i].size > 0)
            g_string_append(text, separator);
        put_bytes(text, parts[i].at, parts[i].size);
    }
    const char *copy = arena_copy(&reading->scratch, text->str, text->len);
    return (struct bytes){ (const uint8_t *)copy, text->len };
}

struct arena *reading_arena(struct reading *reading)
{
    return &reading->scratch;
}

struct draft *reading_draft(struct reading *reading)
{
    return reading->draft;
}

void *reading_state(const struct reading *reading)
{
    return reading->state;
}

const char *reading_variant(const struct reading *reading)
{
    return reading->options.variant;
}

const struct mapping *reading_mapping(const struct reading *reading)
{
    return reading->options.mapping;
}

bool reading_is_selective(const struct reading *reading)
{
    return mapping_is_selective(reading->options.mapping);
}
