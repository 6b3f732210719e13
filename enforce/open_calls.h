/* A task's calls that a harness has let run, and whose request no proxy has asked about yet. A call
 * is open until its outcome is recorded, which is before the model sees its result. */
#pragma once

#include "event/event.h"

/* What an action must have been read with. */
#define OPEN_CALL_FIELDS                                                                 \
    (FIELD_BIT(FIELD_COMPONENT) | FIELD_BIT(FIELD_REQUEST) | FIELD_BIT(FIELD_RESOURCE) | \
     FIELD_BIT(FIELD_EFFECT) | FIELD_BIT(FIELD_DECISION) | FIELD_BIT(FIELD_OUTCOME) |    \
     FIELD_BIT(FIELD_BYTES_IN) | FIELD_BIT(FIELD_RATCHET) | FIELD_BIT(FIELD_RECEIVED) |  \
     FIELD_BIT(FIELD_COMMAND) | FIELD_BIT(FIELD_OPERATION) | FIELD_BIT(FIELD_ATTRS) |    \
     FIELD_BIT(FIELD_CLASSIFICATION))

struct open_call {
    char *request;
    int64_t ratchet;  /* the version under which it was allowed */
    bool is_sole;     /* nothing else in the call may read or send data */
    bool is_labelled; /* the harness knew a classification of this resource */
};

struct open_calls *open_calls_new(void);
void open_calls_free(struct open_calls *calls);

/* Takes the task's next action, of any component. Only the latest few calls are kept. */
void open_calls_take(struct open_calls *calls, const struct event *action);

/* The oldest call that `asked` could be carrying out, or NULL. With `request`, only that call. It
 * lasts until the next action is taken. */
const struct open_call *open_calls_find(const struct open_calls *calls, const struct event *asked,
                                        const char *request);
