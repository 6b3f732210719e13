/* Resolves a path, from a mapping or from otlp_names.c, in an OTLP record. */
#include "base/text.h"
#include "collector/sources/otlp/otlp_record.h"

#define EVENTS_PREFIX "events."

struct bytes otlp_look_up(const void *context, const char *name)
{
    const struct otlp_record *record = context;
    const Otlp__LogRecord *log = record->log;
    const Otlp__Span *span = record->span;
    if (otlp_find(record, name))
        return otlp_text(record, name);
    if (strcmp(name, "trace_id") == 0)
        return otlp_id_text(record, log ? log->trace_id : span->trace_id, TRACE_ID_BYTES);
    if (strcmp(name, "span_id") == 0)
        return otlp_id_text(record, log ? log->span_id : span->span_id, SPAN_ID_BYTES);
    if (span && strcmp(name, "parent_span_id") == 0)
        return otlp_id_text(record, span->parent_span_id, SPAN_ID_BYTES);
    if (span && strcmp(name, SPAN_NAME) == 0)
        return text_of(span->name);
    return text_of(strcmp(name, "scope.name") == 0 ? record->scope_name : NULL);
}

/* events.EVENT.ATTRIBUTE */
static const Otlp__KeyValue *find_in_events(const Otlp__Span *span, const char *path)
{
    if (!span || !g_str_has_prefix(path, EVENTS_PREFIX))
        return NULL;
    path += strlen(EVENTS_PREFIX);
    for (size_t i = 0; i < span->n_events; i++) {
        const Otlp__SpanEvent *event = span->events[i];
        if (!g_str_has_prefix(path, event->name) || path[strlen(event->name)] != '.')
            continue;
        for (size_t j = 0; j < event->n_attributes; j++)
            if (strcmp(event->attributes[j]->key, path + strlen(event->name) + 1) == 0)
                return event->attributes[j];
    }
    return NULL;
}

static json_t *string_to_json(const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    return json_string(valid);
}

static json_t *value_to_json(const struct otlp_record *record, const Otlp__AnyValue *value)
{
    if (value && value->value_case == OTLP__ANY_VALUE__VALUE_ARRAY_VALUE) {
        json_t *array = json_array();
        for (size_t i = 0; i < value->array_value->n_values; i++)
            json_array_append_new(array, value_to_json(record, value->array_value->values[i]));
        return array;
    }
    if (value && value->value_case == OTLP__ANY_VALUE__VALUE_KVLIST_VALUE) {
        json_t *object = json_object();
        for (size_t i = 0; i < value->kvlist_value->n_values; i++) {
            const Otlp__KeyValue *entry = value->kvlist_value->values[i];
            json_object_set_new(object, entry->key, value_to_json(record, entry->value));
        }
        return object;
    }
    const struct bytes text = otlp_value_text(record, value);
    return text.size > 0 ? string_to_json((const char *)text.at) : json_null();
}

/* Whether decoding may have left out a part: it keeps the start of a long list, and leaves a value
 * that lies too deep empty. */
static bool is_cut(const Otlp__AnyValue *value, unsigned depth)
{
    if (!value || value->value_case == OTLP__ANY_VALUE__VALUE__NOT_SET)
        return depth >= 2;
    if (otlp_is_scalar(value))
        return false;
    const bool is_list = value->value_case == OTLP__ANY_VALUE__VALUE_ARRAY_VALUE;
    const size_t count = is_list ? value->array_value->n_values : value->kvlist_value->n_values;
    bool cut = count == OTLP_LIST_MAX;
    for (size_t i = 0; i < count && !cut; i++)
        cut =
            is_cut(is_list ? value->array_value->values[i] : value->kvlist_value->values[i]->value,
                   depth + 1);
    return cut;
}

static const Otlp__KeyValue *find_anywhere(const struct otlp_record *record, const char *key)
{
    const Otlp__KeyValue *attribute = otlp_find(record, key);
    return attribute ? attribute : find_in_events(record->span, key);
}

struct node otlp_json(const struct otlp_record *record, const char *key)
{
    const Otlp__KeyValue *attribute = find_anywhere(record, key);
    if (!attribute)
        return (struct node){ 0 };
    if (otlp_is_scalar(attribute->value))
        return (struct node){ otlp_value_text(record, attribute->value) };
    if (is_cut(attribute->value, 0))
        otlp_note_left_out(record, attribute->key);
    g_autoptr(json_t) json = value_to_json(record, attribute->value);
    g_autofree char *text = json_dumps(json, JSON_COMPACT);
    return (struct node){ text_of(arena_strdup(emitter_arena(record->emitter), text)) };
}

struct node otlp_enter(const void *context, const char **path)
{
    const struct otlp_record *record = context;
    char *key = arena_strdup(emitter_arena(record->emitter), *path);
    for (size_t size = strlen(key); size > 0; size--) {
        if (key[size] != '\0' && key[size] != '.' && key[size] != '[')
            continue;
        key[size] = '\0';
        if (find_anywhere(record, key)) {
            *path += size;
            return otlp_json(record, key);
        }
    }
    return (struct node){ 0 };
}
