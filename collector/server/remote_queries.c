#include "collector/server/remote_queries.h"

#include "collector/remote_query.h"
#include "collector/server/answer_stream.h"
#include "collector/server/pool.h"

#include <signal.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    REMOTE_QUERIES_MAX = 16
};

struct remote_queries {
    struct pool *threads;
    GMutex lock;
    GPtrArray *running; /* the token of each query */
};

/* A token may start a query only while it runs fewer than are free. So one alone runs eight, and
 * leaves four to the next. */
static bool begin_query(struct remote_queries *queries, const struct token *token)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&queries->lock);
    unsigned own = 0;
    for (guint i = 0; i < queries->running->len; i++) {
        const struct token *other = queries->running->pdata[i];
        own += g_str_equal(other->name, token->name);
    }
    if (own >= REMOTE_QUERIES_MAX - queries->running->len)
        return false;
    g_ptr_array_add(queries->running, (gpointer)token);
    return true;
}

static void end_query(struct remote_queries *queries, const struct token *token)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&queries->lock);
    g_ptr_array_remove_fast(queries->running, (gpointer)token);
}

static void answer(void *job, void *context)
{
    struct remote_queries *queries = context;
    struct remote_query *query = job;
    answer_stream_run(query);
    end_query(queries, query->token);
    close(query->reader);
    g_strfreev(query->words);
    token_unref(query->token);
    g_free(query->secret);
    g_free(query->peer);
    g_free(query);
}

struct remote_queries *remote_queries_new(void)
{
    (void)signal(SIGCHLD, SIG_DFL); /* if our parent ignored it, no exit status would be kept */
    struct remote_queries *queries = g_new0(struct remote_queries, 1);
    g_mutex_init(&queries->lock);
    queries->running = g_ptr_array_new();
    queries->threads = pool_new("answer", REMOTE_QUERIES_MAX, answer, queries);
    return queries;
}

void remote_queries_free(struct remote_queries *queries)
{
    if (!queries)
        return;
    pool_free(queries->threads);
    g_ptr_array_unref(queries->running);
    g_mutex_clear(&queries->lock);
    g_free(queries);
}

bool remote_query_check(struct call *call)
{
    exchange_limit_body(call->exchange, REMOTE_QUERY_MAX_BYTES);
    return true;
}

static bool start_answer(struct call *call)
{
    struct remote_queries *queries = call->service->queries;
    const struct bytes body = exchange_body(call->exchange);
    g_autoptr(GError) error = NULL;
    g_autoptr(json_t) sent = json_loadb((const char *)body.at, body.size, 0, NULL);
    g_auto(GStrv) words = remote_query_words(sent, &error);
    if (!words)
        return call_refuse(call, HTTP_BAD_REQUEST, "%s", error->message);
    if (!begin_query(queries, call->token))
        return call_refuse(call, HTTP_UNAVAILABLE, "too many queries are running; try again");
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, ends) != 0) {
        end_query(queries, call->token);
        return call_refuse(call, HTTP_UNAVAILABLE, "too many files are open; try again");
    }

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
    pool_push(queries->threads, query);
    call_stream(call, ANSWER_TYPE, ends[0]);
    return true;
}

void remote_query_take(struct call *call)
{
    if (!start_answer(call))
        call_reply(call);
}
