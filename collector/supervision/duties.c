/* The file has a fixed size and is written in place, so that it can report a full disk. A lock on
 * its first byte says that `serve` is running, and one on its second guards the content. */
#include "collector/supervision/duties.h"

#include "event/timestamp.h"
#include "store/db/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

enum {
    FILE_BYTES = 16 << 10,
    WHY_MAX_BYTES = 600, /* so that all fit, even if every byte is escaped */
    RUNNING_BYTE = 0,
    CONTENT_BYTE = 1,
};

const char *const duty_names[DUTY_COUNT] = {
    [DUTY_RETENTION] = "retention",
    [DUTY_PUBLISHING] = "publishing",
    [DUTY_RECORDING] = "recording",
    [DUTY_SINKS] = "sinks",
};

static const char *const state_names[] = {
    [DUTY_OFF] = "off", [DUTY_OK] = "ok", [DUTY_HELD_BACK] = "held-back", [DUTY_FAILING] = "failing"
};

struct duties {
    char *folder;
    _Atomic enum duty_state
        states[DUTY_COUNT]; /* read without the lock, which waits for the disk */
    GMutex lock;
    json_t *content;
    int file; /* -1 until it could be opened */
    bool is_saved;
};

/* Returns the type of lock that F_OFD_GETLK found. */
static short lock_byte(int file, int command, short type, off_t byte)
{
    struct flock lock = { .l_type = type, .l_start = byte, .l_len = 1 };
    return fcntl(file, command, &lock) == 0 ? lock.l_type : (short)F_UNLCK;
}

json_t *duties_read(const char *folder, GError **error)
{
    g_autofree char *path = g_build_filename(folder, SERVE_STATE_FILE, NULL);
    const int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return errno == ENOENT || fail_errno(error, "%s", path) ? json_object() : NULL;
    g_autofree char *text = g_malloc(FILE_BYTES);
    lock_byte(file, F_OFD_SETLKW, F_RDLCK, CONTENT_BYTE);
    const ssize_t size = read(file, text, FILE_BYTES);
    const bool is_running = lock_byte(file, F_OFD_GETLK, F_WRLCK, RUNNING_BYTE) != F_UNLCK;
    close(file);
    g_autoptr(json_t) content = json_loadb(text, (size_t)MAX(size, 0), 0, NULL);
    if (json_object_set_new(content, "running", json_boolean(is_running)) == 0)
        return g_steal_pointer(&content);
    fail(error, ERROR_FAILED, "%s is damaged; serve writes it anew when it starts", path);
    return NULL;
}

struct duties *duties_new(const char *folder)
{
    struct duties *duties = g_new0(struct duties, 1);
    json_t *earlier = duties_read(folder, NULL);
    duties->folder = g_strdup(folder);
    duties->content = earlier ? earlier : json_object();
    duties->file = -1;
    g_mutex_init(&duties->lock);
    json_object_del(duties->content, "running");
    for (enum duty duty = DUTY_RETENTION; duty < DUTY_COUNT; duty++) {
        const char *state =
            json_text_at(json_object_get(duties->content, duty_names[duty]), "state");
        if (g_strcmp0(state, state_names[DUTY_FAILING]) == 0)
            duties->states[duty] = DUTY_FAILING;
    }
    return duties;
}

void duties_free(struct duties *duties)
{
    if (!duties)
        return;
    if (duties->file >= 0)
        close(duties->file);
    g_mutex_clear(&duties->lock);
    json_decref(duties->content);
    g_free(duties->folder);
    g_free(duties);
}

static bool open_file(struct duties *duties, const char *path, GError **error)
{
    duties->file = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (duties->file < 0)
        return fail_errno(error, "%s", path);
    (void)!file_take_owner(path, duties->folder, NULL);
    lock_byte(duties->file, F_OFD_SETLK, F_RDLCK, RUNNING_BYTE);
    return true;
}

/* Takes `value`. */
static bool save_member(struct duties *duties, const char *key, json_t *value, GError **error)
{
    duties->is_saved &= json_equal(json_object_get(duties->content, key), value) != 0;
    json_object_set_new(duties->content, key, value);
    if (duties->is_saved)
        return true;
    g_autofree char *path = g_build_filename(duties->folder, SERVE_STATE_FILE, NULL);
    if (duties->file < 0 && !open_file(duties, path, error))
        return false;
    g_autofree char *text = json_dumps(duties->content, JSON_COMPACT);
    g_autofree char *padded = g_strdup_printf("%-*s\n", FILE_BYTES - 1, text);
    lock_byte(duties->file, F_OFD_SETLKW, F_WRLCK, CONTENT_BYTE);
    duties->is_saved =
        pwrite(duties->file, padded, FILE_BYTES, 0) == FILE_BYTES || fail_errno(error, "%s", path);
    lock_byte(duties->file, F_OFD_SETLK, F_UNLCK, CONTENT_BYTE);
    return duties->is_saved;
}

static json_t *describe(const json_t *old, enum duty duty, enum duty_state state, const char *why)
{
    char now[TIMESTAMP_SIZE];
    timestamp_format(g_get_real_time(), now);
    const bool is_same = g_strcmp0(json_text_at(old, "state"), state_names[state]) == 0;
    /* The other duties are checked each second, which must not cost a write. */
    const bool is_dated = state == DUTY_OK && (duty == DUTY_RETENTION || duty == DUTY_PUBLISHING);
    g_autofree char *cause =
        why ? g_utf8_make_valid(why, (gssize)strnlen(why, WHY_MAX_BYTES)) : NULL;
    return json_pack("{ss ss* ss* ss*}", "state", state_names[state], "since",
                     is_same ? json_text_at(old, "since") : now, "why", cause, "last_success",
                     is_dated ? now : json_text_at(old, "last_success"));
}

bool duties_note(struct duties *duties, enum duty duty, enum duty_state state, const char *why,
                 GError **error)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&duties->lock);
    const json_t *old = json_object_get(duties->content, duty_names[duty]);
    const bool saved =
        save_member(duties, duty_names[duty], describe(old, duty, state, why), error);
    duties->states[duty] = state;
    return saved;
}

bool duties_note_policy(struct duties *duties, const struct config *loaded, GError **error)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&duties->lock);
    return save_member(duties, "policy", config_policy(loaded), error);
}

enum duty_state duties_state(struct duties *duties, enum duty duty)
{
    return duties->states[duty];
}
