/* libcurl, loaded on first use. It brings some twenty other libraries, and loading them would be a
 * fifth of the time of a look-up or a hook, which speak to nobody. */
#pragma once

#include "base/error.h"

#include <curl/curl.h>

#define LIBCURL_FUNCTIONS(X) \
    X(easy_cleanup)          \
    X(easy_getinfo)          \
    X(easy_header)           \
    X(easy_init)             \
    X(easy_perform)          \
    X(easy_recv)             \
    X(easy_send)             \
    X(easy_setopt)           \
    X(easy_strerror)         \
    X(slist_append)          \
    X(slist_free_all)        \
    X(version_info)

/* `libcurl.easy_init` is curl_easy_init, once libcurl_load() has succeeded. */
extern struct libcurl {
// NOLINTNEXTLINE(bugprone-macro-parentheses): it is the name of a member
#define X(name) __typeof__(curl_##name) *name;
    LIBCURL_FUNCTIONS(X)
#undef X
} libcurl;

/* Any thread may call, any number of times. */
MUST_CHECK bool libcurl_load(GError **error);
