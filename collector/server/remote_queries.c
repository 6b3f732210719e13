#include "collector/server/remote_queries.h"

#include "collector/remote_query.h"
#include "collector/server/answer_stream.h"
#include "collector/server/pool.h"

#include <sys/socket.h>
#include <unistd.h>

enum {
    REMOTE_QUERIES_MAX = 8
};

struct remote_queries {
    struct pool *threads;
    _Atomic unsigned running;
};

static void answer(void *job, void *context)
{
    struct remote_queries *queries = context;
    struct remote_query *query = job;
    answer_stream_run(query);
    queries->running--;
    close(query->reader);
    g_strfreev(query->words);
    token_unref(query->token);
    g_free(query->secret);
    g_free(query->peer);
    g_free(query);
}

struct remote_queries *remote_queries_new(void)
{
    struct remote_queries *queries = g_new0(struct remote_queries, 1);
    queries->threads = pool_new("answer", REMOTE_QUERIES_MAX, answer, queries);
    return queries;
}

void remote_queries_free(struct remote_queries *queries)
{
    if (!queries)
        return;
    pool_free(queries->threads);
    g_free(queries);
}

static bool start_answer(struct call *call)
{
    struct remote_queries *queries = call->service->queries;
    const struct bytes body = exchange_body(call->exchange);
    if (body.size > REMOTE_QUERY_MAX_BYTES)
        return call_refuse(call, HTTP_TOO_LARGE, "a query has at most %d bytes",
                           REMOTE_QUERY_MAX_BYTES);
    g_autoptr(GError) error = NULL;
    g_autoptr(json_t) sent = json_loadb((const char *)body.at, body.size, 0, NULL);
    g_auto(GStrv) words = remote_query_words(sent, &error);
    if (!words)
        return call_refuse(call, HTTP_BAD_REQUEST, "%s", error->message);
    int ends[2];
    if (queries->running >= REMOTE_QUERIES_MAX ||
        socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, ends) != 0)
        return call_refuse(call, HTTP_UNAVAILABLE, "too many queries are running; try again");

    struct remote_query *query = g_new(struct remote_query, 1);
    *query = (struct remote_query){
        .service = call->service,
        .words = g_steal_pointer(&words),
        .token = token_ref(call->token),
        .secret = g_strdup(call_secret(call)),
        .peer = g_strdup(exchange_peer(call->exchange)),
        .memory_limit = call->settings->config->query_memory,
        .reader = ends[1],
    };
    queries->running++;
    pool_push(queries->threads, query);
    call_stream(call, ANSWER_TYPE, ends[0]);
    return true;
}

void remote_query_take(struct call *call)
{
    if (!start_answer(call))
        call_reply(call);
}
