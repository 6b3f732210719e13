#include "collector/restore_restraints.h"

#include "query/coverage/erased_restraints.h"
#include "store/removal/record_ranges.h"

#include <sys/wait.h>
#include <unistd.h>

static json_t *find_restraints(const char *folder, uint64_t first, const struct digest_key *key)
{
    g_autoptr(Store) store = store_open(folder, STORE_READ, NULL);
    g_autoptr(Snapshot) snapshot = store ? snapshot_new(store, NULL) : NULL;
    if (!snapshot)
        return NULL;
    snapshot_use_private_catalog(snapshot); /* the folder may be evidence */
    g_autoptr(RecordSource) source = record_source_from_snapshot(snapshot);
    g_autoptr(History) history = history_new(source);
    const uint64_t size = snapshot_size(snapshot);
    g_autoptr(GArray) later = record_ranges_new();
    if (size > first)
        g_array_append_vals(later, &(struct record_range){ first, size - first }, 1);
    return erased_restraints_find(history, later, key, NULL);
}

/* In a child, since the log may be damaged in a way that crashes LMDB. */
json_t *restore_restraints_read(const char *folder, struct snapshot *backup)
{
    struct digest_key key;
    int ends[2];
    if (!store_digest_key(snapshot_store(backup), &key, NULL) || pipe(ends) != 0)
        return NULL;
    const pid_t child = fork();
    if (child == 0) {
        close(STDERR_FILENO);
        _exit(json_dumpfd(find_restraints(folder, snapshot_size(backup), &key), ends[1], 0) != 0);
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
