/* How `serve` is doing at its work besides taking events. It keeps this in memory, for /readyz and
 * the metrics, and in a file of the log's folder, for `status`. Any thread may call. */
#pragma once

#include "collector/config.h"

enum duty {
    DUTY_NONE,
    DUTY_RETENTION,
    DUTY_PUBLISHING,
    DUTY_RECORDING, /* of log.admin records */
    DUTY_SINKS,
    DUTY_COUNT,
};

enum duty_state {
    DUTY_OFF, /* it is not configured, or has yet to run */
    DUTY_OK,
    DUTY_HELD_BACK, /* retention works, but has reason to keep old records */
    DUTY_FAILING,
};

extern const char *const duty_names[DUTY_COUNT];

/* Takes up what an earlier run left in the file, and shows there that `serve` is running. */
struct duties *duties_new(const char *folder);
void duties_free(struct duties *duties);

/* These fail only if the file cannot be written. `why` is NULL unless there is trouble. */
MUST_CHECK bool duties_note(struct duties *duties, enum duty duty, enum duty_state state,
                            const char *why, GError **error);
MUST_CHECK bool duties_note_policy(struct duties *duties, const struct config *loaded,
                                   GError **error);

enum duty_state duties_state(struct duties *duties, enum duty duty);

/* The file, for another process, as a new object:
 *
 *     {"running", "policy": config_policy(), DUTY: {"state", "since", "why", "last_success"}}
 *
 * It is empty if `serve` never ran. */
MUST_CHECK json_t *duties_read(const char *folder, GError **error);
