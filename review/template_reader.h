/* Reads template files as `template add` does: one that holds a secret is refused. */
#pragma once

#include "event/redact/redact.h"
#include "policy/template.h"

/* The path - is stdin. The redactor only has to recognise secrets, so any key will do. A file that
 * is refused is ERROR_INPUT. */
MUST_CHECK struct template *template_read_file(const char *path, struct redactor *redactor,
                                               GError **error);

/* The same, with the secret patterns of a log's folder, which need not hold a log yet. The message
 * starts with the path. */
MUST_CHECK struct template *template_read(const char *log_folder, const char *path, GError **error);
