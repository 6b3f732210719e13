#include "collector/server/remote_queries.h"

#include "collector/remote_query.h"
#include "collector/server/pool.h"
#include "collector/server/query_process.h"

#include <sys/socket.h>
#include <unistd.h>

enum {
    QUESTIONS_MAX = 8
};

struct questions {
    struct pool *threads;
    _Atomic unsigned under_way;
};

static void answer(void *job, void *context)
{
    struct questions *questions = context;
    struct question *question = job;
    relay_answer(question);
    questions->under_way--;
    close(question->reader);
    g_strfreev(question->words);
    token_unref(question->token);
    g_free(question->secret);
    g_free(question->peer);
    g_free(question);
}

struct questions *questions_new(void)
{
    struct questions *questions = g_new0(struct questions, 1);
    questions->threads = pool_new("relay", QUESTIONS_MAX, answer, questions);
    return questions;
}

void questions_free(struct questions *questions)
{
    if (!questions)
        return;
    pool_free(questions->threads);
    g_free(questions);
}

static bool start_answer(struct call *call)
{
    struct questions *questions = call->service->questions;
    const struct bytes body = exchange_body(call->exchange);
    if (body.size > QUESTION_MAX_BYTES)
        return call_refuse(call, HTTP_TOO_LARGE, "a question has at most %d bytes",
                           QUESTION_MAX_BYTES);
    g_autoptr(GError) error = NULL;
    g_autoptr(json_t) sent = json_loadb((const char *)body.at, body.size, 0, NULL);
    g_auto(GStrv) words = question_words(sent, &error);
    if (!words)
        return call_refuse(call, HTTP_BAD_REQUEST, "%s", error->message);
    int ends[2];
    if (questions->under_way >= QUESTIONS_MAX ||
        socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, ends) != 0)
        return call_refuse(call, HTTP_UNAVAILABLE, "too many questions are under way; try again");

    struct question *question = g_new(struct question, 1);
    *question = (struct question){
        .service = call->service,
        .words = g_steal_pointer(&words),
        .token = token_ref(call->token),
        .secret = g_strdup(call_secret(call)),
        .peer = g_strdup(exchange_peer(call->exchange)),
        .reader = ends[1],
    };
    questions->under_way++;
    pool_push(questions->threads, question);
    call_stream(call, ANSWER_TYPE, ends[0]);
    return true;
}

void question_take(struct call *call)
{
    if (!start_answer(call))
        call_reply(call);
}
