/* Attribution may have changed since a record was sent. So the event is made again from the log's
 * record and the document's own attribution, and must then be equal in every key. */
#include "exporters/ocsf_compare.h"

#include "exporters/ocsf.h"
#include "query/attribution/attribution.h"
#include "query/cluster/ocsf_read.h"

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

/* The fields that attribution could have added or replaced. */
static field_set attributable_fields(const struct event *stored, const json_t *unmapped)
{
    const field_set of_call = event_is_span(stored) ? CALL_FIELDS : 0;
    field_set attributable = (INHERITED_FIELDS | UNSTORED_FIELDS | of_call) & ~stored->present;
    FOR_EACH_FIELD(id, FIELD_BIT(FIELD_PRINCIPAL) | of_call)
        if (json_object_get(unmapped, stored_key(id).text))
            attributable |= FIELD_BIT(id);
    return attributable;
}

/* Revisions keep a traced action current, and are never sent for a span that is not an action. */
static field_set compared_fields(const struct outgoing *record, const struct event *as_sent)
{
    if (kind_is_span(event_kind(as_sent)) && kind_is_span(event_kind(record->attributed)))
        return 0;
    return outgoing_is_revisable(record) ? ATTRIBUTED_FIELDS : ATTRIBUTED_FIELDS & as_sent->present;
}

/* The first release called a credential a Kerberos ticket, and gave every bucket the type 0. */
static void allow_released_class(json_t *expected, const json_t *document)
{
    if (json_integer_value(json_object_get(expected, "type_uid")) == 300299 &&
        json_integer_value(json_object_get(document, "type_uid")) == 300203)
        json_object_update_new(expected, json_pack("{si ss si}", "activity_id", 3, "activity_name",
                                                   "Authentication Ticket", "type_uid", 300203));
    if (json_integer_value(json_object_get(json_object_get(document, "databucket"), "type_id")) ==
        0)
        json_object_set_new(json_object_get(expected, "databucket"), "type_id", json_integer(0));
}

enum ocsf_comparison ocsf_compare(json_t *document, const struct outgoing *record, GString *keys)
{
    json_t *unmapped = json_object_get(document, "unmapped");
    g_auto(Arena) arena = { 0 };
    struct event as_sent = *record->stored;
    const field_set attributable = attributable_fields(record->stored, unmapped);
    (void)!ocsf_read_attributed(unmapped, attributable, &arena, &as_sent,
                                NULL); // a bad value differs below
    const json_int_t revision = json_integer_value(json_object_get(unmapped, "revision"));
    const bool was_outside = json_is_true(json_object_get(unmapped, OCSF_OUTSIDE_KEY));
    g_autoptr(GString) text = g_string_new(NULL);
    ocsf_append(text, &(struct outgoing){ record->stored, &as_sent, record->hashes,
                                          (uint64_t)MAX(revision, 0), was_outside });
    g_autoptr(json_t) expected = json_loadb(text->str, text->len, 0, NULL);
    allow_released_class(expected, document);
    if (!json_equal(expected, document)) {
        list_differences(keys, "unmapped.", json_object_get(expected, "unmapped"), unmapped);
        if (keys->len == 0)
            list_differences(keys, "", expected, document);
        return OCSF_ALTERED;
    }

    FOR_EACH_FIELD(id, compared_fields(record, &as_sent))
        if (!events_agree(&as_sent, record->attributed, FIELD_BIT(id)))
            list_key(keys, "unmapped.", fields[id].name);
    if (was_outside != record->is_outside_template)
        list_key(keys, "unmapped.", OCSF_OUTSIDE_KEY);
    return keys->len > 0 ? OCSF_REATTRIBUTED : OCSF_SAME;
}
