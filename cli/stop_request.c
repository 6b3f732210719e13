#include "cli/stop_request.h"

#include "base/thread.h"

#include <poll.h>
#include <semaphore.h>
#include <signal.h>
#include <stddef.h>

static _Atomic int requested; // set by a signal, read by any thread

static void note_request(int number)
{
    requested = number;
}

void stop_request_listen(void)
{
    const struct sigaction action = {
        .sa_handler = note_request,
        .sa_flags = (int)(SA_RESTART | SA_RESETHAND),
    };
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
}

bool stop_requested(void)
{
    return requested != 0;
}

void stop_request_wait(int milliseconds)
{
    if (!requested)
        poll(NULL, 0, milliseconds);
}

static struct {
    sem_t signalled;
    void (*run)(void);
    struct sigaction earlier[NSIG];
} cleanup;

static void wake_cleanup(int number)
{
    requested = number;
    sem_post(&cleanup.signalled);
}

static void *clean_up_and_end(void *unused)
{
    while (sem_wait(&cleanup.signalled) != 0)
        continue;
    cleanup.run();
    sigaction(requested, &cleanup.earlier[requested], NULL);
    (void)raise(requested);
    return unused;
}

void stop_request_clean_up(void (*clean_up)(void))
{
    static const int numbers[] = { SIGINT, SIGTERM };
    const struct sigaction action = { .sa_handler = wake_cleanup,
                                      .sa_flags = (int)(SA_RESTART | SA_RESETHAND) };
    g_assert(!cleanup.run);
    cleanup.run = clean_up;
    sem_init(&cleanup.signalled, 0, 0);
    g_thread_unref(thread_new("clean-up", clean_up_and_end, NULL));
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++) {
        sigaction(numbers[i], NULL, &cleanup.earlier[numbers[i]]);
        if (cleanup.earlier[numbers[i]].sa_handler != SIG_IGN)
            sigaction(numbers[i], &action, NULL);
    }
}
