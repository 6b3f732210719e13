/* What `ingest` and `ship` tell a person about their input. */
#pragma once

#include "cli/progress.h"
#include "collector/follow/follow.h"

/* The context of `intake_report_listener`. Set `take_batch` and `owner`, and zero the rest. */
struct intake_report {
    void (*take_batch)(struct batch *batch, void *owner);
    void *owner;

    struct input_place place;
    struct progress progress;
    uint64_t rejected;
    uint64_t skipped;
    uint64_t shown; /* refusals, since the last summary */
    uint64_t hidden;
    GHashTable *unknown_keys;
};

extern const struct intake_listener intake_report_listener;

/* Says how many refusals were not shown, and starts to show them again. */
void intake_report_summarise(struct intake_report *report);

/* Summarises, and frees what the report holds. Its counts stay. */
void intake_report_finish(struct intake_report *report);

/* For the `notice` of a follower or a shipper. */
void print_notice(const char *message, void *context);
