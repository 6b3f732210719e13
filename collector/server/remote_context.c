#include "collector/server/remote_context.h"

#include "base/thread.h"

#include <signal.h>
#include <sys/prctl.h>
#include <unistd.h>

GVariant *remote_context_pack(const struct remote_context *remote, char *const *words)
{
    return g_variant_ref_sink(g_variant_new("(^ayms^ayt^as)", remote->folder, remote->tenant,
                                            remote->config_path ? remote->config_path : "",
                                            (guint64)remote->memory_limit, words));
}

GVariant *remote_context_receive(struct remote_context *remote, char ***words, GError **error)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    prctl(PR_SET_NAME, "aalog query");
    thread_lower_priority();
    g_autoptr(GMappedFile) input = g_mapped_file_new_from_fd(STDIN_FILENO, false, error);
    if (!input)
        return NULL;
    g_autoptr(GBytes) bytes = g_mapped_file_get_bytes(input);
    GVariant *packed =
        g_variant_ref_sink(g_variant_new_from_bytes(G_VARIANT_TYPE("(aymsaytas)"), bytes, false));
    guint64 memory_limit = 0;
    g_variant_get(packed, "(^&aym&s^&ayt^as)", &remote->folder, &remote->tenant,
                  &remote->config_path, &memory_limit, words);
    remote->config_path = remote->config_path[0] ? remote->config_path : NULL;
    remote->memory_limit = memory_limit;
    return packed;
}

char *remote_hide_paths(const struct remote_context *remote, const char *message)
{
    g_autofree char *inside = g_build_filename(remote->folder, "/", NULL);
    GString *hidden = g_string_new(message);
    g_string_replace(hidden, inside, "./", 0);
    if (g_path_is_absolute(remote->folder))
        g_string_replace(hidden, remote->folder, ".", 0);
    return g_string_free(hidden, false);
}
