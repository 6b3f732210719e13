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
 * Nothing that clients read differently is given one of its meanings. Such a host or path stays as
 * it is written, and if the user info is what they differ on, all after the scheme becomes
 * AMBIGUOUS_MARKER.
 *
 * Any other text is treated as by url_append_prose(). The text is UTF-8 without NUL. */
void url_append_resource(GString *out, const char *text, size_t size);

/* Appends a string with each SCHEME:// URL in it in normal form. There, white space ends a URL. */
void url_append_prose(GString *out, const char *text, size_t size);

/* Whether a URL in normal form has a scheme in which CONTAINER@ may stand before the host. */
bool url_may_name_container(const char *url);

/* Whether a resource, as it was sent, has a path that may lead anywhere. It may hold any bytes. */
bool url_has_ambiguous_path(const char *text, size_t size);

/* Puts AMBIGUOUS_MARKER before the path of such a resource once it is redacted, so that the doubt
 * outlasts the text that shows it. A name that is no URL gets one only if it `loses_text`. */
void url_mark_ambiguous_path(GString *resource, bool loses_text);

/* url_append_resource() for a pattern, whose host means what IDNA 2008 says. The caller frees the
 * result. */
char *url_normalise(const char *text);
