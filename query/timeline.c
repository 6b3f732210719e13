#include "query/timeline.h"

#include "base/table.h"
#include "event/row.h"
#include "query/family.h"
#include "query/gaps.h"

/* A run that may turn out to be below the task. */
struct relative {
    struct timeline_task task;
    struct step *steps;
    size_t step_count;
    struct relative *sibling; /* the next with the same parent */
    bool placed;
};

struct builder {
    struct timeline *timeline;
    const char *root;
    const struct filter *filter;
    GHashTable *children; /* from a parent's id to the first of them */
    GPtrArray *stack;     /* placed, but not yet listed */
    GString *row;
};

void step_record(const struct step *step, struct event *record)
{
    struct cursor in = cursor_over(step->row);
    event_init(record);
    row_decode(&in, record);
}

/* The start's word, else that of the first record that counts. */
static const struct event *witness(const struct run *run, enum field_id id)
{
    if (run->start && event_has(run->start, id))
        return run->start;
    for (size_t i = 0; i < run->record_count; i++)
        if (event_has(run->records[i], id) && event_component(run->records[i]) != COMPONENT_MODEL)
            return run->records[i];
    return NULL;
}

static const char *run_text(const struct run *run, enum field_id id, struct arena *memory)
{
    const struct event *record = witness(run, id);
    return record ? arena_strdup(memory, event_text(record, id)) : NULL;
}

static struct timeline_task summarise(const struct run *run, struct arena *memory)
{
    const struct event *versioned = witness(run, FIELD_TEMPLATE_VERSION);
    struct timeline_task task = {
        .id = arena_strdup(memory, run->id),
        .parent = run_text(run, FIELD_PARENT_TASK, memory),
        .tenant = run_text(run, FIELD_TENANT, memory),
        .principal = run_text(run, FIELD_PRINCIPAL, memory),
        .actor = run_text(run, FIELD_ACTOR, memory),
        .template = run_text(run, FIELD_TEMPLATE, memory),
        .template_version = versioned ? event_number(versioned, FIELD_TEMPLATE_VERSION) : -1,
        .has_start = run->start != NULL,
        .has_end = run->end != NULL,
        .started = run->start ? event_time(run->start) : 0,
        .ended = run->end ? event_time(run->end) : 0,
        .period = run_period(run),
        .outcome = run->end ? (enum outcome)event_number(run->end, FIELD_OUTCOME) : OUTCOME_UNKNOWN,
    };
    for (size_t i = 0; i < run->action_count; i++) {
        task.allowed += run->actions[i].verdict == VERDICT_ALLOWED;
        task.denied += run->actions[i].verdict == VERDICT_DENIED;
        task.undecided += run->actions[i].verdict == VERDICT_UNDECIDED;
    }
    return task;
}

static struct step *add_step(struct builder *builder, struct relative *relative,
                             const struct event *shown, const struct event *const *records,
                             size_t count)
{
    struct arena *memory = &builder->timeline->memory;
    GString *row = g_string_truncate(builder->row, 0);
    row_encode(row, shown, ALL_FIELDS);
    uint64_t *indexes = arena_new(memory, uint64_t, count);
    struct step *step = &relative->steps[relative->step_count++];
    *step = (struct step){
        .task = &relative->task,
        .time = event_time(shown),
        .row = { (const uint8_t *)arena_copy(memory, row->str, row->len), row->len },
        .indexes = indexes,
        .index_count = count,
    };
    for (size_t i = 0; i < count; i++) {
        indexes[i] = event_index(records[i]);
        step->components |= (uint16_t)(1U << event_component(records[i]));
    }
    return step;
}

static void place(struct builder *builder, struct relative *relative, size_t depth)
{
    relative->placed = true;
    relative->task.depth = depth;
    g_ptr_array_add(builder->stack, relative);
}

static enum visit take_run(const struct run *run, void *context, GError **error G_GNUC_UNUSED)
{
    struct builder *builder = context;
    struct arena *memory = &builder->timeline->memory;
    struct relative *relative = arena_new(memory, struct relative, 1);
    *relative = (struct relative){ .task = summarise(run, memory) };
    relative->steps = arena_new(memory, struct step, run->record_count);
    for (const struct action *action = run->actions; action < run->actions + run->action_count;
         action++) {
        struct step *step =
            add_step(builder, relative, &action->joined, action->events, action->event_count);
        step->is_action = true;
        step->verdict = action->verdict;
    }
    bool selected = false;
    for (size_t i = 0; i < run->record_count; i++) {
        const struct event *record = run->records[i];
        selected = selected || filter_matches(builder->filter, record);
        if (event_kind(record) != KIND_ACTION || event_component(record) == COMPONENT_MODEL)
            add_step(builder, relative, record, &record, 1);
    }
    if (selected && g_str_equal(run->id, builder->root)) {
        place(builder, relative, 0);
    } else if (relative->task.parent) {
        relative->sibling = g_hash_table_lookup(builder->children, relative->task.parent);
        g_hash_table_insert(builder->children, (gpointer)relative->task.parent, relative);
    }
    return VISIT_NEXT;
}

static bool may_be_kin(const struct timeline_task *parent, const struct timeline_task *child)
{
    return !parent->tenant || !child->tenant || g_str_equal(parent->tenant, child->tenant);
}

static void list_depth_first(struct builder *builder)
{
    while (builder->stack->len > 0) {
        struct relative *parent = g_ptr_array_steal_index(builder->stack, builder->stack->len - 1);
        g_ptr_array_add(builder->timeline->tasks, &parent->task);
        for (size_t i = 0; i < parent->step_count; i++)
            g_ptr_array_add(builder->timeline->steps, &parent->steps[i]);
        struct relative *child = g_hash_table_lookup(builder->children, parent->task.id);
        for (; child; child = child->sibling)
            if (!child->placed && may_be_kin(&parent->task, &child->task))
                place(builder, child, parent->task.depth + 1);
    }
}

/* Sources count apart, so `seq` cannot order their steps; the log's order does. */
static int by_time(gconstpointer left, gconstpointer right)
{
    const struct step *a = *(const struct step *const *)left;
    const struct step *b = *(const struct step *const *)right;
    if (a->time != b->time)
        return a->time < b->time ? -1 : 1;
    return (a->indexes[0] > b->indexes[0]) - (a->indexes[0] < b->indexes[0]);
}

bool timeline_compute(struct timeline *timeline, struct history *history, const char *task,
                      const struct filter *filter, GError **error)
{
    timeline->tasks = g_ptr_array_new();
    timeline->steps = g_ptr_array_new();
    g_autoptr(GHashTable) children = text_table_new(NULL, NULL);
    g_autoptr(GPtrArray) stack = g_ptr_array_new();
    g_autoptr(GString) row = g_string_new(NULL);
    struct builder builder = { timeline, task, filter, children, stack, row };
    g_autoptr(Filter) family = family_filter(history, task, error);
    if (!family || !history_runs(history, family, ALL_FIELDS, take_run, &builder, error))
        return false;
    list_depth_first(&builder);
    g_ptr_array_sort(timeline->steps, by_time);
    return true;
}

void timeline_clear(struct timeline *timeline)
{
    g_clear_pointer(&timeline->tasks, g_ptr_array_unref);
    g_clear_pointer(&timeline->steps, g_ptr_array_unref);
    arena_clear(&timeline->memory);
}
