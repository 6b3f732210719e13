/* The list of sink types, and what several of them need. */
#include "base/order.h"
#include "exporters/sinks/sink.h"

extern const struct sink_type file_sink, opensearch_sink, otlp_sink, sentinel_sink, splunk_sink,
    syslog_sink;

static const struct sink_type *const sink_types[] = {
    &file_sink, &opensearch_sink, &otlp_sink, &sentinel_sink, &splunk_sink, &syslog_sink, NULL,
};

const struct sink_type *sink_type_find(const char *scheme, GError **error)
{
    g_autoptr(GPtrArray) known = g_ptr_array_new();
    for (const struct sink_type *const *row = sink_types; *row; row++) {
        for (size_t i = 0; i < SINK_SCHEMES_MAX && (*row)->schemes[i]; i++) {
            if (g_str_equal((*row)->schemes[i], scheme))
                return *row;
            g_ptr_array_add(known, (gpointer)(*row)->schemes[i]);
        }
    }
    g_ptr_array_sort(known, compare_strings);
    g_ptr_array_add(known, NULL);
    g_autofree char *list = g_strjoinv(", ", (char **)known->pdata);
    fail(error, ERROR_USAGE, "no sink has the scheme \"%s\"; there are: %s", scheme, list);
    return NULL;
}

const char *sink_option(const struct sink_settings *settings, const char *name,
                        const char *otherwise)
{
    const char *given = g_hash_table_lookup(settings->options, name);
    return given ? given : otherwise;
}

enum attempt_fault sink_fault_of_status(unsigned status)
{
    if (status == HTTP_BAD_REQUEST || status == HTTP_TOO_LARGE)
        return FAULT_OF_ITEMS;
    const bool is_explained = status == HTTP_UNAUTHORIZED || status == HTTP_TOO_MANY_REQUESTS ||
                              status == HTTP_UNAVAILABLE || status == HTTP_GATEWAY_TIMEOUT;
    return is_explained ? FAULT_OF_SINK : FAULT_UNEXPLAINED;
}

void sink_items_accept(struct sink_item *items, size_t count)
{
    for (size_t i = 0; i < count; i++)
        items[i].delivery = DELIVERY_ACCEPTED;
}

GString *sink_items_join(const struct sink_item *items, size_t count)
{
    GString *joined = g_string_new(NULL);
    for (size_t i = 0; i < count; i++)
        put_bytes(joined, items[i].bytes.at, items[i].bytes.size);
    return joined;
}
