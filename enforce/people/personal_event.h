/* The events in which a person acts on a task. They come from the broker's layer, which outranks
 * any harness. */
#pragma once

#include "query/author.h"
#include "query/log_reader.h"

#define PERSON_SOURCE "operator"

/* A new reference, as author_to_json(). Without a `by`, the OS user stands for it. */
json_t *person_to_json(const struct author *author, struct redactor *redactor);

/* An event of now, in the arena. It names no principal, and so has its task's. `tenant` may be
 * NULL. */
struct event *personal_event_new(enum kind kind, const char *task, const char *tenant,
                                 const json_t *person, struct arena *arena);

/* A filter on a task and a tenant as they were typed; either may be NULL. The caller frees it. */
struct filter *typed_task_filter(const struct log_reader *log, const char *task,
                                 const char *tenant);
