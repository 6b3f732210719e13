/* What the files of the walk share. It visits each statement that may run, with all that the
 * shell's state may be there. Where it cannot follow the shell, it notes a fault and goes on. */
#pragma once

#include "event/shell/programs/program.h"
#include "event/shell/syntax/syntax_tree.h"
#include "event/shell/walk/folders.h"

/* What may have happened so far. Only the end of a subshell takes one back. */
enum shell_state {
    STATE_WITH_ENV = 1 << 0,
    STATE_AS_ROOT = 1 << 1,
    STATE_HOME_SET = 1 << 2,
    STATE_PWD_SET = 1 << 3, /* or OLDPWD */
    STATE_IFS_SET = 1 << 4,
    STATE_CDPATH_SET = 1 << 5,
    STATE_WIDER_GLOBS = 1 << 6, /* they match leading dots, or any letter case */
    STATE_EXPORTS_ALL = 1 << 7,
    STATE_PHYSICAL_CD = 1 << 8, /* links were followed, so `cd ..` may lead anywhere */
    STATE_INPUT_SET = 1 << 9,   /* by `exec` */
    STATE_REMOTE = 1 << 10, /* in a container or on another host, whose paths are no local files */
};

struct function;

/* All that a subshell has its own copy of. */
struct scope {
    struct places places;     /* now; after a statement, if that succeeded */
    struct places on_failure; /* after a statement, if that failed */
    struct places on_jump;    /* at a `break`, `continue` or `return` */
    unsigned state;           /* of enum shell_state */
    enum dialect dialect;
    unsigned shell; /* how many programs lie between the tool's shell and this one */
    bool has_input;
    struct function *functions; /* the newest first */
};

struct program;

struct walk {
    struct shell_budget budget;
    struct scope scope;
    const char *home, *own_folder;
    unsigned conditions;      /* how many enclosing statements may be skipped */
    unsigned loops;           /* how many may run any number of times */
    size_t occurrence;        /* numbers each program and target, which may be in several folders */
    size_t command_count;     /* of simple commands */
    const char *piped_text;   /* all the input of the next simple command, or NULL */
    struct places all_places; /* where any statement ran */
    unsigned all_states;
    size_t moves;        /* how often a builtin changed the folder */
    GPtrArray *deferred; /* see walk_later() */
    GHashTable *names;   /* of variables, functions and aliases */
    GPtrArray *programs;
    GHashTable *items;            /* the programs and their targets, by a key */
    struct program *last_program; /* the latest, outside substitutions */
};

/* A simple command, after expansion. */
struct call {
    const struct shell_word *words;    /* the first is its name */
    const struct word *const *sources; /* what each word was expanded from. Only for builtins */
    size_t count;
    const char *input_text;
    bool has_here_document;
    bool is_direct; /* its name was written out, and without `command` or `builtin` */
};

static inline void walk_fault(struct walk *walk, enum shell_fault fault)
{
    budget_fault(&walk->budget, fault);
}

static inline bool word_is_literal(const struct shell_word *word)
{
    return !word->is_unknown && !word->is_glob && !word->is_pipe;
}

static inline bool word_is(const struct shell_word *word, const char *text)
{
    return word_is_literal(word) && strcmp(word->text, text) == 0;
}

/* `patterns` are separated by spaces. Each may start or end with `*`. */
bool name_matches(const char *name, const char *patterns);

/* statements.c */

void walk_statement(struct walk *walk, const struct statement *statement);
void walk_script(struct walk *walk, const char *script);
void walk_subshell(struct walk *walk, const struct statement *statement, bool has_input);

/* Walks a statement that a line may skip, and still succeed. */
void walk_conditional(struct walk *walk, const struct statement *statement);

/* Goes on whether the last statement succeeded or failed. */
void walk_either_way(struct walk *walk);

/* functions.c */

void function_define(struct walk *walk, const struct statement *definition);

/* Notes that the functions newer than `known` may not be defined after all. */
void functions_doubt(struct walk *walk, const struct function *known);

bool function_exists(const struct walk *walk, const char *name);

/* Walks the functions of that name. False if a program may run instead. */
bool function_call(struct walk *walk, const char *name);

/* Walks a trap's or an alias's script after the line, in any state that the line had. */
void walk_later(struct walk *walk, const char *script, bool may_interrupt);

/* Walks those, and the functions that nothing called. */
void walk_deferred(struct walk *walk);

/* expansion.c */

/* Walks the substitutions and the arithmetic among the pieces. */
void walk_pieces(struct walk *walk, const struct piece *pieces);

/* Appends the words that the pieces become, as struct shell_word. */
void expand_word(struct walk *walk, const struct piece *pieces, GArray *words);

/* The text of a here-document or here-string, or NULL if it is not all known. */
const char *expand_text(struct walk *walk, const struct piece *pieces);

/* variables.c */

/* A value that the line does not show, and one that is some number. */
extern const struct piece unknown_value, number_value;

void variable_assign(struct walk *walk, const char *name, const struct piece *value,
                     bool is_exported);
void variable_export(struct walk *walk, const char *name);
void variable_unset(struct walk *walk, const char *name);
void walk_assignment(struct walk *walk, const struct assignment *assignment, bool is_exported);

/* Whether the environment usually has it, so that a plain assignment reaches programs. */
bool variable_is_inherited(const char *name);

/* values.c. Bash runs the substitutions in a subscript, even in one that comes from a variable's
 * value: x='a[$(ls)]'; echo $((x)). So wherever a value is evaluated, it must be known not to
 * hold one, whatever the order of the line's assignments. */

enum hazard {
    HAZARD_TEXT = 1 << 0,      /* anything but a number */
    HAZARD_SUBSCRIPT = 1 << 1, /* a bracket */
    HAZARD_OPTION = 1 << 2,    /* -v */
};

void value_forbid(struct walk *walk, const struct piece *value, unsigned hazards);
void variable_forbid(struct walk *walk, const char *name, unsigned hazards);
void variable_add_value(struct walk *walk, const char *name, const struct piece *value);

/* Checks the variables of an expression, which ends before `end`. */
void walk_arithmetic(struct walk *walk, const struct piece *pieces, const struct piece *end);

/* What the line does with a name, anywhere. Some pairs of these are a fault. */
enum name_use {
    NAME_CALLED = 1 << 0,
    NAME_ALIAS = 1 << 1,
    NAME_FUNCTION = 1 << 2,
    NAME_UNSET = 1 << 3,
    NAME_PRINTS_NUMBER = 1 << 4,
    NAME_ARRAY = 1 << 5,
    NAME_DECLARED_UNKNOWN = 1 << 6, /* `declare` parses such a value again, if it is an array's */
    NAME_ASSOCIATIVE = 1 << 7,
    NAME_KEYS_EVALUATED = 1 << 8,
};

void name_note(struct walk *walk, const char *name, enum name_use use);

/* commands.c */

void walk_simple(struct walk *walk, const struct statement *simple);

/* Walks a call that is no builtin and no function. */
void walk_program(struct walk *walk, const struct call *call);
void walk_sourced_file(struct walk *walk, const struct shell_word *file);

/* The name of a program in a usual bin folder, or of one without a folder. Otherwise NULL. */
const char *bare_program_name(const char *path);

/* redirections.c */

/* Walks their substitutions, and appends their targets as struct program_target. One that is not
 * known has no name. Returns the text that becomes the input, or NULL. */
const char *walk_redirections(struct walk *walk, const struct redirection *redirections,
                              GArray *targets);

/* What `echo TEXT` or `cat <<END` pipes to an interpreter, if the line holds all of it; or NULL. */
const char *piped_script(struct walk *walk, const struct statement *writer);

/* Gives the targets, which start in `places`, to the last program, or else to the builtin. */
void add_redirection_targets(struct walk *walk, const GArray *targets, const struct places *places,
                             const char *builtin);

/* builtins.c, declarations.c and cd.c */

bool is_builtin(const char *name);

/* Whether the builtin starts other commands, which the assignments before it then reach. */
bool builtin_runs_commands(const char *name);

/* Whether a program of that name, such as /bin/echo, touches nothing either. */
bool builtin_is_inert(const char *name);

void walk_builtin(struct walk *walk, const struct call *call);

void builtin_cd(struct walk *walk, const struct call *call);
void builtin_pushd(struct walk *walk, const struct call *call);
void builtin_popd(struct walk *walk, const struct call *call);
void builtin_declare(struct walk *walk, const struct call *call);
void builtin_unset(struct walk *walk, const struct call *call);
void builtin_read(struct walk *walk, const struct call *call);
void builtin_mapfile(struct walk *walk, const struct call *call);
void builtin_getopts(struct walk *walk, const struct call *call);
void builtin_printf(struct walk *walk, const struct call *call);

/* items.c */

/* Finds or adds a program, and makes it the last. NULL past the limit of items. */
struct program *program_add(struct walk *walk, struct shell_item item);

/* Its `command`: `subcommand` and `flags` may be NULL, and `state` adds the shell's own flags. */
const char *command_text(struct walk *walk, const char *name, const char *subcommand,
                         const char *flags, unsigned state);

/* Notes which `cd` must work or fail for the item to be in that place. */
void item_set_place(struct shell_item *item, const struct places *places,
                    const struct place *place);

/* `program` may be NULL. */
void program_add_target(struct walk *walk, struct program *program,
                        const struct program_target *target, const struct places *places);

/* False for NULL. Text with line ends is a message or a script, whatever a program takes it for. */
bool may_be_stored(const char *name);

/* Whether using it reaches no file, as with /dev/null. */
bool target_is_stream(const struct program_target *target);

/* Of struct shell_item, with their texts in the arena. */
GArray *walk_items(const struct walk *walk, struct arena *arena);
