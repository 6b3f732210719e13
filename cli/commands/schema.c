#include "event/schema.h"
#include "cli/args.h"
#include "policy/template.h"
#include "report/output.h"

#include <stdlib.h>
#include <string.h>

static enum status run_schema(struct output *out, const struct args *args, GError **error)
{
    const char *subject = args_operands(args)[0];
    const bool of_event = !subject || strcmp(subject, "event") == 0;
    if (!of_event && strcmp(subject, "template") != 0) {
        fail(error, ERROR_USAGE, "there is no schema for \"%s\"; ask for event or template",
             subject);
        return failure();
    }
    g_autoptr(json_t) schema = of_event ? event_schema() : template_schema();
    char *text = json_dumps(schema, args_has(args, "json") ? JSON_COMPACT : JSON_INDENT(2));
    print_bytes(out, text, strlen(text));
    print_bytes(out, "\n", 1);
    free(text);
    return STATUS_OK;
}

const struct command schema_command = {
    .name = "schema",
    .group = GROUP_COLLECT,
    .summary = "Print the JSON Schema of an event or a template",
    .operands = "[event|template]",
    .max_operands = 1,
    .examples = "aalog schema > event.schema.json\n"
                "aalog schema template > template.schema.json\n",
    .flags = { json_flags },
    .run = run_schema,
};
