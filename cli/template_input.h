/* Template files as commands read and print them. */
#pragma once

#include "cli/args.h"
#include "policy/template.h"

/* The path - is stdin. */
MUST_CHECK struct template *template_read_file(const char *path, struct secrets *secrets,
                                               GError **error);

/* Refuses what `template add` would, with ERROR_INPUT. The message starts with the path, and - is
 * stdin. */
MUST_CHECK struct template *template_read(const struct args *args, const char *path,
                                          GError **error);

/* JSON that `template add` takes back. Its own escapes keep control and bidi characters inert. */
void print_template(const json_t *document, bool sorted);
