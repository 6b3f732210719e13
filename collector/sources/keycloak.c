/* The keycloak format: token exchanges, from the admin API, or the lines of the logger
 * org.keycloak.events. A line is turned into the API's shape, so that one mapping fits both. */
#include "base/text.h"
#include "collector/sources/keycloak_line.h"
#include "collector/sources/source_format.h"

enum {
    AUDIENCES_MAX = 16 /* events per exchange; the last lists all remaining audiences */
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

static void emit_exchange(struct emitter *emitter, struct node record, struct bytes audience)
{
    const struct node details = node_member(record, "details");
    const struct bytes id = emitter_text(emitter, record, "id");
    const struct bytes token = emitter_text(emitter, details, "token_id");
    const struct bytes error = emitter_text(emitter, record, "error");
    const bool issued = node_is(node_member(record, "type"), "TOKEN_EXCHANGE");
    emitter_begin(emitter, issued ? KIND_CREDENTIAL : KIND_ACTION, COMPONENT_BROKER);
    emitter_set_node(emitter, FIELD_TIME, node_member(record, "time"));
    emitter_set(emitter, FIELD_ID, text_or(id, token));
    emitter_set(emitter, FIELD_REQUEST, text_or(id, token));
    emitter_set(emitter, FIELD_CREDENTIAL, token);
    emitter_set_node(emitter, FIELD_PRINCIPAL, node_member(record, "userId"));
    emitter_set_node(emitter, FIELD_ACTOR, node_member(record, "clientId"));
    emitter_set_node(emitter, FIELD_DELEGATION, node_member(details, "subject_token_client_id"));
    emitter_set(emitter, FIELD_OPERATION, text_of("token_exchange"));
    emitter_set(emitter, FIELD_RESOURCE, audience);
    for (struct bytes scopes = emitter_text(emitter, details, "scope"); scopes.size > 0;)
        emitter_set(emitter, issued ? FIELD_SCOPE_RESOLVED : FIELD_SCOPE_REQUESTED,
                    text_take_until(&scopes, " "));
    emitter_set_attr(emitter, "realm", emitter_text(emitter, record, "realmId"));
    emitter_set_attr(emitter, "username", emitter_text(emitter, details, "username"));
    emitter_set_attr(emitter, "assumed_zone", emitter_text(emitter, record, "assumedZone"));
    emitter_set_attr(emitter, "ambiguous_time", emitter_text(emitter, record, "ambiguousTime"));
    emitter_set_attr(emitter, "error", error);
    if (issued) {
        emitter_set_number(emitter, FIELD_DECISION, DECISION_ALLOW);
        emitter_set_number(emitter, FIELD_OUTCOME, OUTCOME_SUCCESS);
    } else if (is_denial(error, emitter_text(emitter, details, "reason"))) {
        emitter_set_number(emitter, FIELD_DECISION, DECISION_DENY);
        emitter_set_number(emitter, FIELD_REASON, REASON_NOT_GRANTED);
    } else {
        emitter_set_number(emitter, FIELD_OUTCOME, OUTCOME_FAILURE);
    }
    emitter_emit_json(emitter, record);
}

static void read_event(struct emitter *emitter, struct node record)
{
    if (!text_starts(emitter_text(emitter, record, "type"), "TOKEN_EXCHANGE")) {
        emitter_skip(emitter);
        return;
    }
    struct bytes audiences = emitter_text(emitter, record, "details.audience");
    for (int count = 1; count < AUDIENCES_MAX && text_find(audiences, " "); count++)
        emit_exchange(emitter, record, text_take_until(&audiences, " "));
    emit_exchange(emitter, record, audiences);
}

static bool is_api_event(struct node record)
{
    return (node_exists(node_member(record, "type")) ||
            node_exists(node_member(record, "operationType"))) &&
           (node_exists(node_member(record, "realmId")) ||
            node_exists(node_member(record, "clientId")));
}

static bool read_item(struct emitter *emitter, struct bytes item, GError **error)
{
    struct node record = { 0 };
    const bool is_json = text_opens_object(item);
    if (is_json && !node_parse_object(item, &record, error))
        return false;
    if (is_api_event(record)) {
        read_event(emitter, record);
        return true;
    }
    g_autoptr(GString) event = g_string_new(NULL);
    const enum keycloak_line kind =
        is_json ? keycloak_parse_json_line(emitter, record, event)
                : keycloak_parse_line(emitter, emitter_state(emitter), item, event);
    if (kind == KEYCLOAK_FOREIGN)
        return fail(error, ERROR_INPUT, "neither a Keycloak event nor a line of its log");
    if (kind == KEYCLOAK_EVENT)
        read_event(emitter, (struct node){ bytes_of(event) });
    else
        emitter_skip(emitter);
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
