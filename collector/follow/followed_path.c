#include "collector/follow/followed_path.h"

#include "base/random.h"
#include "collector/follow/follow_file.h"
#include "collector/follow/follow_finished.h"
#include "collector/sources/source_format.h"

static void free_file(void *file)
{
    followed_file_free(file);
}

static void start_anew(struct followed_path *followed)
{
    random_fill(&followed->seed, sizeof followed->seed);
    struct file_status status;
    if (file_status_of(followed->path, &status) && status.created > 0)
        followed->last_time = MIN(followed->last_time, status.created / 1000);
    followed->older_until = INT64_MAX;
    followed->is_new = followed->changed = true;
}

/* The first release kept no list of finished files, only the latest modification time among them,
 * in `read_until`. A time that is still to come says nothing. */
static void restore(struct followed_path *followed, Rows *row)
{
    followed->seed = rows_unsigned(row, 0);
    followed->has_inventory = sqlite3_column_type(row, 1) == SQLITE_NULL;
    const int64_t read_until = sqlite3_column_int64(row, 1);
    followed->older_until = read_until / 1000 <= g_get_real_time() ? read_until : INT64_MIN;
    recent_ids_decode(&followed->recent, rows_bytes(row, 2));
    followed->target = g_strdup(rows_text(row, 3));
    followed->looked_at = sqlite3_column_int64(row, 4);
    followed->last_time =
        followed->has_inventory ? sqlite3_column_int64(row, 5) : read_until / 1000;
    followed->last_dated = sqlite3_column_int64(row, 6);
}

void followed_path_load(struct followed_path *followed, struct state_db *state, const char *path,
                        const struct follow_options *options)
{
    const struct source_format *format = options->intake.format;
    *followed = (struct followed_path){
        .state = state,
        .options = options,
        .path = path,
        .key = g_strdup_printf("%s %s", (format ? format : source_format_default())->name, path),
        .files = g_ptr_array_new_with_free_func(free_file),
        .last_time = g_get_real_time(),
    };
    state_run(state,
              "CREATE TABLE IF NOT EXISTS paths (path PRIMARY KEY, seed, read_until, recent)", "");
    state_add_columns(state, "paths", "target looked_at last_time last_dated");
    finished_files_prepare(state);
    g_autoptr(Rows) rows = state_query(state,
                                       "SELECT seed, read_until, recent, target, looked_at,"
                                       " last_time, last_dated FROM paths WHERE path = ?",
                                       "t", followed->key);
    if (state_next(state, rows))
        restore(followed, rows);
    else
        start_anew(followed);
    followed_files_load(followed);
}

void followed_path_save(struct followed_path *followed)
{
    if (!followed->changed)
        return;
    g_autoptr(GString) recent = g_string_new(NULL);
    recent_ids_encode(&followed->recent, recent);
    state_run(followed->state, "REPLACE INTO paths VALUES (?, ?, NULL, ?, ?, ?, ?, ?)", "tibtiii",
              followed->key, followed->seed, bytes_of(recent), followed->target,
              followed->looked_at, followed->last_time, followed->last_dated);
    followed->changed = false;
}

void followed_path_clear(struct followed_path *followed)
{
    g_clear_pointer(&followed->files, g_ptr_array_unref);
    g_free(followed->target);
    g_free(followed->key);
}

void followed_path_report_loss(const struct followed_path *followed, const char *cause)
{
    follow_report_loss(followed->options, followed->path, followed->last_time, cause);
}
