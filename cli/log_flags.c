#include "cli/log_flags.h"

#include "cli/answering.h"
#include "cli/tls_flags.h"
#include "query/cluster/cluster.h"
#include "query/coverage/removed.h"
#include "query/filter/when.h"
#include "query/filter/where.h"
#include "report/damage_report.h"
#include "report/output.h"
#include "report/references.h"
#include "store/secret_patterns.h"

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
    { "since", "TIME", "From then on: RFC 3339, 2h, today, yesterday or a date (in UTC)", false },
    { "until", "TIME", "Before then", false },
    { "aliases", "FILE", "Which names are one principal; default: aliases in the log", false },
    { 0 },
};

const struct flag cluster_flags[] = {
    { "cluster", "URL", "Answer across all the logs forwarded to this OpenSearch index", false },
    { 0 },
};

static bool add_conditions(struct log_reader *reader, const struct args *args, GError **error)
{
    for (const struct flag *flag = filter_flags; flag->name; flag++) {
        if (!flag->repeats)
            continue;
        for (const char *const *value = args_texts(args, flag->name); *value; value++) {
            const bool added =
                g_str_equal(flag->name, "where")
                    ? where_add(reader->filter, reader->redactor, *value, error)
                    : filter_add(reader->filter, reader->redactor, flag->name, *value, error);
            if (!added)
                return false;
        }
    }
    if (args_has(args, "changes")) {
        uint64_t changes = 0;
        for (enum effect effect = EFFECT_READ; effect < EFFECT_COUNT; effect++)
            changes |= (uint64_t)effect_is_change(effect) << effect;
        filter_require(reader->filter, FIELD_EFFECT, changes);
    }
    return true;
}

static bool read_period(const struct args *args, struct period *period, GError **error)
{
    const int64_t now = g_get_real_time();
    const char *since = args_text(args, "since");
    const char *until = args_text(args, "until");
    if (since && !when_parse(since, now, &period->since, error))
        return fail_within(error, "--since ");
    if (until && !when_parse(until, now, &period->until, error))
        return fail_within(error, "--until ");
    return true;
}

static void open_history(struct log_reader *reader)
{
    damage_watch(reader->snapshot);
    reader->source = answering_tenant()
                         ? record_source_for_tenant(reader->snapshot, answering_tenant())
                         : record_source_from_snapshot(reader->snapshot);
    reader->source->aliases = reader->aliases;
    reader->history = history_new(reader->source);
}

static bool open_log(struct log_reader *reader, const struct args *args, GError **error)
{
    struct digest_key key;
    if (!reader->store)
        reader->store = store_open(args_log_folder(args), STORE_READ, error);
    if (!reader->store || !store_digest_key(reader->store, &key, error))
        return false;
    g_auto(GStrv) patterns =
        secret_patterns_load(args_log_folder(args), args_texts(args, "secret-pattern"), error);
    reader->redactor = patterns ? redactor_new(&key, (const char *const *)patterns, error) : NULL;
    if (!reader->redactor)
        return false;
    reader->aliases =
        aliases_load(args_log_folder(args), args_text(args, "aliases"), reader->redactor, error);
    if (!reader->aliases)
        return false;
    reader->snapshot = snapshot_new(reader->store, error);
    if (!reader->snapshot)
        return false;
    open_history(reader);
    return true;
}

static bool check_cluster_flags(const struct args *args, GError **error)
{
    static const char *const local_only[] = { "follow", "verify", "at" };
    if (answering())
        return fail(error, ERROR_USAGE, "--cluster and --server do not go together");
    for (size_t i = 0; i < G_N_ELEMENTS(local_only); i++)
        if (args_has(args, local_only[i]))
            return fail(error, ERROR_USAGE, "--%s needs a local log, not --cluster", local_only[i]);
    return g_strcmp0(args_text(args, "format"), "ocsf") != 0 ||
           fail(error, ERROR_USAGE, "--format ocsf needs a local log, not --cluster");
}

static void warn_of_missing_records(const GArray *logs)
{
    for (guint i = 0; i < logs->len; i++) {
        const struct cluster_log *log = &g_array_index(logs, struct cluster_log, i);
        if (log->records < log->size)
            print_diagnostic("warning: the cluster lacks %s of the first %s of %s",
                             format_count(log->size - log->records).text,
                             format_plural(log->size, "record").text, log->origin);
    }
}

static bool open_cluster(struct log_reader *reader, const struct args *args, GError **error)
{
    /* Each log's key stays with its collector, so a secret that is typed matches no marker. */
    static const struct digest_key no_key;
    if (!check_cluster_flags(args, error))
        return false;
    reader->redactor = redactor_new(&no_key, NULL, error);
    if (!reader->redactor)
        return false;
    if (args_has(args, "aliases")) {
        reader->aliases = aliases_load("", args_text(args, "aliases"), reader->redactor, error);
        if (!reader->aliases)
            return false;
    }
    const struct client_options options = tls_options(args);
    struct opensearch *client = opensearch_new(
        args_text(args, "cluster"), g_getenv(OPENSEARCH_SECRET_VARIABLE), &options, error);
    reader->source = client ? source_from_cluster(client, error) : NULL;
    if (!reader->source)
        return fail_within(error, "--cluster: ");
    reader->source->aliases = reader->aliases;
    reader->history = history_new(reader->source);
    references_set_cluster(reader->source);
    warn_of_missing_records(cluster_logs(reader->source));
    return true;
}

bool log_reader_open(struct log_reader *reader, const struct args *args, GError **error)
{
    struct period period = ALL_TIME;
    if (!read_period(args, &period, error) ||
        !(args_has(args, "cluster") ? open_cluster : open_log)(reader, args, error))
        return false;
    reader->filter = filter_new();
    filter_set_period(reader->filter, period);
    filter_set_aliases(reader->filter, reader->aliases);
    return add_conditions(reader, args, error);
}

void log_reader_move_to(struct log_reader *reader, struct snapshot *snapshot)
{
    history_free(reader->history);
    record_source_free(reader->source);
    snapshot_free(reader->snapshot);
    reader->snapshot = snapshot;
    open_history(reader);
}

void log_reader_clear(struct log_reader *reader)
{
    references_set_cluster(NULL);
    g_clear_pointer(&reader->filter, filter_free);
    g_clear_pointer(&reader->history, history_free);
    g_clear_pointer(&reader->source, record_source_free);
    g_clear_pointer(&reader->snapshot, snapshot_free);
    g_clear_pointer(&reader->aliases, aliases_free);
    g_clear_pointer(&reader->redactor, redactor_free);
    g_clear_pointer(&reader->store, store_close);
}

char *log_reader_extent(const struct log_reader *reader)
{
    if (!reader->snapshot)
        return g_strdup_printf("%s in the cluster",
                               format_plural(cluster_logs(reader->source)->len, "log").text);
    if (answering_tenant())
        return g_strdup_printf("the server's records of the tenant %s", answering_tenant());
    const char *place = answering() ? "the server's log" : store_folder(reader->store);
    uint64_t pruned = 0;
    uint64_t erased = 0;
    if (!removed_count(reader->source, KIND_LOG_PRUNE, &pruned, NULL) ||
        !removed_count(reader->source, KIND_LOG_ERASE, &erased, NULL))
        return g_strdup(place);
    const uint64_t size = snapshot_size(reader->snapshot);
    GString *text = g_string_new(format_plural(size - MIN(size, pruned + erased), "record").text);
    g_string_append_printf(text, " in %s", place);
    if (pruned > 0)
        g_string_append_printf(text, " (not the %s pruned)", format_count(pruned).text);
    return g_string_free(text, false);
}

char *log_reader_provenance(const struct log_reader *reader)
{
    if (reader->snapshot && answering_tenant())
        return g_strdup_printf("Log %s, tenant %s", snapshot_origin(reader->snapshot),
                               answering_tenant());
    if (reader->snapshot)
        return g_strdup_printf("Log %s, at this checkpoint:\n%s", snapshot_origin(reader->snapshot),
                               snapshot_checkpoint(reader->snapshot));
    GString *text = g_string_new("A cluster's copies of these logs, which no checkpoint covers:");
    const GArray *logs = cluster_logs(reader->source);
    for (guint i = 0; i < logs->len; i++) {
        const struct cluster_log *log = &g_array_index(logs, struct cluster_log, i);
        g_string_append_printf(text, "\n%s: %s", log->origin,
                               format_plural(log->records, "record").text);
    }
    return g_string_free(text, false);
}

void log_reader_report_nothing(const struct log_reader *reader, const struct args *args,
                               const char *what)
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
    if (args_has(args, "changes"))
        g_string_append(filters, " --changes");
    if (args_has(args, "since"))
        g_string_append_printf(filters, " --since %s", format_time(period.since).text);
    if (args_has(args, "until"))
        g_string_append_printf(filters, " --until %s", format_time(period.until).text);
    g_autofree char *extent = log_reader_extent(reader);
    print_diagnostic("%s: searched %s%s%s", what, extent, filters->len ? " with" : "",
                     filters->str);
}
