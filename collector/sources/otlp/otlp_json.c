/* The descriptors that protobuf-c generates say what each key means. The scanner reads the text,
 * because jansson would refuse a request for one deep, huge or ill-encoded value in a payload. */
#include "collector/sources/otlp/otlp_json.h"

#include "base/json/json_scanner.h"
#include "net/otlp/otlp_decode.h"
#include "net/otlp/otlp_wire.h"

enum {
    RECORD_DEPTH = 3,
    DEPTH_MAX = RECORD_DEPTH + OTLP_DEPTH_MAX,
};

struct rewriter {
    struct scanner in;
    GString *unescaped;
    GString *out;
    const ProtobufCFieldDescriptor *mistyped; /* set when that is why a call failed */
    bool unread_list;
};

static bool put_message(struct rewriter *rewriter, const ProtobufCMessageDescriptor *type,
                        unsigned depth);

/* Whether `key` is the lowerCamelCase form of a snake_case name. */
static bool key_names(const struct json_token *key, const char *name)
{
    for (size_t i = 0; i < key->size; i++, name++) {
        const int wanted = *name == '_' ? g_ascii_toupper(*++name) : *name;
        if (wanted == '\0' || key->text[i] != wanted)
            return false;
    }
    return *name == '\0';
}

static const ProtobufCFieldDescriptor *find_field(const ProtobufCMessageDescriptor *type,
                                                  const struct json_token *key)
{
    for (unsigned i = 0; i < type->n_fields; i++)
        if (key_names(key, type->fields[i].name))
            return &type->fields[i];
    return NULL;
}

static bool fail_mistyped(struct rewriter *rewriter, const ProtobufCFieldDescriptor *field)
{
    rewriter->mistyped = field;
    return false;
}

/* The only bytes that we read are trace and span ids, which are hex. */
static bool put_id(GString *out, uint32_t number, const struct json_token *token)
{
    const size_t start = wire_open(out, number);
    for (size_t i = 0; i + 1 < token->size; i += 2) {
        const int high = g_ascii_xdigit_value(token->text[i]);
        const int low = g_ascii_xdigit_value(token->text[i + 1]);
        if (high < 0 || low < 0)
            return false;
        put_u8(out, (uint8_t)(high << 4 | low));
    }
    wire_close(out, start);
    return token->size % 2 == 0;
}

/* Any number may be quoted, and an integer may be written as a real. */
static bool put_number(GString *out, const ProtobufCFieldDescriptor *field,
                       const struct json_token *token)
{
    g_autofree char *text = g_strndup(token->text, token->size);
    char *end = NULL;
    const double real = g_ascii_strtod(text, &end);
    if (end == text || *end != '\0')
        return false;

    gint64 integer = 0;
    if (field->type == PROTOBUF_C_TYPE_DOUBLE) {
        memcpy(&integer, &real, sizeof integer);
    } else if (!g_ascii_string_to_signed(text, 10, INT64_MIN, INT64_MAX, &integer, NULL)) {
        /* JavaScript writes 1e21 as an intValue. Only that value is lost, not the request. */
        if (!(real > -0x1p63 && real < 0x1p63))
            return true;
        integer = (int64_t)real;
    }
    if (field->type == PROTOBUF_C_TYPE_DOUBLE || field->type == PROTOBUF_C_TYPE_FIXED64) {
        wire_put_tag(out, field->id, PROTOBUF_C_WIRE_TYPE_64BIT);
        put_le64(out, (uint64_t)integer);
    } else {
        wire_put_tag(out, field->id, PROTOBUF_C_WIRE_TYPE_VARINT);
        put_varint(out, (uint64_t)integer);
    }
    return true;
}

static bool put_scalar(GString *out, const ProtobufCFieldDescriptor *field,
                       const struct json_token *token)
{
    switch (field->type) {
    case PROTOBUF_C_TYPE_STRING:
        wire_put_tag(out, field->id, PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED);
        put_varint(out, token->size);
        put_bytes(out, token->text, token->size);
        return token->type == TOKEN_STRING;
    case PROTOBUF_C_TYPE_BYTES:
        return token->type == TOKEN_STRING && put_id(out, field->id, token);
    case PROTOBUF_C_TYPE_BOOL:
        wire_put_tag(out, field->id, PROTOBUF_C_WIRE_TYPE_VARINT);
        put_u8(out, token->size == strlen("true"));
        return token->type == TOKEN_BOOLEAN;
    case PROTOBUF_C_TYPE_MESSAGE:
        return false;
    default:
        return put_number(out, field, token);
    }
}

static bool put_value(struct rewriter *rewriter, const ProtobufCFieldDescriptor *field,
                      unsigned depth)
{
    struct json_token token;
    if (!scanner_token(&rewriter->in, rewriter->unescaped, &token))
        return false;
    if (token.type == TOKEN_NULL)
        return true;
    if (token.type != TOKEN_OBJECT || field->type != PROTOBUF_C_TYPE_MESSAGE)
        return put_scalar(rewriter->out, field, &token) || fail_mistyped(rewriter, field);

    const size_t start = wire_open(rewriter->out, field->id);
    if (!put_message(rewriter, field->descriptor, depth + 1))
        return false;
    wire_close(rewriter->out, start);
    return true;
}

/* A list of numbers or strings cannot hold records. */
static bool opens_list_of_objects(struct scanner ahead)
{
    return scanner_take(&ahead, '[') &&
           (scanner_peek(&ahead) == '{' || scanner_peek(&ahead) == '[');
}

/* Reads the value of a key. NULL stands for a key that we do not know. */
static bool put_field(struct rewriter *rewriter, const ProtobufCFieldDescriptor *field,
                      unsigned depth)
{
    struct scanner *in = &rewriter->in;
    if (!field || (field->type == PROTOBUF_C_TYPE_MESSAGE && depth == DEPTH_MAX))
        return scanner_skip_value(in);
    if (field->label != PROTOBUF_C_LABEL_REPEATED || scanner_peek(in) == 'n')
        return put_value(rewriter, field, depth);
    if (!scanner_take(in, '['))
        return fail_mistyped(rewriter, field);
    if (scanner_take(in, ']'))
        return true;
    do {
        if (!put_value(rewriter, field, depth))
            return false;
    } while (scanner_take(in, ','));
    return scanner_take(in, ']') || scanner_fail(in, "a list that does not end");
}

static bool take_key(struct rewriter *rewriter, struct json_token *key)
{
    struct scanner *in = &rewriter->in;
    if (scanner_peek(in) != '"')
        return scanner_fail(in, "a missing key");
    return scanner_token(in, rewriter->unescaped, key) &&
           (scanner_take(in, ':') || scanner_fail(in, "a missing colon"));
}

static bool take_object_end(struct scanner *in)
{
    return scanner_take(in, '}') || scanner_fail(in, "an object that does not end");
}

static bool holds_records(const ProtobufCMessageDescriptor *type, unsigned depth)
{
    return depth < RECORD_DEPTH && type != &otlp__resource__descriptor;
}

/* Reads an object, after its opening brace. */
static bool put_message(struct rewriter *rewriter, const ProtobufCMessageDescriptor *type,
                        unsigned depth)
{
    if (scanner_take(&rewriter->in, '}'))
        return true;
    do {
        struct json_token key;
        if (!take_key(rewriter, &key))
            return false;
        const ProtobufCFieldDescriptor *field = find_field(type, &key);
        rewriter->unread_list |=
            !field && holds_records(type, depth) && opens_list_of_objects(rewriter->in);
        if (!put_field(rewriter, field, depth))
            return false;
    } while (scanner_take(&rewriter->in, ','));
    return take_object_end(&rewriter->in);
}

static bool put_requests(struct rewriter *rewriter, struct otlp_requests *requests)
{
    if (!scanner_take(&rewriter->in, '{'))
        return scanner_fail(&rewriter->in, "something other than an object");
    if (scanner_take(&rewriter->in, '}'))
        return true;
    requests->foreign = true;
    do {
        struct json_token key;
        if (!take_key(rewriter, &key))
            return false;
        const ProtobufCFieldDescriptor *logs =
            find_field(&otlp__export_logs_service_request__descriptor, &key);
        const ProtobufCFieldDescriptor *traces =
            find_field(&otlp__export_trace_service_request__descriptor, &key);
        if (logs || traces)
            requests->foreign = false;
        else
            rewriter->unread_list |=
                !key_names(&key, "resource_metrics") && opens_list_of_objects(rewriter->in);
        rewriter->out = logs ? requests->logs : requests->traces;
        if (!put_field(rewriter, logs ? logs : traces, 0))
            return false;
    } while (scanner_take(&rewriter->in, ','));
    return take_object_end(&rewriter->in);
}

bool otlp_json_to_protobuf(struct bytes json, struct otlp_requests *requests, GError **error)
{
    g_autoptr(GString) unescaped = g_string_new(NULL);
    const char *text = (const char *)json.at;
    struct rewriter rewriter = { .in = { .at = text, .end = text + json.size },
                                 .unescaped = unescaped };
    if (put_requests(&rewriter, requests)) {
        requests->unread_list = rewriter.unread_list;
        scanner_peek(&rewriter.in);
        if (rewriter.in.at == rewriter.in.end)
            return true;
        scanner_fail(&rewriter.in, "more text after the request");
    }
    const ptrdiff_t offset = rewriter.in.at - text;
    if (rewriter.mistyped)
        return fail(error, ERROR_INPUT, "not OTLP/JSON: the field %s has a wrong value at byte %td",
                    rewriter.mistyped->name, offset);
    return fail(error, ERROR_INPUT, "not OTLP/JSON: %s at byte %td", rewriter.in.problem, offset);
}
