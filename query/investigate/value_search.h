/* What a known value would have left in the log, and where it did. */
#pragma once

#include "base/bytes.h"
#include "event/redact/redact.h"

/* The `reading` of a marker that stands for less than the value. */
#define TRACE_OF_PART "a part of it"

struct trace_text {
    const char *as;      /* "payload", "secret" or "cut" */
    const char *reading; /* how the value was taken, in a few words */
    char *text;
};

struct traces {
    GArray *digests; /* of struct trace_text, each text once */
    char *clear;     /* the value itself, if a text could hold it; never to be shown */
};

struct traces *traces_new(struct redactor *redactor, struct bytes value);
void traces_free(struct traces *traces);

typedef struct traces Traces;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Traces, traces_free)

/* How the value appears in one field of a record, as in `as` or "clear"; NULL if it does not. */
const char *traces_find(const struct traces *traces, const struct event *record, enum field_id id);
