#include "enforce/remote/outbox_internal.h"

#include "base/text.h"
#include "enforce/remote/outbox_destination.h"
#include "enforce/remote/outbox_locks.h"
#include "enforce/remote/outbox_takeover.h"
#include "enforce/remote/state_folder.h"

#include <errno.h>
#include <fcntl.h>

enum {
    WAITING_MAX_BYTES = 256 << 20
};

static const GTimeSpan redirect_limit = 10 * G_TIME_SPAN_MINUTE;
static const GTimeSpan request_lock_wait = 250 * G_TIME_SPAN_MILLISECOND;

bool outbox_is_gone(const struct outbox *outbox)
{
    return !folder_has(outbox->folder, SENDER_LOCK_FILE);
}

static bool is_cancelled(void *context)
{
    return outbox_is_gone(context);
}

static struct outbox *outbox_new(const struct outbox_options *options, GError **error)
{
    g_autoptr(Outbox) outbox = g_new0(struct outbox, 1);
    outbox->options = *options;
    outbox->folder = g_build_filename(options->folder, OUTBOX_FOLDER, NULL);
    outbox->destination = destination_name(options);
    outbox->state_folder = destination_state_folder(outbox->folder, outbox->destination);
    outbox->queue_folder = g_build_filename(outbox->folder, QUEUE_FOLDER, NULL);
    outbox->queue = (struct queue){ outbox->queue_folder, options->sender, outbox->destination };
    struct client_options connection = options->connection;
    connection.cancelled = is_cancelled;
    connection.context = outbox;
    outbox->client = collector_client_new_lazy(options->url, options->token, &connection, error);
    if (!outbox->client)
        return NULL;
    collector_client_follow_token(outbox->client, options->token_file);
    return g_steal_pointer(&outbox);
}

static bool read_key(struct outbox *outbox, GError **error)
{
    g_autofree char *path = g_build_filename(outbox->folder, DIGEST_KEY_FILE, NULL);
    return key_file_read(path, outbox->key.bytes, error);
}

/* The senders' lock file comes last, and so shows that the rest is durable. */
static bool create_files(const struct outbox *outbox, GError **error)
{
    if (!outbox_is_gone(outbox) && folder_has(outbox->folder, QUEUE_FOLDER) &&
        g_file_test(outbox->state_folder, G_FILE_TEST_IS_DIR) &&
        folder_has(outbox->folder, DIGEST_KEY_FILE))
        return true;
    g_autofree char *tasks = state_folder_of_tasks(outbox->state_folder);
    if (g_mkdir_with_parents(outbox->queue_folder, 0700) != 0 ||
        g_mkdir_with_parents(tasks, 0700) != 0 ||
        g_mkdir_with_parents(outbox->state_folder, 0700) != 0)
        return fail_errno(error, "cannot create %s", outbox->folder);
    g_autofree char *key = g_build_filename(outbox->folder, DIGEST_KEY_FILE, NULL);
    g_autofree char *senders = g_build_filename(outbox->folder, SENDER_LOCK_FILE, NULL);
    g_autoptr(FileLock) lock = folder_lock(outbox->folder, error);
    if (!lock || !key_file_ensure(key, error) || !folder_sync(outbox->state_folder, error) ||
        !folder_sync(outbox->folder, error) || !folder_sync(outbox->options.folder, error))
        return false;
    g_autoptr(FileLock) created = file_lock_take(senders, O_RDONLY | O_CREAT, error);
    return created != NULL;
}

struct outbox *outbox_open_existing(const struct outbox_options *options, GError **error)
{
    g_autoptr(Outbox) outbox = outbox_new(options, error);
    return outbox && read_key(outbox, error) ? g_steal_pointer(&outbox) : NULL;
}

static void sweep_state(const struct outbox *outbox)
{
    g_auto(GStrv) folders = state_folders_of(outbox->folder);
    for (char **folder = folders; *folder; folder++)
        state_folder_sweep(*folder);
}

struct outbox *outbox_open(const struct outbox_options *options, outbox_state_saver *save_state,
                           GError **error)
{
    g_autoptr(Outbox) outbox = outbox_new(options, error);
    if (!outbox || !create_files(outbox, error) || !read_key(outbox, error) ||
        (save_state && !outbox_take_over(outbox, save_state, error)))
        return NULL;
    outbox_prepare_trouble(outbox);
    sweep_state(outbox);
    outbox_note_address(outbox);
    return g_steal_pointer(&outbox);
}

void outbox_close(struct outbox *outbox)
{
    if (!outbox)
        return;
    collector_client_free(outbox->client);
    g_free(outbox->queue_folder);
    g_free(outbox->state_folder);
    g_free(outbox->destination);
    g_free(outbox->folder);
    g_free(outbox);
}

const char *outbox_folder(const struct outbox *outbox)
{
    return outbox->folder;
}

const char *outbox_state_folder(const struct outbox *outbox)
{
    return outbox->state_folder;
}

const char *outbox_destination(const struct outbox *outbox)
{
    return outbox->destination;
}

const struct digest_key *outbox_digest_key(const struct outbox *outbox)
{
    return &outbox->key;
}

void outbox_append_lines(GString *lines, const struct batch *batch)
{
    for (size_t i = 0; i < batch_count(batch); i++) {
        struct event event;
        batch_get_as_added(batch, i, &event);
        queue_append_line(lines, &event, NULL);
    }
}

bool outbox_add_for(struct outbox *outbox, const struct batch *batch, const struct event *start,
                    GError **error)
{
    struct queue queue = outbox->queue;
    g_autoptr(GString) lines = g_string_new(NULL);
    for (size_t i = 0; i < batch_count(batch); i++) {
        struct event event;
        batch_get_as_added(batch, i, &event);
        queue.component = event_component(&event);
        queue_append_line(lines, &event, start);
    }
    return lines->len == 0 || queue_add(queue, bytes_of(lines), WAITING_MAX_BYTES, error);
}

static struct queue queue_for(const struct outbox *outbox, const char *destination)
{
    return (struct queue){ outbox->queue_folder, outbox->options.sender, destination };
}

uint64_t outbox_waiting_bytes(const struct outbox *outbox)
{
    g_auto(GStrv) names = outbox_served_destinations(outbox);
    uint64_t total = 0;
    for (char **name = names; *name; name++)
        total += queue_bytes(queue_for(outbox, *name));
    return total;
}

static void set_limit(struct outbox *outbox, GTimeSpan limit)
{
    outbox->give_up_time = g_get_monotonic_time() + limit;
    collector_client_set_deadline(outbox->client, outbox->give_up_time);
}

struct collector_client *outbox_client(struct outbox *outbox, GTimeSpan limit)
{
    set_limit(outbox, limit);
    return outbox->client;
}

static bool post(struct outbox *outbox, struct bytes *lines, struct receipt *receipt,
                 GError **error)
{
    const bool sent = collector_send_events(outbox->client, lines, receipt, error);
    outbox->last_reply = (struct client_reply){ .status = receipt->reply.status,
                                                .retry_after = receipt->reply.retry_after };
    if (sent && receipt->rejected > 0) {
        const GPtrArray *causes = receipt->causes;
        g_autofree char *message = g_strconcat(
            "the collector rejected an event: ", causes->len > 0 ? causes->pdata[0] : "no cause",
            NULL);
        outbox_note_rejection(outbox, message);
    }
    return sent;
}

/* The event is given up only once the gap is taken: a proxy may answer 413 to everything. */
static bool send_gap_for(struct outbox *outbox, const char *line, const char *cause, GError **error)
{
    struct queue_loss loss = { 0 };
    queue_loss_add_line(&loss, line);
    g_autoptr(GString) gap = g_string_new(NULL);
    queue_append_gap(gap, outbox->options.sender, &loss, cause);
    struct bytes unsent = bytes_of(gap);
    g_auto(Receipt) receipt = { 0 };
    if (!post(outbox, &unsent, &receipt, error))
        return false;
    if (receipt.is_too_large)
        return collector_fail_with(outbox->client, &receipt.reply, error);
    g_autofree char *message = g_strconcat("an event was replaced by a gap: ", cause, NULL);
    outbox_note_rejection(outbox, message);
    return true;
}

/* The collector counts any such line as one event, and rejects it if it is none. */
static bool looks_like_event(struct bytes json)
{
    return text_starts(json, "{\"") && json.at[json.size - 1] == '}';
}

/* Sends the first of the lines, and returns how many that settles; 0 on failure. */
static size_t send_some(struct outbox *outbox, char *const *lines, GError **error)
{
    g_autoptr(GString) body = g_string_new(NULL);
    for (char *const *line = lines; *line; line++) {
        const struct bytes json = queue_line_event(*line);
        if (!looks_like_event(json))
            break;
        put_bytes(body, json.at, json.size);
        put_u8(body, '\n');
    }
    if (body->len == 0)
        return send_gap_for(outbox, *lines, "damaged in the outbox", error);
    struct bytes unsent = bytes_of(body);
    g_auto(Receipt) receipt = { 0 };
    if (!post(outbox, &unsent, &receipt, error))
        return 0;
    return receipt.is_too_large ? send_gap_for(outbox, *lines, "too large for the collector", error)
                                : text_count_lines(receipt.lines);
}

static bool send_lines(struct outbox *outbox, char *const *lines, struct name_set *settled,
                       GError **error)
{
    while (*lines) {
        if (g_get_monotonic_time() > outbox->give_up_time)
            return fail(error, ERROR_FAILED, "it did not take all the events in time");
        size_t count = send_some(outbox, lines, error);
        if (count == 0)
            return false;
        for (; count > 0; count--)
            name_set_add(settled, *lines++, NULL);
    }
    return true;
}

static bool await_erasure(const struct outbox *outbox, GError **error)
{
    g_auto(OutboxLock) lock =
        outbox_lock_erasure(outbox->folder, outbox->give_up_time - g_get_monotonic_time());
    return lock >= 0 || errno != EAGAIN || fail(error, ERROR_FAILED, "the outbox is being erased");
}

static bool deliver_file(struct outbox *outbox, struct queue queue, uint64_t number, GError **error)
{
    const GTimeSpan left = outbox->give_up_time - g_get_monotonic_time();
    g_auto(OutboxLock) lock G_GNUC_UNUSED = outbox_lock_requests(
        outbox->folder, outbox->options.sender, MIN(request_lock_wait, left / 2));
    g_auto(GStrv) lines = await_erasure(outbox, error) ? queue_read(queue, number, error) : NULL;
    if (!lines)
        return false;
    g_autoptr(NameSet) settled = name_set_new();
    const bool sent =
        send_lines(outbox, lines, settled, error) || fail_within(error, "the collector: ");
    return queue_remove(queue, number, settled, (struct bytes){ 0 }, sent ? error : NULL) && sent;
}

static bool deliver_queue(struct outbox *outbox, struct queue queue, GError **error)
{
    g_autoptr(GArray) numbers = queue_list(queue, error);
    for (guint i = 0; numbers && i < numbers->len; i++)
        if (!deliver_file(outbox, queue, g_array_index(numbers, uint64_t, i), error))
            return false;
    return numbers != NULL;
}

bool outbox_deliver(struct outbox *outbox, GTimeSpan limit, GError **error)
{
    set_limit(outbox, limit);
    outbox->last_reply = (struct client_reply){ 0 };
    g_auto(GStrv) names = outbox_served_destinations(outbox);
    for (char **name = names; *name; name++)
        if (!deliver_queue(outbox, queue_for(outbox, *name), error))
            return false;
    outbox_note_success(outbox);
    return true;
}

static bool redirect_component(const struct outbox_options *options, GError **error)
{
    g_autoptr(Outbox) outbox = outbox_open_existing(options, error);
    if (!outbox)
        return false;
    set_limit(outbox, redirect_limit);
    /* The gap of a queue that was full joins it during the first round. */
    while (queue_bytes(outbox->queue) > 0)
        if (!deliver_queue(outbox, outbox->queue, error))
            return false;
    outbox_note_success(outbox);
    g_autofree char *trouble = outbox_take_delivery_trouble(outbox);
    return !trouble || fail(error, ERROR_FAILED, "%s", trouble);
}

bool outbox_redirect(const struct outbox_options *options, GError **error)
{
    g_autofree char *folder = g_build_filename(options->folder, OUTBOX_FOLDER, QUEUE_FOLDER, NULL);
    g_auto(GStrv) names = destinations_named_in(folder);
    if (!g_strv_contains((const char *const *)names, options->destination))
        return fail(error, ERROR_FAILED, "no events wait for \"%s\" in %s", options->destination,
                    folder);
    struct outbox_options one = *options;
    for (one.sender = COMPONENT_UNKNOWN + 1; one.sender < COMPONENT_COUNT; one.sender++)
        if (!redirect_component(&one, error))
            return false;
    return true;
}
