/* Sums up the resources, or the recipients, of one operation as a short list of patterns. Every
 * wildcard is one that we added: a string from an agent is only ever used as a literal, and a host
 * is never a wildcard. */
#pragma once

#include "base/json/json.h"

#include <stdbool.h>
#include <stdint.h>

/* Zeroed to start. */
struct draft_targets {
    GHashTable *patterns; /* each to the serial of its only run, or to 0 once several have it */
    size_t bytes;
    bool is_unlimited; /* one was absent, or there were too many to sum up */
};

void draft_targets_clear(struct draft_targets *targets);

/* The narrowest pattern that surely covers a logged text, which the caller frees. NULL if it would
 * take a wildcard in the host, or one for everything. */
char *draft_pattern_for(const char *text);

/* `pattern` comes from draft_pattern_for(), or is NULL for an absent text. Serials start at 1. */
void draft_targets_add(struct draft_targets *targets, const char *pattern, size_t run_serial);

/* A new sorted array, or NULL for no limit. */
json_t *draft_targets_finish(struct draft_targets *targets);
