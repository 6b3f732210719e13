#include "event/field.h"

#include <glib.h>
#include <string.h>

static const char *const kind_names[] = {
    [KIND_TASK_START] = "task.start",     [KIND_TASK_END] = "task.end",
    [KIND_CREDENTIAL] = "credential",     [KIND_ACTION] = "action",
    [KIND_APPROVAL] = "approval",         [KIND_RATCHET] = "ratchet",
    [KIND_RATCHET_ACK] = "ratchet.ack",   [KIND_RELEASE] = "release",
    [KIND_EVIDENCE] = "evidence",         [KIND_GAP] = "gap",
    [KIND_HEARTBEAT] = "heartbeat",       [KIND_LOG_TEMPLATE] = "log.template",
    [KIND_LOG_REJECT] = "log.reject",     [KIND_LOG_DECISION] = "log.decision",
    [KIND_LOG_ACCESS] = "log.access",     [KIND_LOG_PRUNE] = "log.prune",
    [KIND_LOG_ERASE] = "log.erase",       [KIND_LOG_HOLD] = "log.hold",
    [KIND_LOG_KEY] = "log.key",           [KIND_SPAN] = "span",
    [KIND_SPAN_AGENT] = "span.agent",     [KIND_SPAN_MODEL] = "span.model",
    [KIND_SPAN_REQUEST] = "span.request", [KIND_LOG_ADMIN] = "log.admin",
};

static const char *const component_names[] = {
    [COMPONENT_BROKER] = "broker",   [COMPONENT_ENGINE] = "engine",
    [COMPONENT_HARNESS] = "harness", [COMPONENT_RATCHET] = "ratchet",
    [COMPONENT_NETWORK] = "network", [COMPONENT_MODEL] = "model",
    [COMPONENT_LOG] = "log",
};

static const char *const effect_names[] = {
    [EFFECT_READ] = "read",       [EFFECT_CREATE] = "create", [EFFECT_UPDATE] = "update",
    [EFFECT_DELETE] = "delete",   [EFFECT_WRITE] = "write",   [EFFECT_EXECUTE] = "execute",
    [EFFECT_CONNECT] = "connect",
};

static const char *const effect_source_names[] = {
    [EFFECT_SOURCE_TOOLS] = "tools",
    [EFFECT_SOURCE_HINT] = "hint",
};

static const char *const decision_names[] = {
    [DECISION_ALLOW] = "allow",
    [DECISION_DENY] = "deny",
};

static const char *const reason_names[] = {
    [REASON_NOT_GRANTED] = "not-granted",
    [REASON_RATCHET] = "ratchet",
    [REASON_AUTHORITY] = "authority",
    [REASON_APPROVAL] = "approval",
    [REASON_EXPIRED] = "expired",
    [REASON_LIMIT] = "limit",
    [REASON_OTHER] = "other",
};

static const char *const outcome_names[] = {
    [OUTCOME_SUCCESS] = "success",
    [OUTCOME_FAILURE] = "failure",
    [OUTCOME_TIMEOUT] = "timeout",
};

static const char *const state_names[] = {
    [STATE_DISCOVERED] = "discovered", [STATE_FETCHED] = "fetched",   [STATE_CHECKED] = "checked",
    [STATE_VERIFIED] = "verified",     [STATE_REUSABLE] = "reusable", [STATE_ADOPTED] = "adopted",
    [STATE_TRAINABLE] = "trainable",
};

static const char *const trust_names[] = {
    [TRUST_TRUSTED] = "trusted",
    [TRUST_UNTRUSTED] = "untrusted",
};

static const char *const trace_fault_names[] = {
    [TRACE_FAULT_CYCLE] = "cycle",
    [TRACE_FAULT_OVERSIZED] = "oversized",
};

#define ENUM(names) .type = TYPE_ENUM, .choices = (names), .choice_count = G_N_ELEMENTS(names) - 1

const struct field fields[FIELD_COUNT] = {
    [FIELD_TIME] = { "time", "When it happened", .type = TYPE_TIME, .required = true },
    [FIELD_KIND] = { "kind", "What sort of event this is", ENUM(kind_names), .required = true },
    [FIELD_COMPONENT] = { "component",
                          "The part of the system that reports it; model marks a self-report",
                          ENUM(component_names), .required = true },
    [FIELD_SOURCE] = { "source",
                       "The instance that sent it; by default the token's name, else the component",
                       .type = TYPE_TEXT },
    [FIELD_SEQ] = { "seq", "The source's own counter, which rises by 1 and may restart at 0 or 1",
                    .type = TYPE_INTEGER },
    [FIELD_ID] = { "id", "The source's id for this event", .type = TYPE_TEXT },
    [FIELD_TENANT] = { "tenant", "The customer or organisation that it belongs to",
                       .type = TYPE_TEXT },
    [FIELD_TASK] = { "task", "The run of an agent that it is part of", .type = TYPE_TEXT },
    [FIELD_PARENT_TASK] = { "parent_task", "The task that dispatched this task",
                            .type = TYPE_TEXT },
    [FIELD_TEMPLATE] = { "template", "The template that the task was dispatched from",
                         .type = TYPE_TEXT },
    [FIELD_TEMPLATE_VERSION] = { "template_version", "The version of that template",
                                 .type = TYPE_INTEGER },
    [FIELD_PRINCIPAL] = { "principal", "On whose behalf it was done", .type = TYPE_TEXT },
    [FIELD_ACTOR] = { "actor", "The agent that is acting", .type = TYPE_TEXT },
    [FIELD_DELEGATION] = { "delegation", "The agents that acted before it, the latest first",
                           .type = TYPE_TEXTS },
    [FIELD_CREDENTIAL] = { "credential", "The name or login of a credential, never its secret",
                           .type = TYPE_TEXT },
    [FIELD_KEY] = { "key", "The thumbprint of the key that the credential is bound to",
                    .type = TYPE_TEXT },
    [FIELD_OPERATION] = { "operation",
                          "The verb in the source's own words, such as sql.query or GET",
                          .type = TYPE_TEXT },
    [FIELD_EFFECT] = { "effect",
                       "What the operation does to the resource; write is create or update",
                       ENUM(effect_names) },
    [FIELD_RESOURCE] = { "resource", "What was acted on, usually as a URI", .type = TYPE_TEXT },
    [FIELD_ADDRESS] = { "address", "The IP address that was connected to", .type = TYPE_TEXT },
    [FIELD_REDIRECT_FROM] = { "redirect_from", "The URL that redirected to this resource",
                              .type = TYPE_TEXT },
    [FIELD_RECIPIENT] = { "recipient", "Who receives the data", .type = TYPE_TEXT },
    [FIELD_SCOPE_REQUESTED] = { "scope_requested", "The scope that was asked for",
                                .type = TYPE_TEXTS },
    [FIELD_SCOPE_RESOLVED] = { "scope_resolved", "The scope that was authorised",
                               .type = TYPE_TEXTS },
    [FIELD_SCOPE_RETURNED] = { "scope_returned", "The scope that came back", .type = TYPE_TEXTS },
    [FIELD_DECISION] = { "decision", "Whether the request was let through", ENUM(decision_names) },
    [FIELD_REASON] = { "reason", "Why it was denied", ENUM(reason_names) },
    [FIELD_RULE] = { "rule", "The grant or rule that decided", .type = TYPE_TEXT },
    [FIELD_RATCHET] = { "ratchet",
                        "The ratchet version that the component acted under; 0 at dispatch",
                        .type = TYPE_INTEGER },
    [FIELD_OUTCOME] = { "outcome", "How it turned out, apart from the decision",
                        ENUM(outcome_names) },
    [FIELD_RECORDS] = { "records", "How many items were touched", .type = TYPE_INTEGER },
    [FIELD_BYTES_OUT] = { "bytes_out", "Bytes that the agent sent", .type = TYPE_INTEGER },
    [FIELD_BYTES_IN] = { "bytes_in", "Bytes that the agent received", .type = TYPE_INTEGER },
    [FIELD_CLASSIFICATION] = { "classification",
                               "Labels of the resource, or those that a task starts with",
                               .type = TYPE_TEXTS },
    [FIELD_REQUEST] = { "request",
                        "Joins the events of one action across components; unique in its task",
                        .type = TYPE_TEXT },
    [FIELD_TRACE_ID] = { "trace_id", "The W3C trace id", .type = TYPE_TEXT },
    [FIELD_SPAN_ID] = { "span_id", "The W3C span id", .type = TYPE_TEXT },
    [FIELD_PARAMS] = { "params", "The source's digest of the frozen parameters",
                       .type = TYPE_TEXT },
    [FIELD_APPROVER] = { "approver", "The person who decided an approval", .type = TYPE_TEXT },
    [FIELD_GRANTS] = { "grants", "Grant ids: a task's ceiling, or those that a ratchet removed",
                       .type = TYPE_TEXTS, .never_cut = true },
    [FIELD_AWAITING] = { "awaiting", "The components that must acknowledge a ratchet transition",
                         .type = TYPE_TEXTS, .never_cut = true },
    [FIELD_EXPIRES] = { "expires",
                        "When a task, credential, approval or piece of evidence runs out",
                        .type = TYPE_TIME },
    [FIELD_UNTIL] = { "until", "The end of a gap or a span", .type = TYPE_TIME },
    [FIELD_STATE] = { "state", "The state that evidence has reached", ENUM(state_names) },
    [FIELD_TRUST] = { "trust", "Whether evidence is trusted; untrusted when absent",
                      ENUM(trust_names) },
    [FIELD_DIGEST] = { "digest", "The digest of the evidence's content", .type = TYPE_TEXT },
    [FIELD_DOC_VERSION] = { "doc_version", "The version of the evidence's document",
                            .type = TYPE_TEXT },
    [FIELD_REGION] = { "region", "Where on the page the evidence stood", .type = TYPE_TEXT },
    [FIELD_LICENSE] = { "license", "The terms on which the evidence may be reused",
                        .type = TYPE_TEXT },
    [FIELD_ATTRS] = { "attrs", "The operator's extras, as names and texts", .type = TYPE_ATTRS },
    [FIELD_PAYLOAD_HMAC] = { "payload_hmac", "The keyed digest of the payload", .type = TYPE_TEXT },
    [FIELD_PAYLOAD_BYTES] = { "payload_bytes", "The size of the payload", .type = TYPE_INTEGER },
    [FIELD_REDACTED] = { "redacted", "The keys whose values were dropped", .type = TYPE_TEXTS },
    [FIELD_INDEX] = { "index", "The record's place in the log, from 0", .type = TYPE_INTEGER,
                      .log_only = true },
    [FIELD_RECEIVED] = { "received", "When the log stored it", .type = TYPE_TIME,
                         .log_only = true },
    [FIELD_SENDER] = { "sender", "The name of the token that it came with", .type = TYPE_TEXT,
                       .log_only = true },
    [FIELD_SALT] = { "salt", "Random digits that keep an erased record from being guessed",
                     .type = TYPE_TEXT, .log_only = true },
    [FIELD_DOCUMENT] = { "document", "The content of a log. record, as JSON text",
                         .type = TYPE_TEXT, .log_only = true },
    [FIELD_PARENT_SPAN_ID] = { "parent_span_id", "The W3C id of the span that it happened under",
                               .type = TYPE_TEXT },
    [FIELD_EFFECT_SOURCE] = { "effect_source",
                              "Where the effect is from: a tool map, or only a server's hint",
                              ENUM(effect_source_names) },
    [FIELD_CLAIMED] = { "claimed", "The fields that rest only on what the agent could have sent",
                        .type = TYPE_TEXTS, .log_only = true },
    [FIELD_TRACE_FAULT] = { "trace_fault", "Why its ancestors could not all be followed",
                            ENUM(trace_fault_names), .log_only = true },
    [FIELD_TOOL_SPAN_ID] = { "tool_span_id", "The span of the tool call that made this request",
                             .type = TYPE_TEXT, .log_only = true },
    [FIELD_COMMAND] = { "command", "A shell's program, with its subcommand and its risky flags",
                        .type = TYPE_TEXT },
};

enum {
    NAME_SLOTS = 256
};

/* An open-addressed table from name to field id plus one: this runs for every key of every event.
 */
static uint8_t id_by_name[NAME_SLOTS];
static uint8_t name_sizes[FIELD_COUNT];

static size_t first_slot(const char *name, size_t size)
{
    return (size * 37 + (size_t)(uint8_t)name[0] * 11 + (uint8_t)name[size - 1]) % NAME_SLOTS;
}

__attribute__((constructor)) static void index_names(void)
{
    FOR_EACH_FIELD(id, ALL_FIELDS) {
        name_sizes[id] = (uint8_t)strlen(fields[id].name);
        size_t slot = first_slot(fields[id].name, name_sizes[id]);
        while (id_by_name[slot])
            slot = (slot + 1) % NAME_SLOTS;
        id_by_name[slot] = (uint8_t)(id + 1);
    }
}

bool field_find(const char *name, size_t size, enum field_id *id)
{
    if (size == 0)
        return false;
    for (size_t slot = first_slot(name, size); id_by_name[slot]; slot = (slot + 1) % NAME_SLOTS) {
        const enum field_id candidate = id_by_name[slot] - 1U;
        if (name_sizes[candidate] == size && memcmp(fields[candidate].name, name, size) == 0) {
            *id = candidate;
            return true;
        }
    }
    return false;
}

const char *field_choice_name(enum field_id id, int64_t value)
{
    return value >= 1 && value <= fields[id].choice_count ? fields[id].choices[value] : NULL;
}

static bool choice_matches(const char *choice, const char *name, size_t size)
{
    for (size_t i = 0; i < size; i++)
        if (choice[i] == '\0' || (choice[i] != name[i] && choice[i] != g_ascii_tolower(name[i])))
            return false;
    return choice[size] == '\0';
}

uint8_t field_choice_find(enum field_id id, const char *name, size_t size)
{
    for (; size > 0 && g_ascii_isspace(name[0]); size--)
        name++;
    while (size > 0 && g_ascii_isspace(name[size - 1]))
        size--;
    for (uint8_t value = 1; value <= fields[id].choice_count; value++)
        if (choice_matches(fields[id].choices[value], name, size))
            return value;
    return 0;
}

bool kind_is_log(enum kind kind)
{
    const char *name = field_choice_name(FIELD_KIND, kind);
    return name && strncmp(name, "log.", strlen("log.")) == 0;
}

bool field_choice_is_for_producers(enum field_id id, int64_t choice)
{
    if (choice < 1 || choice > fields[id].choice_count)
        return false;
    if (id == FIELD_KIND)
        return !kind_is_log((enum kind)choice);
    return id != FIELD_COMPONENT || choice != COMPONENT_LOG;
}
