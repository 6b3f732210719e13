/* One call of a tool, and the things that it touches. Nothing here looks at a file system. */
#pragma once

#include "base/json/json_node.h"
#include "base/text.h"
#include "event/ambiguity.h"
#include "event/tools/known_tools.h"

/* The resource of a file that could be anywhere. The path as it was written may follow. */
#define ANY_FILE "file:///" AMBIGUOUS_MARKER

enum {
    TOOL_TARGETS_MAX = 1024 /* of a call; with more, the last is `unresolved` */
};

/* One thing that a call touches. Texts are as the agent wrote them, but for a file's `resource`;
 * any may be NULL. */
struct target {
    enum effect effect;
    enum reading reading; /* READS_NOTHING is corrected for a read or an update */
    const char *resource, *recipient, *classification;
    const char *command;      /* of a shell's program, and of that program's targets */
    const char *unreadable;   /* why a part of a shell line cannot be read: a shell_fault_name() */
    bool has_unknown_targets; /* it is a program, and its arguments may name more than is known */
    bool is_conditional, needs_cd, needs_failed_cd; /* these five are as in struct shell_item */
    const char *cd_folder, *inside;
    unsigned times;   /* likewise; 0 unless it is of a shell */
    const char *path; /* absolute, with its dot segments, if the resource is a file */
    bool unresolved;  /* an argument names something, but not what */
    bool relative;    /* it is a path, and only the server knows where that starts */
    bool declared;    /* the effect is from an operator's file */
};

static inline bool target_is_of_shell(const struct target *target)
{
    return target->command || target->unreadable;
}

static inline bool target_makes_folder(const struct target *target)
{
    return text_starts(text_of(target->command), "mkdir") && target->effect == EFFECT_CREATE;
}

struct tool_call {
    const char *operation;
    const char *request; /* the client's id for it, if that is unique in the task */
    const char *actor;   /* the subagent that makes it, as CLIENT/NAME, or NULL */
    struct node arguments;
    GArray *targets; /* of struct target; never empty */
    GArray
        *mentions; /* likewise: paths and URLs in arguments that no rule explains. Never stored */
    const char *fault; /* why a server could take its arguments otherwise than we do, or NULL */
    bool opaque;       /* its arguments may name files that its targets do not */
    enum effect hint;  /* what the server says of an unmapped tool. It is only ever recorded */
    const char *home;  /* what ~ is to its shell, or NULL. Set it before the call is described */
    const char *shell_cwd;     /* where its shell starts, or NULL */
    bool has_several_commands; /* in its shell's line */
    const char *records_path;  /* see record_count.h; or NULL */
    size_t input_bytes;        /* that it sends besides its arguments */
    struct arena memory;
};

typedef struct tool_call ToolCall;

/* Starts a call with no targets. */
void tool_call_init(struct tool_call *call, struct node name, struct node arguments);
void tool_call_init_named(struct tool_call *call, struct bytes text, struct node arguments);
void tool_call_clear(struct tool_call *call);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ToolCall, tool_call_clear)

/* Adds a target as it is. */
void tool_call_append(struct tool_call *call, struct target target);

/* Whether it has more targets than fit, so that nothing more need be read: it is not granted. */
bool tool_call_is_overfull(const struct tool_call *call);

/* Adds the target that a value names as NAMES_TEXT or NAMES_FILE. `cwd` is what a relative path
 * starts from, or NULL if that is unknown. */
void tool_call_add(struct tool_call *call, struct target target, enum naming naming,
                   struct node value, const char *cwd);
void tool_call_add_text(struct tool_call *call, struct target target, enum naming naming,
                        struct bytes text, const char *cwd);

/* Adds what a glob pattern searches, in or beside the folder that `path` names. */
void tool_call_add_search(struct tool_call *call, struct target target, struct node pattern,
                          struct node path, const char *cwd);

/* Adds the files that a glob matches, as one target in the form of a shell's glob. */
void tool_call_add_glob(struct tool_call *call, struct target target, struct node pattern,
                        const char *cwd);

/* Adds the files that a search's filter names in a folder. `filter` need not exist. */
void tool_call_add_filtered(struct tool_call *call, struct target folder, struct node filter);

/* Adds an absolute path or a URL to the call's `mentions`. */
void tool_call_mention(struct tool_call *call, const char *name, enum reading reading);

/* Finds the call's `mentions`, and makes it `opaque`. */
void tool_call_find_mentions(struct tool_call *call, const char *cwd);

/* The same, and gives it one target of which nothing is known. */
void tool_call_describe_unmapped(struct tool_call *call, const char *cwd);

/* Whether carrying out the target shows the model a page from the web, by a tool or a program. */
bool target_fetches_page(const struct target *target);

/* The file: URL of an absolute path, without its dot segments. */
const char *file_url_of(const char *path, struct arena *arena);
