#include "review/usage/profile.h"

#include "base/hash_table.h"

#include <math.h>

/* A vote starts with this much weight against, so that a few barely similar peers decide
 * nothing. */
static const double PRIOR_WEIGHT_AGAINST = 0.2;

struct profile_entry {
    uint32_t held, used; /* EFFECT_BITs */
    double strength;     /* the square root of the share of runs that used it */
};

struct profile {
    GHashTable *entries; /* `struct profile_entry` by coverage_key() */
    GPtrArray *keys;     /* in order, so that sums come out the same every time */
    double length;       /* of the strengths, as a vector */
};

static void append_patterns(GString *key, const struct grant *grant, const char *name)
{
    const json_t *patterns = json_object_get(grant->document, name);
    g_autoptr(GHashTable) set = string_map_new(NULL, NULL);
    for (size_t i = 0; i < json_array_size(patterns); i++)
        g_hash_table_add(set, (gpointer)json_string_value(json_array_get(patterns, i)));
    g_autoptr(GPtrArray) sorted = string_map_sorted_keys(set);
    g_string_append_printf(key, "\n%u", sorted->len);
    for (guint i = 0; i < sorted->len; i++)
        g_string_append_printf(key, "\n%s", (const char *)sorted->pdata[i]);
}

static char *coverage_key(const struct grant *grant)
{
    GString *key = g_string_new(grant->operation.text);
    append_patterns(key, grant, "resources");
    append_patterns(key, grant, "recipients");
    return g_string_free(key, FALSE);
}

static struct profile_entry *add_held_grant(struct profile *self, const struct grant *grant)
{
    g_autofree char *key = coverage_key(grant);
    struct profile_entry *entry = g_hash_table_lookup(self->entries, key);
    if (!entry) {
        entry = g_new0(struct profile_entry, 1);
        g_hash_table_insert(self->entries, g_steal_pointer(&key), entry);
    }
    entry->held |= grant->effects;
    return entry;
}

/* A template that gave a grant up still votes against it. Otherwise each revocation would leave the
 * grant's users with a larger share, until nobody else could drop it. */
static void add_revoked_grants(struct profile *self, const struct usage *usage)
{
    for (guint v = 0; v < usage->versions->len; v++) {
        const struct template *version = usage->versions->pdata[v];
        for (size_t i = 0; i < version->grant_count; i++)
            if (!template_grant(usage->newest, version->grants[i].id))
                add_held_grant(self, &version->grants[i]);
    }
}

struct profile *profile_new(const struct usage *usage)
{
    struct profile *self = g_new0(struct profile, 1);
    self->entries = string_map_new(g_free, g_free);
    const double runs = (double)MAX(run_count_total(&usage->runs), 1);
    for (size_t i = 0; i < usage->newest->grant_count; i++) {
        const struct grant_usage *grant = &usage->grants[i];
        struct profile_entry *entry = add_held_grant(self, &usage->newest->grants[i]);
        entry->used |= grant->used_scope.effects;
        entry->strength = fmax(entry->strength, sqrt((double)run_count_total(&grant->used) / runs));
    }
    add_revoked_grants(self, usage);
    self->keys = string_map_sorted_keys(self->entries);
    for (guint i = 0; i < self->keys->len; i++) {
        const struct profile_entry *entry =
            g_hash_table_lookup(self->entries, self->keys->pdata[i]);
        self->length = hypot(self->length, entry->strength);
    }
    return self;
}

void profile_free(struct profile *self)
{
    if (!self)
        return;
    g_ptr_array_unref(self->keys);
    g_hash_table_unref(self->entries);
    g_free(self);
}

static double cosine(const struct profile *left, const struct profile *right)
{
    double product = 0;
    for (guint i = 0; i < left->keys->len; i++) {
        const struct profile_entry *ours = g_hash_table_lookup(left->entries, left->keys->pdata[i]);
        const struct profile_entry *theirs =
            g_hash_table_lookup(right->entries, left->keys->pdata[i]);
        product += theirs ? ours->strength * theirs->strength : 0;
    }
    return product > 0 ? product / left->length / right->length : 0;
}

/* The fourth power lets one very similar peer outweigh many dissimilar ones. */
double *peer_weights(const struct usage *usage, const GPtrArray *peers)
{
    double *weights = g_new0(double, peers->len);
    for (guint i = 0; i < peers->len; i++) {
        const struct usage *peer = peers->pdata[i];
        if (peer != usage)
            weights[i] = pow(cosine(usage->profile, peer->profile), 4);
    }
    return weights;
}

struct vote peers_vote(const GPtrArray *peers, const double *weights, const struct grant *grant,
                       uint32_t effects)
{
    g_autofree char *key = coverage_key(grant);
    struct vote vote = { 0 };
    double total_weight = PRIOR_WEIGHT_AGAINST;
    double heaviest = 0;
    for (guint i = 0; i < peers->len; i++) {
        const struct usage *peer = peers->pdata[i];
        const struct profile_entry *entry = g_hash_table_lookup(peer->profile->entries, key);
        if (!entry || !(entry->held & effects))
            continue;
        total_weight += weights[i];
        if (!(entry->used & effects))
            continue;
        vote.share += weights[i];
        if (weights[i] > heaviest) {
            heaviest = weights[i];
            vote.closest_peer = peer;
        }
    }
    vote.share /= total_weight;
    return vote;
}
