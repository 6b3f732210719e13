#include "exporters/export_format.h"

#include "base/bytes.h"
#include "event/trace.h"
#include "exporters/ocsf.h"
#include "query/attribution/attribution.h"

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
