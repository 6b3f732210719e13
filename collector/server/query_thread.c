#include "collector/server/query_thread.h"

#include "collector/remote_query.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    TICK_MILLISECONDS = 200,
    PULSE_SPAN = G_TIME_SPAN_SECOND,
    /* Most answers end within these, and so need one record and not two. */
    HOLD_BYTES = 1 << 20,
    HOLD_SPAN = 2 * G_TIME_SPAN_SECOND,
    NICENESS = 10,
    EXIT_FAILED = 3,
};

#define UNRECORDED "the server cannot record this read, and so refuses it"

struct relay {
    const struct remote_query *query;
    struct keyring *keyring;
    GPid child;
    int output, diagnostics; /* the child's; -1 once they have ended */
    GString *unsent;         /* whole frames */
    uint64_t rows;
    int64_t held_since, sent_at; /* on the monotonic clock */
    bool recorded;               /* as begun */
    bool torn;                   /* the client has part of a frame */
    enum read_state state;
    const char *problem; /* why the answer was cut short, for the client */
};

static bool cut_short(struct relay *relay, enum read_state state, const char *problem)
{
    relay->state = state;
    relay->problem = problem;
    return false;
}

static void prepare_child(void *context G_GNUC_UNUSED)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setpriority(PRIO_PROCESS, 0, NICENESS);
}

/* It works inside the log's folder, so that no message of its can name a path on this machine. */
static bool start_child(struct relay *relay)
{
    static const char *const command[] = { "/proc/self/exe", "aalog", ANSWER_WORD, NULL };
    const struct remote_query *query = relay->query;
    json_t *words = json_array();
    for (char **word = query->words; *word; word++)
        json_array_append_new(words, json_string(*word));
    const char *named = query->service->options.config_path;
    g_autofree char *config = named ? g_canonicalize_filename(named, NULL) : NULL;
    g_autoptr(json_t) order =
        json_pack("{so ss* ss*}", "words", words, "tenant", query->token->tenant, "config", config);
    g_auto(GStrv) environment = g_environ_setenv(g_get_environ(), "AALOG_DIR", ".", true);
    g_autoptr(GError) error = NULL;
    const int input = memfd_create("question", MFD_CLOEXEC);
    const bool started =
        ((input >= 0 && json_dumpfd(order, input, 0) == 0 && lseek(input, 0, SEEK_SET) == 0) ||
         fail_errno(&error, "cannot pass the question on")) &&
        g_spawn_async_with_pipes_and_fds(
            store_folder(query->service->store), command, (const char *const *)environment,
            G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_FILE_AND_ARGV_ZERO | G_SPAWN_CLOEXEC_PIPES,
            prepare_child, NULL, input, -1, -1, NULL, NULL, 0, &relay->child, NULL, &relay->output,
            &relay->diagnostics, &error);
    if (input >= 0)
        close(input);
    if (started)
        return true;
    service_report(query->service, "warning: cannot answer a question: %s", error->message);
    return cut_short(relay, READ_FAILED, "the server could not start to answer");
}

static bool may_go_on(struct relay *relay)
{
    if (relay->query->service->draining)
        return cut_short(relay, READ_INTERRUPTED, "the server is stopping");
    g_autoptr(GError) error = NULL;
    g_autoptr(Token) token = keyring_find(relay->keyring, relay->query->secret, &error);
    return token || cut_short(relay, READ_REVOKED, "the token is no longer valid");
}

static bool send_frames(struct relay *relay, const GString *frames)
{
    struct pollfd reader = { .fd = relay->query->reader, .events = POLLOUT };
    for (size_t sent = 0; sent < frames->len;) {
        const ssize_t size = write(reader.fd, frames->str + sent, frames->len - sent);
        if (size < 0 && errno != EAGAIN && errno != EINTR)
            return cut_short(relay, READ_ABANDONED, "the client has gone");
        sent += (size_t)MAX(size, 0);
        relay->torn = sent > 0 && sent < frames->len;
        if (size < 0 && poll(&reader, 1, TICK_MILLISECONDS) <= 0 && !may_go_on(relay))
            return false;
    }
    relay->sent_at = g_get_monotonic_time();
    return true;
}

/* It keeps the client waiting, and finds out whether the client is still there. */
static bool send_pulse(struct relay *relay)
{
    g_autoptr(GString) pulse = g_string_new(NULL);
    frame_append(pulse, FRAME_PULSE, NULL, 0);
    return send_frames(relay, pulse);
}

static bool send_what_is_due(struct relay *relay)
{
    const int64_t now = g_get_monotonic_time();
    const bool holding =
        !relay->recorded && relay->unsent->len < HOLD_BYTES && now - relay->held_since < HOLD_SPAN;
    if (relay->unsent->len == 0 || holding)
        return now - relay->sent_at < PULSE_SPAN || send_pulse(relay);
    if (!relay->recorded && !access_record(relay->query, READ_BEGUN, 0))
        return cut_short(relay, READ_FAILED, UNRECORDED);
    relay->recorded = true;
    const bool sent = send_frames(relay, relay->unsent);
    g_string_truncate(relay->unsent, 0);
    return sent;
}

static void take_from(struct relay *relay, int *stream, enum frame_type type)
{
    char piece[FRAME_MAX_BYTES];
    const ssize_t size = read(*stream, piece, sizeof piece);
    if (size == 0 || (size < 0 && errno != EINTR)) {
        close(*stream);
        *stream = -1;
    }
    if (size <= 0)
        return;
    if (relay->unsent->len == 0)
        relay->held_since = g_get_monotonic_time();
    frame_append(relay->unsent, type, piece, (size_t)size);
    for (ssize_t i = 0; type == FRAME_OUTPUT && i < size; i++)
        relay->rows += piece[i] == '\n';
}

static bool pass_on(struct relay *relay)
{
    while (relay->output >= 0 || relay->diagnostics >= 0) {
        struct pollfd streams[] = { { .fd = relay->output, .events = POLLIN },
                                    { .fd = relay->diagnostics, .events = POLLIN } };
        poll(streams, G_N_ELEMENTS(streams), TICK_MILLISECONDS);
        /* Output first, since the child writes out its results before each diagnostic. */
        if (streams[0].revents)
            take_from(relay, &relay->output, FRAME_OUTPUT);
        else if (streams[1].revents)
            take_from(relay, &relay->diagnostics, FRAME_DIAGNOSTICS);
        if (!may_go_on(relay) || !send_what_is_due(relay))
            return false;
    }
    return true;
}

/* Returns the child's exit status. */
static uint8_t run_child(struct relay *relay)
{
    if (!start_child(relay))
        return EXIT_FAILED;
    if (!pass_on(relay))
        kill(relay->child, SIGKILL);
    int ending = 0;
    pid_t ended = 0;
    do
        ended = waitpid(relay->child, &ending, 0);
    while (ended < 0 && errno == EINTR);
    if (relay->output >= 0)
        close(relay->output);
    if (relay->diagnostics >= 0)
        close(relay->diagnostics);
    if (relay->problem)
        return EXIT_FAILED;
    if (ended < 0 || !WIFEXITED(ending)) {
        cut_short(relay, READ_FAILED, "the process that was answering died");
        return EXIT_FAILED;
    }
    relay->state = WEXITSTATUS(ending) == 0 ? READ_ANSWERED : READ_FAILED;
    return (uint8_t)MIN(WEXITSTATUS(ending), EXIT_FAILED);
}

void relay_answer(const struct remote_query *query)
{
    g_autoptr(Keyring) keyring = keyring_new(query->service->options.folder);
    g_autoptr(GString) unsent = g_string_new(NULL);
    struct relay relay = {
        .query = query, .keyring = keyring, .unsent = unsent, .sent_at = g_get_monotonic_time()
    };
    uint8_t status = run_child(&relay);
    const bool withheld = relay.problem && !relay.recorded;
    if (!access_record(query, relay.state, withheld ? 0 : relay.rows))
        relay.problem = UNRECORDED;
    if (relay.problem) {
        g_autofree char *line = g_strdup_printf("aalog: %s\n", relay.problem);
        frame_append(g_string_truncate(unsent, 0), FRAME_DIAGNOSTICS, line, strlen(line));
        status = EXIT_FAILED;
    }
    frame_append(unsent, FRAME_STATUS, &status, sizeof status);
    if (!relay.torn)
        send_frames(&relay, unsent);
}
