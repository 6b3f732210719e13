#include "collector/server/query_process.h"

#include "collector/server/remote_context.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

static void close_if_open(int descriptor)
{
    if (descriptor >= 0)
        close(descriptor);
}

/* The query comes on standard input, since arguments are public and it may name a person. */
static bool write_input(int input, const struct remote_query *query)
{
    const struct service_options *options = &query->service->options;
    const struct remote_context remote = { .folder = options->folder,
                                           .tenant = query->token->tenant,
                                           .config_path = options->config_path,
                                           .memory_limit = query->memory_limit };
    g_autoptr(GVariant) packed = remote_context_pack(&remote, query->words);
    const size_t size = g_variant_get_size(packed);
    return write(input, g_variant_get_data(packed), size) == (ssize_t)size;
}

/* Not g_spawn_async(), which would copy the collector's page tables to close its descriptors. */
static bool spawn(GPid *id, const int streams[3])
{
    char *const words[] = { (char *)"aalog", (char *)REMOTE_QUERY_WORD, NULL };
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        posix_spawn_file_actions_adddup2(&actions, streams[stream], stream);
    posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
    const int problem = posix_spawn(id, "/proc/self/exe", &actions, NULL, words, environ);
    posix_spawn_file_actions_destroy(&actions);
    errno = problem;
    return problem == 0;
}

bool query_process_start(struct query_process *self, const struct remote_query *query,
                         GError **error)
{
    int results[2] = { -1, -1 };
    int diagnostics[2] = { -1, -1 };
    const int input = memfd_create("query", MFD_CLOEXEC);
    const bool started = input >= 0 && write_input(input, query) &&
                         pipe2(results, O_CLOEXEC) == 0 && pipe2(diagnostics, O_CLOEXEC) == 0 &&
                         spawn(&self->id, (const int[]){ input, results[1], diagnostics[1] });
    if (!started) {
        fail_errno(error, "cannot start a process");
        close_if_open(results[0]);
        close_if_open(diagnostics[0]);
    }
    close_if_open(input);
    close_if_open(results[1]);
    close_if_open(diagnostics[1]);
    self->results = results[0];
    self->diagnostics = diagnostics[0];
    return started;
}

bool query_process_finish(struct query_process *self, uint8_t *status)
{
    if (self->results >= 0 || self->diagnostics >= 0)
        kill(self->id, SIGKILL);
    close_if_open(self->results);
    close_if_open(self->diagnostics);
    int how = 0;
    if (TEMP_FAILURE_RETRY(waitpid(self->id, &how, 0)) < 0 || !WIFEXITED(how))
        return false;
    *status = (uint8_t)WEXITSTATUS(how);
    return true;
}
