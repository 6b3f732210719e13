/* A decision is made in one of two ways.
 *
 * With the collector: deliver what waits, fetch the state, decide, and post on condition that the
 * state is unchanged. No lock is held meanwhile, so nobody waits for another's request.
 *
 * Without it, when only recording or while it is away: lock the state folder, decide by the task's
 * file, add the events to the outbox and then to the file, and unlock. */
#include "enforce/remote/remote_recorder.h"

#include "enforce/event_numbers.h"
#include "enforce/remote/contact.h"
#include "enforce/remote/kept_state.h"
#include "enforce/remote/outbox_destination.h"
#include "enforce/remote/state_folder.h"
#include "enforce/remote/state_request.h"
#include "enforce/remote/task_file.h"
#include "enforce/remote/template_cache.h"
#include "event/timestamp.h"

/* For a request that a call waits for. */
static const GTimeSpan request_limit = 3 * G_TIME_SPAN_SECOND;

/* For a collector that was silent last time, and for events that no call waits for. */
static const GTimeSpan short_limit = G_TIME_SPAN_SECOND;

/* How long a state is used before it is fetched again. */
static const GTimeSpan state_lifetime = G_TIME_SPAN_SECOND;

/* How the decision under way is made. All but the first use the task's file and the outbox. */
enum mode {
    MODE_ONLINE,
    MODE_UNASKED, /* it needs no authority */
    MODE_OFFLINE, /* the collector is away, and the file may decide */
    MODE_CUT_OFF, /* the collector is away or refuses, and nothing may be allowed */
};

struct remote {
    struct recorder base;
    struct recorder_options options;
    struct outbox *outbox;
    struct task_file file;

    /* The collector's last answer, which the task holds until it is rebuilt from its file. */
    char *version;
    int64_t answered;
    uint64_t loads;

    enum mode mode;
    char *trouble;          /* what went wrong with the last request, or NULL */
    bool has_failed_post;   /* the next decision keeps the mode, since a fetch may still succeed */
    struct file_lock *lock; /* the state folder's, during a decision that is not online */
};

static struct remote *remote_of(struct recorder *recorder)
{
    return (struct remote *)recorder;
}

static struct event_numbers numbers_of(const struct remote *remote)
{
    return (struct event_numbers){ remote->options.outbox->folder,
                                   outbox_destination(remote->outbox) };
}

static void note_file(struct remote *remote)
{
    remote->base.is_task_lost = remote->file.is_lost;
    remote->base.params_key = task_file_params_key(&remote->file);
}

static void load(struct remote *remote, struct live_task *task)
{
    task_file_load(&remote->file, task);
    note_file(remote);
    if (remote->loads != remote->file.loads)
        g_clear_pointer(&remote->version, g_free);
}

static bool read_task(struct recorder *recorder, struct live_task *task,
                      GError **error G_GNUC_UNUSED)
{
    struct remote *remote = remote_of(recorder);
    load(remote, task);
    g_autofree char *folder = state_folder_of_tasks(remote->file.folder);
    state_file_note_use(folder, remote->file.name);
    return true;
}

/* Takes the trouble. */
static void set_mode(struct remote *remote, enum mode mode, char *trouble)
{
    remote->mode = mode;
    g_free(remote->trouble);
    remote->trouble = trouble;
}

/* check_offline() has yet to confirm that mode. */
static void set_away(struct remote *remote, struct contact contact, const char *cause)
{
    char since[TIMESTAMP_SIZE];
    timestamp_format(contact.away_since ? contact.away_since : g_get_real_time(), since);
    set_mode(remote, remote->options.offline ? MODE_OFFLINE : MODE_CUT_OFF,
             g_strdup_printf("the collector has been away since %.19sZ (%s)", since, cause));
}

/* For a request that began then, and has just failed. */
static void note_absence(struct remote *remote, const GError *cause, int64_t began, GTimeSpan limit)
{
    const bool has_timed_out = g_get_monotonic_time() - began > limit / 2;
    const enum contact_news news = has_timed_out ? CONTACT_TIMED_OUT : CONTACT_FAILED;
    set_away(remote, contact_note(remote->file.folder, news), cause->message);
}

/* An answer about another task renews the folder's time offline, so the task is marked too. */
static void note_refusal(struct remote *remote, struct live_task *task)
{
    contact_note(remote->file.folder, CONTACT_REFUSED);
    g_autoptr(FileLock) lock = state_folder_lock(remote->file.folder, NULL);
    load(remote, task);
    remote->file.is_refused = true;
    if (lock)
        (void)!task_file_save(&remote->file, task, NULL);
}

/* With a batch, it posts that. The answer sets the mode. */
static struct state_answer ask(struct remote *remote, struct live_task *task,
                               const struct batch *batch, GTimeSpan limit)
{
    g_autoptr(GString) lines = g_string_new(NULL);
    if (batch)
        outbox_append_lines(lines, batch);
    const struct state_request request = { task->id, remote->options.template,
                                           batch ? remote->version : NULL, bytes_of(lines) };
    const int64_t began = g_get_monotonic_time();
    g_autoptr(GError) cause = NULL;
    const struct state_answer answer =
        state_request_send(outbox_client(remote->outbox, limit), &request, &cause);
    if (answer.document) {
        /* The events that waited under an earlier URL or secret may be this task's. */
        if (outbox_note_sender(remote->outbox, json_text_at(answer.document, "sender")))
            remote->file.is_ahead = true;
        set_mode(remote, MODE_ONLINE, NULL);
        return answer;
    }
    g_clear_pointer(&remote->version, g_free);
    if (answer.status == STATE_AWAY)
        note_absence(remote, cause, began, limit);
    else
        set_mode(remote, MODE_CUT_OFF,
                 g_strconcat("the collector answered: ", cause->message, NULL));
    if (answer.status == STATE_REFUSED)
        note_refusal(remote, task);
    return answer;
}

/* `stored` is the batch that the answer confirms, or NULL. `has_delivered` says that all was sent
 * that waited when the file was last loaded. */
static bool take_answer(struct remote *remote, struct live_task *task,
                        const struct state_answer *answer, const struct batch *stored,
                        bool has_delivered, GError **error)
{
    struct task_file *file = &remote->file;
    /* A collector that answers but stores nothing must not renew the time offline. */
    if (stored || has_delivered)
        contact_note(file->folder, CONTACT_ANSWERED);
    g_autoptr(FileLock) lock = state_folder_lock(file->folder, error);
    const uint64_t loads = file->loads;
    load(remote, task);
    /* What another process has added since then may still wait. */
    if (has_delivered && file->loads == loads)
        file->is_ahead = false;
    const bool is_new = g_strcmp0(remote->version, answer->version) != 0;
    g_clear_pointer(&remote->version, g_free);
    if (!lock || (is_new && !template_cache_update(file->folder, answer->templates,
                                                   remote->options.template, error)))
        return false;
    task_file_offer_params_key(file, task, answer->params_key);
    if (!task_file_merge(file, task, answer->task, is_new ? answer->templates : NULL, error))
        return false;
    if (stored)
        task_file_remember(file, stored);
    if (!task_file_save(file, task, error))
        return false;
    note_file(remote);
    remote->version = g_strdup(answer->version);
    remote->answered = g_get_monotonic_time();
    remote->loads = file->loads;
    return true;
}

/* The collector must know this task's own past before it judges the next call. And after an absence
 * it must show that it stores events, before a call that could be decided offline is posted. */
static bool needs_delivery(const struct remote *remote, const struct contact *contact)
{
    return remote->file.is_ahead || (remote->options.offline && contact->away_since);
}

/* The first request tells absence from refusal, which a delivery does not. Unless a delivery is
 * needed, events are sent only if that is quick. Fails only for trouble on this machine. */
static bool fetch(struct remote *remote, struct live_task *task, const struct contact *contact,
                  GError **error)
{
    g_auto(StateAnswer) first =
        ask(remote, task, NULL, contact->timed_out ? short_limit : request_limit);
    if (!first.document)
        return true;
    if (outbox_waiting_bytes(remote->outbox) == 0)
        return take_answer(remote, task, &first, NULL, true, error);
    const bool is_needed = needs_delivery(remote, contact);
    const int64_t began = g_get_monotonic_time();
    g_autoptr(GError) cause = NULL;
    if (outbox_deliver(remote->outbox, is_needed ? request_limit : short_limit, &cause)) {
        g_auto(StateAnswer) second = ask(remote, task, NULL, request_limit);
        if (second.document)
            return take_answer(remote, task, &second, NULL, true, error);
        return second.status != STATE_AWAY || take_answer(remote, task, &first, NULL, false, error);
    }
    if (is_needed)
        note_absence(remote, cause, began, request_limit);
    return take_answer(remote, task, &first, NULL, false, error);
}

/* A post that gets no answer is a denial, so a harness that may go offline always asks first. */
static bool is_fresh(const struct remote *remote)
{
    return remote->version && !remote->trouble && !remote->options.offline &&
           !remote->file.is_ahead && g_get_monotonic_time() - remote->answered < state_lifetime;
}

/* Sets the mode, to MODE_ONLINE only if the task is now as the collector has it. */
static bool consult(struct remote *remote, struct live_task *task, GError **error)
{
    if (is_fresh(remote)) {
        remote->mode = MODE_ONLINE;
        return true;
    }
    const struct contact contact = contact_read(remote->file.folder);
    if (contact_is_resting(&contact)) {
        set_away(remote, contact, "it did not answer in time");
        return true;
    }
    return fetch(remote, task, &contact, error);
}

/* NULL if the file may decide. */
static const char *why_not_offline(const struct remote *remote)
{
    if (remote->file.is_lost)
        return "this machine's copy of the task's state was erased or cannot be read";
    if (remote->file.is_refused)
        return "it last refused this harness for this task";
    if (contact_read(remote->file.folder).silence >= remote->options.offline)
        return "has not accepted this harness within the time that --offline gives";
    return remote->file.has_templates ? NULL
                                      : "this machine's copy of the templates cannot be read";
}

static void check_offline(struct remote *remote)
{
    const char *cause = remote->mode == MODE_OFFLINE ? why_not_offline(remote) : NULL;
    if (cause)
        set_mode(remote, MODE_CUT_OFF, g_strconcat(remote->trouble, ", and ", cause, NULL));
}

static struct task_view view_of(const struct remote *remote)
{
    if (remote->mode == MODE_CUT_OFF)
        return (struct task_view){ .obstacle = remote->trouble, .is_cut_off = true };
    return (struct task_view){ .is_offline = remote->mode == MODE_OFFLINE };
}

/* False if the lock is not to be had, but the task is loaded all the same. */
static bool lock_and_load(struct remote *remote, struct live_task *task, GError **error)
{
    remote->lock = state_folder_lock(remote->file.folder, error);
    load(remote, task);
    return remote->lock != NULL;
}

static void abandon(struct recorder *recorder)
{
    g_clear_pointer(&remote_of(recorder)->lock, file_lock_release);
}

static bool catch_up(struct recorder *recorder, struct live_task *task, bool needs_authority,
                     struct task_view *view, GError **error)
{
    struct remote *remote = remote_of(recorder);
    const bool keeps_mode = remote->has_failed_post;
    remote->has_failed_post = false;
    *view = (struct task_view){ 0 };
    if (!needs_authority) {
        remote->mode = MODE_UNASKED;
        lock_and_load(remote, task, NULL);
        return true;
    }
    if (!read_task(recorder, task, error) || (!keeps_mode && !consult(remote, task, error)))
        return false;
    if (remote->mode != MODE_ONLINE && !lock_and_load(remote, task, error))
        return false;
    check_offline(remote);
    *view = view_of(remote);
    return true;
}

/* The outbox comes first, since a start that only the file had would never be sent. Without the
 * lock, only the outbox gets the events. */
static bool enqueue(struct remote *remote, struct live_task *task, const struct batch *batch,
                    GError **error)
{
    if (!outbox_add_for(remote->outbox, batch, task->state.start, error))
        return false;
    if (!remote->lock)
        return true;
    task_file_add(&remote->file, task, batch);
    task_file_remember(&remote->file, batch);
    return task_file_save(&remote->file, task, remote->options.enforce ? error : NULL) ||
           !remote->options.enforce;
}

/* For a batch that the collector would not take, or may have taken. It drops these very events if
 * it has them already. */
static enum commit enqueue_unconfirmed(struct remote *remote, struct live_task *task,
                                       const struct batch *batch, GError **error)
{
    if (!enqueue(remote, task, batch, error))
        return COMMIT_FAILED;
    fail(error, ERROR_FAILED, "%s", remote->trouble);
    return COMMIT_QUEUED;
}

/* For a batch that the collector certainly did not store, so that it spends nothing. */
static void withdraw(struct remote *remote, const struct batch *batch)
{
    g_autoptr(Batch) placeholders = event_numbers_give_back(numbers_of(remote), batch);
    if (placeholders)
        (void)!outbox_add_for(remote->outbox, placeholders, NULL, NULL);
}

static enum commit post(struct remote *remote, struct live_task *task, const struct batch *batch,
                        GError **error)
{
    g_auto(StateAnswer) answer = ask(remote, task, batch, request_limit);
    if (answer.status == STATE_GIVEN)
        return take_answer(remote, task, &answer, batch, false, error) ? COMMIT_DONE
                                                                       : COMMIT_FAILED;
    if (answer.may_be_stored) {
        lock_and_load(remote, task, NULL);
        return enqueue_unconfirmed(remote, task, batch, error);
    }
    withdraw(remote, batch);
    if (answer.status == STATE_CHANGED)
        return take_answer(remote, task, &answer, NULL, false, error) ? COMMIT_STALE
                                                                      : COMMIT_FAILED;
    remote->has_failed_post = true;
    return COMMIT_STALE;
}

static enum commit commit(struct recorder *recorder, struct live_task *task, struct batch **batch,
                          GError **error)
{
    struct remote *remote = remote_of(recorder);
    g_autoptr(FileLock) posting = remote->mode == MODE_ONLINE
                                      ? event_numbers_assign_to_post(numbers_of(remote), batch)
                                      : NULL;
    event_numbers_assign(numbers_of(remote), batch);
    enum commit result = COMMIT_FAILED;
    if (remote->mode == MODE_ONLINE)
        result = post(remote, task, *batch, error);
    else if (remote->mode == MODE_CUT_OFF)
        result = enqueue_unconfirmed(remote, task, *batch, error);
    else if (enqueue(remote, task, *batch, error))
        result = COMMIT_DONE;
    abandon(recorder);
    return result;
}

/* The file only counts the events if it may have to decide, since it cannot take a charge back.
 * Their delivery is insisted on either way. */
static void note_spending(struct remote *remote, struct live_task *task, const struct batch *batch)
{
    if (remote->options.offline || !remote->options.enforce)
        task_file_add(&remote->file, task, batch);
    remote->file.is_ahead = true;
    (void)!task_file_save(&remote->file, task, NULL);
}

/* The lock keeps out a state that has these events already, which would then count twice. */
static bool append(struct recorder *recorder, struct live_task *task, struct batch **batch,
                   bool spends, GError **error)
{
    struct remote *remote = remote_of(recorder);
    event_numbers_assign(numbers_of(remote), batch);
    const bool is_locked = spends && lock_and_load(remote, task, NULL);
    const bool is_added = outbox_add_for(remote->outbox, *batch, task->state.start, error);
    if (is_locked)
        note_spending(remote, task, *batch);
    abandon(recorder);
    return is_added;
}

/* An enforcing harness waits for the network anyway, so it sends its outcomes itself. */
static void deliver_soon(struct remote *remote)
{
    if (outbox_waiting_bytes(remote->outbox) == 0)
        return;
    if (!remote->options.enforce || remote->trouble ||
        contact_read(remote->file.folder).away_since ||
        !outbox_deliver(remote->outbox, short_limit, NULL))
        outbox_deliver_in_background(remote->outbox);
}

static bool deliver(struct recorder *recorder, bool is_urgent, GError **error)
{
    struct remote *remote = remote_of(recorder);
    if (!is_urgent) {
        deliver_soon(remote);
    } else if (!outbox_deliver(remote->outbox, request_limit, error)) {
        outbox_deliver_in_background(remote->outbox);
        return false;
    }
    g_autofree char *trouble = outbox_take_trouble(remote->outbox);
    return !trouble || fail(error, ERROR_FAILED, "%s", trouble);
}

static void recall(struct recorder *recorder, struct live_task *task, const char *request,
                   const char *params, GPtrArray *events, struct arena *arena)
{
    struct remote *remote = remote_of(recorder);
    g_autoptr(FileLock) lock = state_folder_lock(remote->file.folder, NULL);
    load(remote, task);
    task_file_recall(&remote->file, request, params, events, arena);
    if (lock && events->len > 0)
        (void)!task_file_save(&remote->file, task, NULL);
}

static void close_remote(struct recorder *recorder)
{
    struct remote *remote = remote_of(recorder);
    task_file_clear(&remote->file);
    outbox_close(remote->outbox);
    g_free(remote->trouble);
    g_free(remote->version);
    g_free(remote);
}

struct recorder *remote_recorder_open(const struct recorder_options *options, GError **error)
{
    static const struct recorder_type type = {
        read_task, catch_up, commit, abandon, append, deliver, recall, close_remote,
    };
    struct outbox *outbox = outbox_open(options->outbox, kept_state_take_over, error);
    if (!outbox)
        return NULL;
    const char *folder = outbox_state_folder(outbox);
    if (options->template && !options->enforce)
        template_cache_want(folder, options->template);
    struct remote *remote = g_new(struct remote, 1);
    *remote = (struct remote){
        .base = { &type, outbox_folder(outbox), .key = *outbox_digest_key(outbox) },
        .options = *options,
        .outbox = outbox,
        .file = { folder, outbox_digest_key(outbox), options->actor },
    };
    note_file(remote);
    return &remote->base;
}
