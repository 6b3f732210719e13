#include "review/decide/decide.h"

#include "policy/template_edit.h"

#include <inttypes.h>

#define APPLYING_TYPES (1U << DECIDED_APPROVE | 1U << DECIDED_MERGE)

/* A proposal, with the review that owns it. */
struct found_proposal {
    struct review *review;
    const struct proposal *proposal;
};

typedef struct found_proposal FoundProposal;

static void found_proposal_clear(struct found_proposal *found)
{
    g_clear_pointer(&found->review, review_free);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(FoundProposal, found_proposal_clear)

static const struct proposal *find_proposal(const struct review *review, const char *key)
{
    for (guint i = 0; i < review->proposals->len; i++)
        if (g_str_equal(g_array_index(review->proposals, struct proposal, i).key, key))
            return &g_array_index(review->proposals, struct proposal, i);
    return NULL;
}

static bool fail_not_proposed(const struct review_context *context, const char *key, GError **error)
{
    static const char *const past_tenses[] = {
        [DECIDED_APPROVE] = "approved",
        [DECIDED_REJECT] = "rejected",
        [DECIDED_MERGE] = "merged",
        [DECIDED_ROLLBACK] = "rolled back",
    };
    const struct decision_record *last =
        decisions_latest(context->decisions, key, ~(1U << DECIDED_SUPPORT));
    if (last)
        return fail(error, ERROR_INPUT,
                    "a review now does not propose %s: %s %s it, in record %" PRIu64, key, last->by,
                    past_tenses[last->type], last->index);
    return fail(error, ERROR_INPUT,
                "a review now does not propose %s: it is stale or unknown; \"aalog review\" shows "
                "what is current",
                key);
}

static bool review_and_find(struct review_context *context, const struct proposal_id *id,
                            struct found_proposal *found, GError **error)
{
    g_autoptr(GPtrArray) reviews =
        review_context_assess(context, (const char *const[]){ NULL }, id->options, error);
    if (!reviews)
        return false;
    for (guint i = 0; i < reviews->len && !found->review; i++)
        if (find_proposal(reviews->pdata[i], id->key))
            found->review = g_ptr_array_steal_index(reviews, i);
    if (found->review && !review_context_replay(context, &found->review, 1, error))
        return false;
    found->proposal = found->review ? find_proposal(found->review, id->key) : NULL;
    return found->proposal || fail_not_proposed(context, id->key, error);
}

static bool check_needs(const struct found_proposal *found, GError **error)
{
    if (!proposal_needs_owner(found->proposal))
        return true;
    g_autofree char *id = proposal_id_format(found->proposal->key, found->review->options);
    g_autofree char *command = review_command_line(found->review, "support", id, "--by NAME");
    return fail(error, ERROR_INPUT, "%s needs the resource owner's consent first: %s", id, command);
}

static json_t *change_json(const struct found_proposal *found)
{
    const struct proposal *proposal = found->proposal;
    const struct grant *before = proposal_before(found->review, proposal);
    g_autofree char *scope = proposal_scope(found->review, proposal);
    return json_pack("{ss ss ss* ss sI so}", "proposal", proposal->key, "type",
                     change_type_name(proposal->type), "grant", before ? before->id : NULL, "scope",
                     scope, "runs", (json_int_t)run_count_total(proposal->evidence), "options",
                     review_options_json(found->review->options));
}

/* What every decision says. The transaction owns the result, whose "changes" are still to be added.
 */
static json_t *begin_decision(struct decision_txn *txn, enum decision_type type,
                              const char *template, const struct usage *usage)
{
    json_t *decision = json_pack("{ss ss s[] sO}", "decision", decision_type_name(type), "template",
                                 template, "changes", "checkpoint", txn->context->checkpoint);
    if (usage)
        json_object_update_new(
            decision, json_pack("{sI sI}", "from_version", (json_int_t)usage->newest->version,
                                "template_runs", (json_int_t)run_count_total(&usage->runs)));
    json_object_update(decision, txn->author);
    json_array_append_new(txn->made, decision);
    return decision;
}

static void add_change(json_t *decision, json_t *change)
{
    json_array_append_new(json_object_get(decision, "changes"), change);
}

static bool make_version(struct decision_txn *txn, json_t *decision, json_t *revision,
                         GError **error)
{
    g_autoptr(Template) next = template_from_json(revision, error);
    if (!next)
        return fail_within(error, "the next version would not be valid: ");
    registry_record(txn->batch, next);
    json_object_set_new(decision, "to_version", json_integer(next->version));
    return true;
}

bool decide_proposal(struct decision_txn *txn, enum decision_type type,
                     const struct proposal_id *id, GError **error)
{
    g_auto(FoundProposal) found = { 0 };
    if (!review_and_find(txn->context, id, &found, error))
        return false;
    const struct usage *usage = found.review->usage;
    json_t *decision = begin_decision(txn, type, usage->newest->name, usage);
    add_change(decision, change_json(&found));
    if (type == DECIDED_APPROVE) {
        g_autoptr(json_t) revision = revision_new(usage->newest);
        proposal_apply(found.proposal, revision);
        if (!check_needs(&found, error) || !make_version(txn, decision, revision, error))
            return false;
    }
    decision_record(txn->batch, decision);
    return true;
}

/* The latest change that was applied to this scope of a template, or NULL. */
static const struct decided_change *find_applied(const GArray *decisions, const char *template,
                                                 const char *scope)
{
    for (guint i = decisions->len; i-- > 0;) {
        const struct decision_record *decision =
            &g_array_index(decisions, struct decision_record, i);
        if (!decision_applies_changes(decision) || !g_str_equal(decision->template, template))
            continue;
        for (guint j = 0; j < decision->changes->len; j++)
            if (g_str_equal(g_array_index(decision->changes, struct decided_change, j).scope,
                            scope))
                return &g_array_index(decision->changes, struct decided_change, j);
    }
    return NULL;
}

static void add_undone(const struct decision_txn *txn, json_t *decision, enum change_type type,
                       const struct grant *grant, const struct grant *eligible)
{
    g_autofree char *scope = change_scope(type, grant->document, eligible);
    const struct decided_change *applied =
        find_applied(txn->context->decisions, json_text_at(decision, "template"), scope);
    add_change(decision,
               json_pack("{ss* ss ss* ss sI}", "proposal", applied ? applied->key : NULL, "type",
                         change_type_name(type), "grant", eligible ? NULL : grant->id, "scope",
                         scope, "runs", (json_int_t)(applied ? applied->runs : 0)));
}

/* It compares the two versions, since a proposal may have been carried out by hand. */
static void list_undone(const struct decision_txn *txn, json_t *decision,
                        const struct template *restored, const struct template *newest)
{
    for (size_t i = 0; i < restored->grant_count; i++) {
        const struct grant *grant = &restored->grants[i];
        const struct grant *now = template_grant(newest, grant->id);
        if (!now || !grants_are_equivalent(grant, now))
            add_undone(txn, decision, now ? CHANGE_NARROW : CHANGE_REVOKE, grant, NULL);
    }
    for (size_t i = 0; i < newest->grant_count; i++) {
        const struct grant *grant = &newest->grants[i];
        if (template_grant(restored, grant->id))
            continue;
        for (size_t j = 0; j < restored->eligible_count; j++)
            if (grants_may_overlap(grant, &restored->eligible[j]))
                add_undone(txn, decision, CHANGE_WIDEN, grant, &restored->eligible[j]);
    }
}

static json_t *renumbered(const json_t *document, int64_t version)
{
    json_t *copy = json_deep_copy(document);
    json_object_set_new(copy, "version", json_integer(version));
    return copy;
}

static bool has_content(const struct template *self, const json_t *document)
{
    g_autoptr(json_t) same_number = renumbered(document, self->version);
    return json_equal(same_number, self->document);
}

/* An array of the one template's `struct usage`. */
static GPtrArray *gather_one(struct review_context *context, const char *name, GError **error)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    g_ptr_array_add(names, (char *)name);
    return usage_gather(context->history, context->registry, names, error);
}

bool decide_rollback(struct decision_txn *txn, const char *name, const int64_t *version,
                     GError **error)
{
    const struct registry *registry = txn->context->registry;
    const GPtrArray *versions = registry_versions(registry, name, error);
    if (!versions)
        return false;
    if (versions->len == 1)
        return fail(error, ERROR_INPUT, "\"%s\" has no earlier version", name);
    const struct template *newest = versions->pdata[versions->len - 1];
    const struct template *restored =
        version ? registry_find(registry, name, *version) : versions->pdata[versions->len - 2];
    if (!restored)
        return fail(error, ERROR_USAGE, "\"%s\" has no such version; its newest is %" PRId64, name,
                    newest->version);
    if (has_content(newest, restored->document))
        return fail(error, ERROR_INPUT, "\"%s\" already has the content of version %" PRId64, name,
                    restored->version);
    g_autoptr(GPtrArray) usages = gather_one(txn->context, name, error);
    if (!usages)
        return false;

    json_t *decision = begin_decision(txn, DECIDED_ROLLBACK, name, usages->pdata[0]);
    json_object_set_new(decision, "restored_version", json_integer(restored->version));
    list_undone(txn, decision, restored, newest);
    g_autoptr(json_t) revision = renumbered(restored->document, newest->version + 1);
    if (!make_version(txn, decision, revision, error))
        return false;
    decision_record(txn->batch, decision);
    return true;
}

/* The highest of a template's submitted versions, or NULL. */
static const struct template *submitted(const struct merge *merge, const char *name)
{
    const struct template *highest = NULL;
    for (size_t i = 0; i < merge->count; i++) {
        const struct template *content = merge->submissions[i].content;
        if (g_str_equal(content->name, name) && (!highest || content->version > highest->version))
            highest = content;
    }
    return highest;
}

/* A pipeline may run twice, and the second run must change nothing. */
static bool is_merged_already(const struct review_context *context, const struct merge *merge,
                              const char *key)
{
    const struct decision_record *last = decisions_latest(context->decisions, key, APPLYING_TYPES);
    const struct template *content = last ? submitted(merge, last->template) : NULL;
    return content && content->version == last->to_version;
}

static bool has_proposal(const GArray *proposals, const char *key)
{
    for (guint i = 0; i < proposals->len; i++)
        if (g_str_equal(g_array_index(proposals, struct found_proposal, i).proposal->key, key))
            return true;
    return false;
}

static bool find_merged_proposals(struct review_context *context, const struct merge *merge,
                                  GArray *proposals, GError **error)
{
    for (guint i = 0; i < merge->proposals->len; i++) {
        const struct proposal_id *id = &g_array_index(merge->proposals, struct proposal_id, i);
        if (has_proposal(proposals, id->key) || is_merged_already(context, merge, id->key))
            continue;
        struct found_proposal found = { 0 };
        const bool exists = review_and_find(context, id, &found, error);
        g_array_append_val(proposals, found);
        if (!exists || !check_needs(&found, error))
            return false;
        const struct template *base = found.review->usage->newest;
        const struct template *content = submitted(merge, base->name);
        if (!content || content->version <= base->version)
            return fail(error, ERROR_INPUT,
                        "%s is for \"%s\", and no file has a version of that above %" PRId64,
                        id->key, base->name, base->version);
    }
    return true;
}

static int compare_by_place(gconstpointer left, gconstpointer right)
{
    const struct found_proposal *ours = left, *theirs = right;
    return (
        int)((theirs->proposal - &g_array_index(theirs->review->proposals, struct proposal, 0)) -
             (ours->proposal - &g_array_index(ours->review->proposals, struct proposal, 0)));
}

static void record_merge(struct decision_txn *txn, const struct template *content,
                         const GArray *proposals)
{
    g_autoptr(json_t) expected = NULL;
    json_t *decision = NULL;
    for (guint i = 0; i < proposals->len; i++) {
        const struct found_proposal *found = &g_array_index(proposals, struct found_proposal, i);
        const struct usage *usage = found->review->usage;
        if (!g_str_equal(usage->newest->name, content->name))
            continue;
        if (!decision) {
            decision = begin_decision(txn, DECIDED_MERGE, content->name, usage);
            expected = revision_new(usage->newest);
        }
        proposal_apply(found->proposal, expected);
        add_change(decision, change_json(found));
    }
    if (decision)
        json_object_set_new(decision, "edited", json_boolean(!has_content(content, expected)));
    else
        decision = begin_decision(txn, DECIDED_MERGE, content->name, NULL);
    json_object_set_new(decision, "to_version", json_integer(content->version));
    decision_record(txn->batch, decision);
}

bool decide_merge(struct decision_txn *txn, const struct merge *merge, GError **error)
{
    g_autoptr(GArray) proposals = g_array_new(FALSE, FALSE, sizeof(struct found_proposal));
    g_autoptr(GArray) none = g_array_new(FALSE, FALSE, sizeof(struct found_proposal));
    g_array_set_clear_func(proposals, (GDestroyNotify)found_proposal_clear);
    if (!find_merged_proposals(txn->context, merge, proposals, error) ||
        !registry_submit(txn->context->registry, merge->submissions, merge->count, txn->batch,
                         error))
        return false;
    /* The last first, as review_proposed_template() applies them. */
    g_array_sort(proposals, compare_by_place);
    for (size_t i = 0; i < merge->count; i++) {
        const struct template *content = merge->submissions[i].content;
        if (merge->submissions[i].is_new)
            record_merge(txn, content,
                         content == submitted(merge, content->name) ? proposals : none);
    }
    return true;
}
