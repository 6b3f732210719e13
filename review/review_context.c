#include "review/review_context.h"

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

static bool load(struct docket *docket, struct source *source, GError **error)
{
    docket->history = history_new(source);
    docket->registry = registry_load(source, error);
    docket->decisions = docket->registry ? decisions_load(source, error) : NULL;
    return docket->decisions != NULL;
}

struct docket *docket_over(struct source *source, json_t *checkpoint, GError **error)
{
    g_autoptr(Docket) docket = g_new0(struct docket, 1);
    docket->checkpoint = checkpoint;
    return load(docket, source, error) ? g_steal_pointer(&docket) : NULL;
}

struct docket *docket_new(struct snapshot *snapshot, uint64_t size, struct aliases *aliases,
                          GError **error)
{
    g_autoptr(Docket) docket = g_new0(struct docket, 1);
    docket->whole = source_from_snapshot(snapshot);
    docket->whole->aliases = docket->aliases = aliases;
    if (size < snapshot_size(snapshot))
        docket->past = source_as_of(docket->whole, size);
    struct source *source = docket->past ? docket->past : docket->whole;
    docket->checkpoint =
        load(docket, source, error) ? checkpoint_json(snapshot, size, error) : NULL;
    return docket->checkpoint ? g_steal_pointer(&docket) : NULL;
}

void docket_free(struct docket *docket)
{
    if (!docket)
        return;
    g_clear_pointer(&docket->usages, g_ptr_array_unref);
    g_clear_pointer(&docket->decisions, g_array_unref);
    json_decref(docket->checkpoint);
    registry_free(docket->registry);
    history_free(docket->history);
    source_free(docket->past);
    source_free(docket->whole);
    aliases_free(docket->aliases);
    g_free(docket);
}

/* Every template is read, whichever are named, because each is judged beside its peers. */
GPtrArray *docket_judge(struct docket *docket, const char *const *names,
                        struct review_options options, GError **error)
{
    for (const char *const *name = names; *name; name++)
        if (!registry_versions(docket->registry, *name, error))
            return NULL;
    g_autoptr(GPtrArray) all = registry_names(docket->registry);
    if (!docket->usages)
        docket->usages = usage_gather(docket->history, docket->registry, all, error);
    if (!docket->usages)
        return NULL;

    GPtrArray *reviews = g_ptr_array_new_with_free_func((GDestroyNotify)review_free);
    for (guint i = 0; i < all->len; i++) {
        if (names[0] && !g_strv_contains(names, all->pdata[i]))
            continue;
        struct review *review = review_new(docket->usages->pdata[i], docket->usages, options);
        review->log_folder = docket->log_folder;
        json_object_set(review->information, "checkpoint", docket->checkpoint);
        review_heed(review, docket->decisions);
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

bool docket_replay(struct docket *docket, struct review *const *reviews, size_t count,
                   GError **error)
{
    g_autoptr(Simulator) simulator = simulator_new(docket->registry);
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
    if (!simulator_run(simulator, docket->history, NULL, error))
        return false;
    for (size_t i = 0, first = 0; i < count; i++) {
        const guint proposals = reviews[i]->proposals->len;
        attach(reviews[i], (const struct simulation *const *)simulations->pdata + first);
        first += proposals;
    }
    return true;
}

GPtrArray *docket_review(struct docket *docket, const char *const *names,
                         struct review_options options, GError **error)
{
    g_autoptr(GPtrArray) reviews = docket_judge(docket, names, options, error);
    if (!reviews ||
        !docket_replay(docket, (struct review *const *)reviews->pdata, reviews->len, error))
        return NULL;
    for (guint i = 0; i < reviews->len; i++)
        if (!review_warn(reviews->pdata[i], docket->decisions, docket->history, docket->registry,
                         error))
            return NULL;
    return g_steal_pointer(&reviews);
}
