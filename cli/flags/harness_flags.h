/* What `mcp`, `hook`, `explain` and `task-end` share. */
#pragma once

#include "cli/args.h"
#include "enforce/gate.h"

extern const struct flag harness_flags[];
extern const struct flag outbox_flags[];

/* --config, for a command that a person types: it reads the file of `setup` without being told. */
extern const struct flag default_config_flags[];

/* If the command takes `harness_flags` or `default_config_flags`, the configuration file supplies
 * the flags that the command line lacks. Flags that do not go together are ERROR_USAGE. */
MUST_CHECK bool harness_apply_config(struct args *args, GError **error);

struct harness {
    char *token, *config_file;
    enum component sender; /* set before harness_prepare() */
    struct tool_map *tools;
    struct gate_options options;
    struct gate *gate;
};

/* --task, else $AALOG_TASK, else NULL. */
const char *harness_named_task(const struct args *args);

/* Start with `g_auto(Harness) harness = { 0 };`. The strings are borrowed; `actor` may be NULL. */
MUST_CHECK bool harness_prepare(struct output *out, struct harness *harness,
                                const struct args *args, const char *task, const char *actor,
                                GError **error);

/* Opens the gate. */
MUST_CHECK bool harness_open(struct harness *harness, GError **error);
void harness_clear(struct harness *harness);

typedef struct harness Harness;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Harness, harness_clear)
