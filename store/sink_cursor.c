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
    FILE_NAME_DIGITS = 32,
    REASON_MAX_BYTES = 300,
};

struct sink_cursor {
    struct cursor_state state;
    char *path, *list_path, *erasures_path;
    off_t erasures;    /* as of the last save */
    GString *unlisted; /* lines that the list of what was set aside still lacks */
    int lock;
    struct folder_use *use;
};

static void set_aside_clear(void *element)
{
    g_free(((struct set_aside *)element)->reason);
}

static void state_init(struct cursor_state *state)
{
    *state = (struct cursor_state){ .latest_aside =
                                        g_array_new(false, false, sizeof(struct set_aside)) };
    g_array_set_clear_func(state->latest_aside, set_aside_clear);
}

static void state_clear(struct cursor_state *state)
{
    g_free(state->label);
    g_free(state->origin);
    g_free(state->last_error);
    g_array_unref(state->latest_aside);
}

static void remember_aside(struct cursor_state *state, uint64_t index, const char *reason)
{
    if (state->latest_aside->len == SET_ASIDE_LISTED_MAX)
        g_array_remove_index(state->latest_aside, 0);
    g_array_append_vals(state->latest_aside, &(struct set_aside){ index, g_strdup(reason) }, 1);
}

static bool state_unpack(struct cursor_state *state, json_t *root)
{
    const char *label = NULL;
    const char *origin = NULL;
    json_int_t next = 0;
    json_int_t checkpointed = 0;
    json_int_t set_aside = 0;
    json_t *latest = NULL;
    if (json_unpack(root, "{ss ss sI sI sI so}", "sink", &label, "origin", &origin, "next", &next,
                    "checkpointed", &checkpointed, "set_aside", &set_aside, "latest_set_aside",
                    &latest) != 0 ||
        next < 0 || checkpointed < 0 || set_aside < 0)
        return false;
    state->label = g_strdup(label);
    state->origin = g_strdup(origin);
    state->next = (uint64_t)next;
    state->last_received = json_integer_value(json_object_get(root, "last_received"));
    state->checkpointed = (uint64_t)checkpointed;
    state->set_aside = (uint64_t)set_aside;
    state->last_error = g_strdup(json_text_at(root, "last_error"));
    for (size_t i = 0; i < json_array_size(latest); i++) {
        json_int_t index = 0;
        const char *reason = NULL;
        if (json_unpack(json_array_get(latest, i), "{sI ss}", "index", &index, "reason", &reason))
            return false;
        remember_aside(state, (uint64_t)index, reason);
    }
    return true;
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
    json_t *latest = json_array();
    for (guint i = 0; i < state->latest_aside->len; i++) {
        const struct set_aside *aside = &g_array_index(state->latest_aside, struct set_aside, i);
        json_array_append_new(latest, json_pack("{sI ss}", "index", (json_int_t)aside->index,
                                                "reason", aside->reason));
    }
    return json_pack("{ss sI ss sI sI sI so ss*}", "sink", state->label, "last_received",
                     (json_int_t)state->last_received, "origin", state->origin, "next",
                     (json_int_t)state->next, "checkpointed", (json_int_t)state->checkpointed,
                     "set_aside", (json_int_t)state->set_aside, "latest_set_aside", latest,
                     "last_error", state->last_error);
}

static bool take_lock(struct sink_cursor *cursor, const char *stem, const char *label,
                      GError **error)
{
    g_autofree char *path = g_strconcat(stem, ".lock", NULL);
    cursor->lock = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (cursor->lock >= 0 && flock(cursor->lock, LOCK_EX | LOCK_NB) == 0)
        return true;
    return errno == EWOULDBLOCK
               ? fail(error, ERROR_FAILED, "the log is already being forwarded to %s", label)
               : fail_errno(error, "cannot lock %s", path);
}

static bool resume(struct sink_cursor *cursor, struct snapshot *snapshot, GError **error)
{
    const struct cursor_state *state = &cursor->state;
    if (!state_read(&cursor->state, cursor->path, snapshot, error))
        return false;
    if (state->next > snapshot_size(snapshot))
        return fail(error, ERROR_FAILED,
                    "%" PRIu64 " records were sent, but the log now has only %" PRIu64
                    "; if it was restored, delete %s to send everything again",
                    state->next, snapshot_size(snapshot), cursor->path);
    int64_t received = state->last_received; /* unchanged if that record was removed */
    if (state->next > 0 && !record_received(snapshot, state->next - 1, &received, error))
        return false;
    return received == state->last_received ||
           fail(error, ERROR_FAILED,
                "record %" PRIu64
                " is not the one that was sent; if the log was restored, delete %s "
                "to send everything again",
                state->next - 1, cursor->path);
}

static off_t size_of_file(const char *path)
{
    struct stat facts;
    return stat(path, &facts) == 0 ? facts.st_size : 0;
}

struct sink_cursor *sink_cursor_open(struct store *store, const char *key, const char *label,
                                     GError **error)
{
    g_autofree char *folder = g_build_filename(store_folder(store), CURSOR_FOLDER, NULL);
    if (mkdir(folder, 0700) != 0 && errno != EEXIST) {
        error_set_from_errno(error, "cannot make %s", folder);
        return NULL;
    }
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, key, -1);
    g_autofree char *stem = g_strdup_printf("%s/%.*s", folder, FILE_NAME_DIGITS, digest);
    g_autoptr(SinkCursor) cursor = g_new0(struct sink_cursor, 1);
    state_init(&cursor->state);
    cursor->path = g_strconcat(stem, CURSOR_SUFFIX, NULL);
    cursor->list_path = g_strconcat(stem, LIST_SUFFIX, NULL);
    cursor->erasures_path = g_build_filename(folder, ERASURES_FILE, NULL);
    cursor->erasures = size_of_file(cursor->erasures_path);
    cursor->unlisted = g_string_new(NULL);
    cursor->use = folder_use_begin(store_folder(store));
    g_autoptr(Snapshot) snapshot =
        take_lock(cursor, stem, label, error) ? snapshot_new(store, error) : NULL;
    if (!snapshot)
        return NULL;
    if (g_file_test(cursor->path, G_FILE_TEST_EXISTS))
        return resume(cursor, snapshot, error) ? g_steal_pointer(&cursor) : NULL;

    cursor->state.label = g_utf8_make_valid(label, -1);
    cursor->state.origin = g_strdup(snapshot_origin(snapshot));
    return sink_cursor_save(cursor, error) && folder_sync(folder, error) ? g_steal_pointer(&cursor)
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
    g_free(cursor->list_path);
    g_free(cursor->path);
    g_free(cursor);
}

struct cursor_state *sink_cursor_state(struct sink_cursor *cursor)
{
    return &cursor->state;
}

void sink_cursor_set_aside(struct sink_cursor *cursor, uint64_t index, const char *reason)
{
    g_autofree char *brief = g_utf8_make_valid(reason, (gssize)strnlen(reason, REASON_MAX_BYTES));
    remember_aside(&cursor->state, index, brief);
    cursor->state.set_aside++;
    g_autoptr(json_t) entry = json_pack("{sI ss}", "index", (json_int_t)index, "reason", brief);
    g_autofree char *line = json_dumps(entry, JSON_COMPACT);
    g_string_append_printf(cursor->unlisted, "%s\n", line);
}

static bool extend_list(struct sink_cursor *cursor, GError **error)
{
    GString *lines = cursor->unlisted;
    const int file = open(cursor->list_path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
    if (file < 0)
        return fail_errno(error, "cannot open %s", cursor->list_path);
    for (ssize_t size = 0; lines->len > 0 && (size = write(file, lines->str, lines->len)) > 0;)
        g_string_erase(lines, 0, size);
    const bool written = (lines->len == 0 && fsync(file) == 0) ||
                         fail_errno(error, "cannot write %s", cursor->list_path);
    close(file);
    return written;
}

/* A cursor and a list are both JSON with these two members. The caller frees the result. */
static char *without_reasons(const char *json)
{
    g_autoptr(GRegex) reason =
        g_regex_new("(\"(?:reason|last_error)\":\")(?:[^\"\\\\\\n]|\\\\.)*+", G_REGEX_RAW, 0, NULL);
    return g_regex_replace(reason, json, -1, 0, "\\1" FORGOTTEN, 0, NULL);
}

static void forget_reasons(struct sink_cursor *cursor)
{
    for (guint i = 0; i < cursor->state.latest_aside->len; i++) {
        struct set_aside *aside = &g_array_index(cursor->state.latest_aside, struct set_aside, i);
        g_free(aside->reason);
        aside->reason = g_strdup(FORGOTTEN);
    }
    g_autofree char *unlisted = without_reasons(cursor->unlisted->str);
    g_string_assign(cursor->unlisted, unlisted);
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

bool sink_cursor_save(struct sink_cursor *cursor, GError **error)
{
    g_autoptr(FileLock) lock = file_lock_take(cursor->erasures_path, O_RDWR | O_CREAT, error);
    if (!lock)
        return false;
    const off_t erasures = size_of_file(cursor->erasures_path);
    if (erasures != cursor->erasures)
        forget_reasons(cursor);
    cursor->erasures = erasures;
    g_autoptr(json_t) root = cursor_state_json(&cursor->state);
    g_autofree char *text = json_dumps(root, JSON_COMPACT);
    return (cursor->unlisted->len == 0 || extend_list(cursor, error)) &&
           file_replace(cursor->path, text, strlen(text), error);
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
    state_init(&status->state);
    g_autoptr(GError) cause = NULL;
    status->unreadable = !state_read(&status->state, path, snapshot, &cause);
    if (status->unreadable) {
        state_clear(&status->state);
        state_init(&status->state);
        g_autofree char *name = g_path_get_basename(path);
        status->state.label = g_utf8_make_valid(name, -1);
        status->state.origin = g_strdup(snapshot_origin(snapshot));
        status->state.last_error = g_utf8_make_valid(cause->message, -1);
    }
    /* A running forwarder may have passed the snapshot. */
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
