/* The sink for OpenSearch and Elasticsearch, through the bulk API. */
#include "exporters/sinks/opensearch_sink.h"

#include "base/json/json_writer.h"
#include "exporters/index_template.h"
#include "exporters/ocsf.h"
#include "exporters/sinks/sink.h"

#define BULK_PATH                                                                                \
    "/%s/"                                                                                       \
    "_bulk?filter_path=error.type,error.reason,items.*.status,items.*.error.type,items.*.error." \
    "reason"

/* How an action line begins. */
#define CREATE "{\"create\":"
#define REPLACE "{\"index\":"

enum {
    HTTP_BAD_REQUEST = 400,
    HTTP_FORBIDDEN = 403,
    HTTP_CONFLICT = 409,
    HTTP_TOO_LARGE = 413,
    COPIES_MAX = 1024,
    REASON_SHOWN = 300,
};

typedef struct bulk_sink {
    struct opensearch *cluster;
    json_t *settings; /* of a new index */
    bool prepared;    /* the index had our mapping, and nothing has failed since */
} BulkSink;

static void close_bulk(void *state)
{
    struct bulk_sink *sink = state;
    opensearch_free(sink->cluster);
    json_decref(sink->settings);
    g_free(sink);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(BulkSink, close_bulk)

static bool read_setting(struct bulk_sink *sink, GHashTable *options, const char *option,
                         unsigned least, GError **error)
{
    const char *text = g_hash_table_lookup(options, option);
    guint64 number = 0;
    if (!text)
        return true;
    if (!g_ascii_string_to_unsigned(text, 10, least, COPIES_MAX, &number, NULL))
        return fail(error, ERROR_USAGE, "%s must be a number from %u to %d", option, least,
                    COPIES_MAX);
    g_autofree char *name = g_strconcat("number_of_", option, NULL);
    json_object_set_new(sink->settings, name, json_integer((json_int_t)number));
    return true;
}

static void *open_bulk(const struct sink_settings *settings, GError **error)
{
    g_autoptr(BulkSink) sink = g_new0(struct bulk_sink, 1);
    g_autofree char *url = g_uri_to_string(settings->url);
    sink->settings = json_object();
    sink->cluster = opensearch_new(url, settings->secret, &settings->connection, error);
    if (!sink->cluster || !read_setting(sink, settings->options, "shards", 1, error) ||
        !read_setting(sink, settings->options, "replicas", 0, error))
        return NULL;
    if (strpbrk(opensearch_index(sink->cluster), "*,")) {
        fail(error, ERROR_USAGE, "records go to one index, so its name can hold no * or comma");
        return NULL;
    }
    return g_steal_pointer(&sink);
}

static void append_action(GString *out, const char *action, const char *id)
{
    g_string_append_printf(out, "%s{", action);
    write_text(out, "_id", id);
    g_string_append(out, "}}\n");
}

static void encode_record(void *sink G_GNUC_UNUSED, GString *out, const struct outgoing *record)
{
    g_autofree char *id =
        g_strdup_printf(RECORD_DOCUMENT_ID, record->hashes->origin, event_index(record->stored));
    append_action(out, record->revision ? REPLACE : CREATE, id);
    ocsf_append(out, record);
    put_u8(out, '\n');
}

static void encode_checkpoint(void *sink G_GNUC_UNUSED, GString *out,
                              const struct outgoing_checkpoint *checkpoint)
{
    g_autofree char *id =
        g_strdup_printf(CHECKPOINT_DOCUMENT_ID, checkpoint->origin, checkpoint->size);
    append_action(out, CREATE, id);
    ocsf_append_checkpoint(out, checkpoint);
    put_u8(out, '\n');
}

/* `result` is a whole answer, or one item's. */
static const char *error_part(const json_t *result, const char *part)
{
    const char *text = json_text_at(json_object_get(result, "error"), part);
    return text ? text : "";
}

static char *describe(json_int_t status, const json_t *result)
{
    const char *type = error_part(result, "type");
    if (!type[0])
        return g_strdup_printf("HTTP %" JSON_INTEGER_FORMAT, status);
    g_autofree char *text = g_strdup_printf("HTTP %" JSON_INTEGER_FORMAT ": %s: %s", status, type,
                                            error_part(result, "reason"));
    return g_utf8_make_valid(text, (gssize)MIN(strlen(text), REASON_SHOWN));
}

/* A closed index, a missing pipeline and an alias without a write index are 400 too, and those are
 * not the document's fault. */
static enum delivery_status delivery_status_of(json_int_t status, const json_t *result)
{
    static const char *const bad_document[] = { "mapper_parsing_exception",
                                                "document_parsing_exception",
                                                "strict_dynamic_mapping_exception", NULL };
    if (status / 100 == 2 || status == HTTP_CONFLICT)
        return DELIVERY_ACCEPTED;
    if (status == HTTP_BAD_REQUEST && g_strv_contains(bad_document, error_part(result, "type")))
        return DELIVERY_REFUSED;
    return DELIVERY_PENDING;
}

/* Sets the item's delivery status. Returns why it is still pending, or NULL. */
static char *read_item(const json_t *operation, struct sink_item *item)
{
    const json_t *replaced = json_object_get(operation, "index");
    const json_t *result = replaced ? replaced : json_object_get(operation, "create");
    const json_int_t status = json_integer_value(json_object_get(result, "status"));
    /* An earlier run wrote this document and ended before saving its cursor. No revision will be
     * sent for it, so the next attempt replaces it. */
    if (!replaced && status == HTTP_CONFLICT && item->is_revisable && !item->is_duplicate) {
        item->is_duplicate = true;
        return NULL;
    }
    /* An account that may only create documents must not be stopped by a replacement. */
    if (replaced && status == HTTP_FORBIDDEN)
        item->delivery = item->is_duplicate ? DELIVERY_ACCEPTED : DELIVERY_REFUSED;
    else
        item->delivery = delivery_status_of(status, result);
    if (item->delivery == DELIVERY_REFUSED)
        item->refusal = describe(status, result);
    return item->delivery == DELIVERY_PENDING ? describe(status, result) : NULL;
}

static bool read_items(const json_t *results, struct sink_item *items, size_t count, GError **error)
{
    if (json_array_size(results) != count)
        return fail(error, ERROR_FAILED, "the answer has results for %zu of %zu documents",
                    json_array_size(results), count);
    g_autofree char *cause = NULL;
    for (size_t i = 0; i < count; i++) {
        g_autofree char *own = read_item(json_array_get(results, i), &items[i]);
        if (!cause)
            cause = g_steal_pointer(&own);
    }
    return !cause || fail(error, ERROR_FAILED, "%s", cause);
}

static void append_sink_item(GString *body, const struct sink_item *item)
{
    const size_t skipped = item->is_duplicate ? strlen(CREATE) : 0;
    if (item->is_duplicate)
        g_string_append(body, REPLACE);
    put_bytes(body, item->bytes.at + skipped, item->bytes.size - skipped);
}

static bool post_bulk(struct opensearch *cluster, struct sink_item *items, size_t count,
                      struct attempt *attempt, GError **error)
{
    g_autoptr(GString) body = g_string_new(NULL);
    for (size_t i = 0; i < count; i++)
        append_sink_item(body, &items[i]);
    g_autofree char *path = g_strdup_printf(BULK_PATH, opensearch_index(cluster));
    struct client_reply reply;
    if (!opensearch_send(cluster, "POST", path, bytes_of(body), &reply, error))
        return false;

    attempt->retry_after = reply.retry_after;
    attempt->split = reply.status == HTTP_TOO_LARGE;
    g_autoptr(json_t) answer = json_loadb((const char *)reply.body.at, reply.body.size, 0, NULL);
    if (reply.status / 100 == 2)
        return read_items(json_object_get(answer, "items"), items, count, error);
    g_autofree char *cause = describe(reply.status, answer);
    return fail(error, ERROR_FAILED, "%s", cause);
}

static bool deliver_bulk(void *state, struct sink_item *items, size_t count,
                         struct attempt *attempt, GError **error)
{
    struct bulk_sink *sink = state;
    if (!sink->prepared && !index_prepare(sink->cluster, sink->settings, error))
        return false;
    sink->prepared = post_bulk(sink->cluster, items, count, attempt, error);
    return sink->prepared;
}

const struct sink_type opensearch_sink = {
    .schemes = { "opensearch+http", "opensearch+https", "elasticsearch+http",
                 "elasticsearch+https" },
    .options = { "shards", "replicas" },
    .secret_variable = OPENSEARCH_SECRET_VARIABLE,
    .open = open_bulk,
    .close = close_bulk,
    .encode = encode_record,
    .encode_checkpoint = encode_checkpoint,
    .deliver = deliver_bulk,
};
