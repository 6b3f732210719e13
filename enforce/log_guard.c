#include "enforce/log_guard.h"

#include "base/json/json_strict.h"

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

struct folder_search {
    const char *given, *real;
    bool found;
};

static void check_string(struct bytes content, void *context)
{
    struct folder_search *search = context;
    g_autofree char *text = g_strndup((const char *)content.at, content.size);
    g_autofree char *path = text[0] == '/' && strlen(text) < PATH_MAX ? resolve(text) : NULL;
    search->found = search->found || mentions(text, search->given) ||
                    mentions(text, search->real) || (path && is_within(path, search->real));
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
    /* Nothing says which arguments of an unmapped tool, or which words of a command, are paths. */
    struct folder_search search = { given, real, false };
    return call->opaque && json_check_strict(call->arguments.json, check_string, &search, NULL) &&
           search.found;
}
