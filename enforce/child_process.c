#include "enforce/child_process.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <sys/prctl.h>
#include <sys/time.h>
#include <unistd.h>

enum {
    ORPHAN_SECONDS = 600,
    ORPHAN_CPU_SECONDS = 20,
};

void signals_fatal(sigset_t *signals)
{
    static const int harmless[] = { SIGCHLD, SIGCONT, SIGTSTP, SIGTTIN, SIGTTOU, SIGURG, SIGWINCH };
    sigfillset(signals);
    for (size_t i = 0; i < G_N_ELEMENTS(harmless); i++)
        sigdelset(signals, harmless[i]);
    for (int number = 1; number < NSIG; number++) {
        struct sigaction action;
        if (sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN)
            sigdelset(signals, number);
    }
}

void signals_unblock(void)
{
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
}

pid_t child_fork(void)
{
    const pid_t parent = getpid();
    const pid_t child = fork();
    if (child != 0)
        return child;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent)
        _exit(EXIT_FAILURE);
    signals_unblock();
    return 0;
}

/* A client waits until every holder of its streams has closed them. */
static void become_orphan(int number G_GNUC_UNUSED)
{
    const int saved = errno;
    const int nowhere = open("/dev/null", O_RDWR);
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        dup2(nowhere, stream);
    alarm(ORPHAN_SECONDS);
    setitimer(ITIMER_PROF, &(struct itimerval){ .it_value.tv_sec = ORPHAN_CPU_SECONDS }, NULL);
    errno = saved;
}

void child_outlive_parent(void)
{
    const struct sigaction action = { .sa_handler = become_orphan, .sa_flags = SA_RESTART };
    sigaction(SIGUSR1, &action, NULL);
    prctl(PR_SET_PDEATHSIG, SIGUSR1);
}
