#include "collector/record_dates.h"

#include "base/random.h"
#include "collector/follow/state_db.h"
#include "store/db/checksum.h"

struct record_dates {
    char *folder;
    bool may_write;
    struct state_db *state; /* NULL between batches */
    uint64_t seed;
    GError *error;
};

struct record_dates *record_dates_new(const char *log_folder, bool may_write)
{
    struct record_dates *dates = g_new0(struct record_dates, 1);
    dates->folder = g_build_filename(log_folder, "follow", NULL);
    dates->may_write = may_write;
    return dates;
}

void record_dates_free(struct record_dates *dates)
{
    if (!dates)
        return;
    state_close(dates->state);
    g_clear_error(&dates->error);
    g_free(dates->folder);
    g_free(dates);
}

static bool open_state(struct record_dates *dates)
{
    if (dates->state || dates->error)
        return dates->state != NULL;
    g_autofree char *path = g_build_filename(dates->folder, "dates.db", NULL);
    if (dates->may_write || g_file_test(path, G_FILE_TEST_EXISTS))
        dates->state = state_open_waiting(dates->folder, "dates", &dates->error);
    if (!dates->state)
        return false;
    random_fill(&dates->seed, sizeof dates->seed);
    state_run(dates->state, "CREATE TABLE IF NOT EXISTS seed AS SELECT ? AS seed", "i",
              dates->seed);
    dates->seed = (uint64_t)state_run(dates->state, "SELECT seed FROM seed", "");
    state_run(dates->state, "CREATE TABLE IF NOT EXISTS dates (chain INTEGER PRIMARY KEY, time)",
              "");
    return true;
}

int64_t record_dates_find(struct record_dates *dates, uint64_t *chain, struct bytes record,
                          int64_t earliest, int64_t otherwise)
{
    if (!open_state(dates))
        return otherwise;
    const bool is_first = *chain == 0;
    int64_t time = 0;
    do {
        *chain = checksum(record, dates->seed ^ *chain);
        time = state_run(dates->state, "SELECT time FROM dates WHERE chain = ?", "i", *chain);
    } while (is_first && time != 0 && time < earliest);
    if (time == 0 && dates->may_write)
        state_run(dates->state, "REPLACE INTO dates VALUES (?, ?)", "ii", *chain, otherwise);
    return time != 0 ? time : otherwise;
}

bool record_dates_commit(struct record_dates *dates, GError **error)
{
    g_autoptr(StateDb) state = g_steal_pointer(&dates->state);
    if (dates->error)
        return fail(error, ERROR_FAILED, "%s", dates->error->message);
    return !state || !dates->may_write || state_commit(state, error);
}
