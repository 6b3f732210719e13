#include "collector/supervision/notify.h"

#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

bool notify_manager(const char *state, GError **error)
{
    const char *path = g_getenv("NOTIFY_SOCKET");
    if (!path || !*path)
        return true;
    struct sockaddr_un address = { .sun_family = AF_UNIX };
    const size_t length = g_strlcpy(address.sun_path, path, sizeof address.sun_path);
    if (length >= sizeof address.sun_path || !strchr("/@", path[0]))
        return fail(error, ERROR_FAILED, "$NOTIFY_SOCKET is not the address of a Unix socket");
    if (path[0] == '@') /* the abstract namespace */
        address.sun_path[0] = '\0';
    const int manager = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    const socklen_t size = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + length);
    const bool sent = (manager >= 0 && sendto(manager, state, strlen(state), MSG_NOSIGNAL,
                                              (struct sockaddr *)&address, size) >= 0) ||
                      fail_errno(error, "cannot write to $NOTIFY_SOCKET");
    if (manager >= 0)
        close(manager);
    return sent;
}
