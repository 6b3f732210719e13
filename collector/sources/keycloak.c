/* Keycloak's token exchanges: from the admin API, or the lines of the logger org.keycloak.events.
 * A line is turned into the API's shape, so that one mapping fits both. */
#include "base/text.h"
#include "collector/sources/keycloak_line.h"
#include "collector/sources/source_format.h"

enum {
    AUDIENCES_MAX = 16 /* events from one exchange; the last names all that are left */
};

static bool recognises(struct bytes sample)
{
    return sample_has(sample, "org.keycloak.") || sample_has(sample, "\"realmId\"") ||
           sample_has(sample, ", realmId=");
}

/* A refused scope or audience has the error of any bad request, and only its reason differs. */
static bool is_denial(struct bytes error, struct bytes reason)
{
    return text_is_one_of(error, "not_allowed unauthorized_client invalid_client invalid_scope "
                                 "invalid_client_credentials client_not_found consent_required") ||
           text_find(error, "_denied") || text_find(error, "_disabled") ||
           text_starts(reason, "Invalid scopes") ||
           text_starts(reason, "Requested audience not available");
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
    reading_set_attr(reading, "ambiguous_time", reading_text(reading, record, "ambiguousTime"));
    reading_set_attr(reading, "error", error);
    if (issued) {
        reading_set_number(reading, FIELD_DECISION, DECISION_ALLOW);
        reading_set_number(reading, FIELD_OUTCOME, OUTCOME_SUCCESS);
    } else if (is_denial(error, reading_text(reading, details, "reason"))) {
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

static bool is_api_event(struct node record)
{
    return (node_exists(node_member(record, "type")) ||
            node_exists(node_member(record, "operationType"))) &&
           (node_exists(node_member(record, "realmId")) ||
            node_exists(node_member(record, "clientId")));
}

static bool read_item(struct reading *reading, struct bytes item, GError **error)
{
    struct node record = { 0 };
    const bool is_json = text_opens_object(item);
    if (is_json && !node_parse_object(item, &record, error))
        return false;
    if (is_api_event(record)) {
        read_event(reading, record);
        return true;
    }
    g_autoptr(GString) event = g_string_new(NULL);
    const enum keycloak_line kind =
        is_json ? keycloak_parse_json_line(reading, record, event)
                : keycloak_parse_line(reading, reading_state(reading), item, event);
    if (kind == KEYCLOAK_FOREIGN)
        return fail(error, ERROR_INPUT, "neither a Keycloak event nor a line of its log");
    if (kind == KEYCLOAK_EVENT)
        read_event(reading, (struct node){ bytes_of(event) });
    else
        reading_skip(reading);
    return true;
}

static void *open_clock(const char *logformat G_GNUC_UNUSED, GError **error G_GNUC_UNUSED)
{
    return g_new0(struct local_clock, 1);
}

const struct source_format keycloak_format = {
    .name = "keycloak",
    .summary = "Keycloak's token exchanges, from its admin API or its log",
    .recognises = recognises,
    .read = read_item,
    .open = open_clock,
    .close = g_free,
};
