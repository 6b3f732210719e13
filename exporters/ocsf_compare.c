/* Attribution may have changed since a record was sent. So the event is made again from the log's
 * record and the document's own attribution, and must then be equal in every key. */
#include "exporters/ocsf_compare.h"

#include "exporters/ocsf.h"
#include "query/attribution.h"

static void list_key(GString *keys, const char *prefix, const char *key)
{
    g_string_append_printf(keys, "%s%s%s", keys->len > 0 ? ", " : "", prefix, key);
}

static void list_differences(GString *keys, const char *prefix, json_t *expected, json_t *actual)
{
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach(expected, key, value)
        if (!json_equal(value, json_object_get(actual, key)))
            list_key(keys, prefix, key);
    json_object_foreach(actual, key, value)
        if (!json_object_get(expected, key))
            list_key(keys, prefix, key);
}

/* Adds what the document says was attributed, as far as attribution could have. Texts are borrowed
 * from the document. */
static void attribute_as_sent(struct event *record, json_t *unmapped)
{
    field_set open = ATTRIBUTED_FIELDS & ~record->present;
    if (json_object_get(unmapped, "stored_principal"))
        open |= FIELD_BIT(FIELD_PRINCIPAL);
    FOR_EACH_FIELD(id, open) {
        const json_t *value = json_object_get(unmapped, fields[id].name);
        if (field_is_number(id) && json_is_integer(value) && json_integer_value(value) >= 0)
            event_set_number(record, id, json_integer_value(value));
        else if (!field_is_number(id) && json_string_length(value) > 0)
            event_set_text(record, id, json_string_value(value));
    }
}

enum likeness ocsf_compare(json_t *document, const struct outgoing *record, GString *keys)
{
    json_t *unmapped = json_object_get(document, "unmapped");
    struct event as_sent = *record->stored;
    attribute_as_sent(&as_sent, unmapped);
    g_autoptr(GString) text = g_string_new(NULL);
    ocsf_append(text, &(struct outgoing){ record->stored, &as_sent, record->seal });
    g_autoptr(json_t) expected = json_loadb(text->str, text->len, 0, NULL);
    if (!json_equal(expected, document)) {
        list_differences(keys, "unmapped.", json_object_get(expected, "unmapped"), unmapped);
        if (keys->len == 0)
            list_differences(keys, "", expected, document);
        return LIKENESS_ALTERED;
    }

    const struct event *now = record->attributed;
    FOR_EACH_FIELD(id, as_sent.present & ATTRIBUTED_FIELDS)
        if (!event_has(now, id) || !value_equal(id, as_sent.values[id], now->values[id]))
            list_key(keys, "unmapped.", fields[id].name);
    return keys->len > 0 ? LIKENESS_REATTRIBUTED : LIKENESS_SAME;
}
