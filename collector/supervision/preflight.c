#include "collector/supervision/preflight.h"

#include "collector/server/forwarding.h"
#include "collector/server/routes.h"
#include "query/attribution/aliases.h"
#include "store/secret_patterns.h"

#include <arpa/inet.h>
#include <event2/event.h>
#include <netdb.h>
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

/* By the address that server_listen() would choose: one of IPv4, if there is any. */
static bool resolves_to_loopback(const struct addrinfo *addresses)
{
    for (const struct addrinfo *each = addresses; each; each = each->ai_next) {
        const struct sockaddr_in *four = (const void *)each->ai_addr;
        if (each->ai_family == AF_INET)
            return ntohl(four->sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
    }
    const struct sockaddr_in6 *six = (const void *)addresses->ai_addr;
    return IN6_IS_ADDR_LOOPBACK(&six->sin6_addr);
}

static bool check_address(const char *address, bool may_be_remote, GError **error)
{
    g_autofree char *url = g_strconcat("http://", address, NULL);
    g_autoptr(GUri) parts = strpbrk(address, "/@?#") ? NULL : g_uri_parse(url, 0, NULL);
    if (!parts || !*g_uri_get_host(parts) || g_uri_get_port(parts) < 0)
        return fail(error, ERROR_USAGE, "cannot listen on \"%s\": expected HOST:PORT", address);
    struct addrinfo *found = NULL;
    const int status = getaddrinfo(g_uri_get_host(parts), NULL, NULL, &found);
    if (status != 0 || !found)
        return fail(error, ERROR_FAILED, "cannot listen on %s: %s", address, gai_strerror(status));
    const bool is_allowed = may_be_remote || resolves_to_loopback(found);
    freeaddrinfo(found);
    return is_allowed ||
           fail(error, ERROR_USAGE,
                "%s is not a loopback address; configure [tls], or pass --allow-plaintext",
                address);
}

static bool check_aliases(const char *folder, GError **error)
{
    g_autoptr(Redactor) redactor = redactor_for_folder(folder, NULL, NULL, error);
    g_autoptr(Aliases) aliases = redactor ? aliases_load(folder, NULL, redactor, error) : NULL;
    return aliases != NULL;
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
           check_address(options->listen ? options->listen : config->serve.listen, may_be_remote,
                         error) &&
           tokens_check(options->folder, error) && check_aliases(options->folder, error) &&
           check_writable(options->folder, "keep a log", error) &&
           (!publish || check_writable(publish, "publish checkpoints", error));
}
