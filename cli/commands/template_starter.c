#include "cli/args.h"
#include "policy/starters/starter.h"
#include "policy/template.h"

static enum status run_starter(struct output *out, const struct args *args, GError **error)
{
    const char *text = starter_text(args_operands(args)[0], error);
    if (!text)
        return failure();
    g_autoptr(json_t) document = args_has(args, "json") ? json_loads(text, 0, NULL) : NULL;
    if (document)
        print_json(out, document);
    else
        print_string(out, text);
    return STATUS_OK;
}

const struct command template_starter_command = {
    .name = "template starter",
    .group = GROUP_REVIEW,
    .summary = "Print a template to begin with",
    .operands = "coding",
    .min_operands = 1,
    .max_operands = 1,
    .examples = "aalog template starter coding > coding.json\n"
                "aalog template starter coding | aalog template add -\n",
    .details =
        "It lets an agent read, edit, build and test in its project. It denies keys and .env\n"
        "files, a download piped into a shell, forced pushes and sudo. All else, such as a\n"
        "write outside the project or an upload, needs the user's consent. It is no\n"
        "sandbox: what a build or a test then does is not seen.\n",
    .flags = { json_flags },
    .run = run_starter,
};
