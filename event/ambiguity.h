/* Where common clients and servers read one URL or path as different places. None of these texts
 * need end in NUL. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Stands in a stored name where it stops being certain:
 *
 *     https://[ambiguous]                        not even the host is known
 *     https://a.example/[ambiguous]/r/..%2Fx     somewhere on that host; the rest is as written */
#define AMBIGUOUS_MARKER "[ambiguous]"

/* Whether browsers, and the libraries that follow them, have lenient rules for this scheme. */
bool scheme_is_web(const char *scheme, size_t size);

/* Whether a text without SCHEME:// is still a URL to some clients, as http:a.example and
 * //a.example are. */
bool text_may_be_url(const char *text);

/* Whether some clients would end the authority inside this user info, which runs to the last @. */
bool user_info_is_ambiguous(const char *text, size_t size, bool is_web);

/* Whether a host in normal form is anything but an ASCII name, or an IP address in the one spelling
 * that all agree on. */
bool host_is_ambiguous(const char *host, size_t size);

/* Whether readers differ on where the path's dot segments lead. Some see one in %2e%2e, ..%2F, ..\
 * or ..;x, and some count the segments before one otherwise. Unless `resolves_dots`, any .. is in
 * doubt. */
bool path_is_ambiguous(const char *path, size_t size, bool resolves_dots);

/* A quick test that most texts fail, and that holds for any text with an ambiguous path in it. */
bool path_may_be_ambiguous(const char *path, size_t size);
