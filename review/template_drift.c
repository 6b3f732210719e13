#include "review/template_drift.h"

#include "base/hash_table.h"
#include "query/registry.h"
#include "review/template_reader.h"

#include <inttypes.h>

struct check {
    const struct registry *registry;
    struct redactor *redactor;
    GHashTable *files; /* the newest `struct checked_file` of each name */
    struct drift_check *caller;
};

struct checked_file {
    char *path;
    int64_t version;
};

static void checked_file_free(gpointer data)
{
    struct checked_file *file = data;
    g_free(file->path);
    g_free(file);
}

G_GNUC_PRINTF(5, 6)
static void report(struct check *check, const char *drift, const char *name, const char *path,
                   const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    check->caller->drifts++;
    check->caller->visit(&(struct drift){ drift, name, path, message }, check->caller->context);
}

static void check_content(struct check *check, const char *path, const struct template *content)
{
    const char *name = content->name;
    const struct template *registered = registry_find(check->registry, name, content->version);
    if (!registered)
        report(check, "unregistered", name, path, "%s: version %" PRId64 " of %s is not in the log",
               path, content->version, name);
    else if (!json_equal(registered->document, content->document))
        report(check, "edited", name, path,
               "%s: differs from version %" PRId64 " in the log; give it a new version", path,
               content->version);
    const struct checked_file *known = g_hash_table_lookup(check->files, name);
    if (known && known->version >= content->version)
        return;
    const struct checked_file file = { g_strdup(path), content->version };
    g_hash_table_insert(check->files, g_strdup(name), g_memdup2(&file, sizeof file));
}

static bool check_file(struct check *check, const char *path, GError **error)
{
    g_autoptr(GError) problem = NULL;
    g_autoptr(Template) content = template_read_file(path, check->redactor, &problem);
    g_prefix_error(&problem, "%s: ", path);
    check->caller->files++;
    if (content)
        check_content(check, path, content);
    else if (error_is(problem, ERROR_INPUT))
        report(check, "invalid", NULL, path, "%s", problem->message);
    else
        return fail(error, ERROR_FAILED, "%s", problem->message);
    return true;
}

/* Leaves out hidden entries, and follows no link to a folder. */
static bool check_folder(struct check *check, const char *folder, GError **error)
{
    g_autoptr(GDir) listing = g_dir_open(folder, 0, error);
    if (!listing)
        return false;
    g_autoptr(GHashTable) found = string_map_new(g_free, NULL);
    for (const char *name = NULL; (name = g_dir_read_name(listing)) != NULL;)
        if (name[0] != '.')
            g_hash_table_add(found, g_build_filename(folder, name, NULL));
    g_autoptr(GPtrArray) paths = string_map_sorted_keys(found);
    bool fine = true;
    for (guint i = 0; fine && i < paths->len; i++) {
        const char *path = paths->pdata[i];
        if (g_file_test(path, G_FILE_TEST_IS_DIR))
            fine = g_file_test(path, G_FILE_TEST_IS_SYMLINK) || check_folder(check, path, error);
        else if (g_str_has_suffix(path, ".json"))
            fine = check_file(check, path, error);
    }
    return fine;
}

static void check_registered(struct check *check, const char *name)
{
    const GPtrArray *versions = registry_versions(check->registry, name, NULL);
    const struct template *newest = versions->pdata[versions->len - 1];
    const struct checked_file *file = g_hash_table_lookup(check->files, name);
    if (!file)
        report(check, "missing", name, NULL, "%s is registered, but no valid file has it", name);
    else if (file->version < newest->version)
        report(check, "behind", name, file->path,
               "%s: has version %" PRId64 ", but the log has version %" PRId64, file->path,
               file->version, newest->version);
}

bool drift_check_run(struct drift_check *caller, const struct log_reader *log, const char *folder,
                     GError **error)
{
    g_autoptr(Registry) registry = registry_load(log->source, error);
    g_autoptr(GHashTable) files = string_map_new(g_free, checked_file_free);
    struct check check = { registry, log->redactor, files, caller };
    if (!registry || !check_folder(&check, folder, error))
        return false;
    g_autoptr(GPtrArray) names = registry_names(registry);
    for (guint i = 0; i < names->len; i++)
        check_registered(&check, names->pdata[i]);
    return true;
}
