#include "event/decode.h"

#include "base/json/json_scanner.h"

struct decoder {
    struct event_builder *builder;
    GString *key_buffer, *value_buffer;

    /* For the event being decoded. The scanner's end is the size limit, if that comes before
     * `end`. */
    struct scanner scanner;
    const char *end;
    field_set seen;
    bool seen_payload;
};

struct decoder *decoder_new(struct redactor *redactor)
{
    struct decoder *decoder = g_new0(struct decoder, 1);
    decoder->builder = event_builder_new(redactor);
    decoder->key_buffer = g_string_new(NULL);
    decoder->value_buffer = g_string_new(NULL);
    return decoder;
}

void decoder_free(struct decoder *decoder)
{
    if (!decoder)
        return;
    event_builder_free(decoder->builder);
    g_string_free(decoder->key_buffer, TRUE);
    g_string_free(decoder->value_buffer, TRUE);
    g_free(decoder);
}

/* The readers below fail in one of two ways: with the scanner's problem set, or with the error. */

static inline bool read_key(struct decoder *decoder, struct json_token *key)
{
    struct scanner *scanner = &decoder->scanner;
    if (scanner_peek(scanner) != '"')
        return scanner_fail(scanner, "no key in double quotes");
    return scanner_token(scanner, decoder->key_buffer, key) &&
           (scanner_take(scanner, ':') || scanner_fail(scanner, "no ':' after a key"));
}

static bool close_object(struct scanner *scanner)
{
    return scanner_take(scanner, '}') || scanner_fail(scanner, "no ',' or '}' after a value");
}

static bool read_items(struct decoder *decoder, enum field_id id, GError **error)
{
    struct scanner *scanner = &decoder->scanner;
    event_builder_open(decoder->builder, id);
    if (scanner_take(scanner, ']'))
        return true;
    do {
        struct json_token item;
        if (!scanner_token(scanner, decoder->value_buffer, &item))
            return false;
        if (item.type != TOKEN_STRING && item.type != TOKEN_NULL)
            return fail_wrong_type(id, error);
        event_builder_add_item(decoder->builder, id, item.text, item.size);
    } while (scanner_take(scanner, ','));
    return scanner_take(scanner, ']') || scanner_fail(scanner, "no ',' or ']' after a value");
}

static bool read_attrs(struct decoder *decoder, GError **error)
{
    struct scanner *scanner = &decoder->scanner;
    event_builder_open(decoder->builder, FIELD_ATTRS);
    if (scanner_take(scanner, '}'))
        return true;
    do {
        struct json_token name;
        struct json_token value;
        if (!read_key(decoder, &name) || !scanner_token(scanner, decoder->value_buffer, &value))
            return false;
        if (value.type == TOKEN_ARRAY || value.type == TOKEN_OBJECT)
            return fail_wrong_type(FIELD_ATTRS, error);
        event_builder_add_attr(decoder->builder, name.text, name.size, value.text, value.size);
    } while (scanner_take(scanner, ','));
    return close_object(scanner);
}

static bool fail_repeated(const char *key, GError **error)
{
    return fail(error, ERROR_INPUT, "duplicate key: \"%s\" is repeated", key);
}

static bool read_field(struct decoder *decoder, enum field_id id, GError **error)
{
    if (decoder->seen & FIELD_BIT(id))
        return fail_repeated(fields[id].name, error);
    decoder->seen |= FIELD_BIT(id);

    struct json_token value;
    if (!scanner_token(&decoder->scanner, decoder->value_buffer, &value))
        return false;
    const enum field_type type = fields[id].type;
    if (value.type == TOKEN_STRING || value.type == TOKEN_NULL ||
        (value.type == TOKEN_NUMBER && (type == TYPE_TIME || type == TYPE_INTEGER)))
        return event_builder_set_text(decoder->builder, id, value.text, value.size, error);
    if (value.type == TOKEN_ARRAY && type == TYPE_TEXTS)
        return read_items(decoder, id, error);
    if (value.type == TOKEN_OBJECT && type == TYPE_ATTRS)
        return read_attrs(decoder, error);
    return fail_wrong_type(id, error);
}

static bool bytes_are(const char *bytes, size_t size, const char *word)
{
    return size == strlen(word) && memcmp(bytes, word, size) == 0;
}

static bool read_payload(struct decoder *decoder, GError **error)
{
    struct scanner *scanner = &decoder->scanner;
    if (decoder->seen_payload)
        return fail_repeated("payload", error);
    decoder->seen_payload = true;

    scanner_peek(scanner);
    const char *start = scanner->at;
    const ptrdiff_t allowance = scanner->end - start;
    scanner->end = decoder->end;
    if (!scanner_skip_value(scanner))
        return false;
    scanner->end = scanner->at + MIN(allowance, decoder->end - scanner->at);

    const size_t size = (size_t)(scanner->at - start);
    if (!bytes_are(start, size, "null") && !bytes_are(start, size, "\"\""))
        event_builder_set_payload(decoder->builder, start, size);
    return true;
}

static bool read_member(struct decoder *decoder, GError **error)
{
    struct json_token key;
    enum field_id id = FIELD_TIME;
    if (!read_key(decoder, &key))
        return false;
    if (field_find(key.text, key.size, &id) && !fields[id].log_only)
        return read_field(decoder, id, error);
    if (bytes_are(key.text, key.size, "payload"))
        return read_payload(decoder, error);
    event_builder_add_unknown_key(decoder->builder, key.text, key.size);
    return scanner_skip_value(&decoder->scanner);
}

static bool read_event(struct decoder *decoder, GError **error)
{
    struct scanner *scanner = &decoder->scanner;
    if (!scanner_take(scanner, '{'))
        return fail(error, ERROR_INPUT, "not a JSON object");
    if (scanner_peek(scanner) != '}') {
        do {
            if (!read_member(decoder, error))
                return false;
        } while (scanner_take(scanner, ','));
    }
    if (!close_object(scanner))
        return false;
    scanner_peek(scanner);
    return scanner->at == decoder->end || scanner_fail(scanner, "more text after the event");
}

static bool fail_syntax(const struct decoder *decoder, const char *json, GError **error)
{
    const struct scanner *scanner = &decoder->scanner;
    if (scanner->end < decoder->end)
        return fail(error, ERROR_INPUT, "the event is too large: over %d MiB without its payload",
                    EVENT_MAX_BYTES >> 20);
    return fail(error, ERROR_INPUT, "not valid JSON: %s at byte %td", scanner->problem,
                scanner->at - json + 1);
}

bool decoder_decode(struct decoder *decoder, const char *json, size_t size, struct event *event,
                    GError **error)
{
    event_builder_begin(decoder->builder);
    if (size > EVENT_WITH_PAYLOAD_MAX_BYTES)
        return fail(error, ERROR_INPUT, "the event is too large: over %d MiB",
                    EVENT_WITH_PAYLOAD_MAX_BYTES >> 20);
    decoder->scanner = (struct scanner){ .at = json, .end = json + MIN(size, EVENT_MAX_BYTES) };
    decoder->end = json + size;
    decoder->seen = 0;
    decoder->seen_payload = false;
    if (!read_event(decoder, error))
        return decoder->scanner.problem ? fail_syntax(decoder, json, error) : false;
    return event_builder_finish(decoder->builder, event, error);
}

const char *const *decoder_unknown_keys(const struct decoder *decoder)
{
    return event_builder_unknown_keys(decoder->builder);
}
