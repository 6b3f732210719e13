/* The normal form of URLs, which events, grant patterns and filter values all share. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Appends a resource, or a pattern for one, in normal form. `*` stays as it is, wherever it stands.
 *
 *     HTTPS://u:p@Bücher.example:443/a/../%7Eb?q=1&x#top   https://xn--bcher-kva.example/~b?q=
 *     ABFSS://payroll@Account.example/q1#2                 abfss://payroll@account.example/q1#2
 *     API.Example:443                                      api.example:443
 *
 * Any other text is treated as by url_append_prose(). The text is UTF-8 without NUL. */
void url_append_resource(GString *out, const char *text, size_t size);

/* Appends a string with each SCHEME:// URL in it in normal form. There, white space ends a URL. */
void url_append_prose(GString *out, const char *text, size_t size);

/* Whether a URL in normal form has a scheme in which CONTAINER@ may stand before the host. */
bool url_may_name_container(const char *url);

/* url_append_resource() for a C string. The caller frees the result. */
char *url_normalise(const char *text);
