/* The wording that text, HTML and Markdown share, for a result of review_json(). A `char *` is
 * the caller's to free. Only the strings of words_grant() and words_request() need escaping. */
#pragma once

#include "report/output.h"

#include <stdint.h>

/* A member of a result; "" or 0 if it is absent. */
const char *text_at(const json_t *object, const char *key);
uint64_t count_at(const json_t *object, const char *key);

char *words_grant(const json_t *grant);     /* GET: read on https://fx.example/ */
char *words_request(const json_t *change);  /* a withheld change's grant, or its denied request */
char *words_runs(const json_t *counts);     /* 9 runs (7 successful, 2 failed, 0 excluded) */
char *words_evidence(const json_t *change); /* sentences, for a proposal */
char *words_records(const struct output *out, const json_t *change); /* 17, 42, 50, ... */
char *words_frequency(const json_t *change); /* 40 denials in 3 runs; "" for a grant */
const char *words_reason(const char *reason);

/* The commands that decide on a proposal, in order, ending in NULL; for g_strfreev(). */
char **words_commands(const json_t *proposal);

/* A proposal's grant as it is ("before") or would be ("after"), or NULL if there is none. */
const json_t *proposal_side(const json_t *proposal, const char *side);

/* The withheld changes, as an object of arrays by reason, with those of the most runs first. */
json_t *withheld_by_reason(const json_t *result);
