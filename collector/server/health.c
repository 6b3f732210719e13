#include "collector/server/health.h"

#include "store/db/folder.h"

#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    QUIET_SPAN = 3 * G_TIME_SPAN_SECOND,
    PROBE_BYTES = 1 << 20,
};

struct health {
    struct store *store;
    struct output *out;
    _Atomic(GError *) fatal;
    _Atomic int64_t failed_at; /* on the monotonic clock; 0 while all is well */
};

struct health *health_new(struct store *store, struct output *out)
{
    struct health *health = g_new(struct health, 1);
    *health = (struct health){ .store = store, .out = out };
    return health;
}

void health_free(struct health *health)
{
    if (health && health->fatal)
        g_error_free(health->fatal);
    g_free(health);
}

bool health_is_good(struct health *health)
{
    return health->failed_at == 0;
}

void health_note_fault(struct health *health, const GError *fault)
{
    if (atomic_exchange(&health->failed_at, g_get_monotonic_time()) != 0)
        return;
    print_diagnostic(health->out, "storage fault: %s", fault->message);
}

/* Unless a later fault has been noted meanwhile. */
static void end_fault(struct health *health, int64_t failed_at)
{
    if (failed_at != 0 && atomic_compare_exchange_strong(&health->failed_at, &failed_at, 0))
        print_diagnostic(health->out, "the storage fault has ended");
}

void health_note_write(struct health *health)
{
    end_fault(health, health->failed_at);
}

/* Writes to a scratch file at the offset of the database's end, so that a full disk and a limit on
 * file size both show. */
static bool database_could_grow(const char *folder)
{
    g_autofree char *database = g_build_filename(folder, DATABASE_FILE, NULL);
    g_autofree char *scratch = g_build_filename(folder, "probe.XXXXXX", NULL);
    struct stat status;
    const int file = stat(database, &status) == 0 ? mkostemp(scratch, O_CLOEXEC) : -1;
    if (file < 0)
        return false;
    unlink(scratch);
    g_autofree char *zeros = g_malloc0(PROBE_BYTES);
    const bool written =
        pwrite(file, zeros, PROBE_BYTES, status.st_size) == PROBE_BYTES && fdatasync(file) == 0;
    close(file);
    return written;
}

/* The sinks' positions and the digest key in memory are those of the log that was opened. */
static void stop_if_log_was_replaced(struct health *health)
{
    GError *cause = NULL;
    if (health->fatal || store_check_current(health->store, &cause))
        return;
    health->fatal = cause;
    kill(getpid(), SIGTERM);
}

bool health_check_not_fatal(const struct health *health, GError **error)
{
    const GError *fatal = health->fatal;
    return !fatal || fail(error, ERROR_FAILED, "%s", fatal->message);
}

void health_probe(struct health *health)
{
    stop_if_log_was_replaced(health);
    if (!store_exists(store_folder(health->store))) {
        g_autoptr(GError) gone = NULL;
        fail(&gone, ERROR_FAILED, "the log is no longer in %s", store_folder(health->store));
        health_note_fault(health, gone);
    }
    const int64_t failed_at = health->failed_at;
    if (failed_at == 0 || g_get_monotonic_time() - failed_at < QUIET_SPAN)
        return;
    /* With no batches, an append checks the head and the signing key, and writes nothing. */
    if (database_could_grow(store_folder(health->store)) &&
        store_append(health->store, NULL, 0, NULL))
        end_fault(health, failed_at);
}
