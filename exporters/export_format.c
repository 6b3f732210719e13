#include "exporters/export_format.h"

#include "base/bytes.h"
#include "event/trace.h"
#include "exporters/ocsf.h"
#include "query/attribution/attribution.h"
#include "query/outside_template.h"
#include "store/sink_cursor.h"

static void jsonl_append(GString *out, const struct outgoing *record)
{
    put_bytes(out, record->hashes->canonical->str, record->hashes->canonical->len);
}

static const struct export_format formats[] = {
    { .name = "jsonl", .append = jsonl_append },
    { .name = "ocsf", .attributes = true, .append = ocsf_append },
};

const struct export_format *export_format_find(const char *name, GError **error)
{
    g_autoptr(GString) names = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
        if (g_ascii_strcasecmp(formats[i].name, name) == 0)
            return &formats[i];
        g_string_append_printf(names, "%s%s", i > 0 ? ", " : "", formats[i].name);
    }
    fail(error, ERROR_USAGE, "unknown format \"%s\"; the formats are %s", name, names->str);
    return NULL;
}

bool outgoing_attribute(struct outgoing *record, struct history *history, struct event *attributed,
                        GError **error)
{
    *attributed = *record->stored;
    record->attributed = attributed;
    return history_attribute(history, attributed, error) &&
           is_outside_template(history, attributed, &record->is_outside_template, error);
}

enum severity outgoing_severity(const struct outgoing *record)
{
    const struct event *event = record->attributed;
    if (event_component(event) == COMPONENT_MODEL)
        return SEVERITY_INFORMATIONAL;
    if (record->is_outside_template)
        return SEVERITY_HIGH;
    if (event_kind(event) == KIND_GAP || event_kind(event) == KIND_LOG_REJECT)
        return SEVERITY_MEDIUM;
    return event_is_denied(event) ? SEVERITY_LOW : SEVERITY_INFORMATIONAL;
}

bool outgoing_checkpoint_of(struct snapshot *snapshot, struct outgoing_checkpoint *checkpoint,
                            GError **error)
{
    *checkpoint = (struct outgoing_checkpoint){
        .origin = snapshot_origin(snapshot),
        .note = snapshot_checkpoint(snapshot),
        .verifier_key = snapshot_verifier_key(snapshot),
        .size = snapshot_size(snapshot),
    };
    return snapshot_root_at(snapshot, checkpoint->size, &checkpoint->root, error) &&
           record_received(snapshot, checkpoint->size - 1, &checkpoint->time, error);
}

field_set outgoing_replaced_fields(const struct outgoing *record)
{
    field_set replaced = 0;
    FOR_EACH_FIELD(id, REPLACED_FIELDS & record->stored->present)
        if (!events_agree(record->stored, record->attributed, FIELD_BIT(id)))
            replaced |= FIELD_BIT(id);
    return replaced;
}

bool outgoing_is_revisable(const struct outgoing *record)
{
    const enum kind kind = event_kind(record->stored);
    return event_needs_trace(record->stored) && (kind == KIND_ACTION || kind == KIND_SPAN_REQUEST);
}
