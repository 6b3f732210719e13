/* The collector's baselines, and the newest version of each template that the harnesses of an
 * outbox name, as they were last heard of. Hold the state folder's lock to change them. */
#pragma once

#include "base/error.h"
#include "base/json/json.h"

/* A new reference to a list for registry_merge(), or NULL if none is kept or it cannot be read. */
json_t *template_cache_read(const char *folder);

/* Takes the `templates` of a collector's answer to a request that named `asked`, or none. */
MUST_CHECK bool template_cache_update(const char *folder, const json_t *templates,
                                      const char *asked, GError **error);

/* Has the background sender refresh this template too. It takes the lock itself, if it must. */
void template_cache_want(const char *folder, const char *name);

/* A new reference to the list of those names. It may be NULL. */
json_t *template_cache_wanted(const char *folder);
