/* The JSON envelopes of Docker, Fluent Bit, journald, AWS, Azure and Google Cloud. */
#include "base/text.h"
#include "collector/envelopes/envelope.h"

enum {
    DOCKER_PIECE_BYTES = 16 << 10
};

/* An object, with what one pass over its members found. */
struct envelope_candidate {
    struct node object;
    struct arena *arena;
    struct node content; /* the member that the shape being tried names */
    size_t members;
    bool only_docker_members, only_fluent_members;
};

static struct node member(const struct envelope_candidate *candidate, const char *name)
{
    return node_member(candidate->object, name);
}

static struct bytes text_at(const struct envelope_candidate *candidate, const char *path)
{
    return node_text(node_get(candidate->object, path), candidate->arena);
}

/* `paths` are separated by spaces. */
static uint64_t stream_named_by(const struct envelope_candidate *candidate, const char *paths)
{
    uint64_t stream = 0;
    for (struct bytes rest = text_of(paths); rest.size > 0;) {
        const struct bytes path = text_take_until(&rest, " ");
        stream = envelope_stream(
            stream, text_at(candidate, arena_copy(candidate->arena, path.at, path.size)));
    }
    return stream;
}

/* A string's content, or an object's JSON text. */
static struct envelope text_envelope(struct node content, struct arena *arena)
{
    const enum node_type type = node_type(content);
    if (type != NODE_STRING && type != NODE_OBJECT)
        return (struct envelope){ .type = ENVELOPE_NONE };
    return (struct envelope){
        .type = ENVELOPE_TEXT,
        .content = type == NODE_OBJECT ? content.json : node_text(content, arena),
    };
}

static enum piece container_piece(const struct envelope_candidate *candidate, struct bytes log)
{
    if (log.size > 0 && log.at[log.size - 1] == '\n')
        return PIECE_LAST;
    /* In Docker's own files, only the missing newline marks a partial line. */
    if (candidate->only_docker_members && text_starts(candidate->object.json, "{\"log\"") &&
        node_exists(member(candidate, "stream")))
        return log.size < DOCKER_PIECE_BYTES ? PIECE_UNTERMINATED : PIECE_PARTIAL;
    const struct bytes tag = text_or(text_at(candidate, "_p"), text_at(candidate, "logtag"));
    if (tag.size > 0)
        return text_is(tag, "P") ? PIECE_PARTIAL : PIECE_LAST;
    if (node_is(member(candidate, "partial_message"), "true"))
        return node_is(member(candidate, "partial_last"), "true") ? PIECE_LAST : PIECE_PARTIAL;
    return log.size == DOCKER_PIECE_BYTES ? PIECE_UNTERMINATED : PIECE_LAST;
}

/* Any program may have a member named "log", so the other members must show that a log collector
 * wrote the object. */
static struct envelope open_container_log(const struct envelope_candidate *candidate)
{
    if (!candidate->only_fluent_members &&
        !node_exists(node_get(candidate->object, "kubernetes.container_name")) &&
        !(node_exists(member(candidate, "container_id")) &&
          node_exists(member(candidate, "container_name"))))
        return (struct envelope){ .type = ENVELOPE_NONE };
    struct envelope envelope = text_envelope(candidate->content, candidate->arena);
    if (node_type(candidate->content) == NODE_STRING)
        envelope.piece = container_piece(candidate, envelope.content);
    envelope.stream = stream_named_by(
        candidate, candidate->only_docker_members
                       ? "stream"
                       : "stream source container_id kubernetes.namespace_name kubernetes.pod_name "
                         "kubernetes.container_name");
    envelope.time = text_or(text_at(candidate, "time"), text_at(candidate, "date"));
    return envelope;
}

/* journalctl writes a message with control characters or invalid UTF-8 as an array of bytes. */
static bool decode_bytes(struct node array, struct arena *arena, struct bytes *text)
{
    uint8_t *bytes = arena_alloc(arena, array.json.size);
    size_t size = 0;
    FOR_EACH_NODE(element, array) {
        int64_t byte = 0;
        if (!text_to_number(element.json, &byte) || byte > UINT8_MAX)
            return false;
        bytes[size++] = (uint8_t)byte;
    }
    *text = (struct bytes){ bytes, size };
    return true;
}

static struct envelope open_journald_entry(const struct envelope_candidate *candidate)
{
    const struct bytes time = text_at(candidate, "__REALTIME_TIMESTAMP");
    if (time.size == 0 && !node_exists(member(candidate, "_TRANSPORT")))
        return (struct envelope){ .type = ENVELOPE_NONE };
    struct envelope envelope = text_envelope(candidate->content, candidate->arena);
    if (envelope.type == ENVELOPE_NONE &&
        (node_type(candidate->content) != NODE_ARRAY ||
         !decode_bytes(candidate->content, candidate->arena, &envelope.content)))
        return (struct envelope){
            .type = ENVELOPE_BROKEN,
            .problem = "the journal entry has no message; journalctl needs --all for long ones",
        };
    envelope.type = ENVELOPE_TEXT;
    envelope.time = time;
    envelope.stream = stream_named_by(candidate, "_STREAM_ID CONTAINER_ID PRIORITY");
    if (node_is(member(candidate, "_LINE_BREAK"), "line-max") ||
        (node_is(member(candidate, "CONTAINER_PARTIAL_MESSAGE"), "true") &&
         !node_is(member(candidate, "CONTAINER_PARTIAL_LAST"), "true")))
        envelope.piece = PIECE_PARTIAL;
    return envelope;
}

struct envelope envelope_of_log_event(struct node event, struct arena *arena)
{
    struct envelope envelope = text_envelope(node_member(event, "message"), arena);
    if (envelope.type == ENVELOPE_NONE)
        return (struct envelope){ .type = ENVELOPE_BROKEN,
                                  .problem = "a CloudWatch Logs event has no \"message\"" };
    envelope.time = node_text(node_member(event, "timestamp"), arena);
    envelope.stream = envelope_stream(0, node_text(node_member(event, "logStreamName"), arena));
    return envelope;
}

static struct envelope list_envelope(const struct envelope_candidate *candidate,
                                     enum envelope_type type, bool fits)
{
    fits = fits && node_type(candidate->content) == NODE_ARRAY;
    return (struct envelope){ .type = fits ? type : ENVELOPE_NONE, .list = candidate->content };
}

static struct envelope open_subscription(const struct envelope_candidate *candidate)
{
    if (node_is(member(candidate, "messageType"), "CONTROL_MESSAGE"))
        return (struct envelope){ .type = ENVELOPE_CONTROL };
    struct envelope envelope =
        list_envelope(candidate, ENVELOPE_LOG_EVENTS, node_exists(member(candidate, "logGroup")));
    envelope.stream = stream_named_by(candidate, "logGroup logStream");
    return envelope;
}

/* What `aws logs filter-log-events` and `get-log-events` print. */
static struct envelope open_log_events(const struct envelope_candidate *candidate)
{
    return list_envelope(candidate, ENVELOPE_LOG_EVENTS,
                         node_exists(member(candidate, "searchedLogStreams")) ||
                             node_exists(member(candidate, "nextForwardToken")) ||
                             node_exists(node_get(candidate->content, "[0].ingestionTime")));
}

static struct envelope open_log_event(const struct envelope_candidate *candidate)
{
    return node_exists(member(candidate, "ingestionTime"))
               ? envelope_of_log_event(candidate->object, candidate->arena)
               : (struct envelope){ .type = ENVELOPE_NONE };
}

static struct envelope open_eventbridge(const struct envelope_candidate *candidate)
{
    if (candidate->members > 1 && !node_exists(member(candidate, "detail-type")))
        return (struct envelope){ .type = ENVELOPE_NONE };
    struct envelope envelope = text_envelope(candidate->content, candidate->arena);
    envelope.time = text_at(candidate, "time");
    envelope.id = text_at(candidate, "id");
    return envelope;
}

static struct envelope open_azure_batch(const struct envelope_candidate *candidate)
{
    return list_envelope(candidate, ENVELOPE_RECORDS, candidate->members == 1);
}

static struct envelope open_azure_record(const struct envelope_candidate *candidate)
{
    if (!node_exists(member(candidate, "category")) ||
        !(node_exists(member(candidate, "operationName")) ||
          node_exists(member(candidate, "resourceId"))))
        return (struct envelope){ .type = ENVELOPE_NONE };
    struct envelope envelope =
        text_envelope(node_member(candidate->content, "log"), candidate->arena);
    envelope.time = text_at(candidate, "time");
    return envelope;
}

static struct envelope open_google_entry(const struct envelope_candidate *candidate)
{
    if (!node_exists(member(candidate, "logName")) && !node_exists(member(candidate, "insertId")))
        return (struct envelope){ .type = ENVELOPE_NONE };
    struct envelope envelope = text_envelope(candidate->content, candidate->arena);
    envelope.time = text_at(candidate, "timestamp");
    envelope.stream = stream_named_by(candidate, "logName");
    return envelope;
}

static void count_member(struct bytes name G_GNUC_UNUSED, struct node value G_GNUC_UNUSED,
                         void *count)
{
    ++*(size_t *)count;
}

/* Google's agents put a line of text under "message", and move a record's "time" to the entry. */
static struct envelope open_google_json(const struct envelope_candidate *candidate)
{
    struct envelope envelope = open_google_entry(candidate);
    size_t members = 0;
    node_visit_members(candidate->content, count_member, &members);
    const struct node message = node_member(candidate->content, "message");
    const struct node time = member(candidate, "timestamp");
    if (members == 1 && node_type(message) == NODE_STRING) {
        envelope.content = node_text(message, candidate->arena);
    } else if (members > 0 && node_exists(time) &&
               node_member(candidate->content, "time").json.size == 0) {
        g_autoptr(GString) record = g_string_new(NULL);
        put_bytes(record, candidate->content.json.at, candidate->content.json.size - 1);
        g_string_append(record, ",\"time\":");
        put_bytes(record, time.json.at, time.json.size);
        put_u8(record, '}');
        envelope.content =
            (struct bytes){ (const uint8_t *)arena_copy(candidate->arena, record->str, record->len),
                            record->len };
    }
    return envelope;
}

#define SHAPE(member, open)              \
    {                                    \
        member, sizeof(member) - 1, open \
    }

/* Each is tried only on an object that has its member. */
static const struct {
    const char *member;
    size_t member_size;
    struct envelope (*open)(const struct envelope_candidate *candidate);
} shapes[] = {
    SHAPE("log", open_container_log),       SHAPE("MESSAGE", open_journald_entry),
    SHAPE("logEvents", open_subscription),  SHAPE("events", open_log_events),
    SHAPE("message", open_log_event),       SHAPE("detail", open_eventbridge),
    SHAPE("records", open_azure_batch),     SHAPE("properties", open_azure_record),
    SHAPE("jsonPayload", open_google_json), SHAPE("textPayload", open_google_entry),
};

struct members_seen {
    struct node contents[G_N_ELEMENTS(shapes)];
    size_t members;
};

static void find_contents(struct bytes name, struct node value, void *context)
{
    struct members_seen *seen = context;
    seen->members++;
    for (size_t i = 0; i < G_N_ELEMENTS(shapes); i++)
        if (name.size == shapes[i].member_size && text_is(name, shapes[i].member))
            seen->contents[i] = value;
}

static void check_container_member(struct bytes name, struct node value G_GNUC_UNUSED,
                                   void *context)
{
    struct envelope_candidate *candidate = context;
    if (text_is_one_of(name, "log stream time attrs"))
        return;
    candidate->only_docker_members = false;
    candidate->only_fluent_members &=
        text_is_one_of(name, "date timestamp @timestamp _p logtag tag host hostname path file "
                             "filepath source docker kubernetes container_id container_name "
                             "partial_message partial_id partial_ordinal partial_last");
}

struct envelope envelope_of_object(struct bytes text, struct arena *arena)
{
    struct members_seen seen = { 0 };
    node_visit_members((struct node){ text }, find_contents, &seen);
    for (size_t i = 0; i < G_N_ELEMENTS(shapes); i++) {
        struct envelope_candidate candidate = {
            .arena = arena,
            .content = seen.contents[i],
            .members = seen.members,
            .only_docker_members = true,
            .only_fluent_members = true,
        };
        if (candidate.content.json.size == 0 || !node_parse_object(text, &candidate.object, NULL))
            continue;
        if (shapes[i].open == open_container_log)
            node_visit_members(candidate.object, check_container_member, &candidate);
        struct envelope envelope = shapes[i].open(&candidate);
        envelope.member = shapes[i].member;
        if (envelope.type != ENVELOPE_NONE)
            return envelope;
    }
    return (struct envelope){ .type = ENVELOPE_NONE };
}
