/* Where --html FILE puts a page. */
#pragma once

#include "report/output.h"

/* Whether the path, which may be NULL, is `-`. The command must then print nothing else. */
bool page_is_stdout(const char *path);

/* Prints the page, or writes it to a file that only its owner can read. */
MUST_CHECK bool page_write(struct output *out, const GString *page, const char *path,
                           GError **error);
