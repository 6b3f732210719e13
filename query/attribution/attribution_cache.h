/* A bounded cache of the catalog's task starts and credentials. What it hands out lasts until
 * directory_trim(). */
#pragma once

#include "query/attribution/ancestry_cache.h"
#include "query/attribution/lease.h"
#include "query/record_source.h"

/* A principal, and the tenant whose task gave it. Either may be NULL. */
struct patron {
    const char *principal, *tenant;
};

struct task_start {
    const char *tenant, *parent, *principal, *actor, *template, *credential;
    int64_t template_version; /* negative when absent */
    int64_t time;
    uint64_t rank; /* the lowest attributes */
    bool is_brokers;
    /* Attribution's own notes, which start zeroed. */
    struct patron patron;
    struct task_start *child; /* on the way down again from an ancestor */
    bool visited;
};

struct directory *directory_new(struct source *source);
void directory_free(struct directory *directory);

struct ancestry_cache *directory_ancestries(const struct directory *directory);

/* A stored principal, or NULL, under its main name and spelling. Those that the directory hands out
 * already are. The result lasts until the next call, or as long as `stored`. */
const char *directory_principal(struct directory *directory, const char *stored);

/* The same for a principal whose spelling is folded already. The result lasts as long as it. */
const char *directory_alias(const struct directory *directory, const char *folded);

/* Forgets everything if it holds too much. */
void directory_trim(struct directory *directory);

/* No start has a field outside `*any`. It is quick to ask for every record. */
MUST_CHECK bool directory_start_fields(struct directory *directory, field_set *any, GError **error);

/* As the source's `trace_use`, and as quick. */
MUST_CHECK bool directory_trace_use(struct directory *directory, enum trace_use *use,
                                    GError **error);

struct start_lookup {
    struct task_start *start; /* the one that attributes, or NULL */
    bool foreign;             /* there is none, because only other tenants started such a task */
};

/* `tenant` is NULL for an event that names none. */
MUST_CHECK bool directory_start(struct directory *directory, const char *task, const char *tenant,
                                struct start_lookup *found, GError **error);

MUST_CHECK bool directory_holder(struct directory *directory, const char *credential,
                                 const char *tenant, int64_t time, struct holder *holder,
                                 GError **error);
