/* Who did something to the log, and why, for the document of the record that says so. */
#pragma once

#include "base/json/json.h"
#include "cli/args.h"
#include "event/redact/redact.h"

/* The OS user, `by` unless it is NULL, and --why and --ref, all redacted. The caller owns it. */
json_t *author_new(struct redactor *redactor, const struct args *args, const char *by);
