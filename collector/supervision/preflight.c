#include "collector/supervision/preflight.h"

#include "collector/server/forwarding.h"
#include "collector/server/routes.h"
#include "query/attribution/aliases.h"
#include "store/digest_key.h"
#include "store/proof/keys.h"
#include "store/secret_patterns.h"

#include <event2/event.h>
#include <unistd.h>

static bool check_tls(const struct config *config, GError **error)
{
    struct event_base *loop = event_base_new();
    if (!loop)
        return fail_errno(error, "cannot start the event loop");
    struct server *server = server_new(loop, &routes_handler, NULL);
    const bool usable = server_configure(server, &config->limits,
                                         config->tls.certificate ? &config->tls : NULL, error);
    server_free(server);
    event_base_free(loop);
    return usable;
}

static bool check_aliases(const char *folder, GError **error)
{
    g_autoptr(Redactor) redactor = redactor_for_folder(folder, NULL, NULL, error);
    g_autoptr(Aliases) aliases = redactor ? aliases_load(folder, NULL, redactor, error) : NULL;
    return aliases != NULL;
}

/* A log that does not exist yet gets its keys when it is made. */
static bool check_log(const char *folder, GError **error)
{
    if (!store_exists(folder))
        return true;
    g_autoptr(Store) store = store_open(folder, STORE_READ, error);
    g_autoptr(Snapshot) snapshot = store ? snapshot_new(store, error) : NULL;
    if (!snapshot || !store_check_digest_key(store, error))
        return false;
    g_autoptr(Signer) signer =
        signer_load(folder, snapshot_origin(snapshot), snapshot_verifier_key(snapshot), error);
    return signer != NULL;
}

/* A folder that is missing would be made, so its nearest ancestor decides. */
static bool check_writable(const char *folder, const char *purpose, GError **error)
{
    g_autofree char *path = g_canonicalize_filename(folder, NULL);
    while (!g_file_test(path, G_FILE_TEST_EXISTS)) {
        g_autofree char *child = path;
        path = g_path_get_dirname(child);
    }
    g_autofree char *inside = g_build_filename(path, ".", NULL);
    return access(inside, W_OK | X_OK) == 0 ||
           fail_errno(error, "cannot %s in %s", purpose, folder);
}

bool preflight_check(const struct service_options *options, GError **error)
{
    g_autoptr(Settings) settings =
        settings_load(options->config_path, options->folder, options->tools, error);
    if (!settings)
        return false;
    const struct config *config = settings->config;
    const char *publish = config->checkpoint.publish;
    const bool may_be_remote =
        config->tls.certificate || options->allow_plaintext || config->serve.allow_plaintext;
    return forwarding_check(config, error) && check_tls(config, error) &&
           server_check_address(options->listen ? options->listen : config->serve.listen,
                                may_be_remote, error) &&
           tokens_check(options->folder, error) && check_aliases(options->folder, error) &&
           check_writable(options->folder, "keep a log", error) &&
           check_log(options->folder, error) &&
           (!publish || check_writable(publish, "publish checkpoints", error));
}
