/* A person's answer to a call that waits. It is checked and recorded under the lock that harnesses
 * and the collector decide under, so however many people answer, the call gets one run. */
#pragma once

#include "query/approvals/denied_calls.h"
#include "query/author.h"
#include "query/log_reader.h"

#define DEFAULT_APPROVAL_LIFE G_TIME_SPAN_HOUR

/* The strings are as they were typed. */
struct call_answer {
    const char *request;
    const char *task, *tenant, *params; /* to say which call is meant; any may be NULL */
    enum decision decision;
    int64_t expires; /* of an approval */
    bool overrules;  /* an approval may undo a refusal of the very same request */
    struct author author;
};

/* Zeroed to start. */
typedef struct answered_call {
    const struct denied_call *call; /* as it stood before the answer */
    const struct event *record;     /* the answer, with its index */
    struct denied_calls calls;      /* owns both */
} AnsweredCall;

/* The log must be open for writing, and is read from a later snapshot afterwards. A request that is
 * unknown or ambiguous is ERROR_USAGE, and one that does not wait is ERROR_INPUT. */
MUST_CHECK bool call_answer_record(struct log_reader *log, const struct call_answer *answer,
                                   struct answered_call *answered, GError **error);

void answered_call_clear(struct answered_call *answered);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(AnsweredCall, answered_call_clear)
