/* Lets a command that runs until it is stopped finish its step first. */
#pragma once

#include <stdbool.h>

/* From now on SIGINT and SIGTERM only ask to stop. The same signal again ends the process. */
void stop_request_listen(void);
bool stop_requested(void);

/* Sleeps for that long, or until a signal comes. */
void stop_request_wait(int milliseconds);

/* For a command that does not ask: SIGINT and SIGTERM end it as before, but only after `clean_up`
 * has run on another thread. A second signal ends it at once. Call it at most once. */
void stop_request_clean_up(void (*clean_up)(void));
