/* Prepares the process, and runs one command line on the standard streams. */
#include "cli/crash.h"
#include "cli/dispatch.h"
#include "cli/hook_supervisor.h"
#include "cli/pager.h"
#include "cli/process.h"
#include "enforce/remote/kept_state.h"
#include "report/output.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool prepare_process(GError **error)
{
    process_make_private();

    /* A write that cannot be done must return an error, and not end us in mid-transaction. */
    (void)signal(SIGPIPE, SIG_IGN);
    (void)signal(SIGXFSZ, SIG_IGN);

    crash_is_failure();

    /* If a standard stream were closed, a file of the log could get its descriptor, and then our
     * messages would be written into that file. */
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++) {
        if (fcntl(stream, F_GETFD) < 0 && open("/dev/null", O_PATH) < 0)
            return fail_errno(error, "cannot open /dev/null");
    }
    return true;
}

static bool terminal_wants_colour(void)
{
    const char *no_colour = g_getenv("NO_COLOR");
    return !(no_colour && *no_colour) && g_strcmp0(g_getenv("TERM"), "dumb") != 0 &&
           isatty(STDOUT_FILENO);
}

int main(int count, char **words)
{
    if (outbox_sender_main(words, kept_state_refresh_templates))
        return STATUS_OK;
    hook_supervise(words + MIN(count, 1));
    g_auto(Output) terminal = { .results = stdout,
                                .diagnostics = stderr,
                                .colour = terminal_wants_colour() };
    g_autoptr(GError) error = NULL;
    const enum status status =
        prepare_process(&error) ? dispatch(&terminal, words + MIN(count, 1), &error) : failure();
    if (!error && output_flush(&terminal, &error) && pager_finish(&error))
        return (int)status;
    pager_finish(NULL);
    return (int)report_error(&terminal, error);
}
