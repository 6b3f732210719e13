/* What a new token may be asked to allow. */
#pragma once

#include "base/error.h"
#include "base/json/json.h"

/* As typed. Lists end in NULL, and `tenant` and `principal` may be NULL. */
struct token_request {
    const char *name;
    bool reads;
    const char *const *components; /* each may be several, separated by commas */
    const char *tenant, *principal;
    const char *const *sources, *const *templates;
    int64_t expires; /* 0 for never */
};

/* The terms for token_add(), as a new reference. A request that is not valid is ERROR_USAGE. */
MUST_CHECK json_t *token_terms_new(const struct token_request *request, GError **error);
