#include "review/proposed_files.h"

#include "base/hash_table.h"

#include <glib/gstdio.h>

enum {
    STEM_MAX = 100
};

struct template_file {
    char *path;
    struct template *content;
};

static void template_file_free(gpointer data)
{
    struct template_file *file = data;
    g_free(file->path);
    template_free(file->content);
    g_free(file);
}

/* NULL for anything but a template. */
static struct template *read_template(const char *path)
{
    GStatBuf status;
    g_autofree char *text = NULL;
    gsize size = 0;
    if (g_stat(path, &status) != 0 || !S_ISREG(status.st_mode) ||
        status.st_size > TEMPLATE_MAX_BYTES || !g_file_get_contents(path, &text, &size, NULL))
        return NULL;
    g_autoptr(GError) ignored = NULL;
    return template_parse(text, size, NULL, &ignored);
}

/* By template name, the `struct template_file` with its highest version. */
static GHashTable *scan_folder(const char *folder, GError **error)
{
    g_autoptr(GDir) listing = g_dir_open(folder, 0, error);
    if (!listing)
        return NULL;
    GHashTable *files = string_map_new(NULL, template_file_free);
    for (const char *name; (name = g_dir_read_name(listing)) != NULL;) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        g_autoptr(Template) content = g_str_has_suffix(name, ".json") ? read_template(path) : NULL;
        const struct template_file *other =
            content ? g_hash_table_lookup(files, content->name) : NULL;
        if (!content || (other && other->content->version >= content->version))
            continue;
        const struct template_file file = { g_steal_pointer(&path), g_steal_pointer(&content) };
        g_hash_table_replace(files, (char *)file.content->name, g_memdup2(&file, sizeof file));
    }
    return files;
}

/* Named after the template as far as that is safe, and not yet taken. */
static char *new_path(const char *folder, const char *template)
{
    g_autofree char *stem = g_strndup(template, STEM_MAX);
    g_strcanon(stem, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "._-", '_');
    if (!g_ascii_isalnum(stem[0]))
        stem[0] = '_';
    for (unsigned attempt = 1;; attempt++) {
        g_autofree char *name = attempt == 1 ? g_strdup_printf("%s.json", stem)
                                             : g_strdup_printf("%s-%u.json", stem, attempt);
        g_autofree char *path = g_build_filename(folder, name, NULL);
        GStatBuf status;
        if (g_lstat(path, &status) != 0)
            return g_steal_pointer(&path);
    }
}

/* The entry of `models` with the same id, else the one at the same position. */
static json_t *counterpart(const json_t *models, const json_t *entry, size_t position)
{
    for (size_t i = 0; i < json_array_size(models); i++)
        if (json_equal(json_object_get(json_array_get(models, i), "id"),
                       json_object_get(entry, "id")))
            return json_array_get(models, i);
    return json_array_get(models, position);
}

/* A copy with the keys in the model's order, and others in the order that the manual uses. The log
 * keeps them sorted. A template's schema bounds the depth. */
static json_t *ordered_like(json_t *value, json_t *model)
{
    static const char *const usual[] = { "name",        "version",   "owner",    "purpose",
                                         "max_seconds", "grants",    "eligible", "ratchet",
                                         "id",          "operation", "effects",  "resources",
                                         "recipients",  "when" };
    if (json_is_array(value)) {
        json_t *list = json_array();
        for (size_t i = 0; i < json_array_size(value); i++) {
            json_t *entry = json_array_get(value, i);
            json_array_append_new(list, ordered_like(entry, counterpart(model, entry, i)));
        }
        return list;
    }
    if (!json_is_object(value))
        return json_incref(value);
    /* A key keeps the place where it was first set. */
    json_t *object = json_object();
    const char *key = NULL;
    json_t *member = NULL;
    json_object_foreach(model, key, member)
        json_object_set(object, key, json_object_get(value, key));
    for (size_t i = 0; i < G_N_ELEMENTS(usual); i++)
        json_object_set(object, usual[i], json_object_get(value, usual[i]));
    json_object_foreach(value, key, member)
        json_object_set_new(object, key, ordered_like(member, json_object_get(model, key)));
    return object;
}

static bool check_replaceable(const struct template_file *file, const json_t *proposed,
                              const struct registry *registry, GError **error)
{
    const struct template *content = file->content;
    const struct template *known = registry_find(registry, content->name, content->version);
    return json_equal(content->document, proposed) ||
           (known && json_equal(content->document, known->document)) ||
           fail(error, ERROR_INPUT,
                "%s has changes that are not registered, so no file was written; add or discard "
                "them first",
                file->path);
}

static bool write_file(json_t *proposed, const struct template_file *file, const char *folder,
                       GPtrArray *written, GError **error)
{
    g_autofree char *path =
        file ? g_strdup(file->path) : new_path(folder, json_text_at(proposed, "name"));
    g_autoptr(json_t) ordered = ordered_like(proposed, file ? file->content->document : NULL);
    g_autofree char *json = json_dumps(ordered, JSON_INDENT(2));
    g_autofree char *text = g_strconcat(json, "\n", NULL);
    if (!g_file_set_contents(path, text, -1, error))
        return false;
    g_ptr_array_add(written, g_steal_pointer(&path));
    return true;
}

bool proposed_files_write(const json_t *results, const struct registry *registry,
                          const char *folder, GPtrArray *written, GError **error)
{
    if (g_mkdir_with_parents(folder, 0777) != 0)
        return fail_errno(error, "cannot create %s", folder);
    g_autoptr(GHashTable) files = scan_folder(folder, error);
    if (!files)
        return false;
    g_autoptr(GPtrArray) drafts = g_ptr_array_new();
    for (size_t i = 0; i < json_array_size(results); i++) {
        json_t *proposed = json_object_get(json_array_get(results, i), "proposed_template");
        if (!proposed)
            continue;
        const struct template_file *file =
            g_hash_table_lookup(files, json_text_at(proposed, "name"));
        if (file && !check_replaceable(file, proposed, registry, error))
            return false;
        g_ptr_array_add(drafts, proposed);
    }
    for (guint i = 0; i < drafts->len; i++)
        if (!write_file(drafts->pdata[i],
                        g_hash_table_lookup(files, json_text_at(drafts->pdata[i], "name")), folder,
                        written, error))
            return false;

    return true;
}
