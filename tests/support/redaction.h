/* Assertions on what the redactor leaves of a text. */
#pragma once

#include "event/redact/redact.h"

/* Compares with each marker written as # . */
void expect_clean(struct redactor *redactor, enum field_id id, const char *text,
                  const char *expected);
