#include "collector/spool_erasure.h"

#include "base/name_set.h"
#include "collector/ship/shipper_gaps.h"
#include "event/decode.h"
#include "query/coverage/removed.h"
#include "store/db/folder.h"
#include "store/secret_patterns.h"

#include <unistd.h>

#define SPOOL_NAME "spool"
#define SCRATCH_FOLDER "erasing"
#define ATTRIBUTED_NAMES                                                            \
    (FIELD_BIT(FIELD_TASK) | FIELD_BIT(FIELD_PRINCIPAL) | FIELD_BIT(FIELD_TENANT) | \
     FIELD_BIT(FIELD_TEMPLATE) | FIELD_BIT(FIELD_ACTOR))

enum {
    WAIT_SECONDS = 30 /* for a shipper to finish its request */
};

struct spool_erasure {
    char *folder, *scratch_folder;
    struct state_db *state;
    struct store *scratch;
    GArray *indexes; /* of each line in the scratch log, or `no_index` for a duplicate */
};

static const uint64_t no_index = UINT64_MAX;

bool spool_exists(const char *folder)
{
    return folder_has(folder, SPOOL_NAME ".db");
}

static void delete_scratch(const char *folder)
{
    g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
    for (const char *name = NULL; listing && (name = g_dir_read_name(listing)) != NULL;) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        unlink(path);
    }
    rmdir(folder);
}

struct spool_erasure *spool_erasure_open(const char *folder, GError **error)
{
    struct state_db *state = state_borrow(folder, SPOOL_NAME, WAIT_SECONDS, error);
    if (!state)
        return NULL;
    const struct spool_erasure erasure = {
        .folder = g_strdup(folder),
        .scratch_folder = g_build_filename(folder, SCRATCH_FOLDER, NULL),
        .state = state,
        .indexes = g_array_new(false, false, sizeof(uint64_t)),
    };
    delete_scratch(erasure.scratch_folder); /* of an erasure that was killed */
    return g_memdup2(&erasure, sizeof erasure);
}

void spool_erasure_free(struct spool_erasure *erasure)
{
    if (!erasure)
        return;
    store_close(erasure->scratch);
    delete_scratch(erasure->scratch_folder);
    state_close(erasure->state);
    g_array_unref(erasure->indexes);
    g_free(erasure->scratch_folder);
    g_free(erasure->folder);
    g_free(erasure);
}

/* With the shipper's digest key, under which a leaked secret's marker was made. */
static bool create_scratch(struct spool_erasure *erasure, GError **error)
{
    g_autofree char *from = g_build_filename(erasure->folder, DIGEST_KEY_FILE, NULL);
    g_autofree char *to = g_build_filename(erasure->scratch_folder, DIGEST_KEY_FILE, NULL);
    if (g_mkdir_with_parents(erasure->scratch_folder, 0700) != 0 ||
        (folder_has(erasure->folder, DIGEST_KEY_FILE) && link(from, to) != 0))
        return fail_errno(error, "cannot create %s", to);
    erasure->scratch = store_open(erasure->scratch_folder, STORE_WRITE, error);
    return erasure->scratch != NULL;
}

/* The ids of the spool's bodies, oldest first. A spool that was never used has no table. */
static GArray *list_bodies(struct state_db *state)
{
    GArray *ids = g_array_new(false, false, sizeof(int64_t));
    if (!state_run(state, "SELECT count(*) FROM sqlite_schema WHERE name = 'spool'", ""))
        return ids;
    g_autoptr(Rows) rows = state_query(state, "SELECT id FROM spool ORDER BY id", "");
    while (state_next(state, rows))
        g_array_append_vals(ids, &(int64_t){ sqlite3_column_int64(rows, 0) }, 1);
    return ids;
}

/* Its lines, without their ends. */
static char **read_body(struct state_db *state, int64_t id)
{
    g_autoptr(Rows) rows = state_query(state, "SELECT body FROM spool WHERE id = ?", "i", id);
    g_autofree char *body = g_strdup(state_next(state, rows) ? rows_text(rows, 0) : "");
    return g_strsplit(g_strchomp(body), "\n", -1);
}

static bool add_line(struct batch *batch, struct decoder *decoder, struct history *delivered,
                     const char *line, GError **error)
{
    struct event event;
    event_init(&event);
    g_autoptr(GError) cause = NULL;
    if (!decoder_decode(decoder, line, strlen(line), &event, &cause))
        return fail(error, ERROR_DAMAGED, "the spool holds a line that is no event: %s",
                    cause->message);
    struct event attributed = event;
    if (delivered && !history_attribute(delivered, &attributed, error))
        return false;
    FOR_EACH_FIELD(id, attributed.present & ~event.present & ATTRIBUTED_NAMES)
        event_set(&event, id, attributed.values[id]);
    batch_add(batch, &event);
    return true;
}

static bool copy_body(struct spool_erasure *erasure, char **lines, struct decoder *decoder,
                      struct history *delivered, GError **error)
{
    g_autoptr(Batch) batch = batch_new();
    for (; *lines; lines++)
        if (!add_line(batch, decoder, delivered, *lines, error))
            return false;
    if (!store_append(erasure->scratch, &batch, 1, error))
        return false;
    for (size_t i = 0; i < batch_count(batch); i++) {
        const uint64_t index = batch_is_duplicate(batch, i) ? no_index : batch_index(batch, i);
        g_array_append_val(erasure->indexes, index);
    }
    return true;
}

struct store *spool_erasure_copy(struct spool_erasure *erasure, struct history *delivered,
                                 GError **error)
{
    g_autoptr(Redactor) redactor =
        create_scratch(erasure, error) ? redactor_for_log(erasure->scratch, NULL, error) : NULL;
    if (!redactor)
        return NULL;
    g_autoptr(Decoder) decoder = decoder_new(redactor);
    g_autoptr(GArray) ids = list_bodies(erasure->state);
    for (guint i = 0; i < ids->len; i++) {
        g_auto(GStrv) lines = read_body(erasure->state, g_array_index(ids, int64_t, i));
        if (!copy_body(erasure, lines, decoder, delivered, error))
            return NULL;
    }
    return state_commit(erasure->state, error) ? erasure->scratch : NULL;
}

struct remover {
    struct spool_erasure *erasure;
    const GArray *ranges;
    const struct subject *subject;
    struct name_set *erased; /* lines, by which their later duplicates are known */
    guint line;
};

/* A gap keeps the source and the tenant of what was lost. */
static void append_lost(GString *lost, const char *line, const struct subject *subject)
{
    g_autoptr(json_t) event = json_loads(line, 0, NULL);
    FOR_EACH_FIELD(id, FIELD_BIT(FIELD_SOURCE) | FIELD_BIT(FIELD_TENANT)) {
        struct event name;
        event_init(&name);
        event_set_text(&name, id, json_text_at(event, fields[id].name));
        if (subject_find(subject, &name) != MENTION_NONE)
            json_object_del(event, fields[id].name);
    }
    g_autofree char *text = json_dumps(event, JSON_COMPACT);
    g_string_append_printf(lost, "%s\n", text ? text : "{}");
}

static void remove_from_body(struct remover *remover, int64_t id)
{
    struct state_db *state = remover->erasure->state;
    g_auto(GStrv) lines = read_body(state, id);
    g_autoptr(GString) kept = g_string_new(NULL);
    g_autoptr(GString) lost = g_string_new(NULL);
    bool changed = false;
    for (char **line = lines; *line; line++) {
        const uint64_t index = g_array_index(remover->erasure->indexes, uint64_t, remover->line++);
        const bool is_selected = removed_includes(remover->ranges, index);
        if (is_selected && name_set_add(remover->erased, *line, NULL))
            append_lost(lost, *line, remover->subject);
        if (is_selected || (index == no_index && name_set_has(remover->erased, *line, NULL)))
            changed = true;
        else
            g_string_append_printf(kept, "%s\n", *line);
    }
    if (changed && kept->len > 0)
        state_run(state, "UPDATE spool SET body = ? WHERE id = ?", "bi", bytes_of(kept), id);
    else if (changed)
        state_run(state, "DELETE FROM spool WHERE id = ?", "i", id);
    gaps_add_lines(state, bytes_of(lost), "erased before delivery");
}

bool spool_erasure_remove(struct spool_erasure *erasure, const GArray *ranges,
                          const struct subject *subject, GError **error)
{
    g_autoptr(NameSet) erased = name_set_new();
    struct remover remover = { erasure, ranges, subject, erased, 0 };
    g_autoptr(GArray) ids = list_bodies(erasure->state);
    gaps_prepare(erasure->state);
    for (guint i = 0; i < ids->len; i++)
        remove_from_body(&remover, g_array_index(ids, int64_t, i));
    return state_commit(erasure->state, error);
}
