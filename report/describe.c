#include "report/describe.h"

#include "event/time_format.h"
#include "event/timestamp.h"
#include "policy/task_state.h"
#include "query/runs/action_traits.h"

#include <inttypes.h>

#define DETAILS(...) ((const struct detail[]){ __VA_ARGS__, { 0 } })

struct detail {
    enum field_id id;
    const char *before, *after;
};

static const struct detail *const details[KIND_COUNT] = {
    [KIND_TASK_START] =
        DETAILS({ FIELD_TEMPLATE, "template ", "" }, { FIELD_TEMPLATE_VERSION, "version ", "" },
                { FIELD_PARENT_TASK, "child of ", "" }, { FIELD_GRANTS, "ceiling ", "" },
                { FIELD_CLASSIFICATION, "labelled ", "" }),
    [KIND_CREDENTIAL] = DETAILS({ FIELD_CREDENTIAL, "", "" }, { FIELD_EXPIRES, "expires ", "" }),
    [KIND_ACTION] = DETAILS({ FIELD_RECIPIENT, "to ", "" }, { FIELD_RECORDS, "records: ", "" },
                            { FIELD_BYTES_OUT, "", " out" }, { FIELD_BYTES_IN, "", " in" },
                            { FIELD_CLASSIFICATION, "labelled ", "" }),
    [KIND_APPROVAL] = DETAILS({ FIELD_APPROVER, "by ", "" }, { FIELD_REQUEST, "request ", "" }),
    [KIND_RATCHET] = DETAILS({ FIELD_RATCHET, "version ", "" }, { FIELD_GRANTS, "removes ", "" },
                             { FIELD_AWAITING, "awaits ", "" }),
    [KIND_RATCHET_ACK] = DETAILS({ FIELD_RATCHET, "version ", "" }),
    [KIND_RELEASE] = DETAILS({ FIELD_RATCHET, "version ", "" }, { FIELD_REQUEST, "request ", "" }),
    [KIND_EVIDENCE] = DETAILS({ FIELD_STATE, "", "" }, { FIELD_TRUST, "", "" }),
    [KIND_GAP] = DETAILS({ FIELD_SOURCE, "", " lost events" }, { FIELD_UNTIL, "until ", "" }),
    [KIND_HEARTBEAT] = DETAILS({ FIELD_SOURCE, "", "" }),
    [KIND_SPAN_AGENT] = DETAILS({ FIELD_ACTOR, "agent ", "" }, { FIELD_UNTIL, "until ", "" }),
    [KIND_LOG_TEMPLATE] =
        DETAILS({ FIELD_TEMPLATE, "", "" }, { FIELD_TEMPLATE_VERSION, "version ", "" }),
    [KIND_LOG_DECISION] = DETAILS({ FIELD_TEMPLATE, "", "" }, { FIELD_APPROVER, "by ", "" }),
    [KIND_LOG_ACCESS] = DETAILS({ FIELD_SENDER, "by ", "" }, { FIELD_RECORDS, "rows: ", "" }),
    [KIND_LOG_ADMIN] = DETAILS({ FIELD_ATTRS, "", "" }),
    [KIND_LOG_REJECT] = DETAILS({ FIELD_DOCUMENT, "", "" }),
};

static void describe_items(GString *out, enum field_id id, struct value value)
{
    struct event holder;
    event_init(&holder);
    event_set(&holder, id, value);
    size_t position = 0;
    g_string_append_c(out, '[');
    FOR_EACH_ITEM(item, &holder, id) {
        if (position > 0)
            g_string_append_c(out, fields[id].type == TYPE_ATTRS && position % 2 ? '=' : ' ');
        g_string_append(out, item);
        position++;
    }
    g_string_append_c(out, ']');
}

void describe_value(GString *out, enum field_id id, struct value value)
{
    char time[TIMESTAMP_SIZE];
    switch (fields[id].type) {
    case TYPE_TIME:
        g_string_append(out, timestamp_format(value.number, time));
        break;
    case TYPE_INTEGER:
        g_string_append_printf(out, "%" PRId64, value.number);
        break;
    case TYPE_ENUM:
        g_string_append(out, field_choice_name(id, value.number));
        break;
    case TYPE_TEXT:
        g_string_append(out, value.text);
        break;
    case TYPE_TEXTS:
    case TYPE_ATTRS:
        describe_items(out, id, value);
        break;
    }
}

static void append_briefly(GString *out, enum field_id id, struct value value)
{
    if (id == FIELD_BYTES_OUT || id == FIELD_BYTES_IN)
        g_string_append(out, format_bytes((uint64_t)value.number).text);
    else if (id == FIELD_RECORDS)
        g_string_append(out, format_count((uint64_t)value.number).text);
    else if (fields[id].type == TYPE_TIME)
        g_string_append(out, format_time(value.number).text);
    else
        describe_value(out, id, value);
}

static void name_shell_part(GString *out, const struct event *part)
{
    const char *resource = event_text(part, FIELD_RESOURCE);
    const char *command = event_text(part, FIELD_COMMAND);
    const char *fault = event_attr(part, UNREADABLE_ATTR);
    const enum shell_part type = shell_part_of(part);
    if (type == PART_UNREADABLE) {
        g_string_append(out, "OPAQUE: a part that cannot be read");
        if (fault)
            g_string_append_printf(out, " (%s)", fault);
        return;
    }
    if (type == PART_BUILTINS)
        g_string_append(out, "(only builtins)");
    else if (!resource || !command)
        g_string_append(out, resource ? resource : command ? command : "");
    else if (type != PART_PROGRAM)
        g_string_append_printf(out, "%s, by %s", resource, command);
    else if (strchr(resource, '/'))
        g_string_append_printf(out, "%s (%s)", command, resource);
    else
        g_string_append(out, command);
    if (event_has_unknown_targets(part))
        g_string_append(out, ", OPAQUE: its targets are unknown");
    if (action_is_upload(part) && !event_refuses(part))
        g_string_append(out, ", DATA MAY HAVE LEFT");
}

void describe_shell_part(GString *out, const struct event *part)
{
    name_shell_part(out, part);
    if (action_is_conditional(part))
        g_string_append(out, ", may not have run");
}

static void append_clause(GString *out, const char *before, const char *text)
{
    if (text)
        g_string_append_printf(out, "%s%s%s", out->len ? ", " : "", before, text);
}

static char *describe_detail(const struct event *record)
{
    const bool is_action = event_kind(record) == KIND_ACTION;
    const bool is_part =
        is_action && (event_has(record, FIELD_COMMAND) || event_attr(record, UNREADABLE_ATTR));
    GString *out = g_string_new(is_part ? NULL : event_text(record, FIELD_RESOURCE));
    if (is_part)
        describe_shell_part(out, record);
    for (const struct detail *detail = details[event_kind(record)]; detail && detail->before;
         detail++) {
        if (!event_has(record, detail->id) ||
            (detail->id == FIELD_BYTES_OUT && !action_sent_bytes(record)))
            continue;
        g_string_append_printf(out, "%s%s", out->len ? ", " : "", detail->before);
        append_briefly(out, detail->id, record->values[detail->id]);
        g_string_append(out, detail->after);
    }
    append_clause(out, "STOPPED by ", end_stopped_by(record));
    if (event_kind(record) == KIND_APPROVAL || end_stopped_by(record))
        append_clause(out, "why: ", event_attr(record, WHY_ATTR));
    append_clause(out, "pins the tool ", event_attr(record, PINNED_TOOL_ATTR));
    append_clause(out, "", event_is_imported(record) ? "imported" : NULL);
    return g_string_free(out, false);
}

static char *describe_result(const struct event *record)
{
    static const char *const decisions[] = {
        [DECISION_ALLOW] = "allowed",
        [DECISION_DENY] = "DENIED",
    };
    GString *out = g_string_new(decisions[event_number(record, FIELD_DECISION)]);
    if (event_attr(record, ASKED_ATTR))
        g_string_prepend(out, out->len ? "user asked, " : "user asked");
    if (event_has(record, FIELD_REASON))
        g_string_append_printf(out, "%s(%s)", out->len ? " " : "",
                               event_choice(record, FIELD_REASON));
    if (event_has(record, FIELD_OUTCOME))
        g_string_append_printf(out, "%s%s", out->len ? ", " : "",
                               event_choice(record, FIELD_OUTCOME));
    append_clause(out, "", event_attr(record, OFFLINE_ATTR) ? "offline" : NULL);
    if (event_component(record) == COMPONENT_MODEL)
        g_string_prepend(out, out->len ? "claimed: " : "proposed");
    return g_string_free(out, false);
}

struct description describe_record(const struct event *record)
{
    const bool is_action = event_kind(record) == KIND_ACTION;
    const bool is_change =
        is_action && effect_is_change((enum effect)event_number(record, FIELD_EFFECT));
    const char *what = event_choice(
        record, is_action && event_has(record, FIELD_EFFECT) ? FIELD_EFFECT : FIELD_KIND);
    struct description description = {
        .style = is_change ? STYLE_CHANGE : STYLE_PLAIN,
        .what = is_change ? g_ascii_strup(what, -1) : g_strdup(what),
        .result = describe_result(record),
        .detail = describe_detail(record),
    };
    if (event_component(record) == COMPONENT_MODEL)
        description.style = STYLE_QUIET;
    else if (event_is_denied(record))
        description.style = STYLE_DENIED;
    return description;
}

void description_clear(struct description *description)
{
    g_free(description->what);
    g_free(description->result);
    g_free(description->detail);
}

char *describe_principal(const char *principal, bool claimed)
{
    return principal ? g_strconcat(principal, claimed ? " (claimed)" : "", NULL) : NULL;
}

char **describe_components(uint16_t components)
{
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();
    for (enum component component = COMPONENT_BROKER; component < COMPONENT_COUNT; component++)
        if ((components >> component) & 1)
            g_strv_builder_add(names, field_choice_name(FIELD_COMPONENT, component));
    return g_strv_builder_end(names);
}
