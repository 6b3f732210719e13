#include "collector/ship/spool.h"

struct spool {
    struct state_db *state;
    uint64_t bytes;
};

struct spool *spool_open(struct state_db *state)
{
    state_run(state, "CREATE TABLE IF NOT EXISTS spool (id INTEGER PRIMARY KEY, body NOT NULL)",
              "");
    struct spool *spool = g_new(struct spool, 1);
    spool->state = state;
    spool->bytes = (uint64_t)state_run(state, "SELECT sum(length(body)) FROM spool", "");
    return spool;
}

void spool_free(struct spool *spool)
{
    g_free(spool);
}

uint64_t spool_bytes(const struct spool *spool)
{
    return spool->bytes;
}

void spool_append(struct spool *spool, struct bytes body)
{
    state_run(spool->state, "INSERT INTO spool (body) VALUES (?)", "b", body);
    spool->bytes += body.size;
}

void spool_prepend(struct spool *spool, struct bytes body)
{
    state_run(spool->state, "INSERT INTO spool VALUES ((SELECT min(id) - 1 FROM spool), ?)", "b",
              body);
    spool->bytes += body.size;
}

GString *spool_first(struct spool *spool)
{
    g_autoptr(Rows) rows =
        state_query(spool->state, "SELECT body FROM spool ORDER BY id LIMIT 1", "");
    if (!state_next(spool->state, rows))
        return NULL;
    const struct bytes body = rows_bytes(rows, 0);
    return g_string_new_len((const char *)body.at, (gssize)body.size);
}

void spool_remove_first(struct spool *spool)
{
    spool->bytes -= (uint64_t)state_run(
        spool->state,
        "DELETE FROM spool WHERE id = (SELECT min(id) FROM spool) RETURNING length(body)", "");
}
