#include "retention/erasure.h"

#include "base/hash_table.h"
#include "base/phrase.h"
#include "event/spelling.h"
#include "query/coverage/erased_restraints.h"
#include "query/coverage/removed.h"
#include "query/filter/where.h"
#include "query/filter/wildcard.h"
#include "query/investigate/whole_name.h"
#include "retention/copy_reader.h"
#include "retention/holds.h"
#include "store/sink_cursor.h"

#define COUNTED_FIELDS \
    (HOLD_FIELDS | FIELD_BIT(FIELD_RECEIVED) | FIELD_BIT(FIELD_COMPONENT) | FIELD_BIT(FIELD_SENDER))

enum {
    SHORTEST_LOGIN = 3 /* a shorter one is in many a template by chance */
};

struct selector {
    struct erasure *erasure;
    const struct erasure_request *request;
    const struct subject *subject; /* or NULL */
    const struct subject *logins;  /* the local parts of its mail addresses */
    const struct aliases *aliases;
    struct holds *holds;
    const char *reason;     /* see searchable() */
    GHashTable *principals; /* a set: those of the erased records that the reason may name */
    GString *folded;
    int64_t latest;                    /* of the erased records' times and receipts */
    const struct clock_check *minimum; /* NULL without one */
    GHashTable *young_owners; /* up to two principals, else tasks, of the records within it */
};

static enum mention least_mention(const struct erasure_request *request)
{
    return request->partial ? MENTION_PARTIAL : MENTION_WHOLE;
}

/* The text folded, both as it is and unescaped. */
static char *searchable(const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text ? text : "", -1);
    g_autoptr(GString) unescaped = g_string_new(NULL);
    g_autoptr(GString) folded = g_string_new(NULL);
    g_autofree char *both = g_strjoin("\n", valid, name_unescape(valid, unescaped), NULL);
    return g_strdup(spelling_fold(both, folded));
}

static void note_principal(const struct selector *selector, const char *principal)
{
    const char *const alone[] = { principal, NULL };
    const char *const *names = aliases_names(selector->aliases, principal);
    for (names = names ? names : alone; *names; names++)
        if (strstr(selector->reason, spelling_fold(*names, selector->folded)))
            g_hash_table_add(selector->principals, g_strdup(*names));
}

static void note_undelivered(struct undelivered *all, const struct event *record)
{
    const int64_t time = event_time(record);
    all->time = all->count > 0 ? MIN(all->time, time) : time;
    all->until = all->count > 0 ? MAX(all->until, time) : time;
    all->count++;
}

static void note_young(const struct selector *selector, const struct event *record)
{
    const char *owner =
        event_text(record, event_has(record, FIELD_PRINCIPAL) ? FIELD_PRINCIPAL : FIELD_TASK);
    selector->erasure->young++;
    if (g_hash_table_size(selector->young_owners) < 2)
        g_hash_table_add(selector->young_owners, g_strdup(owner ? owner : ""));
}

static void add_record(struct selector *selector, const struct event *record)
{
    struct erasure *erasure = selector->erasure;
    record_ranges_add(erasure->ranges, event_index(record));
    if (clock_check_may_be_young(selector->minimum, record))
        note_young(selector, record);
    selector->latest = MAX(selector->latest, event_time(record));
    selector->latest = MAX(selector->latest, event_number(record, FIELD_RECEIVED));
    const char *principal = event_text(record, FIELD_PRINCIPAL);
    if (principal && *selector->reason)
        note_principal(selector, principal);
    const char *sender = event_text(record, FIELD_SENDER);
    if (sender && !g_hash_table_contains(erasure->senders, sender))
        g_hash_table_add(erasure->senders, g_strdup(sender));
    const uint64_t *unsent = selector->request->unsent;
    if (unsent && event_index(record) >= unsent[event_component(record)])
        note_undelivered(&erasure->undelivered[event_component(record)], record);
}

/* Only a template or a decision holds paths, in which a home folder may name someone. */
static void note_unselected(const struct selector *selector, const struct event *record,
                            enum mention mention)
{
    const enum kind kind = event_kind(record);
    if (!kind_is_log(kind))
        selector->erasure->partial += mention != MENTION_NONE;
    else if (kind == KIND_LOG_TEMPLATE || kind == KIND_LOG_DECISION)
        selector->erasure->own_by_part[kind] +=
            mention != MENTION_NONE || subject_find(selector->logins, record) >= MENTION_UNCLEAR;
}

static enum visit select_record(struct event *record, void *context, GError **error G_GNUC_UNUSED)
{
    struct selector *selector = context;
    const struct subject *subject = selector->subject;
    struct erasure *erasure = selector->erasure;
    const enum kind kind = event_kind(record);
    const enum mention mention = subject ? subject_find(subject, record) : MENTION_WHOLE;
    if (mention < least_mention(selector->request)) {
        note_unselected(selector, record, mention);
    } else if (kind_is_log(kind)) {
        erasure->own++;
        erasure->by_kind[kind]++;
    } else if (holds_cover(selector->holds, record)) {
        erasure->held++;
    } else {
        add_record(selector, record);
        erasure->by_kind[kind]++;
    }
    return VISIT_NEXT;
}

struct subject *erasure_subject(const struct log_reader *log, const struct erasure_request *request)
{
    struct subject *subject = subject_new(log->redactor, log->aliases);
    for (const char *const *name = request->subjects; *name; name++)
        subject_add(subject, *name);
    return subject;
}

static struct subject *logins_of(const struct log_reader *log, const struct subject *subject)
{
    struct subject *logins = subject_new(log->redactor, NULL);
    for (guint i = 0; subject && i < subject_names(subject)->len; i++) {
        const char *name = subject_names(subject)->pdata[i];
        g_autofree char *login = g_strndup(name, strcspn(name, "@+"));
        if (spelling_is_mail_address(name) && strlen(login) >= SHORTEST_LOGIN)
            subject_add(logins, login);
    }
    return logins;
}

/* Other aliases than the log's own must not narrow a hold, so `plain` is opened with those. */
static bool load_holds(struct holds *holds, const struct log_reader *log, struct log_reader *plain,
                       const struct erasure_request *request, GError **error)
{
    struct record_source *other = request->keeper ? request->keeper->source : NULL;
    if (!holds_add(holds, log->history, log->source, error) ||
        (other && !holds_add(holds, log->history, other, error)))
        return false;
    if (!log->options.aliases_path)
        return true;
    const struct log_options options = { .store = log->store };
    const char *folder = store_folder(other ? request->keeper->store : log->store);
    return copy_reader_open(plain, &options, folder, error) &&
           holds_add(holds, plain->history, other ? other : plain->source, error);
}

static bool check_clock(const struct log_reader *log, const struct cutoff *until, int64_t latest,
                        GError **error)
{
    if (!until->is_age)
        return true;
    g_autoptr(ClockCheck) clock = clock_check_new(log->source, until, error);
    if (!clock || latest < clock_check_sure_before(clock) ||
        clock_check_sure_before(clock) == until->before)
        return clock != NULL;
    g_autofree char *doubt = clock_jump_describe(clock_check_doubted(clock));
    return fail(error, ERROR_INPUT, "nothing was erased: %s; give the time as a date", doubt);
}

/* Any other subject, such as "https", may be in everybody's records, and so may the
 * aliases of a file that the log has not recorded. */
static bool names_persons(const struct erasure_request *request)
{
    for (const char *const *name = request->subjects; *name; name++)
        if (request->partial || !spelling_is_mail_address(*name))
            return false;
    return true;
}

/* A person's request, or a leak, cannot wait for the minimum. Any other erasure is a prune. */
static bool check_minimum(const struct selector *selector, const struct log_reader *log,
                          GError **error)
{
    const struct filter *filter = log->filter;
    const struct erasure_request *request = selector->request;
    const bool is_aimed =
        request->subjects[0] && ((names_persons(request) && !log->options.aliases_path) ||
                                 g_hash_table_size(selector->young_owners) == 1);
    return selector->erasure->young == 0 || is_aimed ||
           filter_exact_texts(filter, FIELD_PRINCIPAL) || filter_exact_texts(filter, FIELD_TASK) ||
           fail(error, ERROR_INPUT,
                "nothing was erased: the minimum retention of %s covers %s. Within it, erase needs "
                "a --principal or --task without a wildcard, or a --subject that is a whole mail "
                "address or is in only one person's records",
                format_seconds(request->minimum / G_TIME_SPAN_SECOND).text,
                format_plural(selector->erasure->young, "selected record").text);
}

static bool select_records(struct erasure *erasure, const struct log_reader *log,
                           const struct erasure_request *request, GHashTable *principals,
                           GError **error)
{
    g_autoptr(ClockCheck) minimum =
        request->minimum > 0
            ? clock_check_for_age(log->source, &request->until.clock, request->minimum, error)
            : NULL;
    if (request->minimum > 0 && !minimum)
        return false;
    g_autoptr(Subject) subject = request->subjects[0] ? erasure_subject(log, request) : NULL;
    g_autoptr(Subject) logins = logins_of(log, subject);
    g_auto(LogReader) plain = { 0 };
    g_autoptr(Holds) holds = holds_new(subject, least_mention(request));
    g_autofree char *reason = searchable(request->author.why);
    g_autoptr(GString) folded = g_string_new(NULL);
    g_autoptr(GHashTable) young_owners = string_map_new(g_free, NULL);
    struct selector selector = {
        erasure, request,    subject, logins,    log->aliases, holds,
        reason,  principals, folded,  INT64_MIN, minimum,      young_owners
    };
    const field_set wanted = subject ? SUBJECT_FIELDS : COUNTED_FIELDS;
    return load_holds(holds, log, &plain, request, error) &&
           history_scan(log->history, log->filter, wanted, select_record, &selector, error) &&
           check_clock(log, &request->until, selector.latest, error) &&
           check_minimum(&selector, log, error);
}

/* The request's terms as digests, which show what was asked only to someone who knows already. */
static json_t *terms_to_json(const GArray *terms, struct digester *digester)
{
    json_t *list = json_array();
    for (guint i = 0; i < terms->len; i++) {
        const struct erasure_term *term = &g_array_index(terms, struct erasure_term, i);
        g_autofree char *digest = hold_digest(digester, term->value);
        json_array_append_new(list, json_pack("{ss ss}", "flag", term->flag, "digest", digest));
    }
    return list;
}

/* The reason, with a marker in the place of each name that was asked for or is being erased. */
static char *conceal_reason(GHashTable *erased_principals, const struct log_reader *log,
                            const struct erasure_request *request)
{
    g_autoptr(Subject) names = erasure_subject(log, request);
    for (guint i = 0; i < request->terms->len; i++) {
        const struct erasure_term *term = &g_array_index(request->terms, struct erasure_term, i);
        g_auto(GStrv) pieces = wildcard_split(
            g_str_equal(term->flag, "where") ? where_value(term->value) : term->value);
        for (char **piece = pieces; *piece; piece++)
            subject_add(names, *piece);
    }
    GHashTableIter principals;
    g_hash_table_iter_init(&principals, erased_principals);
    for (gpointer name = NULL; g_hash_table_iter_next(&principals, &name, NULL);)
        subject_add(names, name);
    return subject_conceal(names, request->author.why);
}

/* The document of the log.erase record. That record stays for ever, so it must name nobody who is
 * erased. */
static json_t *describe_erasure(GHashTable *erased_principals, const struct log_reader *log,
                                const struct erasure_request *request)
{
    json_t *facts = author_to_json(&request->author, log->redactor);
    json_object_set_new(facts, "filters",
                        terms_to_json(request->terms, redactor_digester(log->redactor)));
    if (request->author.why) {
        g_autofree char *why = conceal_reason(erased_principals, log, request);
        json_object_set_new(facts, "why", json_string(why));
    }
    return facts;
}

static bool is_in_aliases(const struct log_reader *log, const GArray *terms)
{
    for (guint i = 0; i < terms->len; i++) {
        const struct erasure_term *term = &g_array_index(terms, struct erasure_term, i);
        if (!g_str_equal(term->flag, "subject") && !g_str_equal(term->flag, "principal"))
            continue;
        g_autofree char *name = principal_normalize(log->redactor, term->value);
        if (aliases_names(log->aliases, name))
            return true;
    }
    return false;
}

/* So that the receiver does not take the missing records for a silent loss. */
static void add_gap(struct batch *batch, enum component component, const struct undelivered *lost)
{
    g_auto(Arena) arena = { 0 };
    g_autofree char *id = g_uuid_string_random();
    struct event gap;
    event_init(&gap);
    event_set_number(&gap, FIELD_KIND, KIND_GAP);
    event_set_number(&gap, FIELD_COMPONENT, component);
    event_set_text(&gap, FIELD_ID, id);
    event_set_number(&gap, FIELD_TIME, lost->time);
    event_set_number(&gap, FIELD_UNTIL, lost->until);
    event_set_number(&gap, FIELD_RECORDS, lost->count);
    event_append_attr(&gap, "cause", "erased before delivery", &arena);
    batch_add(batch, &gap);
}

/* What was asked for may be among the pruned records, which a restore must then not bring back. */
static bool record_empty_erasure(struct erasure *erasure, struct store *store, GError **error)
{
    g_autoptr(Batch) batch = batch_new();
    record_ranges_write_none(KIND_LOG_ERASE, erasure->facts, batch);
    if (!store_append(store, &batch, 1, error))
        return false;
    erasure->record = (int64_t)batch_index(batch, 0);
    return true;
}

static bool remove_records(struct erasure *erasure, struct store *store, GError **error)
{
    /* So that running it again finishes an erasure that crashed, or had no room for its copy. */
    if (erasure->ranges->len == 0)
        return erasure->applied =
                   store_finish_removal(store, error) &&
                   (erasure->pruned == 0 || record_empty_erasure(erasure, store, error));
    g_autoptr(Batch) batch =
        removed_describe(KIND_LOG_ERASE, erasure->ranges, erasure->tasks, erasure->facts);
    erased_restraints_describe(erasure->restraints, erasure->facts, batch);
    for (enum component sender = COMPONENT_UNKNOWN; sender < COMPONENT_COUNT; sender++)
        if (erasure->undelivered[sender].count > 0)
            add_gap(batch, sender, &erasure->undelivered[sender]);
    if (!store_remove(
            store, &(struct removal){ TOMBSTONE_ERASED, erasure->ranges, .records = batch }, error))
        return false;
    erasure->applied = true;
    erasure->record = (int64_t)batch_index(batch, 0);
    return true;
}

static uint64_t count_below(const GArray *ranges, uint64_t end)
{
    uint64_t count = 0;
    for (guint i = 0; i < ranges->len; i++) {
        const struct record_range *range = &g_array_index(ranges, struct record_range, i);
        count += range->first < end ? MIN(range->count, end - range->first) : 0;
    }
    return count;
}

static bool count_copies(struct erasure *erasure, struct store *store, GError **error)
{
    g_autoptr(GArray) sinks = forward_statuses(store, error);
    if (!sinks)
        return fail_within(error, erasure->record < 0 ? "cannot list the sinks: "
                                                      : "erased, but cannot list the sinks: ");
    erasure->copies = json_array();
    for (guint i = 0; i < sinks->len; i++) {
        const struct forward_status *status = &g_array_index(sinks, struct forward_status, i);
        const uint64_t sent =
            count_below(erasure->ranges, status->unreadable ? UINT64_MAX : status->state.next);
        if (sent > 0)
            json_array_append_new(erasure->copies,
                                  json_pack("{ss sI so*}", "sink", status->state.label, "records",
                                            (json_int_t)sent, "uncertain",
                                            status->unreadable ? json_true() : NULL));
    }
    return true;
}

bool erasure_select(struct erasure *erasure, const struct log_reader *log,
                    const struct erasure_request *request, GError **error)
{
    *erasure = (struct erasure){
        .by_subject = request->subjects[0] != NULL,
        .ranges = record_ranges_new(),
        .senders = string_map_new(g_free, NULL),
        .in_aliases = is_in_aliases(log, request->terms),
        .record = -1,
    };
    g_autoptr(GHashTable) principals = string_map_new(g_free, NULL);
    if (!select_records(erasure, log, request, principals, error) ||
        (!request->unsent && !removed_count(log->source, KIND_LOG_PRUNE, &erasure->pruned, error)))
        return false;
    erasure->facts = describe_erasure(principals, log, request);
    if (erasure->young > 0)
        json_object_set_new(erasure->facts, "within_minimum",
                            json_integer((json_int_t)erasure->young));
    erasure->tasks = incomplete_tasks_find(log->history, erasure->ranges, error);
    struct digest_key key;
    if (!erasure->tasks || !log->source->digest_key(log->source, &key, error))
        return false;
    erasure->restraints = erased_restraints_find(log->history, erasure->ranges, &key, error);
    return erasure->restraints != NULL;
}

bool erasure_apply(struct erasure *erasure, struct log_reader *log,
                   const struct erasure_request *request, GError **error)
{
    g_assert(log->lock || !request->confirmed);
    log_reader_drop_history(log);
    if (request->confirmed &&
        !(remove_records(erasure, log->store, error) && forward_forget_reasons(log->store, error)))
        return false;
    /* Last, since a forwarder goes on sending until the records are gone. */
    return count_copies(erasure, log->store, error);
}

void erasure_clear(struct erasure *erasure)
{
    g_clear_pointer(&erasure->ranges, g_array_unref);
    g_clear_pointer(&erasure->senders, g_hash_table_unref);
    g_clear_pointer(&erasure->tasks, incomplete_tasks_free);
    g_clear_pointer(&erasure->restraints, json_decref);
    g_clear_pointer(&erasure->facts, json_decref);
    g_clear_pointer(&erasure->copies, json_decref);
}
