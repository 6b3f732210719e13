#include "exporters/otlp.h"

#include "base/version.h"
#include "net/otlp/otlp.pb-c.h"
#include "net/otlp/otlp_wire.h"
#include "query/cluster/ocsf_read.h"

#include <openssl/crypto.h>

enum {
    SEVERITY_INFO = 9,
    SEVERITY_WARN = 13,
    TRACE_ID_SIZE = 16,
    SPAN_ID_SIZE = 8,
    LOG_RECORDS_FIELD = 2, /* of ScopeLogs */
};

/* A message under construction. Its parts are blocks of one pool; its texts may be borrowed. */
struct draft {
    GPtrArray *pool;
    GPtrArray *attributes;
};

static struct draft draft_new(void)
{
    return (struct draft){ g_ptr_array_new_with_free_func(g_free), g_ptr_array_new() };
}

static void draft_clear(struct draft *draft)
{
    g_ptr_array_unref(draft->pool);
    g_ptr_array_unref(draft->attributes);
}

static void *own(struct draft *draft, void *block)
{
    g_ptr_array_add(draft->pool, block);
    return block;
}

#define PART(draft, type, ...) own(draft, g_memdup2(&(type)__VA_ARGS__, sizeof(type)))

static Otlp__AnyValue *new_value(struct draft *draft, Otlp__AnyValue__ValueCase type)
{
    Otlp__AnyValue *value = own(draft, g_new(Otlp__AnyValue, 1));
    otlp__any_value__init(value);
    value->value_case = type;
    return value;
}

static Otlp__AnyValue *text_value(struct draft *draft, const char *text)
{
    Otlp__AnyValue *value = new_value(draft, OTLP__ANY_VALUE__VALUE_STRING_VALUE);
    value->string_value = (char *)text;
    return value;
}

static Otlp__AnyValue *number_value(struct draft *draft, int64_t number)
{
    Otlp__AnyValue *value = new_value(draft, OTLP__ANY_VALUE__VALUE_INT_VALUE);
    value->int_value = number;
    return value;
}

static Otlp__AnyValue *hash_value(struct draft *draft, const struct hash *hash)
{
    GString *hex = g_string_new(NULL);
    put_hex(hex, hash->bytes, HASH_SIZE);
    return text_value(draft, own(draft, g_string_free(hex, FALSE)));
}

/* Takes over the array of values. */
static Otlp__AnyValue *array_value(struct draft *draft, GPtrArray *items)
{
    Otlp__AnyValue *value = new_value(draft, OTLP__ANY_VALUE__VALUE_ARRAY_VALUE);
    value->array_value = PART(draft, Otlp__ArrayValue, OTLP__ARRAY_VALUE__INIT);
    value->array_value->n_values = items->len;
    value->array_value->values = own(draft, g_ptr_array_free(items, FALSE));
    return value;
}

static Otlp__KeyValue *new_pair(struct draft *draft, const char *key, Otlp__AnyValue *value)
{
    Otlp__KeyValue *pair = PART(draft, Otlp__KeyValue, OTLP__KEY_VALUE__INIT);
    pair->key = (char *)key;
    pair->value = value;
    return pair;
}

/* A map, so that a name that an agent chose never becomes an attribute's name. */
static Otlp__AnyValue *attrs_value(struct draft *draft, const struct event *record,
                                   enum field_id id)
{
    GPtrArray *pairs = g_ptr_array_new();
    for (const char *item = NULL; (item = event_next_item(record, id, item));) {
        const char *name = item;
        item = event_next_item(record, id, name);
        g_ptr_array_add(pairs, new_pair(draft, name, text_value(draft, item)));
    }
    Otlp__AnyValue *value = new_value(draft, OTLP__ANY_VALUE__VALUE_KVLIST_VALUE);
    value->kvlist_value = PART(draft, Otlp__KeyValueList, OTLP__KEY_VALUE_LIST__INIT);
    value->kvlist_value->n_values = pairs->len;
    value->kvlist_value->values = own(draft, g_ptr_array_free(pairs, FALSE));
    return value;
}

static Otlp__AnyValue *field_value(struct draft *draft, const struct event *record,
                                   enum field_id id)
{
    if (fields[id].type == TYPE_ENUM)
        return text_value(draft, event_choice(record, id));
    if (field_is_number(id))
        return number_value(draft, event_number(record, id));
    if (fields[id].type == TYPE_TEXT)
        return text_value(draft, event_text(record, id));
    if (fields[id].type == TYPE_ATTRS)
        return attrs_value(draft, record, id);
    GPtrArray *items = g_ptr_array_new();
    FOR_EACH_ITEM(item, record, id)
        g_ptr_array_add(items, text_value(draft, item));
    return array_value(draft, items);
}

static void add(struct draft *draft, const char *key, Otlp__AnyValue *value)
{
    g_ptr_array_add(draft->attributes, new_pair(draft, key, value));
}

static void add_text(struct draft *draft, const char *key, const char *text)
{
    if (text)
        add(draft, key, text_value(draft, text));
}

static const char *prefixed(struct draft *draft, const char *name)
{
    return own(draft, g_strconcat("aalog.", name, NULL));
}

static void add_fields(struct draft *draft, const struct outgoing *record)
{
    const struct event *attributed = record->attributed;
    FOR_EACH_FIELD(id, attributed->present)
        add(draft, prefixed(draft, fields[id].name), field_value(draft, attributed, id));

    /* These two let the stored record be rebuilt. */
    GPtrArray *names = g_ptr_array_new();
    FOR_EACH_FIELD(id, attributed->present & ~record->stored->present)
        g_ptr_array_add(names, text_value(draft, fields[id].name));
    add(draft, "aalog.attributed", array_value(draft, names));
    FOR_EACH_FIELD(id, outgoing_replaced_fields(record))
        add(draft, prefixed(draft, stored_key(id).text), field_value(draft, record->stored, id));
    if (record->revision)
        add(draft, "aalog.revision", number_value(draft, (int64_t)record->revision));

    add_text(draft, "aalog.origin", record->seal->origin);
    add(draft, "aalog.leaf", hash_value(draft, &record->seal->leaf));
    add(draft, "aalog.chain", hash_value(draft, &record->seal->chain));
}

static void add_conventions(struct draft *draft, const struct event *record)
{
    add_text(draft, "user.id", event_text(record, FIELD_PRINCIPAL));
    add_text(draft, "gen_ai.agent.id", event_text(record, FIELD_ACTOR));
    add_text(draft, "gen_ai.conversation.id", event_text(record, FIELD_TASK));
    /* Other components see the same call; a model only claims it. */
    if (event_kind(record) != KIND_ACTION || event_component(record) != COMPONENT_HARNESS)
        return;
    add_text(draft, "gen_ai.operation.name", "execute_tool");
    add_text(draft, "gen_ai.tool.name", event_text(record, FIELD_OPERATION));
    add_text(draft, "gen_ai.tool.call.id", event_text(record, FIELD_REQUEST));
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

static bool is_warning(const struct event *record)
{
    return event_component(record) != COMPONENT_MODEL &&
           (event_kind(record) == KIND_GAP || event_kind(record) == KIND_LOG_REJECT ||
            event_is_denied(record));
}

/* Names the log record, packs it and clears the draft. */
static void finish(GString *out, struct draft *draft, Otlp__LogRecord *log, const char *name,
                   bool warning)
{
    log->event_name = (char *)prefixed(draft, name);
    log->body = text_value(draft, log->event_name);
    log->severity_number = warning ? SEVERITY_WARN : SEVERITY_INFO;
    log->severity_text = (char *)(warning ? "WARN" : "INFO");
    log->n_attributes = draft->attributes->len;
    log->attributes = (Otlp__KeyValue **)draft->attributes->pdata;
    wire_put_message(out, &log->base);
    draft_clear(draft);
}

void otlp_append(GString *out, const struct outgoing *record)
{
    const struct event *event = record->attributed;
    struct draft draft = draft_new();
    add_fields(&draft, record);
    add_conventions(&draft, event);

    uint8_t trace[TRACE_ID_SIZE];
    uint8_t span[SPAN_ID_SIZE];
    Otlp__LogRecord log = OTLP__LOG_RECORD__INIT;
    log.time_unix_nano = nanoseconds(event_time(event));
    log.observed_time_unix_nano = nanoseconds(event_number(event, FIELD_RECEIVED));
    log.trace_id = trace_context_id(event_text(event, FIELD_TRACE_ID), trace, sizeof trace);
    if (log.trace_id.len > 0)
        log.span_id = trace_context_id(event_text(event, FIELD_SPAN_ID), span, sizeof span);
    finish(out, &draft, &log, event_choice(event, FIELD_KIND), is_warning(event));
}

void otlp_append_checkpoint(GString *out, const struct outgoing_checkpoint *checkpoint)
{
    struct draft draft = draft_new();
    add_text(&draft, "aalog.origin", checkpoint->origin);
    add(&draft, "aalog.checkpoint.size", number_value(&draft, (int64_t)checkpoint->size));
    add(&draft, "aalog.checkpoint.root", hash_value(&draft, &checkpoint->root));
    add_text(&draft, "aalog.checkpoint.note", checkpoint->note);
    add_text(&draft, "aalog.checkpoint.verifier_key", checkpoint->verifier_key);

    Otlp__LogRecord log = OTLP__LOG_RECORD__INIT;
    log.time_unix_nano = log.observed_time_unix_nano = nanoseconds(checkpoint->time);
    finish(out, &draft, &log, "checkpoint", false);
}

void otlp_append_request(GString *out, const struct bytes *log_records, size_t count)
{
    struct draft draft = draft_new();
    add_text(&draft, "service.name", "aalog");
    add_text(&draft, "service.version", AALOG_VERSION);
    Otlp__Resource resource = OTLP__RESOURCE__INIT;
    resource.n_attributes = draft.attributes->len;
    resource.attributes = (Otlp__KeyValue **)draft.attributes->pdata;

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
    draft_clear(&draft);
}
