#include "collector/ship/spool.h"

enum {
    KIND_COUNT = 4
};

struct spool {
    struct state_db *state;
    uint64_t bytes[KIND_COUNT];
};

static uint64_t *bytes_of_kind(struct spool *spool, enum body_kind kind)
{
    return &spool->bytes[(g_bit_storage(kind) - 1) % KIND_COUNT];
}

static void measure(struct spool *spool)
{
    for (unsigned i = 0; i < KIND_COUNT; i++)
        spool->bytes[i] =
            (uint64_t)state_run(spool->state, "SELECT sum(length(body)) FROM spool WHERE kind = ?",
                                "i", (int64_t)1 << i);
}

struct spool *spool_open(struct state_db *state)
{
    state_run(state, "CREATE TABLE IF NOT EXISTS spool (id INTEGER PRIMARY KEY, body NOT NULL)",
              "");
    state_add_columns(state, "spool", "kind");
    /* The column comes after the body, so that without an index every body would be read. */
    state_run(state, "CREATE INDEX IF NOT EXISTS spool_by_kind ON spool (kind)", "");
    state_run(state, "UPDATE spool SET kind = ? WHERE kind IS NULL", "i", (int64_t)BODY_KEPT);
    struct spool *spool = g_new(struct spool, 1);
    spool->state = state;
    measure(spool);
    return spool;
}

void spool_free(struct spool *spool)
{
    g_free(spool);
}

uint64_t spool_bytes(const struct spool *spool, unsigned kinds)
{
    uint64_t total = 0;
    for (unsigned i = 0; i < KIND_COUNT; i++)
        total += kinds >> i & 1 ? spool->bytes[i] : 0;
    return total;
}

void spool_append(struct spool *spool, struct bytes body, enum body_kind kind)
{
    state_run(spool->state, "INSERT INTO spool (body, kind) VALUES (?, ?)", "bi", body,
              (int64_t)kind);
    *bytes_of_kind(spool, kind) += body.size;
}

void spooled_clear(struct spooled *spooled)
{
    if (spooled->body)
        g_string_free(spooled->body, TRUE);
}

struct spooled spool_first(struct spool *spool, unsigned kinds)
{
    g_autoptr(Rows) rows =
        state_query(spool->state,
                    "SELECT id, kind, body FROM spool WHERE id = (SELECT min(id)"
                    " FROM spool INDEXED BY spool_by_kind WHERE kind > 0 AND kind & ?)",
                    "i", (int64_t)kinds);
    if (!state_next(spool->state, rows))
        return (struct spooled){ 0 };
    const struct bytes body = rows_bytes(rows, 2);
    return (struct spooled){ sqlite3_column_int64(rows, 0), (enum body_kind)rows_unsigned(rows, 1),
                             g_string_new_len((const char *)body.at, (gssize)body.size) };
}

void spool_shorten(struct spool *spool, const struct spooled *spooled, struct bytes rest)
{
    if (rest.size == 0)
        state_run(spool->state, "DELETE FROM spool WHERE id = ?", "i", spooled->id);
    else if (rest.size < spooled->body->len)
        state_run(spool->state, "UPDATE spool SET body = ? WHERE id = ?", "bi", rest, spooled->id);
    *bytes_of_kind(spool, spooled->kind) -= spooled->body->len - rest.size;
}

void spool_retry_set_aside(struct spool *spool)
{
    state_run(spool->state, "UPDATE spool SET kind = ? WHERE kind = ?", "ii", (int64_t)BODY_RETRIED,
              (int64_t)BODY_SET_ASIDE);
    measure(spool);
}
