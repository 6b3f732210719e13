/* What a mapping holds, for the file that builds it and the file that applies it. */
#pragma once

#include "base/text.h"
#include "collector/sources/mapping/mapping.h"

#include <stdatomic.h>

struct translation {
    const char *from; /* NULL for any other value */
    const char *to;
};

/* All that the options say of one field or attr. */
struct field_rule {
    const char *name; /* as typed */
    enum field_id field;
    const char *attr; /* its name, where the field is FIELD_ATTRS */
    bool is_payload;
    bool is_arguments; /* not a field: where --tools finds a call's arguments */
    GPtrArray *paths;  /* each a path, or a string with ${PATH} in it */
    GPtrArray *constants;
    GArray *translations;
    GRegex *extract;
    atomic_bool matched;
};

/* A record is read only if its value at `path` matches one of `patterns`. */
struct mapping_condition {
    const char *path;
    GPtrArray *patterns; /* of GPatternSpec */
    atomic_bool matched;
};

struct mapping {
    struct arena texts;
    GArray *rules;
    GArray *conditions;
    const char *logformat;
    const struct tool_map *tools;
    atomic_bool *tools_used;
};

/* NULL if the options say nothing of this field, or there is no mapping. */
struct field_rule *mapping_rule(const struct mapping *mapping, const char *name);

static inline bool is_interpolated(const char *path)
{
    return strstr(path, "${") != NULL;
}

/* Takes the text before the next ${PATH}, and that path, which is empty if there is none. */
static inline struct bytes take_text_and_path(struct bytes *pattern, struct bytes *path)
{
    const struct bytes text = text_take_until(pattern, "${");
    *path = text_take_until(pattern, "}");
    return text;
}
