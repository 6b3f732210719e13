/* An event in memory. A record is an event that also has the fields that the log adds.
 *
 * An event borrows its strings, and whoever fills it says for how long. Strings are valid UTF-8,
 * never empty, and hold no NUL. Only the values named in `present` are initialised, so an event
 * starts with event_init() and is cheap to reuse. */
#pragma once

#include "base/arena.h"
#include "event/field.h"

#include <string.h>

/* A number, or `size` bytes with a NUL after them:
 *
 *     TYPE_TEXT    alice                   size 5
 *     TYPE_TEXTS   pii NUL secret NUL      size 11; an empty list has size 0
 *     TYPE_ATTRS   name NUL value NUL ...  names unique, and in the order of RFC 8785 */
struct value {
    union {
        int64_t number;
        const char *text;
    };
    size_t size;
};

struct event {
    field_set present;
    /* Set by attribution: whether it filled in the tenant or the principal, which were absent. */
    bool inherits_tenant, inherits_principal;
    struct value values[FIELD_COUNT];
};

/* The largest integer that JSON carries exactly. */
#define INTEGER_MAX ((INT64_C(1) << 53) - 1)

static inline void event_init(struct event *event)
{
    event->present = 0;
    event->inherits_tenant = event->inherits_principal = false;
}

static inline bool event_has(const struct event *event, enum field_id id)
{
    return (event->present & FIELD_BIT(id)) != 0;
}

/* 0 when absent. */
static inline int64_t event_number(const struct event *event, enum field_id id)
{
    return event_has(event, id) ? event->values[id].number : 0;
}

/* NULL when absent. */
static inline const char *event_text(const struct event *event, enum field_id id)
{
    return event_has(event, id) ? event->values[id].text : NULL;
}

/* The name of an enum field's value; NULL when absent. */
static inline const char *event_choice(const struct event *event, enum field_id id)
{
    return field_choice_name(id, event_number(event, id));
}

static inline enum kind event_kind(const struct event *event)
{
    return (enum kind)event_number(event, FIELD_KIND);
}

static inline enum component event_component(const struct event *event)
{
    return (enum component)event_number(event, FIELD_COMPONENT);
}

static inline bool event_is_denied(const struct event *event)
{
    return event_number(event, FIELD_DECISION) == DECISION_DENY;
}

/* Whether the event denied its request, and did not carry it out. */
static inline bool event_refuses(const struct event *event)
{
    return event_is_denied(event) && event_number(event, FIELD_OUTCOME) != OUTCOME_SUCCESS;
}

/* Whether the event is of that kind, and is more than the model's own word. */
static inline bool event_is_reported(const struct event *event, enum kind kind)
{
    return event_kind(event) == kind && event_component(event) != COMPONENT_MODEL;
}

/* The ratchet version that the event names, or 0. */
static inline int64_t event_ratchet(const struct event *event)
{
    return event_number(event, FIELD_RATCHET);
}

static inline int64_t event_time(const struct event *event)
{
    return event_number(event, FIELD_TIME);
}

static inline uint64_t event_index(const struct event *record)
{
    return (uint64_t)event_number(record, FIELD_INDEX);
}

static inline void event_set(struct event *event, enum field_id id, struct value value)
{
    event->values[id] = value;
    event->present |= FIELD_BIT(id);
}

static inline void event_unset(struct event *event, enum field_id id)
{
    event->present &= ~FIELD_BIT(id);
}

static inline void event_set_number(struct event *event, enum field_id id, int64_t number)
{
    event_set(event, id, (struct value){ .number = number });
}

/* Borrows `text`. NULL and "" mean unknown. */
static inline void event_set_text(struct event *event, enum field_id id, const char *text)
{
    if (text && text[0] != '\0')
        event_set(event, id, (struct value){ .text = text, .size = strlen(text) });
    else
        event_unset(event, id);
}

/* The entry of a list after `item`, or the first if `item` is NULL. NULL at the end. */
static inline const char *event_next_item(const struct event *event, enum field_id id,
                                          const char *item)
{
    if (!event_has(event, id))
        return NULL;
    const struct value *list = &event->values[id];
    item = item ? item + strlen(item) + 1 : list->text;
    return item < list->text + list->size ? item : NULL;
}

/* Runs its statement with `item` declared as each entry of a list, or each name and value of attrs.
 */
#define FOR_EACH_ITEM(item, event, id) \
    for (const char *item = NULL; ((item) = event_next_item(event, id, item)) != NULL;)

bool event_list_has(const struct event *event, enum field_id id, const char *wanted);

/* Marks an event whose source gave it no time. */
#define UNDATED_ATTR "undated"

/* Marks a call that a harness only recorded, with the reason for which it would have denied it. */
#define WOULD_DENY_ATTR "would_deny"

/* The name that a call gave its resource, where that was a symbolic link. */
#define NAMED_AS_ATTR "named_as"

/* Marks a call that a harness left to its user to confirm. */
#define ASKED_ATTR "asked"

/* Marks a decision that a harness made while its collector was away. */
#define OFFLINE_ATTR "offline"

/* Marks a decision of the AuthZEN endpoint, which never learns the outcome. */
#define AUTHZEN_ATTR "authzen"

/* Marks the event that pins a tool's definition for its task. */
#define PINNED_TOOL_ATTR "pinned_tool"

/* Marks an event that was read from an agent's saved conversation, which the agent could edit. */
#define IMPORTED_ATTR "imported"

/* On a report of an MCP call that is under way: what its `bytes_out` has grown by, the grant that
 * this is charged to, and that its server waits for input. */
#define ADDED_BYTES_ATTR "added_bytes"
#define CHARGED_TO_ATTR "charged_to"
#define AWAITS_ATTR "awaits"

/* Marks a log.template whose patterns have variables, and optional folders. */
#define PATTERNS_ATTR "patterns"

/* On a task's start: the folders that ${home} and ${project} stand for, as absolute paths. */
#define HOME_ATTR "home"
#define PROJECT_ATTR "project"

/* The value of one of `attrs`, or NULL. */
const char *event_attr(const struct event *event, const char *name);

static inline bool event_is_imported(const struct event *event)
{
    return event_attr(event, IMPORTED_ATTR) != NULL;
}

/* Adds an attr of aalog's own, unredacted, unless the value is NULL or empty. Its name must be
 * ASCII, and new to the event. The event's attrs then live in the arena. */
void event_append_attr(struct event *event, const char *name, const char *value,
                       struct arena *arena);

/* Starts one of aalog's own records, timed now. */
void event_init_log(struct event *event, enum kind kind);

/* A copy that, with its strings, lives as long as the arena. */
struct event *event_copy(const struct event *event, struct arena *arena);

bool value_equal(enum field_id id, struct value left, struct value right);

/* Whether each of those fields is absent from both, or equal in both. */
bool events_agree(const struct event *left, const struct event *right, field_set compared);
