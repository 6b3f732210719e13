#include "event/spelling.h"
#include "event/timestamp.h"
#include "query/author.h"
#include "query/filter/when.h"
#include "report/text_table.h"
#include "retention/held_names.h"
#include "retention/holds.h"
#include "retention/prune.h"

#include <inttypes.h>

enum {
    DIGEST_SHOWN = 12 /* digits */
};

static bool append_hold(struct store *store, const json_t *document, uint64_t *index,
                        GError **error)
{
    g_autofree char *text = json_dumps(document, JSON_COMPACT | JSON_SORT_KEYS);
    struct event record;
    event_init_log(&record, KIND_LOG_HOLD);
    event_set_text(&record, FIELD_DOCUMENT, text);
    g_autoptr(Batch) batch = batch_new();
    batch_add(batch, &record);
    if (!store_append(store, &batch, 1, error))
        return false;
    *index = batch_index(batch, 0);
    return true;
}

static bool read_bound(const struct args *args, const char *flag, int64_t *time, GError **error)
{
    const char *text = args_text(args, flag);
    return !text || when_parse(text, g_get_real_time(), time, error) ||
           fail_within(error, "--%s ", flag);
}

static bool read_terms(const struct args *args, struct period *period, GError **error)
{
    const char *task = args_text(args, "task");
    const char *name = task ? task : args_text(args, "principal");
    const char *why = args_text(args, "why");
    const bool bounded = args_has(args, "since") || args_has(args, "until");
    if (!name && !bounded)
        return fail(error, ERROR_USAGE,
                    "say what to hold: --principal, --task, --since or --until");
    if (task && (bounded || args_has(args, "principal")))
        return fail(error, ERROR_USAGE, "a task is held whole: --task goes alone");
    if (name && (!*name || strchr(name, '*')))
        return fail(error, ERROR_USAGE, "a hold takes one whole name, with no *");
    if (!why || !*why)
        return fail(error, ERROR_USAGE, "say why the records are held, with --why");
    if (!read_bound(args, "since", &period->since, error) ||
        !read_bound(args, "until", &period->until, error))
        return false;
    return period->since < period->until ||
           fail(error, ERROR_USAGE, "--since must be before --until");
}

/* The record can never be erased, so even its reason must not name the subject. */
static void conceal_in_reason(json_t *document, const char *name)
{
    g_autofree char *composed = g_utf8_normalize(name, -1, G_NORMALIZE_NFC);
    g_autofree char *escaped = g_regex_escape_string(composed, -1);
    g_autofree char *pattern = g_strdup_printf("(?<!\\w)%s(?!\\w)", escaped);
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_CASELESS, 0, NULL);
    const char *typed = json_text_at(document, "why");
    g_autofree char *why = typed ? g_utf8_normalize(typed, -1, G_NORMALIZE_NFC) : NULL;
    g_autofree char *concealed =
        regex && why ? g_regex_replace_literal(regex, why, -1, 0, "[subject]", 0, NULL) : NULL;
    if (concealed)
        json_object_set_new(document, "why", json_string(concealed));
}

static json_t *digest_json(struct digester *digester, const char *name)
{
    g_autofree char *digest = hold_digest(digester, name);
    return json_string(digest);
}

static void name_subject(json_t *document, const struct locked_log *log, enum field_id id,
                         const char *name, const char *typed)
{
    struct digester *digester = redactor_digester(log->redactor);
    if (id == FIELD_TASK) {
        conceal_in_reason(document, name);
        json_object_set_new(document, "task", digest_json(digester, name));
        return;
    }
    const char *const alone[] = { name, NULL };
    const char *const *names = aliases_names(log->aliases, name);
    json_t *digests = json_array();
    for (names = names ? names : alone; *names; names++) {
        conceal_in_reason(document, *names);
        json_array_append_new(digests, digest_json(digester, *names));
    }
    json_object_set_new(document, "principal", digests);
    g_autoptr(Subject) subject = subject_new(log->redactor, log->aliases);
    subject_add(subject, typed);
    held_names_describe(document, subject, digester);
}

static enum visit note_found(struct event *record G_GNUC_UNUSED, void *found,
                             GError **error G_GNUC_UNUSED)
{
    *(bool *)found = true;
    return VISIT_STOP;
}

/* A mistyped name would protect nothing, and nobody could tell from its digest. */
static bool warn_if_unknown(const struct locked_log *log, enum field_id id, const char *name,
                            GError **error)
{
    g_autoptr(Filter) filter = filter_new();
    filter_add_exact(filter, id, id == FIELD_TASK ? name : aliases_main(log->aliases, name));
    bool found = false;
    if (!history_scan(log->history, filter, 0, note_found, &found, error))
        return false;
    if (!found)
        print_diagnostic("warning: the log has no record of the %s \"%s\" yet", fields[id].name,
                         name);
    return true;
}

static enum status run_add(const struct args *args, GError **error)
{
    struct period period = ALL_TIME;
    g_autoptr(Store) store = read_terms(args, &period, error)
                                 ? store_open(args_log_folder(args), STORE_WRITE_EXISTING, error)
                                 : NULL;
    g_auto(LockedLog) log = { 0 };
    if (!store || !locked_log_open(&log, store, error))
        return failure();
    g_autoptr(json_t) document = author_new(log.redactor, args, args_text(args, "by"));
    if (args_has(args, "since"))
        json_object_set_new(document, "since", json_integer(period.since));
    if (args_has(args, "until"))
        json_object_set_new(document, "until", json_integer(period.until));
    const enum field_id field = args_has(args, "task") ? FIELD_TASK : FIELD_PRINCIPAL;
    const char *typed = args_text(args, fields[field].name);
    if (typed) {
        g_autofree char *name = field == FIELD_TASK ? redactor_clean(log.redactor, field, typed)
                                                    : principal_normalize(log.redactor, typed);
        name_subject(document, &log, field, name, typed);
        if (!warn_if_unknown(&log, field, name, error))
            return failure();
    }
    uint64_t id = 0;
    if (!append_hold(store, document, &id, error))
        return failure();
    g_autoptr(json_t) result = json_pack("{sI}", "id", (json_int_t)id);
    if (args_has(args, "json"))
        print_json(result);
    else
        print_line(STYLE_PLAIN, "Placed hold %" PRIu64, id);
    return STATUS_OK;
}

static void set_time(json_t *row, const char *key, int64_t time)
{
    char text[TIMESTAMP_SIZE];
    if (time != INT64_MIN && time != INT64_MAX)
        json_object_set_new(row, key, json_string(timestamp_format(time, text)));
}

static void print_hold(const struct hold *hold)
{
    g_autoptr(json_t) row = json_copy(hold->document);
    json_object_del(row, "words");
    json_object_del(row, "markers");
    json_object_set_new(row, "id", json_integer((json_int_t)hold->id));
    set_time(row, "placed", hold->placed);
    set_time(row, "since", hold->period.since);
    set_time(row, "until", hold->period.until);
    print_json(row);
}

static void tabulate_hold(struct text_table *table, const struct hold *hold)
{
    const char *task = NULL;
    const char *principal = NULL;
    const char *by = NULL;
    const char *why = NULL;
    json_unpack(hold->document, "{s?s s?[s] s?s s?s s?s}", "task", &task, "principal", &principal,
                "os_user", &by, "by", &by, "why", &why);
    const char *digits = strrchr(task ? task : principal ? principal : "", ':');
    g_autofree char *what =
        digits ? g_strdup_printf("%s %.*s", task ? "task" : "principal", DIGEST_SHOWN, digits + 1)
               : g_strdup("period");
    g_autofree char *id = g_strdup_printf("%" PRIu64, hold->id);
    const struct phrase none = { "" };
    const struct period period = hold->period;
    const struct phrase since = period.since == INT64_MIN ? none : format_time(period.since);
    const struct phrase until = period.until == INT64_MAX ? none : format_time(period.until);
    TEXT_TABLE_ADD(table, STYLE_PLAIN, id, format_time(hold->placed).text, what, since.text,
                   until.text, by, why);
}

static enum status run_list(const struct args *args, GError **error)
{
    g_autoptr(Store) store = store_open(args_log_folder(args), STORE_READ, error);
    g_autoptr(Snapshot) snapshot = store ? snapshot_new(store, error) : NULL;
    g_autoptr(RecordSource) source = snapshot ? record_source_from_snapshot(snapshot) : NULL;
    g_autoptr(GArray) holds = source ? holds_in_force(source, error) : NULL;
    if (!holds)
        return failure();
    g_autoptr(TextTable) table =
        TEXT_TABLE(">ID", "PLACED", "HOLDS", "SINCE", "UNTIL", "BY", "WHY");
    for (guint i = 0; i < holds->len; i++) {
        if (args_has(args, "json"))
            print_hold(&g_array_index(holds, struct hold, i));
        else
            tabulate_hold(table, &g_array_index(holds, struct hold, i));
    }
    text_table_print(table);
    if (holds->len == 0)
        print_diagnostic("no holds in %s", args_log_folder(args));
    return STATUS_OK;
}

/* Returns a new reference to the hold's document. */
static json_t *find_hold(struct record_source *source, const char *typed, uint64_t *id,
                         GError **error)
{
    g_autoptr(GArray) holds = holds_in_force(source, error);
    if (!holds)
        return NULL;
    if (g_ascii_string_to_unsigned(typed, 10, 0, INTEGER_MAX, id, NULL))
        for (guint i = 0; i < holds->len; i++)
            if (g_array_index(holds, struct hold, i).id == *id)
                return json_incref(g_array_index(holds, struct hold, i).document);
    fail(error, ERROR_USAGE, "no hold \"%s\" is in force; \"aalog hold list\" shows them", typed);
    return NULL;
}

static bool names_digest(const json_t *hold, const char *digest)
{
    const json_t *principal = json_object_get(hold, "principal");
    for (size_t i = 0; i < json_array_size(principal); i++)
        if (g_strcmp0(json_string_value(json_array_get(principal, i)), digest) == 0)
            return true;
    return g_strcmp0(json_text_at(hold, "task"), digest) == 0;
}

/* A hold knows its subject only by digest, so each word of the reason is tried. */
static void conceal_held(json_t *document, struct digester *digester, const json_t *hold)
{
    const char *why = json_text_at(document, "why");
    g_auto(GStrv) words =
        g_regex_split_simple("[.:]*(?:[\\s,;!?()<>'\"]+|$)", why ? why : "", 0, 0);
    g_autoptr(GString) scratch = g_string_new(NULL);
    for (GStrv word = words; *word; word++) {
        g_autofree char *digest = hold_digest(digester, *word);
        g_autofree char *folded = hold_digest(digester, spelling_fold(*word, scratch));
        if (names_digest(hold, digest) || names_digest(hold, folded))
            conceal_in_reason(document, *word);
    }
}

static enum status run_release(const struct args *args, GError **error)
{
    g_autoptr(Store) store = store_open(args_log_folder(args), STORE_WRITE_EXISTING, error);
    g_auto(LockedLog) log = { 0 };
    uint64_t id = 0;
    if (!store || !locked_log_open(&log, store, error))
        return failure();
    g_autoptr(json_t) hold = find_hold(log.source, args_operands(args)[0], &id, error);
    if (!hold)
        return failure();
    g_autoptr(json_t) document = author_new(log.redactor, args, args_text(args, "by"));
    conceal_held(document, redactor_digester(log.redactor), hold);
    json_object_set_new(document, "release", json_integer((json_int_t)id));
    uint64_t index = 0;
    if (!append_hold(store, document, &index, error))
        return failure();
    print_line(STYLE_PLAIN, "Released hold %" PRIu64, id);
    return STATUS_OK;
}

static const struct flag subject_flags[] = {
    { "principal", "NAME", "All that was done for them or names them, under any alias", false },
    { "task", "ID", "A task and the tasks below it", false },
    { "since", "TIME", "Events from then on; of the principal, if one is given", false },
    { "until", "TIME", "Events before then, likewise", false },
    { 0 },
};

static const struct flag reason_flags[] = {
    { "why", "TEXT", "The reason. It stays in the log for good, so name a case, not a person",
      false },
    { "by", "NAME", "Who decided", false },
    { 0 },
};

const struct command hold_command = {
    .name = "hold",
    .group = GROUP_PROVE,
    .summary = "Protect a principal, a task or a period from prune and erase",
    .examples = "aalog hold --principal alice@example.com --why 'case 2026-114'\n"
                "aalog hold --since 2026-03-01 --until 2026-03-08 --why 'incident 88'\n",
    .details = "A hold covers later records too, until \"aalog hold release\".\n",
    .flags = { subject_flags, reason_flags, json_flags },
    .run = run_add,
};

const struct command hold_add_command = {
    .name = "hold add",
    .group = GROUP_PROVE,
    .summary = "The same as hold",
    .examples = "aalog hold add --task t-17 --why 'incident 88'\n",
    .flags = { subject_flags, reason_flags, json_flags },
    .run = run_add,
};

const struct command hold_list_command = {
    .name = "hold list",
    .group = GROUP_PROVE,
    .summary = "List the holds in force",
    .examples = "aalog hold list\n",
    .flags = { json_flags },
    .run = run_list,
};

const struct command hold_release_command = {
    .name = "hold release",
    .group = GROUP_PROVE,
    .summary = "End a hold",
    .operands = "ID",
    .min_operands = 1,
    .max_operands = 1,
    .examples = "aalog hold release 4711 --why 'case closed'\n",
    .flags = { reason_flags },
    .run = run_release,
};
