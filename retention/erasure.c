#include "retention/erasure.h"

#include "base/hash_table.h"
#include "query/coverage/removed.h"
#include "query/filter/where.h"
#include "query/filter/wildcard.h"
#include "retention/holds.h"
#include "store/sink_cursor.h"

#define COUNTED_FIELDS (FIELD_BIT(FIELD_KIND) | FIELD_BIT(FIELD_PRINCIPAL))

enum {
    PRINCIPALS_KEPT = 256
};

struct selector {
    struct erasure *erasure;
    const struct erasure_request *request;
    const struct subject *subject; /* or NULL */
    struct holds *holds;
};

static enum mention least_mention(const struct erasure_request *request)
{
    return request->partial ? MENTION_PARTIAL : MENTION_WHOLE;
}

static void add_record(struct erasure *erasure, const struct event *record)
{
    record_ranges_add(erasure->ranges, event_index(record));
    const char *principal = event_text(record, FIELD_PRINCIPAL);
    if (principal && g_hash_table_size(erasure->principals) < PRINCIPALS_KEPT)
        g_hash_table_add(erasure->principals, g_strdup(principal));
}

static enum visit select_record(struct event *record, void *context, GError **error G_GNUC_UNUSED)
{
    const struct selector *selector = context;
    const struct subject *subject = selector->subject;
    struct erasure *erasure = selector->erasure;
    const enum kind kind = event_kind(record);
    const enum mention mention = subject ? subject_find(subject, record) : MENTION_WHOLE;
    if (mention < least_mention(selector->request)) {
        erasure->partial += mention == MENTION_PARTIAL && !kind_is_log(kind);
    } else if (kind_is_log(kind)) {
        erasure->own++;
        erasure->by_kind[kind]++;
    } else if (holds_cover(selector->holds, record)) {
        erasure->held++;
    } else {
        add_record(erasure, record);
        erasure->by_kind[kind]++;
    }
    return VISIT_NEXT;
}

static struct subject *subject_of(const struct log_reader *log, const char *const *names)
{
    struct subject *subject = subject_new(log->redactor, log->aliases);
    for (; *names; names++)
        subject_add(subject, *names);
    return subject;
}

static bool select_records(struct erasure *erasure, const struct log_reader *log,
                           const struct erasure_request *request, GError **error)
{
    g_autoptr(Subject) subject = request->subjects[0] ? subject_of(log, request->subjects) : NULL;
    g_autoptr(Holds) holds = holds_load_for(log->history, redactor_digester(log->redactor), subject,
                                            least_mention(request), error);
    struct selector selector = { erasure, request, subject, holds };
    const field_set wanted = (subject ? SUBJECT_FIELDS : COUNTED_FIELDS) | HOLD_FIELDS;
    return holds &&
           history_scan(log->history, log->filter, wanted, select_record, &selector, error);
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
static char *conceal_reason(const struct erasure *erasure, const struct log_reader *log,
                            const struct erasure_request *request)
{
    g_autoptr(Subject) names = subject_of(log, request->subjects);
    for (guint i = 0; i < request->terms->len; i++) {
        const struct erasure_term *term = &g_array_index(request->terms, struct erasure_term, i);
        g_auto(GStrv) pieces = wildcard_split(
            g_str_equal(term->flag, "where") ? where_value(term->value) : term->value);
        for (char **piece = pieces; *piece; piece++)
            subject_add(names, *piece);
    }
    GHashTableIter principals;
    g_hash_table_iter_init(&principals, erasure->principals);
    for (gpointer name = NULL; g_hash_table_iter_next(&principals, &name, NULL);)
        subject_add(names, name);
    return subject_conceal(names, request->author.why);
}

/* The document of the log.erase record. That record stays for ever, so it must name nobody who is
 * erased. */
static json_t *describe_erasure(const struct erasure *erasure, const struct log_reader *log,
                                const struct erasure_request *request)
{
    json_t *facts = author_to_json(&request->author, log->redactor);
    json_object_set_new(facts, "filters",
                        terms_to_json(request->terms, redactor_digester(log->redactor)));
    if (request->author.why) {
        g_autofree char *why = conceal_reason(erasure, log, request);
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

static bool remove_records(struct erasure *erasure, struct store *store, json_t *facts,
                           GError **error)
{
    struct event record;
    event_init_log(&record, KIND_LOG_ERASE);
    g_autoptr(Batch) batch = batch_new();
    record_ranges_write(erasure->ranges, &record, facts, batch);
    const struct removal removal = { .type = TOMBSTONE_ERASED,
                                     .ranges = erasure->ranges,
                                     .records = batch };
    if (!store_remove(store, &removal, error))
        return false;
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
        const struct cursor_state *state = &g_array_index(sinks, struct forward_status, i).state;
        const uint64_t sent = count_below(erasure->ranges, state->next);
        if (sent > 0)
            json_array_append_new(erasure->copies, json_pack("{ss sI}", "sink", state->label,
                                                             "records", (json_int_t)sent));
    }
    return true;
}

bool erasure_run(struct erasure *erasure, struct log_reader *log,
                 const struct erasure_request *request, GError **error)
{
    g_assert(log->lock || !request->confirmed);
    *erasure = (struct erasure){
        .confirmed = request->confirmed,
        .by_subject = request->subjects[0] != NULL,
        .ranges = record_ranges_new(),
        .principals = string_map_new(g_free, NULL),
        .in_aliases = is_in_aliases(log, request->terms),
        .record = -1,
    };
    if (!select_records(erasure, log, request, error))
        return false;

    g_autoptr(json_t) facts = describe_erasure(erasure, log, request);
    const bool any = erasure->ranges->len > 0;
    if (any && !removed_note_tasks(log->history, erasure->ranges, facts, error))
        return false;
    erasure->incomplete_tasks =
        json_integer_value(json_object_get(json_object_get(facts, "tasks"), "count"));
    log_reader_drop_history(log);

    if (request->confirmed && any && !remove_records(erasure, log->store, facts, error))
        return false;
    /* Even if no record was removed, so that running it again finishes an erasure that crashed. */
    if (request->confirmed && !forward_forget_reasons(log->store, error))
        return false;
    /* Last, since a forwarder goes on sending until the records are gone. */
    return count_copies(erasure, log->store, error);
}

void erasure_clear(struct erasure *erasure)
{
    g_clear_pointer(&erasure->ranges, g_array_unref);
    g_clear_pointer(&erasure->principals, g_hash_table_unref);
    g_clear_pointer(&erasure->copies, json_decref);
}
