/* The tools that a server has listed during one run of the proxy. Of a definition it keeps only a
 * digest, which is the same on every machine. A tool that vanishes keeps its entry. */
#pragma once

#include "base/json/json_node.h"

enum {
    LISTED_TOOLS_MAX = 4096,
    TOOL_NAME_MAX_BYTES = 256, /* a tool with a longer name counts as not listed */
};

enum tool_status {
    TOOL_ABSENT,
    TOOL_LISTED,
    TOOL_REPEATED,  /* one listing has its name twice */
    TOOL_AMBIGUOUS, /* clients could read its definition differently */
};

struct listed_tool {
    char *name;
    char *first_digest, *digest; /* NULL until it has been TOOL_LISTED */
    enum tool_status status;
    bool is_shown; /* by the decision that the client last got */
};

typedef struct tool_list {
    GPtrArray *tools; /* of struct listed_tool */
    GHashTable *by_name;
    char *server_name; /* what it calls itself, or NULL */
    char *failure;     /* why no whole listing is known, or NULL */
} ToolList;

struct tool_list *tool_list_new(void);
void tool_list_free(struct tool_list *list);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ToolList, tool_list_free)

struct listed_tool *tool_list_find(const struct tool_list *list, const char *name);

/* Takes a response to tools/list, or fails with the reason that it is no list. `seen` is the set of
 * the tools on that listing's earlier pages, and gains this page's. */
MUST_CHECK bool tool_list_add_page(struct tool_list *list, struct node response, GHashTable *seen,
                                   GError **error);

/* Copies the cause. */
void tool_list_set_failure(struct tool_list *list, const char *cause);

/* Ends a listing that began with its first page. */
void tool_list_finish(struct tool_list *list, GHashTable *seen);

/* Appends the response that was just added, without the tools that are not shown. */
void tool_list_put_shown(const struct tool_list *list, struct node response, GString *out);

/* Between the proxy and its worker. */
void tool_list_encode(const struct tool_list *list, GString *out);
struct tool_list *tool_list_decode(struct bytes encoded);

/* "sha256:" and the bytes' hash. The caller frees it. */
char *portable_digest_of(struct bytes bytes);
