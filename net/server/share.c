#include "net/server/server_internal.h"

enum {
    SMALL_PART = 64, /* a share is small while it holds no more than this part of a limit */
};

struct share *share_find(struct server *server, enum client_type type, const char *name)
{
    g_autofree char *key = g_strdup_printf("%d %s", type, name);
    struct share *share = g_hash_table_lookup(server->shares, key);
    if (share)
        return share_ref(share);
    share = g_rc_box_new(struct share);
    *share = (struct share){
        .server = server, .type = type, .key = g_steal_pointer(&key), .turn.data = share
    };
    g_hash_table_insert(server->shares, share->key, share);
    return share;
}

struct share *share_ref(struct share *share)
{
    return g_rc_box_acquire(share);
}

static void share_clear(void *box)
{
    struct share *share = box;
    g_hash_table_remove(share->server->shares, share->key);
    g_free(share->key);
}

void share_unref(struct share *share)
{
    g_rc_box_release_full(share, share_clear);
}

void share_take(struct share *share, enum resource resource, size_t amount)
{
    share->used[resource] += amount;
    share->server->used[resource] += amount;
}

void share_release(struct share *share, enum resource resource, size_t amount)
{
    share->used[resource] -= amount;
    share->server->used[resource] -= amount;
}

static GHashTableIter first_position(const struct server *server)
{
    GHashTableIter position;
    g_hash_table_iter_init(&position, server->shares);
    return position;
}

static const struct share *next_share(GHashTableIter *position)
{
    void *share = NULL;
    return g_hash_table_iter_next(position, NULL, &share) ? share : NULL;
}

static bool is_small(const struct server *server, enum resource resource, size_t used)
{
    return used <= MAX(1, server->capacity[resource] / SMALL_PART);
}

static bool fits_reserve(const struct share *share, enum resource resource, size_t amount)
{
    const struct server *server = share->server;
    if (!is_small(server, resource, share->used[resource] + amount))
        return false;
    size_t drawn = amount;
    GHashTableIter position = first_position(server);
    for (const struct share *other; (other = next_share(&position));)
        if (is_small(server, resource, other->used[resource]))
            drawn += other->used[resource];
    return drawn <= MAX(1, server->capacity[resource] / RESERVE_PART);
}

/* The newest, since the least of its work is wasted. */
static struct exchange *upload_holding(const struct share *share, enum resource resource)
{
    for (const GList *link = share->uploads.tail; link; link = link->prev) {
        struct exchange *upload = link->data;
        if (resource != RESOURCE_BODIES || upload->body->len > 0)
            return upload;
    }
    return NULL;
}

/* An upload of the largest share that holds over `most`, or NULL. */
static struct exchange *upload_to_displace(const struct server *server, enum resource resource,
                                           size_t most)
{
    struct exchange *found = NULL;
    GHashTableIter position = first_position(server);
    for (const struct share *share; (share = next_share(&position));) {
        struct exchange *upload =
            share->used[resource] > most ? upload_holding(share, resource) : NULL;
        if (upload) {
            found = upload;
            most = share->used[resource];
        }
    }
    return found;
}

bool share_make_room(struct share *share, enum resource resource, size_t amount)
{
    const struct server *server = share->server;
    while (amount > 0 && server->used[resource] + amount > server->capacity[resource] &&
           !fits_reserve(share, resource, amount)) {
        struct exchange *upload =
            upload_to_displace(server, resource, share->used[resource] + amount);
        if (!upload)
            return false;
        exchange_refuse(upload, 503, "this client holds more than its share; try again");
    }
    return true;
}

bool share_is_overdrawn(const struct share *share, enum resource resource)
{
    const struct server *server = share->server;
    return server->used[resource] / 2 > server->capacity[resource] &&
           !is_small(server, resource, share->used[resource]);
}

/* Strangers are left some sockets, since every client begins as one. */
bool shares_evict_idle(struct server *server)
{
    const struct share *known = NULL;
    const struct share *stranger = NULL;
    size_t strangers = 0;
    GHashTableIter position = first_position(server);
    for (const struct share *share; (share = next_share(&position));) {
        const struct share **most = share->type == CLIENT_KNOWN ? &known : &stranger;
        if (share->idle.length > (*most ? (*most)->idle.length : 0))
            *most = share;
        strangers += share->type == CLIENT_KNOWN ? 0 : share->idle.length;
    }
    const struct share *chosen =
        !known || strangers >= server->sockets_for_strangers ? stranger : known;
    if (chosen)
        connection_free(chosen->idle.head->data);
    return chosen != NULL;
}
