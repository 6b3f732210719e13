#include "cli/pager.h"

#include "base/error.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

/* How a shell says that it could not run a command. */
enum {
    SHELL_CANNOT_EXECUTE = 126,
    SHELL_NOT_FOUND = 127,
};

static GPid pager;
static int own_stdout = -1, own_stderr = -1;

/* NULL for none. */
static const char *pager_command(void)
{
    const char *command = g_getenv("AALOG_PAGER");
    if (!command)
        command = g_getenv("PAGER");
    if (command)
        return *command ? command : NULL;
    g_autofree char *less = g_find_program_in_path("less");
    return less && g_strcmp0(g_getenv("TERM"), "dumb") != 0 ? "less -FRX" : NULL;
}

/* Safe in a signal handler. Giving the streams back closes the pipe, which the pager waits for. */
static int wait_for_pager(void)
{
    dup2(own_stdout, STDOUT_FILENO);
    dup2(own_stderr, STDERR_FILENO);
    int status = 0;
    while (waitpid(pager, &status, 0) < 0 && errno == EINTR)
        continue;
    return status;
}

/* less outlives Ctrl-C, and must not be left to share the terminal with the shell. */
static void end_after_pager(int number)
{
    wait_for_pager();
    (void)raise(number);
}

void pager_start(void)
{

    const char *command = isatty(STDOUT_FILENO) ? pager_command() : NULL;
    if (!command)
        return;
    const char *words[] = { "/bin/sh", "-c", command, NULL };
    g_auto(GStrv) environment = g_environ_setenv(g_get_environ(), "LESS", "FRX", false);
    int input = -1;
    if (!g_spawn_async_with_pipes(NULL, (char **)words, environment, G_SPAWN_DO_NOT_REAP_CHILD,
                                  NULL, NULL, &pager, &input, NULL, NULL, NULL))
        return;
    own_stdout = dup(STDOUT_FILENO);
    own_stderr = dup(STDERR_FILENO);
    dup2(input, STDOUT_FILENO);
    if (isatty(STDERR_FILENO))
        dup2(input, STDERR_FILENO);
    close(input);
    const struct sigaction action = { .sa_handler = end_after_pager,
                                      .sa_flags = (int)SA_RESETHAND };
    sigaction(SIGINT, &action, NULL);
}

bool pager_finish(GError **error)
{
    if (pager == 0)
        return true;
    (void)fflush(stdout);
    (void)signal(SIGINT, SIG_IGN);
    const int status = wait_for_pager();
    pager = 0;
    const int code = WIFEXITED(status) ? WEXITSTATUS(status) : 0;
    return (code != SHELL_CANNOT_EXECUTE && code != SHELL_NOT_FOUND) ||
           fail(error, ERROR_FAILED, "cannot run the pager \"%s\"; --no-pager does without",
                pager_command());
}
