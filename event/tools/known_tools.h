/* What a well-known tool does, and which argument names its resource. */
#pragma once

#include "event/field.h"

/* For how often a call reaches something, as in a loop. */
#define TIMES_UNKNOWN UINT_MAX

/* What the argument is. */
enum naming {
    NAMES_TEXT, /* the resource as it stands, such as a URL */
    NAMES_FILE,
    NAMES_SEARCH,     /* a glob, of which only the folder is kept */
    NAMES_GLOB,       /* a glob whose files are all read */
    NAMES_URLS,       /* prose, of which each web address is fetched */
    NAMES_PATCH,      /* see patch.h */
    NAMES_CHANGES,    /* what Codex records of a patch: an object with a member for each file */
    NAMES_NOTHING,    /* the tool touches nothing, whatever its arguments say */
    NAMES_SHELL_LINE, /* this and the rest are a shell's */
    NAMES_WORDS,      /* such a line, or a program and its arguments as a list */
    NAMES_POWERSHELL,
    NAMES_KEYSTROKES, /* for a program that is already running */
};

static inline bool naming_is_shell(enum naming naming)
{
    return naming >= NAMES_SHELL_LINE;
}

/* How much of its resource a call can show to the model, or put under another name. */
enum reading {
    READS_NOTHING,
    READS_FILE,  /* its content; it cannot be a folder */
    READS_ENTRY, /* its content, or the names in it */
    READS_TREE,  /* all that is below it */
};

enum {
    FOLDER_KEYS_MAX = 2
};

/* A client's tool has a row for each name that its argument goes by, and those rows apply whose
 * argument a call has. Of an MCP server's tool, all rows apply. */
struct known_tool {
    const char *name; /* NULL ends a list */
    enum effect effect;
    enum naming naming;
    enum reading reading;
    const char *key; /* the argument that names the resource, or NULL */
    /* The names of the argument that says where a shell or a search starts. */
    const char *folder_keys[FOLDER_KEYS_MAX];
};

/* The tools of five coding agents, and of MCP's reference servers for files, fetching and Git. */
extern const struct known_tool claude_tools[], codex_tools[], gemini_tools[], cursor_tools[],
    copilot_tools[], mcp_tools[];

/* Clients name an MCP server's tool mcp__SERVER__TOOL, and Cursor MCP:TOOL. These give the two
 * parts, or NULL if the name lacks one. The server's name does not end in NUL. */
const char *mcp_server_of(const char *operation, size_t *size);
const char *mcp_tool_of(const char *operation);

/* Whether the operation is a known tool whose argument is a path. It may be NULL. */
bool tool_takes_path(const char *operation);

/* Whether the operation is a known tool that runs a shell line. It may be NULL. */
bool tool_is_shell(const char *operation);

/* The list that has a shell or a fetcher of this name, or NULL. Unlike `write_file`, such a name
 * means the same in any program. */
const struct known_tool *tools_with_common_name(const char *operation);

/* What a recorded action read, as far as its operation and effect tell. `operation` may be NULL. */
enum reading reading_of(const char *operation, enum effect effect);
