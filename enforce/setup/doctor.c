#include "enforce/setup/doctor_internal.h"

#include "base/hash_table.h"
#include "enforce/remote/outbox.h"
#include "enforce/remote/task_file.h"
#include "enforce/setup/config_checks.h"
#include "enforce/setup/hook_line.h"
#include "event/timestamp.h"
#include "store/secret_patterns.h"
#include "store/snapshot.h"

#include <unistd.h>

/* For a sentence, whose paths need not be UTF-8. */
G_GNUC_PRINTF(1, 0) static json_t *sentence(const char *format, va_list values)
{
    g_autofree char *text = g_strdup_vprintf(format, values);
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    return json_string(valid);
}

void doctor_find(struct doctor *doctor, enum check_status status, const char *format, ...)
{
    static const char *const names[] = {
        [CHECK_OK] = "ok", [CHECK_NOTE] = "note", [CHECK_FAULT] = "fault"
    };
    va_list values;
    va_start(values, format);
    json_array_append_new(doctor->checks,
                          json_pack("{ss ss* ss so}", "check", doctor->check, "client",
                                    doctor->client ? doctor->client->name : NULL, "status",
                                    names[status], "detail", sentence(format, values)));
    va_end(values);
}

void doctor_advise(struct doctor *doctor, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    json_object_set_new(json_array_get(doctor->checks, json_array_size(doctor->checks) - 1), "fix",
                        sentence(format, values));
    va_end(values);
}

static struct harness_config *check_config(struct doctor *doctor)
{
    const char *path = doctor->scope->config;
    g_autoptr(GError) error = NULL;
    struct harness_config *config = harness_config_read(path, &error);
    doctor->check = "config";
    if (!config) {
        doctor_find(doctor, CHECK_FAULT, "%s", error->message);
        doctor_advise(doctor, "%s \"%s\".",
                      g_file_test(path, G_FILE_TEST_EXISTS) ? "Correct it, or remove it and run"
                                                            : "Run",
                      doctor->setup);
        return NULL;
    }
    doctor_find(doctor, CHECK_OK, "%s: %s, as %s", path,
                config->enforce ? "enforcing" : "only recording",
                config->principal ? config->principal : "no principal");
    if (!config_check_offline(config, &error)) {
        doctor_find(doctor, CHECK_FAULT, "%s", error->message);
        doctor_advise(doctor, "Correct it, or run \"%s --unset offline\".", doctor->setup);
        g_clear_error(&error);
    }
    doctor->check = "tools";
    if (!config_check_tools(config, &error)) {
        doctor_find(doctor, CHECK_FAULT, "%s", error->message);
        doctor_advise(doctor, "Correct that file, or run \"%s --unset tools\".", doctor->setup);
    }
    return config;
}

/* As a harness opens it. */
static bool try_log(const char *folder, GError **error)
{
    g_autoptr(Store) store = store_open(folder, STORE_WRITE_EXISTING, error);
    struct digest_key key;
    if (!store || !store_digest_key(store, &key, error))
        return false;
    g_autoptr(Redactor) redactor = redactor_for_folder(folder, NULL, &key, error);
    g_autoptr(Snapshot) snapshot = redactor ? snapshot_new(store, error) : NULL;
    return snapshot &&
           (access(folder, W_OK) == 0 || fail_errno(error, "cannot write in %s", folder));
}

static bool check_log(struct doctor *doctor, const char *folder)
{
    const struct harness_config *config = doctor->config;
    g_autofree char *flag = config_log_flag(config, doctor->scope->usual_log);
    g_autofree char *quoted = quote_for_shell(folder);
    g_autoptr(GError) error = NULL;
    doctor->check = "log";
    if (!try_log(folder, &error)) {
        doctor_find(doctor, CHECK_FAULT, "%s", error->message);
        if (store_exists(folder))
            doctor_advise(doctor,
                          "Make the folder writable, and run \"aalog verify%s\"; or name "
                          "another with \"%s --log DIR\".",
                          flag, doctor->setup);
        else
            doctor_advise(doctor, "Run \"%s\" to create it, or with --log DIR to name another.",
                          doctor->setup);
        return false;
    }
    doctor_find(doctor, CHECK_OK, "%s opens for writing", folder);
    if (*flag) {
        doctor_find(doctor, CHECK_NOTE, "\"aalog tasks\" and the rest read %s instead",
                    doctor->scope->usual_log);
        doctor_advise(doctor, "Put this in your shell's profile: export AALOG_DIR=%s", quoted);
    }
    return true;
}

/* As a harness opens it. */
static bool try_outbox(const struct doctor *doctor, const char *folder, uint64_t *waiting,
                       char **trouble, char **others, GError **error)
{
    g_autofree char *state = config_state_folder(doctor->config, folder);
    g_autoptr(Redactor) redactor =
        redactor_for_folder(folder, NULL, &(struct digest_key){ 0 }, error);
    return redactor &&
           config_check_outbox(doctor->config, doctor->scope->usual_log, waiting, trouble, others,
                               error) &&
           (access(state, W_OK) == 0 || fail_errno(error, "cannot write in %s", state));
}

static bool check_outbox(struct doctor *doctor, const char *folder)
{
    uint64_t waiting = 0;
    g_autofree char *trouble = NULL;
    g_autofree char *others = NULL;
    g_autoptr(GError) error = NULL;
    doctor->check = "log";
    if (!try_outbox(doctor, folder, &waiting, &trouble, &others, &error)) {
        doctor_find(doctor, CHECK_FAULT, "%s", error->message);
        doctor_advise(doctor, "Mend that, or name another folder with \"%s --log DIR\".",
                      doctor->setup);
        return false;
    }
    doctor_find(doctor, CHECK_OK, "%s/" OUTBOX_FOLDER " opens for writing", folder);
    doctor->check = "outbox";
    g_autofree char *size = g_format_size(waiting);
    if (waiting == 0) {
        doctor_find(doctor, CHECK_OK, "no event waits for the collector");
    } else {
        doctor_find(doctor, CHECK_NOTE, "%s of events wait for the collector", size);
        doctor_advise(doctor, "The next call sends them, if the collector takes them then.");
    }
    if (trouble)
        doctor_find(doctor, CHECK_NOTE, "%s", trouble);
    if (others)
        doctor_find(doctor, CHECK_NOTE, "%s", others);
    return true;
}

static bool check_collector(struct doctor *doctor)
{
    const struct harness_config *config = doctor->config;
    g_autoptr(GError) error = NULL;
    doctor->check = "collector";
    if (!config_check_collector(config, &error)) {
        doctor_find(doctor, CHECK_FAULT, "%s", error->message);
        doctor_advise(
            doctor,
            "Check that \"aalog serve\" runs there. Get a token from \"aalog token add NAME "
            "--component harness\", and run \"%s --to URL --token-file FILE\".",
            doctor->setup);
        return false;
    }
    doctor_find(doctor, CHECK_OK, "%s answers, and takes the token as a sender's", config->to);
    if (!config->token_file) {
        doctor_find(doctor, CHECK_NOTE, "the token is $AALOG_TOKEN, which a client may not have");
        doctor_advise(doctor, "Run \"%s --token-file FILE\".", doctor->setup);
    }
    return true;
}

static void check_template(struct doctor *doctor)
{
    const struct harness_config *config = doctor->config;
    const char *usual = doctor->scope->usual_log;
    g_autoptr(GError) error = NULL;
    const int64_t version = config->template ? config_template_version(config, usual, &error) : -1;
    g_autofree char *advice = config_template_advice(config, usual);
    doctor->check = "template";
    if (version >= 0) {
        doctor_find(doctor, CHECK_OK, "%s is registered, at version %" G_GINT64_FORMAT,
                    config->template, version);
    } else if (error || config->enforce) {
        doctor_find(doctor, CHECK_FAULT, "%s%s", error ? error->message : "none is named",
                    config->enforce ? " (so every call is blocked)" : "");
        doctor_advise(doctor, "%s.", advice);
    } else {
        doctor_find(doctor, CHECK_OK, "none is named, and recording needs none");
    }
}

struct last_report {
    const char *actor;
    GHashTable *tasks; /* the actor's */
    int64_t time;      /* 0 for never */
};

/* Only a task's start need name the actor. An import shows nothing about the hook. */
static enum visit note_report(struct event *record, void *context, GError **error G_GNUC_UNUSED)
{
    struct last_report *last = context;
    const char *task = event_text(record, FIELD_TASK);
    if (!task || event_attr(record, IMPORTED_ATTR))
        return VISIT_NEXT;
    if (g_strcmp0(event_text(record, FIELD_ACTOR), last->actor) == 0)
        g_hash_table_add(last->tasks, g_strdup(task));
    if (g_hash_table_contains(last->tasks, task))
        last->time = MAX(last->time, event_time(record));
    return VISIT_NEXT;
}

static bool find_last_report(const char *folder, struct last_report *last, GError **error)
{
    g_autoptr(Store) store = store_open(folder, STORE_READ, error);
    g_autoptr(Snapshot) snapshot = store ? snapshot_new(store, error) : NULL;
    g_auto(Selection) reports;
    selection_init(&reports);
    reports.fields = FIELD_BIT(FIELD_TIME) | FIELD_BIT(FIELD_TASK) | FIELD_BIT(FIELD_ACTOR) |
                     FIELD_BIT(FIELD_ATTRS);
    clause_add_choice(selection_add_clause(&reports), FIELD_COMPONENT, COMPONENT_HARNESS);
    return snapshot && snapshot_scan(snapshot, &reports, note_report, last, error);
}

static void check_last_report(struct doctor *doctor, const char *folder)
{
    const struct hook_client *client = doctor->client;
    g_autoptr(GHashTable) tasks = string_map_new(g_free, NULL);
    struct last_report last = { client->actor, tasks, 0 };
    g_autoptr(GError) error = NULL;
    char time[TIMESTAMP_SIZE];
    doctor->check = "reported";
    g_autofree char *state =
        doctor->config->to ? config_state_folder(doctor->config, folder) : NULL;
    if (state)
        last.time = task_files_last_use(state, client->actor);
    if (!doctor->config->to && !find_last_report(folder, &last, &error)) {
        g_autofree char *quoted = quote_for_shell(folder);
        doctor_find(doctor, CHECK_FAULT, "%s", error->message);
        doctor_advise(doctor, "Run \"aalog verify --log %s\".", quoted);
    } else if (last.time == 0) {
        doctor_find(doctor, CHECK_NOTE, "%s has not reported yet", client->title);
        doctor_advise(doctor, "Restart it, and ask it for something.%s%s",
                      client->manual_step ? " " : "",
                      client->manual_step ? client->manual_step : "");
    } else {
        doctor_find(doctor, CHECK_OK, "%s last reported at %.19sZ", client->title,
                    timestamp_format(last.time, time));
    }
}

/* `folder` is NULL if the log cannot be read. */
static void check_clients(struct doctor *doctor, const char *folder)
{
    const struct setup_scope *scope = doctor->scope;
    bool has_any = false;
    for (const struct hook_client *client = hook_clients; client->name; client++) {
        const bool is_named = g_strv_contains(scope->clients, client->name);
        const bool is_expected =
            is_named || (doctor->config && g_strv_contains(doctor->config->clients, client->name));
        if (scope->clients[0] && !is_named)
            continue;
        doctor->client = client;
        const bool has_hook = doctor_check_client(doctor, is_expected);
        if (has_hook && folder)
            check_last_report(doctor, folder);
        has_any |= has_hook || is_expected;
    }
    doctor->client = NULL;
    doctor->check = "settings";
    if (!has_any) {
        doctor_find(doctor, CHECK_FAULT, "no coding agent runs aalog's hook");
        doctor_advise(doctor, "Run \"%s\".", doctor->setup);
    }
}

json_t *doctor_examine(const struct setup_scope *scope, const char *const *other_settings)
{
    g_autofree char *flag = config_file_flag(scope->config);
    g_autofree char *setup = g_strconcat("aalog setup", flag, NULL);
    struct doctor doctor = { .scope = scope, .setup = setup, .checks = json_array() };
    g_autoptr(HarnessConfig) config = check_config(&doctor);
    doctor.config = config;
    const char *folder = config ? config_log_folder(config, scope->usual_log) : NULL;
    const bool has_log = config && (config->to ? check_outbox : check_log)(&doctor, folder);
    if (config && (config->to ? check_collector(&doctor) : has_log))
        check_template(&doctor);
    check_clients(&doctor, has_log ? folder : NULL);
    for (const char *const *path = other_settings; *path; path++)
        doctor_check_switches(&doctor, *path, "");
    return doctor.checks;
}
