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

/* The second is for a collector that was silent last time, and for events that no call waits for.
 */
static const GTimeSpan request_limit = 3 * G_TIME_SPAN_SECOND;
static const GTimeSpan short_limit = G_TIME_SPAN_SECOND;

/* How long a state is used before it is fetched again. */
static const GTimeSpan state_lifetime = G_TIME_SPAN_SECOND;

struct remote {
    struct recorder base;
    struct recorder_options options;
    struct outbox *outbox;
    struct task_file file;

    /* The collector's last answer, which the task holds until it is rebuilt from its file. */
    char *version;
    int64_t answered;
    uint64_t loads;

    GError *trouble;     /* of the last request, or NULL */
    bool is_away;        /* that trouble is no answer of the collector's */
    bool is_post_barred; /* it was a post's, which another fetch would not show */

    /* Of the decision under way. */
    bool is_online;
    struct file_lock *lock;
    char *obstacle;
    bool is_cut_off;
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

static void load(struct remote *remote, struct live_task *task)
{
    task_file_load(&remote->file, task);
    remote->base.is_task_lost = remote->file.is_lost;
    if (remote->loads != remote->file.loads)
        g_clear_pointer(&remote->version, g_free);
}

static bool read_task(struct recorder *recorder, struct live_task *task,
                      GError **error G_GNUC_UNUSED)
{
    struct remote *remote = remote_of(recorder);
    load(remote, task);
    state_file_note_use(remote->file.folder, remote->file.name);
    return true;
}

static void note_absence(struct remote *remote, bool has_timed_out)
{
    remote->is_away = true;
    contact_note(remote->file.folder, has_timed_out ? CONTACT_TIMED_OUT : CONTACT_FAILED);
}

/* With a batch, it posts that. */
static struct state_answer ask(struct remote *remote, const struct live_task *task,
                               const struct batch *batch, GTimeSpan limit)
{
    g_autoptr(GString) lines = g_string_new(NULL);
    if (batch)
        outbox_append_lines(lines, batch);
    const struct state_request request = { task->id, remote->options.template,
                                           batch ? remote->version : NULL, bytes_of(lines) };
    const int64_t began = g_get_monotonic_time();
    g_clear_error(&remote->trouble);
    remote->is_away = false;
    const struct state_answer answer =
        state_request_send(outbox_client(remote->outbox, limit), &request, &remote->trouble);
    remote->file.is_ahead |=
        outbox_note_sender(remote->outbox, json_text_at(answer.document, "sender"));
    if (answer.status == STATE_AWAY)
        note_absence(remote, g_get_monotonic_time() - began > limit / 2);
    else if (answer.status != STATE_UNSERVED)
        contact_note(remote->file.folder, answer.document ? CONTACT_ANSWERED : CONTACT_REFUSED);
    if (!answer.document)
        g_clear_pointer(&remote->version, g_free);
    return answer;
}

/* `stored` is the batch that the answer confirms, or NULL. `has_delivered` says that all was sent
 * that waited when the file was last loaded. */
static bool take_answer(struct remote *remote, struct live_task *task,
                        const struct state_answer *answer, const struct batch *stored,
                        bool has_delivered, GError **error)
{
    struct task_file *file = &remote->file;
    g_autoptr(FileLock) lock = state_folder_lock(file->folder, error);
    const uint64_t loads = file->loads;
    load(remote, task);
    file->is_ahead &= !has_delivered || loads != file->loads;
    const bool is_new = g_strcmp0(remote->version, answer->version) != 0;
    g_clear_pointer(&remote->version, g_free);
    if (!lock ||
        (is_new && !template_cache_update(file->folder, answer->templates, remote->options.template,
                                          error)) ||
        !task_file_merge(file, task, answer->task, is_new ? answer->templates : NULL, error))
        return false;
    if (stored)
        task_file_remember(file, stored);
    if (!task_file_save(file, task, error))
        return false;
    remote->base.is_task_lost = false;
    remote->version = g_strdup(answer->version);
    remote->answered = g_get_monotonic_time();
    remote->loads = file->loads;
    return true;
}

/* The collector must know this task's own past before it judges the next call. Other events are
 * sent only if that is quick. The first request tells absence from refusal, which a delivery does
 * not. Fails only for trouble on this machine. */
static bool fetch(struct remote *remote, struct live_task *task, GTimeSpan limit, GError **error)
{
    g_auto(StateAnswer) first = ask(remote, task, NULL, limit);
    if (!first.document)
        return true;
    if (outbox_waiting_bytes(remote->outbox) == 0)
        return take_answer(remote, task, &first, NULL, true, error);
    const bool is_needed = remote->file.is_ahead;
    const int64_t began = g_get_monotonic_time();
    if (outbox_deliver(remote->outbox, is_needed ? request_limit : short_limit,
                       is_needed ? &remote->trouble : NULL)) {
        g_auto(StateAnswer) second = ask(remote, task, NULL, request_limit);
        return take_answer(remote, task, second.document ? &second : &first, NULL, true, error);
    }
    if (is_needed)
        note_absence(remote, g_get_monotonic_time() - began > request_limit / 2);
    return take_answer(remote, task, &first, NULL, false, error);
}

/* A post that gets no answer is a denial, so a harness that may go offline always asks first. */
static bool is_fresh(const struct remote *remote)
{
    return remote->version && !remote->trouble && !remote->options.offline &&
           !remote->file.is_ahead && g_get_monotonic_time() - remote->answered < state_lifetime;
}

/* Leaves `trouble` set unless the task is now as the collector has it. */
static bool consult(struct remote *remote, struct live_task *task, GError **error)
{
    const bool is_barred = remote->is_post_barred;
    remote->is_post_barred = false;
    if (is_barred || is_fresh(remote))
        return true;
    const struct contact contact = contact_read(remote->file.folder);
    if (!contact_is_resting(&contact))
        return fetch(remote, task, contact.timed_out ? short_limit : request_limit, error);
    g_clear_error(&remote->trouble);
    fail(&remote->trouble, ERROR_FAILED, "it did not answer in time");
    remote->is_away = true;
    return true;
}

/* NULL if the copy may decide. */
static const char *why_not_offline(const struct remote *remote, const struct contact *contact)
{
    if (!remote->options.offline)
        return "";
    if (contact->silence >= remote->options.offline)
        return ", and has not accepted this harness within the time that --offline gives";
    if (remote->file.is_lost || !remote->file.has_templates)
        return ", and this machine's copy of the task's state was erased or cannot be read";
    return NULL;
}

/* `more` goes on the sentence about an absence. */
static char *describe_trouble(const struct remote *remote, const struct contact *contact,
                              const char *more)
{
    if (!remote->is_away)
        return g_strconcat("the collector answered: ", remote->trouble->message, NULL);
    char since[TIMESTAMP_SIZE];
    timestamp_format(contact->away_since ? contact->away_since : g_get_real_time(), since);
    return g_strdup_printf("the collector has been away since %.19sZ (%s)%s", since,
                           remote->trouble->message, more);
}

static void abandon(struct recorder *recorder)
{
    g_clear_pointer(&remote_of(recorder)->lock, file_lock_release);
}

static bool catch_up(struct recorder *recorder, struct live_task *task, bool needs_authority,
                     struct task_view *view, GError **error)
{
    struct remote *remote = remote_of(recorder);
    *view = (struct task_view){ 0 };
    g_clear_pointer(&remote->obstacle, g_free);
    if (needs_authority && (!read_task(recorder, task, error) || !consult(remote, task, error)))
        return false;
    remote->is_online = needs_authority && !remote->trouble;
    remote->is_cut_off = false;
    if (remote->is_online)
        return true;
    remote->lock = state_folder_lock(remote->file.folder, needs_authority ? error : NULL);
    load(remote, task);
    if (!needs_authority || !remote->lock)
        return !needs_authority;
    const struct contact contact = contact_read(remote->file.folder);
    const char *more = remote->is_away ? why_not_offline(remote, &contact) : "";
    remote->obstacle = more ? describe_trouble(remote, &contact, more) : NULL;
    remote->is_cut_off = more != NULL;
    *view = (struct task_view){ remote->obstacle, remote->is_cut_off, !remote->is_cut_off };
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

/* The collector drops these very events if it has them already. */
static enum commit enqueue_unconfirmed(struct remote *remote, struct live_task *task,
                                       const struct batch *batch, GError **error)
{
    const struct contact contact = contact_read(remote->file.folder);
    g_autofree char *cause = describe_trouble(remote, &contact, "");
    remote->lock = state_folder_lock(remote->file.folder, NULL);
    load(remote, task);
    if (!enqueue(remote, task, batch, error))
        return COMMIT_FAILED;
    fail(error, ERROR_FAILED, "%s", cause);
    return COMMIT_QUEUED;
}

static enum commit post(struct remote *remote, struct live_task *task, const struct batch *batch,
                        GError **error)
{
    g_auto(StateAnswer) answer = ask(remote, task, batch, request_limit);
    if (answer.status == STATE_GIVEN)
        return take_answer(remote, task, &answer, batch, false, error) ? COMMIT_DONE
                                                                       : COMMIT_FAILED;
    if (answer.may_be_stored)
        return enqueue_unconfirmed(remote, task, batch, error);
    g_autoptr(Batch) unused = event_numbers_give_back(numbers_of(remote), batch);
    if (unused)
        (void)!outbox_add_for(remote->outbox, unused, NULL, NULL);
    remote->is_post_barred = !answer.document;
    return !answer.document || take_answer(remote, task, &answer, NULL, false, error)
               ? COMMIT_STALE
               : COMMIT_FAILED;
}

static enum commit commit(struct recorder *recorder, struct live_task *task, struct batch **batch,
                          GError **error)
{
    struct remote *remote = remote_of(recorder);
    g_autoptr(FileLock) posting =
        remote->is_online ? event_numbers_assign_to_post(numbers_of(remote), batch) : NULL;
    event_numbers_assign(numbers_of(remote), batch);
    enum commit result = COMMIT_DONE;
    if (remote->is_online) {
        result = post(remote, task, *batch, error);
    } else if (!enqueue(remote, task, *batch, error)) {
        result = COMMIT_FAILED;
    } else if (remote->is_cut_off) {
        fail(error, ERROR_FAILED, "%s", remote->obstacle);
        result = COMMIT_QUEUED;
    }
    abandon(recorder);
    return result;
}

static bool append(struct recorder *recorder, const struct live_task *task, struct batch **batch,
                   GError **error)
{
    event_numbers_assign(numbers_of(remote_of(recorder)), batch);
    return outbox_add_for(remote_of(recorder)->outbox, *batch, task->state.start, error);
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
    if (!is_urgent)
        deliver_soon(remote);
    else if (!outbox_deliver(remote->outbox, request_limit, error))
        return false;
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
    g_clear_error(&remote->trouble);
    g_free(remote->version);
    g_free(remote->obstacle);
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
    state_folder_sweep(folder);
    if (options->template && !options->enforce)
        template_cache_want(folder, options->template);
    struct remote *remote = g_new(struct remote, 1);
    *remote = (struct remote){
        .base = { &type, outbox_folder(outbox), .key = *outbox_digest_key(outbox) },
        .options = *options,
        .outbox = outbox,
        .file = { folder, outbox_digest_key(outbox), options->actor },
    };
    return &remote->base;
}
