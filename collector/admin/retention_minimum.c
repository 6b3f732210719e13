#include "collector/admin/retention_minimum.h"

#include "collector/admin/admin_records.h"
#include "collector/admin/admin_state.h"
#include "collector/served_config.h"
#include "store/db/folder.h"

#include <inttypes.h>

static bool raise_by_file(GTimeSpan *minimum, const char *path, const char *folder, GError **error)
{
    g_autoptr(Config) config = config_load(path, folder, error);
    if (config)
        *minimum = MAX(*minimum, config->retention.minimum);
    return config != NULL;
}

static bool raise_by_record(GTimeSpan *minimum, const char *folder, struct store *store,
                            GError **error)
{
    if (!store_exists(folder))
        return true;
    g_autoptr(Store) opened = store ? NULL : store_open(folder, STORE_READ, error);
    g_autoptr(json_t) recorded =
        store || opened ? admin_recorded(store ? store : opened, error) : NULL;
    const json_t *loaded = json_object_get(recorded, ITEM_SERVE);
    const GTimeSpan seconds = json_integer_value(json_object_get(loaded, "minimum_seconds"));
    if (!json_is_true(json_object_get(loaded, "in_folder")))
        *minimum = MAX(*minimum, seconds * G_TIME_SPAN_SECOND);
    return recorded != NULL;
}

bool retention_minimum(const char *folder, struct store *store, const struct config *given,
                       GTimeSpan *minimum, GError **error)
{
    g_autofree char *served = served_config_path(folder);
    g_autofree char *restored = g_build_filename(folder, RESTORED_MINIMUM_FILE, NULL);
    *minimum = given ? given->retention.minimum : 0;
    return (raise_by_file(minimum, NULL, folder, error) &&
            (!folder_has(folder, RESTORED_MINIMUM_FILE) ||
             raise_by_file(minimum, restored, folder, error)) &&
            (served && g_file_test(served, G_FILE_TEST_IS_REGULAR)
                 ? raise_by_file(minimum, served, folder, error)
                 : raise_by_record(minimum, folder, store, error))) ||
           fail_within(error, "the minimum retention is unknown: ");
}

bool retention_minimum_carry_over(const char *from, const char *copy, GTimeSpan *raised,
                                  GError **error)
{
    /* Damage must not stop a restore, and what was read before it still counts. */
    GTimeSpan before = 0, own = 0;
    (void)!retention_minimum(from, NULL, NULL, &before, NULL);
    (void)!retention_minimum(copy, NULL, NULL, &own, NULL);
    if (before <= own)
        return true;
    *raised = before;
    g_autofree char *path = g_build_filename(copy, RESTORED_MINIMUM_FILE, NULL);
    g_autofree char *text =
        g_strdup_printf("# From the log that a restore replaced. Delete this file to lift it.\n"
                        "[retention]\nminimum = %" PRId64 "s\n",
                        before / G_TIME_SPAN_SECOND);
    return file_replace(path, text, strlen(text), error);
}
