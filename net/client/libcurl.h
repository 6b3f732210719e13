/* libcurl, loaded on first use. It pulls in some twenty other libraries, and loading them would
 * take a fifth of the run time of a query or a hook, which use no network. */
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
