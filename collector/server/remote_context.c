#include "collector/server/remote_context.h"

char *remote_hide_paths(const struct remote_context *remote, const char *message)
{
    g_autofree char *folder = g_build_filename(store_folder(remote->store), "/", NULL);
    GString *hidden = g_string_new(message);
    g_string_replace(hidden, folder, "./", 0);
    return g_string_free(hidden, false);
}
