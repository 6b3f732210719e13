#include "collector/server/senders.h"

#include "base/hash_table.h"
#include "collector/refusals.h"

enum {
    QUEUED_COST = COMMIT_COST / 2,
    SMALL_COST = 16 << 10, /* never waits, so that a token's backfill does not hold up its hooks */
    /* A sender may cause this many log.reject records at once, and earns back one a minute. */
    RECORDS_BURST = 32,
    RECORD_SPAN = G_TIME_SPAN_MINUTE,
    HELD_GROUPS = 4,
    /* Further refusals are held. The time doubles while they keep coming. */
    HOLD_SPAN_MIN = G_TIME_SPAN_SECOND,
    HOLD_SPAN_MAX = 10 * G_TIME_SPAN_SECOND,
};

/* Times are on the monotonic clock. */
struct sender {
    size_t queued_cost;
    int64_t paid_until; /* each record that was written at once moves it on by RECORD_SPAN */
    struct refusals *held;
    int64_t hold_span, recorded_at;
};

struct senders {
    struct store *store;
    GMutex lock; /* guards the senders */
    GCond committed;
    GHashTable *by_name;
};

static void sender_free(void *element)
{
    struct sender *sender = element;
    refusals_free(sender->held);
    g_free(sender);
}

struct senders *senders_new(struct store *store)
{
    struct senders *senders = g_new0(struct senders, 1);
    senders->store = store;
    senders->by_name = string_map_new(g_free, sender_free);
    g_mutex_init(&senders->lock);
    g_cond_init(&senders->committed);
    return senders;
}

void senders_free(struct senders *senders)
{
    if (!senders)
        return;
    g_hash_table_unref(senders->by_name);
    g_cond_clear(&senders->committed);
    g_mutex_clear(&senders->lock);
    g_free(senders);
}

/* Takes the lock. */
static struct sender *lock_sender(struct senders *senders, const char *name)
{
    g_mutex_lock(&senders->lock);
    struct sender *sender = g_hash_table_lookup(senders->by_name, name);
    if (!sender) {
        char *key = g_strdup(name);
        sender = g_new0(struct sender, 1);
        sender->held = refusals_new(key, HELD_GROUPS);
        g_hash_table_insert(senders->by_name, key, sender);
    }
    return sender;
}

void senders_begin_commit(struct senders *senders, const char *name, size_t cost)
{
    struct sender *sender = lock_sender(senders, name);
    while (cost > SMALL_COST && sender->queued_cost >= QUEUED_COST)
        g_cond_wait(&senders->committed, &senders->lock);
    sender->queued_cost += cost;
    g_mutex_unlock(&senders->lock);
}

void senders_end_commit(struct senders *senders, const char *name, size_t cost)
{
    lock_sender(senders, name)->queued_cost -= cost;
    g_cond_broadcast(&senders->committed);
    g_mutex_unlock(&senders->lock);
}

bool senders_may_record(struct senders *senders, const char *name, size_t records)
{
    struct sender *sender = lock_sender(senders, name);
    const int64_t now = g_get_monotonic_time();
    const bool may = sender->paid_until - now <= (int64_t)(RECORDS_BURST - 1) * RECORD_SPAN;
    if (may)
        sender->paid_until = MAX(sender->paid_until, now) + (int64_t)records * RECORD_SPAN;
    g_mutex_unlock(&senders->lock);
    return may;
}

void senders_hold_refusals(struct senders *senders, const struct batch *rejects)
{
    for (size_t i = 0; i < batch_count(rejects); i++) {
        struct event reject;
        batch_get(rejects, i, &reject);
        refusals_add_record(lock_sender(senders, event_text(&reject, FIELD_SENDER))->held, &reject);
        g_mutex_unlock(&senders->lock);
    }
}

static void take_if_due(struct sender *sender, bool all, struct batch *batch)
{
    const int64_t now = g_get_monotonic_time();
    const int64_t waited = now - sender->recorded_at;
    if (refusals_are_empty(sender->held) || (!all && waited < sender->hold_span))
        return;
    refusals_flush(sender->held, batch);
    sender->hold_span = waited > 2 * (int64_t)HOLD_SPAN_MAX
                            ? HOLD_SPAN_MIN
                            : CLAMP(2 * sender->hold_span, HOLD_SPAN_MIN, HOLD_SPAN_MAX);
    sender->recorded_at = now;
}

bool senders_record_refusals(struct senders *senders, bool all, GError **error)
{
    g_autoptr(Batch) due = batch_new();
    g_mutex_lock(&senders->lock);
    GHashTableIter position;
    g_hash_table_iter_init(&position, senders->by_name);
    for (void *sender; g_hash_table_iter_next(&position, NULL, &sender);)
        take_if_due(sender, all, due);
    g_mutex_unlock(&senders->lock);
    if (batch_count(due) == 0 || store_append(senders->store, &due, 1, error))
        return true;
    senders_hold_refusals(senders, due);
    return false;
}
