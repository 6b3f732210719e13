/* Any bytes, as OTLP in each encoding. Every event that comes out has a time, and a kind and a
 * component that a producer may send. */
#include "collector/sources/mapping/mapping.h"
#include "collector/sources/source_format.h"
#include "tests/fuzz/fuzz.h"

static void check_event(struct event *event, void *context G_GNUC_UNUSED)
{
    g_assert(event_has(event, FIELD_TIME));
    g_assert(field_choice_is_for_producers(FIELD_KIND, event_number(event, FIELD_KIND)));
    g_assert(field_choice_is_for_producers(FIELD_COMPONENT, event_component(event)));
}

static void ignore_skip(void *context G_GNUC_UNUSED)
{
}

static void check_cause(const char *cause, void *context G_GNUC_UNUSED)
{
    g_assert(*cause && g_utf8_validate(cause, -1, NULL));
}

/* Its paths lead into the JSON, the maps and the events of a span. */
static struct mapping *mapping_into_attributes(void)
{
    static const char *const rules[] = {
        "kind=type",
        "resource=gen_ai.tool.call.arguments.url",
        "delegation=events.gen_ai.tool.message.content.to",
        "template=${scope.name}/${trace_id}",
    };
    struct mapping *mapping = mapping_new();
    for (size_t i = 0; i < G_N_ELEMENTS(rules); i++)
        if (!mapping_add(mapping, "map", rules[i], NULL))
            g_assert_not_reached();
    return mapping;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const names[] = { "otlp", "otlp-logs-proto", "otlp-traces-proto" };
    static const struct emitter_listener listener = {
        .event = check_event,
        .skipped = ignore_skip,
        .refused = check_cause,
    };
    g_autoptr(Mapping) mapping = mapping_into_attributes();
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autoptr(GError) error = NULL;
        struct emitter *emitter = emitter_new(&(struct emitter_options){
            .format = source_format_find(names[i], NULL),
            .mapping = mapping,
            .redactor = fuzz_redactor(),
            .listener = &listener,
        });
        if (!emitter_read(emitter, (struct bytes){ data, size }, &error))
            check_cause(error->message, NULL);
        emitter_free(emitter);
    }
    return 0;
}
