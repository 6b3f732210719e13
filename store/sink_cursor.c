#include "store/sink_cursor.h"

#include "base/json/json.h"
#include "store/db/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define CURSOR_FOLDER "forward"
#define CURSOR_SUFFIX ".cursor"
#define LIST_SUFFIX ".set-aside"
#define FORGOTTEN "(dropped by an erasure)"
#define ERASURES_FILE "erasures" /* locked to write any cursor; its size counts the erasures */

enum {
    FILE_NAME_DIGITS = 32
};

struct sink_cursor {
    struct cursor_state state;
    char *path, *erasures_path;
    off_t erasures;    /* as of the last save */
    GString *unlisted; /* lines that the list of what was set aside still lacks */
    int lock;
    struct folder_use *use;
};

static void state_clear(struct cursor_state *state)
{
    g_free(state->label);
    g_free(state->origin);
    g_free(state->last_error);
    g_free(state->list_path);
}

static bool state_unpack(struct cursor_state *state, json_t *root)
{
    const char *label = NULL;
    const char *origin = NULL;
    json_int_t next = 0;
    json_int_t checkpointed = 0;
    json_int_t set_aside = 0;
    if (json_unpack(root, "{ss ss sI sI sI}", "sink", &label, "origin", &origin, "next", &next,
                    "checkpointed", &checkpointed, "set_aside", &set_aside) != 0 ||
        next < 0 || checkpointed < 0 || set_aside < 0)
        return false;
    state->label = g_strdup(label);
    state->origin = g_strdup(origin);
    state->next = (uint64_t)next;
    state->last_received = json_integer_value(json_object_get(root, "last_received"));
    state->checkpointed = (uint64_t)checkpointed;
    state->ever_set_aside = (uint64_t)set_aside;
    state->last_error = g_strdup(json_text_at(root, "last_error"));
    return true;
}

/* The caller frees it. */
static char *path_beside(const char *cursor_path, const char *suffix)
{
    return g_strdup_printf("%.*s%s", (int)(strlen(cursor_path) - strlen(CURSOR_SUFFIX)),
                           cursor_path, suffix);
}

static bool state_read(struct cursor_state *state, const char *path, struct snapshot *snapshot,
                       GError **error)
{
    g_autofree char *text = NULL;
    if (!g_file_get_contents(path, &text, NULL, error))
        return false;
    g_autoptr(json_t) root = json_loads(text, 0, NULL);
    const char *fault = NULL;
    if (!state_unpack(state, root))
        fault = "is damaged";
    else if (!g_str_equal(state->origin, snapshot_origin(snapshot)))
        fault = "belongs to another log";
    return !fault || fail(error, ERROR_FAILED,
                          "the cursor %s %s; delete it to send everything again", path, fault);
}

json_t *cursor_state_json(const struct cursor_state *state)
{
    return json_pack("{ss sI ss sI sI sI ss*}", "sink", state->label, "last_received",
                     (json_int_t)state->last_received, "origin", state->origin, "next",
                     (json_int_t)state->next, "checkpointed", (json_int_t)state->checkpointed,
                     "set_aside", (json_int_t)state->ever_set_aside, "last_error",
                     state->last_error);
}

static bool take_lock(struct sink_cursor *cursor, const char *label, GError **error)
{
    g_autofree char *path = path_beside(cursor->path, ".lock");
    cursor->lock = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (cursor->lock >= 0 && flock(cursor->lock, LOCK_EX | LOCK_NB) == 0)
        return true;
    return errno == EWOULDBLOCK
               ? fail(error, ERROR_FAILED, "the log is already being forwarded to %s", label)
               : fail_errno(error, "cannot lock %s", path);
}

/* Fails if the log is not the one that was sent. The snapshot must be later than the state. */
static bool check_resumable(const struct cursor_state *state, const char *path,
                            struct snapshot *snapshot, GError **error)
{
    if (state->next > snapshot_size(snapshot))
        return fail(error, ERROR_FAILED,
                    "%" PRIu64 " records were sent, but the log now has only %" PRIu64
                    "; if it was restored, delete %s to send everything again",
                    state->next, snapshot_size(snapshot), path);
    int64_t received = state->last_received; /* unchanged if that record was removed */
    if (state->next > 0 && !record_received(snapshot, state->next - 1, &received, error))
        return false;
    return received == state->last_received ||
           fail(error, ERROR_FAILED,
                "record %" PRIu64
                " is not the one that was sent; if the log was restored, delete %s "
                "to send everything again",
                state->next - 1, path);
}

static off_t size_of_file(const char *path)
{
    struct stat facts;
    return stat(path, &facts) == 0 ? facts.st_size : 0;
}

static struct sink_cursor *cursor_new(struct store *store, const char *key)
{
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, key, -1);
    struct sink_cursor *cursor = g_new0(struct sink_cursor, 1);
    cursor->path = g_strdup_printf("%s/" CURSOR_FOLDER "/%.*s" CURSOR_SUFFIX, store_folder(store),
                                   FILE_NAME_DIGITS, digest);
    cursor->state.list_path = path_beside(cursor->path, LIST_SUFFIX);
    cursor->erasures_path =
        g_build_filename(store_folder(store), CURSOR_FOLDER, ERASURES_FILE, NULL);
    cursor->erasures = size_of_file(cursor->erasures_path);
    cursor->unlisted = g_string_new(NULL);
    cursor->lock = -1;
    cursor->use = folder_use_begin(store_folder(store));
    return cursor;
}

/* The list is ahead of the cursor after a crash, or if the cursor was deleted. Those records are
 * about to be sent again. */
static bool trim_list(const struct sink_cursor *cursor, GError **error)
{
    const struct record_range unsent = { cursor->state.next, UINT64_MAX };
    if (size_of_file(cursor->state.list_path) == 0)
        return true;
    g_autoptr(FileLock) lock = file_lock_take(cursor->erasures_path, O_RDWR | O_CREAT, error);
    return lock && set_aside_replace(cursor->state.list_path, unsent, NULL, error);
}

struct sink_cursor *sink_cursor_open(struct store *store, const char *key, const char *label,
                                     GError **error)
{
    g_autofree char *folder = g_build_filename(store_folder(store), CURSOR_FOLDER, NULL);
    if (mkdir(folder, 0700) != 0 && errno != EEXIST) {
        error_set_from_errno(error, "cannot make %s", folder);
        return NULL;
    }
    g_autoptr(SinkCursor) cursor = cursor_new(store, key);
    g_autoptr(Snapshot) snapshot =
        take_lock(cursor, label, error) ? snapshot_new(store, error) : NULL;
    if (!snapshot)
        return NULL;
    if (g_file_test(cursor->path, G_FILE_TEST_EXISTS))
        return state_read(&cursor->state, cursor->path, snapshot, error) &&
                       check_resumable(&cursor->state, cursor->path, snapshot, error) &&
                       trim_list(cursor, error)
                   ? g_steal_pointer(&cursor)
                   : NULL;

    cursor->state.label = g_utf8_make_valid(label, -1);
    cursor->state.origin = g_strdup(snapshot_origin(snapshot));
    return trim_list(cursor, error) && sink_cursor_save(cursor, error) && folder_sync(folder, error)
               ? g_steal_pointer(&cursor)
               : NULL;
}

struct sink_cursor *sink_cursor_open_shared(struct store *store, const char *key, const char *label,
                                            GError **error)
{
    g_autoptr(SinkCursor) cursor = cursor_new(store, key);
    if (!g_file_test(cursor->path, G_FILE_TEST_EXISTS)) {
        fail(error, ERROR_USAGE,
             "the log has not been forwarded to %s; a URL must be spelled as it was then", label);
        return NULL;
    }
    g_autoptr(Snapshot) snapshot = snapshot_new(store, error);
    return snapshot && state_read(&cursor->state, cursor->path, snapshot, error)
               ? g_steal_pointer(&cursor)
               : NULL;
}

void sink_cursor_close(struct sink_cursor *cursor)
{
    if (!cursor)
        return;
    if (cursor->lock >= 0)
        close(cursor->lock);
    folder_use_end(cursor->use);
    state_clear(&cursor->state);
    g_string_free(cursor->unlisted, true);
    g_free(cursor->erasures_path);
    g_free(cursor->path);
    g_free(cursor);
}

struct cursor_state *sink_cursor_state(struct sink_cursor *cursor)
{
    return &cursor->state;
}

void sink_cursor_set_aside(struct sink_cursor *cursor, struct set_aside entry)
{
    cursor->state.ever_set_aside++;
    set_aside_format(cursor->unlisted, entry);
}

/* A cursor and a list are both JSON with these two members. The caller frees the result. */
static char *without_reasons(const char *json)
{
    g_autoptr(GRegex) reason =
        g_regex_new("(\"(?:reason|last_error)\":\")(?:[^\"\\\\\\n]|\\\\.)*+", G_REGEX_RAW, 0, NULL);
    return g_regex_replace(reason, json, -1, 0, "\\1" FORGOTTEN, 0, NULL);
}

bool forward_forget_reasons(struct store *store, GError **error)
{
    if (!folder_has(store_folder(store), CURSOR_FOLDER))
        return true;
    g_autofree char *folder = g_build_filename(store_folder(store), CURSOR_FOLDER, NULL);
    g_autofree char *erasures = g_build_filename(folder, ERASURES_FILE, NULL);
    g_autoptr(FileLock) lock = file_lock_take(erasures, O_RDWR | O_CREAT, error);
    g_autoptr(GDir) listing = lock ? g_dir_open(folder, 0, error) : NULL;
    if (!listing)
        return false;
    if (truncate(erasures, size_of_file(erasures) + 1) != 0)
        return fail_errno(error, "cannot write %s", erasures);
    for (const char *name = NULL; (name = g_dir_read_name(listing)) != NULL;) {
        if (!g_str_has_suffix(name, CURSOR_SUFFIX) && !g_str_has_suffix(name, LIST_SUFFIX))
            continue;
        g_autofree char *path = g_build_filename(folder, name, NULL);
        g_autofree char *text = NULL;
        if (!g_file_get_contents(path, &text, NULL, error))
            return false;
        g_autofree char *bare = without_reasons(text);
        if (!g_str_equal(bare, text) && !file_replace(path, bare, strlen(bare), error))
            return false;
    }
    return true;
}

/* Takes the lock for writing, and drops the reasons that came before an erasure. */
static struct file_lock *begin_writing(struct sink_cursor *cursor, GError **error)
{
    struct file_lock *lock = file_lock_take(cursor->erasures_path, O_RDWR | O_CREAT, error);
    const off_t erasures = size_of_file(cursor->erasures_path);
    if (lock && erasures != cursor->erasures) {
        g_autofree char *unlisted = without_reasons(cursor->unlisted->str);
        g_string_assign(cursor->unlisted, unlisted);
        cursor->erasures = erasures;
    }
    return lock;
}

bool sink_cursor_save(struct sink_cursor *cursor, GError **error)
{
    g_autoptr(FileLock) lock = begin_writing(cursor, error);
    if (!lock || (cursor->unlisted->len > 0 &&
                  !set_aside_append(cursor->state.list_path, cursor->unlisted, error)))
        return false;
    g_string_truncate(cursor->unlisted, 0);
    g_autoptr(json_t) root = cursor_state_json(&cursor->state);
    g_autofree char *text = json_dumps(root, JSON_COMPACT);
    return file_replace(cursor->path, text, strlen(text), error);
}

bool sink_cursor_replace_set_aside(struct sink_cursor *cursor, uint64_t end, GError **error)
{
    g_autoptr(FileLock) lock = begin_writing(cursor, error);
    return lock && set_aside_replace(cursor->state.list_path, (struct record_range){ 0, end },
                                     cursor->unlisted, error);
}

static enum visit take_received(struct event *record, void *received, GError **error G_GNUC_UNUSED)
{
    *(int64_t *)received = event_number(record, FIELD_RECEIVED);
    return VISIT_STOP;
}

bool record_received(struct snapshot *snapshot, uint64_t index, int64_t *received, GError **error)
{
    g_auto(Selection) selection;
    selection_init(&selection);
    selection.first = index;
    selection.end = index + 1;
    selection.fields = FIELD_BIT(FIELD_RECEIVED);
    return snapshot_scan(snapshot, &selection, take_received, received, error);
}

static bool status_read(struct forward_status *status, const char *path, struct snapshot *snapshot,
                        GError **error)
{
    g_autoptr(GError) cause = NULL;
    status->unreadable = !state_read(&status->state, path, snapshot, &cause);
    if (status->unreadable) {
        state_clear(&status->state);
        status->state = (struct cursor_state){ 0 };
        g_autofree char *name = g_path_get_basename(path);
        status->state.label = g_utf8_make_valid(name, -1);
        status->state.origin = g_strdup(snapshot_origin(snapshot));
        status->state.last_error = g_utf8_make_valid(cause->message, -1);
    }
    status->state.list_path = path_beside(path, LIST_SUFFIX);
    status->state.set_aside = set_aside_count(status->state.list_path);
    /* A running forwarder may have passed the snapshot. */
    g_autoptr(Snapshot) later = snapshot_new(snapshot_store(snapshot), error);
    if (!later)
        return false;
    if (!status->unreadable && !check_resumable(&status->state, path, later, &cause)) {
        status->unreadable = true;
        status->state.next = 0;
        g_free(status->state.last_error);
        status->state.last_error = g_utf8_make_valid(cause->message, -1);
    }
    if (status->state.next >= snapshot_size(snapshot))
        return true;
    int64_t received = 0;
    if (!record_received(snapshot, status->state.next, &received, error))
        return false;
    const int64_t now = g_get_real_time();
    status->lag_records = snapshot_size(snapshot) - status->state.next;
    status->lag = MAX(now - received, 0);
    return true;
}

static void status_clear(void *status)
{
    state_clear(&((struct forward_status *)status)->state);
}

static int compare_labels(const void *left, const void *right)
{
    return strcmp(((const struct forward_status *)left)->state.label,
                  ((const struct forward_status *)right)->state.label);
}

GArray *forward_statuses(struct store *store, GError **error)
{
    g_autoptr(GArray) statuses = g_array_new(false, true, sizeof(struct forward_status));
    g_array_set_clear_func(statuses, status_clear);
    if (!folder_has(store_folder(store), CURSOR_FOLDER))
        return g_steal_pointer(&statuses);
    g_autofree char *folder = g_build_filename(store_folder(store), CURSOR_FOLDER, NULL);
    g_autoptr(GDir) listing = g_dir_open(folder, 0, error);
    g_autoptr(Snapshot) snapshot = listing ? snapshot_new(store, error) : NULL;
    if (!snapshot)
        return NULL;
    for (const char *name = NULL; (name = g_dir_read_name(listing)) != NULL;) {
        if (!g_str_has_suffix(name, CURSOR_SUFFIX))
            continue;
        g_autofree char *path = g_build_filename(folder, name, NULL);
        const guint last = statuses->len;
        g_array_set_size(statuses, last + 1);
        if (!status_read(&g_array_index(statuses, struct forward_status, last), path, snapshot,
                         error))
            return NULL;
    }
    g_array_sort(statuses, compare_labels);
    return g_steal_pointer(&statuses);
}
