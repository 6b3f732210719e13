#include "cli/flags/log_flags.h"

#include "base/duration.h"
#include "cli/flags/tls_flags.h"
#include "cli/stop_request.h"
#include "event/time_format.h"
#include "query/cluster/cluster.h"
#include "query/filter/when.h"
#include "query/filter/where.h"
#include "report/damage_report.h"
#include "report/log_extent.h"
#include "report/output.h"
#include "store/digest_key.h"

/* Those that repeat are conditions: --where, and one for each of the usual fields. */
const struct flag filter_flags[] = {
    { "principal", "NAME", "On whose behalf; in any filter, * stands for any text", true },
    { "actor", "NAME", "The agent that acted", true },
    { "task", "ID", "The task", true },
    { "template", "NAME", "The task's template", true },
    { "tenant", "NAME", "The tenant", true },
    { "kind", "KIND", "The kind of event, such as action or task.start", true },
    { "component", "NAME", "broker, engine, harness, ratchet, network or model", true },
    { "source", "NAME", "The instance that sent the event", true },
    { "operation", "VERB", "The operation, such as GET or sql.*", true },
    { "effect", "EFFECT", "read, create, update, delete, write, execute or connect", true },
    { "resource", "URI", "What was acted on", true },
    { "decision", "DECISION", "allow or deny", true },
    { "outcome", "OUTCOME", "success, failure or timeout", true },
    { "where", "FIELD=VALUE", "Any field or attrs.NAME; also != > >= < <=; no VALUE: absent",
      true },
    { "changes", NULL, "Only create, update, delete and write", false },
    { "since", "TIME", "From then on: 2h, tuesday, a date (in UTC), or add a time and local",
      false },
    { "until", "TIME", "Before then", false },
    { "aliases", "FILE", "Which names are one principal; default: aliases in the log", false },
    { 0 },
};

const struct flag cluster_flags[] = {
    { "cluster", "URL", "Answer across all the logs forwarded to this OpenSearch index", false },
    { 0 },
};

static bool check_age(const struct args *args, const char *text, GError **error)
{
    return !text || !args_command(args)->decides_removal || duration_check_unambiguous(text, error);
}

static bool add_condition(struct log_reader *reader, const struct args *args, const char *flag,
                          const char *value, GError **error)
{
    if (!g_str_equal(flag, "where"))
        return log_reader_check_searchable(reader, value, error) &&
               filter_add(reader->filter, reader->redactor, flag, value, error);
    return log_reader_check_searchable(reader, where_value(value), error) &&
           check_age(args, where_time(value), error) &&
           where_add(reader->filter, reader->redactor, value, error);
}

static bool add_conditions(struct log_reader *reader, const struct args *args, struct period period,
                           GError **error)
{
    filter_set_period(reader->filter, period);
    for (const struct flag *flag = filter_flags; flag->name; flag++) {
        if (!flag->repeats)
            continue;
        for (const char *const *value = args_texts(args, flag->name); *value; value++)
            if (!add_condition(reader, args, flag->name, *value, error))
                return false;
    }
    if (args_has(args, "changes"))
        filter_only_changes(reader->filter);
    return true;
}

bool read_time(const struct args *args, const char *flag, int64_t *time, GError **error)
{
    const char *text = args_text(args, flag);
    return !text ||
           (check_age(args, text, error) && when_parse(text, g_get_real_time(), time, error)) ||
           fail_within(error, "--%s ", flag);
}

bool read_period(const struct args *args, struct period *period, GError **error)
{
    return read_time(args, "since", &period->since, error) &&
           read_time(args, "until", &period->until, error);
}

static bool check_cluster_flags(const struct args *args, GError **error)
{
    static const char *const local_only[] = { "follow", "verify", "at" };

    for (size_t i = 0; i < G_N_ELEMENTS(local_only); i++)
        if (args_has(args, local_only[i]))
            return fail(error, ERROR_USAGE, "--%s needs a local log, not --cluster", local_only[i]);
    return g_strcmp0(args_text(args, "format"), "ocsf") != 0 ||
           fail(error, ERROR_USAGE, "--format ocsf needs a local log, not --cluster");
}

static bool open_cluster(struct output *out, struct log_reader *reader, const struct args *args,
                         GError **error)
{
    const struct client_options connection = tls_options(args);
    stop_request_clean_up(opensearch_abandon_searches);
    if (!check_cluster_flags(args, error) ||
        !log_reader_open_cluster(reader, args_text(args, "cluster"), &connection,
                                 args_text(args, "aliases"), error))
        return false;
    out->cluster = reader->source;
    cluster_warn_of_missing_records(out, cluster_logs(reader->source));
    return true;
}

void warn_of_damage(uint64_t first, uint64_t count, const GError *cause, void *output)
{
    struct output *out = output;
    damage_warn(out, first, count, cause->message);
}

static void warn_of_damage_remotely(uint64_t first, uint64_t count, const GError *cause,
                                    void *context)
{
    const struct remote_context *remote = context;
    g_autofree char *message = remote_hide_paths(remote, cause->message);
    damage_warn(remote->out, first, count, message);
}

static struct log_options choose_options(struct output *out, const struct args *args)
{
    const struct remote_context *remote = args_remote(args);
    if (remote)
        return (struct log_options){ .store = remote->store,
                                     .tenant = remote->tenant,
                                     .memory_limit = remote->memory_limit,
                                     .on_damage = warn_of_damage_remotely,
                                     .damage_context = (void *)remote };
    const struct command *command = args_command(args);
    const bool skips_damage = command->group == GROUP_INVESTIGATE || command->skips_damage;
    return (struct log_options){ .folder = args_log_folder(args),
                                 .aliases_path = args_text(args, "aliases"),
                                 .on_damage = skips_damage ? warn_of_damage : NULL,
                                 .damage_context = out };
}

bool read_filter(struct log_reader *reader, const struct args *args, GError **error)
{
    struct period period = ALL_TIME;
    return read_period(args, &period, error) && add_conditions(reader, args, period, error);
}

/* Only a writer refuses, since the records themselves can be read without the key. */
static void warn_of_digest_key(struct output *out, const struct store *store)
{
    g_autoptr(GError) cause = NULL;
    if (!store_check_digest_key(store, &cause))
        print_diagnostic(out, "warning: a secret, or a task that lost records, is not found: %s",
                         cause->message);
}

bool open_log(struct output *out, struct log_reader *reader, const struct args *args,
              GError **error)
{
    struct period period = ALL_TIME;
    if (!args_has(args, "cluster")) {
        const struct log_options options = choose_options(out, args);
        if (!read_period(args, &period, error) || !log_reader_open(reader, &options, error))
            return false;
        if (!args_remote(args))
            warn_of_digest_key(out, reader->store);
        return add_conditions(reader, args, period, error);
    }
    return read_period(args, &period, error) && open_cluster(out, reader, args, error) &&
           add_conditions(reader, args, period, error);
}

char *describe_searched(const struct log_reader *reader, const struct args *args)
{
    return log_extent(reader, args_remote(args) ? "the server's log" : args_log_folder(args));
}

void report_nothing_found(struct output *out, const struct log_reader *reader,
                          const struct args *args, const char *what)
{
    g_autoptr(GString) filters = g_string_new(NULL);
    for (const struct flag *flag = filter_flags; flag->name; flag++) {
        if (!flag->repeats)
            continue;
        for (const char *const *value = args_texts(args, flag->name); *value; value++) {
            /* The user may be searching for a secret. */
            const char *pattern = g_str_equal(flag->name, "where") ? where_value(*value) : *value;
            g_autofree char *clean = redactor_clean(reader->redactor, FIELD_RESOURCE, pattern);
            g_string_append_printf(filters, " --%s %.*s%s", flag->name, (int)(pattern - *value),
                                   *value, clean);
        }
    }
    const struct period period = filter_period(reader->filter);
    if (args_has(args, "subject"))
        g_string_append(filters, " that --subject");
    if (args_has(args, "changes"))
        g_string_append(filters, " --changes");
    if (args_has(args, "since"))
        g_string_append_printf(filters, " --since %s", format_time(period.since).text);
    if (args_has(args, "until"))
        g_string_append_printf(filters, " --until %s", format_time(period.until).text);
    g_autofree char *extent = describe_searched(reader, args);
    print_diagnostic(out, "%s: searched %s%s%s", what, extent, filters->len ? " with" : "",
                     filters->str);
}
