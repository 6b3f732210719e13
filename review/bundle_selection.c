#include "review/bundle_selection.h"

#include "query/investigate/family.h"
#include "review/review_context.h"

struct credential_search {
    struct picks *picks;
    struct clause *names; /* the credentials that attribute a picked record */
};

static enum visit pick_attributed(struct event *record, void *context, GError **error)
{
    struct credential_search *search = context;
    if (event_has(record, FIELD_CREDENTIAL))
        clause_add_text(search->names, FIELD_CREDENTIAL, event_text(record, FIELD_CREDENTIAL));
    return pick_record(record, search->picks, error);
}

/* Every issue of a credential is shown, since attribution depends on the others too. */
static bool pick_with_credentials(const struct log_reader *reader, const struct filter *filter,
                                  struct picks *picks, GError **error)
{
    g_auto(Selection) issues;
    selection_init(&issues);
    clause_add_choice(selection_add_clause(&issues), FIELD_KIND, KIND_CREDENTIAL);
    struct credential_search search = { picks, selection_add_clause(&issues) };
    return history_scan(reader->history, filter, FIELD_BIT(FIELD_CREDENTIAL), pick_attributed,
                        &search, error) &&
           (!search.names->fields ||
            snapshot_scan(reader->snapshot, &issues, pick_record, picks, error));
}

static bool pick_families(const struct log_reader *reader, GHashTable *tasks, struct picks *picks,
                          GError **error)
{
    guint count = 0;
    g_autofree const char **ids = (const char **)g_hash_table_get_keys_as_array(tasks, &count);
    g_autoptr(Filter) family = family_filter_of(reader->history, ids, count, error);
    return family && pick_with_credentials(reader, family, picks, error);
}

bool bundle_select_matches(const struct log_reader *reader, struct picks *picks, GError **error)
{
    const field_set asked = filter_fields(reader->filter);
    GHashTable *tasks = filter_exact_texts(reader->filter, FIELD_TASK);
    if (asked == FIELD_BIT(FIELD_TASK) && tasks)
        return pick_families(reader, tasks, picks, error);
    if (!history_scan(reader->history, reader->filter, FIELD_BIT(FIELD_INDEX), pick_record, picks,
                      error))
        return false;
    if (!asked && !picks_are_empty(picks))
        picks_add(picks, 0); /* the whole log includes what was removed from its start */
    const bool is_period = (asked & ~FIELD_BIT(FIELD_TIME)) == 0;
    return !is_period || picks_are_empty(picks) ||
           picks_make_unbroken(picks, reader->snapshot, error);
}

struct template_search {
    struct picks *picks;
    const char *name;
    int64_t version;
};

static enum visit pick_template(struct event *record, void *context, GError **error)
{
    const struct template_search *search = context;
    if (g_strcmp0(event_text(record, FIELD_TEMPLATE), search->name) != 0 ||
        event_number(record, FIELD_TEMPLATE_VERSION) != search->version)
        return VISIT_NEXT;
    return pick_record(record, search->picks, error);
}

static bool pick_version(struct record_source *source, struct template_search search,
                         GError **error)
{
    return source->find(source, CATALOG_ADMIN_RECORDS,
                        field_choice_name(FIELD_KIND, KIND_LOG_TEMPLATE), pick_template, &search,
                        error);
}

/* Picks nothing if a review in this context does not make the proposal. */
static bool pick_evidence(struct review_context *context, const struct proposal_id *id,
                          struct picks *picks, bool *found, GError **error)
{
    g_autoptr(GArray) all = review_context_find(context, id, 1, error);
    const struct found_proposal *one = all ? &g_array_index(all, struct found_proposal, 0) : NULL;
    if (!one || !one->proposal)
        return one != NULL;
    *found = true;
    for (size_t k = 0; k < one->proposal->evidence->record_count; k++)
        picks_add(picks, one->proposal->evidence->records[k]);
    const json_t *cited = json_object_get(one->proposal->figures, "records");
    for (size_t k = 0; k < json_array_size(cited); k++)
        picks_add(picks, (uint64_t)json_integer_value(json_array_get(cited, k)));
    const struct template *newest = one->review->usage->newest;
    return pick_version(context->whole,
                        (struct template_search){ picks, newest->name, newest->version }, error);
}

static const json_t *change_of(const struct decision_record *decision, const char *key)
{
    for (guint i = 0; i < decision->changes->len; i++)
        if (g_strcmp0(g_array_index(decision->changes, struct decided_change, i).key, key) == 0)
            return json_array_get(json_object_get(decision->document, "changes"), i);
    return NULL;
}

/* A decision cites the log's size and the thresholds, so its review can be made again. */
static bool pick_decided(const struct log_reader *reader, const struct decision_record *decision,
                         struct proposal_id id, struct picks *picks, GArray *without_evidence,
                         GError **error)
{
    picks_add(picks, decision->index);
    const int64_t versions[] = { decision->from_version, decision->to_version };
    for (size_t i = 0; i < G_N_ELEMENTS(versions); i++)
        if (!pick_version(reader->source,
                          (struct template_search){ picks, decision->template, versions[i] },
                          error))
            return false;
    json_int_t size = 0;
    if (json_unpack(decision->document, "{s{sI}}", "checkpoint", "size", &size) != 0 ||
        !review_options_from_json(json_object_get(change_of(decision, id.key), "options"),
                                  &id.options))
        return true; /* a rollback rests on no review */

    g_autoptr(GError) cause = NULL;
    g_autoptr(ReviewContext) then = review_context_new(reader, (uint64_t)size, &cause);
    bool found = false;
    if (!then && !error_is(cause, ERROR_INPUT)) {
        g_propagate_error(error, g_steal_pointer(&cause));
        return false;
    }
    if (then && !pick_evidence(then, &id, picks, &found, error))
        return false;
    if (!found)
        g_array_append_val(without_evidence, decision->index);
    return true;
}

bool bundle_select_proposal(const struct log_reader *reader, struct proposal_id id,
                            struct picks *picks, GArray *without_evidence, GError **error)
{
    g_autoptr(ReviewContext) now =
        review_context_new(reader, snapshot_size(reader->snapshot), error);
    bool found = false;
    if (!now || !pick_evidence(now, &id, picks, &found, error))
        return false;
    for (guint i = 0; i < now->decisions->len; i++) {
        const struct decision_record *decision =
            &g_array_index(now->decisions, struct decision_record, i);
        if (change_of(decision, id.key) &&
            !pick_decided(reader, decision, id, picks, without_evidence, error))
            return false;
    }
    return !picks_are_empty(picks) ||
           fail(error, ERROR_INPUT, "no review proposes %s, and no decision names it", id.key);
}
