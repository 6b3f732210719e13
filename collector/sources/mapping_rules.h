/* What a mapping holds, for the file that builds it and the file that applies it. */
#pragma once

#include "collector/sources/mapping.h"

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
    GPtrArray *paths;
    GPtrArray *constants;
    GArray *translations;
    GRegex *extract;
};

/* A record is read only if its value at `path` matches one of `patterns`. */
struct condition {
    const char *path;
    GPtrArray *patterns; /* of GPatternSpec */
};

struct mapping {
    struct arena texts;
    GArray *rules;
    GArray *conditions;
    const char *logformat;
};
