#include "enforce/links.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    LINKS_MAX = 40 /* as in Linux */
};

bool path_is_within(const char *path, const char *folder)
{
    const size_t length = strlen(folder);
    return strncmp(path, folder, length) == 0 &&
           (folder[length - 1] == '/' || !path[length] || path[length] == '/');
}

/* Only root can make or replace such a link, and we are not root. */
static bool is_roots_link(const char *path, const struct stat *link)
{
    g_autofree char *folder = g_path_get_dirname(path);
    return link->st_uid == 0 && geteuid() != 0 && access(folder, W_OK) != 0;
}

struct resolution {
    GString *done, *rest;
    unsigned links;
    int64_t newest_link; /* when the newest of those that our account could have made was made */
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
    struct stat status;
    if (lstat(path, &status) != 0)
        return errno == ENOENT || errno == ENOTDIR ||
               (errno == ENAMETOOLONG && walk->done->len < PATH_MAX);
    if (!S_ISLNK(status.st_mode))
        return true;
    g_autofree char *target = g_file_read_link(path, NULL);
    if (!target || ++walk->links > LINKS_MAX)
        return false;
    const int64_t made = status.st_ctim.tv_sec * G_USEC_PER_SEC + status.st_ctim.tv_nsec / 1000;
    if (!is_roots_link(path, &status))
        walk->newest_link = MAX(walk->newest_link, made);
    g_string_truncate(walk->done, target[0] == '/' ? 0 : parent);
    g_string_prepend(walk->rest, target);
    return true;
}

static char *resolve(const char *path, int64_t *newest_link)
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
    *newest_link = walk.newest_link;
    return g_strdup(done->len > 0 ? done->str : "/");
}

char *path_resolve(const char *path)
{
    int64_t newest_link = 0;
    return resolve(path, &newest_link);
}

char *path_resolve_normalised(const char *path)
{
    g_autofree char *normal = g_canonicalize_filename(path, "/");
    return path_resolve(normal);
}

/* The first `size` bytes of a pattern's path, and where they lead. */
static void add_folder(GArray *folders, struct text_part glob, size_t size, int64_t trusted_until,
                       struct arena *arena)
{
    g_autofree char *path = g_uri_unescape_segment(glob.text, glob.text + size, NULL);
    int64_t newest_link = 0;
    g_autofree char *real = path ? resolve(path, &newest_link) : NULL;
    if (!real)
        return;
    const struct linked_folder folder = { file_url_of(path, arena), file_url_of(real, arena),
                                          .is_trusted = newest_link <= trusted_until };
    g_array_append_val(folders, folder);
}

/* A link inside a granted folder is among what the agent works on, whatever its age. */
static bool leaves_granted_folder(const struct linked_folder *inner, const GArray *folders)
{
    for (guint i = 0; i < folders->len; i++) {
        const struct linked_folder *outer = &g_array_index(folders, struct linked_folder, i);
        if (path_is_within(inner->named, outer->named) && !path_is_within(inner->real, outer->real))
            return true;
    }
    return false;
}

static void add_pattern(GArray *folders, GArray *others, struct text_part glob,
                        int64_t trusted_until, struct arena *arena)
{
    const size_t fixed = MIN(strcspn(glob.text, "*"), glob.size);
    const char *slash = memrchr(glob.text, '/', fixed);
    add_folder(fixed < glob.size ? folders : others, glob, (size_t)(slash + 1 - glob.text),
               trusted_until, arena);
    if (fixed == glob.size)
        add_folder(others, glob, fixed, INT64_MIN, arena);
}

const struct linked_folder *linked_folders_find(const struct template *template,
                                                int64_t trusted_until, struct arena *arena)
{
    g_autoptr(GArray) granted = g_array_new(false, false, sizeof(struct linked_folder));
    g_autoptr(GArray) all = g_array_new(false, false, sizeof(struct linked_folder));
    for (size_t g = 0; template && g < template->grant_count; g++) {
        const struct pattern_list *list = &template->grants[g].resources;
        for (size_t i = 0; i < list->count; i++)
            if (text_part_is(list->patterns[i].scheme, "file") && list->patterns[i].host.size == 0)
                add_pattern(granted, all, list->patterns[i].path, trusted_until, arena);
    }
    g_array_append_vals(all, granted->data, granted->len);
    struct linked_folder *linked = NULL;
    for (guint i = 0; i < all->len; i++) {
        struct linked_folder folder = g_array_index(all, struct linked_folder, i);
        if (g_str_equal(folder.named, folder.real))
            continue;
        folder.is_trusted = folder.is_trusted && !leaves_granted_folder(&folder, granted);
        folder.next = linked;
        linked = arena_new(arena, struct linked_folder, 1);
        *linked = folder;
    }
    return linked;
}

static bool any_grant_covers(const struct template *template, struct request request,
                             const char *resource)
{
    request.resource = location_of(resource);
    for (size_t i = 0; i < template->grant_count; i++)
        if (grant_covers(&template->grants[i], &request) == MATCH_YES)
            return true;
    return false;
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
        g_array_append_vals(names, &(struct other_name){ resource, reading }, 1);
}

static const char *add_real_names(GArray *names, const char *path, enum reading reading,
                                  const struct linked_folder *folders, struct arena *arena)
{
    const char *real = file_url_of(path, arena);
    add_name(names, real, reading);
    for (const struct linked_folder *folder = folders; folder; folder = folder->next) {
        add_name(names, name_through(folder, real, arena), reading);
        if (reading == READS_TREE && path_is_within(folder->real, real))
            add_name(names, folder->named, reading);
    }
    return real;
}

/* A search that names a link among its folders goes there, and not below its own. */
static char *resolve_target(const struct target *target)
{
    g_autofree char *real = path_resolve(target->path);
    if (!real || !target->start)
        return g_steal_pointer(&real);
    g_autofree char *start = g_build_filename(real, target->start, NULL);
    g_autofree char *real_start = path_resolve(start);
    return real_start && path_is_within(real_start, real) ? g_steal_pointer(&real)
                                                          : g_steal_pointer(&real_start);
}

static const char *ambiguous_url_of(const char *path, struct arena *arena)
{
    g_autofree char *escaped = g_uri_escape_string(path, "/", true);
    g_autofree char *url = g_strconcat(ANY_FILE, escaped, NULL);
    return arena_strdup(arena, url);
}

struct reached_target target_reach(const struct target *target, struct request request,
                                   const struct template *template,
                                   const struct linked_folder *folders, GArray *names,
                                   struct arena *arena)
{
    struct reached_target reached = { .resource = target->resource };
    if (!target->path) {
        if (target->relative && target->reading)
            add_name(names, ANY_FILE, READS_TREE);
        else
            add_name(names, target->resource, target->reading);
        return reached;
    }
    g_autofree char *path = resolve_target(target);
    g_autofree char *other =
        strstr(target->path, "/..") ? path_resolve_normalised(target->path) : g_strdup(path);
    struct stat status;
    if (!path || !other) {
        add_name(names, ANY_FILE, READS_TREE);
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
    request.is_file = reached.is_file;
    for (const struct linked_folder *folder = folders; folder; folder = folder->next) {
        const char *name = folder->is_trusted ? name_through(folder, real, arena) : NULL;
        if (name && !any_grant_covers(template, request, reached.resource) &&
            any_grant_covers(template, request, name))
            reached.resource = name;
    }
    reached.real = reached.resource == real ? NULL : real;
    reached.named = g_str_equal(reached.resource, target->resource) ? NULL : target->resource;
    return reached;
}
