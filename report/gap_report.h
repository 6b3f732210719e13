/* Gaps as every command shows them. The arrays hold `const struct gap`s. */
#pragma once

#include "base/json/json.h"
#include "query/coverage/gaps.h"
#include "report/output.h"

json_t *gaps_to_json(const GPtrArray *gaps);

/* A sentence that is not yet escaped. The caller frees it. */
char *gap_describe(const struct gap *gap);

/* Such sentences for up to `limit` gaps, and one on how many more there are, ending in NULL. */
char **gaps_describe_first(const GPtrArray *gaps, guint limit);

/* Indented lines: the first few gaps, and how many more there are. */
void gaps_print(struct output *out, const GPtrArray *gaps);

/* The same as diagnostics, which warn that the answer may be incomplete. */
void gaps_warn(struct output *out, const GPtrArray *gaps);

/* The same, but for those that an earlier call had. `warned` is a set that owns its strings. */
void gaps_warn_of_new(struct output *out, const GPtrArray *gaps, GHashTable *warned);
