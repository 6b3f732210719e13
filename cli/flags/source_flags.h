/* --format and the flags that map a format's fields, for the commands that read sources. */
#pragma once

#include "cli/args.h"
#include "collector/sources/mapping/mapping.h"
#include "collector/sources/source_format.h"
#include "event/tools/tools.h"

#define TOOLS_FLAG_ROW                                                                      \
    {                                                                                       \
        "tools", "FILE", "Finds effects and resources in the arguments of tool calls", true \
    }

extern const struct flag source_flags[];

/* For struct intake_options. A zeroed one may be cleared. */
typedef struct source_choice {
    const struct source_format *format;
    struct mapping *mapping;
    struct tool_map *tools;
} SourceChoice;

/* Fails with ERROR_USAGE. Clear the choice either way. */
MUST_CHECK bool source_choice_parse(const struct args *args, struct source_choice *choice,
                                    GError **error);

/* Once records have been read: names the options that had no effect on any. */
void source_choice_warn_of_unmatched(struct output *out, const struct source_choice *choice);

void source_choice_clear(struct source_choice *choice);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SourceChoice, source_choice_clear)
