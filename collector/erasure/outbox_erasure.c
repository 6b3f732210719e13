#include "collector/erasure/outbox_erasure.h"

#include "collector/erasure/queued_restraints.h"
#include "collector/erasure/scratch_log.h"
#include "enforce/event_numbers.h"
#include "enforce/remote/contact.h"
#include "enforce/remote/outbox_destination.h"
#include "enforce/remote/outbox_locks.h"
#include "enforce/remote/outbox_queue.h"
#include "enforce/remote/state_folder.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

static const GTimeSpan erasure_wait = 30 * G_TIME_SPAN_SECOND;
static const GTimeSpan request_wait = 2 * G_TIME_SPAN_SECOND;

/* One of the queue's files, as it was when it was read. */
struct queued {
    struct queue queue;
    uint64_t number;
    char **lines;
};

struct outbox_erasure {
    char *folder, *queue_folder;
    int lock;
    char **destinations;
    GArray *files; /* struct queued */
    struct scratch_log *scratch;
};

bool outbox_has_queue(const char *folder)
{
    return folder_has(folder, QUEUE_FOLDER) && folder_has(folder, SENDER_LOCK_FILE);
}

static void queued_clear(void *element)
{
    g_strfreev(((struct queued *)element)->lines);
}

static bool read_queue(struct queue queue, GArray *files, GError **error)
{
    g_autoptr(GArray) numbers = queue_list(queue, error);
    for (guint i = 0; numbers && i < numbers->len; i++) {
        const uint64_t number = g_array_index(numbers, uint64_t, i);
        const struct queued file = { queue, number, queue_read(queue, number, error) };
        if (!file.lines)
            return false;
        g_array_append_val(files, file);
    }
    return numbers != NULL;
}

/* The result borrows the folder and the destinations. */
static GArray *read_files(const char *queue_folder, char *const *destinations, GError **error)
{
    g_autoptr(GArray) files = g_array_new(false, false, sizeof(struct queued));
    g_array_set_clear_func(files, queued_clear);
    for (char *const *name = destinations; *name; name++)
        for (enum component sender = COMPONENT_UNKNOWN + 1; sender < COMPONENT_COUNT; sender++)
            if (!read_queue((struct queue){ queue_folder, sender, *name }, files, error))
                return NULL;
    return g_steal_pointer(&files);
}

bool outbox_count_waiting(const char *folder, int64_t before, uint64_t *count, GError **error)
{
    g_autofree char *queue_folder = g_build_filename(folder, QUEUE_FOLDER, NULL);
    g_auto(GStrv) destinations = destinations_named_in(queue_folder);
    g_autoptr(GArray) files = read_files(queue_folder, destinations, error);
    *count = 0;
    for (guint i = 0; files && i < files->len; i++)
        for (char **line = g_array_index(files, struct queued, i).lines; *line; line++)
            *count += queue_line_time(*line) < before;
    return files != NULL;
}

struct outbox_erasure *outbox_erasure_open(const char *folder, GError **error)
{
    const int lock = outbox_lock_erasure(folder, erasure_wait);
    if (lock < 0) {
        fail_errno(error, "cannot lock %s/" SENDER_LOCK_FILE, folder);
        return NULL;
    }
    /* A request that takes longer may be delivered after all, which the receipt allows for. */
    for (enum component sender = COMPONENT_UNKNOWN + 1; sender < COMPONENT_COUNT; sender++)
        outbox_unlock(outbox_lock_requests(folder, sender, request_wait));
    const struct outbox_erasure erasure = {
        .folder = g_strdup(folder),
        .queue_folder = g_build_filename(folder, QUEUE_FOLDER, NULL),
        .lock = lock,
    };
    return g_memdup2(&erasure, sizeof erasure);
}

void outbox_erasure_free(struct outbox_erasure *erasure)
{
    if (!erasure)
        return;
    scratch_log_free(erasure->scratch);
    g_clear_pointer(&erasure->files, g_array_unref);
    g_strfreev(erasure->destinations);
    outbox_unlock(erasure->lock);
    g_free(erasure->queue_folder);
    g_free(erasure->folder);
    g_free(erasure);
}

static bool copy_file(struct scratch_log *scratch, char *const *lines, GError **error)
{
    g_autoptr(GPtrArray) events = g_ptr_array_new_with_free_func(g_free);
    for (; *lines; lines++)
        g_ptr_array_add(events, queue_line_with_owner(*lines));
    g_ptr_array_add(events, NULL);
    return scratch_log_add(scratch, (char **)events->pdata, error);
}

struct store *outbox_erasure_copy(struct outbox_erasure *erasure, struct history *delivered,
                                  GError **error)
{
    erasure->destinations = destinations_named_in(erasure->queue_folder);
    erasure->files = read_files(erasure->queue_folder, erasure->destinations, error);
    erasure->scratch = erasure->files ? scratch_log_new(erasure->folder, delivered, error) : NULL;
    if (!erasure->scratch)
        return NULL;
    for (guint i = 0; i < erasure->files->len; i++)
        if (!copy_file(erasure->scratch, g_array_index(erasure->files, struct queued, i).lines,
                       error))
            return NULL;
    return scratch_log_store(erasure->scratch);
}

/* An empty file tells a harness that it no longer knows the task. Without the file, it would take
 * the task for a new one, and undo its ratchet. */
static bool empty_file(const char *path, GError **error)
{
    const int fd = open(path, O_WRONLY | O_TRUNC | O_NOFOLLOW | O_CLOEXEC);
    if (fd < 0)
        return errno == ENOENT || fail_errno(error, "cannot empty %s", path);
    const bool synced = fsync(fd) == 0 || fail_errno(error, "cannot empty %s", path);
    close(fd);
    return synced;
}

static bool empty_state_folder(const char *folder, GError **error)
{
    g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
    if (!listing)
        return errno == ENOENT || fail_errno(error, "%s", folder);
    g_autoptr(FileLock) lock = state_folder_lock(folder, error);
    if (!lock)
        return false;
    for (const char *name = NULL; (name = g_dir_read_name(listing)) != NULL;) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        const bool names_nobody = g_str_equal(name, CONTACT_FILE) ||
                                  g_str_equal(name, SENDER_FILE) ||
                                  g_str_equal(name, SECRET_DIGEST_FILE);
        if (!names_nobody && !empty_file(path, error))
            return false;
    }
    return true;
}

static bool empty_state(const char *outbox_folder, GError **error)
{
    g_auto(GStrv) folders = state_folders_of(outbox_folder);
    for (char **folder = folders; *folder; folder++)
        if (!empty_state_folder(*folder, error))
            return false;
    return true;
}

struct remover {
    struct scratch_log *scratch;
    const GArray *ranges;
    struct name_set *erased; /* lines, by which their later duplicates are known */
    guint position;
    struct queued_restraints *restraints; /* of the destination that it has come to */
};

static bool remove_from_file(struct remover *remover, const struct queued *file, GError **error)
{
    struct queue_loss loss = { 0 };
    g_autoptr(Batch) stand_ins = batch_new();
    for (char **line = file->lines; *line; line++) {
        if (!scratch_log_is_in(remover->scratch, remover->position++, remover->ranges) ||
            !name_set_add(remover->erased, *line, NULL))
            continue;
        struct event event;
        if (!scratch_log_decode(remover->scratch, queue_line_event(*line), &event, error))
            return false;
        const enum kind added = queued_restraints_add(remover->restraints, &event, stand_ins);
        if (added == KIND_HEARTBEAT)
            event_numbers_add_placeholder(stand_ins, &event);
        if (added != KIND_GAP)
            queue_loss_add_line(&loss, *line);
    }
    g_autoptr(GString) replacement = g_string_new(NULL);
    if (loss.count > 0)
        queue_append_gap(replacement, file->queue.component, &loss, ERASED_BEFORE_DELIVERY);
    outbox_append_lines(replacement, stand_ins);
    return queue_remove(file->queue, file->number, remover->erased, bytes_of(replacement), error);
}

bool outbox_erasure_remove(struct outbox_erasure *erasure, const GArray *ranges,
                           const struct subject *subject, GError **error)
{
    g_autofree char *key_path = g_build_filename(erasure->folder, DIGEST_KEY_FILE, NULL);
    struct digest_key key = { 0 };
    /* Without the key no task's state is found, so the most is assumed. */
    (void)!key_file_read(key_path, key.bytes, NULL);
    g_autoptr(NameSet) erased = name_set_new();
    struct remover remover = { .scratch = erasure->scratch, .ranges = ranges, .erased = erased };
    for (char **name = erasure->destinations; *name; name++) {
        g_autofree char *state = destination_state_folder(erasure->folder, *name);
        g_autoptr(QueuedRestraints) restraints = queued_restraints_new(state, &key, subject);
        remover.restraints = restraints;
        for (guint i = 0; i < erasure->files->len; i++) {
            const struct queued *file = &g_array_index(erasure->files, struct queued, i);
            if (file->queue.destination == *name && !remove_from_file(&remover, file, error))
                return false;
        }
    }
    return folder_sync(erasure->queue_folder, error) && empty_state(erasure->folder, error);
}
