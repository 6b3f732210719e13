/* --format and the flags that map a format's fields, for the commands that read sources. */
#pragma once

#include "cli/args.h"
#include "collector/sources/format.h"
#include "collector/sources/mapping.h"

extern const struct flag source_flags[];

/* For struct intake_options. A zeroed one may be cleared. */
typedef struct source_choice {
    const struct source_format *format;
    struct mapping *mapping;
} SourceChoice;

/* Fails with ERROR_USAGE. Clear the choice either way. */
MUST_CHECK bool source_choice_parse(const struct args *args, struct source_choice *choice,
                                    GError **error);
void source_choice_clear(struct source_choice *choice);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SourceChoice, source_choice_clear)
