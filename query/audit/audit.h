/* Checks the promises of the controls against what they themselves reported. */
#pragma once

#include "query/audit/rule.h"

/* A broken promise or, if it cites no records, a note of what was not checked. */
struct audit_finding {
    const struct audit_rule *rule;
    const char *message;
    const char *task, *tenant, *principal, *actor; /* any may be NULL */
    int64_t time;
    const uint64_t *records; /* rising */
    size_t record_count;
    uint64_t occasions; /* that a note stands for */
};

struct audit_options {
    const char *const *rules; /* names, ending in NULL; none for all */
    const struct filter *filter;
    int64_t skew;
    /* The finding is lent for the call. */
    void (*report)(const struct audit_finding *finding, void *context);
    void *context;
};

/* Reports the findings, in order of time within each 100,000, and then the notes. An unknown rule
 * is ERROR_USAGE. */
MUST_CHECK bool audit_run(struct history *history, const struct audit_options *options,
                          GError **error);

/* Every rule, by name, and then NULL. */
extern const struct audit_rule *const audit_rules[];
