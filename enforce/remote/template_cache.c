#include "enforce/remote/template_cache.h"

#include "enforce/remote/state_folder.h"

#define TEMPLATES_FILE "templates"
#define WANTED_FILE "wanted"

enum {
    WANTED_MAX = 16
};

static json_t *read_list(const char *folder, const char *name)
{
    g_autoptr(json_t) file = state_file_read(folder, name);
    json_t *list = json_object_get(file, "list");
    return json_is_array(list) ? json_incref(list) : NULL;
}

static bool write_list(const char *folder, const char *name, json_t *list, GError **error)
{
    g_autoptr(json_t) file = json_pack("{sO}", "list", list);
    return state_file_write(folder, name, file, true, error);
}

json_t *template_cache_read(const char *folder)
{
    return read_list(folder, TEMPLATES_FILE);
}

/* Whether an answer says all that there is to know of this entry's template. */
static bool is_answered(const json_t *entry, const char *asked)
{
    const json_t *document = json_object_get(entry, "document");
    return json_is_true(json_object_get(entry, "baseline")) ||
           g_strcmp0(json_text_at(document, "name"), asked) == 0;
}

static json_t *select_entries(const json_t *list, const char *asked, bool are_answered)
{
    json_t *selected = json_array();
    for (size_t i = 0; i < json_array_size(list); i++)
        if (is_answered(json_array_get(list, i), asked) == are_answered)
            json_array_append(selected, json_array_get(list, i));
    return selected;
}

bool template_cache_update(const char *folder, const json_t *templates, const char *asked,
                           GError **error)
{
    g_autoptr(json_t) old = template_cache_read(folder);
    g_autoptr(json_t) replaced = select_entries(old, asked, true);
    g_autoptr(json_t) list = select_entries(templates, asked, true);
    if (old && json_equal(replaced, list)) {
        state_file_note_use(folder, TEMPLATES_FILE);
        return true;
    }
    g_autoptr(json_t) others = select_entries(old, asked, false);
    json_array_extend(list, others);
    return write_list(folder, TEMPLATES_FILE, list, error);
}

json_t *template_cache_wanted(const char *folder)
{
    return read_list(folder, WANTED_FILE);
}

static bool has_name(const json_t *names, const json_t *name)
{
    for (size_t i = 0; i < json_array_size(names); i++)
        if (json_equal(json_array_get(names, i), name))
            return true;
    return false;
}

void template_cache_want(const char *folder, const char *name)
{
    g_autoptr(json_t) wanted = json_string(name);
    g_autoptr(json_t) seen = template_cache_wanted(folder);
    if (!wanted || has_name(seen, wanted))
        return;
    g_autoptr(FileLock) lock = state_folder_lock(folder, NULL);
    g_autoptr(json_t) old = template_cache_wanted(folder);
    g_autoptr(json_t) names = json_pack("[O]", wanted);
    json_array_extend(names, old);
    json_array_remove(names, WANTED_MAX);
    if (lock && !has_name(old, wanted))
        (void)!write_list(folder, WANTED_FILE, names, NULL);
}
