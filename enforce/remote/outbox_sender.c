/* The background sender. It is this program started again, since the child of a process with
 * threads may do little else. Its standard input holds its options, which include the token, and
 * descriptor 3 holds the lock for those options.
 *
 * No wake-up is lost: a harness adds its events and then tries the lock, while a sender releases
 * the lock and then looks for new events. */
#include "enforce/child_process.h"
#include "enforce/remote/outbox_internal.h"
#include "enforce/remote/outbox_locks.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define SENDER_ARGUMENT "--outbox-sender"

enum {
    LOCK_DESCRIPTOR = 3
};

static const GTimeSpan retry_period = 10 * G_TIME_SPAN_MINUTE; /* after the last change */
static const GTimeSpan attempt_limit = G_TIME_SPAN_MINUTE;
static const GTimeSpan poll_interval = 100 * G_TIME_SPAN_MILLISECOND;

static bool program_can_send;

/* A sender with another URL, token or certificate must not keep this one from starting. The hash is
 * keyed, since other users can see which byte is locked. */
static uint32_t lock_number_of(const struct outbox *outbox, GVariant *options)
{
    g_autoptr(GHmac) hmac =
        g_hmac_new(G_CHECKSUM_SHA256, outbox->key.bytes, sizeof outbox->key.bytes);
    g_hmac_update(hmac, g_variant_get_data(options), (gssize)g_variant_get_size(options));
    uint32_t digest[8];
    g_hmac_get_digest(hmac, (uint8_t *)digest, &(size_t){ sizeof digest });
    return digest[0];
}

/* The sender has no working folder of ours. An absent path is "". */
static char *absolute(const char *path)
{
    if (!path || g_path_is_absolute(path))
        return g_strdup(path ? path : "");
    g_autofree char *here = g_get_current_dir();
    return g_build_filename(here, path, NULL);
}

/* All but the folder, which is an argument so that `ps` shows it. */
static GVariant *pack_options(const struct outbox *outbox)
{
    const struct outbox_options *options = &outbox->options;
    const struct client_options *connection = &options->connection;
    g_autofree char *token_file = absolute(options->token_file);
    g_autofree char *ca = absolute(connection->ca_file);
    g_autofree char *certificate = absolute(connection->certificate_file);
    g_autofree char *key = absolute(connection->key_file);
    g_autofree char *pin = absolute(connection->pin_file);
    return g_variant_ref_sink(
        g_variant_new("(^ay^ay^ay^ay^ay^ay^aybus)", options->url,
                      options->token ? options->token : "", token_file, ca, certificate, key, pin,
                      (gboolean)connection->allow_plaintext, options->sender, outbox->destination));
}

static const char *text_at(GVariant *packed, size_t position)
{
    const char *text = NULL;
    g_variant_get_child(packed, position, "^&ay", &text);
    return *text ? text : NULL;
}

/* The result borrows from `packed`. */
static struct outbox_options unpack_options(GVariant *packed, const char *folder)
{
    gboolean allow_plaintext = false;
    uint32_t sender = 0;
    const char *destination = NULL;
    g_variant_get_child(packed, 7, "b", &allow_plaintext);
    g_variant_get_child(packed, 8, "u", &sender);
    g_variant_get_child(packed, 9, "&s", &destination);
    return (struct outbox_options){
        .folder = folder,
        .url = text_at(packed, 0),
        .token = text_at(packed, 1),
        .token_file = text_at(packed, 2),
        .connection = { .ca_file = text_at(packed, 3),
                        .certificate_file = text_at(packed, 4),
                        .key_file = text_at(packed, 5),
                        .pin_file = text_at(packed, 6),
                        .allow_plaintext = allow_plaintext },
        .sender = sender < COMPONENT_COUNT ? sender : COMPONENT_UNKNOWN,
        .destination = destination,
    };
}

/* A client may signal the whole process group of a hook that has ended. */
static void detach(void *context G_GNUC_UNUSED)
{
    setsid();
    signals_unblock();
}

/* A process that lives long reaps its earlier senders here. Leaving them to init by a second fork
 * would not do, since the MCP proxy adopts orphans. */
static void note_child(pid_t sender)
{
    static GMutex mutex;
    static GArray *running;
    g_mutex_lock(&mutex);
    running = running ? running : g_array_new(false, false, sizeof(pid_t));
    for (guint i = running->len; i-- > 0;)
        if (waitpid(g_array_index(running, pid_t, i), NULL, WNOHANG) != 0)
            g_array_remove_index_fast(running, i);
    g_array_append_val(running, sender);
    g_mutex_unlock(&mutex);
}

/* GLib closes every other descriptor. */
static bool spawn(const struct outbox *outbox, GVariant *options, int lock, GError **error)
{
    const int input = memfd_create("outbox", MFD_CLOEXEC);
    if (input < 0)
        return fail_errno(error, "memfd_create");
    const size_t size = g_variant_get_size(options);
    g_autofree char *folder = absolute(outbox->options.folder);
    const char *const argv[] = { "/proc/self/exe", "aalog", SENDER_ARGUMENT, folder, NULL };
    const GSpawnFlags flags = G_SPAWN_FILE_AND_ARGV_ZERO | G_SPAWN_DO_NOT_REAP_CHILD |
                              G_SPAWN_STDOUT_TO_DEV_NULL | G_SPAWN_STDERR_TO_DEV_NULL;
    pid_t sender = 0;
    const bool started = (pwrite(input, g_variant_get_data(options), size, 0) == (ssize_t)size ||
                          fail_errno(error, "cannot write its options")) &&
                         g_spawn_async_with_pipes_and_fds(
                             "/", argv, NULL, flags, detach, NULL, input, -1, -1, &lock,
                             &(int){ LOCK_DESCRIPTOR }, 1, &sender, NULL, NULL, NULL, error);
    close(input);
    if (started)
        note_child(sender);
    return started;
}

void outbox_deliver_in_background(struct outbox *outbox)
{
    if (!program_can_send || outbox_waiting_bytes(outbox) == 0)
        return;
    g_autoptr(GVariant) options = pack_options(outbox);
    g_auto(OutboxLock) lock = outbox_lock_sender(outbox->folder, lock_number_of(outbox, options));
    g_autoptr(GError) error = NULL;
    if (lock >= 0 ? spawn(outbox, options, lock, &error)
                  : errno == EAGAIN || fail_errno(&error, SENDER_LOCK_FILE))
        return;
    g_prefix_error(&error, "cannot start its sender: ");
    outbox_note_failure(outbox, 0, error->message);
}

/* A new event cuts the wait short, since the collector may be back, unless it asked for the wait.
 */
static void wait_to_retry(const struct outbox *outbox, struct backoff *backoff, uint64_t waiting)
{
    const GTimeSpan asked = MIN(outbox->last_reply.retry_after, attempt_limit);
    const GTimeSpan wait = backoff_next(backoff, asked);
    for (GTimeSpan waited = 0; waited < wait && !outbox_is_gone(outbox); waited += poll_interval) {
        g_usleep((gulong)poll_interval);
        const uint64_t now = outbox_waiting_bytes(outbox);
        if (now == 0 || (now != waiting && waited >= asked))
            return;
    }
}

/* Returns the size of the events that it has given up on. */
static uint64_t send_until_empty(struct outbox *outbox)
{
    struct backoff backoff = { 0 };
    uint64_t tried = 0;
    int64_t deadline = 0;
    for (uint64_t waiting = 0;
         !outbox_is_gone(outbox) && (waiting = outbox_waiting_bytes(outbox)) > 0; tried = waiting) {
        if (waiting != tried)
            deadline = g_get_monotonic_time() + retry_period;
        else if (g_get_monotonic_time() > deadline)
            return waiting;
        g_autoptr(GError) error = NULL;
        if (outbox_deliver(outbox, attempt_limit, &error)) {
            backoff = (struct backoff){ 0 };
            waiting = 0;
        } else {
            outbox_note_failure(outbox, outbox->last_reply.status, error->message);
            wait_to_retry(outbox, &backoff, waiting);
        }
    }
    return 0;
}

static void run_sender(struct outbox *outbox, uint32_t lock_number,
                       outbox_delivered_callback *delivered)
{
    for (int lock = LOCK_DESCRIPTOR; lock >= 0;) {
        const uint64_t left = send_until_empty(outbox);
        if (left == 0 && delivered && !outbox_is_gone(outbox))
            delivered(outbox);
        outbox_unlock(lock);
        const uint64_t waiting = outbox_waiting_bytes(outbox);
        lock =
            waiting > 0 && waiting != left ? outbox_lock_sender(outbox->folder, lock_number) : -1;
    }
}

/* Afterwards no other process can read the token from our standard input. */
static GVariant *read_options(void)
{
    g_autoptr(GMappedFile) input = g_mapped_file_new_from_fd(STDIN_FILENO, false, NULL);
    g_autoptr(GBytes) bytes = input ? g_mapped_file_get_bytes(input) : g_bytes_new(NULL, 0);
    dup2(STDERR_FILENO, STDIN_FILENO);
    return g_variant_ref_sink(
        g_variant_new_from_bytes(G_VARIANT_TYPE("(ayayayayayayaybus)"), bytes, false));
}

static bool send_as_told(const char *folder, outbox_delivered_callback *delivered)
{
    g_autoptr(GVariant) packed = read_options();
    const struct outbox_options options = unpack_options(packed, folder);
    g_autoptr(Outbox) outbox =
        options.url && options.sender ? outbox_open_existing(&options, NULL) : NULL;
    if (outbox)
        run_sender(outbox, lock_number_of(outbox, packed), delivered);
    return outbox != NULL;
}

bool outbox_sender_main(char *const *argv, outbox_delivered_callback *delivered)
{
    program_can_send = true;
    if (!argv[0] || g_strcmp0(argv[1], SENDER_ARGUMENT) != 0 || !argv[2])
        return false;
    prctl(PR_SET_NAME, "aalog");
    return send_as_told(argv[2], delivered);
}
