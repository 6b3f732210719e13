#include "collector/restore_restraints.h"

#include "query/coverage/erased_restraints.h"
#include "query/log_reader.h"
#include "store/removal/record_ranges.h"

#include <sys/wait.h>
#include <unistd.h>

static json_t *find_restraints(const char *folder, uint64_t first)
{
    g_auto(LogReader) log = { 0 };
    if (!log_reader_open(&log, &(struct log_options){ .folder = folder, .mode = STORE_READ }, NULL))
        return NULL;
    const uint64_t size = snapshot_size(log.snapshot);
    g_autoptr(GArray) later = record_ranges_new();
    if (size > first)
        g_array_append_vals(later, &(struct record_range){ first, size - first }, 1);
    return erased_restraints_find(log.history, later, NULL);
}

/* In a child, since the log may be damaged in a way that crashes LMDB. */
json_t *restore_restraints_read(const char *folder, uint64_t first)
{
    int ends[2];
    if (pipe(ends) != 0)
        return NULL;
    const pid_t child = fork();
    if (child == 0) {
        close(STDERR_FILENO);
        _exit(json_dumpfd(find_restraints(folder, first), ends[1], 0) != 0);
    }
    close(ends[1]);
    json_t *restraints = json_loadfd(ends[0], 0, NULL);
    close(ends[0]);
    if (child > 0)
        waitpid(child, NULL, 0);
    return restraints;
}

bool restore_restraints_write(const json_t *restraints, const char *copy, struct carried *carried,
                              GError **error)
{
    if (!restraints)
        carried_note_problem(
            carried, "it does not show which tasks were stopped or had turned their ratchet");
    carried->restraints = erased_restraints_count(restraints);
    if (carried->restraints == 0)
        return true;
    g_autoptr(json_t) facts = json_pack("{sb ss}", "carried_over", true, "why", "a restore");
    g_autoptr(Batch) batch = batch_new();
    erased_restraints_describe(restraints, facts, batch);
    g_autoptr(Store) store = store_open(copy, STORE_WRITE_EXISTING, error);
    return store && store_append(store, &batch, 1, error);
}
