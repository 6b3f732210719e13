/* Keycloak's token exchanges: from the admin API, or the lines of the logger org.keycloak.events,
 * plain or within JSON. A line is turned into the API's shape, so that one mapping fits all three.
 */
#include "collector/sources/format.h"
#include "collector/sources/meaning.h"
#include "event/timestamp.h"

enum {
    AUDIENCES_MAX = 16 /* events from one exchange; the last names all that are left */
};

static const char logger[] = "org.keycloak.events";

static bool recognises(struct bytes sample)
{
    return sample_has(sample, "org.keycloak.") || sample_has(sample, "\"realmId\"");
}

static bool is_denial(struct bytes error)
{
    return text_is(error, "not_allowed") || text_find(error, "_denied") ||
           text_find(error, "_disabled") || text_is(error, "unauthorized_client");
}

static void emit_exchange(struct reading *reading, struct node record, struct bytes audience)
{
    const struct node details = node_member(record, "details");
    const struct bytes id = reading_text(reading, record, "id");
    const struct bytes token = reading_text(reading, details, "token_id");
    const struct bytes error = reading_text(reading, record, "error");
    const bool issued = node_is(node_member(record, "type"), "TOKEN_EXCHANGE");
    reading_begin(reading, issued ? KIND_CREDENTIAL : KIND_ACTION, COMPONENT_BROKER);
    reading_set_node(reading, FIELD_TIME, node_member(record, "time"));
    reading_set(reading, FIELD_ID, text_or(id, token));
    reading_set(reading, FIELD_REQUEST, text_or(id, token));
    reading_set(reading, FIELD_CREDENTIAL, token);
    reading_set_node(reading, FIELD_PRINCIPAL, node_member(record, "userId"));
    reading_set_node(reading, FIELD_ACTOR, node_member(record, "clientId"));
    reading_set_node(reading, FIELD_DELEGATION, node_member(details, "subject_token_client_id"));
    reading_set(reading, FIELD_OPERATION, text_of("token_exchange"));
    reading_set(reading, FIELD_RESOURCE, audience);
    for (struct bytes scopes = reading_text(reading, details, "scope"); scopes.size > 0;)
        reading_set(reading, issued ? FIELD_SCOPE_RESOLVED : FIELD_SCOPE_REQUESTED,
                    text_take_until(&scopes, " "));
    reading_set_attr(reading, "realm", reading_text(reading, record, "realmId"));
    reading_set_attr(reading, "username", reading_text(reading, details, "username"));
    reading_set_attr(reading, "assumed_zone", reading_text(reading, record, "assumedZone"));
    reading_set_attr(reading, "error", error);
    if (issued) {
        reading_set_number(reading, FIELD_DECISION, DECISION_ALLOW);
        reading_set_number(reading, FIELD_OUTCOME, OUTCOME_SUCCESS);
    } else if (is_denial(error)) {
        reading_set_number(reading, FIELD_DECISION, DECISION_DENY);
        reading_set_number(reading, FIELD_REASON, REASON_NOT_GRANTED);
    } else {
        reading_set_number(reading, FIELD_OUTCOME, OUTCOME_FAILURE);
    }
    reading_emit_json(reading, record);
}

static void read_event(struct reading *reading, struct node record)
{
    if (!text_starts(reading_text(reading, record, "type"), "TOKEN_EXCHANGE")) {
        reading_skip(reading);
        return;
    }
    struct bytes audiences = reading_text(reading, record, "details.audience");
    for (int count = 1; count < AUDIENCES_MAX && text_find(audiences, " "); count++)
        emit_exchange(reading, record, text_take_until(&audiences, " "));
    emit_exchange(reading, record, audiences);
}

static void put_member(GString *out, struct bytes name, struct bytes value)
{
    const struct bytes texts[] = { name, value };
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
        put_u8(out, '"');
        for (size_t j = 0; j < texts[i].size; j++) {
            const uint8_t byte = texts[i].at[j];
            if (byte < ' ' || byte == '"' || byte == '\\')
                g_string_append_printf(out, "\\u%04x", byte);
            else
                put_u8(out, byte);
        }
        g_string_append(out, i == 0 ? "\":" : "\",");
    }
}

/* A value in double or single quotes, or bare, and the comma after it. */
static void take_value(struct bytes *pairs, GString *value)
{
    struct cursor in = cursor_over(*pairs);
    const uint8_t quote = in.left > 0 && (*in.at == '"' || *in.at == '\'') ? cursor_u8(&in) : 0;
    g_string_truncate(value, 0);
    while (quote && in.left > 0 && *in.at != quote) {
        if (*in.at == '\\' && in.left > 1 && in.at[1] == quote)
            cursor_u8(&in);
        put_u8(value, cursor_u8(&in));
    }
    *pairs = (struct bytes){ in.at, in.left };
    const struct bytes bare = text_take_until(pairs, ", ");
    if (!quote)
        put_bytes(value, bare.at, bare.size);
}

/* The event's own keys come first in a line, so a later one of the same name is a mere detail. */
static void read_pairs(struct reading *reading, struct bytes pairs, struct bytes time,
                       const char *assumed_zone)
{
    const char *own[] = {
        "type", "realmId", "realmName", "clientId", "userId", "sessionId", "ipAddress", "error",
    };
    g_autoptr(GString) record = g_string_new("{");
    g_autoptr(GString) details = g_string_new(NULL);
    g_autoptr(GString) value = g_string_new(NULL);
    put_member(record, text_of("time"), time);
    put_member(record, text_of("assumedZone"), text_of(assumed_zone));
    while (pairs.size > 0) {
        const struct bytes name = text_take_until(&pairs, "=");
        GString *out = details;
        for (size_t i = 0; i < G_N_ELEMENTS(own); i++) {
            if (own[i] && text_is(name, own[i])) {
                own[i] = NULL;
                out = record;
            }
        }
        take_value(&pairs, value);
        if (!text_is(bytes_of(value), "null"))
            put_member(out, name, bytes_of(value));
    }
    g_string_append_printf(record, "\"details\":{%.*s}}", (int)MAX(details->len, 1) - 1,
                           details->str);
    read_event(reading, (struct node){ bytes_of(record) });
}

/* The default layout has no zone. Its time is taken as local, and the event says so. */
static void read_line(struct reading *reading, struct bytes line)
{
    const uint8_t *start = text_find(line, "type=");
    if (!start || !text_find(line, logger)) {
        reading_skip(reading);
        return;
    }
    const struct bytes pairs = { start, line.size - (size_t)(start - line.at) };
    while (line.size > 0 && line.at[0] == '\033') /* colours */
        text_take_until(&line, "m");
    struct bytes time = text_take_until(&line, " ");
    if (!text_find(time, "T"))
        time = READING_JOIN(reading, "T", time, text_take_until(&line, " "));
    char *iso = g_strdelimit(arena_copy(reading_arena(reading), time.at, time.size), ",", '.');
    int64_t unused = 0;
    g_autoptr(GTimeZone) zone = g_time_zone_new_local();
    g_autoptr(GDateTime) local = timestamp_parse(iso, strlen(iso), &unused, NULL)
                                     ? NULL
                                     : g_date_time_new_from_iso8601(iso, zone);
    if (!local) {
        read_pairs(reading, pairs, text_of(iso), NULL);
        return;
    }
    /* GLib truncates a double's fraction, so the digits are kept as they were written. */
    g_autofree char *offset = g_date_time_format(local, "%:z");
    read_pairs(reading, pairs, reading_printf(reading, "%s%s", iso, offset), offset);
}

static bool read_item(struct reading *reading, struct bytes item, GError **error)
{
    struct node record;
    if (!text_opens_object(item))
        read_line(reading, item);
    else if (!node_parse_object(item, &record, error))
        return false;
    else if (node_is(node_member(record, "loggerName"), logger))
        read_pairs(reading, reading_text(reading, record, "message"),
                   reading_text(reading, record, "timestamp"), NULL);
    else
        read_event(reading, record);
    return true;
}

SOURCE_FORMAT(keycloak) = {
    .name = "keycloak",
    .summary = "Keycloak's token exchanges, from its admin API or its log",
    .recognises = recognises,
    .read = read_item,
};
