/* Grant matching: the one place that says whether a grant covers a request. */
#pragma once

#include "base/json/json.h"
#include "event/event.h"
#include "event/shell/shell_event.h"
#include "policy/patterns/task_folders.h"

/* Who must agree to each use of a grant. Each level also satisfies those before it. */
enum approval_need {
    APPROVAL_NONE,
    APPROVAL_USER,     /* the agent's own user may confirm */
    APPROVAL_APPROVER, /* it takes an `approval` event */
};

/* What a grant's budget counts, in one task. */
enum measure {
    MEASURE_USES,
    MEASURE_RECORDS,
    MEASURE_BYTES_OUT,
    MEASURE_COUNT,
};

struct amounts {
    int64_t of[MEASURE_COUNT];
};

/* Each stops growing at INTEGER_MAX. */
struct amounts amounts_sum(struct amounts left, struct amounts right);

/* The template's key for that budget, such as "max_uses". */
const char *measure_key(enum measure measure);

/* One of a template's `grants`, `eligible` or `deny`. Absent strings are NULL. */
struct grant {
    json_t *document;
    const char *id;
    struct text_part operation; /* a glob, with a NUL after it */
    uint32_t effects; /* EFFECT_BIT of all that it covers; without `effects`, even the unknown */
    struct pattern_list resources;
    struct pattern_list recipients;
    const char **commands;
    size_t command_count; /* 0 sets no limit */
    enum approval_need approval;
    struct amounts budget;       /* 0 sets no limit */
    bool is_confined;            /* its template has `confine_shell` */
    bool allows_unknown_targets; /* even so */
    bool private_hosts;
    bool keep;
    int64_t period_days; /* 0 when absent */
    const char *supported_by;
    const char *why;          /* of a `deny` */
    bool ignores_loose_globs; /* likewise: a shell's glob must aim at one of its names */
};

static inline bool grant_has_budget(const struct grant *grant)
{
    const int64_t *limits = grant->budget.of;
    return limits[MEASURE_USES] || limits[MEASURE_RECORDS] || limits[MEASURE_BYTES_OUT];
}

#define EFFECT_BIT(effect) (UINT32_C(1) << (effect))
#define CREATE_AND_UPDATE (EFFECT_BIT(EFFECT_CREATE) | EFFECT_BIT(EFFECT_UPDATE))
#define ANY_EFFECT (EFFECT_BIT(EFFECT_COUNT) - 1)

/* What an event asks for, parsed once for matching against any number of grants. It borrows the
 * event's strings. */
struct request {
    struct text_part operation;
    enum effect effect;
    struct location resource;
    struct location recipient;
    bool is_tunnel;       /* `connect` to HOST:PORT */
    bool is_file;         /* the resource is known not to be a folder */
    const char *named_as; /* the link by which the call named its resource, or NULL */
    enum shell_part part;
    const char *command;
    bool has_unknown_targets;
    bool has_doubtful_arguments; /* a harness saw one that looks like a place out of bounds */
    const struct task_folders *folders; /* or NULL */
};

/* What an event must have been read with, to make a request of it. */
#define REQUEST_FIELDS                                                                 \
    (SHELL_PART_FIELDS | FIELD_BIT(FIELD_EFFECT_SOURCE) | FIELD_BIT(FIELD_RECIPIENT) | \
     FIELD_BIT(FIELD_ATTRS))

/* `folders` are those of its task's ceiling. Without them, no variable of a grant matches. */
struct request request_of(const struct event *event, const struct task_folders *folders);

/* An effect that is only a server's hint counts as unknown. */
enum effect request_effect_of(const struct event *event);

/* Whether two events make exactly the same request, as the components that report one action mostly
 * do. */
bool requests_are_same(const struct event *left, const struct event *right);

/* Whether the grant covers the request. Enforcement allows only MATCH_YES. */
enum match grant_covers(const struct grant *grant, const struct request *request);

/* The same, without the rule that lets a grant cover a tunnel to one of its hosts. */
enum match grant_covers_directly(const struct grant *grant, const struct request *request);

/* Whether the grant covers the request only as a part of a line that cannot be read. */
bool grant_takes_as_unreadable(const struct grant *grant, const struct request *request);

/* Whether mcp://SERVER names the server of the request's tool. */
enum match pattern_match_server(const struct location *pattern, const struct request *request);

/* Whether one of a grant's resource patterns matches the request, or admits it as a tunnel. It is
 * unknown where the pattern covers it only as its own folder, or by its MCP server. */
enum match pattern_admits(const struct location *pattern, const struct request *request);

enum use {
    USE_NONE,
    /* A tunnel, a `write` it partly covers, or a match that depends on redacted text. */
    USE_POSSIBLE,
    USE_CERTAIN,
};

/* Whether carrying out the request shows that the grant is needed. */
enum use grant_use(const struct grant *grant, const struct request *request);

/* Whether two grants are written to cover the same requests. */
bool grants_are_equivalent(const struct grant *left, const struct grant *right);

/* False only if no request is covered directly by both. */
bool grants_may_overlap(const struct grant *left, const struct grant *right);

/* Whether both may cover a tunnel to one host, if `open` were to name any of the resources that it
 * covers. */
bool grants_may_share_tunnel(const struct grant *open, const struct grant *other);
