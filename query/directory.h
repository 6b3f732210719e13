/* A bounded cache of the catalog's task starts and credentials. What it hands out lasts until
 * directory_trim(). */
#pragma once

#include "query/lease.h"
#include "query/source.h"

/* A principal, and the tenant whose task gave it. Either may be NULL. */
struct patron {
    const char *principal, *tenant;
};

struct task_start {
    const char *tenant, *parent, *principal, *actor, *template, *credential;
    int64_t template_version; /* negative when absent */
    int64_t time;
    uint64_t rank; /* the lowest attributes */
    /* Attribution's own notes, which start zeroed. */
    struct patron patron;
    struct task_start *child; /* on the way down again from an ancestor */
    bool visited;
};

struct directory *directory_new(struct source *source);
void directory_free(struct directory *directory);

/* A stored principal under its main name. Those that the directory hands out already are. */
const char *directory_principal(const struct directory *directory, const struct event *record);

/* Forgets everything if it holds too much. */
void directory_trim(struct directory *directory);

/* No start has a field outside `*any`. It is quick to ask for every record. */
MUST_CHECK bool directory_start_fields(struct directory *directory, field_set *any, GError **error);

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
