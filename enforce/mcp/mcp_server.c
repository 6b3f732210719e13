#include "enforce/mcp/mcp_server.h"

#include "enforce/child_process.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

/* A process that has ended stays in its group until it is reaped. */
static bool group_is_gone(pid_t group)
{
    while (waitpid(-group, NULL, WNOHANG) > 0)
        continue;
    return kill(-group, 0) != 0;
}

static bool await_group(pid_t group, int64_t limit)
{
    while (!group_is_gone(group)) {
        if (g_get_monotonic_time() >= limit)
            return false;
        g_usleep(G_TIME_SPAN_MILLISECOND);
    }
    return true;
}

static void end_group(struct mcp_server *server, int64_t term_time)
{
    mcp_server_terminate(server);
    if (await_group(server->pid, term_time + MCP_SERVER_TERM_GRACE))
        return;
    kill(-server->pid, SIGKILL);
    await_group(server->pid, g_get_monotonic_time() + G_TIME_SPAN_SECOND);
}

/* For when aalog is killed, alone or with its own group. */
G_NORETURN static void watch_parent(struct mcp_server *server, pid_t parent)
{
    setsid();
    close_range(0, UINT_MAX, 0);
    sigset_t term;
    sigemptyset(&term);
    sigaddset(&term, SIGTERM);
    sigprocmask(SIG_BLOCK, &term, NULL);
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    while (getppid() == parent)
        sigwaitinfo(&term, NULL);
    end_group(server, g_get_monotonic_time());
    _exit(EXIT_SUCCESS);
}

static void prepare_server(gpointer mask)
{
    setsid();
    umask(*(const mode_t *)mask);
    (void)signal(SIGPIPE, SIG_DFL);
    (void)signal(SIGXFSZ, SIG_DFL);
    signals_unblock();
}

bool mcp_server_start(struct mcp_server *server, const char *const *command, mode_t mask,
                      GError **error)
{
    *server = (struct mcp_server){ 0 };
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    /* With the token, a server could write its own record. */
    g_auto(GStrv) environment = g_environ_unsetenv(g_get_environ(), "AALOG_TOKEN");
    if (!g_spawn_async_with_pipes(
            NULL, (char **)command, environment, G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD,
            prepare_server, &mask, &server->pid, &server->input, &server->output, NULL, error))
        return false;
    fcntl(server->input, F_SETFL, O_NONBLOCK);
    fcntl(server->output, F_SETFL, O_NONBLOCK);
    const pid_t parent = getpid();
    server->watcher = fork();
    if (server->watcher == 0)
        watch_parent(server, parent);
    if (server->watcher > 0)
        return true;
    fail_errno(error, "cannot start a process");
    kill(-server->pid, SIGKILL);
    return false;
}

void mcp_server_terminate(struct mcp_server *server)
{
    if (!server->is_signalled)
        kill(-server->pid, SIGTERM);
    server->is_signalled = true;
}

bool mcp_server_finish(struct mcp_server *server, int64_t term_time, GError **error)
{
    int status = 0;
    while (!server->is_signalled && waitpid(server->pid, &status, WNOHANG) == 0 &&
           g_get_monotonic_time() < term_time)
        g_usleep(G_TIME_SPAN_MILLISECOND);
    end_group(server, MIN(term_time, g_get_monotonic_time()));
    kill(server->watcher, SIGKILL);
    waitpid(server->watcher, NULL, 0);
    return g_spawn_check_wait_status(status, error) || fail_within(error, "the server: ");
}
