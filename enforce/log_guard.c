#include "enforce/log_guard.h"

#include <stdlib.h>

/* Follows the links in as much of the path as exists. */
static char *resolve(const char *path)
{
    g_autofree char *existing = g_canonicalize_filename(path, NULL);
    g_autofree char *whole = g_strdup(existing);
    for (char *end = existing + strlen(existing); end && end > existing;
         end = strrchr(existing, '/')) {
        *end = '\0';
        g_autofree char *real = realpath(existing, NULL);
        if (real)
            return g_build_filename(real, whole + (end - existing), NULL);
    }
    return g_steal_pointer(&whole);
}

static bool is_within(const char *path, const char *folder)
{
    const size_t length = strlen(folder);
    return strncmp(path, folder, length) == 0 &&
           (length == 1 || !path[length] || path[length] == '/');
}

static bool mentions(const char *text, const char *folder)
{
    for (const char *at = text; (at = strstr(at, folder)) != NULL; at++) {
        const char after = at[strlen(folder)];
        if (!g_ascii_isalnum(after) && after != '-' && after != '_' && after != '.')
            return true;
    }
    return false;
}

/* Nothing says which arguments of an unmapped tool, or which words of a command, are paths. */
static bool any_text_reaches(json_t *arguments, const char *given, const char *real)
{
    g_autoptr(GPtrArray) waiting = g_ptr_array_new();
    for (g_ptr_array_add(waiting, arguments); waiting->len > 0;) {
        json_t *value = g_ptr_array_steal_index(waiting, waiting->len - 1);
        const char *text = json_string_value(value);
        g_autofree char *path =
            text && text[0] == '/' && strlen(text) < PATH_MAX ? resolve(text) : NULL;
        if (text &&
            (mentions(text, given) || mentions(text, real) || (path && is_within(path, real))))
            return true;
        for (size_t i = 0; i < json_array_size(value); i++)
            g_ptr_array_add(waiting, json_array_get(value, i));
        for (void *at = json_object_iter(value); at; at = json_object_iter_next(value, at))
            g_ptr_array_add(waiting, json_object_iter_value(at));
    }
    return false;
}

bool call_reaches_folder(const struct tool_call *call, const char *folder)
{
    g_autofree char *given = g_canonicalize_filename(folder, NULL);
    g_autofree char *real = resolve(given);
    for (guint i = 0; i < call->targets->len; i++) {
        const struct target *target = &g_array_index(call->targets, struct target, i);
        if (!target->path)
            continue;
        if (strlen(target->path) >= PATH_MAX)
            return true;
        g_autofree char *path = resolve(target->path);
        const bool descends = target->recursive || target->effect != EFFECT_READ;
        if (is_within(path, real) || (descends && is_within(real, path)))
            return true;
    }
    g_autoptr(json_t) arguments = call->opaque ? tool_json_load(call->arguments.json, NULL) : NULL;
    return arguments && any_text_reaches(arguments, given, real);
}
