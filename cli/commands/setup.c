#include "cli/flags/harness_flags.h"
#include "cli/flags/setup_flags.h"
#include "enforce/setup/harness_config.h"
#include "report/admin/setup_report.h"

#include <unistd.h>

static const char *const on[] = { "true", NULL };
static const char *const off[] = { "false", NULL };
static const char *const unset[] = { NULL };

static void add_setting(GArray *settings, const char *key, const char *const *values)
{
    const struct setting setting = { key, values };
    g_array_append_val(settings, setting);
}

static bool read_settings(const struct args *args, GArray *settings, GError **error)
{
    g_autoptr(GPtrArray) flags = command_flags(args_command(args));
    for (guint i = 0; i < flags->len; i++) {
        const struct flag *flag = flags->pdata[i];
        if (harness_config_kind(flag->name) != SETTING_UNKNOWN && args_has(args, flag->name))
            add_setting(settings, flag->name, flag->value ? args_texts(args, flag->name) : on);
    }
    for (const char *const *key = args_texts(args, "unset"); *key; key++) {
        if (harness_config_kind(*key) == SETTING_UNKNOWN || args_has(args, *key))
            return fail(error, ERROR_USAGE,
                        "--unset takes the name of a flag that is not given, such as template");
        add_setting(settings, *key, g_str_equal(*key, "enforce") ? off : unset);
    }
    if (args_has(args, "no-enforce") && args_has(args, "enforce"))
        return fail(error, ERROR_USAGE, "give --enforce or --no-enforce, not both");
    if (args_has(args, "no-enforce"))
        add_setting(settings, "enforce", off);
    /* It means nothing without those two. */
    const char *const *unsets = args_texts(args, "unset");
    if (!args_has(args, "offline") &&
        (args_has(args, "no-enforce") || g_strv_contains(unsets, "enforce") ||
         g_strv_contains(unsets, "to")))
        add_setting(settings, "offline", unset);
    return !args_has(args, "undo") || settings->len == 0 ||
           fail(error, ERROR_USAGE, "--undo changes no setting, so it takes no --%s",
                g_array_index(settings, struct setting, 0).key);
}

static bool user_agrees(struct output *out)
{
    char answer[16] = "";
    (void)fflush(out->results);
    (void)fputs("Make these changes? [y/N] ", out->diagnostics);
    return fgets(answer, sizeof answer, stdin) &&
           g_regex_match_simple("^ *y(es)?\\s*$", answer, G_REGEX_CASELESS | G_REGEX_RAW, 0);
}

static enum status carry_out(struct output *out, const struct args *args,
                             const struct setup_plan *plan, GError **error)
{
    json_t *summary = setup_plan_summary(plan);
    const bool has_changes = json_array_size(json_object_get(summary, "changes")) > 0;
    const bool is_dry = args_has(args, "dry-run");
    const bool asks = has_changes && !is_dry && !args_has(args, "yes") && isatty(STDIN_FILENO);
    /* Whoever is asked must see the changes, wherever the results go. */
    struct output terminal = { .results = out->diagnostics };
    const bool is_seen = !args_has(args, "json") && isatty(STDOUT_FILENO);
    if (!args_has(args, "json"))
        setup_report_changes(out, summary);
    if (asks && !is_seen)
        setup_report_changes(&terminal, summary);
    const bool applies = !is_dry && (!asks || user_agrees(out));
    if (applies && !setup_plan_apply(plan, error))
        return refusal_or_failure(out, error);
    json_object_set_new(summary, "applied", json_boolean(applies));
    if (args_has(args, "json"))
        print_json(out, summary);
    else
        setup_report_result(out, summary);
    return applies || is_dry ? STATUS_OK : STATUS_FINDING;
}

static enum status run_setup(struct output *out, const struct args *args, GError **error)
{
    g_auto(SetupArgs) given = { 0 };
    g_autoptr(GArray) settings = g_array_new(false, false, sizeof(struct setting));
    if (!setup_args_read(&given, args, error) || !read_settings(args, settings, error))
        return failure();
    g_autoptr(SetupPlan) plan = args_has(args, "undo")
                                    ? setup_plan_undo(&given.scope, error)
                                    : setup_plan_install(&given.scope, settings, error);
    return plan ? carry_out(out, args, plan, error) : refusal_or_failure(out, error);
}

static const struct flag setup_flags[] = {
    { "template", "NAME", "The template of each conversation", false },
    { "principal", "NAME", "On whose behalf the agents act (default: your login name)", false },
    { "enforce", NULL, "Deny what the template does not grant", false },
    { "offline", "DURATION", "With --to, go on enforcing for this long while the collector is away",
      false },
    { "no-enforce", NULL, "Go back to only recording", false },
    { "tools", "FILE", "The effects and resources of further tools", true },
    { "unset", "FLAG", "Take this flag out of the configuration file", true },
    { "undo", NULL, "Take aalog's hooks out again", false },
    { "dry-run", NULL, "Only show the changes", false },
    { "yes", NULL, "Do not ask first, even on a terminal", false },
    { 0 },
};

const struct command setup_command = {
    .name = "setup",
    .group = GROUP_COLLECT,
    .summary = "Add aalog's hooks to a coding agent's settings",
    .examples = "aalog setup\n"
                "aalog setup --template coding --enforce\n"
                "aalog setup --client codex --undo\n",
    .details =
        "It shows each change, keeps a copy of the settings, and changes nothing else in them.\n"
        "The hooks' flags go in one file, where a later run changes only those that it is given.\n",
    .flags = { setup_scope_flags, setup_flags, outbox_flags, json_flags },
    .run = run_setup,
};
