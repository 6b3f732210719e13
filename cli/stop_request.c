#include "cli/stop_request.h"

#include <poll.h>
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
