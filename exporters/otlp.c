#include "exporters/otlp.h"

#include "base/version.h"
#include "net/otlp/otlp.pb-c.h"
#include "net/otlp/otlp_wire.h"
#include "query/cluster/ocsf_read.h"

#include <openssl/crypto.h>

enum {
    TRACE_ID_SIZE = 16,
    SPAN_ID_SIZE = 8,
    LOG_RECORDS_FIELD = 2, /* of ScopeLogs */
};

/* A message under construction. Its parts are blocks of one pool; its strings may be borrowed. */
struct otlp_builder {
    GPtrArray *pool;
    GPtrArray *attributes;
};

static struct otlp_builder otlp_builder_new(void)
{
    return (struct otlp_builder){ g_ptr_array_new_with_free_func(g_free), g_ptr_array_new() };
}

static void otlp_builder_clear(struct otlp_builder *builder)
{
    g_ptr_array_unref(builder->pool);
    g_ptr_array_unref(builder->attributes);
}

static void *own(struct otlp_builder *builder, void *block)
{
    g_ptr_array_add(builder->pool, block);
    return block;
}

#define PART(builder, type, ...) own(builder, g_memdup2(&(type)__VA_ARGS__, sizeof(type)))

static Otlp__AnyValue *new_value(struct otlp_builder *builder, Otlp__AnyValue__ValueCase type)
{
    Otlp__AnyValue *value = own(builder, g_new(Otlp__AnyValue, 1));
    otlp__any_value__init(value);
    value->value_case = type;
    return value;
}

static Otlp__AnyValue *text_value(struct otlp_builder *builder, const char *text)
{
    Otlp__AnyValue *value = new_value(builder, OTLP__ANY_VALUE__VALUE_STRING_VALUE);
    value->string_value = (char *)text;
    return value;
}

static Otlp__AnyValue *number_value(struct otlp_builder *builder, int64_t number)
{
    Otlp__AnyValue *value = new_value(builder, OTLP__ANY_VALUE__VALUE_INT_VALUE);
    value->int_value = number;
    return value;
}

static Otlp__AnyValue *true_value(struct otlp_builder *builder)
{
    Otlp__AnyValue *value = new_value(builder, OTLP__ANY_VALUE__VALUE_BOOL_VALUE);
    value->bool_value = true;
    return value;
}

static Otlp__AnyValue *hash_value(struct otlp_builder *builder, const struct hash *hash)
{
    GString *hex = g_string_new(NULL);
    put_hex(hex, hash->bytes, HASH_SIZE);
    return text_value(builder, own(builder, g_string_free(hex, FALSE)));
}

/* Takes over the array of values. */
static Otlp__AnyValue *array_value(struct otlp_builder *builder, GPtrArray *items)
{
    Otlp__AnyValue *value = new_value(builder, OTLP__ANY_VALUE__VALUE_ARRAY_VALUE);
    value->array_value = PART(builder, Otlp__ArrayValue, OTLP__ARRAY_VALUE__INIT);
    value->array_value->n_values = items->len;
    value->array_value->values = own(builder, g_ptr_array_free(items, FALSE));
    return value;
}

static Otlp__KeyValue *new_pair(struct otlp_builder *builder, const char *key,
                                Otlp__AnyValue *value)
{
    Otlp__KeyValue *pair = PART(builder, Otlp__KeyValue, OTLP__KEY_VALUE__INIT);
    pair->key = (char *)key;
    pair->value = value;
    return pair;
}

/* A map, so that a name that an agent chose never becomes an attribute's name. */
static Otlp__AnyValue *attrs_value(struct otlp_builder *builder, const struct event *record,
                                   enum field_id id)
{
    GPtrArray *pairs = g_ptr_array_new();
    for (const char *item = NULL; (item = event_next_item(record, id, item));) {
        const char *name = item;
        item = event_next_item(record, id, name);
        g_ptr_array_add(pairs, new_pair(builder, name, text_value(builder, item)));
    }
    Otlp__AnyValue *value = new_value(builder, OTLP__ANY_VALUE__VALUE_KVLIST_VALUE);
    value->kvlist_value = PART(builder, Otlp__KeyValueList, OTLP__KEY_VALUE_LIST__INIT);
    value->kvlist_value->n_values = pairs->len;
    value->kvlist_value->values = own(builder, g_ptr_array_free(pairs, FALSE));
    return value;
}

static Otlp__AnyValue *field_value(struct otlp_builder *builder, const struct event *record,
                                   enum field_id id)
{
    if (fields[id].type == TYPE_ENUM)
        return text_value(builder, event_choice(record, id));
    if (field_is_number(id))
        return number_value(builder, event_number(record, id));
    if (fields[id].type == TYPE_TEXT)
        return text_value(builder, event_text(record, id));
    if (fields[id].type == TYPE_ATTRS)
        return attrs_value(builder, record, id);
    GPtrArray *items = g_ptr_array_new();
    FOR_EACH_ITEM(item, record, id)
        g_ptr_array_add(items, text_value(builder, item));
    return array_value(builder, items);
}

static void add(struct otlp_builder *builder, const char *key, Otlp__AnyValue *value)
{
    g_ptr_array_add(builder->attributes, new_pair(builder, key, value));
}

static void add_text(struct otlp_builder *builder, const char *key, const char *text)
{
    if (text)
        add(builder, key, text_value(builder, text));
}

static const char *prefixed(struct otlp_builder *builder, const char *name)
{
    return own(builder, g_strconcat("aalog.", name, NULL));
}

static void add_fields(struct otlp_builder *builder, const struct outgoing *record)
{
    const struct event *attributed = record->attributed;
    FOR_EACH_FIELD(id, attributed->present)
        add(builder, prefixed(builder, fields[id].name), field_value(builder, attributed, id));

    /* These two let the stored record be rebuilt. */
    GPtrArray *names = g_ptr_array_new();
    FOR_EACH_FIELD(id, attributed->present & ~record->stored->present)
        g_ptr_array_add(names, text_value(builder, fields[id].name));
    add(builder, "aalog.attributed", array_value(builder, names));
    FOR_EACH_FIELD(id, outgoing_replaced_fields(record))
        add(builder, prefixed(builder, stored_key(id).text),
            field_value(builder, record->stored, id));
    if (record->revision)
        add(builder, "aalog.revision", number_value(builder, (int64_t)record->revision));
    if (record->is_outside_template)
        add(builder, "aalog.outside_template", true_value(builder));

    add_text(builder, "aalog.origin", record->hashes->origin);
    add(builder, "aalog.leaf", hash_value(builder, &record->hashes->leaf));
    add(builder, "aalog.chain", hash_value(builder, &record->hashes->chain));
}

static void add_conventions(struct otlp_builder *builder, const struct event *record)
{
    add_text(builder, "user.id", event_text(record, FIELD_PRINCIPAL));
    add_text(builder, "gen_ai.agent.id", event_text(record, FIELD_ACTOR));
    add_text(builder, "gen_ai.conversation.id", event_text(record, FIELD_TASK));
    /* Other components see the same call; a model only claims it. */
    if (event_kind(record) != KIND_ACTION || event_component(record) != COMPONENT_HARNESS)
        return;
    add_text(builder, "gen_ai.operation.name", "execute_tool");
    add_text(builder, "gen_ai.tool.name", event_text(record, FIELD_OPERATION));
    add_text(builder, "gen_ai.tool.call.id", event_text(record, FIELD_REQUEST));
}

/* Empty unless the text is `size` bytes in hex, and not all zero. */
static ProtobufCBinaryData trace_context_id(const char *text, uint8_t *id, size_t size)
{
    const bool valid =
        text && strlen(text) == 2 * size && strspn(text, "0123456789abcdefABCDEF") == 2 * size &&
        strspn(text, "0") < 2 * size && OPENSSL_hexstr2buf_ex(id, size, NULL, text, '\0');
    return (ProtobufCBinaryData){ .len = valid ? size : 0, .data = id };
}

/* 0, which means unknown, for a time that OTLP cannot hold. */
static uint64_t nanoseconds(int64_t microseconds)
{
    return microseconds > 0 && microseconds <= INT64_MAX / 1000 ? (uint64_t)microseconds * 1000 : 0;
}

static const struct level {
    int number;
    const char *text;
} levels[] = {
    [SEVERITY_INFORMATIONAL] = { 9, "INFO" },
    [SEVERITY_LOW] = { 13, "WARN" },
    [SEVERITY_MEDIUM] = { 13, "WARN" },
    [SEVERITY_HIGH] = { 17, "ERROR" },
};

/* Names the log record, packs it and clears the builder. */
static void finish(GString *out, struct otlp_builder *builder, Otlp__LogRecord *log,
                   const char *name, enum severity severity)
{
    log->event_name = (char *)prefixed(builder, name);
    log->body = text_value(builder, log->event_name);
    log->severity_number = levels[severity].number;
    log->severity_text = (char *)levels[severity].text;
    log->n_attributes = builder->attributes->len;
    log->attributes = (Otlp__KeyValue **)builder->attributes->pdata;
    wire_put_message(out, &log->base);
    otlp_builder_clear(builder);
}

void otlp_append(GString *out, const struct outgoing *record)
{
    const struct event *event = record->attributed;
    struct otlp_builder builder = otlp_builder_new();
    add_fields(&builder, record);
    add_conventions(&builder, event);

    uint8_t trace[TRACE_ID_SIZE];
    uint8_t span[SPAN_ID_SIZE];
    Otlp__LogRecord log = OTLP__LOG_RECORD__INIT;
    log.time_unix_nano = nanoseconds(event_time(event));
    log.observed_time_unix_nano = nanoseconds(event_number(event, FIELD_RECEIVED));
    log.trace_id = trace_context_id(event_text(event, FIELD_TRACE_ID), trace, sizeof trace);
    if (log.trace_id.len > 0)
        log.span_id = trace_context_id(event_text(event, FIELD_SPAN_ID), span, sizeof span);
    finish(out, &builder, &log, event_choice(event, FIELD_KIND), outgoing_severity(record));
}

void otlp_append_checkpoint(GString *out, const struct outgoing_checkpoint *checkpoint)
{
    struct otlp_builder builder = otlp_builder_new();
    add_text(&builder, "aalog.origin", checkpoint->origin);
    add(&builder, "aalog.checkpoint.size", number_value(&builder, (int64_t)checkpoint->size));
    add(&builder, "aalog.checkpoint.root", hash_value(&builder, &checkpoint->root));
    add_text(&builder, "aalog.checkpoint.note", checkpoint->note);
    add_text(&builder, "aalog.checkpoint.verifier_key", checkpoint->verifier_key);

    Otlp__LogRecord log = OTLP__LOG_RECORD__INIT;
    log.time_unix_nano = log.observed_time_unix_nano = nanoseconds(checkpoint->time);
    finish(out, &builder, &log, "checkpoint", SEVERITY_INFORMATIONAL);
}

void otlp_append_request(GString *out, const struct bytes *log_records, size_t count)
{
    struct otlp_builder builder = otlp_builder_new();
    add_text(&builder, "service.name", "aalog");
    add_text(&builder, "service.version", AALOG_VERSION);
    Otlp__Resource resource = OTLP__RESOURCE__INIT;
    resource.n_attributes = builder.attributes->len;
    resource.attributes = (Otlp__KeyValue **)builder.attributes->pdata;

    /* protobuf-c copies an unknown field as it is, so the records need no second packing. */
    g_autoptr(GString) packed = g_string_new(NULL);
    for (size_t i = 0; i < count; i++) {
        if (i > 0)
            wire_put_tag(packed, LOG_RECORDS_FIELD, PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED);
        put_varint(packed, log_records[i].size);
        put_bytes(packed, log_records[i].at, log_records[i].size);
    }
    ProtobufCMessageUnknownField records = { LOG_RECORDS_FIELD,
                                             PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED, packed->len,
                                             (uint8_t *)packed->str };
    Otlp__InstrumentationScope scope = OTLP__INSTRUMENTATION_SCOPE__INIT;
    scope.name = (char *)"aalog";
    Otlp__ScopeLogs scope_logs = OTLP__SCOPE_LOGS__INIT;
    scope_logs.scope = &scope;
    scope_logs.base.n_unknown_fields = count > 0;
    scope_logs.base.unknown_fields = &records;

    Otlp__ResourceLogs resource_logs = OTLP__RESOURCE_LOGS__INIT;
    resource_logs.resource = &resource;
    resource_logs.n_scope_logs = 1;
    resource_logs.scope_logs = (Otlp__ScopeLogs *[]){ &scope_logs };
    Otlp__ExportLogsServiceRequest request = OTLP__EXPORT_LOGS_SERVICE_REQUEST__INIT;
    request.n_resource_logs = 1;
    request.resource_logs = (Otlp__ResourceLogs *[]){ &resource_logs };
    wire_put_message(out, &request.base);
    otlp_builder_clear(&builder);
}
