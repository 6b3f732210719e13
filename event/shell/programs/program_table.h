/* The table of programs, and the notation of its rows.
 *
 * `options` is a list of entries, with spaces between. An entry has spellings, with commas between,
 * and then what they all mean. `-rR` stands for both -r and -R.
 *
 *     =ROLE   It takes a value, attached or as the next word. A second `=` takes another word
 *     ?ROLE   It may have a value, but only attached
 *     >ROLE   The last role of `operands` becomes this one
 *     !RISK   It gives this risky flag. Without spellings: a role or the row's function may give it
 *     +given  It stands for the first operand, as grep's -e does for the pattern
 * +last   No option follows it
 *     +many   The words up to the next option are more of its values
 *     +opaque It makes the program's targets unknown
 *
 * `operands` has a role for each operand in turn. A last role that ends in `*` repeats, and one
 * after ` -- ` is that of the operands after `--`. The role `command` takes all remaining words.
 * Operands that have no role are not understood. An empty role is `text`, which is never stored.
 * The arrays of `struct role` say what the other roles mean. */
#pragma once

#include "event/shell/programs/program.h"

/* In the order of their names. */
enum risk {
    RISK_AS_ROOT,
    RISK_DELETE,
    RISK_EXEC,
    RISK_FORCE,
    RISK_FROM_INPUT,
    RISK_GLOBAL,
    RISK_HARD,
    RISK_NO_VERIFY,
    RISK_PRIVILEGED,
    RISK_RECURSIVE,
    RISK_UPLOAD,
    RISK_COUNT,
};

extern const char *const risk_flags[RISK_COUNT];

enum program_trait {
    WRAPPER = 1 << 0,       /* it counts as what it runs */
    OPAQUE = 1 << 1,        /* it and its subcommands touch more than their arguments name */
    HARMLESS = 1 << 2,      /* the options that the row lacks name no file and start nothing */
    OPTIONS_FIRST = 1 << 3, /* its options end at the first operand */
    ONE_DASH = 1 << 4,      /* -name is a long option */
    VALUES_FOLLOW = 1 << 5, /* a short option's value is never attached, and +x is an option too */
    BARE_OPTIONS = 1 << 6,  /* the first word is options even without a dash, as in `tar czf` */
    OWN_SYNTAX = 1 << 7,    /* only the row's function, if any, reads its words */
    OWN_OPTIONS = 1 << 8,   /* its subcommands do not take its options */
    GOALS = 1 << 9,         /* its subcommands are only usual names for a project's own scripts */
    HERE = 1 << 10,         /* without an operand for its last role, it takes `.` */
    UPLOADS = 1 << 11,      /* it always has that risky flag */
    REMOTE = 1 << 12,       /* its command runs in a container or on another host */
    TOOLCHAIN = 1 << 13,    /* a word such as +nightly may come before its subcommand */
    INSTALLS = 1 << 14,     /* it always has --global */
    IN_FOLDER = 1 << 15,    /* it changes what is in its working folder, unless it has one of: */
    ONLY_READS = 1 << 16,
    LISTS = 1 << 17,       /* it only reads if it has no operand */
    REPEATS = 1 << 18,     /* it may start its command any number of times */
    CHANGES_LOG = 1 << 19, /* it can change an activity log, its templates or its tokens */
};

struct invocation;

struct program {
    /* With spaces between; NULL ends a table. A subcommand's aliases follow it, after commas. */
    const char *names;
    const char *options, *operands;
    unsigned traits;
    void (*read)(struct invocation *); /* takes the operands, instead of take_operands() */
    const struct program *subcommands;
};

/* A role without a function is that of a file. */
struct role {
    const char *name; /* NULL ends a table */
    enum effect effect;
    enum reading reading;
    void (*take)(struct invocation *, struct shell_word);
};

extern const struct program launcher_programs[], file_programs[], filter_programs[],
    find_programs[], network_programs[], git_programs[], tool_programs[];
extern const struct program *const program_tables[]; /* all of those, and then NULL */
extern const struct role common_roles[], file_roles[], filter_roles[], network_roles[], git_roles[];

/* NULL if the table lacks it. A version at the end of the name, as in python3.12, is ignored. */
const struct program *program_find(const char *name);

/* NULL if the row lacks it. Otherwise sets `name` to the subcommand's own name, for an alias. */
const struct program *subcommand_find(const struct program *row, const char *word,
                                      struct bytes *name);

/* The row that reads the arguments of `python -m NAME`, if `row` is Python's and knows it. */
const struct program *python_module_find(const struct program *row, const char *name);

/* The name must be in the table. */
const struct role *role_find(struct bytes name);

/* A row, and those of the subcommands that were chosen below it. */
#define ROWS_MAX 4
struct row_path {
    const struct program *rows[ROWS_MAX];
    size_t count;
};

/* The entry for -LETTER, or for --NAME; empty if there is none. */
struct bytes short_option_find(const struct row_path *path, char letter);
struct bytes long_option_find(const struct row_path *path, struct bytes name);

/* The entry of the options that start with --NAME; empty unless there is exactly one. */
struct bytes abbreviated_option_find(const struct row_path *path, struct bytes name);

/* Whether the entry has this spelling, such as "-o" or "--output". */
bool option_has_spelling(struct bytes entry, const char *spelling);

/* Takes the next of an entry's meanings off it, and returns its sign, such as '='; 0 at the end. */
char option_next_meaning(struct bytes *entry, struct bytes *name);

/* The risks that an entry, or a whole list of them, names: a bit for each. */
unsigned option_risks(struct bytes entries);
