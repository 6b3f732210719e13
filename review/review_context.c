#include "review/review_context.h"

#include "base/hash_table.h"
#include "base/suggest.h"
#include "query/cluster/cluster.h"
#include "review/simulate/simulate.h"

#include <inttypes.h>

/* The reviews of all templates under one set of options. Every template is read, whichever are
 * asked for, because each is judged beside the others. */
struct assessment {
    struct usages *usages;
    GPtrArray *reviews;
    GHashTable *by_key;   /* the review of each proposal and alternative */
    GHashTable *replayed; /* the set of reviews whose proposals were replayed */
};

static void assessment_free(gpointer data)
{
    struct assessment *assessment = data;
    g_hash_table_unref(assessment->replayed);
    g_hash_table_unref(assessment->by_key);
    g_ptr_array_unref(assessment->reviews);
    usages_free(assessment->usages);
    g_free(assessment);
}

static json_t *checkpoint_json(struct snapshot *snapshot, uint64_t size, GError **error)
{
    struct hash root;
    if (!snapshot_root_at(snapshot, size, &root, error))
        return NULL;
    g_autofree char *encoded = g_base64_encode(root.bytes, sizeof root.bytes);
    return json_pack("{ss sI ss}", "origin", snapshot_origin(snapshot), "size", (json_int_t)size,
                     "root", encoded);
}

static GHashTable *group_decisions(const GArray *decisions, const struct registry *registry)
{
    GHashTable *groups = string_map_new(NULL, (GDestroyNotify)g_array_unref);
    g_autoptr(GPtrArray) names = registry_names(registry);
    for (guint i = 0; i < names->len; i++)
        g_hash_table_insert(groups, names->pdata[i],
                            g_array_new(FALSE, FALSE, sizeof(struct decision_record)));
    for (guint i = 0; i < decisions->len; i++) {
        const struct decision_record *decision =
            &g_array_index(decisions, struct decision_record, i);
        GArray *group = g_hash_table_lookup(groups, decision->template);
        if (group)
            g_array_append_vals(group, decision, 1);
    }
    return groups;
}

static bool load(struct review_context *context, struct record_source *source, GError **error)
{
    context->now = g_get_real_time();
    context->assessments = g_ptr_array_new_with_free_func(assessment_free);
    context->history = history_new(source);
    context->registry = registry_load(source, error);
    context->decisions = context->registry ? decisions_load(source, error) : NULL;
    if (context->decisions)
        context->decisions_by_template = group_decisions(context->decisions, context->registry);
    return context->decisions != NULL;
}

static enum visit note_receipt(struct event *record, void *time, GError **error G_GNUC_UNUSED)
{
    *(int64_t *)time = event_number(record, FIELD_RECEIVED);
    return VISIT_STOP;
}

static bool find_receipt(struct snapshot *snapshot, uint64_t index, int64_t *time, GError **error)
{
    g_auto(Selection) selection;
    selection_init(&selection);
    selection.first = index;
    return snapshot_scan(snapshot, &selection, note_receipt, time, error);
}

static json_t *cluster_checkpoint_json(const GArray *logs)
{
    json_t *sizes = json_array();
    for (guint i = 0; i < logs->len; i++) {
        const struct cluster_log *log = &g_array_index(logs, struct cluster_log, i);
        json_array_append_new(
            sizes, json_pack("{ss sI}", "origin", log->origin, "size", (json_int_t)log->size));
    }
    return json_pack("{so}", "logs", sizes);
}

struct review_context *review_context_for_cluster(const struct log_reader *cluster, GError **error)
{
    g_autoptr(ReviewContext) context = g_new0(struct review_context, 1);
    context->checkpoint = cluster_checkpoint_json(cluster_logs(cluster->source));
    return load(context, cluster->source, error) ? g_steal_pointer(&context) : NULL;
}

struct review_context *review_context_new(const struct log_reader *log, uint64_t size,
                                          GError **error)
{
    struct snapshot *snapshot = log->snapshot;
    g_autoptr(ReviewContext) context = g_new0(struct review_context, 1);
    if (log->options.aliases_path) {
        context->aliases = aliases_load(store_folder(log->store), NULL, log->redactor, error);
        if (!context->aliases)
            return NULL;
    }
    context->whole = record_source_from_snapshot(snapshot);
    context->whole->aliases = context->aliases ? context->aliases : log->aliases;
    if (size < snapshot_size(snapshot))
        context->past = record_source_as_of(context->whole, size);
    struct record_source *source = context->past ? context->past : context->whole;
    if (!load(context, source, error) ||
        (context->past && !find_receipt(snapshot, size, &context->now, error)))
        return NULL;
    context->checkpoint = checkpoint_json(snapshot, size, error);
    return context->checkpoint ? g_steal_pointer(&context) : NULL;
}

void review_context_free(struct review_context *context)
{
    if (!context)
        return;
    g_clear_pointer(&context->assessments, g_ptr_array_unref);
    g_clear_pointer(&context->decisions_by_template, g_hash_table_unref);
    g_clear_pointer(&context->decisions, g_array_unref);
    json_decref(context->checkpoint);
    registry_free(context->registry);
    history_free(context->history);
    record_source_free(context->past);
    record_source_free(context->whole);
    aliases_free(context->aliases);
    g_free(context);
}

static void index_keys(GHashTable *by_key, const GArray *proposals, struct review *review)
{
    for (guint i = 0; i < proposals->len; i++)
        g_hash_table_insert(by_key, g_strdup(g_array_index(proposals, struct proposal, i).key),
                            review);
}

static struct assessment *assess(struct review_context *context, struct review_options options,
                                 GError **error)
{
    for (guint i = 0; i < context->assessments->len; i++) {
        struct assessment *known = context->assessments->pdata[i];
        if (review_options_equal(known->usages->options, options))
            return known;
    }
    struct usages *usages = usages_gather(context->history, context->registry, options, error);
    if (!usages)
        return NULL;
    struct assessment *assessment = g_new(struct assessment, 1);
    *assessment =
        (struct assessment){ usages,
                             reviews_new(usages, context->decisions_by_template, context->now),
                             string_map_new(g_free, NULL), g_hash_table_new(NULL, NULL) };
    for (guint i = 0; i < assessment->reviews->len; i++) {
        struct review *review = assessment->reviews->pdata[i];
        review->log_folder = context->log_folder;
        json_object_set(review->information, "checkpoint", context->checkpoint);
        index_keys(assessment->by_key, review->proposals, review);
        index_keys(assessment->by_key, review->alternatives, review);
    }
    g_ptr_array_add(context->assessments, assessment);
    return assessment;
}

const struct usages *review_context_usages(struct review_context *context,
                                           struct review_options options, GError **error)
{
    const struct assessment *assessment = assess(context, options, error);
    return assessment ? assessment->usages : NULL;
}

/* `simulations` has one for each of the review's proposals, in order. */
static void attach(struct review *review, const struct simulation *const *simulations)
{
    for (guint position = 0; position < review->proposals->len; simulations++) {
        if ((*simulations)->broken_runs == 0) {
            g_array_index(review->proposals, struct proposal, position++).simulation =
                simulation_json(*simulations);
            continue;
        }
        g_autofree char *detail = g_strdup_printf(
            "successful runs that it would have broken: %" PRIu64, (*simulations)->broken_runs);
        review_retract(review, position, WITHHELD_LIKELY_NEEDED, detail);
    }
}

/* Replays each proposal once, and withholds any that would have broken a successful run. No
 * proposal may be shown or decided on before this. */
static bool replay(struct review_context *context, struct assessment *assessment,
                   const GPtrArray *reviews, GError **error)
{
    const struct usages *usages = assessment->usages;
    g_autoptr(Simulator) simulator = simulator_new(
        context->registry, (struct replay_options){ usages->options.count_unknown,
                                                    usages->options.since, usages->suspects });
    g_autoptr(GPtrArray) pending = g_ptr_array_new();
    g_autoptr(GPtrArray) simulations = g_ptr_array_new();
    for (guint i = 0; i < reviews->len; i++) {
        struct review *review = reviews->pdata[i];
        if (!g_hash_table_add(assessment->replayed, review))
            continue;
        g_ptr_array_add(pending, review);
        for (guint j = 0; j < review->proposals->len; j++) {
            const struct proposal *proposal = &g_array_index(review->proposals, struct proposal, j);
            const struct simulation *simulation =
                simulator_add_change(simulator, review->usage->newest, proposal_grant_id(proposal),
                                     proposal_after(proposal), error);
            if (!simulation)
                return false;
            g_ptr_array_add(simulations, (gpointer)simulation);
        }
    }
    if (simulations->len == 0)
        return true;
    if (!simulator_run(simulator, context->history, NULL, error))
        return false;
    for (guint i = 0, first = 0; i < pending->len; i++) {
        struct review *review = pending->pdata[i];
        const guint proposals = review->proposals->len;
        attach(review, (const struct simulation *const *)simulations->pdata + first);
        first += proposals;
    }
    return true;
}

static bool check_choice(const struct registry *registry, struct review_choice choice,
                         GError **error)
{
    for (const char *const *name = choice.names; *name; name++)
        if (!registry_versions(registry, *name, error))
            return false;
    if (!choice.owner)
        return true;
    struct suggestion suggestion = { .typed = choice.owner };
    g_autoptr(GPtrArray) names = registry_names(registry);
    for (guint i = 0; i < names->len; i++) {
        const char *owner = registry_find_at(registry, names->pdata[i], INT64_MAX)->owner;
        if (owner && g_ascii_strcasecmp(owner, choice.owner) == 0)
            return true;
        if (owner)
            suggestion_offer(&suggestion, owner);
    }
    g_autofree char *hint = suggestion_phrase(&suggestion);
    return fail(error, ERROR_USAGE, "no template has the owner \"%s\"%s", choice.owner, hint);
}

static bool is_chosen(const struct template *template, struct review_choice choice)
{
    return (!choice.names[0] || g_strv_contains(choice.names, template->name)) &&
           (!choice.owner ||
            (template->owner && g_ascii_strcasecmp(template->owner, choice.owner) == 0));
}

GPtrArray *review_context_review(struct review_context *context, struct review_choice choice,
                                 struct review_options options, GError **error)
{
    struct assessment *assessment =
        check_choice(context->registry, choice, error) ? assess(context, options, error) : NULL;
    if (!assessment)
        return NULL;
    g_autoptr(GPtrArray) reviews = g_ptr_array_new();
    for (guint i = 0; i < assessment->reviews->len; i++) {
        struct review *review = assessment->reviews->pdata[i];
        if (is_chosen(review->usage->newest, choice))
            g_ptr_array_add(reviews, review);
    }
    if (choice.owner && reviews->len == 0) {
        fail(error, ERROR_USAGE, "\"%s\" has another owner than \"%s\"", choice.names[0],
             choice.owner);
        return NULL;
    }
    if (!replay(context, assessment, reviews, error) ||
        !reviews_warn(reviews, context->decisions_by_template, context->history, context->registry,
                      error))
        return NULL;
    return g_steal_pointer(&reviews);
}

static const struct proposal *find_by_key(const GArray *proposals, const char *key)
{
    for (guint i = 0; i < proposals->len; i++)
        if (g_str_equal(g_array_index(proposals, struct proposal, i).key, key))
            return &g_array_index(proposals, struct proposal, i);
    return NULL;
}

/* Replays together the reviews of all the ids that share the options of the first. */
static struct assessment *assess_ids(struct review_context *context, const struct proposal_id *ids,
                                     size_t count, GError **error)
{
    struct assessment *assessment = assess(context, ids->options, error);
    gpointer first = assessment ? g_hash_table_lookup(assessment->by_key, ids->key) : NULL;
    if (!first || g_hash_table_contains(assessment->replayed, first))
        return assessment;
    g_autoptr(GPtrArray) reviews = g_ptr_array_new();
    for (size_t i = 0; i < count; i++) {
        gpointer review = g_hash_table_lookup(assessment->by_key, ids[i].key);
        if (review && review_options_equal(ids[i].options, ids->options))
            g_ptr_array_add(reviews, review);
    }
    return replay(context, assessment, reviews, error) ? assessment : NULL;
}

GArray *review_context_find(struct review_context *context, const struct proposal_id *ids,
                            size_t count, GError **error)
{
    g_autoptr(GArray) all = g_array_new(FALSE, FALSE, sizeof(struct found_proposal));
    for (size_t i = 0; i < count; i++) {
        const struct assessment *assessment = assess_ids(context, ids + i, count - i, error);
        if (!assessment)
            return NULL;
        struct found_proposal found = { .review =
                                            g_hash_table_lookup(assessment->by_key, ids[i].key) };
        if (found.review)
            found.proposal = find_by_key(found.review->proposals, ids[i].key);
        if (found.review && !found.proposal)
            found.proposal = find_by_key(found.review->alternatives, ids[i].key);
        g_array_append_val(all, found);
    }
    return g_steal_pointer(&all);
}
