#include "enforce/log_guard.h"

#include "base/json/json_strict.h"
#include "enforce/links.h"
#include "event/shell/programs/program.h"
#include "policy/patterns/shell_glob.h"

#include <fnmatch.h>
#include <limits.h>

enum {
    GLOB_GROUPS_MAX = 3,
    GLOB_COMMAS_MAX = 24
};

/* Programs differ on whether a link is followed before the .. after it, so both ways count. */
static bool leads_to(const char *path, const char *folder, bool descends)
{
    char *(*const resolvers[])(const char *) = { path_resolve, path_resolve_normalised };
    for (size_t i = 0; i < G_N_ELEMENTS(resolvers); i++) {
        g_autofree char *real = resolvers[i](path);
        if (real && (path_is_within(real, folder) || (descends && path_is_within(folder, real))))
            return true;
    }
    return false;
}

/* Only the server knows where such a path starts. So this tries the home folder for ~, and looks
 * for the folder's name before that of something in it. */
static bool relative_path_reaches(const char *path, const char *folder, bool descends)
{
    if (path[0] == '~') {
        g_autofree char *from_home = g_build_filename(g_get_home_dir(), path + 1, NULL);
        if (leads_to(from_home, folder, descends))
            return true;
    }
    g_autofree char *normal = g_canonicalize_filename(path, "/");
    g_autofree char *name = g_strconcat(strrchr(folder, '/'), "/", NULL);
    for (const char *at = normal; (at = strstr(at, name)) != NULL; at++) {
        g_autofree char *inside = g_build_filename(folder, at + strlen(name), NULL);
        if (g_file_test(inside, G_FILE_TEST_EXISTS))
            return true;
    }
    return false;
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
    search->found =
        search->found || mentions(text, search->given) || mentions(text, search->real) ||
        (text[0] == '/' && leads_to(text, search->real, false)) ||
        (text[0] && strlen(text) < PATH_MAX && relative_path_reaches(text, search->real, false));
}

/* Whether a shell's glob could name the folder or what is in it, or with `descends` one above. */
static bool shell_glob_reaches(const char *glob, const char *folder, bool descends)
{
    g_autofree char *real = strchr(glob, '*') ? path_resolve(glob) : NULL;
    g_autofree char *inside = g_strconcat(folder, "/**", NULL);
    const struct location pattern = { .path = text_part_of(inside) };
    return real && shell_glob_may_match(text_part_of(real), &pattern, descends);
}

static bool target_reaches(const struct target *target, const char *folder, bool descends)
{
    if (target->path)
        return strlen(target->path) >= PATH_MAX || leads_to(target->path, folder, descends) ||
               (target->command && shell_glob_reaches(target->path, folder, descends));
    if (!target->resource || !target->resource[0])
        return false;
    if (target->relative)
        return strlen(target->resource) >= PATH_MAX ||
               relative_path_reaches(target->resource, folder, descends);
    /* An operator may have mapped a path as a plain resource. */
    return target->resource[0] == '/' && leads_to(target->resource, folder, false);
}

/* As fnmatch() takes it with FNM_EXTMATCH, where {a,b} is @(a|b). That takes exponential time, so
 * after too many choices anything may follow. */
static char *extended_glob(const char *path)
{
    g_autofree char *normal = g_canonicalize_filename(path, "/");
    GString *glob = g_string_new(g_strdelimit(normal, "(|)", '?'));
    const size_t plain = strcspn(glob->str, "{");
    const guint groups = g_string_replace(glob, "{", "@(", 0);
    g_string_replace(glob, "}", ")", 0);
    if (groups > GLOB_GROUPS_MAX ||
        (groups > 0 && g_string_replace(glob, ",", "|", 0) > GLOB_COMMAS_MAX))
        g_string_append(g_string_truncate(glob, plain), "**");
    return g_string_free(glob, false);
}

/* Whether the path, taken as a glob, matches a file in the folder. */
static bool glob_reaches(const char *path, const char *folder)
{
    g_autoptr(GDir) files = strpbrk(path, "*?[{") ? g_dir_open(folder, 0, NULL) : NULL;
    if (!files)
        return false;
    g_autofree char *glob = extended_glob(path);
    const int flags = FNM_EXTMATCH | (strstr(glob, "**") ? 0 : FNM_PATHNAME | FNM_PERIOD);
    for (const char *name = NULL; (name = g_dir_read_name(files)) != NULL;) {
        g_autofree char *file = g_build_filename(folder, name, NULL);
        if (fnmatch(glob, file, flags) == 0)
            return true;
    }
    return false;
}

/* A link of /proc could lead anywhere, and a target with one is never granted. */
static bool mention_reaches(const struct target *mention, const char *folder)
{
    if (!mention->path)
        return false;
    g_autofree char *real = path_resolve(mention->path);
    g_autofree char *name = g_path_get_basename(folder);
    return leads_to(mention->path, folder, false) || glob_reaches(mention->path, folder) ||
           (!real && mentions(mention->path, name));
}

const char *call_reaches_folder(const struct tool_call *call, const char *folder)
{
    g_autofree char *given = g_canonicalize_filename(folder, NULL);
    g_autofree char *real = path_resolve(given);
    if (!real)
        return folder;
    for (guint i = 0; i < call->targets->len; i++) {
        const struct target *target = &g_array_index(call->targets, struct target, i);
        if (target_reaches(target, real,
                           target->reading == READS_TREE || target->effect != EFFECT_READ))
            return target->resource;
    }
    for (guint i = 0; i < call->mentions->len; i++) {
        const struct target *mention = &g_array_index(call->mentions, struct target, i);
        if (mention_reaches(mention, real))
            return mention->resource;
    }
    /* Nothing says which arguments of an unmapped tool, or which words of a command, are paths. */
    struct folder_search search = { given, real, false };
    const bool is_named = call->opaque &&
                          json_check_strict(call->arguments.json, check_string, &search, NULL) &&
                          search.found;
    return is_named ? folder : NULL;
}

const char *call_may_change(const struct tool_call *call, const char *file)
{
    g_autofree char *given = g_canonicalize_filename(file, NULL);
    g_autofree char *real = path_resolve(given);
    for (guint i = 0; real && i < call->targets->len; i++) {
        const struct target *target = &g_array_index(call->targets, struct target, i);
        if (effect_is_change(target->effect) &&
            target_reaches(target, real, !target_makes_folder(target)))
            return target->resource;
    }
    for (guint i = 0; real && i < call->mentions->len; i++) {
        const struct target *mention = &g_array_index(call->mentions, struct target, i);
        if (target_reaches(mention, real, false))
            return mention->resource;
    }
    return NULL;
}

const char *call_changes_log(const struct tool_call *call)
{
    for (guint i = 0; i < call->targets->len; i++) {
        const char *command = g_array_index(call->targets, struct target, i).command;
        if (command && command_changes_log(command))
            return command;
    }
    return NULL;
}
