#include "enforce/conversation/shared_call.h"

#include "enforce/judged_call.h"

enum {
    RESPELLED_MAX_BYTES = 1 << 20, /* a tree of larger arguments would take too much memory */
};

/* How long a decision holds for a call that waits, say for its user. */
static const GTimeSpan decision_lifetime = G_TIME_SPAN_HOUR;

const char *shared_call_text(struct node value, struct arena *arena)
{
    const struct bytes text = node_text(value, arena);
    char *copy = text.size > 0 ? arena_copy(arena, text.at, text.size) : NULL;
    for (size_t i = 0; i < text.size; i++)
        if (copy[i] == '\0')
            copy[i] = '\x01';
    return copy;
}

struct node shared_call_arguments(struct node arguments, struct arena *arena)
{
    if (!node_exists(arguments))
        return (struct node){ text_of("{}") };
    if (arguments.json.size > RESPELLED_MAX_BYTES)
        return arguments;
    g_autoptr(json_t) tree = json_loadb((const char *)arguments.json.at, arguments.json.size,
                                        JSON_REJECT_DUPLICATES | JSON_ALLOW_NUL, NULL);
    g_autofree char *text = tree ? json_dumps(tree, JSON_COMPACT | JSON_SORT_KEYS) : NULL;
    return text ? (struct node){ text_of(arena_strdup(arena, text)) } : arguments;
}

static const char *digest_of(const struct gate *gate, struct bytes content, struct arena *arena)
{
    g_autoptr(GString) digest = g_string_new(NULL);
    digest_append(gate->digester, digest, DIGEST_FULL, content.at, content.size);
    return arena_strdup(arena, strrchr(digest->str, ':') + 1);
}

/* Of all that a decision depends on. */
static const char *digest_targets(const struct gate *gate, struct tool_call *call)
{
    g_autoptr(GString) all = g_string_new(NULL);
    put_blob(all, call->operation, strlen(call->operation));
    for (guint i = 0; i < call->targets->len; i++) {
        const struct target *target = &g_array_index(call->targets, struct target, i);
        const char *const texts[] = { target->resource, target->recipient, target->classification,
                                      target->command, target->unreadable };
        for (size_t j = 0; j < G_N_ELEMENTS(texts); j++)
            put_blob(all, texts[j] ? texts[j] : "", text_of(texts[j]).size);
        g_string_append_printf(all, "%d %d %d %d;", target->effect, target->reading,
                               target->unresolved, target->has_unknown_targets);
    }
    return digest_of(gate, bytes_of(all), &call->memory);
}

static struct note note_of(const struct gate *gate, const struct sighting *sighting,
                           struct arena *arena)
{
    const char *cwd = note_text(gate, FIELD_RESOURCE, sighting->cwd, arena);
    return (struct note){
        .type = NOTE_CALL,
        .flags = sighting->seen_by,
        .task = gate->task_id,
        .process = sighting->process,
        .id = note_text(gate, FIELD_REQUEST, sighting->id, arena),
        .operation = note_text(gate, FIELD_OPERATION, sighting->operation, arena),
        .cwd = note_texts_equal(cwd, sighting->cwd) ? cwd : NULL,
        .arguments = digest_of(gate, sighting->arguments.json, arena),
    };
}

/* Whether a client's name for an MCP tool ends in the server's own. Clients put the server before
 * it, and replace the characters that a model's API forbids. */
static bool ends_in_tool(const char *name, const char *tool)
{
    const size_t size = strlen(tool);
    if (strlen(name) <= size ||
        !(g_ascii_strncasecmp(name, "mcp", strlen("mcp")) == 0 || strchr(name, '-')))
        return false;
    const char *end = name + strlen(name) - size;
    for (size_t i = 0; i < size; i++)
        if (end[i] != tool[i] && (end[i] != '_' || g_ascii_isalnum(tool[i])))
            return false;
    return !g_ascii_isalnum(end[-1]);
}

/* Cursor names a tool MCP:TOOL in some events, and gives its server in others. */
static bool lacks_only_server(const char *name, const char *other)
{
    return g_str_has_prefix(name, "MCP:") && ends_in_tool(other, name + strlen("MCP:"));
}

static bool names_agree(const struct note *note, const struct note *seen)
{
    if (seen->flags & CALL_SEEN_BY_SERVER)
        return ends_in_tool(note->operation, seen->operation);
    return g_str_equal(note->operation, seen->operation) ||
           lacks_only_server(note->operation, seen->operation) ||
           lacks_only_server(seen->operation, note->operation);
}

/* How well a note fits what was seen. 0 if it is of another call. */
static int fit_of(const struct note *note, const struct note *seen, const struct sighting *sighting)
{
    const bool has_id = note_texts_equal(note->id, seen->id);
    const bool has_arguments = note_texts_equal(note->arguments, seen->arguments);
    const bool is_after = sighting->seen_by == CALL_SETTLED;
    const bool is_server = sighting->seen_by == CALL_SEEN_BY_SERVER;
    if (known_to_differ(note->id, seen->id) || !names_agree(note, seen))
        return 0;
    /* Another hook may replace the arguments. But before a hook, a reused id is a new call. */
    if (!has_arguments && !(has_id && (is_after || is_server)))
        return 0;
    if (note->flags & CALL_SETTLED)
        return is_after && has_id && has_arguments;
    if (note->flags & sighting->seen_by && (is_server || !has_id))
        return 0;
    const bool was_denied = note->flags & CALL_DENIED;
    return 2 + (was_denied == sighting->is_refusal) + 2 * has_arguments + 4 * has_id;
}

const char *shared_call_task(const struct notes *notes, const struct gate *gate,
                             const struct sighting *sighting)
{
    g_auto(Arena) arena = { 0 };
    const struct note seen = note_of(gate, sighting, &arena);
    const char *task = NULL;
    int best = 0;
    FOR_EACH_NOTE(note, notes, NOTE_CALL) {
        const bool is_local = note_texts_equal(note->process, seen.process);
        const bool is_named = note_texts_equal(note->id, seen.id) &&
                              note_texts_equal(note->arguments, seen.arguments);
        const int fit = is_local || is_named ? 2 * fit_of(note, &seen, sighting) : 0;
        if (fit > 0 && fit + is_local > best)
            task = note->task;
        else if (fit > 0 && fit + is_local == best && known_to_differ(task, note->task))
            task = NULL;
        best = fit > 0 ? MAX(best, fit + is_local) : best;
    }
    return task;
}

/* The newest, since an older one may be of a call that its user refused. */
static struct note *find_call(const struct notes *notes, const struct note *seen,
                              const struct sighting *sighting)
{
    struct note *found = NULL;
    int best = 0;
    FOR_EACH_NOTE(note, notes, NOTE_CALL) {
        const int fit = g_str_equal(note->task, seen->task) ? fit_of(note, seen, sighting) : 0;
        found = fit > best ? note : found;
        best = MAX(best, fit);
    }
    return found;
}

const struct note *shared_call_claim(struct gate *gate, const struct sighting *sighting,
                                     struct arena *arena)
{
    struct note seen = note_of(gate, sighting, arena);
    g_autoptr(Notes) notes = notes_open(gate, NULL);
    struct note *found = notes ? find_call(notes, &seen, sighting) : NULL;
    const bool is_after = sighting->seen_by == CALL_SETTLED;
    struct note *earlier = found ? arena_new(arena, struct note, 1) : NULL;
    if (found) {
        *earlier = note_copy(found, arena);
        found->flags |= sighting->seen_by;
        found->id = found->id ? found->id : seen.id;
        notes->has_changed = true;
    }
    if (notes && is_after)
        notes_remove(notes, found);
    if (notes && is_after && sighting->may_be_repeated && seen.id) {
        seen.request = seen.id;
        notes_add(notes, &seen);
    }
    return earlier;
}

/* Whether the earlier decision let the call run, and this gate could only repeat it. A second one
 * would ask the user again, or find the approval spent. */
static bool is_decided(struct gate *gate, const struct note *earlier, const char *targets,
                       const struct sighting *sighting)
{
    const int64_t now = g_get_real_time();
    const bool is_repeated = earlier->flags & sighting->seen_by;
    /* Only what reaches a server has been confirmed. */
    const bool may_be_unconfirmed =
        earlier->flags & CALL_ASKED && sighting->seen_by != CALL_SEEN_BY_SERVER;
    if (is_repeated || may_be_unconfirmed || earlier->flags & CALL_DENIED ||
        !note_texts_equal(earlier->targets, targets))
        return false;
    return !gate->options.enforce ||
           (earlier->flags & CALL_ENFORCED && now - earlier->time < decision_lifetime &&
            earlier->basis != 0 && earlier->basis == gate_basis(gate));
}

static void leave_note(struct gate *gate, const struct note *note, const struct note *earlier)
{
    g_autoptr(Notes) notes = notes_open(gate, NULL);
    if (!notes)
        return;
    FOR_EACH_NOTE(old, notes, NOTE_CALL) {
        const bool is_same =
            g_str_equal(old->request, earlier ? earlier->request : note->request) &&
            g_str_equal(old->task, note->task) && note_texts_equal(old->arguments, note->arguments);
        if (is_same)
            notes_remove(notes, old);
    }
    notes_add(notes, note);
}

static unsigned flags_of(const struct gate *gate, const struct admitted_call *admitted)
{
    return (gate->options.enforce ? CALL_ENFORCED : 0U) | (admitted->refusal ? CALL_DENIED : 0U) |
           (admitted->question ? CALL_ASKED : 0U);
}

/* For a call that an earlier decision let run. */
static struct admitted_call take_over(struct gate *gate, const struct tool_call *call)
{
    g_autofree char *digest = call_params_digest(gate, call);
    const struct event *use = approvals_find_spent(&gate->task.state.approvals, digest);
    const bool is_approved = use && g_str_equal(event_text(use, FIELD_REQUEST), call->request);
    return (struct admitted_call){
        .request = g_strdup(call->request),
        .params = is_approved ? g_strdup(event_text(use, FIELD_PARAMS)) : NULL,
    };
}

struct admitted_call shared_call_admit(struct gate *gate, struct tool_call *call,
                                       const struct sighting *sighting, const struct note *earlier,
                                       const char *ruled_out)
{
    struct note note = note_of(gate, sighting, &call->memory);
    note.targets = digest_targets(gate, call);
    const char *judged_as = call->operation;
    if (earlier) {
        call->request = earlier->request;
        call->operation = note.operation = earlier->operation;
        call->actor = call->actor ? call->actor : earlier->subagent;
        note.flags |= earlier->flags & (CALL_SEEN_BY_HOOK | CALL_SEEN_BY_TOOL_HOOK);
        note.id = note.id ? note.id : earlier->id;
    }
    if (earlier && !ruled_out && !call->fault && call->input_bytes == 0 &&
        note_texts_equal(earlier->arguments, note.arguments) &&
        is_decided(gate, earlier, note.targets, sighting))
        return take_over(gate, call);
    const struct admitted_call admitted = gate_admit_as(gate, call, judged_as, ruled_out);
    note.flags |= flags_of(gate, &admitted);
    note.request = admitted.request;
    note.basis = admitted.basis;
    note.subagent = note_text(gate, FIELD_ACTOR, call->actor, &call->memory);
    if (sighting->seen_by != CALL_SEEN_BY_SERVER)
        leave_note(gate, &note, earlier);
    return admitted;
}
