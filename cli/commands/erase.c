#include "cli/log_flags.h"
#include "query/author.h"
#include "query/filter/where.h"
#include "query/filter/wildcard.h"
#include "report/admin/erasure_receipt.h"
#include "report/output.h"
#include "store/sink_cursor.h"

static bool is_blank(const char *text)
{
    return !text || text[strspn(text, " \t\r\n")] == '\0';
}

static bool check_usage(const struct args *args, GError **error)
{
    bool selects = args_has(args, "subject");
    for (const struct flag *flag = filter_flags; flag->name; flag++)
        selects |= args_has(args, flag->name) && !g_str_equal(flag->name, "aliases");
    if (!selects)
        return fail(error, ERROR_USAGE, "erase needs a filter or --subject NAME");
    for (const char *const *name = args_texts(args, "subject"); *name; name++)
        if (is_blank(*name))
            return fail(error, ERROR_USAGE, "--subject is empty");
    /* An unset shell variable must not select every record that lacks the field. */
    for (const struct flag *flag = filter_flags; flag->name; flag++)
        for (const char *const *value = args_texts(args, flag->name); flag->repeats && *value;
             value++)
            if (is_blank(*value))
                return fail(error, ERROR_USAGE, "--%s is empty", flag->name);
    if (args_has(args, "partial") && !args_has(args, "subject"))
        return fail(error, ERROR_USAGE, "--partial needs --subject NAME");
    return !args_has(args, "yes") || !is_blank(args_text(args, "why")) ||
           fail(error, ERROR_USAGE, "--why TEXT must give the reason");
}

static struct subject *subject_of(const struct log_reader *reader, const struct args *args)
{
    struct subject *subject = subject_new(reader->redactor, reader->aliases);
    for (const char *const *name = args_texts(args, "subject"); *name; name++)
        subject_add(subject, *name);
    return subject;
}

static bool aliases_name_any(const struct log_reader *reader, const char *const *names)
{
    for (; *names; names++) {
        g_autofree char *clean = principal_normalize(reader->redactor, *names);
        if (aliases_names(reader->aliases, clean))
            return true;
    }
    return false;
}

/* Adds the flag's values to `asked` as digests, and to what the reason may not repeat. */
static void note_flag(json_t *asked, struct subject *unsayable, struct redactor *redactor,
                      const struct args *args, const char *flag)
{
    for (const char *const *value = args_texts(args, flag); *value; value++) {
        g_autoptr(GString) digest = g_string_new(NULL);
        digest_append(redactor_digester(redactor), digest, DIGEST_FULL, *value, strlen(*value));
        json_array_append_new(asked, json_pack("{ss ss}", "flag", flag, "digest", digest->str));
        g_auto(GStrv) pieces =
            wildcard_split(g_str_equal(flag, "where") ? where_value(*value) : *value);
        for (char **piece = pieces; *piece; piece++)
            subject_add(unsayable, *piece);
    }
}

/* Who erased, why, and by which filters, without a word of what goes. */
static json_t *facts_of(const struct log_reader *reader, const struct args *args,
                        const struct erasure *erasure)
{
    g_autoptr(Subject) unsayable = subject_of(reader, args);
    json_t *asked = json_array();
    note_flag(asked, unsayable, reader->redactor, args, "subject");
    for (const struct flag *flag = filter_flags; flag->name; flag++)
        if (flag->repeats)
            note_flag(asked, unsayable, reader->redactor, args, flag->name);
    GHashTableIter principals;
    g_hash_table_iter_init(&principals, erasure->principals);
    for (gpointer name = NULL; g_hash_table_iter_next(&principals, &name, NULL);)
        subject_add(unsayable, name);

    const char *by = args_text(args, "by");
    json_t *facts = author_new(reader->redactor, args, is_blank(by) ? g_get_user_name() : by);
    json_object_set_new(facts, "filters", asked);
    if (args_has(args, "why")) {
        g_autofree char *why = subject_conceal(unsayable, args_text(args, "why"));
        json_object_set_new(facts, "why", json_string(why));
    }
    return facts;
}

static bool carry_out(struct store *store, const GArray *spans, json_t *facts, int64_t *index,
                      GError **error)
{
    struct event record;
    event_init_log(&record, KIND_LOG_ERASE);
    g_autoptr(Batch) batch = batch_new();
    spans_record(spans, &record, facts, batch);
    const struct removal removal = { .type = TOMBSTONE_ERASED, .spans = spans, .records = batch };
    if (!store_remove(store, &removal, error))
        return false;
    *index = (int64_t)batch_index(batch, 0);
    return true;
}

static bool erase(struct log_reader *reader, const struct args *args, GError **error)
{
    g_autoptr(Subject) subject = args_has(args, "subject") ? subject_of(reader, args) : NULL;
    const struct erasure_request request = { reader->filter, subject, args_has(args, "partial") };
    g_auto(Erasure) erasure = { 0 };
    if (!erasure_select(&erasure, reader->history, redactor_digester(reader->redactor), &request,
                        error))
        return false;
    g_autoptr(json_t) facts = facts_of(reader, args, &erasure);
    const bool any = erasure.spans->len > 0;
    if (any && !removed_note_tasks(reader->history, erasure.spans, facts, error))
        return false;
    /* Their caches make room for the list of what goes. */
    g_clear_pointer(&reader->history, history_free);
    g_clear_pointer(&reader->source, record_source_free);
    struct receipt receipt = {
        .erasure = &erasure,
        .confirmed = args_has(args, "yes"),
        .record = -1,
        .incomplete_tasks =
            json_integer_value(json_object_get(json_object_get(facts, "tasks"), "count")),
        .by_subject = subject != NULL,
        .in_aliases = aliases_name_any(reader, args_texts(args, "subject")) ||
                      aliases_name_any(reader, args_texts(args, "principal")),
    };
    /* The reasons go even if no record does, so that running it again makes up for a crash. */
    if (receipt.confirmed &&
        ((any && !carry_out(reader->store, erasure.spans, facts, &receipt.record, error)) ||
         !forward_forget_reasons(reader->store, error)))
        return false;
    /* Read last, since a forwarder goes on sending until the records are gone. */
    g_autoptr(GArray) sinks = forward_statuses(reader->store, error);
    if (!sinks)
        return fail_within(error, receipt.record < 0 ? "cannot list the sinks: "
                                                     : "erased, but cannot list the sinks: ");
    receipt.sinks = sinks;
    receipt_print(&receipt, args_has(args, "json"));
    return true;
}

static enum status run_erase(const struct args *args, GError **error)
{
    if (!check_usage(args, error))
        return failure();
    const char *folder = args_log_folder(args);
    g_auto(LogReader) reader = { 0 };
    g_autoptr(JournalLock) lock = NULL;
    if (args_has(args, "yes")) {
        reader.store = store_open(folder, STORE_WRITE_EXISTING, error);
        lock = reader.store ? store_lock_admin_records(reader.store, error) : NULL;
        if (!lock)
            return failure();
    }
    return log_reader_open(&reader, args, error) && erase(&reader, args, error) ? STATUS_OK
                                                                                : failure();
}

static const struct flag erase_flags[] = {
    { "subject", "NAME", "A person or a leaked value, in any field and under any alias", true },
    { "partial", NULL, "Take the subject inside a longer word or name too", false },
    { "why", "TEXT", "The reason, which the log keeps for ever, less what is erased", false },
    { "by", "NAME", "Who erases (default: the OS user, whom the record names anyway)", false },
    { "yes", NULL, "Erase. Without it, only show what would go", false },
    { 0 },
};

const struct command erase_command = {
    .name = "erase",
    .group = GROUP_PROVE,
    .summary = "Remove a person's or a leak's records, and keep every proof",
    .secret_operands = true,
    .examples = "aalog erase --subject alice@example.com\n"
                "aalog erase --subject alice@example.com --why 'request 4711' --yes\n"
                "aalog erase --task run-17 --kind action --why 'leaked key' --yes\n",
    .details = "Attributed records go too. Records under a hold, and the log's own, stay.\n"
               "It cannot be undone, and it does not reach sinks, backups or spools.\n",
    .flags = { erase_flags, filter_flags, json_flags },
    .run = run_erase,
};
