#include "collector/refusals.h"

#include "query/coverage/gaps.h"

struct group {
    struct refusal_scope scope;
    const char *cause;
    int64_t count;
    int64_t time, until; /* of the records that it merges; 0 for the present */
    bool has_various_sources;
};

struct refusals {
    const char *sender;
    unsigned groups_max;
    GArray *groups;
};

static void group_clear(void *element)
{
    struct group *group = element;
    refusal_scope_clear(&group->scope);
    g_free((char *)group->cause);
}

struct refusals *refusals_new(const char *sender, unsigned groups_max)
{
    struct refusals *refusals = g_new(struct refusals, 1);
    *refusals = (struct refusals){
        .sender = sender,
        .groups_max = groups_max,
        .groups = g_array_new(FALSE, FALSE, sizeof(struct group)),
    };
    g_array_set_clear_func(refusals->groups, group_clear);
    return refusals;
}

void refusals_free(struct refusals *refusals)
{
    if (!refusals)
        return;
    g_array_unref(refusals->groups);
    g_free(refusals);
}

static void keep_if_shared(char **kept, const char *other)
{
    if (g_strcmp0(*kept, other) != 0)
        g_clear_pointer(kept, g_free);
}

static void merge(struct group *group, const struct group *more)
{
    keep_if_shared(&group->scope.tenant, more->scope.tenant);
    keep_if_shared(&group->scope.principal, more->scope.principal);
    group->count += more->count;
    group->time = MIN(group->time, more->time);
    group->until = MAX(group->until, more->until);
    group->has_various_sources |= more->has_various_sources;
}

/* False if that needs a new group and there are `groups_max` already. */
static bool count_in(GArray *groups, const struct group *more, guint groups_max)
{
    for (guint i = 0; i < groups->len; i++) {
        struct group *group = &g_array_index(groups, struct group, i);
        if (g_strcmp0(group->scope.source, more->scope.source) == 0 &&
            strcmp(group->cause, more->cause) == 0) {
            merge(group, more);
            return true;
        }
    }
    if (groups->len >= groups_max)
        return false;
    struct group group = *more;
    group.scope =
        (struct refusal_scope){ g_strdup(more->scope.source), g_strdup(more->scope.tenant),
                                g_strdup(more->scope.principal) };
    group.cause = g_strdup(more->cause);
    g_array_append_val(groups, group);
    return true;
}

/* The strings are borrowed. */
static void count(struct refusals *refusals, struct group more)
{
    if (count_in(refusals->groups, &more, refusals->groups_max))
        return;
    more.cause = "various causes";
    if (count_in(refusals->groups, &more, 2 * refusals->groups_max))
        return;
    more.scope.source = NULL;
    more.has_various_sources = true;
    count_in(refusals->groups, &more, G_MAXUINT);
}

/* An offset would make every cause different. */
static char *without_offset(const char *message)
{
    const char *offset = strstr(message, " at byte ");
    return offset ? g_strndup(message, (size_t)(offset - message)) : g_strdup(message);
}

void refusals_add(struct refusals *refusals, const struct refusal_scope *scope, const char *message)
{
    g_autofree char *cause = without_offset(message);
    count(refusals, (struct group){ .scope = *scope, .cause = cause, .count = 1 });
}

void refusals_add_record(struct refusals *refusals, const struct event *reject)
{
    const struct group group = {
        .scope = { (char *)event_text(reject, FIELD_SOURCE),
                   (char *)event_text(reject, FIELD_TENANT),
                   (char *)event_attr(reject, REJECT_PRINCIPAL) },
        .cause = event_attr(reject, "cause"),
        .count = event_number(reject, FIELD_RECORDS),
        .time = event_time(reject),
        .until = MAX(event_time(reject), event_number(reject, FIELD_UNTIL)),
        .has_various_sources = event_attr(reject, REJECT_SOURCES) != NULL,
    };
    count(refusals, group);
}

bool refusals_are_empty(const struct refusals *refusals)
{
    return refusals->groups->len == 0;
}

void refusals_flush(struct refusals *refusals, struct batch *batch)
{
    g_auto(Arena) arena = { 0 };
    for (guint i = 0; i < refusals->groups->len; i++) {
        const struct group *group = &g_array_index(refusals->groups, struct group, i);
        struct event reject;
        event_init_log(&reject, KIND_LOG_REJECT);
        if (group->time != 0)
            event_set_number(&reject, FIELD_TIME, group->time);
        if (group->until > group->time)
            event_set_number(&reject, FIELD_UNTIL, group->until);
        event_set_text(&reject, FIELD_SENDER, refusals->sender);
        event_set_text(&reject, FIELD_SOURCE, group->scope.source);
        event_set_text(&reject, FIELD_TENANT, group->scope.tenant);
        event_set_number(&reject, FIELD_RECORDS, group->count);
        event_append_attr(&reject, "cause", group->cause, &arena);
        event_append_attr(&reject, REJECT_PRINCIPAL, group->scope.principal, &arena);
        if (group->has_various_sources)
            event_append_attr(&reject, REJECT_SOURCES, "various", &arena);
        batch_add(batch, &reject);
    }
    g_array_set_size(refusals->groups, 0);
}
