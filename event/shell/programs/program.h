/* What common programs do with their arguments. The shell's own builtins and syntax are not here.
 */
#pragma once

#include "event/shell/shell_line.h"

/* An argument, without its quotes, and with braces, ~, $HOME and $PWD expanded. */
struct shell_word {
    const char *text; /* if `is_unknown`, only its start, which may be empty */
    bool is_unknown;  /* the rest comes from a variable, a substitution or a program's input */
    bool may_split;   /* it is unknown and unquoted, so it may become any number of words */
    bool is_glob;     /* `text` is then in the form that a shell_item's path has */
    bool is_pipe;     /* a process substitution, which names no file. `text` is empty */
    bool has_output;  /* it is unknown, and starts with a command's output */
};

struct program_call {
    const char *name;               /* without its folder */
    const struct shell_word *words; /* those after the name */
    size_t count;
    bool has_input;         /* from a pipe, a file or a here-document */
    bool has_here_document; /* its own last input is one, or a here-string, known or not */
    const char *input_text; /* the text of that here-document, if all of it is known */
};

struct program_target {
    enum shell_item_type type; /* SHELL_FILE, SHELL_URL, SHELL_HOST or SHELL_MENTION */
    enum effect effect;
    enum reading reading;
    const char *name;   /* a path may be relative */
    const char *folder; /* where that starts, if the program changes its folder; or NULL */
    const char *inside; /* see struct shell_item */
    bool is_implied; /* it stands for the working folder, and counts unless that is the agent's */
};

/* Something that a program starts: a list of words, or a script for a shell. */
struct program_child {
    const struct shell_word *words; /* the first is the program; NULL for a script */
    size_t count;
    const char *script;
    const char *const *variables; /* the names that it is given values for, and NULL; or NULL */
    const char *folder;           /* where it starts, if not where its parent does; or NULL */
    bool is_folder_unknown;       /* as under find -execdir, in a container, or on another host */
    bool is_remote; /* in a container or on another host, so its paths are no local files */
    bool is_as_root;
    bool is_repeated; /* it may be started any number of times */
    bool keeps_input; /* it reads its parent's input */
};

struct program_effects {
    const char *subcommand;  /* words from the table, such as "remote add"; or NULL */
    const char *risky_flags; /* from the table too, sorted, with a space between; or NULL */
    bool is_wrapper;         /* it counts only as its children, unless it has none, or a target */
    bool has_unknown_targets;
    enum shell_fault fault; /* it starts something that cannot be read */
    GArray *targets;        /* of struct program_target */
    GArray *children;       /* of struct program_child */
};

typedef struct program_effects ProgramEffects;

/* A program that the table lacks has unknown targets, and a mention for each argument that may be
 * a path or a URL. The texts live in the arena, or are borrowed from the call. */
struct program_effects program_effects_of(const struct program_call *call, struct arena *arena);

void program_effects_clear(struct program_effects *effects);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ProgramEffects, program_effects_clear)

/* Flags that the shell gives a program, and that no table lists. */
#define FLAG_AS_ROOT "--as-root"
#define FLAG_WITH_ENV "--with-env"

/* Whether a part's `command` can change an activity log, its templates or its tokens. */
bool command_changes_log(const char *command);

/* NULL if some call could have a `command` with these words and flags, which end in NULL. Otherwise
 * what is wrong with them, and what to write instead; the caller frees it. */
char *program_check_pattern(const char *const *words);
