#include "enforce/squid/squid_helper.h"

#include "enforce/squid/squid_protocol.h"
#include "net/client/collector_client.h"

#include <errno.h>
#include <unistd.h>

enum {
    BATCH_LINES_MAX = 64,
    READ_BYTES = 64 << 10,
};

struct helper {
    const struct squid_helper_options *options;
    struct collector_client *client;
    int64_t deadline;
    char *last_trouble; /* NULL since the last decision */
    FILE *output;
};

struct lookup {
    struct bytes channel;
    char *request; /* chosen here, so that a denial still joins a decision that came too late */
    bool is_asked;
};

static bool is_late(void *context)
{
    const struct helper *helper = context;
    return g_get_monotonic_time() > helper->deadline;
}

static void report_trouble(struct helper *helper, const GError *trouble)
{
    if (g_strcmp0(helper->last_trouble, trouble->message) == 0)
        return;
    g_free(helper->last_trouble);
    helper->last_trouble = g_strdup(trouble->message);
    g_autofree char *message = g_strconcat("denied: ", trouble->message, NULL);
    helper->options->notice(message, helper->options->context);
}

/* An answer for each evaluation, as a new array. Nothing is sent again after a failure, since the
 * collector may have spent a budget on it. */
static json_t *ask(struct helper *helper, json_t *evaluations, GError **error)
{
    g_autoptr(json_t) batch = json_pack("{sO}", "evaluations", evaluations);
    g_autofree char *body = json_dumps(batch, JSON_COMPACT);
    const struct client_request request = { .url = "/access/v1/evaluations",
                                            .body = text_of(body) };
    struct client_reply reply = { 0 };
    helper->deadline = g_get_monotonic_time() + helper->options->timeout;
    if (!collector_request(helper->client, request, "application/json", &reply, error) ||
        (reply.status != HTTP_OK && !collector_fail_with(helper->client, &reply, error)))
        return NULL;
    g_autoptr(json_t) whole = json_loadb((const char *)reply.body.at, reply.body.size, 0, NULL);
    json_t *answers = json_object_get(whole, "evaluations");
    if (json_array_size(answers) == json_array_size(evaluations))
        return json_incref(answers);
    fail(error, ERROR_FAILED, "the reply lacks an answer for each request");
    return NULL;
}

/* NULL if there are no answers. */
static json_t *decide(struct helper *helper, json_t *evaluations)
{
    if (json_array_size(evaluations) == 0)
        return NULL;
    g_autoptr(GError) trouble = NULL;
    json_t *answers = ask(helper, evaluations, &trouble);
    if (answers) {
        g_clear_pointer(&helper->last_trouble, g_free);
        return answers;
    }
    if (is_late(helper)) {
        g_clear_error(&trouble);
        fail(&trouble, ERROR_FAILED, "it did not answer in time");
    }
    fail_within(&trouble, "no decision from the collector: ");
    report_trouble(helper, trouble);
    return NULL;
}

static struct lookup read_lookup(struct helper *helper, struct bytes line, json_t *evaluations)
{
    struct lookup lookup = { squid_take_channel(&line), g_uuid_string_random(), false };
    g_autoptr(GError) trouble = NULL;
    json_t *evaluation = squid_evaluation(line, lookup.request, &trouble);
    if (evaluation)
        lookup.is_asked = json_array_append_new(evaluations, evaluation) == 0;
    else
        report_trouble(helper, trouble);
    return lookup;
}

/* Consumes and answers the first whole lines. */
static bool answer_batch(struct helper *helper, struct bytes *input, GError **error)
{
    struct lookup lookups[BATCH_LINES_MAX];
    size_t count = 0;
    g_autoptr(json_t) evaluations = json_array();
    while (count < BATCH_LINES_MAX && text_find(*input, "\n"))
        lookups[count++] = read_lookup(helper, text_take_until(input, "\n"), evaluations);

    g_autoptr(json_t) answers = decide(helper, evaluations);
    g_autoptr(GString) lines = g_string_new(NULL);
    for (size_t i = 0, asked = 0; i < count; i++) {
        const json_t *answer = lookups[i].is_asked ? json_array_get(answers, asked++) : NULL;
        squid_append_answer(lines, lookups[i].channel, answer, lookups[i].request);
        g_free(lookups[i].request);
    }
    return (fputs(lines->str, helper->output) != EOF && fflush(helper->output) == 0) ||
           fail_errno(error, "cannot answer Squid");
}

/* A last line without its end is not answered: it may have been cut short. */
static bool answer_all(struct helper *helper, int input, GError **error)
{
    g_autoptr(GString) waiting = g_string_new(NULL);
    g_autofree char *piece = g_malloc(READ_BYTES);
    for (ssize_t size; (size = read(input, piece, READ_BYTES)) != 0;) {
        if (size < 0 && errno != EINTR)
            return fail_errno(error, "cannot read from Squid");
        g_string_append_len(waiting, piece, MAX(size, 0));
        struct bytes rest = bytes_of(waiting);
        while (text_find(rest, "\n"))
            if (!answer_batch(helper, &rest, error))
                return false;
        g_string_erase(waiting, 0, (gssize)(waiting->len - rest.size));
        /* Enough of an endless line is kept for it to be denied as too long. */
        g_string_truncate(waiting, 2 * (gsize)SQUID_LINE_BYTES_MAX);
    }
    return true;
}

bool squid_helper_run(const struct squid_helper_options *options, int input, FILE *output,
                      GError **error)
{
    struct helper helper = { .options = options, .output = output };
    struct client_options connection = options->connection;
    connection.cancelled = is_late;
    connection.context = &helper;
    g_autoptr(CollectorClient) client = helper.client =
        collector_client_new(options->url, options->token, &connection, error);
    if (!client)
        return false;
    collector_client_follow_token(client, options->token_file);
    const bool ended = answer_all(&helper, input, error);
    g_free(helper.last_trouble);
    return ended;
}
