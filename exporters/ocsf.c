/* The attributes that every class shares. OCSF has no place for most of a record, so `unmapped`
 * holds all of it, under its own names: the rest of the event is only a view for the SIEM's rules.
 */
#include "exporters/ocsf.h"

#include "base/bytes.h"
#include "base/json/json_writer.h"
#include "event/canonical.h"
#include "event/shell/shell_event.h"
#include "exporters/ocsf_class.h"
#include "policy/task_state.h"
#include "query/cluster/ocsf_read.h"

#include <inttypes.h>

/* A value of an OCSF enum, and its caption. */
struct enum_value {
    int id;
    const char *caption;
};

static void write_enum(GString *out, const char *id_key, const char *key,
                       struct enum_value enum_value)
{
    write_number(out, id_key, enum_value.id);
    write_text(out, key, enum_value.caption);
}

static void write_time(GString *out, const char *key, const struct event *record, enum field_id id)
{
    const int64_t microseconds = event_number(record, id);
    if (event_has(record, id))
        write_number(out, key, microseconds / 1000 - (microseconds % 1000 < 0));
}

static bool is_self_report(const struct event *record)
{
    return event_component(record) == COMPONENT_MODEL;
}

static void write_severity(GString *out, enum severity severity)
{
    static const char *const captions[] = {
        [SEVERITY_INFORMATIONAL] = "Informational",
        [SEVERITY_LOW] = "Low",
        [SEVERITY_MEDIUM] = "Medium",
        [SEVERITY_HIGH] = "High",
    };
    write_enum(out, "severity_id", "severity",
               (struct enum_value){ (int)severity, captions[severity] });
}

static struct enum_value status_of(const struct event *record)
{
    if (event_number(record, FIELD_OUTCOME) == OUTCOME_SUCCESS)
        return (struct enum_value){ 1, "Success" };
    if (event_has(record, FIELD_OUTCOME) || event_is_denied(record))
        return (struct enum_value){ 2, "Failure" };
    return (struct enum_value){ 0, "Unknown" };
}

static struct enum_value disposition_of(const struct event *record)
{
    if (event_kind(record) == KIND_APPROVAL)
        return event_is_denied(record) ? (struct enum_value){ 25, "Rejected" }
                                       : (struct enum_value){ 8, "Approved" };
    return event_is_denied(record) ? (struct enum_value){ 2, "Blocked" }
                                   : (struct enum_value){ 1, "Allowed" };
}

static void write_decision(GString *out, const struct event *record)
{
    write_enum(out, "status_id", "status", status_of(record));
    write_field(out, "status_code", record, FIELD_OUTCOME);
    write_field(out, "status_detail", record, FIELD_REASON);
    if (event_has(record, FIELD_DECISION)) {
        write_enum(out, "action_id", "action",
                   event_is_denied(record) ? (struct enum_value){ 2, "Denied" }
                                           : (struct enum_value){ 1, "Allowed" });
        write_enum(out, "disposition_id", "disposition", disposition_of(record));
    }

    const size_t policy = begin_object(out, "policy");
    write_field(out, "name", record, FIELD_TEMPLATE);
    write_field(out, "uid", record, FIELD_RULE);
    if (event_has(record, FIELD_TEMPLATE) && event_has(record, FIELD_TEMPLATE_VERSION)) {
        char version[sizeof "-9223372036854775808"];
        g_snprintf(version, sizeof version, "%" PRId64,
                   event_number(record, FIELD_TEMPLATE_VERSION));
        write_text(out, "version", version);
    }
    end_object(out, policy);
}

static void write_message(GString *out, const struct event *record)
{
    static const enum field_id parts[] = { FIELD_KIND,     FIELD_OPERATION, FIELD_COMMAND,
                                           FIELD_RESOURCE, FIELD_STATE,     FIELD_DECISION,
                                           FIELD_OUTCOME };
    g_autoptr(GString) message = g_string_new(event_choice(record, FIELD_COMPONENT));
    g_string_append(message, is_self_report(record) ? " self-report:" : ":");
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
        const enum field_id id = parts[i];
        if (!event_has(record, id))
            continue;
        put_u8(message, ' ');
        g_string_append(message,
                        field_is_number(id) ? event_choice(record, id) : event_text(record, id));
    }
    if (event_kind(record) == KIND_APPROVAL && event_has(record, FIELD_APPROVER))
        g_string_append_printf(message, " by %s", event_text(record, FIELD_APPROVER));
    else if (end_stopped_by(record))
        g_string_append_printf(message, ", stopped by %s", end_stopped_by(record));
    write_text(out, "message", message->str);
}

/* A shell's program. The log knows no process id, so its `uid` is what it shares with its targets.
 */
static void write_process(GString *out, const struct event *record)
{
    const char *command = event_text(record, FIELD_COMMAND);
    if (!command || event_kind(record) != KIND_ACTION || is_self_report(record) ||
        shell_part_of(record) == PART_BUILTINS)
        return;
    const char *request = event_text(record, FIELD_REQUEST);
    g_autofree char *name = g_strndup(command, strcspn(command, " "));
    g_autofree char *uid = g_strconcat(request ? request : OCSF_UNKNOWN, ":", command, NULL);
    const size_t process = begin_object(out, "process");
    write_text(out, "name", name);
    write_text(out, "cmd_line", command);
    write_text(out, "uid", uid);
    end_object(out, process);
}

static void write_actor(GString *out, const struct event *record)
{
    const size_t actor = begin_object(out, "actor");
    const size_t empty = out->len;
    const size_t user = begin_object(out, "user");
    write_field(out, "name", record, FIELD_PRINCIPAL);
    write_field(out, "uid", record, FIELD_PRINCIPAL);
    end_object(out, user);
    write_field(out, "app_name", record, FIELD_ACTOR);

    const size_t session = begin_object(out, "session");
    write_field(out, "uid", record, FIELD_TASK);
    write_field(out, "credential_uid", record, FIELD_CREDENTIAL);
    if (event_kind(record) == KIND_TASK_START || event_kind(record) == KIND_CREDENTIAL)
        write_time(out, "expiration_time", record, FIELD_EXPIRES);
    end_object(out, session);
    write_process(out, record);

    if (out->len == empty)
        write_text(out, "app_name", OCSF_UNKNOWN);
    end_object(out, actor);
}

static void write_metadata(GString *out, const struct event *record,
                           const struct record_hashes *hashes)
{
    const size_t metadata = begin_object(out, "metadata");
    g_string_append(out, OCSF_PRODUCT ",\"profiles\":[\"host\",\"security_control\"]");
    write_hex(out, "uid", hashes->leaf.bytes, HASH_SIZE);
    write_text(out, "log_name", hashes->origin);
    if (event_index(record) <= INT32_MAX)
        write_field(out, "sequence", record, FIELD_INDEX);
    write_time(out, "logged_time", record, FIELD_RECEIVED);
    write_field(out, "event_code", record, FIELD_KIND);
    write_field(out, "log_provider", record, FIELD_COMPONENT);
    write_field(out, "log_source", record, FIELD_SOURCE);
    write_field(out, "original_event_uid", record, FIELD_ID);
    write_field(out, "correlation_uid", record, FIELD_TASK);
    write_field(out, "tenant_uid", record, FIELD_TENANT);
    if (is_self_report(record))
        g_string_append(out, ",\"labels\":[\"self-reported\"]");
    else if (event_is_imported(record))
        g_string_append(out, ",\"labels\":[\"imported\"]");
    end_object(out, metadata);
}

static void write_unmapped(GString *out, const struct outgoing *record)
{
    const size_t unmapped = begin_object(out, "unmapped");
    FOR_EACH_FIELD(id, record->attributed->present)
        write_field(out, fields[id].name, record->attributed, id);

    begin_array(out, "attributed");
    FOR_EACH_FIELD(id, record->attributed->present & ~record->stored->present)
        write_text(out, NULL, fields[id].name);
    end_array(out);

    /* So that the stored record can be rebuilt. */
    FOR_EACH_FIELD(id, outgoing_replaced_fields(record))
        write_field(out, stored_key(id).text, record->stored, id);
    if (record->revision)
        write_number(out, "revision", (int64_t)record->revision);
    if (record->is_outside_template)
        g_string_append(out, ",\"" OCSF_OUTSIDE_KEY "\":true");
    write_text(out, "origin", record->hashes->origin);
    write_hex(out, "leaf", record->hashes->leaf.bytes, HASH_SIZE);
    write_hex(out, "chain", record->hashes->chain.bytes, HASH_SIZE);
    write_key(out, "self_reported");
    g_string_append(out, is_self_report(record->stored) ? "true" : "false");
    end_object(out, unmapped);
}

void ocsf_append(GString *out, const struct outgoing *record)
{
    const struct event *attributed = record->attributed;
    const size_t event = begin_object(out, NULL);
    write_time(out, "time", attributed, FIELD_TIME);
    if (event_kind(attributed) == KIND_GAP) {
        write_time(out, "start_time", attributed, FIELD_TIME);
        write_time(out, "end_time", attributed, FIELD_UNTIL);
    }
    write_severity(out, outgoing_severity(record));
    if (record->is_outside_template)
        g_string_append(out, ",\"is_alert\":true");
    /* Some receivers read only an event's start, so these come before the texts that an agent can
     * make long. */
    write_actor(out, attributed);
    write_metadata(out, attributed, record->hashes);
    if (!is_self_report(attributed))
        write_decision(out, attributed);
    ocsf_write_class(out, attributed);
    write_message(out, attributed);
    write_unmapped(out, record);
    end_object(out, event);
}

void ocsf_append_checkpoint(GString *out, const struct outgoing_checkpoint *checkpoint)
{
    g_autoptr(GString) uid = g_string_new(NULL);
    g_string_printf(uid, "checkpoint-%" PRIu64 "-", checkpoint->size);
    put_hex(uid, checkpoint->root.bytes, HASH_SIZE);

    const size_t event = begin_object(out, NULL);
    write_number(out, "time", checkpoint->time / 1000);
    g_string_append(out, ",\"message\":\"signed checkpoint\",\"category_uid\":0,\"class_uid\":0"
                         ",\"activity_id\":99,\"activity_name\":\"Checkpoint\",\"type_uid\":99");
    write_severity(out, SEVERITY_INFORMATIONAL);
    const size_t metadata = begin_object(out, "metadata");
    g_string_append(out, OCSF_PRODUCT);
    write_text(out, "uid", uid->str);
    write_text(out, "log_name", checkpoint->origin);
    write_text(out, "event_code", "checkpoint");
    end_object(out, metadata);

    const size_t unmapped = begin_object(out, "unmapped");
    write_text(out, "origin", checkpoint->origin);
    const size_t signed_state = begin_object(out, "checkpoint");
    write_number(out, "size", (int64_t)checkpoint->size);
    write_hex(out, "root", checkpoint->root.bytes, HASH_SIZE);
    write_text(out, "note", checkpoint->note);
    write_text(out, "verifier_key", checkpoint->verifier_key);
    end_object(out, signed_state);
    end_object(out, unmapped);
    end_object(out, event);
}
