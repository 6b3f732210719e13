#include "collector/follow/follow_finished.h"

void finished_files_prepare(struct state_db *state)
{
    state_run(state,
              "CREATE TABLE IF NOT EXISTS finished (path, size, fingerprint, lines, modified,"
              " was_read, PRIMARY KEY (path, size, fingerprint))",
              "");
}

void finished_files_add(const struct followed_path *followed, struct finished_file file)
{
    state_run(followed->state, "REPLACE INTO finished VALUES (?, ?, ?, ?, ?, ?)", "tiiiii",
              followed->key, file.extent.size, file.extent.fingerprint, file.lines, file.modified,
              (int64_t)file.was_read);
}

bool finished_files_exist(const struct followed_path *followed)
{
    return state_run(followed->state, "SELECT 1 FROM finished WHERE path = ? LIMIT 1", "t",
                     followed->key);
}

bool finished_files_have(const struct followed_path *followed, struct extent extent)
{
    return state_run(followed->state,
                     "UPDATE finished SET rowid = (SELECT max(rowid) + 1 FROM finished)"
                     " WHERE path = ? AND size = ? AND fingerprint = ? RETURNING 1",
                     "tii", followed->key, extent.size, extent.fingerprint);
}

bool finished_files_have_time(const struct followed_path *followed, int64_t modified)
{
    return state_run(followed->state,
                     "UPDATE finished SET rowid = (SELECT max(rowid) + 1 FROM finished) WHERE rowid"
                     " = (SELECT max(rowid) FROM finished WHERE path = ?"
                     " AND ? IN (modified, modified - modified % 1000000000)) RETURNING 1",
                     "ti", followed->key, modified);
}

struct finished_file finished_files_find_start(const struct followed_path *followed,
                                               struct content *content, uint64_t size)
{
    struct finished_file found = { 0 };
    g_autoptr(Rows) rows = state_query(followed->state,
                                       "SELECT size, fingerprint, lines FROM finished"
                                       " WHERE path = ? AND was_read AND size <= ? ORDER BY size",
                                       "ti", followed->key, size);
    while (state_next(followed->state, rows)) {
        const struct extent extent = { rows_unsigned(rows, 0), rows_unsigned(rows, 1) };
        if (content_holds(content, extent))
            found = (struct finished_file){ extent, rows_unsigned(rows, 2), .was_read = true };
    }
    return found;
}

void finished_files_trim(const struct followed_path *followed, uint64_t count)
{
    state_run(followed->state,
              "DELETE FROM finished WHERE rowid IN (SELECT rowid FROM finished WHERE path = ?"
              " ORDER BY rowid DESC LIMIT -1 OFFSET ?)",
              "ti", followed->key, count);
}
