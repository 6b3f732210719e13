#include "event/shell/programs/invocation.h"

static const char *risky_flags_text(struct invocation *in)
{
    const char *text = NULL;
    for (enum risk risk = 0; risk < RISK_COUNT; risk++)
        if (has_risk(in, risk))
            text = text ? format_text(in, "%s %s", text, risk_flags[risk]) : risk_flags[risk];
    return text;
}

static bool only_asks_about_itself(const struct program_call *call)
{
    return call->count == 1 &&
           (word_is(call->words[0], "--version") || word_is(call->words[0], "--help"));
}

/* A change is of DIR/..., since a grant for all in a folder does not let the folder be changed, and
 * a glob would meet every `deny` for a kind of file. */
static void add_working_folder(struct invocation *in)
{
    struct program_target target = { SHELL_MENTION, .name = ".", .folder = in->child.folder,
                                     .is_implied = true };
    if (in->path.count > 0 && in->path.rows[0]->traits & IN_FOLDER) {
        const unsigned traits = in->path.rows[in->path.count - 1]->traits;
        const bool only_reads = traits & ONLY_READS || (traits & LISTS && in->operands->len == 0);
        target.type = SHELL_FILE;
        target.effect = only_reads ? EFFECT_READ : EFFECT_UPDATE;
        target.reading = READS_ENTRY;
        target.name = only_reads ? "." : "...";
    }
    if (!in->child.is_folder_unknown && (target.effect || in->effects.has_unknown_targets))
        g_array_append_val(in->effects.targets, target);
}

struct program_effects program_effects_of(const struct program_call *call, struct arena *arena)
{
    g_autoptr(GArray) options = g_array_new(FALSE, FALSE, sizeof(struct option_use));
    g_autoptr(GArray) operands = g_array_new(FALSE, FALSE, sizeof(struct operand));
    struct invocation in = {
        .call = call,
        .arena = arena,
        .effects.targets = g_array_new(FALSE, FALSE, sizeof(struct program_target)),
        .effects.children = g_array_new(FALSE, FALSE, sizeof(struct program_child)),
        .options = options,
        .operands = operands,
        .child.keeps_input = true,
    };
    const struct program *row = program_find(call->name);
    if (!row) {
        set_unknown_targets(&in);
        for (size_t i = 0; i < call->count; i++)
            add_mention(&in, call->words[i]);
    } else if (!only_asks_about_itself(call)) {
        read_arguments(&in, row, call->words, call->count);
    }
    add_working_folder(&in);
    in.effects.risky_flags = risky_flags_text(&in);
    return in.effects;
}

void program_effects_clear(struct program_effects *effects)
{
    g_clear_pointer(&effects->targets, g_array_unref);
    g_clear_pointer(&effects->children, g_array_unref);
}

bool command_changes_log(const char *command)
{
    g_auto(GStrv) words = g_strsplit(command, " ", -1);
    const struct program *row = words[0] ? program_find(words[0]) : NULL;
    struct bytes name;
    for (size_t i = 1; row && words[i] && subcommand_find(row, words[i], &name); i++)
        row = subcommand_find(row, words[i], &name);
    return row && row->traits & CHANGES_LOG;
}
