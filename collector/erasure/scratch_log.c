#include "collector/erasure/scratch_log.h"

#include "base/text.h"
#include "event/decode.h"
#include "query/coverage/removed.h"
#include "store/db/folder.h"
#include "store/secret_patterns.h"

#include <unistd.h>

#define ATTRIBUTED_NAMES                                                            \
    (FIELD_BIT(FIELD_TASK) | FIELD_BIT(FIELD_PRINCIPAL) | FIELD_BIT(FIELD_TENANT) | \
     FIELD_BIT(FIELD_TEMPLATE) | FIELD_BIT(FIELD_ACTOR))

struct scratch_log {
    char *folder;
    struct history *delivered;
    struct store *store;
    struct redactor *redactor;
    struct decoder *decoder;
    GArray *indexes; /* of each line, or `no_index` for a duplicate */
};

static const uint64_t no_index = UINT64_MAX;

static void delete_folder(const char *folder)
{
    g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
    for (const char *name = NULL; listing && (name = g_dir_read_name(listing)) != NULL;) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        unlink(path);
    }
    rmdir(folder);
}

/* With the folder's digest key, under which a leaked secret's marker was made. */
static bool create_store(struct scratch_log *log, const char *folder, GError **error)
{
    g_autofree char *from = g_build_filename(folder, DIGEST_KEY_FILE, NULL);
    g_autofree char *to = g_build_filename(log->folder, DIGEST_KEY_FILE, NULL);
    delete_folder(log->folder); /* of an erasure that was killed */
    if (g_mkdir_with_parents(log->folder, 0700) != 0 ||
        (folder_has(folder, DIGEST_KEY_FILE) && link(from, to) != 0))
        return fail_errno(error, "cannot create %s", to);
    log->store = store_open(log->folder, STORE_WRITE, error);
    log->redactor = log->store ? redactor_for_log(log->store, NULL, error) : NULL;
    log->decoder = log->redactor ? decoder_new(log->redactor) : NULL;
    return log->decoder != NULL;
}

struct scratch_log *scratch_log_new(const char *folder, struct history *delivered, GError **error)
{
    struct scratch_log *log = g_new0(struct scratch_log, 1);
    log->folder = g_build_filename(folder, "erasing", NULL);
    log->delivered = delivered;
    log->indexes = g_array_new(false, false, sizeof(uint64_t));
    if (!create_store(log, folder, error))
        g_clear_pointer(&log, scratch_log_free);
    return log;
}

void scratch_log_free(struct scratch_log *log)
{
    if (!log)
        return;
    g_clear_pointer(&log->decoder, decoder_free);
    g_clear_pointer(&log->redactor, redactor_free);
    store_close(log->store);
    delete_folder(log->folder);
    g_array_unref(log->indexes);
    g_free(log->folder);
    g_free(log);
}

struct store *scratch_log_store(const struct scratch_log *log)
{
    return log->store;
}

bool scratch_log_decode(struct scratch_log *log, struct bytes line, struct event *event,
                        GError **error)
{
    event_init(event);
    g_autoptr(GError) cause = NULL;
    return decoder_decode(log->decoder, (const char *)line.at, line.size, event, &cause) ||
           fail(error, ERROR_DAMAGED, "it holds a line that is no event: %s", cause->message);
}

static bool add_line(struct scratch_log *log, struct batch *batch, const char *line, GError **error)
{
    struct event event;
    if (!scratch_log_decode(log, text_of(line), &event, error))
        return false;
    struct event attributed = event;
    if (log->delivered && !history_attribute(log->delivered, &attributed, error))
        return false;
    FOR_EACH_FIELD(id, attributed.present & ~event.present & ATTRIBUTED_NAMES)
        event_set(&event, id, attributed.values[id]);
    batch_add(batch, &event);
    return true;
}

bool scratch_log_add(struct scratch_log *log, char *const *lines, GError **error)
{
    g_autoptr(Batch) batch = batch_new();
    for (; *lines; lines++)
        if (!add_line(log, batch, *lines, error))
            return false;
    if (!store_append(log->store, &batch, 1, error))
        return false;
    for (size_t i = 0; i < batch_count(batch); i++) {
        const uint64_t index = batch_is_duplicate(batch, i) ? no_index : batch_index(batch, i);
        g_array_append_val(log->indexes, index);
    }
    return true;
}

bool scratch_log_is_duplicate(const struct scratch_log *log, guint position)
{
    return g_array_index(log->indexes, uint64_t, position) == no_index;
}

bool scratch_log_is_in(const struct scratch_log *log, guint position, const GArray *ranges)
{
    return removed_includes(ranges, g_array_index(log->indexes, uint64_t, position));
}
