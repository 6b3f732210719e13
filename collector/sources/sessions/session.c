#include "collector/sources/sessions/session.h"

#include "base/file.h"
#include "base/hash_set.h"
#include "base/hash_table.h"
#include "base/text.h"
#include "collector/sources/declared_call.h"
#include "collector/sources/sessions/picked_members.h"
#include "enforce/project.h"
#include "event/timestamp.h"

#include <inttypes.h>
#include <limits.h>

enum {
    /* Past either limit, the oldest call is recorded without its outcome. */
    WAITING_CALLS_MAX = 16384,
    WAITING_BYTES_MAX = 32 << 20,
    COUNTED_KEYS_MAX = 350000,
    IDENTITY_SIZE = 24, /* hex digits */
};

const struct session_client *const session_clients[] = {
    &claude_session, &codex_session, &gemini_session, &copilot_session, NULL,
};

/* A call that waits for its result. It owns its strings. */
struct waiting_call {
    GList link; /* in `waiting` */
    char *id;   /* the client's, or NULL */
    char *identity, *tool, *actor, *cwd;
    GBytes *arguments;
    int64_t time;
    bool is_undated;
    enum call_end end;
    struct bytes result; /* borrowed while the call is emitted */
    const struct session *session;
};

struct conversation {
    char *task, *first_cwd, *home;
    int64_t first, last; /* times; 0 until a line has had one */
    bool is_started;
};

struct session {
    const struct session_client *client;
    void *state;
    struct import_context *origin; /* NULL unless `import` is reading */
    struct emitter *emitter;
    struct arena arena;
    bool is_claimed;

    struct conversation conversation;
    char *cwd, *subagent;
    int64_t time;
    bool line_is_dated;

    struct hash_set counted;
    GQueue waiting;    /* the oldest first */
    GQueue unnamed;    /* those of them without an id */
    GHashTable *named; /* the others, by id */
    size_t waiting_bytes;
};

/* No name or path is longer, so a longer text is cut. NULL for an empty one. */
static char *copy_name(struct bytes text)
{
    return text.size > 0 ? g_strndup((const char *)text.at, MIN(text.size, PATH_MAX)) : NULL;
}

static void replace_name(char **name, struct bytes text)
{
    if (text_is(text, *name))
        return;
    g_free(*name);
    *name = copy_name(text);
}

static void begin_event(const struct session *session, enum kind kind, int64_t time)
{
    struct emitter *emitter = session->emitter;
    char text[TIMESTAMP_SIZE];
    emitter_begin(emitter, kind, COMPONENT_HARNESS);
    emitter_set(emitter, FIELD_TIME, text_of(timestamp_format(time, text)));
    emitter_set(emitter, FIELD_SOURCE, text_of("import"));
    emitter_set(emitter, FIELD_TASK, text_of(session->conversation.task));
    emitter_set_attr(emitter, IMPORTED_ATTR, text_of("true"));
}

static void emit_bound(const struct session *session, const char *id)
{
    struct emitter *emitter = session->emitter;
    emitter_set(emitter, FIELD_ID, text_of(id));
    emitter_set(emitter, FIELD_ACTOR, text_of(session->client->actor));
    mapping_set_fields(emitter_mapping(emitter), ALL_FIELDS, &(struct mapping_input){ 0 }, emitter);
    mapping_emit_mapped(emitter);
}

/* A file that was copied from elsewhere shows its user's home only in where the work was done. */
static char *find_home(const struct import_context *origin, const char *cwd)
{
    const char *home = origin ? origin->home : NULL;
    if (path_is_within(cwd, home))
        return g_strdup(home);
    g_autofree char *hidden = home ? g_strconcat(home, "/.", NULL) : NULL;
    if (hidden && g_str_has_prefix(origin->path, hidden))
        return g_strdup(home);
    struct bytes rest = text_of(cwd);
    if ((text_skip(&rest, "/home/") || text_skip(&rest, "/Users/")) && rest.size > 0) {
        const struct bytes user = text_take_until(&rest, "/");
        return g_strndup(cwd, (size_t)(user.at + user.size - (const uint8_t *)cwd));
    }
    return g_strdup(path_is_within(cwd, "/root") ? "/root" : home);
}

/* As late as possible, since the first lines may name no folder. */
static void start_task(struct session *session)
{
    struct conversation *conversation = &session->conversation;
    const struct import_context *origin = session->origin;
    if (conversation->is_started)
        return;
    conversation->is_started = true;
    if (!conversation->task)
        conversation->task =
            g_strdup_printf("%s-%" PRId64, session->client->actor, conversation->first);
    conversation->home = find_home(origin, conversation->first_cwd);
    /* Only `import` may look at this machine's folders. */
    g_autofree char *project = origin && conversation->first_cwd
                                   ? project_folder_of(conversation->first_cwd, conversation->home)
                                   : NULL;
    begin_event(session, KIND_TASK_START, conversation->first);
    emitter_set(session->emitter, FIELD_PRINCIPAL, text_of(origin ? origin->principal : NULL));
    emitter_set_attr(session->emitter, HOME_ATTR, text_of(conversation->home));
    emitter_set_attr(session->emitter, PROJECT_ATTR, text_of(project));
    emit_bound(session, "start");
}

static void begin_action(struct emitter *emitter, void *context)
{
    static const enum outcome outcomes[CALL_DENIED + 1] = {
        [CALL_SUCCEEDED] = OUTCOME_SUCCESS,
        [CALL_FAILED] = OUTCOME_FAILURE,
        [CALL_TIMED_OUT] = OUTCOME_TIMEOUT,
    };
    const struct waiting_call *call = context;
    begin_event(call->session, KIND_ACTION, call->time);
    emitter_set(emitter, FIELD_ID, text_of(call->identity));
    emitter_set(emitter, FIELD_REQUEST, text_of(call->id ? call->id : call->identity));
    emitter_set(emitter, FIELD_ACTOR, text_of(call->actor));
    emitter_set_number(emitter, FIELD_OUTCOME, outcomes[call->end]);
    emitter_set_number(emitter, FIELD_BYTES_OUT, (int64_t)g_bytes_get_size(call->arguments));
    if (outcomes[call->end] && call->result.size > 0)
        emitter_set_number(emitter, FIELD_BYTES_IN, (int64_t)call->result.size);
    if (call->end == CALL_RUNNING)
        emitter_set_number(emitter, FIELD_DECISION, DECISION_ALLOW);
    if (call->end == CALL_DENIED) {
        emitter_set_number(emitter, FIELD_DECISION, DECISION_DENY);
        emitter_set_number(emitter, FIELD_REASON, REASON_OTHER);
    }
    if (call->is_undated)
        emitter_set_attr(emitter, UNDATED_ATTR, text_of("true"));
}

static void free_call(struct waiting_call *call)
{
    g_free(call->id);
    g_free(call->identity);
    g_free(call->tool);
    g_free(call->actor);
    g_free(call->cwd);
    g_bytes_unref(call->arguments);
    g_free(call);
}

static size_t size_of_call(const struct waiting_call *call)
{
    return g_bytes_get_size(call->arguments) + text_of(call->id).size + text_of(call->tool).size +
           text_of(call->actor).size + text_of(call->cwd).size;
}

static void emit_call(struct session *session, struct waiting_call *call)
{
    struct node arguments = { 0 };
    arguments.json.at = g_bytes_get_data(call->arguments, &arguments.json.size);
    declared_call_emit(session->emitter, &(struct declared_call){
                                             .client = session->client->tools,
                                             .tool = text_of(call->tool),
                                             .arguments = arguments,
                                             .cwd = text_of(call->cwd),
                                             .home = text_of(session->conversation.home),
                                             .payload = arguments.json,
                                             .result = call->result,
                                             .begin = begin_action,
                                             .context = call,
                                         });
    arena_reset(emitter_arena(session->emitter));
    g_queue_unlink(&session->waiting, &call->link);
    if (call->id)
        g_hash_table_remove(session->named, call->id);
    else
        g_queue_pop_head(&session->unnamed);
    session->waiting_bytes -= size_of_call(call);
    free_call(call);
}

static void conversation_clear(struct conversation *conversation)
{
    g_free(conversation->task);
    g_free(conversation->first_cwd);
    g_free(conversation->home);
    *conversation = (struct conversation){ 0 };
}

static void end_task(struct session *session)
{
    while (session->waiting.length > 0)
        emit_call(session, g_queue_peek_head(&session->waiting));
    if (session->conversation.first != 0) {
        start_task(session);
        begin_event(session, KIND_TASK_END, session->conversation.last);
        emit_bound(session, "end");
    }
    conversation_clear(&session->conversation);
}

void *session_state(struct session *session)
{
    return session->state;
}

struct arena *session_arena(struct session *session)
{
    return &session->arena;
}

struct bytes session_text(struct session *session, struct node value)
{
    return node_text(value, &session->arena);
}

const char *session_path(const struct session *session)
{
    return session->origin ? session->origin->path : NULL;
}

char *session_read_side_file(const char *path)
{
    return g_file_test(path, G_FILE_TEST_IS_REGULAR) ? file_read_text(path, ERROR_INPUT, NULL)
                                                     : NULL;
}

void session_set_task(struct session *session, struct bytes id)
{
    struct conversation *conversation = &session->conversation;
    g_autofree char *task = copy_name(id);
    if (!task || g_strcmp0(task, conversation->task) == 0)
        return;
    if (conversation->task)
        end_task(session);
    conversation->task = g_steal_pointer(&task);
}

static void extend_conversation(struct conversation *conversation, int64_t time)
{
    conversation->last = conversation->first ? MAX(conversation->last, time) : time;
    conversation->first = conversation->first ? MIN(conversation->first, time) : time;
}

void session_set_time(struct session *session, struct node time)
{
    const struct bytes text = session_text(session, time);
    int64_t parsed = 0;
    if (text.size == 0 || !timestamp_parse((const char *)text.at, text.size, &parsed, NULL) ||
        parsed <= 0)
        return;
    session->time = parsed;
    session->line_is_dated = true;
    extend_conversation(&session->conversation, parsed);
}

void session_set_cwd(struct session *session, struct bytes cwd)
{
    if (!text_starts(cwd, "/"))
        return;
    replace_name(&session->cwd, cwd);
    if (!session->conversation.first_cwd)
        session->conversation.first_cwd = copy_name(cwd);
}

void session_set_subagent(struct session *session, struct bytes name)
{
    replace_name(&session->subagent, name);
}

struct bytes session_task(const struct session *session)
{
    return text_of(session->conversation.task);
}

struct bytes session_identity(struct session *session, const struct bytes *parts, size_t count)
{
    g_autoptr(GString) joined = g_string_new(session->client->actor);
    for (size_t i = 0; i < count; i++) {
        const struct bytes part = /* a large one is not worth a copy */
            parts[i].size > PATH_MAX ? emitter_digest(session->emitter, parts[i]) : parts[i];
        put_blob(joined, part.at, part.size);
    }
    const struct bytes digest = emitter_digest(session->emitter, bytes_of(joined));
    return text_of(
        arena_copy(&session->arena, digest.at + digest.size - IDENTITY_SIZE, IDENTITY_SIZE));
}

uint64_t session_key(const struct bytes *parts, size_t count)
{
    uint64_t pair[2] = { 0 };
    for (size_t i = 0; i < count; i++) {
        pair[1] = parts[i].size > 0 ? secret_hash(parts[i].at, parts[i].size) : 0;
        pair[0] = secret_hash(pair, sizeof pair);
    }
    return pair[0];
}

uint32_t session_count(struct session *session, uint64_t key)
{
    if (session->counted.count == COUNTED_KEYS_MAX)
        hash_set_remove_all(&session->counted);
    return hash_set_increment(&session->counted, key, 0);
}

bool session_has_counted(const struct session *session, uint64_t key)
{
    return hash_set_has(&session->counted, key);
}

struct bytes session_mcp_tool(struct session *session, struct bytes server, struct bytes tool)
{
    g_autofree char *server_name = copy_name(server);
    g_autofree char *tool_name = copy_name(tool);
    if (!server_name || !tool_name)
        return tool;
    g_autofree char *name = g_strconcat("mcp__", server_name, "__", tool_name, NULL);
    return text_of(arena_strdup(&session->arena, name));
}

static GBytes *copy_arguments(struct node arguments)
{
    g_auto(Arena) arena = { 0 };
    struct node object;
    if (text_opens_object(string_start(arguments)) &&
        node_parse_object(node_text(arguments, &arena), &object, NULL))
        arguments = object;
    return g_bytes_new(arguments.json.at, arguments.json.size);
}

/* A small call never displaces a large one, which it may have been sent along with. */
static void make_room(struct session *session, const char *id, size_t size)
{
    struct waiting_call *namesake = id ? g_hash_table_lookup(session->named, id) : NULL;
    if (namesake)
        emit_call(session, namesake);
    while (session->waiting.length >= WAITING_CALLS_MAX ||
           (session->waiting.length > 0 && session->waiting_bytes + size > WAITING_BYTES_MAX &&
            size > WAITING_BYTES_MAX / WAITING_CALLS_MAX))
        emit_call(session, g_queue_peek_head(&session->waiting));
}

void session_add_call(struct session *session, const struct saved_call *saved)
{
    if (session_count(session, SESSION_KEY(saved->identity)) > 1)
        return;
    if (session->time == 0) {
        emitter_refuse(session->emitter, "a call has no time, and nor has any line before it");
        return;
    }
    extend_conversation(&session->conversation, session->time);
    start_task(session);
    char *id = copy_name(saved->id);
    make_room(session, id, saved->arguments.json.size);
    struct waiting_call *call = g_new(struct waiting_call, 1);
    *call = (struct waiting_call){
        .link.data = call,
        .id = id,
        .identity = copy_name(saved->identity),
        .tool = copy_name(saved->tool),
        .actor = g_strjoin("/", session->client->actor, session->subagent, NULL),
        .cwd = copy_name(text_starts(saved->cwd, "/") ? saved->cwd : text_of(session->cwd)),
        .arguments = copy_arguments(saved->arguments),
        .time = session->time,
        .is_undated = !session->line_is_dated,
        .session = session,
    };
    g_queue_push_tail_link(&session->waiting, &call->link);
    if (id)
        g_hash_table_insert(session->named, id, call);
    else
        g_queue_push_tail(&session->unnamed, call);
    session->waiting_bytes += size_of_call(call);
}

bool session_end_call(struct session *session, struct bytes id, enum call_end end,
                      struct node result)
{
    g_autofree char *name = copy_name(id);
    struct waiting_call *call =
        name ? g_hash_table_lookup(session->named, name) : g_queue_peek_head(&session->unnamed);
    if (!call)
        return false;
    call->end = end;
    if (end != CALL_RUNNING || !name) {
        call->result = result.json;
        emit_call(session, call);
    }
    return true;
}

void *session_open(const struct session_client *client)
{
    struct session *session = g_new(struct session, 1);
    *session = (struct session){
        .client = client,
        .state = g_malloc0(client->state_size),
        .named = string_map_new(NULL, NULL),
    };
    hash_set_init(&session->counted, HASH_SET_COUNTING);
    return session;
}

void session_close(void *state)
{
    struct session *session = state;
    for (GList *link = NULL; (link = g_queue_pop_head_link(&session->waiting)) != NULL;)
        free_call(link->data);
    g_queue_clear(&session->unnamed);
    g_hash_table_unref(session->named);
    hash_set_clear(&session->counted);
    conversation_clear(&session->conversation);
    arena_clear(&session->arena);
    if (session->client->clear_state)
        session->client->clear_state(session->state);
    g_free(session->state);
    g_free(session->cwd);
    g_free(session->subagent);
    g_free(session);
}

void session_prepare(void *state, void *origin)
{
    struct session *session = state;
    session->origin = origin;
    session->is_claimed = origin != NULL;
}

bool session_read(struct emitter *emitter, struct bytes item, GError **error)
{
    struct session *session = emitter_state(emitter);
    struct node line;
    if (!node_parse_object(item, &line, error))
        return false;
    session->emitter = emitter;
    session->line_is_dated = false;
    session->is_claimed = session->is_claimed || session->client->claims(line);
    const enum line_use use = session->client->read(session, line);
    arena_reset(&session->arena);
    if (use == LINE_UNKNOWN && !session->is_claimed) {
        if (!session->conversation.is_started) /* so that another log's times make no task */
            conversation_clear(&session->conversation);
        return fail(error, ERROR_INPUT, "not a line of a conversation of %s",
                    session->client->title);
    }
    if (use == LINE_UNKNOWN && session->origin)
        session->origin->unknown_lines++;
    if (use != LINE_USED)
        emitter_skip(emitter);
    return true;
}

void session_finish(struct emitter *emitter)
{
    struct session *session = emitter_state(emitter);
    if (session->is_claimed || session->conversation.is_started)
        end_task(session);
}

bool session_check_path(const void *state G_GNUC_UNUSED, const char *path G_GNUC_UNUSED,
                        GError **error)
{
    return fail(error, ERROR_USAGE,
                "a saved call spans several lines, so no path can be read from it; use --set");
}
