#include "enforce/mcp/mcp_task.h"

#include "base/hash_table.h"
#include "enforce/conversation/gate_tasks.h"
#include "enforce/gate_internal.h"

struct mcp_tasks {
    const struct mcp_options *options;
    GHashTable *begun; /* the ids of the proxy's own tasks, or of the named one */
    char *latest;      /* the conversation's task that the last call was in, or NULL */
};

struct mcp_tasks *mcp_tasks_new(const struct mcp_options *options)
{
    const struct mcp_tasks tasks = { options, string_map_new(g_free, NULL), NULL };
    return g_memdup2(&tasks, sizeof tasks);
}

void mcp_tasks_free(struct mcp_tasks *tasks)
{
    g_hash_table_unref(tasks->begun);
    g_free(tasks->latest);
    g_free(tasks);
}

static bool is_open(const struct note *conversation)
{
    return conversation && !(conversation->flags & CONVERSATION_ENDED);
}

static const char *sole_task_of(const struct notes *notes, const char *process)
{
    const char *task = NULL;
    FOR_EACH_NOTE(note, notes, NOTE_CONVERSATION) {
        if (!is_open(note) || !note_texts_equal(note->process, process))
            continue;
        if (known_to_differ(task, note->task))
            return NULL;
        task = note->task;
    }
    return task;
}

static bool is_of_a_conversation(const struct notes *notes, const char *task)
{
    FOR_EACH_NOTE(note, notes, NOTE_CONVERSATION)
        if (g_str_equal(note->task, task))
            return true;
    return false;
}

/* One request while its task is being found. Its texts are in the notes' arena. */
struct search {
    struct mcp_tasks *tasks;
    struct gate *gate;
    struct notes *notes;
    const char *stated, *inherited; /* the conversation's id, by the request and by the variable */
    bool is_for_call;               /* else it leaves no note */
};

static const char *find_conversations_task(const struct search *search,
                                           const struct sighting *sighting)
{
    const struct notes *notes = search->notes;
    const struct note *stated = notes_find(notes, NOTE_CONVERSATION, search->stated);
    if (search->stated)
        return stated ? stated->task : search->stated;
    const char *task = sighting ? shared_call_task(notes, search->gate, sighting) : NULL;
    /* The variable keeps its value after /clear. */
    const struct note *inherited = notes_find(notes, NOTE_CONVERSATION, search->inherited);
    if (!task && is_open(inherited))
        task = inherited->task;
    return task ? task : sole_task_of(notes, search->tasks->options->process);
}

/* Before any hook, the servers of a conversation that has an id share a task. That is not named as
 * the conversation is, since a hook may yet start that one under another template. */
static const char *enter_shared_task(const struct search *search, const char *session)
{
    if (!session || notes_find(search->notes, NOTE_CONVERSATION, session))
        return NULL;
    g_autofree char *task = g_strconcat(session, "-mcp", NULL);
    gate_switch_task(search->gate, task);
    return !search->gate->task.state.start || gate_fits_task(search->gate) ? session : NULL;
}

/* A task that a conversation has taken over is that conversation's alone. */
static void enter_own_task(const struct search *search)
{
    const char *first = search->tasks->options->gate.task;
    g_autofree char *task = g_strdup(first);
    for (unsigned number = 2; is_of_a_conversation(search->notes, task); number++) {
        g_free(task);
        task = g_strdup_printf("%s-%u", first, number);
    }
    gate_switch_task(search->gate, task);
}

static struct note *find_server_note(const struct notes *notes, const char *task)
{
    FOR_EACH_NOTE(note, notes, NOTE_SERVER)
        if (g_str_equal(note->task, task))
            return note;
    return NULL;
}

static bool has_open_conversation(const struct notes *notes, const char *process)
{
    FOR_EACH_NOTE(note, notes, NOTE_CONVERSATION)
        if (is_open(note) && note_texts_equal(note->process, process))
            return true;
    return false;
}

enum placement {
    IN_CONVERSATION,
    IN_SHARED_TASK, /* which another server may have ended */
    IN_OWN_TASK,
};

static enum placement place(const struct search *search, const struct sighting *sighting)
{
    struct gate *gate = search->gate;
    const char *process = search->tasks->options->process;
    const char *task = find_conversations_task(search, sighting);
    if (task)
        gate_switch_task(gate, task);
    if (task && gate_fits_task(gate))
        return IN_CONVERSATION;
    const char *session =
        enter_shared_task(search, search->stated ? search->stated : search->inherited);
    if (!session)
        enter_own_task(search);
    /* Where hooks have run, the next new conversation is not the one that made this call. */
    if (search->is_for_call && !find_server_note(search->notes, gate->task_id) &&
        (session || (!search->stated && !has_open_conversation(search->notes, process))))
        notes_add(search->notes, &(struct note){ NOTE_SERVER, .task = gate->task_id,
                                                 .process = process, .id = session });
    return session ? IN_SHARED_TASK : IN_OWN_TASK;
}

static const char *session_of(const struct gate *gate, struct node request, struct arena *arena)
{
    const struct node id = node_get(request, "params._meta[\"x-codex-turn-metadata\"].session_id");
    return note_text(gate, FIELD_TASK, shared_call_text(id, arena), arena);
}

/* `placement` is NULL where no call is being made. */
static bool find_placement(struct mcp_tasks *tasks, struct gate *gate, struct node request,
                           const struct sighting *sighting, enum placement *placement,
                           GError **error)
{
    const struct mcp_options *options = tasks->options;
    /* Without the notes, the call would escape its conversation's ratchet. */
    g_autoptr(Notes) notes =
        options->is_own_task ? notes_open(gate, options->gate.enforce ? error : NULL) : NULL;
    if (!notes) {
        gate_switch_task(gate, options->gate.task);
        return !options->is_own_task || !options->gate.enforce;
    }
    const struct search search = {
        tasks,
        gate,
        notes,
        .stated = session_of(gate, request, &notes->memory),
        .inherited = note_text(gate, FIELD_TASK, options->session, &notes->memory),
        .is_for_call = placement != NULL,
    };
    const enum placement found = place(&search, sighting);
    if (placement)
        *placement = found;
    return true;
}

/* The first task's id has been told at the start. */
static void announce(const struct gate *gate)
{
    const struct gate_options *options = &gate->options;
    g_autofree char *first = redactor_clean(gate->redactor, FIELD_TASK, options->task);
    g_autofree char *message = g_strconcat("task ", gate->task_id, NULL);
    if (!g_str_equal(first, gate->task_id))
        options->notice(message, options->context);
}

bool mcp_tasks_enter(struct mcp_tasks *tasks, struct gate *gate, struct node request,
                     const struct sighting *sighting, GError **error)
{
    enum placement placement = IN_OWN_TASK;
    if (!find_placement(tasks, gate, request, sighting, &placement, error))
        return false;
    g_free(tasks->latest);
    tasks->latest = placement == IN_OWN_TASK ? NULL : g_strdup(gate->task_id);
    const bool reopens = placement == IN_SHARED_TASK && gate->task.state.end;
    if (placement == IN_CONVERSATION ||
        (!reopens && g_hash_table_contains(tasks->begun, gate->task_id)))
        return true;
    if (!gate_begin(gate, reopens ? SESSION_RESUMED : SESSION_NEW, error))
        return false;
    if (g_hash_table_add(tasks->begun, g_strdup(gate->task_id)))
        announce(gate);
    return true;
}

/* Only a call may name its conversation, so the last one knew best. */
bool mcp_tasks_foresee(struct mcp_tasks *tasks, struct gate *gate, GError **error)
{
    if (tasks->latest)
        gate_switch_task(gate, tasks->latest);
    const struct event *end = gate->task.state.end;
    return (tasks->latest && (!end || !end_can_be_undone(end))) ||
           find_placement(tasks, gate, (struct node){ 0 }, NULL, NULL, error);
}

/* Whether the task is still the proxy's to end. A conversation that has an id can take it over even
 * afterwards. */
static bool release(const struct gate *gate, const char *task)
{
    g_autoptr(Notes) notes = notes_open(gate, NULL);
    const struct note *server = notes ? find_server_note(notes, task) : NULL;
    if (server && !server->id)
        notes_remove(notes, server);
    return !notes || !is_of_a_conversation(notes, task);
}

bool mcp_tasks_end(struct mcp_tasks *tasks, struct gate *gate, GError **error)
{
    if (!tasks->options->is_own_task)
        return true;
    /* Only the log knows whether a process before this one started it. */
    g_hash_table_add(tasks->begun, g_strdup(tasks->options->gate.task));
    g_autofree const char **all = (const char **)g_hash_table_get_keys_as_array(tasks->begun, NULL);
    g_autoptr(GError) first = NULL;
    for (const char **task = all; *task; task++) {
        g_autoptr(GError) trouble = NULL;
        if (!release(gate, *task))
            continue;
        gate_switch_task(gate, *task);
        if (!gate_end(gate, COMPONENT_HARNESS, OUTCOME_UNKNOWN, true, &trouble) && !first &&
            !error_is(trouble, ERROR_USAGE))
            first = g_steal_pointer(&trouble);
    }
    if (!first)
        return true;
    g_propagate_error(error, g_steal_pointer(&first));
    return false;
}
