#include "review/decide/decision.h"

#include "review/review_internal.h"

#include <inttypes.h>

static const char *const type_names[] = {
    [DECIDED_SUPPORT] = "support", [DECIDED_APPROVE] = "approve",   [DECIDED_REJECT] = "reject",
    [DECIDED_MERGE] = "merge",     [DECIDED_ROLLBACK] = "rollback", [DECIDED_ATTEST] = "attest",
};

const char *decision_type_name(enum decision_type type)
{
    return type_names[type];
}

static void decision_clear(gpointer data)
{
    struct decision_record *decision = data;
    json_decref(decision->document);
    g_array_unref(decision->changes);
}

static bool read_changes(const json_t *list, GArray *changes)
{
    for (size_t i = 0; i < json_array_size(list); i++) {
        struct decided_change change = { 0 };
        json_int_t runs = 0;
        if (json_unpack(json_array_get(list, i), "{s?s ss s?s sI}", "proposal", &change.key,
                        "scope", &change.scope, "grant", &change.grant, "runs", &runs) != 0)
            return false;
        change.runs = (uint64_t)runs;
        g_array_append_val(changes, change);
    }
    return true;
}

static bool read_document(struct decision_record *decision)
{
    const char *type = NULL;
    json_t *changes = NULL;
    json_int_t from = 0, to = 0, runs = 0;
    if (json_unpack(decision->document, "{ss ss ss s?I s?I s?I so}", "decision", &type, "template",
                    &decision->template, "by", &decision->by, "from_version", &from, "to_version",
                    &to, "template_runs", &runs, "changes", &changes) != 0)
        return false;
    decision->from_version = from;
    decision->to_version = to;
    decision->template_runs = (uint64_t)runs;
    for (decision->type = 0; decision->type < G_N_ELEMENTS(type_names); decision->type++)
        if (g_str_equal(type, type_names[decision->type]))
            return read_changes(changes, decision->changes);
    return false;
}

static enum visit load_record(struct event *record, void *decisions, GError **error)
{
    const char *text = event_text(record, FIELD_DOCUMENT);
    struct decision_record decision = {
        .document = text ? json_loads(text, 0, NULL) : NULL,
        .index = event_index(record),
        .time = event_time(record),
        .changes = g_array_new(FALSE, FALSE, sizeof(struct decided_change)),
    };
    const bool is_readable = read_document(&decision);
    g_array_append_val(decisions, decision);
    if (is_readable)
        return VISIT_NEXT;
    fail(error, ERROR_DAMAGED, "record %" PRIu64 " holds no decision that this aalog reads",
         decision.index);
    return VISIT_FAIL;
}

GArray *decisions_load(struct record_source *source, GError **error)
{
    g_autoptr(GArray) decisions = g_array_new(FALSE, FALSE, sizeof(struct decision_record));
    g_array_set_clear_func(decisions, decision_clear);
    if (!source->find(source, CATALOG_ADMIN_RECORDS,
                      field_choice_name(FIELD_KIND, KIND_LOG_DECISION), load_record, decisions,
                      error))
        return NULL;
    return g_steal_pointer(&decisions);
}

void decision_record(struct batch *batch, const json_t *document)
{
    struct event record;
    event_init_log(&record, KIND_LOG_DECISION);
    event_set_text(&record, FIELD_OPERATION, json_text_at(document, "decision"));
    event_set_text(&record, FIELD_TEMPLATE, json_text_at(document, "template"));
    event_set_text(&record, FIELD_APPROVER, json_text_at(document, "by"));
    batch_add_with_document(batch, &record, document);
}

const struct decision_record *decisions_latest(const GArray *decisions, const char *key,
                                               unsigned types)
{
    for (guint i = decisions->len; i-- > 0;) {
        const struct decision_record *decision =
            &g_array_index(decisions, struct decision_record, i);
        if (!(types & 1U << decision->type))
            continue;
        for (guint j = 0; j < decision->changes->len; j++)
            if (g_strcmp0(g_array_index(decision->changes, struct decided_change, j).key, key) == 0)
                return decision;
    }
    return NULL;
}

char *change_scope(enum change_type type, const json_t *grant, const struct grant *eligible)
{
    g_autoptr(json_t) subject =
        type == CHANGE_WIDEN ? json_pack("[O O? O]", json_object_get(grant, "operation"),
                                         json_object_get(grant, "effects"), eligible->document)
                             : json_pack("[s O]", change_type_name(type), grant);
    return digest_of_json(subject);
}

char *proposal_scope(const struct review *review, const struct proposal *proposal)
{
    const struct grant *before = proposal_before(review, proposal);
    return change_scope(proposal->type, before ? before->document : proposal->grant,
                        proposal->eligible);
}
