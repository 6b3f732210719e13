/* The client spans of HTTP and of databases, by the current semantic conventions and the old. */
#include "collector/sources/http_fields.h"
#include "collector/sources/otlp/db_verbs.h"
#include "collector/sources/otlp/otlp_record.h"

static struct bytes http_method(const struct otlp_record *record)
{
    const struct bytes method = OTLP_FIRST(record, "http.request.method", "http.method");
    return text_is(method, "_OTHER") ? otlp_text(record, "http.request.method_original") : method;
}

/* A request to a forward proxy has a whole URL as its path, and instrumentations then report
 * http://PROXY:3128http://HOST/PATH. No real URL has such a port. */
static struct bytes without_proxy(struct bytes url)
{
    struct bytes rest = url;
    text_take_until(&rest, "://");
    struct bytes authority = text_take_until(&rest, "://");
    if (rest.size == 0 || text_find(authority, "/") || text_find(authority, "?") ||
        text_find(authority, "#") || !text_find(authority, ":"))
        return url;
    struct bytes scheme = text_after_last(authority, ":");
    const size_t with_port = scheme.size;
    while (scheme.size > 0 && g_ascii_isdigit(scheme.at[0]))
        scheme = (struct bytes){ scheme.at + 1, scheme.size - 1 };
    if (scheme.size == with_port || !(text_is(scheme, "http") || text_is(scheme, "https")))
        return url;
    return (struct bytes){ scheme.at, (size_t)(url.at + url.size - scheme.at) };
}

static struct bytes full_url(const struct otlp_record *record)
{
    const struct bytes url = OTLP_FIRST(record, "url.full", "http.url");
    return text_find(url, "://") && !text_starts(url, "/") ? without_proxy(url) : text_of(NULL);
}

static struct bytes database_system(const struct otlp_record *record)
{
    return OTLP_FIRST(record, "db.system.name", "db.system");
}

bool otlp_is_request(const struct otlp_record *record)
{
    const int32_t kind = record->span->kind;
    if (kind == SPAN_KIND_CLIENT)
        return database_system(record).size > 0 || full_url(record).size > 0 ||
               OTLP_FIRST(record, "http.request.method", "http.method").size > 0;
    if (kind == SPAN_KIND_UNSPECIFIED)
        return database_system(record).size > 0 || full_url(record).size > 0;
    /* What an SDK gives a span whose author chose no kind. */
    return kind == SPAN_KIND_INTERNAL && full_url(record).size > 0 && http_method(record).size > 0;
}

static struct bytes peer_host(const struct otlp_record *record)
{
    return bracketed_host(record->emitter, OTLP_FIRST(record, "server.address", "net.peer.name",
                                                      "network.peer.address", "net.peer.ip"));
}

static struct bytes url_from_parts(const struct otlp_record *record)
{
    struct emitter *emitter = record->emitter;
    struct bytes host = otlp_text(record, "http.host");
    const struct bytes port = OTLP_FIRST(record, "server.port", "net.peer.port");
    if (host.size == 0 && peer_host(record).size > 0)
        host = EMITTER_JOIN(emitter, ":", peer_host(record), port);
    const struct bytes scheme = text_or(OTLP_FIRST(record, "url.scheme", "http.scheme"),
                                        text_of(text_is(port, "443") ? "https" : "http"));
    const struct bytes path = OTLP_FIRST(record, "url.path", "http.target");
    if (host.size == 0)
        return host;
    return EMITTER_JOIN(emitter, "", scheme, text_of("://"), host,
                        text_starts(path, "/") ? path : text_of(NULL));
}

/* A header's attribute is a list. */
static void set_size(const struct otlp_record *record, enum field_id id, struct bytes stated,
                     const char *header)
{
    if (stated.size > 0)
        emitter_set(record->emitter, id, stated);
    else
        emitter_set_node(record->emitter, id, otlp_json(record, header));
}

/* A request that was aborted, as at a proxy's refusal to tunnel, may end with no error either. */
static enum outcome unanswered_outcome(const struct otlp_record *record)
{
    const enum outcome outcome = otlp_error_outcome(record);
    const bool is_ok = record->span->status && record->span->status->code == SPAN_STATUS_OK;
    return outcome == OUTCOME_SUCCESS && !is_ok ? OUTCOME_UNKNOWN : outcome;
}

static void describe_http(const struct otlp_record *record)
{
    struct emitter *emitter = record->emitter;
    const struct bytes url = full_url(record);
    const enum outcome answered =
        outcome_of_http_status(OTLP_FIRST(record, "http.response.status_code", "http.status_code"));
    emitter_set(emitter, FIELD_OPERATION, http_method(record));
    emitter_set_number(emitter, FIELD_EFFECT, effect_of_http_method(http_method(record)));
    emitter_set(emitter, FIELD_RESOURCE, url.size > 0 ? url : url_from_parts(record));
    /* A server that answered 200 has done the work, even if the client then gave up. */
    emitter_set_number(emitter, FIELD_OUTCOME, answered ? answered : unanswered_outcome(record));
    set_size(record, FIELD_BYTES_OUT,
             OTLP_FIRST(record, "http.request.body.size", "http.request_content_length",
                        "http.request_content_length_uncompressed", "http.request.size"),
             "http.request.header.content-length");
    set_size(record, FIELD_BYTES_IN,
             OTLP_FIRST(record, "http.response.body.size", "http.response_content_length",
                        "http.response_content_length_uncompressed", "http.response.size"),
             "http.response.header.content-length");
}

/* SYSTEM://HOST/DATABASE/TABLE */
static struct bytes database_uri(const struct otlp_record *record)
{
    struct emitter *emitter = record->emitter;
    const struct bytes system = database_system(record);
    char *scheme =
        g_strdelimit(arena_copy(emitter_arena(emitter), system.at, system.size), "_", '-');
    struct bytes database = OTLP_FIRST(record, "db.namespace", "db.name");
    if (text_starts(database, "/"))
        text_take_until(&database, "/");
    const struct bytes path =
        EMITTER_JOIN(emitter, "/", database,
                     OTLP_FIRST(record, "db.collection.name", "db.sql.table",
                                "db.mongodb.collection", "db.cassandra.table"));
    return EMITTER_JOIN(emitter, "", text_of(scheme), text_of("://"), peer_host(record),
                        text_of("/"), path);
}

static void describe_database(const struct otlp_record *record)
{
    struct emitter *emitter = record->emitter;
    const struct db_verb verb = db_verb_find(
        database_system(record), OTLP_FIRST(record, "db.operation.name", "db.operation"),
        OTLP_FIRST(record, "db.query.text", "db.statement"));
    emitter_set(emitter, FIELD_OPERATION, text_of(verb.name));
    emitter_set_number(emitter, FIELD_EFFECT, verb.effect);
    if (!verb.name && g_str_has_suffix(record->span->name, ".connect"))
        emitter_set_number(emitter, FIELD_EFFECT, EFFECT_CONNECT);
    emitter_set(emitter, FIELD_RESOURCE, database_uri(record));
    emitter_set_number(emitter, FIELD_OUTCOME, otlp_error_outcome(record));
    OTLP_SET(record, FIELD_RECORDS, "db.response.returned_rows");
}

void otlp_describe_request(const struct otlp_record *record)
{
    if (database_system(record).size > 0)
        describe_database(record);
    else
        describe_http(record);
}
