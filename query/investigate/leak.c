#include "query/investigate/leak.h"

#include "base/hash_table.h"
#include "base/order.h"
#include "event/event_order.h"
#include "query/investigate/copies.h"
#include "query/investigate/family.h"

enum {
    COPY_DEPTH_MAX = 16 /* each copy of a copy takes a search of the log */
};

enum reach {
    REACH_NONE,
    REACH_LATER_CHILDREN, /* a child returned the data, so only tasks that it starts later get it */
    REACH_ALL_CHILDREN,
};

struct family_member {
    struct exposure exposure;   /* with no reader while the data has not reached it */
    GSList *children, *parents; /* of struct family_member */
    int64_t began;              /* when it first named a parent */
    enum reach reach;
};

struct leak {
    GStringChunk *names;
    GHashTable *members; /* by task */
    struct filter *family;
    struct copies *copies;
    size_t reached;
    uint64_t taskless_reads;
    leak_visitor *visit;
    void *context;
};

static void member_free(void *data)
{
    struct family_member *member = data;
    g_slist_free(member->children);
    g_slist_free(member->parents);
    g_free(member);
}

struct leak *leak_new(void)
{
    struct leak *leak = g_new0(struct leak, 1);
    leak->names = g_string_chunk_new(4096);
    leak->members = string_map_new(NULL, member_free);
    leak->copies = copies_new();
    return leak;
}

void leak_free(struct leak *leak)
{
    if (!leak)
        return;
    filter_free(leak->family);
    copies_free(leak->copies);
    g_hash_table_unref(leak->members);
    g_string_chunk_free(leak->names);
    g_free(leak);
}

static struct family_member *member_named(struct leak *leak, const char *task)
{
    struct family_member *member = g_hash_table_lookup(leak->members, task);
    if (!member) {
        char *name = g_string_chunk_insert(leak->names, task);
        member = g_new0(struct family_member, 1);
        member->exposure.task = name;
        member->began = INT64_MAX;
        g_hash_table_insert(leak->members, name, member);
    }
    return member;
}

/* The earliest read counts. A task id that the data reached in two tenants is followed in all. */
static void expose(struct exposure *exposure, struct exposure by)
{
    by.task = exposure->task;
    if (exposure->reader && g_strcmp0(exposure->tenant, by.tenant) != 0)
        exposure->tenant = by.tenant = NULL;
    if (exposure->reader)
        exposure->likely_since = by.likely_since = MIN(exposure->likely_since, by.likely_since);
    if (!exposure->reader || by.time < exposure->time)
        *exposure = by;
}

void leak_note_access(struct leak *leak, const struct action *action, enum folder_relation folder)
{
    const struct event *read = &action->joined;
    if (action->verdict == VERDICT_DENIED ||
        effect_is_change((enum effect)event_number(read, FIELD_EFFECT)))
        return;
    copies_note_read(leak->copies, action, folder != FOLDER_UNRELATED);
    const char *task = event_text(read, FIELD_TASK);
    leak->taskless_reads += !task;
    if (!task || g_hash_table_size(leak->members) > LEAK_READERS_MAX)
        return;
    struct exposure *exposure = &member_named(leak, task)->exposure;
    const char *tenant = event_text(read, FIELD_TENANT);
    if (tenant)
        tenant = exposure->reader && g_strcmp0(tenant, exposure->tenant) == 0
                     ? exposure->tenant
                     : g_string_chunk_insert(leak->names, tenant);
    g_autofree char *source = event_clock_key(action->events[0]);
    const int64_t time = event_time(&action->call->joined);
    expose(exposure, (struct exposure){ .tenant = tenant,
                                        .source = g_string_chunk_insert_const(leak->names, source),
                                        .reader = exposure->task,
                                        .time = time,
                                        .likely_since = folder == FOLDER_GUESSED ? INT64_MAX : time,
                                        .index = event_index(read) });
}

static enum visit note_parent(struct event *record, void *context, GError **error G_GNUC_UNUSED)
{
    const char *name = event_text(record, FIELD_PARENT_TASK);
    if (!name || event_component(record) == COMPONENT_MODEL)
        return VISIT_NEXT;
    struct family_member *parent = member_named(context, name);
    struct family_member *child = member_named(context, event_text(record, FIELD_TASK));
    child->began = MIN(child->began, event_time(record));
    /* Comparing with the last one noted avoids most repeats. */
    if (child->parents && child->parents->data == parent)
        return VISIT_NEXT;
    parent->children = g_slist_prepend(parent->children, child);
    child->parents = g_slist_prepend(child->parents, parent);
    return VISIT_NEXT;
}

static int by_time_of_read(const void *left, const void *right)
{
    const struct exposure *a = &(*(const struct family_member *const *)left)->exposure;
    const struct exposure *b = &(*(const struct family_member *const *)right)->exposure;
    return a->time != b->time ? COMPARE(a->time, b->time) : strcmp(a->task, b->task);
}

static void pass_on(struct leak *leak, const struct exposure *exposure, struct family_member *to,
                    enum reach reach, GPtrArray *waiting)
{
    expose(&to->exposure, *exposure);
    if (to->reach >= reach)
        return;
    leak->reached += to->reach == REACH_NONE;
    to->reach = reach;
    g_ptr_array_add(waiting, to);
}

/* Called for the earliest readers first, so that a task need not be reached again for an earlier
 * time. */
static void expose_relatives(struct leak *leak, struct family_member *reader)
{
    g_autoptr(GPtrArray) waiting = g_ptr_array_new();
    pass_on(leak, &reader->exposure, reader, REACH_ALL_CHILDREN, waiting);
    while (waiting->len > 0) {
        const struct family_member *member = g_ptr_array_steal_index(waiting, waiting->len - 1);
        for (const GSList *link = member->parents; link; link = link->next)
            pass_on(leak, &member->exposure, link->data, REACH_LATER_CHILDREN, waiting);
        for (const GSList *link = member->children; link; link = link->next) {
            struct family_member *child = link->data;
            if (member->reach == REACH_ALL_CHILDREN || child->began >= member->exposure.time)
                pass_on(leak, &member->exposure, child, REACH_ALL_CHILDREN, waiting);
        }
    }
}

static struct filter *whole_families(struct history *history, const GPtrArray *tasks,
                                     GError **error)
{
    g_autoptr(Filter) above =
        family_filter_above(history, (const char *const *)tasks->pdata, tasks->len, error);
    if (!above)
        return NULL;
    g_autoptr(GPtrArray) names = string_map_sorted_keys(filter_exact_texts(above, FIELD_TASK));
    return family_filter_of(history, (const char *const *)names->pdata, names->len, error);
}

static enum visit note_copy_reads(const struct run *run, void *context,
                                  GError **error G_GNUC_UNUSED)
{
    struct leak *leak = context;
    FOR_EACH_ACTION_BY_CALL(action, run)
        if (run->id && copies_are_read_by(leak->copies, action))
            leak_note_access(leak, action, FOLDER_UNRELATED);
    return VISIT_NEXT;
}

static bool follow_copies(struct leak *leak, struct history *history, GError **error)
{
    for (unsigned depth = 0; depth < COPY_DEPTH_MAX; depth++) {
        g_autoptr(Filter) files = copies_take_new(leak->copies);
        if (!files)
            break;
        if (!history_runs(history, files, ACTION_VALUE_FIELDS, note_copy_reads, leak, error))
            return false;
    }
    return true;
}

bool leak_spread(struct leak *leak, struct history *history, GError **error)
{
    if (!follow_copies(leak, history, error))
        return false;
    if (g_hash_table_size(leak->members) > LEAK_READERS_MAX)
        return fail(error, ERROR_USAGE, "over %d tasks read it: choose fewer, with --since perhaps",
                    LEAK_READERS_MAX);
    if (g_hash_table_size(leak->members) == 0)
        return true;
    g_autoptr(GPtrArray) names = string_map_sorted_keys(leak->members);
    leak->family = whole_families(history, names, error);
    const field_set wanted =
        FIELD_BIT(FIELD_PARENT_TASK) | FIELD_BIT(FIELD_COMPONENT) | FIELD_BIT(FIELD_TIME);
    if (!leak->family || !history_scan(history, leak->family, wanted, note_parent, leak, error))
        return false;

    g_autoptr(GPtrArray) readers = g_ptr_array_new();
    for (guint i = 0; i < names->len; i++)
        g_ptr_array_add(readers, member_named(leak, names->pdata[i]));
    g_ptr_array_sort(readers, by_time_of_read);
    for (guint i = 0; i < readers->len; i++)
        expose_relatives(leak, readers->pdata[i]);
    return true;
}

size_t leak_task_count(const struct leak *leak)
{
    return leak->reached;
}

uint64_t leak_taskless_reads(const struct leak *leak)
{
    return leak->taskless_reads;
}

const char *channel_name(enum channel channel)
{
    static const char *const names[] = {
        [CHANNEL_CHANGE] = "change",       [CHANNEL_TUNNEL] = "tunnel",
        [CHANNEL_EXECUTE] = "execute",     [CHANNEL_RECIPIENT] = "recipient",
        [CHANNEL_BYTES_OUT] = "bytes-out", [CHANNEL_UNKNOWN] = "unknown",
        [CHANNEL_DENIED] = "attempt",      [CHANNEL_REQUEST] = "request",
    };
    return names[channel];
}

/* Whoever serves a URL learns it, and an agent can put data in its host, path or query. */
static bool is_remote(const char *resource)
{
    const char *slashes = resource ? strstr(resource, "://") : NULL;
    return slashes && slashes[strlen("://")] != '/';
}

static enum channel channel_of(const struct action *action)
{
    const struct event *joined = &action->joined;
    const enum effect effect = (enum effect)event_number(joined, FIELD_EFFECT);
    if (effect_is_change(effect))
        return CHANNEL_CHANGE;
    if (effect == EFFECT_CONNECT)
        return CHANNEL_TUNNEL;
    if (action_is_opaque(joined))
        return CHANNEL_EXECUTE;
    /* What any other program touches is an action of its own. */
    if (effect == EFFECT_EXECUTE || shell_part_of(joined) == PART_BUILTINS)
        return CHANNEL_NONE;
    if (event_has(joined, FIELD_RECIPIENT))
        return CHANNEL_RECIPIENT;
    if (event_number(joined, FIELD_BYTES_OUT) > 0 && action_sent_bytes(joined))
        return CHANNEL_BYTES_OUT;
    if (effect == EFFECT_UNKNOWN)
        return CHANNEL_UNKNOWN;
    if (action->verdict == VERDICT_DENIED)
        return CHANNEL_DENIED;
    return is_remote(event_text(joined, FIELD_RESOURCE)) || action_is_remote_target(joined)
               ? CHANNEL_REQUEST
               : CHANNEL_NONE;
}

/* An action that began before the read, and went on after it, counts. So does one that only another
 * source's clock puts just before it. */
static bool follows(const struct action *action, const struct exposure *exposure, int64_t since)
{
    const char *tenant = event_text(&action->joined, FIELD_TENANT);
    if (event_index(&action->joined) == exposure->index ||
        (tenant && exposure->tenant && !g_str_equal(tenant, exposure->tenant)))
        return false;
    int64_t latest = INT64_MIN;
    int64_t skew = DEFAULT_SKEW;
    for (size_t i = 0; i < action->event_count; i++) {
        latest = MAX(latest, event_time(action->events[i]));
        g_autofree char *clock = event_clock_key(action->events[i]);
        if (g_strcmp0(clock, exposure->source) == 0)
            skew = 0;
    }
    return latest >= since - skew;
}

static const char *read_by_call(const struct leak *leak, const struct action *call)
{
    for (const struct action *part = call; call->next_part && part; part = part->next_part)
        if (copies_are_read_by(leak->copies, part))
            return event_text(&part->joined, FIELD_RESOURCE);
    return NULL;
}

static enum visit follow_run(const struct run *run, void *context, GError **error G_GNUC_UNUSED)
{
    const struct leak *leak = context;
    const struct family_member *member = g_hash_table_lookup(leak->members, run->id);
    if (!member || member->reach == REACH_NONE)
        return VISIT_NEXT;
    struct leak_step step = { .exposure = &member->exposure };
    FOR_EACH_ACTION_BY_CALL(action, run) {
        if (action_begins_call(action))
            step.call_read = read_by_call(leak, action);
        step.action = action;
        step.channel = channel_of(action);
        const bool leaves = !action_is_local(&action->joined);
        const int64_t since =
            leaves || step.call_read ? step.exposure->time : step.exposure->likely_since;
        if (step.channel == CHANNEL_NONE || !follows(action, step.exposure, since))
            continue;
        const enum visit next = leak->visit(&step, leak->context);
        if (next != VISIT_NEXT)
            return next;
    }
    return VISIT_NEXT;
}

bool leak_follow(struct leak *leak, struct history *history, leak_visitor *visit, void *context,
                 GError **error)
{
    leak->visit = visit;
    leak->context = context;
    return !leak->family ||
           history_runs(history, leak->family, ACTION_VALUE_FIELDS, follow_run, leak, error);
}

static gboolean is_readers_relative(gpointer task G_GNUC_UNUSED, gpointer value,
                                    gpointer context G_GNUC_UNUSED)
{
    const struct family_member *member = value;
    return member && member->reach != REACH_NONE &&
           !g_str_equal(member->exposure.reader, member->exposure.task);
}

struct truncation_search {
    GHashTable *members;
    struct truncations *truncations;
};

static enum visit note_truncation(const struct run *run, void *context,
                                  GError **error G_GNUC_UNUSED)
{
    const struct truncation_search *search = context;
    if (is_readers_relative(NULL, g_hash_table_lookup(search->members, run->id), NULL))
        truncations_note(search->truncations, run);
    return VISIT_NEXT;
}

bool leak_find_truncations(struct leak *leak, struct history *history,
                           struct truncations *truncations, GError **error)
{
    struct truncation_search search = { leak->members, truncations };
    return !g_hash_table_find(leak->members, is_readers_relative, NULL) ||
           history_runs(history, leak->family, 0, note_truncation, &search, error);
}
