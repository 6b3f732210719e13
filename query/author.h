/* Who changed the log, and why, for the record of a decision, a hold or a removal. */
#pragma once

#include "base/json/json.h"
#include "event/redact/redact.h"

/* As the user typed them. Any may be NULL. */
struct author {
    const char *by, *why;
    const char *ref; /* such as a commit */
};

/* A new object with those strings, redacted, and with the OS user, who is more than a claim. */
json_t *author_to_json(const struct author *author, struct redactor *redactor);
