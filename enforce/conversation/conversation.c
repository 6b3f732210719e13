#include "enforce/conversation/conversation.h"

#include "enforce/conversation/gate_tasks.h"
#include "enforce/conversation/notes.h"
#include "enforce/gate_internal.h"

/* One conversation while its task is being found. */
struct search {
    struct conversation *conversation;
    struct gate *gate;
    struct notes *notes;
    struct note found; /* its note, as it should be */
};

static void link_to(struct search *search, const char *task, const char *subagent)
{
    search->found.task = task;
    search->found.subagent = subagent;
    search->found.flags |= CONVERSATION_LINKED;
}

static const char *name_of(const struct note *subagent)
{
    return subagent && subagent->subagent ? subagent->subagent : "subagent";
}

/* Takes the oldest subagent that the task expects. Among several names, nothing tells which. */
static const char *take_subagent(struct notes *notes, const char *task)
{
    struct note *oldest = NULL;
    bool names_differ = false;
    FOR_EACH_NOTE(note, notes, NOTE_SUBAGENT)
        if (g_str_equal(note->task, task)) {
            names_differ |= oldest && g_strcmp0(oldest->subagent, note->subagent) != 0 &&
                            !(note->flags & SUBAGENT_FOUND);
            oldest = note->flags & SUBAGENT_FOUND ? oldest : note;
        }
    if (oldest) {
        oldest->flags |= SUBAGENT_FOUND;
        notes->has_changed = true;
    }
    FOR_EACH_NOTE(note, notes, NOTE_SUBAGENT)
        if (names_differ && g_str_equal(note->task, task))
            note->subagent = NULL;
    return name_of(oldest);
}

static void link_to_parent(struct search *search)
{
    struct arena *arena = &search->notes->memory;
    const struct conversation *conversation = search->conversation;
    const char *id = note_text(search->gate, FIELD_TASK, conversation->parent, arena);
    const struct note *parent = notes_find(search->notes, NOTE_CONVERSATION, id);
    const char *task = parent ? parent->task : id;
    const char *expected = take_subagent(search->notes, task);
    const char *stated = note_text(search->gate, FIELD_ACTOR, conversation->subagent, arena);
    link_to(search, task, stated ? stated : expected);
}

/* If several tasks expect one, the subagent's past is that of a fork: some other task's. */
static bool link_as_expected_subagent(struct search *search)
{
    struct note *named = notes_find(search->notes, NOTE_SUBAGENT, search->found.id);
    if (named) {
        named->flags |= SUBAGENT_FOUND;
        link_to(search, named->task, name_of(named));
        return true;
    }
    const char *task = NULL;
    bool is_ambiguous = false;
    FOR_EACH_NOTE(note, search->notes, NOTE_SUBAGENT)
        if (!(note->flags & SUBAGENT_FOUND) &&
            note_texts_equal(note->process, search->found.process)) {
            is_ambiguous |= known_to_differ(task, note->task);
            task = note->task;
        }
    if (task && !is_ambiguous)
        link_to(search, task, take_subagent(search->notes, task));
    else if (task && !search->conversation->is_in_named_task)
        search->conversation->origin = SESSION_FORKED;
    return task != NULL;
}

static bool is_of_conversation(const struct note *server, const struct search *search)
{
    if (server->id)
        return g_str_equal(server->id, search->found.id);
    return !search->conversation->replaces_others &&
           note_texts_equal(server->process, search->found.process);
}

/* Of several servers' tasks it takes the newest. What the others have read, it must not outrun. */
static void take_over_from_server(struct search *search)
{
    FOR_EACH_NOTE(server, search->notes, NOTE_SERVER) {
        if (!is_of_conversation(server, search))
            continue;
        gate_switch_task(search->gate, server->task);
        if (!gate_fits_task(search->gate))
            continue;
        notes_remove(search->notes, server);
        if (!(search->found.flags & CONVERSATION_LINKED))
            link_to(search, server->task, NULL);
        else if (search->gate->task.state.ratchet > 0)
            search->conversation->origin = SESSION_FORKED;
        search->conversation->reopens = true;
    }
}

static void find_link(struct search *search, const struct note *known)
{
    const struct conversation *conversation = search->conversation;
    if (known && known->flags & CONVERSATION_LINKED) {
        link_to(search, known->task, known->subagent);
    } else if (known_to_differ(conversation->parent, conversation->id)) {
        link_to_parent(search);
    } else if (!known && (conversation->is_in_named_task || !search->gate->task.state.start)) {
        if (conversation->may_be_subagent && link_as_expected_subagent(search))
            return;
        if (!conversation->is_in_named_task && conversation->origin == SESSION_NEW)
            take_over_from_server(search);
    }
}

/* Most events change nothing, and then write nothing. */
static bool is_current(const struct note *known, const struct note *found)
{
    return known && known->flags == found->flags && g_str_equal(known->task, found->task) &&
           g_strcmp0(known->process, found->process) == 0 &&
           g_get_real_time() - known->time < G_TIME_SPAN_HOUR;
}

static void end_note(struct notes *notes, struct note *note)
{
    note->flags |= CONVERSATION_ENDED;
    notes->has_changed = true;
}

static void keep_note(const struct search *search, const struct note *known)
{
    struct notes *notes = search->notes;
    FOR_EACH_NOTE(other, notes, NOTE_CONVERSATION)
        if (search->conversation->replaces_others && other != known &&
            note_texts_equal(other->process, search->found.process))
            end_note(notes, other);
    if (is_current(known, &search->found))
        return;
    notes_remove(notes, known);
    notes_add(notes, &search->found);
}

static void find_task(struct conversation *conversation, struct gate *gate, struct notes *notes,
                      struct arena *arena)
{
    const char *given = arena_strdup(arena, gate->task_id);
    struct search search = {
        conversation,
        gate,
        notes,
        .found = { NOTE_CONVERSATION, .task = given, .process = conversation->process,
                   .id = note_text(gate, FIELD_TASK, conversation->id, arena) },
    };
    const struct note *known = notes_find(notes, NOTE_CONVERSATION, search.found.id);
    find_link(&search, known);
    if (conversation->is_in_named_task)
        search.found.task = given;
    if (known && !conversation->reopens)
        search.found.flags |= known->flags & CONVERSATION_ENDED;
    keep_note(&search, known);
    conversation->is_subagent = search.found.subagent != NULL;
    if (conversation->is_subagent)
        conversation->subagent = arena_strdup(arena, search.found.subagent);
    if (!g_str_equal(search.found.task, gate->task_id))
        gate_switch_task(gate, search.found.task);
}

bool conversation_enter(struct conversation *conversation, struct gate *gate, struct arena *arena,
                        GError **error)
{
    gate_switch_task(gate, gate->task_id);
    /* Without its note, a subagent would escape its parent's ratchet. */
    struct notes *notes = notes_open(gate, gate->options.enforce ? error : NULL);
    if (notes)
        find_task(conversation, gate, notes, arena);
    else if (gate->options.enforce)
        return false;
    notes_close(notes);
    const struct task_state *task = &gate->task.state;
    /* A claim may name a new task's principal, but never contradicts one. */
    if (!task->start && !gate->options.principal && !conversation->is_in_named_task)
        gate->options.principal = conversation->user;
    return gate_begin(gate, conversation->origin, error) &&
           (!conversation->reopens || !task->end || conversation->origin == SESSION_RESUMED ||
            gate_begin(gate, SESSION_RESUMED, error));
}

bool conversation_end(const struct conversation *conversation, struct gate *gate, GError **error)
{
    g_auto(Arena) arena = { 0 };
    const char *id = note_text(gate, FIELD_TASK, conversation->id, &arena);
    struct notes *notes = notes_open(gate, NULL);
    struct note *note = notes ? notes_find(notes, NOTE_CONVERSATION, id) : NULL;
    if (note)
        end_note(notes, note);
    notes_close(notes);
    return conversation->is_in_named_task || conversation->is_subagent ||
           gate_end(gate, COMPONENT_HARNESS, OUTCOME_UNKNOWN, false, error);
}

static struct note note_of_subagent(const struct gate *gate, struct subagent subagent,
                                    struct arena *arena)
{
    return (struct note){ NOTE_SUBAGENT, subagent.is_from_call ? SUBAGENT_FROM_CALL : 0,
                          .task = gate->task_id,
                          .id = note_text(gate, FIELD_TASK, subagent.id, arena),
                          .subagent = note_text(gate, FIELD_ACTOR, subagent.name, arena) };
}

/* The task's note with that id, else one that has the flag. */
static struct note *find_subagent(const struct notes *notes, const struct note *wanted,
                                  unsigned flag)
{
    struct note *flagged = NULL;
    FOR_EACH_NOTE(note, notes, NOTE_SUBAGENT) {
        if (!g_str_equal(note->task, wanted->task))
            continue;
        if (note_texts_equal(note->id, wanted->id))
            return note;
        flagged = note->flags & flag ? note : flagged;
    }
    return flagged;
}

void conversation_expect_subagent(const struct conversation *conversation, struct gate *gate,
                                  struct subagent subagent)
{
    g_autoptr(Notes) notes = notes_open(gate, NULL);
    if (!notes)
        return;
    struct note note = note_of_subagent(gate, subagent, &notes->memory);
    note.process = conversation->process;
    notes_remove(notes,
                 find_subagent(notes, &note, subagent.is_from_call ? 0 : SUBAGENT_FROM_CALL));
    notes_add(notes, &note);
}

void conversation_forget_subagent(struct gate *gate, struct subagent subagent)
{
    g_autoptr(Notes) notes = notes_open(gate, NULL);
    if (!notes)
        return;
    const struct note wanted = note_of_subagent(gate, subagent, &notes->memory);
    /* Without an id, it is one that made a call, unless none did. */
    const struct note *ended = find_subagent(notes, &wanted, wanted.id ? 0 : SUBAGENT_FOUND);
    FOR_EACH_NOTE(note, notes, NOTE_SUBAGENT)
        if (!ended && !wanted.id && g_str_equal(note->task, wanted.task) &&
            g_strcmp0(note->subagent, wanted.subagent) == 0)
            ended = note;
    notes_remove(notes, ended);
}
