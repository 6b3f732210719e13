#include "query/filter/facets.h"

#include "query/filter/filter.h"

static bool facet_parse(struct facet *facet, const char *name, GError **error)
{
    *facet = (struct facet){ .name = name, .id = FIELD_TIME };
    if (g_str_equal(name, "hour"))
        facet->width = G_TIME_SPAN_HOUR;
    else if (g_str_equal(name, "day"))
        facet->width = G_TIME_SPAN_DAY;
    return facet->width > 0 || field_path_parse(name, &facet->id, &facet->attr, error);
}

struct facets *facets_parse(const char *names, GError **error)
{
    if (!*names || !g_utf8_validate(names, -1, NULL)) {
        fail(error, ERROR_USAGE, "name the fields, as in template,decision");
        return NULL;
    }
    g_autoptr(Facets) facets = g_new0(struct facets, 1);
    facets->names = g_strsplit(names, ",", -1);
    facets->count = g_strv_length(facets->names);
    facets->at = g_new(struct facet, facets->count);
    for (size_t i = 0; i < facets->count; i++) {
        struct facet *facet = &facets->at[i];
        if (!facet_parse(facet, g_strstrip(facets->names[i]), error))
            return NULL;
        facets->fields |= FIELD_BIT(facet->id);
        if (facet->width > 0 && (!facets->bucket || facet->width < facets->bucket->width))
            facets->bucket = facet;
    }
    return g_steal_pointer(&facets);
}

struct facets *facets_of_every_field(void)
{
    g_autoptr(GString) names = g_string_new(fields[FIELD_INDEX].name);
    FOR_EACH_FIELD(id, ALL_FIELDS & ~FIELD_BIT(FIELD_INDEX))
        g_string_append_printf(names, ",%s", fields[id].name);
    return facets_parse(names->str, NULL);
}

void facets_free(struct facets *facets)
{
    if (!facets)
        return;
    g_strfreev(facets->names);
    g_free(facets->at);
    g_free(facets);
}

bool facet_value(const struct facet *facet, const struct event *record, struct value *value)
{
    if (facet->attr) {
        const char *text = event_attr(record, facet->attr);
        *value = (struct value){ .text = text, .size = text ? strlen(text) : 0 };
        return text != NULL;
    }
    if (!event_has(record, facet->id))
        return false;
    *value = record->values[facet->id];
    if (facet->width > 0)
        value->number -= (value->number % facet->width + facet->width) % facet->width;
    return true;
}
