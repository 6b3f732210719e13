#include "net/client/opensearch.h"

#include "base/text.h"

#define KEEP_ALIVE "10m"

enum {
    PAGE_HITS = 2000
};

struct opensearch {
    struct client *client;
    struct client *closer; /* of the point in time, on any thread */
    char *base, *index;
    bool is_elasticsearch;
    char *point_in_time; /* NULL until the first search; changed under `searching_lock` */
    size_t page_hits;
};

static GMutex searching_lock;
static GSList *searching; /* the clients that have a point in time open */

static struct client *connect_as(const char *secret, const struct client_options *options,
                                 GError **error)
{
    struct client *client = client_new(options, error);
    const char *password = secret ? strchr(secret, ':') : NULL;
    if (client && password) {
        g_autofree char *encoded = g_base64_encode((const guchar *)secret, strlen(secret));
        client_authorize(client, "Basic", encoded);
        client_hide(client, password + 1);
    } else if (client && secret) {
        client_authorize(client, "Bearer", secret);
    }
    return client;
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
    if (!split_url(cluster, url, error) ||
        ((secret || options->pin_file) && !client_check_encrypted(url, options, error)))
        return NULL;
    cluster->client = connect_as(secret, options, error);
    cluster->closer = cluster->client ? connect_as(secret, options, error) : NULL;
    return cluster->closer ? g_steal_pointer(&cluster) : NULL;
}

static bool send_with(struct client *client, const char *base, struct opensearch_request request,
                      struct client_reply *reply, GError **error)
{
    const bool lines = request.body.size > 0 && request.body.at[request.body.size - 1] == '\n';
    const char *const headers[] = { lines ? "Content-Type: application/x-ndjson"
                                          : "Content-Type: application/json",
                                    NO_EXPECT_HEADER, NULL };
    g_autofree char *url = g_strconcat(base, request.path, NULL);
    return client_post(
        client,
        &(struct client_request){
            .url = url, .method = request.method, .headers = headers, .body = request.body },
        reply, error);
}

/* The caller holds the lock. If this fails, the point in time expires by itself. */
static void delete_point_in_time(struct opensearch *cluster)
{
    const bool elastic = cluster->is_elasticsearch;
    g_autoptr(json_t) body = elastic ? json_pack("{ss}", "id", cluster->point_in_time)
                                     : json_pack("{s[s]}", "pit_id", cluster->point_in_time);
    g_autofree char *text = json_dumps(body, JSON_COMPACT);
    const struct opensearch_request request = { "DELETE",
                                                elastic ? "/_pit" : "/_search/point_in_time",
                                                text_of(text) };
    struct client_reply reply;
    (void)!send_with(cluster->closer, cluster->base, request, &reply, NULL);
}

static void close_point_in_time(struct opensearch *cluster)
{
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&searching_lock);
    if (cluster->point_in_time)
        delete_point_in_time(cluster);
    g_clear_pointer(&cluster->point_in_time, g_free);
    searching = g_slist_remove(searching, cluster);
}

void opensearch_abandon_searches(void)
{
    g_mutex_lock(&searching_lock);
    for (const GSList *link = searching; link; link = link->next)
        delete_point_in_time(link->data);
}

/* Any answer may bring a new id, which the next search must use. */
static void keep_point_in_time(struct opensearch *cluster, const char *id)
{
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&searching_lock);
    if (!id)
        return;
    if (!cluster->point_in_time)
        searching = g_slist_prepend(searching, cluster);
    g_free(cluster->point_in_time);
    cluster->point_in_time = g_strdup(id);
}

void opensearch_free(struct opensearch *cluster)
{
    if (!cluster)
        return;
    close_point_in_time(cluster);
    client_free(cluster->client);
    client_free(cluster->closer);
    g_free(cluster->base);
    g_free(cluster->index);
    g_free(cluster);
}

const char *opensearch_index(const struct opensearch *cluster)
{
    return cluster->index;
}

json_t *opensearch_send(struct opensearch *cluster, struct opensearch_request request,
                        struct client_reply *reply, GError **error)
{
    if (!send_with(cluster->client, cluster->base, request, reply, error)) {
        fail_within(error, "%s: ", cluster->base);
        return NULL;
    }
    json_t *answer = json_loadb((const char *)reply->body.at, reply->body.size, 0, NULL);
    return answer ? answer : json_null();
}

char *opensearch_describe(const struct opensearch *cluster, unsigned status, const json_t *answer)
{
    const json_t *failure = json_object_get(answer, "error");
    const json_t *root = json_array_get(json_object_get(failure, "root_cause"), 0);
    const json_t *cause = json_text_at(root, "reason") ? root : failure;
    const char *type = json_text_at(cause, "type"), *reason = json_text_at(cause, "reason");
    g_autofree char *words = g_strjoin(": ", type ? type : reason, type ? reason : NULL, NULL);
    g_autofree char *quoted = client_quote(cluster->client, words);
    const bool is_refusal = status == HTTP_UNAUTHORIZED || status == HTTP_FORBIDDEN;
    return g_strdup_printf("HTTP %u: %s", status,
                           *quoted      ? quoted
                           : is_refusal ? "the login is missing or refused"
                                        : "not an answer of OpenSearch");
}

json_t *opensearch_call(struct opensearch *cluster, const char *method, const char *path,
                        const json_t *body, GError **error)
{
    g_autofree char *text = body ? json_dumps(body, JSON_COMPACT) : NULL;
    struct client_reply reply;
    g_autoptr(json_t) answer = opensearch_send(
        cluster, (struct opensearch_request){ method, path, text_of(text) }, &reply, error);
    if (!answer || (reply.status / 100 == 2 && json_is_object(answer)))
        return g_steal_pointer(&answer);
    g_autofree char *cause = opensearch_describe(cluster, reply.status, answer);
    fail(error, ERROR_FAILED, "%s: %s", cluster->base, cause);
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
    keep_point_in_time(cluster, json_text_at(answer, elastic ? "id" : "pit_id"));
    if (!cluster->point_in_time)
        return fail(error, ERROR_FAILED, "the cluster opened no point in time");
    if (check_complete(answer, error))
        return true;
    close_point_in_time(cluster);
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
    keep_point_in_time(cluster, json_text_at(answer, "pit_id"));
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
