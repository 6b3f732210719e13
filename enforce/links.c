#include "enforce/links.h"

#include "policy/patterns/command_pattern.h"

#include <errno.h>
#include <sys/stat.h>

enum {
    LINKS_MAX = 40 /* as in Linux */
};

struct resolution {
    GString *done, *rest;
    unsigned links;
    size_t missing; /* the size of the start of `done` that does not exist, or 0 */
};

/* Looks at the last name of `done`. If it is a link, its target goes before `rest` instead. */
static bool follow(struct resolution *walk, size_t parent)
{
    const char *path = walk->done->str;
    if (g_str_has_prefix(path, "/proc/")) {
        const struct bytes name = text_of(path + parent + 1);
        if (text_is_one_of(name, "cwd root exe fd map_files"))
            return false;
        if (text_is_one_of(name, "self thread-self"))
            return true;
    }
    if (walk->missing > 0 && walk->missing <= parent)
        return walk->done->len < PATH_MAX;
    struct stat status;
    walk->missing = lstat(path, &status) == 0 ? 0 : walk->done->len;
    if (walk->missing > 0)
        return errno == ENOENT || errno == ENOTDIR ||
               (errno == ENAMETOOLONG && walk->done->len < PATH_MAX);
    if (!S_ISLNK(status.st_mode))
        return true;
    g_autofree char *target = g_file_read_link(path, NULL);
    if (!target || ++walk->links > LINKS_MAX)
        return false;
    g_string_truncate(walk->done, target[0] == '/' ? 0 : parent);
    g_string_prepend(walk->rest, target);
    return true;
}

char *path_resolve(const char *path)
{
    if (strlen(path) >= PATH_MAX)
        return NULL;
    g_autoptr(GString) done = g_string_new(NULL);
    g_autoptr(GString) rest = g_string_new(path);
    struct resolution walk = { .done = done, .rest = rest };
    while (rest->len > 0) {
        const size_t slashes = strspn(rest->str, "/");
        const size_t size = strcspn(rest->str + slashes, "/");
        g_autofree char *name = g_strndup(rest->str + slashes, size);
        g_string_erase(rest, 0, (gssize)(slashes + size));
        const size_t parent = done->len;
        if (g_str_equal(name, "..") && parent > 0) {
            g_string_truncate(done, (size_t)(strrchr(done->str, '/') - done->str));
        } else if (size > 0 && !g_str_equal(name, ".") && !g_str_equal(name, "..")) {
            g_string_append(g_string_append_c(done, '/'), name);
            if (!follow(&walk, parent))
                return NULL;
        }
    }
    return g_strdup(done->len > 0 ? done->str : "/");
}

char *path_resolve_normalised(const char *path)
{
    g_autofree char *normal = g_canonicalize_filename(path, "/");
    return path_resolve(normal);
}

/* Notes the first `size` bytes of a pattern's path, if they lead somewhere else. */
static void add_folder(const struct linked_folder **folders, struct text_part glob, size_t size,
                       struct arena *arena)
{
    g_autofree char *path = g_uri_unescape_segment(glob.text, glob.text + size, NULL);
    g_autofree char *real = path ? path_resolve(path) : NULL;
    if (!real)
        return;
    struct linked_folder *folder = arena_new(arena, struct linked_folder, 1);
    *folder =
        (struct linked_folder){ file_url_of(path, arena), file_url_of(real, arena), *folders };
    if (!g_str_equal(folder->named, folder->real))
        *folders = folder;
}

static void add_pattern(const struct linked_folder **folders, struct text_part glob,
                        struct arena *arena)
{
    const size_t fixed = MIN(strcspn(glob.text, "*"), glob.size);
    const char *slash = memrchr(glob.text, '/', fixed);
    add_folder(folders, glob, (size_t)(slash + 1 - glob.text), arena);
    if (fixed == glob.size)
        add_folder(folders, glob, fixed, arena);
}

static void add_entries(const struct linked_folder **folders, const struct grant *entries,
                        size_t count, const struct task_folders *variables, struct arena *arena)
{
    for (const struct grant *entry = entries; entry < entries + count; entry++)
        for (size_t i = 0; i < entry->resources.count; i++) {
            struct location pattern = entry->resources.patterns[i];
            struct pattern_buffer buffer UNZEROED;
            pattern_expand_widely(&pattern, variables, &buffer);
            if (text_part_is(pattern.scheme, "file") && pattern.host.size == 0 &&
                pattern.path.size > 0)
                add_pattern(folders, pattern.path, arena);
        }
}

const struct linked_folder *linked_folders_find(const struct ceiling *ceiling, struct arena *arena)
{
    const struct linked_folder *folders = NULL;
    const struct template *template = ceiling->template;
    if (template) {
        add_entries(&folders, template->grants, template->grant_count, ceiling->folders, arena);
        add_entries(&folders, template->deny, template->deny_count, ceiling->folders, arena);
    }
    size_t position = 0;
    while ((template = registry_next_baseline(ceiling->registry, INT64_MAX, &position)) != NULL)
        add_entries(&folders, template->deny, template->deny_count, ceiling->folders, arena);
    return folders;
}

/* The real URL as it is called through that folder, or NULL if it is not in there. */
static const char *name_through(const struct linked_folder *folder, const char *real,
                                struct arena *arena)
{
    if (!path_is_within(real, folder->real))
        return NULL;
    g_autofree char *name = g_build_path("/", folder->named, real + strlen(folder->real), NULL);
    return arena_strdup(arena, name);
}

static void add_name(GArray *names, const char *resource, enum reading reading)
{
    if (resource)
        g_array_append_vals(names, &(struct other_name){ resource, reading, NAME_OF_LINK }, 1);
}

/* A tree that the call may reach without naming it. */
static void add_guess(GArray *names, const char *resource)
{
    g_array_append_vals(names, &(struct other_name){ resource, READS_TREE, NAME_POSSIBLE }, 1);
}

static const char *add_real_names(GArray *names, const char *path, enum reading reading,
                                  const struct linked_folder *folders, struct arena *arena)
{
    const char *real = file_url_of(path, arena);
    add_name(names, real, reading);
    for (const struct linked_folder *folder = folders; folder; folder = folder->next) {
        add_name(names, name_through(folder, real, arena), reading);
        if (reading == READS_TREE && path_is_within(folder->real, real))
            add_guess(names, folder->named);
    }
    return real;
}

static const char *ambiguous_url_of(const char *path, struct arena *arena)
{
    g_autofree char *escaped = g_uri_escape_string(path, "/", true);
    g_autofree char *url = g_strconcat(ANY_FILE, escaped, NULL);
    return arena_strdup(arena, url);
}

/* A shell's rm, mv or ln acts on a link itself, and not on what it leads to. */
static char *resolve_for(const struct target *target, char *(*resolve)(const char *path))
{
    const char *name = strrchr(target->path, '/') + 1;
    const bool is_linking = target->command && effect_is_change(target->effect) &&
                            command_pattern_names(target->command, "ln");
    if (!target->command || (target->effect != EFFECT_DELETE && !is_linking) ||
        !name[strspn(name, ".")])
        return resolve(target->path);
    g_autofree char *folder = g_path_get_dirname(target->path);
    g_autofree char *real = resolve(folder);
    return real ? g_build_filename(real, name, NULL) : NULL;
}

struct reached_target target_reach(const struct target *target, const struct linked_folder *folders,
                                   GArray *names, struct arena *arena)
{
    struct reached_target reached = { .resource = target->resource };
    if (!target->path) {
        if (target->relative && target->reading)
            add_guess(names, ANY_FILE);
        else
            add_name(names, target->resource, target->reading);
        return reached;
    }
    g_autofree char *path = resolve_for(target, path_resolve);
    g_autofree char *other =
        strstr(target->path, "/..") ? resolve_for(target, path_resolve_normalised) : g_strdup(path);
    struct stat status;
    if (!path || !other) {
        add_guess(names, ANY_FILE);
        return (struct reached_target){ ambiguous_url_of(target->path, arena), .is_unknown = true };
    }
    reached.is_file = stat(path, &status) == 0 && !S_ISDIR(status.st_mode);
    const enum reading reading =
        reached.is_file ? MIN(target->reading, READS_FILE) : target->reading;
    add_name(names, target->resource, reading);
    const char *real = add_real_names(names, path, reading, folders, arena);
    if (!g_str_equal(path, other)) {
        add_real_names(names, other, target->reading, folders, arena);
        return (struct reached_target){ .resource = ambiguous_url_of(target->path, arena) };
    }
    reached.resource = real;
    reached.named = g_str_equal(reached.resource, target->resource) ? NULL : target->resource;
    return reached;
}
