#include "event/schema.h"

#include "event/event_builder.h"

static json_t *choices_schema(enum field_id id)
{
    json_t *names = json_array();
    for (uint8_t choice = 1; choice <= fields[id].choice_count; choice++)
        if (field_choice_is_for_producers(id, choice))
            json_array_append_new(names, json_string(fields[id].choices[choice]));
    if (!fields[id].required) {
        json_array_append_new(names, json_string(""));
        json_array_append_new(names, json_null());
    }
    return json_pack("{so}", "enum", names);
}

static json_t *time_schema(enum field_id id)
{
    json_t *forms = json_pack("[{ss ss} {s[ss] ss}]", "type", "string", "format", "date-time",
                              "type", "number", "string", "pattern", "^[0-9]+(\\.[0-9]+)?$");
    if (!fields[id].required)
        json_array_append_new(forms, json_pack("{s[sn]}", "enum", ""));
    return json_pack("{so}", "anyOf", forms);
}

static json_t *value_schema(enum field_id id)
{
    switch (fields[id].type) {
    case TYPE_TIME:
        return time_schema(id);
    case TYPE_INTEGER:
        return json_pack("{s[sss] si sI ss}", "type", "integer", "string", "null", "minimum", 0,
                         "maximum", (json_int_t)INTEGER_MAX, "pattern", "^[0-9]*$");
    case TYPE_ENUM:
        return choices_schema(id);
    case TYPE_TEXT:
        return json_pack("{s[ss]}", "type", "string", "null");
    case TYPE_TEXTS:
        return json_pack("{s[sss] s{s[ss]}}", "type", "array", "string", "null", "items", "type",
                         "string", "null");
    default:
        return json_pack("{s[ss] s{s[ssss]}}", "type", "object", "null", "additionalProperties",
                         "type", "string", "number", "boolean", "null");
    }
}

json_t *event_schema(void)
{
    json_t *properties = json_object();
    json_t *required = json_array();
    FOR_EACH_FIELD(id, ALL_FIELDS) {
        if (fields[id].log_only)
            continue;
        json_t *property = json_pack("{ss}", "description", fields[id].meaning);
        json_object_update_new(property, value_schema(id));
        json_object_set_new(properties, fields[id].name, property);
        if (fields[id].required)
            json_array_append_new(required, json_string(fields[id].name));
    }
    json_object_set_new(properties, "payload",
                        json_pack("{ss}", "description",
                                  "Any JSON; only its keyed digest and its size are stored"));
    return json_pack("{ss ss ss ss so so}", "$schema",
                     "https://json-schema.org/draft/2020-12/schema", "title", "aalog event",
                     "description",
                     "The values of other keys are dropped, and their names listed in redacted",
                     "type", "object", "required", required, "properties", properties);
}
