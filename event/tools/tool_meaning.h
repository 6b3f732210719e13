/* What a well-known tool does, and which argument names its resource. */
#pragma once

#include "base/json/json_node.h"
#include "base/text.h"
#include "event/field.h"

/* The name of the first program that a shell command runs, past assignments and wrappers such as
 * sudo, without its folder. It lies within `command`. Empty whenever that is not plain to see,
 * since a wrong guess could be a secret. */
struct bytes shell_program(struct bytes command);

enum naming {
    NAMES_TEXT, /* the resource as it stands, such as a URL */
    NAMES_FILE,
    NAMES_PROGRAM, /* a shell command, of which only the program is kept */
};

struct tool_meaning {
    const char *name; /* NULL ends a list */
    enum effect effect;
    const char *key; /* the argument that names the resource, or NULL */
    enum naming naming;
};

extern const struct tool_meaning claude_tools[];

/* Appends file:///PATH for an absolute path. */
void file_uri_append(GString *out, struct bytes path);
