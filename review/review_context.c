#include "review/review_context.h"

#include "query/cluster/cluster.h"
#include "review/simulate/simulate.h"

#include <inttypes.h>

static json_t *checkpoint_json(struct snapshot *snapshot, uint64_t size, GError **error)
{
    struct hash root;
    if (!snapshot_root_at(snapshot, size, &root, error))
        return NULL;
    g_autofree char *encoded = g_base64_encode(root.bytes, sizeof root.bytes);
    return json_pack("{ss sI ss}", "origin", snapshot_origin(snapshot), "size", (json_int_t)size,
                     "root", encoded);
}

static bool load(struct review_context *context, struct record_source *source, GError **error)
{
    context->history = history_new(source);
    context->registry = registry_load(source, error);
    context->decisions = context->registry ? decisions_load(source, error) : NULL;
    return context->decisions != NULL;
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
    context->checkpoint =
        load(context, source, error) ? checkpoint_json(snapshot, size, error) : NULL;
    return context->checkpoint ? g_steal_pointer(&context) : NULL;
}

void review_context_free(struct review_context *context)
{
    if (!context)
        return;
    g_clear_pointer(&context->usages, g_ptr_array_unref);
    g_clear_pointer(&context->decisions, g_array_unref);
    json_decref(context->checkpoint);
    registry_free(context->registry);
    history_free(context->history);
    record_source_free(context->past);
    record_source_free(context->whole);
    aliases_free(context->aliases);
    g_free(context);
}

/* Every template is read, whichever are named, because each is judged beside its peers. */
GPtrArray *review_context_assess(struct review_context *context, const char *const *names,
                                 struct review_options options, GError **error)
{
    for (const char *const *name = names; *name; name++)
        if (!registry_versions(context->registry, *name, error))
            return NULL;
    g_autoptr(GPtrArray) all = registry_names(context->registry);
    if (!context->usages)
        context->usages = usage_gather(context->history, context->registry, all, error);
    if (!context->usages)
        return NULL;

    GPtrArray *reviews = g_ptr_array_new_with_free_func((GDestroyNotify)review_free);
    for (guint i = 0; i < all->len; i++) {
        if (names[0] && !g_strv_contains(names, all->pdata[i]))
            continue;
        struct review *review = review_new(context->usages->pdata[i], context->usages, options);
        review->log_folder = context->log_folder;
        json_object_set(review->information, "checkpoint", context->checkpoint);
        review_apply_decisions(review, context->decisions);
        g_ptr_array_add(reviews, review);
    }
    return reviews;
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

bool review_context_replay(struct review_context *context, struct review *const *reviews,
                           size_t count, GError **error)
{
    g_autoptr(Simulator) simulator = simulator_new(context->registry);
    g_autoptr(GPtrArray) simulations = g_ptr_array_new();
    for (size_t i = 0; i < count; i++) {
        for (guint j = 0; j < reviews[i]->proposals->len; j++) {
            const struct proposal *proposal =
                &g_array_index(reviews[i]->proposals, struct proposal, j);
            const struct simulation *simulation =
                simulator_add_change(simulator, reviews[i]->usage->newest,
                                     proposal_grant_id(proposal), proposal_after(proposal), error);
            if (!simulation)
                return false;
            g_ptr_array_add(simulations, (gpointer)simulation);
        }
    }
    if (simulations->len == 0)
        return true;
    if (!simulator_run(simulator, context->history, NULL, error))
        return false;
    for (size_t i = 0, first = 0; i < count; i++) {
        const guint proposals = reviews[i]->proposals->len;
        attach(reviews[i], (const struct simulation *const *)simulations->pdata + first);
        first += proposals;
    }
    return true;
}

GPtrArray *review_context_review(struct review_context *context, const char *const *names,
                                 struct review_options options, GError **error)
{
    g_autoptr(GPtrArray) reviews = review_context_assess(context, names, options, error);
    if (!reviews || !review_context_replay(context, (struct review *const *)reviews->pdata,
                                           reviews->len, error))
        return NULL;
    for (guint i = 0; i < reviews->len; i++)
        if (!review_warn(reviews->pdata[i], context->decisions, context->history, context->registry,
                         error))
            return NULL;
    return g_steal_pointer(&reviews);
}
