#include "query/investigate/timeline.h"

#include "base/hash_table.h"
#include "base/order.h"
#include "event/row.h"
#include "policy/task_state.h"
#include "query/attribution/claimed.h"
#include "query/coverage/gaps.h"
#include "query/investigate/family.h"

#include <inttypes.h>
#include <stdlib.h>

/* A run that may turn out to be a descendant of the task. */
struct task_node {
    struct timeline_task task;
    struct step *steps;
    size_t step_count;
    struct task_node *sibling; /* the next with the same parent */
    bool placed;
};

enum {
    STEP_BYTES = 2048 /* a step and its share of a page, besides the record's strings */
};

struct builder {
    struct timeline *timeline;
    const char *root;
    const struct filter *filter;
    GHashTable *children; /* from a parent's id to the first of them */
    GPtrArray *stack;     /* placed, but not yet listed */
    GString *row;
    struct record_source *source;
    size_t packed_bytes; /* of the current run */
};

static void unpack(struct bytes row, struct event *record)
{
    struct cursor in = cursor_over(row);
    event_init(record);
    row_decode(&in, record);
}

static struct bytes pack(struct builder *builder, const struct event *record)
{
    GString *row = g_string_truncate(builder->row, 0);
    row_encode(row, record, ALL_FIELDS);
    builder->packed_bytes += row->len;
    const void *copy = arena_copy(&builder->timeline->memory, row->str, row->len);
    return (struct bytes){ copy, row->len };
}

void step_record(const struct step *step, struct event *record)
{
    unpack(step->row, record);
}

void part_record(const struct part *part, struct event *record)
{
    unpack(part->row, record);
}

static const char *run_text(const struct run *run, enum field_id id, struct arena *memory)
{
    const struct event *record = run_record_with(run, id);
    return record ? arena_strdup(memory, event_text(record, id)) : NULL;
}

static struct timeline_task summarise(const struct run *run, struct arena *memory)
{
    const struct event *versioned = run_record_with(run, FIELD_TEMPLATE_VERSION);
    struct timeline_task task = {
        .id = arena_strdup(memory, run->id),
        .parent = run_text(run, FIELD_PARENT_TASK, memory),
        .tenant = run_text(run, FIELD_TENANT, memory),
        .principal = run_text(run, FIELD_PRINCIPAL, memory),
        .actor = run_text(run, FIELD_ACTOR, memory),
        .template = run_text(run, FIELD_TEMPLATE, memory),
        .template_version = versioned ? event_number(versioned, FIELD_TEMPLATE_VERSION) : -1,
        .claimed = run_principal_is_claimed(run),
        .has_start = run->start != NULL,
        .has_end = run->end != NULL,
        .is_imported = run->start && event_is_imported(run->start),
        .started = run->start ? event_time(run->start) : 0,
        .ended = run->end ? event_time(run->end) : 0,
        .period = run_period(run),
        .outcome = run->end ? (enum outcome)event_number(run->end, FIELD_OUTCOME) : OUTCOME_UNKNOWN,
    };
    if (end_stopped_by(run->end))
        task.stopped_by = arena_strdup(memory, end_stopped_by(run->end));
    FOR_EACH_ACTION_BY_CALL(action, run) {
        if (!caveat_counts_add(&task.caveats, action))
            continue;
        task.allowed += action->verdict == VERDICT_ALLOWED;
        task.denied += action->verdict == VERDICT_DENIED;
        task.undecided += action->verdict == VERDICT_UNDECIDED;
        if (action->verdict == VERDICT_ALLOWED)
            failures_add(&task.failures, &action->joined);
    }
    return task;
}

static struct step *add_step(struct builder *builder, struct task_node *node,
                             const struct event *shown, const struct event *const *records,
                             size_t count)
{
    struct arena *memory = &builder->timeline->memory;
    uint64_t *indexes = arena_new(memory, uint64_t, count);
    struct step *step = &node->steps[node->step_count++];
    *step = (struct step){
        .task = &node->task,
        .time = event_time(shown),
        .row = pack(builder, shown),
        .indexes = indexes,
        .index_count = count,
    };
    for (size_t i = 0; i < count; i++) {
        indexes[i] = event_index(records[i]);
        step->components |= (uint16_t)(1U << event_component(records[i]));
    }
    return step;
}

/* A record, and the action's step that it is part of, if any. */
struct family_member {
    const struct event *record;
    struct step *step;
};

static int member_by_time(const void *left, const void *right)
{
    return records_compare_by_time(((const struct family_member *)left)->record,
                                   ((const struct family_member *)right)->record);
}

/* With FIELD_REQUEST for `detail`, the key of the request as a whole. */
static char *request_key(const struct event *record, enum field_id detail)
{
    const char *request = event_text(record, FIELD_REQUEST);
    if (!request || !event_has(record, detail))
        return NULL;
    return g_strdup_printf("%d:%zu:%s%s", detail, strlen(request), request,
                           event_text(record, detail));
}

/* Which of a request's several actions an approval or the model means, the most specific field
 * first. */
static const enum field_id matching_fields[] = { FIELD_RESOURCE, FIELD_PARAMS, FIELD_REQUEST };

static void index_action(GHashTable *requests, const struct event *record, struct step *step)
{
    if (event_number(record, FIELD_REASON) == REASON_APPROVAL)
        g_hash_table_insert(requests, g_strdup_printf("#%" PRIu64, event_index(record)),
                            (gpointer)(step->call ? step->call : step));
    for (size_t i = 0; i < G_N_ELEMENTS(matching_fields); i++) {
        g_autofree char *key = request_key(record, matching_fields[i]);
        if (key && !g_hash_table_contains(requests, key))
            g_hash_table_insert(requests, g_steal_pointer(&key), step);
    }
}

static struct step *find_action(GHashTable *requests, const struct event *record)
{
    if (event_kind(record) != KIND_ACTION && event_kind(record) != KIND_APPROVAL)
        return NULL;
    g_autofree char *denial = g_strconcat("#", event_attr(record, ANSWERS_ATTR), NULL);
    struct step *step = g_hash_table_lookup(requests, denial);
    for (size_t i = 0; i < G_N_ELEMENTS(matching_fields) && !step; i++) {
        g_autofree char *key = request_key(record, matching_fields[i]);
        step = key ? g_hash_table_lookup(requests, key) : NULL;
    }
    return step;
}

/* `expiries` has, for each resource, the latest evidence record so far that named an expiry. */
static void note_expiry(GHashTable *expiries, const struct event *record, struct step *step)
{
    const char *resource = event_text(record, FIELD_RESOURCE);
    if (event_kind(record) != KIND_EVIDENCE || event_component(record) == COMPONENT_MODEL ||
        !resource)
        return;
    if (event_has(record, FIELD_EXPIRES))
        g_hash_table_insert(expiries, (gpointer)resource, (gpointer)record);
    const struct event *evidence = g_hash_table_lookup(expiries, resource);
    step->has_expiry = evidence != NULL;
    step->expires = evidence ? event_number(evidence, FIELD_EXPIRES) : 0;
}

static void add_lone_record(struct builder *builder, struct task_node *node, GHashTable *expiries,
                            const struct event *record)
{
    struct step *step = add_step(builder, node, record, &record, 1);
    note_expiry(expiries, record, step);
    if (event_kind(record) != KIND_SPAN_AGENT)
        return;
    step->edge = SPAN_START;
    struct step *end = add_step(builder, node, record, &record, 1);
    end->edge = SPAN_END;
    if (event_has(record, FIELD_UNTIL))
        end->time = MAX(end->time, event_number(record, FIELD_UNTIL));
}

static size_t most_steps(const struct run *run)
{
    size_t count = run->record_count;
    for (size_t i = 0; i < run->record_count; i++)
        count += event_kind(run->records[i]) == KIND_SPAN_AGENT;
    return count;
}

static void add_steps(struct builder *builder, struct task_node *node, const struct run *run)
{
    g_autoptr(GHashTable) requests = string_map_new(g_free, NULL);
    g_autofree struct family_member *members = g_new(struct family_member, run->record_count + 1);
    size_t count = 0;
    for (const struct action *action = run->actions; action < run->actions + run->action_count;
         action++) {
        struct step *step =
            add_step(builder, node, &action->joined, action->events, action->event_count);
        step->is_action = true;
        step->verdict = action->verdict;
        /* The run's actions are its first steps. */
        step->call = action_begins_call(action) ? NULL : &node->steps[action->call - run->actions];
        step->next_part = action->next_part ? &node->steps[action->next_part - run->actions] : NULL;
        for (size_t i = 0; i < action->event_count; i++) {
            members[count++] = (struct family_member){ action->events[i], step };
            index_action(requests, action->events[i], step);
        }
    }
    for (size_t i = 0; i < run->record_count; i++) {
        const struct event *record = run->records[i];
        if (event_kind(record) == KIND_EVIDENCE && event_attr(record, PINNED_TOOL_ATTR))
            continue;
        if (event_kind(record) != KIND_ACTION || event_component(record) == COMPONENT_MODEL)
            members[count++] = (struct family_member){ record, find_action(requests, record) };
    }
    qsort(members, count, sizeof *members, member_by_time);

    g_autoptr(GHashTable) expiries = string_map_new(NULL, NULL);
    for (const struct family_member *member = members; member < members + count; member++)
        if (!member->step)
            add_lone_record(builder, node, expiries, member->record);
    while (count-- > 0) {
        struct step *step = members[count].step;
        if (!step)
            continue;
        struct part *part = arena_new(&builder->timeline->memory, struct part, 1);
        *part = (struct part){ pack(builder, members[count].record), step->parts };
        step->parts = part;
    }
}

static void place(struct builder *builder, struct task_node *node, size_t depth)
{
    node->placed = true;
    node->task.depth = depth;
    g_ptr_array_add(builder->stack, node);
}

static enum visit take_run(const struct run *run, void *context, GError **error)
{
    struct builder *builder = context;
    struct arena *memory = &builder->timeline->memory;
    struct task_node *node = arena_new(memory, struct task_node, 1);
    *node = (struct task_node){ .task = summarise(run, memory) };
    node->steps = arena_new(memory, struct step, most_steps(run));
    builder->packed_bytes = 0;
    add_steps(builder, node, run);
    const size_t bytes = run->record_count * STEP_BYTES + 2 * builder->packed_bytes;
    const size_t run_bytes = run->record_count * RUN_RECORD_BYTES;
    if (!record_source_reserve_memory(builder->source, bytes, "the timeline", error) ||
        !record_source_check_memory(builder->source, run_bytes, "the timeline", error))
        return VISIT_FAIL;
    truncations_note(&builder->timeline->truncations, run);
    bool selected = false;
    for (size_t i = 0; i < run->record_count && !selected; i++)
        selected = filter_matches(builder->filter, run->records[i]);
    if (selected && g_str_equal(run->id, builder->root)) {
        place(builder, node, 0);
    } else if (node->task.parent) {
        node->sibling = g_hash_table_lookup(builder->children, node->task.parent);
        g_hash_table_insert(builder->children, (gpointer)node->task.parent, node);
    }
    return VISIT_NEXT;
}

static bool may_be_related(const struct timeline_task *parent, const struct timeline_task *child)
{
    return !parent->tenant || !child->tenant || g_str_equal(parent->tenant, child->tenant);
}

static void list_depth_first(struct builder *builder)
{
    while (builder->stack->len > 0) {
        struct task_node *parent = g_ptr_array_steal_index(builder->stack, builder->stack->len - 1);
        g_ptr_array_add(builder->timeline->tasks, &parent->task);
        for (size_t i = 0; i < parent->step_count; i++)
            g_ptr_array_add(builder->timeline->steps, &parent->steps[i]);
        struct task_node *child = g_hash_table_lookup(builder->children, parent->task.id);
        for (; child; child = child->sibling)
            if (!child->placed && may_be_related(&parent->task, &child->task))
                place(builder, child, parent->task.depth + 1);
    }
}

/* Each event source has its own `seq`, so that cannot order steps; the log's order does. */
static int by_time(gconstpointer left, gconstpointer right)
{
    const struct step *a = *(const struct step *const *)left;
    const struct step *b = *(const struct step *const *)right;
    if (a->time != b->time)
        return a->time < b->time ? -1 : 1;
    if (a->edge != b->edge)
        return COMPARE(a->edge, b->edge);
    return COMPARE(a->indexes[0], b->indexes[0]);
}

bool timeline_compute(struct timeline *timeline, struct history *history, const char *task,
                      const struct filter *filter, GError **error)
{
    timeline->tasks = g_ptr_array_new();
    timeline->steps = g_ptr_array_new();
    g_autoptr(GHashTable) children = string_map_new(NULL, NULL);
    g_autoptr(GPtrArray) stack = g_ptr_array_new();
    g_autoptr(GString) row = g_string_new(NULL);
    struct builder builder = {
        timeline, task, filter, children, stack, row, history_source(history), 0
    };
    g_autoptr(Filter) family = family_filter(history, task, error);
    if (!family || !history_runs(history, family, ALL_FIELDS, take_run, &builder, error))
        return false;
    list_depth_first(&builder);
    g_ptr_array_sort(timeline->steps, by_time);
    return true;
}

struct caveat_counts timeline_caveats(const struct timeline *timeline)
{
    struct caveat_counts sum = { 0 };
    for (guint i = 0; i < timeline->tasks->len; i++) {
        const struct timeline_task *task = timeline->tasks->pdata[i];
        sum.opaque += task->caveats.opaque;
        sum.unreadable += task->caveats.unreadable;
        sum.uploads += task->caveats.uploads;
        sum.in_failed_lines += task->caveats.in_failed_lines;
        sum.conditional += task->caveats.conditional;
        sum.asked += task->caveats.asked;
        sum.imported += task->caveats.imported;
    }
    return sum;
}

void timeline_clear(struct timeline *timeline)
{
    g_clear_pointer(&timeline->tasks, g_ptr_array_unref);
    g_clear_pointer(&timeline->steps, g_ptr_array_unref);
    truncations_clear(&timeline->truncations);
    arena_clear(&timeline->memory);
}
