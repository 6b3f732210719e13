/* One request to the routes of harness_routes.h. */
#pragma once

#include "net/client/collector_client.h"

/* For a request that wants only the templates. */
#define ANY_TASK "-"

struct state_request {
    const char *task;
    const char *template; /* or NULL */
    const char *version;  /* NULL only fetches */
    struct bytes events;
};

enum state_status {
    STATE_GIVEN,
    STATE_CHANGED,  /* it is given, but the events were not stored */
    STATE_REFUSED,  /* for the token */
    STATE_UNSERVED, /* another answer, such as an older collector's */
    STATE_AWAY,     /* no answer, a server's error, or a proxy's own answer */
};

struct state_answer {
    enum state_status status;
    bool may_be_stored; /* the events, although no state came back */
    json_t *document;   /* NULL if no state was given. The rest borrow from it */
    const char *version;
    const char *params_key; /* or NULL */
    json_t *task, *templates;
};

void state_answer_clear(struct state_answer *answer);

typedef struct state_answer StateAnswer;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(StateAnswer, state_answer_clear)

/* The error is set whenever no state was given. */
struct state_answer state_request_send(struct collector_client *client,
                                       const struct state_request *request, GError **error);
