/* Requests for logs and for traces share a layout, which is walked here:
 *
 *     request: 1 group...     group: 1 resource, 2 batch...     batch: 1 scope, 2 record...
 *
 * Each resource, scope and record is then pruned to a safe size and unpacked by protobuf-c. */
#include "net/otlp/otlp_decode.h"

#include "base/arena.h"
#include "net/otlp/otlp_wire.h"

enum level {
    LEVEL_REQUEST,
    LEVEL_RESOURCE,
    LEVEL_SCOPE,
    LEVEL_RECORD,
    LEVEL_COUNT,
};

enum {
    HEADER_NUMBER = 1, /* of a group's resource and a batch's scope */
    SCHEMA_URL_NUMBER = 3,
    OLD_BATCH_NUMBER = 1000, /* instrumentation_library_spans and _logs */
};

struct reader {
    enum otlp_signal signal;
    const struct otlp_visitor *visitor;
    void *context;
    struct arena arenas[LEVEL_COUNT];
    GString *pruned;
    size_t parts;
};

/* The first field of that number, or no bytes. */
static struct bytes find_field(struct bytes bytes, uint32_t number)
{
    struct cursor in = cursor_over(bytes);
    for (struct wire_field field; wire_next(&in, &field);)
        if (field.number == number)
            return field.value;
    return (struct bytes){ 0 };
}

/* A sender may fill both the old list of batches and the new, which then counts alone. */
static uint32_t child_number(struct bytes parent, enum level level)
{
    if (level == LEVEL_REQUEST)
        return 1;
    return level == LEVEL_RESOURCE && !find_field(parent, 2).at ? OLD_BATCH_NUMBER : 2;
}

/* Copies the fields that `type` lists, within the limits. */
static bool prune(struct reader *reader, const ProtobufCMessageDescriptor *type, struct bytes bytes,
                  unsigned depth)
{
    GString *out = reader->pruned;
    struct cursor in = cursor_over(bytes);
    size_t remaining = depth > 0 ? OTLP_LIST_MAX : SIZE_MAX;
    uint32_t seen = 0;
    for (struct wire_field field; remaining > 0 && wire_next(&in, &field);) {
        const ProtobufCFieldDescriptor *known =
            protobuf_c_message_descriptor_get_field(type, field.number);
        if (!known || (known->type == PROTOBUF_C_TYPE_MESSAGE && depth == OTLP_DEPTH_MAX))
            continue;
        /* protobuf-c merges the repeats of a single message, in quadratic time and memory. */
        const uint32_t bit = 1U << (known - type->fields);
        if (known->type == PROTOBUF_C_TYPE_MESSAGE && known->label != PROTOBUF_C_LABEL_REPEATED &&
            (seen & bit))
            continue;
        seen |= bit;
        remaining--;
        if (++reader->parts > OTLP_PARTS_MAX)
            return false;
        if (field.type != PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED) {
            wire_put_tag(out, field.number, field.type);
            put_bytes(out, field.value.at, field.value.size);
            continue;
        }
        const size_t start = wire_open(out, field.number);
        if (known->type == PROTOBUF_C_TYPE_STRING)
            wire_put_text(out, field.value.at, field.value.size);
        else if (known->type != PROTOBUF_C_TYPE_MESSAGE)
            put_bytes(out, field.value.at, field.value.size);
        else if (!prune(reader, known->descriptor, field.value, depth + 1))
            return false;
        wire_close(out, start);
    }
    return !in.failed;
}

static void *allocate(void *arena, size_t size)
{
    return arena_alloc(arena, size);
}

static void free_nothing(void *arena G_GNUC_UNUSED, void *memory G_GNUC_UNUSED)
{
}

/* Invalidates the level's previous message. */
static const void *unpack(struct reader *reader, enum level level, struct bytes bytes,
                          GError **error)
{
    const ProtobufCMessageDescriptor *const types[LEVEL_COUNT] = {
        [LEVEL_RESOURCE] = &otlp__resource__descriptor,
        [LEVEL_SCOPE] = &otlp__instrumentation_scope__descriptor,
        [LEVEL_RECORD] =
            reader->signal == OTLP_LOGS ? &otlp__log_record__descriptor : &otlp__span__descriptor,
    };
    ProtobufCAllocator allocator = { allocate, free_nothing, &reader->arenas[level] };
    arena_reset(&reader->arenas[level]);
    g_string_truncate(reader->pruned, 0);
    reader->parts = 0;

    const void *message = NULL;
    if (prune(reader, types[level], bytes, 0))
        message = protobuf_c_message_unpack(types[level], &allocator, reader->pruned->len,
                                            bytes_of(reader->pruned).at);
    if (!message && reader->parts > OTLP_PARTS_MAX)
        fail(error, ERROR_INPUT, "an OTLP %s with more than %d parts", types[level]->short_name,
             OTLP_PARTS_MAX);
    else if (!message)
        fail(error, ERROR_INPUT, "not an OTLP %s", types[level]->short_name);
    return message;
}

static bool layout_is_valid(struct bytes bytes, enum level level)
{
    const uint32_t child = child_number(bytes, level);
    struct cursor in = cursor_over(bytes);
    for (struct wire_field field; wire_next(&in, &field);) {
        if (field.number != child && field.number != HEADER_NUMBER)
            continue;
        if (field.type != PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED)
            return false;
        if (field.number == child && level < LEVEL_SCOPE &&
            !layout_is_valid(field.value, level + 1))
            return false;
    }
    return !in.failed;
}

static void visit_record(struct reader *reader, struct bytes bytes)
{
    g_autoptr(GError) error = NULL;
    const void *record = unpack(reader, LEVEL_RECORD, bytes, &error);
    if (!record)
        reader->visitor->unreadable(error->message, reader->context);
    else if (reader->signal == OTLP_LOGS)
        reader->visitor->log(record, reader->context);
    else
        reader->visitor->span(record, reader->context);
}

/* Whether a field is unknown, and a message rather than a number. */
static bool could_hold_records(const struct wire_field *field, enum level level)
{
    const uint32_t last_known = level == LEVEL_REQUEST ? 1 : SCHEMA_URL_NUMBER;
    return field->type == PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED && field->number > last_known &&
           (field->number != OLD_BATCH_NUMBER || level != LEVEL_RESOURCE);
}

static bool visit(struct reader *reader, struct bytes bytes, enum level level, GError **error)
{
    if (level != LEVEL_REQUEST) {
        const void *header = unpack(reader, level, find_field(bytes, HEADER_NUMBER), error);
        if (!header)
            return false;
        if (level == LEVEL_RESOURCE)
            reader->visitor->resource(header, reader->context);
        else
            reader->visitor->scope(header, reader->context);
    }
    const uint32_t child = child_number(bytes, level);
    bool unread = false;
    struct cursor in = cursor_over(bytes);
    for (struct wire_field field;
         !reader->visitor->is_stopped(reader->context) && wire_next(&in, &field);) {
        unread |= could_hold_records(&field, level);
        if (field.number != child)
            continue;
        if (level == LEVEL_SCOPE)
            visit_record(reader, field.value);
        else if (!visit(reader, field.value, level + 1, error))
            return false;
    }
    if (unread)
        reader->visitor->unreadable("the request has a part that OTLP does not have",
                                    reader->context);
    return true;
}

enum otlp_signal otlp_guess_signal(struct bytes request)
{
    struct bytes record = request;
    for (enum level level = LEVEL_REQUEST; level < LEVEL_RECORD; level++)
        record = find_field(record, child_number(record, level));

    /* A span's first field is its trace id, which is required; a log record's is a time. */
    struct cursor in = cursor_over(record);
    for (struct wire_field field; wire_next(&in, &field);)
        if (field.number == 1 && field.type == PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED)
            return OTLP_TRACES;
    return OTLP_LOGS;
}

bool otlp_decode(struct bytes request, enum otlp_signal signal, const struct otlp_visitor *visitor,
                 void *context, GError **error)
{
    if (!layout_is_valid(request, LEVEL_REQUEST))
        return fail(error, ERROR_INPUT, "not an OTLP protobuf request, or one that was cut short");
    g_autoptr(GString) pruned = g_string_new(NULL);
    struct reader reader = { signal, visitor, context, .pruned = pruned };
    const bool done = visit(&reader, request, LEVEL_REQUEST, error);
    for (enum level level = LEVEL_REQUEST; level < LEVEL_COUNT; level++)
        arena_clear(&reader.arenas[level]);
    return done;
}
