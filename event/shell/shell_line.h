/* What a shell line would start and touch. Nothing here runs it, or looks at a file system. */
#pragma once

#include "base/arena.h"
#include "base/text.h"
#include "event/tools/known_tools.h"

enum shell_item_type {
    SHELL_PROGRAM,      /* `name` is a bare name, such as git */
    SHELL_PROGRAM_FILE, /* it is the path of a program outside the usual bin folders */
    SHELL_FILE,
    SHELL_URL,
    SHELL_HOST,    /* HOST:PORT */
    SHELL_MENTION, /* a path or URL among arguments that are not understood. Never to be stored */
};

/* A path is absolute, and keeps its dot segments. Where it is a glob, each run of wildcards is one
 * `*`, or a whole segment is `**`. A target that cannot be placed, such as a relative path after
 * `cd "$DIR"`, gives no item, but its program `has_unknown_targets`. */
struct shell_item {
    enum shell_item_type type;
    enum effect effect;
    enum reading reading;
    const char *name;
    const char *command;      /* of the program, or of the target's program */
    bool has_unknown_targets; /* only of a program */
    bool is_conditional;      /* a line that succeeds may not have reached it */
    /* In `cd a; rm x`, a/x needs the `cd` to work, and ./x needs it to fail. */
    bool needs_cd, needs_failed_cd;
    const char *cd_folder; /* where that `cd` leads, if that is known */
    unsigned times;        /* how often the line may start it or reach it, or TIMES_UNKNOWN */
    const char *inside;    /* if `name` is a folder, the target is this name in it; or NULL */
};

/* Why a part of a line cannot be read. */
enum shell_fault {
    SHELL_READ, /* all of it can */
    SHELL_SYNTAX,
    SHELL_UNSUPPORTED,      /* it may be valid, but this parser does not follow it */
    SHELL_COMPUTED_PROGRAM, /* a variable, glob or substitution decides what runs */
    SHELL_UNSEEN_SCRIPT,    /* a shell runs text that the line does not hold, such as a pipe's */
    SHELL_TOO_LARGE,        /* it is past a limit of size, depth or count */
};

/* One word, such as "syntax", to be stored; and a clause that tells a person the same. */
const char *shell_fault_name(enum shell_fault fault);
const char *shell_fault_clause(enum shell_fault fault);

/* Absolute paths, or NULL where they are not known. */
struct shell_folders {
    const char *cwd, *home;
    const char *own; /* the agent's working folder, if the line starts in another */
};

struct shell_line {
    GArray *items; /* of struct shell_item: each program and then its targets, without repeats */
    enum shell_fault fault; /* the first. The items are then those of the parts that can be read */
    bool has_several_commands; /* so that one may have worked although the line failed */
};

typedef struct shell_line ShellLine;

/* The items' texts live in the arena. */
struct shell_line shell_line_read(struct bytes text, struct shell_folders folders,
                                  struct arena *arena);

/* The same, for a program that is started from a list of words, without a shell. */
struct shell_line shell_line_read_words(const char *const *words, size_t count,
                                        struct shell_folders folders, struct arena *arena);

/* Whether it is a builtin that counts only as what it runs or does, as `eval` and `cd` do. */
bool shell_builtin_is_unrecorded(const char *name);

void shell_line_clear(struct shell_line *line);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ShellLine, shell_line_clear)
