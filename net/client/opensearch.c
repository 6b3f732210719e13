#include "net/client/opensearch.h"

#define KEEP_ALIVE "10m"

enum {
    PAGE_HITS = 2000,
    REASON_SHOWN = 300,
};

struct opensearch {
    struct client *client;
    char *base, *index;
    char *authorization; /* the header, or NULL */
    bool is_elasticsearch;
    char *point_in_time; /* NULL until the first search */
    size_t page_hits;
};

static char *authorization_of(const char *secret)
{
    if (!secret)
        return NULL;
    if (!strchr(secret, ':'))
        return g_strconcat("Authorization: ", strchr(secret, ' ') ? "" : "Bearer ", secret, NULL);
    g_autofree char *encoded = g_base64_encode((const guchar *)secret, strlen(secret));
    return g_strconcat("Authorization: Basic ", encoded, NULL);
}

static bool split_url(struct opensearch *cluster, const char *url, GError **error)
{
    cluster->is_elasticsearch = g_str_has_prefix(url, "elasticsearch+");
    if (cluster->is_elasticsearch || g_str_has_prefix(url, "opensearch+"))
        url = strchr(url, '+') + 1;
    cluster->base = g_strndup(url, strcspn(url, "?#"));
    if (!client_check_url(cluster->base, error))
        return false;
    if (g_str_has_suffix(cluster->base, "/"))
        *strrchr(cluster->base, '/') = '\0';
    char *last = strrchr(cluster->base, '/');
    if (!last || last[-1] == '/' ||
        !g_regex_match_simple("^[a-z0-9][a-z0-9._*,-]*$", last + 1, 0, 0))
        return fail(error, ERROR_USAGE,
                    "the URL must end in the index's name, in lower case, such as /aalog");
    cluster->index = g_strdup(last + 1);
    *last = '\0';
    return true;
}

struct opensearch *opensearch_new(const char *url, const char *secret,
                                  const struct client_options *options, GError **error)
{
    g_autoptr(Opensearch) cluster = g_new0(struct opensearch, 1);
    cluster->page_hits = PAGE_HITS;
    cluster->authorization = authorization_of(secret);
    if (!split_url(cluster, url, error) || (secret && !client_check_encrypted(url, options, error)))
        return NULL;
    cluster->client = client_new(options, error);
    return cluster->client ? g_steal_pointer(&cluster) : NULL;
}

/* If this fails, the point in time expires by itself. */
static void close_point_in_time(struct opensearch *cluster)
{
    const bool elastic = cluster->is_elasticsearch;
    g_autoptr(json_t) body = elastic ? json_pack("{ss}", "id", cluster->point_in_time)
                                     : json_pack("{s[s]}", "pit_id", cluster->point_in_time);
    json_decref(opensearch_call(cluster, "DELETE", elastic ? "/_pit" : "/_search/point_in_time",
                                body, NULL));
}

void opensearch_free(struct opensearch *cluster)
{
    if (!cluster)
        return;
    if (cluster->point_in_time)
        close_point_in_time(cluster);
    client_free(cluster->client);
    g_free(cluster->base);
    g_free(cluster->index);
    g_free(cluster->authorization);
    g_free(cluster->point_in_time);
    g_free(cluster);
}

const char *opensearch_index(const struct opensearch *cluster)
{
    return cluster->index;
}

bool opensearch_send(struct opensearch *cluster, const char *method, const char *path,
                     struct bytes body, struct client_reply *reply, GError **error)
{
    const bool lines = body.size > 0 && body.at[body.size - 1] == '\n';
    g_autofree char *url = g_strconcat(cluster->base, path, NULL);
    const struct client_request request = {
        .url = url,
        .method = method,
        .headers = (const char *const[]){ lines ? "Content-Type: application/x-ndjson"
                                                : "Content-Type: application/json",
                                          cluster->authorization, NULL },
        .body = body,
    };
    return client_post(cluster->client, &request, reply, error);
}

json_t *opensearch_call(struct opensearch *cluster, const char *method, const char *path,
                        const json_t *body, GError **error)
{
    g_autofree char *text = body ? json_dumps(body, JSON_COMPACT) : NULL;
    struct client_reply reply;
    if (!opensearch_send(cluster, method, path,
                         (struct bytes){ (const uint8_t *)text, text ? strlen(text) : 0 }, &reply,
                         error)) {
        fail_within(error, "%s: ", cluster->base);
        return NULL;
    }
    g_autoptr(json_t) answer = json_loadb((const char *)reply.body.at, reply.body.size, 0, NULL);
    if (reply.status / 100 == 2 && answer)
        return g_steal_pointer(&answer);
    const char *reason = json_text_at(json_object_get(answer, "error"), "reason");
    fail(error, ERROR_FAILED, "%s: HTTP %u: %.*s", cluster->base, reply.status, REASON_SHOWN,
         reason ? reason : "not an answer of OpenSearch");
    return NULL;
}

static json_int_t shards_that(const json_t *answer, const char *what)
{
    return json_integer_value(json_object_get(json_object_get(answer, "_shards"), what));
}

static bool check_complete(const json_t *answer, GError **error)
{
    if (json_is_true(json_object_get(answer, "timed_out")))
        return fail(error, ERROR_FAILED, "the cluster gave up before it had the whole answer");
    if (shards_that(answer, "failed") > 0 ||
        shards_that(answer, "successful") < shards_that(answer, "total"))
        return fail(error, ERROR_FAILED,
                    "only %" JSON_INTEGER_FORMAT " of %" JSON_INTEGER_FORMAT
                    " shards answered, so the result would be partial",
                    shards_that(answer, "successful"), shards_that(answer, "total"));
    return true;
}

static bool open_point_in_time(struct opensearch *cluster, GError **error)
{
    /* So that what was just forwarded is seen. A reader may lack the permission, and is then a
     * second behind. */
    g_autofree char *refresh = g_strdup_printf("/%s/_refresh", cluster->index);
    json_decref(opensearch_call(cluster, "POST", refresh, NULL, NULL));

    const bool elastic = cluster->is_elasticsearch;
    g_autofree char *path =
        g_strconcat("/", cluster->index,
                    elastic ? "/_pit?" : "/_search/point_in_time?allow_partial_pit_creation=false&",
                    "keep_alive=" KEEP_ALIVE, NULL);
    g_autoptr(json_t) answer = opensearch_call(cluster, "POST", path, NULL, error);
    if (!answer)
        return false;
    cluster->point_in_time = g_strdup(json_text_at(answer, elastic ? "id" : "pit_id"));
    if (!cluster->point_in_time)
        return fail(error, ERROR_FAILED, "the cluster opened no point in time");
    if (check_complete(answer, error))
        return true;
    close_point_in_time(cluster);
    g_clear_pointer(&cluster->point_in_time, g_free);
    return false;
}

json_t *opensearch_search(struct opensearch *cluster, json_t *body, GError **error)
{
    if (!cluster->point_in_time && !open_point_in_time(cluster, error))
        return NULL;
    g_autoptr(json_t) search = json_copy(body);
    json_object_set_new(
        search, "pit",
        json_pack("{ss ss}", "id", cluster->point_in_time, "keep_alive", KEEP_ALIVE));
    g_autoptr(json_t) answer = opensearch_call(
        cluster, "POST", "/_search?allow_partial_search_results=false", search, error);
    if (!answer || !check_complete(answer, error))
        return NULL;
    if (json_is_array(json_object_get(json_object_get(answer, "hits"), "hits")))
        return g_steal_pointer(&answer);
    fail(error, ERROR_FAILED, "the cluster's answer has no hits");
    return NULL;
}

/* Large records can make a page exceed the client's limit on a reply, so smaller ones are tried. */
static json_t *fetch_page(struct opensearch *cluster, json_t *search, GError **error)
{
    for (;; cluster->page_hits /= 10) {
        json_object_set_new(search, "size", json_integer((json_int_t)cluster->page_hits));
        json_t *answer = opensearch_search(cluster, search, error);
        if (answer || cluster->page_hits < 10 || !error_is(*error, ERROR_INPUT))
            return answer;
        g_clear_error(error);
    }
}

bool opensearch_scan(struct opensearch *cluster, json_t *body, page_visitor *visit, void *context,
                     GError **error)
{
    g_autoptr(json_t) search = json_copy(body);
    json_object_set_new(search, "track_total_hits", json_false());
    for (;;) {
        g_autoptr(json_t) answer = fetch_page(cluster, search, error);
        if (!answer)
            return false;
        const json_t *hits = json_object_get(json_object_get(answer, "hits"), "hits");
        const size_t count = json_array_size(hits);
        const bool is_last = count < cluster->page_hits;
        if (count > 0 && !visit(hits, context, error))
            return *error == NULL;
        if (is_last)
            return true;
        if (json_object_set(search, "search_after",
                            json_object_get(json_array_get(hits, count - 1), "sort")) != 0)
            return fail(error, ERROR_FAILED, "the cluster's hits are not sorted");
    }
}
