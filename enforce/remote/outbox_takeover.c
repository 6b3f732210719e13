#include "enforce/remote/outbox_takeover.h"

#include "enforce/remote/outbox_internal.h"
#include "query/log_reader.h"
#include "retention/holds.h"
#include "store/db/folder.h"
#include "store/removal/log_deletion.h"

#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#define TAKEN_FILE "taken" /* the log's size when it was last taken over */
#define CURSOR_PREFIX "sent-"

enum {
    PIECE_BYTES = 128 << 10
};

static uint64_t read_index(const struct snapshot *snapshot, const char *prefix, const char *name)
{
    g_autofree char *path =
        g_strconcat(store_folder(snapshot_store(snapshot)), "/", prefix, name, NULL);
    g_autofree char *text = NULL;
    const uint64_t index =
        g_file_get_contents(path, &text, NULL, NULL) ? g_ascii_strtoull(text, NULL, 10) : 0;
    return index > snapshot_size(snapshot) ? 0 : index;
}

uint64_t outbox_first_untaken(const struct snapshot *snapshot, enum component component)
{
    if (component == COMPONENT_UNKNOWN || component == COMPONENT_LOG)
        return UINT64_MAX;
    const uint64_t sent =
        read_index(snapshot, CURSOR_PREFIX, field_choice_name(FIELD_COMPONENT, component));
    const uint64_t taken = read_index(snapshot, "", TAKEN_FILE);
    return MAX(sent, taken);
}

struct copier {
    struct queue queue;
    struct history *history;
    GString *lines;
};

/* These events were acknowledged, so the queue's limit does not apply. */
static bool flush(struct copier *copier, GError **error)
{
    const bool added = copier->lines->len == 0 ||
                       queue_add(copier->queue, bytes_of(copier->lines), UINT64_MAX, error);
    g_string_truncate(copier->lines, 0);
    return added;
}

static enum visit copy_record(struct event *record, void *context, GError **error)
{
    struct copier *copier = context;
    if (kind_is_log(event_kind(record)))
        return VISIT_NEXT;
    struct event attributed = *record;
    if (!history_attribute(copier->history, &attributed, error))
        return VISIT_FAIL;
    event_unset(record, FIELD_INDEX);
    queue_append_line(copier->lines, record, &attributed);
    return copier->lines->len < PIECE_BYTES || flush(copier, error) ? VISIT_NEXT : VISIT_FAIL;
}

static bool queue_unsent(const struct outbox *outbox, const struct log_reader *log,
                         enum component component, GError **error)
{
    struct snapshot *snapshot = log->snapshot;
    g_auto(Selection) unsent;
    selection_init(&unsent);
    unsent.first = outbox_first_untaken(snapshot, component);
    clause_add_choice(selection_add_clause(&unsent), FIELD_COMPONENT, component);
    unsent.fields &= ~(FIELD_BIT(FIELD_RECEIVED) | FIELD_BIT(FIELD_SALT) | FIELD_BIT(FIELD_SOURCE));
    g_autoptr(GString) lines = g_string_new(NULL);
    struct copier copier = { { outbox->queue_folder, component, outbox->destination },
                             log->history,
                             lines };
    return unsent.first >= snapshot_size(snapshot) ||
           (snapshot_scan(snapshot, &unsent, copy_record, &copier, error) && flush(&copier, error));
}

static bool take_records(struct outbox *outbox, const struct log_reader *log,
                         outbox_state_saver *save_state, GError **error)
{
    const struct snapshot *snapshot = log->snapshot;
    if (read_index(snapshot, "", TAKEN_FILE) == snapshot_size(snapshot))
        return true;
    if (!save_state(outbox, log->store, error))
        return false;
    for (enum component component = COMPONENT_UNKNOWN; component < COMPONENT_COUNT; component++)
        if (!queue_unsent(outbox, log, component, error))
            return false;
    g_autofree char *path = g_build_filename(outbox->folder, TAKEN_FILE, NULL);
    g_autofree char *size = g_strdup_printf("%" PRIu64 "\n", snapshot_size(snapshot));
    return file_replace(path, size, strlen(size), error);
}

/* True if that cannot be told. */
static bool has_holds(struct store *store)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Snapshot) snapshot = snapshot_new(store, &error);
    g_autoptr(RecordSource) source = snapshot ? record_source_from_snapshot(snapshot) : NULL;
    g_autoptr(GArray) holds = source ? holds_in_force(source, &error) : NULL;
    return !holds || holds->len > 0;
}

/* The holds of a log in the folder above bind the outbox too. */
static bool has_holds_above(const struct outbox *outbox)
{
    if (!store_exists(outbox->options.folder))
        return false;
    g_autoptr(GError) error = NULL;
    g_autoptr(Store) log = store_open(outbox->options.folder, STORE_READ, &error);
    return !log || has_holds(log);
}

/* Sets `*size` to the number of records that were seen. */
static bool read_log(struct outbox *outbox, outbox_state_saver *save_state, uint64_t *size,
                     bool *is_held, GError **error)
{
    g_auto(LogReader) log = { 0 };
    if (!log_reader_open(&log, &(struct log_options){ .folder = outbox->folder }, error) ||
        !take_records(outbox, &log, save_state, error))
        return false;
    *size = snapshot_size(log.snapshot);
    *is_held = has_holds(log.store) || has_holds_above(outbox);
    return true;
}

static void delete_cursors(const char *folder)
{
    g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
    for (const char *name = NULL; listing && (name = g_dir_read_name(listing)) != NULL;) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        if (g_str_has_prefix(name, CURSOR_PREFIX) || g_str_equal(name, TAKEN_FILE))
            unlink(path);
    }
}

bool outbox_take_over(struct outbox *outbox, outbox_state_saver *save_state, GError **error)
{
    if (!folder_has(outbox->folder, DATABASE_FILE))
        return true;
    g_autofree char *path = g_build_filename(outbox->folder, "takeover.lock", NULL);
    g_autoptr(FileLock) lock = file_lock_take(path, O_RDWR | O_CREAT, error);
    if (!lock || !folder_has(outbox->folder, DATABASE_FILE))
        return lock != NULL;
    uint64_t size = 0;
    bool is_held = true;
    if (!read_log(outbox, save_state, &size, &is_held, error))
        return fail_within(error, "the outbox of an earlier release: ");
    if (!is_held && log_delete_if_unused(outbox->folder, size))
        delete_cursors(outbox->folder);
    return true;
}
