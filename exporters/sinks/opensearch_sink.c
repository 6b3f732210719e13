/* The sink for OpenSearch and Elasticsearch, through the bulk API. */
#include "exporters/sinks/opensearch_sink.h"

#include "base/json/json_writer.h"
#include "base/text.h"
#include "event/event_order.h"
#include "exporters/index_setup.h"
#include "exporters/ocsf.h"
#include "exporters/sinks/sink.h"
#include "query/cluster/ocsf_read.h"

#include <inttypes.h>

#define BULK_PATH "/%s/_bulk?filter_path=error,items.*.status,items.*.error"
#define LOOKUP_PATH "/%s/_search?filter_path=hits.hits._id,hits.hits._source"

enum {
    COPIES_MAX = 1024,
    ID_SUFFIX_BYTES = 1 + 2 * HASH_SIZE,
};

typedef struct bulk_sink {
    struct opensearch *cluster;
    json_t *settings; /* of a new index */
    struct index_facts index;
    bool is_past_short_ids; /* records come in order, and one batch had none */
} BulkSink;

/* An item's bytes are its id, a NUL, and its document. */
static const char *id_of(const struct sink_item *item)
{
    return (const char *)item->bytes.at;
}

static const char *document_of(const struct sink_item *item)
{
    return id_of(item) + strlen(id_of(item)) + 1;
}

static char *document_id(const char *origin, const char *prefix, uint64_t number,
                         const struct hash *hash)
{
    GString *id = g_string_new(NULL);
    g_string_printf(id, "%s:%s%" PRIu64 ":", origin, prefix, number);
    put_hex(id, hash->bytes, HASH_SIZE);
    return g_string_free(id, false);
}

char *record_document_id(const char *origin, uint64_t index, const struct hash *leaf)
{
    return document_id(origin, "", index, leaf);
}

char *checkpoint_document_id(const char *origin, uint64_t size, const struct hash *root)
{
    return document_id(origin, "checkpoint-", size, root);
}

static struct bytes short_id(const char *id)
{
    return (struct bytes){ (const uint8_t *)id, strlen(id) - ID_SUFFIX_BYTES };
}

bool document_id_matches(const char *actual, const char *id)
{
    return g_str_equal(actual, id) || text_is(short_id(id), actual);
}

static void close_bulk(void *state)
{
    struct bulk_sink *sink = state;
    opensearch_free(sink->cluster);
    json_decref(sink->settings);
    g_free(sink);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(BulkSink, close_bulk)

static bool read_setting(struct bulk_sink *sink, const struct sink_settings *settings,
                         const char *option, unsigned least, GError **error)
{
    const char *text = sink_option(settings, option, NULL);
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
    if (!sink->cluster || !read_setting(sink, settings, "shards", 1, error) ||
        !read_setting(sink, settings, "replicas", 0, error))
        return NULL;
    if (strpbrk(opensearch_index(sink->cluster), "*,")) {
        fail(error, ERROR_USAGE, "records go to one index, so its name can hold no * or comma");
        return NULL;
    }
    return g_steal_pointer(&sink);
}

static void encode_record(void *sink G_GNUC_UNUSED, GString *out, const struct outgoing *record)
{
    g_autofree char *id = record_document_id(record->hashes->origin, event_index(record->stored),
                                             &record->hashes->leaf);
    g_string_append_len(out, id, (gssize)strlen(id) + 1);
    ocsf_append(out, record);
    g_string_truncate(out, out->len - 1); /* reopens the document */
    write_text(out, INDEXED_COUNTER_KEY, event_counter(record->stored));
    put_u8(out, '}');
}

static void encode_checkpoint(void *sink G_GNUC_UNUSED, GString *out,
                              const struct outgoing_checkpoint *checkpoint)
{
    g_autofree char *id =
        checkpoint_document_id(checkpoint->origin, checkpoint->size, &checkpoint->root);
    g_string_append_len(out, id, (gssize)strlen(id) + 1);
    ocsf_append_checkpoint(out, checkpoint);
}

static bool fail_reply(const struct bulk_sink *sink, const struct client_reply *reply,
                       const json_t *answer, struct attempt *attempt, GError **error)
{
    attempt->retry_after = reply->retry_after;
    g_autofree char *cause = opensearch_describe(sink->cluster, reply->status, answer);
    return fail(error, ERROR_FAILED, "%s", cause);
}

static char *make_lookup(const struct sink_item *items, size_t count)
{
    json_t *ids = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(ids, json_stringn(id_of(&items[i]), short_id(id_of(&items[i])).size));
    g_autoptr(json_t) search = json_pack("{si s[s] s{s{so}}}", "size", (int)count, "_source",
                                         "unmapped.leaf", "query", "ids", "values", ids);
    return json_dumps(search, JSON_COMPACT);
}

/* Adds to `found`, as keys, the ids of the records that the index holds under their short ids. An
 * account that may not search finds none, and may then store a record twice. */
static bool find_short_ids(struct bulk_sink *sink, const struct sink_item *items, size_t count,
                           json_t *found, struct attempt *attempt, GError **error)
{
    if (!sink->index.may_have_short_ids || (sink->is_past_short_ids && !items->is_revision))
        return true;
    g_autofree char *path = g_strdup_printf(LOOKUP_PATH, opensearch_index(sink->cluster));
    g_autofree char *search = make_lookup(items, count);
    struct client_reply reply;
    g_autoptr(json_t) answer = opensearch_send(
        sink->cluster, (struct opensearch_request){ "POST", path, text_of(search) }, &reply, error);
    if (!answer)
        return false;
    if (reply.status != HTTP_OK && reply.status != HTTP_FORBIDDEN)
        return fail_reply(sink, &reply, answer, attempt, error);
    const json_t *hits = json_object_get(json_object_get(answer, "hits"), "hits");
    for (size_t i = 0; i < json_array_size(hits); i++) {
        const json_t *hit = json_array_get(hits, i);
        const json_t *unmapped = json_object_get(json_object_get(hit, "_source"), "unmapped");
        g_autofree char *id =
            g_strjoin(":", json_text_at(hit, "_id"), json_text_at(unmapped, "leaf"), NULL);
        json_object_set_new(found, id, json_true());
    }
    sink->is_past_short_ids |= count > 1 && !items->is_revision && json_array_size(hits) == 0;
    return true;
}

static bool is_replacement(const struct sink_item *item)
{
    return item->is_revision || item->is_duplicate;
}

static void append_item(GString *body, const struct sink_item *item, bool has_short_id,
                        bool is_data_stream)
{
    g_string_append(body, is_replacement(item) ? "{\"index\":{" : "{\"create\":{");
    write_member(body, text_of("_id"), has_short_id ? short_id(id_of(item)) : text_of(id_of(item)));
    g_string_append(body, "}}\n{");
    const char *members = document_of(item) + 1;
    /* A data stream needs this. An event's first member is its time. */
    if (is_data_stream) {
        const char *time = strchr(members, ':');
        g_string_append_printf(body, "\"@timestamp\"%.*s,", (int)strcspn(time, ","), time);
    }
    put_bytes(body, members, strlen(members));
    put_u8(body, '\n');
}

/* A closed index, a missing pipeline and an alias without a write index are 400 too. */
static enum delivery_status delivery_status_of(unsigned status)
{
    if (status / 100 == 2 || status == HTTP_CONFLICT)
        return DELIVERY_ACCEPTED;
    return status == HTTP_BAD_REQUEST ? DELIVERY_DOUBTED : DELIVERY_PENDING;
}

/* Sets the item's delivery status. Returns why it is still pending, or NULL. */
static char *read_item(const struct bulk_sink *sink, const json_t *operation,
                       struct sink_item *item)
{
    const json_t *result = json_object_get(operation, is_replacement(item) ? "index" : "create");
    const unsigned status = (unsigned)json_integer_value(json_object_get(result, "status"));
    /* An earlier run wrote this document and ended before saving its cursor. No revision will be
     * sent for it, so the next attempt replaces it. */
    if (status == HTTP_CONFLICT && item->is_revisable && !is_replacement(item) &&
        !sink->index.is_data_stream) {
        item->is_duplicate = true;
        return NULL;
    }
    /* An account that may only create documents must not be stopped by a replacement. */
    if (is_replacement(item) && status == HTTP_FORBIDDEN)
        item->delivery = item->is_duplicate ? DELIVERY_ACCEPTED : DELIVERY_REFUSED;
    else
        item->delivery = delivery_status_of(status);
    if (item->delivery == DELIVERY_ACCEPTED)
        return NULL;
    char *cause = opensearch_describe(sink->cluster, status, result);
    if (item->delivery != DELIVERY_PENDING)
        item->refusal = g_steal_pointer(&cause);
    return cause;
}

static bool read_items(const struct bulk_sink *sink, const json_t *results, struct sink_item *items,
                       size_t count, GError **error)
{
    if (json_array_size(results) != count)
        return fail(error, ERROR_FAILED, "the answer has results for %zu of %zu documents",
                    json_array_size(results), count);
    g_autofree char *cause = NULL;
    for (size_t i = 0; i < count; i++) {
        g_autofree char *own = read_item(sink, json_array_get(results, i), &items[i]);
        if (!cause)
            cause = g_steal_pointer(&own);
    }
    return !cause || fail(error, ERROR_FAILED, "%s", cause);
}

static bool refuse_revisions(struct sink_item *items, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        items[i].delivery = DELIVERY_REFUSED;
        items[i].refusal = g_strdup("a data stream replaces no document");
    }
    return true;
}

static bool deliver_bulk(void *state, struct sink_item *items, size_t count,
                         struct attempt *attempt, GError **error)
{
    struct bulk_sink *sink = state;
    g_autoptr(json_t) short_ids = json_object();
    /* Each time, since a bulk request would make a deleted index again with a guessed mapping. */
    if (!index_prepare(sink->cluster, sink->settings, &sink->index, error) ||
        !find_short_ids(sink, items, count, short_ids, attempt, error))
        return false;
    if (sink->index.is_data_stream && items->is_revision)
        return refuse_revisions(items, count);
    g_autoptr(GString) body = g_string_new(NULL);
    for (size_t i = 0; i < count; i++)
        append_item(body, &items[i], json_object_get(short_ids, id_of(&items[i])) != NULL,
                    sink->index.is_data_stream);
    g_autofree char *path = g_strdup_printf(BULK_PATH, opensearch_index(sink->cluster));
    struct client_reply reply;
    g_autoptr(json_t) answer = opensearch_send(
        sink->cluster, (struct opensearch_request){ "POST", path, bytes_of(body) }, &reply, error);
    if (answer && reply.status / 100 == 2)
        return read_items(sink, json_object_get(answer, "items"), items, count, error);
    attempt->fault = answer ? sink_fault_of_status(reply.status) : FAULT_UNEXPLAINED;
    return answer && fail_reply(sink, &reply, answer, attempt, error);
}

/* A data stream replaces no document. Until its first answer, that is not known. */
static bool takes_revisions(const void *state)
{
    const struct bulk_sink *sink = state;
    return !sink->index.is_data_stream;
}

const struct sink_type opensearch_sink = {
    .schemes = { "opensearch+http", "opensearch+https", "elasticsearch+http",
                 "elasticsearch+https" },
    .options = { "shards", "replicas" },
    .secret_variable = OPENSEARCH_SECRET_VARIABLE,
    .is_http = true,
    .open = open_bulk,
    .close = close_bulk,
    .encode = encode_record,
    .encode_checkpoint = encode_checkpoint,
    .takes_revisions = takes_revisions,
    .deliver = deliver_bulk,
};
