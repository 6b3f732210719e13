#include "collector/sources/mapping/mapping_paths.h"

#include "base/text.h"
#include "collector/sources/mapping/mapping_rules.h"

static bool path_starts_at(struct bytes path, const char *name)
{
    text_skip(&path, ".");
    if (!text_skip(&path, "[\""))
        text_skip(&path, "['");
    return text_skip(&path, name) && (path.size == 0 || strchr(".[\"'", path.at[0]));
}

static bool starts_at(const char *expression, const char *name)
{
    struct bytes rest = text_of(expression);
    struct bytes path = rest;
    while (is_interpolated(expression) && rest.size > 0) {
        take_text_and_path(&rest, &path);
        if (path_starts_at(path, name))
            return true;
    }
    return path_starts_at(path, name);
}

bool mapping_reads_member(const struct mapping *mapping, const char *name)
{
    for (guint i = 0; mapping && i < mapping->rules->len; i++) {
        const GPtrArray *paths = g_array_index(mapping->rules, struct field_rule, i).paths;
        for (guint j = 0; j < paths->len; j++)
            if (starts_at(paths->pdata[j], name))
                return true;
    }
    for (guint i = 0; mapping && i < mapping->conditions->len; i++)
        if (starts_at(g_array_index(mapping->conditions, struct mapping_condition, i).path, name))
            return true;
    return false;
}
