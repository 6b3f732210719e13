#include "policy/patterns/task_folders.h"

#include "event/tools/tool_call.h"
#include "event/url.h"

static const struct {
    const char *spelling, *attr;
} variables[VARIABLE_COUNT] = {
    [VARIABLE_HOME] = { "${home}", HOME_ATTR },
    [VARIABLE_PROJECT] = { "${project}", PROJECT_ATTR },
};

const char *variable_spelling(enum path_variable variable)
{
    return variables[variable].spelling;
}

enum path_variable variable_of_pattern(const char *text, const char **rest)
{
    const char *path = g_str_has_prefix(text, "file://") ? text + strlen("file://") : text;
    for (enum path_variable each = VARIABLE_HOME; each < VARIABLE_COUNT; each++) {
        const size_t size = strlen(variables[each].spelling);
        if (strncmp(path, variables[each].spelling, size) == 0 &&
            (path[size] == '/' || !path[size])) {
            *rest = path + size;
            return each;
        }
    }
    return VARIABLE_NONE;
}

static struct location folder_at(const char *path, struct arena *arena)
{
    g_autofree char *url = url_normalise(file_url_of(path, arena));
    struct location folder = location_of(arena_strdup(arena, url));
    folder.path.size -= text_part_is(folder.path, "/");
    return folder;
}

const struct task_folders *task_folders_of(const struct event *start, struct arena *arena)
{
    struct task_folders *folders = NULL;
    for (enum path_variable each = VARIABLE_HOME; start && each < VARIABLE_COUNT; each++) {
        const char *path = event_attr(start, variables[each].attr);
        if (!path || path[0] != '/')
            continue;
        if (!folders)
            *(folders = arena_new(arena, struct task_folders, 1)) = (struct task_folders){ 0 };
        folders->of[each] = folder_at(path, arena);
    }
    return folders;
}

/* A run of stars in the folder's name becomes one, so that it cannot match a slash. */
static bool put_folder(struct location *pattern, struct text_part folder,
                       struct pattern_buffer *buffer)
{
    if (folder.size + pattern->path.size > GLOB_MAX_BYTES)
        return false;
    size_t size = 0;
    for (size_t i = 0; i < folder.size; i++)
        if (folder.text[i] != '*' || i == 0 || folder.text[i - 1] != '*')
            buffer->path[size++] = folder.text[i];
    memcpy(buffer->path + size, pattern->path.text, pattern->path.size);
    size += pattern->path.size;
    buffer->path[size] = '\0';
    pattern->path = (struct text_part){ buffer->path, size, folder.has_marker };
    pattern->variable = VARIABLE_NONE;
    return true;
}

static bool expand(struct location *pattern, const struct task_folders *folders,
                   struct pattern_buffer *buffer)
{
    const struct location *folder = folders ? &folders->of[pattern->variable] : NULL;
    if (!folder || !folder->path.text || !put_folder(pattern, folder->path, buffer))
        return false;
    pattern->has_unusual_path |= folder->has_unusual_path;
    return true;
}

bool pattern_expand(struct location *pattern, const struct task_folders *folders,
                    const struct location *resource, struct pattern_buffer *buffer)
{
    if (!pattern->variable)
        return true;
    /* A star in the folder's name matches only a star. */
    const struct text_part folder =
        folders ? folders->of[pattern->variable].path : (struct text_part){ 0 };
    if (folder.size > 0 && memchr(folder.text, '*', folder.size) &&
        (resource->path.size < folder.size ||
         memcmp(resource->path.text, folder.text, folder.size) != 0 ||
         (resource->path.size > folder.size && resource->path.text[folder.size] != '/')))
        return false;
    /* ${home}/a is a local path, whether or not a record makes a URL of it. */
    if (!pattern->scheme.text && text_part_is(resource->scheme, "file"))
        pattern_make_file_url(pattern);
    return expand(pattern, folders, buffer);
}

void pattern_expand_widely(struct location *pattern, const struct task_folders *folders,
                           struct pattern_buffer *buffer)
{
    if (!pattern->variable || expand(pattern, folders, buffer))
        return;
    const int size = g_snprintf(buffer->path, sizeof buffer->path, "/**%.*s",
                                (int)pattern->path.size, pattern->path.text);
    pattern->path = (struct text_part){ buffer->path, MIN((size_t)size, GLOB_MAX_BYTES), false };
    pattern->variable = VARIABLE_NONE;
    pattern->has_optional_folders = true;
}
