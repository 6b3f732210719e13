/* What the hooks and MCP proxies of one log leave for each other, in one small file beside it.
 *
 * A note holds names as the log would store them, and of arguments only a keyed digest. Notes
 * expire, their number is bounded, and they are never synced. Without them, each harness judges
 * and records a call by itself. */
#pragma once

#include "enforce/gate.h"

enum note_type {
    NOTE_CALL,         /* decided, and waiting for its other events */
    NOTE_SUBAGENT,     /* started, and about to show a conversation id of its own */
    NOTE_SERVER,       /* a task that an MCP proxy began before any hook had run */
    NOTE_CONVERSATION, /* that a hook has seen */
};

enum note_flag {
    CALL_SEEN_BY_HOOK = 1 << 0,
    CALL_SEEN_BY_TOOL_HOOK = 1 << 1, /* an event for one sort of tool, such as Cursor's shell */
    CALL_SEEN_BY_SERVER = 1 << 2,
    CALL_ENFORCED = 1 << 3,
    CALL_ASKED = 1 << 4,
    CALL_DENIED = 1 << 5,
    CALL_SETTLED = 1 << 6,
    SUBAGENT_FROM_CALL = 1 << 7, /* only the call that starts it has been seen */
    SUBAGENT_FOUND = 1 << 8,
    CONVERSATION_LINKED = 1 << 9, /* its task is not its id */
    CONVERSATION_ENDED = 1 << 10,
};

/* Any text but `task` may be NULL. */
struct note {
    enum note_type type;
    unsigned flags;
    int64_t time;
    const char *task;
    const char *process;  /* the client's: see client_process.h */
    const char *id;       /* the client's, for the call, subagent or conversation */
    const char *subagent; /* its name; in a call's note, the whole actor */

    /* Only of a call. */
    const char *request, *operation, *cwd;
    const char *arguments, *targets; /* digests */
    int64_t basis;                   /* of its decision: see gate_basis() */
};

typedef struct note Note;

/* The file, locked until it is closed. */
typedef struct notes {
    GPtrArray *all; /* of struct note, oldest first. Each lasts until the notes are closed */
    bool has_changed;
    char *path;
    struct file_lock *lock;
    struct arena memory;
} Notes;

/* Fails only if another process keeps the lock. A file that is missing or damaged is empty. */
MUST_CHECK struct notes *notes_open(const struct gate *gate, GError **error);

/* Writes them if they have changed. */
void notes_close(struct notes *notes);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Notes, notes_close)

/* Adds a copy, dated now. */
struct note *notes_add(struct notes *notes, const struct note *note);

/* `note` may be NULL. */
void notes_remove(struct notes *notes, const struct note *note);

/* The newest of that type and id, or NULL. */
struct note *notes_find(const struct notes *notes, enum note_type type, const char *id);

/* Newest first. The body may remove `each`. */
#define FOR_EACH_NOTE(each, notes, of_type)                                                      \
    for (guint each##_left = (notes)->all->len; each##_left-- > 0;)                              \
        for (Note *each = (notes)->all->pdata[each##_left]; (each) && (each)->type == (of_type); \
             (each) = NULL)

struct note note_copy(const struct note *note, struct arena *arena);

/* A name as the log would store it in that field. NULL stays NULL. */
const char *note_text(const struct gate *gate, enum field_id id, const char *text,
                      struct arena *arena);

/* False if either is NULL. */
static inline bool note_texts_equal(const char *left, const char *right)
{
    return left && right && g_str_equal(left, right);
}

/* Deletes the notes in the folder of a log or an outbox. */
void notes_erase(const char *folder);
