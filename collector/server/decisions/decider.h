/* The thread that runs jobs on the authority (enforce/authority/authority.h). */
#pragma once

#include "enforce/authority/authority.h"

struct decider_job {
    /* Both run on the decider's thread, and must not wait. */
    bool (*decide)(struct authority *authority, void *context, GError **error);
    /* With `error`, `decide` failed or never ran, or its records may not be durable. */
    void (*done)(void *context, const GError *error);
    void *context;
};

struct service;

struct decider *decider_new(struct service *service);

/* Waits until every job is done. */
void decider_free(struct decider *decider);

/* Any thread may call. `owner` is the token's name; one token's flood delays no other's for long.
 */
void decider_submit(struct decider *decider, const char *owner, struct decider_job job);
