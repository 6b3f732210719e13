/* Remembers which of a template's grants match a request, since runs repeat their requests. */
#pragma once

#include "policy/template.h"

/* A list of these ends with MATCH_NO. */
struct grant_match {
    uint32_t grant; /* its place in the template */
    enum match match;
};

/* Zeroed to start. It forgets everything when it reaches a fixed size. */
struct match_cache {
    GHashTable *lists;
    GString *key;
    size_t bytes;
    struct grant_match found[TEMPLATE_LIST_MAX + 1];
};

void match_cache_clear(struct match_cache *cache);

/* `parts` are the request's. The list lasts until the next call. The template must outlive the
 * cache. */
const struct grant_match *match_cache_find(struct match_cache *cache, const struct template *of,
                                           const struct event *request,
                                           const struct request *parts);
