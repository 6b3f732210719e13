/* The progress bar and the warnings that `ingest` and `ship` show while they read. */
#pragma once

#include "cli/progress.h"
#include "collector/follow/follow.h"
#include "collector/follow/follow_inputs.h"
#include "report/output.h"

/* The context of `intake_report_listener`. Set `out`, `take_batch` and `owner`, and zero the rest.
 */
struct intake_report {
    struct output *out;
    void (*take_batch)(struct batch *batch, void *owner);
    void *owner;

    struct input_position position;
    struct progress progress;
    uint64_t rejected;
    uint64_t skipped;
    uint64_t shown; /* refusals, since the last summary */
    uint64_t hidden;
    GHashTable *unknown_keys;
};

extern const struct intake_listener intake_report_listener;

/* Summarises, and frees what the report holds. Its counts stay. */
void intake_report_finish(struct intake_report *report);

/* The `notice` of a follower whose intake has a report as its context. */
void intake_report_notice(const char *message, void *context);

/* Follows until SIGINT or SIGTERM, and summarises whenever the inputs are idle. */
struct follow_control intake_report_control(struct intake_report *report);
