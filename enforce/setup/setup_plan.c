#include "enforce/setup/setup_plan.h"

#include "base/text.h"
#include "enforce/setup/client_settings.h"
#include "enforce/setup/config_checks.h"
#include "enforce/setup/file_change.h"
#include "enforce/setup/hand_written.h"
#include "enforce/setup/text_diff.h"
#include "store/store.h"

#define ONE(value) ((const char *const[]){ (value), NULL })

/* A client's settings as they are now. */
struct target_file {
    char *path, *text;
    char *copy_path, *copy;
    struct client_settings *settings;
};

struct setup_plan {
    const struct setup_scope *scope; /* only while the plan is made */
    GPtrArray *targets;
    char *saved_config; /* NULL if there is no file */
    GString *config;
    bool is_config_new;               /* or was emptied */
    struct harness_config *installed; /* whose log is to be created, or NULL */
    GArray *changes;                  /* in the order in which they are made */
    json_t *summary;
};

static void free_target(void *freed)
{
    struct target_file *target = freed;
    g_free(target->path);
    g_free(target->text);
    g_free(target->copy_path);
    g_free(target->copy);
    client_settings_free(target->settings);
    g_free(target);
}

static struct setup_plan *plan_new(const struct setup_scope *scope)
{
    struct setup_plan *plan = g_new0(struct setup_plan, 1);
    plan->scope = scope;
    plan->targets = g_ptr_array_new_with_free_func(free_target);
    plan->config = g_string_new(NULL);
    plan->changes = g_array_new(false, false, sizeof(struct file_change));
    g_array_set_clear_func(plan->changes, (GDestroyNotify)file_change_clear);
    plan->summary = json_pack("{ss s[] s[] s[] s[]}", "config", scope->config, "clients", "changes",
                              "notes", "next");
    return plan;
}

static bool read_config(struct setup_plan *plan, GError **error)
{
    if (!user_file_read(plan->scope->config, &plan->saved_config, error))
        return false;
    g_string_assign(plan->config, plan->saved_config ? plan->saved_config : "");
    return true;
}

void setup_plan_free(struct setup_plan *plan)
{
    if (!plan)
        return;
    g_ptr_array_unref(plan->targets);
    g_free(plan->saved_config);
    g_string_free(plan->config, true);
    harness_config_free(plan->installed);
    g_array_unref(plan->changes);
    json_decref(plan->summary);
    g_free(plan);
}

json_t *setup_plan_summary(const struct setup_plan *plan)
{
    return plan->summary;
}

/* Takes the value. */
static void add_to(struct setup_plan *plan, const char *list, json_t *value)
{
    json_array_append_new(json_object_get(plan->summary, list), value);
}

/* Returns whether it changes anything. */
static bool add_change(struct setup_plan *plan, const char *path, const char *before,
                       const char *after)
{
    if (g_strcmp0(before, after) == 0)
        return false;
    const struct file_change change = { g_strdup(path), g_strdup(before), g_strdup(after) };
    g_array_append_val(plan->changes, change);
    return true;
}

/* The texts are as they may be shown. `copy` may be NULL. */
static void show_change(struct setup_plan *plan, const char *path, const char *before,
                        const char *after, const char *copy)
{
    const char *change = before && after ? "update" : before ? "delete" : "create";
    add_to(plan, "changes",
           json_pack("{ss ss so ss*}", "file", path, "change", change, "diff",
                     text_diff(before, after), "copy", copy));
}

static void change_config(struct setup_plan *plan)
{
    if (add_change(plan, plan->scope->config, plan->saved_config, plan->config->str))
        show_change(plan, plan->scope->config, plan->saved_config, plan->config->str, NULL);
}

static struct client_settings *parse_as(const struct target_file *target, const char *text)
{
    return client_settings_parse(target->settings->client, target->settings->program, target->path,
                                 text, NULL);
}

static char *masked(const struct target_file *target, const char *text)
{
    g_autoptr(ClientSettings) settings = text && *text ? parse_as(target, text) : NULL;
    return settings ? client_settings_mask(settings) : g_strdup(text ? "" : NULL);
}

static bool change_settings(struct setup_plan *plan, const struct target_file *target,
                            const char *after, const char *copy)
{
    if (!add_change(plan, target->path, target->text, after))
        return false;
    g_autofree char *old = masked(target, target->text);
    g_autofree char *new = masked(target, after);
    show_change(plan, target->path, old, new, copy);
    return true;
}

static bool add_target(struct setup_plan *plan, const struct hook_client *client, GError **error)
{
    struct target_file *target = g_new0(struct target_file, 1);
    g_ptr_array_add(plan->targets, target);
    target->path = hook_client_settings_path(client, plan->scope->home);
    target->copy_path = g_strconcat(target->path, ORIGINAL_SUFFIX, NULL);
    if (!g_utf8_validate(target->path, -1, NULL))
        return fail(error, ERROR_INPUT, "the path of %s's settings is not UTF-8", client->title);
    if (!user_file_read(target->path, &target->text, error) ||
        !user_file_read(target->copy_path, &target->copy, error))
        return false;
    target->settings =
        client_settings_parse(client, plan->scope->program, target->path, target->text, error);
    return target->settings != NULL;
}

static bool is_installed(const struct hook_client *client, const char *home)
{
    g_autofree char *folder = hook_client_folder(client, home);
    return g_file_test(folder, G_FILE_TEST_IS_DIR);
}

static bool refuse_no_client(const char *home, GError **error)
{
    g_autoptr(GString) folders = g_string_new(NULL);
    for (const struct hook_client *client = hook_clients; client->name; client++)
        g_string_append_printf(folders, "%s%s", folders->len > 0 ? ", " : "", client->folder);
    return fail(error, ERROR_INPUT,
                "found no coding agent: %s has none of %s. Start yours once, or name it, as in "
                "--client %s",
                home, folders->str, hook_clients[0].name);
}

/* Those that are connected share the file, so they always follow it. A change of settings connects
 * no further client. */
static bool choose_targets(struct setup_plan *plan, const char *const *connected, bool has_settings,
                           GError **error)
{
    const struct setup_scope *scope = plan->scope;
    const bool takes_all = !scope->clients[0] && !(has_settings && connected[0]);
    for (const struct hook_client *client = hook_clients; client->name; client++) {
        const bool is_wanted = takes_all || g_strv_contains(connected, client->name);
        if ((g_strv_contains(scope->clients, client->name) ||
             (is_wanted && is_installed(client, scope->home))) &&
            !add_target(plan, client, error))
            return false;
    }
    return plan->targets->len > 0 || refuse_no_client(scope->home, error);
}

static bool set_default(GString *config, const char *key, const char *value, GError **error)
{
    return harness_config_has(config->str, key) ||
           harness_config_set(config, key, ONE(value), error);
}

static bool set_clients(GString *config, const GString *names, GError **error)
{
    return harness_config_set(config, "clients", ONE(names->len > 0 ? names->str : NULL), error);
}

static void add_name(GString *names, const char *name)
{
    g_string_append_printf(names, "%s%s", names->len > 0 ? "; " : "", name);
}

/* A hook that enforces goes on doing so, unless its own file or the user says otherwise. */
static bool keeps_enforcing(const struct setup_plan *plan, const struct hook_line *line,
                            GPtrArray *given)
{
    const bool is_ours = line->author == HOOK_BY_SETUP && !plan->is_config_new &&
                         is_same_file(hook_line_config(line), plan->scope->config);
    return line->enforces && !is_ours &&
           !g_ptr_array_find_with_equal_func(given, "enforce", g_str_equal, NULL);
}

static bool take_over_hooks(struct setup_plan *plan, const struct target_file *target,
                            GPtrArray *given, GError **error)
{
    g_autoptr(json_t) dropped = json_object();
    FOR_EACH_HOOK(hook, target->settings)
    {
        if ((keeps_enforcing(plan, hook->line, given) &&
             !harness_config_set(plan->config, "enforce", ONE("true"), error)) ||
            (hook->line->author == HOOK_BY_HAND &&
             !carry_over_flags(hook->line, plan->config, given, dropped, error)))
            return fail_within(error, "%s:%u: ", target->path,
                               json_file_line(target->settings->file, hook->command));
    }
    for (void *flag = json_object_iter(dropped); flag; flag = json_object_iter_next(dropped, flag))
        add_to(plan, "notes",
               json_sprintf("The hook that is replaced in %s has a --%s that is not kept.",
                            target->path, json_object_iter_key(flag)));
    if (client_settings_have(target->settings, HOOK_WRAPPED))
        add_to(plan, "notes",
               json_sprintf("%s also runs aalog inside a longer command, which setup leaves alone. "
                            "Remove that, or calls are recorded twice.",
                            target->path));
    return true;
}

static struct harness_config *parse_config(const struct setup_plan *plan, GError **error)
{
    struct harness_config *config =
        harness_config_parse(plan->scope->config, plan->config->str, error);
    if (!config)
        fail_within(error, "correct or remove the configuration file: ");
    return config;
}

/* The given settings come first, since they may mend a line that is wrong. */
static struct harness_config *apply_settings(struct setup_plan *plan, const GArray *settings,
                                             GPtrArray *given, GError **error)
{
    if (text_trimmed(text_of(skip_bom(plan->config->str))).size == 0) {
        g_string_assign(plan->config, HARNESS_CONFIG_START "enforce = false\n");
        plan->is_config_new = true;
    }
    for (guint i = 0; i < settings->len; i++) {
        const struct setting *setting = &g_array_index(settings, struct setting, i);
        g_ptr_array_add(given, (char *)setting->key);
        if (!harness_config_set(plan->config, setting->key, setting->values, error))
            return NULL;
    }
    return parse_config(plan, error);
}

static struct harness_config *complete_config(struct setup_plan *plan, GPtrArray *given,
                                              GError **error)
{
    g_autoptr(GString) names = g_string_new(NULL);
    for (guint i = 0; i < plan->targets->len; i++) {
        const struct target_file *target = plan->targets->pdata[i];
        add_name(names, target->settings->client->name);
        if (!take_over_hooks(plan, target, given, error))
            return NULL;
    }
    /* The log is always named, since a client may not have the variables of this shell. */
    if (!set_default(plan->config, "log", plan->scope->usual_log, error) ||
        !set_default(plan->config, "principal", g_get_user_name(), error) ||
        !set_clients(plan->config, names, error))
        return NULL;
    return parse_config(plan, error);
}

static bool check_template(struct setup_plan *plan, const struct harness_config *config,
                           GError **error)
{
    const char *usual = plan->scope->usual_log;
    g_autoptr(GError) cause = NULL;
    if (config->template ? config_template_version(config, usual, &cause) >= 0 : !config->enforce)
        return true;
    g_autofree char *advice = config_template_advice(config, usual);
    if (config->enforce)
        return fail(error, ERROR_USAGE,
                    "enforcing needs a registered template: %s. %s. To only record, give "
                    "--no-enforce",
                    cause ? cause->message : "no --template is given", advice);
    add_to(plan, "notes",
           json_sprintf("Calls are recorded without a template for now: %s.", cause->message));
    return true;
}

static void install(struct setup_plan *plan, const struct target_file *target, bool enforce)
{
    const struct hook_client *client = target->settings->client;
    g_autoptr(ClientSettings) changed = parse_as(target, target->text);
    client_settings_install(changed, plan->scope->config, enforce);
    const bool is_original = !client_settings_have(target->settings, HOOK_BY_SETUP);
    if (is_original)
        add_change(plan, target->copy_path, target->copy, target->text);
    add_to(plan, "clients", json_string(client->name));
    if (!change_settings(plan, target, changed->file->text->str,
                         is_original && target->text ? target->copy_path : NULL))
        return;
    add_to(plan, "next", json_sprintf("Restart %s, and begin a new conversation.", client->title));
    if (client->manual_step)
        add_to(plan, "next", json_string(client->manual_step));
}

static void advise(struct setup_plan *plan, const struct harness_config *config)
{
    g_autofree char *flag = config_log_flag(config, plan->scope->usual_log);
    g_autofree char *log = quote_for_shell(config->log);
    g_autofree char *file = config_file_flag(config->path);
    if (plan->changes->len > 0 && json_array_size(json_object_get(plan->summary, "next")) == 0)
        add_to(plan, "next",
               json_string("Begin a new conversation: each keeps its template and principal."));
    if (config->to && !config->token_file)
        add_to(plan, "notes",
               json_string("Without --token-file, each client needs $AALOG_TOKEN to be set."));
    if (*flag && !config->to)
        add_to(plan, "next",
               json_sprintf("So that \"aalog tasks\" and the rest find the log, put this in your "
                            "shell's profile: export AALOG_DIR=%s",
                            log));
    add_to(plan, "next", json_sprintf("Check it all with: aalog doctor%s", file));
}

struct setup_plan *setup_plan_install(const struct setup_scope *scope, const GArray *settings,
                                      GError **error)
{
    g_autoptr(SetupPlan) plan = plan_new(scope);
    g_autoptr(GPtrArray) given = g_ptr_array_new();
    g_autoptr(HarnessConfig) draft =
        read_config(plan, error) ? apply_settings(plan, settings, given, error) : NULL;
    if (!draft || !choose_targets(plan, draft->clients, settings->len > 0, error))
        return NULL;
    g_autoptr(HarnessConfig) config = complete_config(plan, given, error);
    if (!config || !config_check_tools(config, error) || !config_check_offline(config, error) ||
        (config->to && !config_check_connection(config, error)) ||
        !check_template(plan, config, error))
        return NULL;

    json_object_update_new(plan->summary,
                           json_pack("{sb ss ss ss* ss*}", "enforce", config->enforce, "log",
                                     config->log, "principal", config->principal, "template",
                                     config->template, "to", config->to));
    /* The file comes first, so that no hook names one that is missing. */
    change_config(plan);
    for (guint i = 0; i < plan->targets->len; i++)
        install(plan, plan->targets->pdata[i], config->enforce);
    advise(plan, config);
    plan->installed = g_steal_pointer(&config);
    return g_steal_pointer(&plan);
}

/* Whether the two differ only in what `setup` did. Both are changed. */
static bool is_unedited(struct client_settings *now, struct client_settings *installed,
                        const struct client_settings *original, const char *config)
{
    client_settings_install(installed, config, false);
    client_settings_uninstall(installed, original);
    client_settings_uninstall(now, original);
    return g_string_equal(now->file->text, installed->file->text);
}

static void uninstall(struct setup_plan *plan, const struct target_file *target)
{
    g_autoptr(ClientSettings) original = parse_as(target, target->copy);
    const char *copy = original ? target->copy : NULL;
    if (!original)
        original = parse_as(target, NULL);
    g_autoptr(ClientSettings) now = parse_as(target, target->text);
    g_autoptr(ClientSettings) installed = parse_as(target, copy);
    const bool restores = is_unedited(now, installed, original, plan->scope->config) &&
                          (copy || !g_file_test(target->path, G_FILE_TEST_IS_SYMLINK));
    change_settings(plan, target, restores ? copy : now->file->text->str, NULL);
    if (restores && copy)
        add_change(plan, target->copy_path, copy, NULL);
    else if (target->copy)
        add_to(plan, "notes",
               json_sprintf("Your later edits of %s are kept. The copy from before is still %s.",
                            target->path, target->copy_path));
    add_to(plan, "clients", json_string(now->client->name));
    add_to(plan, "next", json_sprintf("Restart %s.", now->client->title));
}

static bool is_undone(const struct setup_scope *scope, const char *name)
{
    return !scope->clients[0] || g_strv_contains(scope->clients, name);
}

/* A file that is broken must not keep the hooks in. */
static bool forget_clients(struct setup_plan *plan, GError **error)
{
    g_autoptr(HarnessConfig) config = read_config(plan, NULL) ? parse_config(plan, NULL) : NULL;
    if (!config)
        return true;
    g_autoptr(GString) names = g_string_new(NULL);
    for (const char *const *name = config->clients; *name; name++)
        if (!is_undone(plan->scope, *name))
            add_name(names, *name);
    if (!set_clients(plan->config, names, error))
        return false;
    change_config(plan);
    if (names->len == 0)
        add_to(plan, "notes", json_sprintf("The log stays, and so does %s.", config->path));
    return true;
}

/* The settings of a client that never had our hooks are no concern, even if they are broken. */
static bool may_have_hooks(const struct hook_client *client, const char *home)
{
    g_autofree char *path = hook_client_settings_path(client, home);
    g_autofree char *text = NULL;
    return !user_file_read(path, &text, NULL) || (text && strstr(text, " hook --client "));
}

struct setup_plan *setup_plan_undo(const struct setup_scope *scope, GError **error)
{
    g_autoptr(SetupPlan) plan = plan_new(scope);
    for (const struct hook_client *client = hook_clients; client->name; client++)
        if (is_undone(scope, client->name) && may_have_hooks(client, scope->home) &&
            !add_target(plan, client, error))
            return NULL;
    for (guint i = 0; i < plan->targets->len; i++) {
        const struct target_file *target = plan->targets->pdata[i];
        if (client_settings_have(target->settings, HOOK_BY_SETUP))
            uninstall(plan, target);
    }
    return forget_clients(plan, error) ? g_steal_pointer(&plan) : NULL;
}

bool setup_plan_apply(const struct setup_plan *plan, GError **error)
{
    for (guint i = 0; i < plan->changes->len; i++)
        if (!file_change_check(&g_array_index(plan->changes, struct file_change, i), error))
            return false;
    if (plan->installed && !config_create_log(plan->installed, plan->scope->usual_log, error))
        return false;
    for (guint i = 0; i < plan->changes->len; i++)
        if (!file_change_apply(&g_array_index(plan->changes, struct file_change, i), error))
            return false;
    return true;
}
