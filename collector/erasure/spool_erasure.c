#include "collector/erasure/spool_erasure.h"

#include "base/name_set.h"
#include "collector/erasure/scratch_log.h"
#include "collector/ship/shipper_gaps.h"
#include "store/db/folder.h"

#define SPOOL_NAME "spool"

enum {
    WAIT_SECONDS = 30 /* for a shipper to finish its request */
};

struct spool_erasure {
    char *folder;
    struct state_db *state;
    struct scratch_log *scratch;
};

bool spool_exists(const char *folder)
{
    return folder_has(folder, SPOOL_NAME ".db");
}

struct spool_erasure *spool_erasure_open(const char *folder, GError **error)
{
    struct state_db *state = state_borrow(folder, SPOOL_NAME, WAIT_SECONDS, error);
    if (!state)
        return NULL;
    const struct spool_erasure erasure = { .folder = g_strdup(folder), .state = state };
    return g_memdup2(&erasure, sizeof erasure);
}

void spool_erasure_free(struct spool_erasure *erasure)
{
    if (!erasure)
        return;
    scratch_log_free(erasure->scratch);
    state_close(erasure->state);
    g_free(erasure->folder);
    g_free(erasure);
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

struct store *spool_erasure_copy(struct spool_erasure *erasure, struct history *delivered,
                                 GError **error)
{
    erasure->scratch = scratch_log_new(erasure->folder, delivered, error);
    if (!erasure->scratch)
        return NULL;
    g_autoptr(GArray) ids = list_bodies(erasure->state);
    for (guint i = 0; i < ids->len; i++) {
        g_auto(GStrv) lines = read_body(erasure->state, g_array_index(ids, int64_t, i));
        if (!scratch_log_add(erasure->scratch, lines, error))
            return NULL;
    }
    return state_commit(erasure->state, error) ? scratch_log_store(erasure->scratch) : NULL;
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
    const struct scratch_log *scratch = remover->erasure->scratch;
    g_auto(GStrv) lines = read_body(state, id);
    g_autoptr(GString) kept = g_string_new(NULL);
    g_autoptr(GString) lost = g_string_new(NULL);
    bool changed = false;
    for (char **line = lines; *line; line++) {
        const bool is_duplicate = scratch_log_is_duplicate(scratch, remover->line);
        const bool is_selected = scratch_log_is_in(scratch, remover->line++, remover->ranges);
        if (is_selected && name_set_add(remover->erased, *line, NULL))
            append_lost(lost, *line, remover->subject);
        if (is_selected || (is_duplicate && name_set_has(remover->erased, *line, NULL)))
            changed = true;
        else
            g_string_append_printf(kept, "%s\n", *line);
    }
    if (changed && kept->len > 0)
        state_run(state, "UPDATE spool SET body = ? WHERE id = ?", "bi", bytes_of(kept), id);
    else if (changed)
        state_run(state, "DELETE FROM spool WHERE id = ?", "i", id);
    gaps_add_lines(state, bytes_of(lost), ERASED_BEFORE_DELIVERY);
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
