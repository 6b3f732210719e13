#include "collector/erasure/queued_restraints.h"

#include "base/hash_table.h"
#include "collector/erasure/scratch_log.h"
#include "enforce/remote/task_file.h"
#include "event/event_order.h"

#define COMMON_FIELDS                                                             \
    (FIELD_BIT(FIELD_KIND) | FIELD_BIT(FIELD_TIME) | FIELD_BIT(FIELD_COMPONENT) | \
     FIELD_BIT(FIELD_TASK) | FIELD_BIT(FIELD_SEQ))
#define RESTRAINING_FIELDS                                                            \
    (FIELD_BIT(FIELD_RATCHET) | FIELD_BIT(FIELD_GRANTS) | FIELD_BIT(FIELD_AWAITING) | \
     FIELD_BIT(FIELD_OUTCOME))

struct queued_restraints {
    char *folder;
    struct digest_key key;
    const struct subject *subject;
    GHashTable *tasks; /* struct kept_task, by id */
};

struct kept_task {
    struct live_task live;
    bool is_exhausted; /* by a stand-in that was added */
};

static void kept_task_free(void *task)
{
    live_task_clear(&((struct kept_task *)task)->live);
    g_free(task);
}

struct queued_restraints *queued_restraints_new(const char *state_folder,
                                                const struct digest_key *key,
                                                const struct subject *subject)
{
    const struct queued_restraints restraints = { g_strdup(state_folder), *key, subject,
                                                  string_map_new(g_free, kept_task_free) };
    return g_memdup2(&restraints, sizeof restraints);
}

void queued_restraints_free(struct queued_restraints *restraints)
{
    g_hash_table_unref(restraints->tasks);
    g_free(restraints->folder);
    g_free(restraints);
}

static struct kept_task *find_task(struct queued_restraints *restraints, const char *id)
{
    struct kept_task *task = g_hash_table_lookup(restraints->tasks, id);
    if (task)
        return task;
    char *own_id = g_strdup(id);
    task = g_new0(struct kept_task, 1);
    task->live.id = own_id;
    g_auto(TaskFile) file = { .folder = restraints->folder, .key = &restraints->key };
    task_file_load(&file, &task->live);
    g_hash_table_insert(restraints->tasks, own_id, task);
    return task;
}

/* Where the task's template is not known here, any grant may have a budget. */
static bool may_have_spent(const struct task_state *task, const struct event *action)
{
    const struct template *template = task->ceiling.template;
    if (!template)
        return (!task->start || task->dispatch) && !event_refuses(action);
    g_autoptr(Spending) spending = spending_new();
    spending_add(spending, &task->ceiling, action);
    for (size_t i = 0; i < template->grant_count; i++)
        if (spending_of(spending, template->grants[i].id).of[MEASURE_USES] > 0)
            return true;
    return false;
}

/* The harness would start the task again, with a new deadline. */
static bool sets_deadline(const struct task_state *task, const struct event *start)
{
    return task->deadline != INT64_MAX && events_agree(task->start, start, FIELD_BIT(FIELD_ID));
}

/* False if the event takes nothing from its task. */
static bool strip(struct event *event, const struct kept_task *task, struct arena *arena)
{
    const struct event whole = *event;
    const enum kind kind = event_kind(&whole);
    const struct task_state *state = &task->live.state;
    event->present &= COMMON_FIELDS;
    if (kind == KIND_RATCHET || kind == KIND_RATCHET_ACK ||
        (kind == KIND_TASK_END && !end_can_be_undone(&whole))) {
        event->present |= whole.present & RESTRAINING_FIELDS;
        event_append_attr(event, OFFLINE_ATTR, event_attr(&whole, OFFLINE_ATTR), arena);
    } else if (kind == KIND_TASK_START && sets_deadline(state, &whole)) {
        event_set_number(event, FIELD_KIND, KIND_TASK_END);
        event_set_number(event, FIELD_OUTCOME, OUTCOME_TIMEOUT);
    } else if (!task->is_exhausted && (event_spends_all(&whole) ||
                                       (kind == KIND_ACTION && may_have_spent(state, &whole)))) {
        event_set_number(event, FIELD_KIND, KIND_GAP);
        event_set_number(event, FIELD_UNTIL, event_time(&whole));
        event_set_number(event, FIELD_RECORDS, 1);
        event_append_attr(event, BUDGETS_ATTR, "spent", arena);
    } else {
        return false;
    }
    event_append_attr(event, "cause", ERASED_BEFORE_DELIVERY, arena);
    event_append_attr(event, COUNTER_ATTR, event_counter(&whole), arena);
    return true;
}

enum kind queued_restraints_add(struct queued_restraints *restraints, const struct event *erased,
                                struct batch *batch)
{
    if (!event_has(erased, FIELD_TASK))
        return KIND_HEARTBEAT;
    struct kept_task *task = find_task(restraints, event_text(erased, FIELD_TASK));
    g_auto(Arena) arena = { 0 };
    struct event stand_in = *erased;
    if (!strip(&stand_in, task, &arena))
        return KIND_HEARTBEAT;
    struct event named = stand_in;
    named.present &= FIELD_BIT(FIELD_TASK);
    if (subject_find(restraints->subject, &named) == MENTION_WHOLE)
        return KIND_HEARTBEAT;
    g_autofree char *id = g_uuid_string_random();
    event_set_text(&stand_in, FIELD_ID, id);
    task->is_exhausted |= event_spends_all(&stand_in);
    batch_add(batch, &stand_in);
    return event_kind(&stand_in);
}
