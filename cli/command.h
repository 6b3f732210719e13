/* A command is one row of data: parsing, help, hints, man pages and completion all follow it. */
#pragma once

#include "report/output.h"

#include <stdint.h>

enum status {
    STATUS_OK,
    STATUS_FINDING,
    STATUS_USAGE,
    STATUS_FAILED,
};

/* Completion follows the names of values and operands: FILE, DIR, or choices such as "json|csv".
 * packaging/manual/offer.c has the rest. */
struct flag {
    const char *name;  /* without the dashes; NULL ends a list */
    const char *value; /* how help names its value, or NULL if it takes none */
    const char *help;
    bool repeats;
};

/* The headings of `aalog --help`, in order. */
enum command_group {
    GROUP_COLLECT,
    GROUP_INVESTIGATE,
    GROUP_REVIEW,
    GROUP_EXPORT,
    GROUP_PROVE,
    GROUP_COUNT,
};

extern const char *const group_headings[GROUP_COUNT];

enum {
    MANY = INT32_MAX,
    FLAG_LISTS_MAX = 6,
};

struct args;

struct command {
    const char *name; /* one or two words */
    enum command_group group;
    const char *summary;  /* a line, with no full stop */
    const char *operands; /* how help names them, or NULL */
    uint32_t min_operands, max_operands;
    const char *examples; /* lines that each end in a newline; help opens with them */
    const char *details;  /* more lines, or NULL */
    const struct flag *flags[FLAG_LISTS_MAX]; /* besides those that every command takes */
    bool pages;           /* may use the pager, which every command of GROUP_INVESTIGATE may */
    bool skips_damage;    /* skips damaged blocks, as GROUP_INVESTIGATE does */
    bool decides_removal; /* its times may not be in `m`, which could mean months */
    bool secret_operands; /* no message may repeat a word that was not understood */
    /* With an error set, the status comes from the error: return failure(). */
    enum status (*run)(struct output *out, const struct args *args, GError **error);
};

/* What a command returns once it has set the error. report_error() prints it, and picks the status.
 */
static inline enum status failure(void)
{
    return STATUS_FAILED;
}

/* As failure(), except that refused input (ERROR_INPUT) is printed here, and is a finding. */
enum status refusal_or_failure(struct output *out, GError **error);

/* Every command, by group and then by name, and then NULL. */
extern const struct command *const commands[];

/* "add" for the command "template add" and the family "template"; NULL outside that family. */
const char *command_name_within(const struct command *command, const char *family);

/* Every `const struct flag` that the command takes. The caller frees the array. */
GPtrArray *command_flags(const struct command *command);

/* --json, for the commands that print results. */
extern const struct flag json_flags[];
