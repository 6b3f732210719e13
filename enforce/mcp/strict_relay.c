#include "enforce/mcp/strict_relay.h"

#include "base/hash_table.h"
#include "base/random.h"
#include "enforce/mcp/mcp_message.h"
#include "enforce/mcp/tool_list.h"

#include <inttypes.h>

#define META "io.modelcontextprotocol/"
#define LIST_CHANGED "notifications/tools/list_changed"

/* A list this young serves for one call. After a server's silence, calls fail at once this long. */
static const GTimeSpan fresh_time = G_TIME_SPAN_SECOND;

/* How soon the client hears of a ratchet that a hook or another machine has turned. */
static const GTimeSpan review_period = 3 * G_TIME_SPAN_SECOND;

/* The pages of one list, so far. */
struct listing {
    GHashTable *seen; /* for tool_list_add_page() */
    char *cursor;     /* the next page's, as JSON; NULL before the first */
    bool is_whole;    /* it began with the first page */
    unsigned changes; /* how many the server had announced by then */
};

enum request_type {
    REQUEST_OTHER,
    REQUEST_INITIALIZE,
    REQUEST_LIST,
    REQUEST_CALL,
};

/* One of the client's. */
struct open_request {
    enum request_type type;
    struct listing *listing; /* of a REQUEST_LIST */
    char *subscription;      /* its id as JSON, once the server has agreed to announce changes */
};

struct strict_relay {
    struct mcp_worker *worker;
    struct byte_queue *to_server;
    struct tool_list *list;
    unsigned changes, listed_changes; /* announced so far, and before the latest whole list */
    int64_t fresh_until;

    GHashTable *requests;          /* by id */
    struct open_request *answered; /* by the server's last line, or NULL */
    struct listing *unfinished;    /* the client's, whose next page it may ask for; or NULL */
    unsigned calls;                /* in flight */

    struct listing *fetch; /* our own, or NULL */
    char *fetch_id;        /* as mcp_id_key() has it */
    GString *fetch_meta;
    int64_t fetch_deadline;
    bool has_fetched; /* for the call that waits, whether or not a list came */

    bool may_notify;     /* without a subscription, as before revision 2026-07-28 */
    int64_t review_time; /* INT64_MAX until the client lists, and again once it has been told */
};

static struct listing *listing_new(bool is_whole)
{
    const struct listing listing = { g_hash_table_new(NULL, NULL), .is_whole = is_whole };
    return g_memdup2(&listing, sizeof listing);
}

static void listing_free(struct listing *listing)
{
    if (!listing)
        return;
    g_hash_table_unref(listing->seen);
    g_free(listing->cursor);
    g_free(listing);
}

static void free_request(void *data)
{
    struct open_request *request = data;
    listing_free(request->listing);
    g_free(request->subscription);
    g_free(request);
}

struct strict_relay *strict_relay_new(struct mcp_worker *worker, struct byte_queue *to_server)
{
    const struct strict_relay self = { .worker = worker,
                                       .to_server = to_server,
                                       .list = tool_list_new(),
                                       .requests = string_map_new(g_free, free_request),
                                       .fetch_meta = g_string_new(NULL),
                                       .review_time = INT64_MAX };
    return g_memdup2(&self, sizeof self);
}

void strict_relay_free(struct strict_relay *self)
{
    if (!self)
        return;
    tool_list_free(self->list);
    g_hash_table_unref(self->requests);
    g_clear_pointer(&self->answered, free_request);
    listing_free(self->unfinished);
    listing_free(self->fetch);
    g_free(self->fetch_id);
    g_string_free(self->fetch_meta, true);
    g_free(self);
}

static char *copy_json(struct node value)
{
    return node_exists(value) ? g_strndup((const char *)value.json.at, value.json.size) : NULL;
}

static void post_list(const struct strict_relay *self, enum mcp_job job)
{
    g_autoptr(GString) list = g_string_new(NULL);
    tool_list_encode(self->list, list);
    mcp_worker_post(self->worker, job, bytes_of(list));
}

/* Afterwards the listing's `cursor` is NULL if that was its last page. */
static bool add_page(struct strict_relay *self, struct listing *listing, struct node response,
                     GError **error)
{
    if (!tool_list_add_page(self->list, response, listing->seen, error))
        return false;
    listing->changes = listing->cursor ? listing->changes : self->changes;
    const struct node next = node_get(response, "result.nextCursor");
    g_free(listing->cursor);
    listing->cursor = text_is(next.json, "\"\"") ? NULL : copy_json(next);
    if (listing->cursor || !listing->is_whole)
        return true;
    tool_list_finish(self->list, listing->seen);
    self->listed_changes = listing->changes;
    self->fresh_until = g_get_monotonic_time() + fresh_time;
    return true;
}

/* `failure` is NULL if a whole list has come. */
static void end_fetch(struct strict_relay *self, const char *failure)
{
    g_clear_pointer(&self->fetch, listing_free);
    tool_list_set_failure(self->list, failure);
    self->has_fetched = true;
    if (failure)
        self->fresh_until = 0;
}

/* The id is random, so that it is none of the client's. */
static void ask_for_page(struct strict_relay *self)
{
    uint64_t number = 0;
    random_fill(&number, sizeof number);
    g_free(self->fetch_id);
    self->fetch_id = g_strdup_printf("\"aalog-%016" PRIx64, number);
    const char *cursor = self->fetch->cursor;
    g_autofree char *line = g_strconcat(
        "{\"jsonrpc\":\"2.0\",\"id\":", self->fetch_id, "\",\"method\":\"tools/list\",\"params\":{",
        self->fetch_meta->str, cursor && self->fetch_meta->len ? "," : "",
        cursor ? "\"cursor\":" : "", cursor ? cursor : "", "}}\n", NULL);
    if (byte_queue_reserve(self->to_server, strlen(line)))
        byte_queue_put(self->to_server, text_of(line));
    else
        end_fetch(self, "there is not enough memory");
}

/* Since revision 2026-07-28 each request says who sends it, and a list may depend on that. */
static void copy_meta(GString *out, struct node call)
{
    static const char *const keys[] = { META "protocolVersion", META "clientCapabilities",
                                        META "clientInfo" };
    g_string_truncate(out, 0);
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++) {
        const struct node value = node_member(node_get(call, "params._meta"), keys[i]);
        if (!node_exists(value))
            continue;
        g_string_append_printf(out, "%s\"%s\":", out->len ? "," : "\"_meta\":{", keys[i]);
        put_bytes(out, value.json.at, value.json.size);
    }
    if (out->len > 0)
        put_u8(out, '}');
}

/* A server may change without notice, so each call has a list of its own. But one that is busy with
 * a call may answer nothing else, and is asked only if it must be. */
static bool needs_list(const struct strict_relay *self)
{
    const bool is_fresh = g_get_monotonic_time() < self->fresh_until;
    if (self->list->failure)
        return !is_fresh;
    return self->changes != self->listed_changes || (!is_fresh && self->calls == 0);
}

bool strict_relay_holds(struct strict_relay *self, struct bytes line)
{
    const struct node message = mcp_message_of(line);
    if (!node_is(node_member(message, "method"), "tools/call"))
        return false;
    const bool must_fetch = !self->has_fetched && needs_list(self);
    /* The line itself is yet to be checked, and no unchecked part of it may reach the server. */
    if (must_fetch && mcp_meta_is_plain(message)) {
        self->fetch = listing_new(true);
        self->fetch_deadline = g_get_monotonic_time() + GATE_DEADLINE;
        copy_meta(self->fetch_meta, message);
        ask_for_page(self);
        return true;
    }
    if (must_fetch)
        end_fetch(self, "the call's _meta is malformed or over 1 MiB");
    self->has_fetched = false;
    post_list(self, JOB_TOOLS);
    return false;
}

bool strict_relay_is_fetching(const struct strict_relay *self)
{
    return self->fetch != NULL;
}

static struct open_request *find_request(const struct strict_relay *self, struct node id)
{
    g_autofree char *key = node_exists(id) ? mcp_id_key(id) : NULL;
    return key ? g_hash_table_lookup(self->requests, key) : NULL;
}

bool strict_relay_refuses(const struct strict_relay *self, struct bytes line, GString *reply)
{
    const struct node message = mcp_message_of(line);
    if (!mcp_is_request(message) || !find_request(self, node_member(message, "id")))
        return false;
    mcp_put_error(g_string_truncate(reply, 0), message, MCP_INVALID_REQUEST,
                  "the message is refused, since a request with its id is in flight");
    return true;
}

/* The request stays as `answered`. */
static void close_request(struct strict_relay *self, struct node id)
{
    g_autofree char *key = mcp_id_key(id);
    g_autofree char *stored = NULL;
    g_clear_pointer(&self->answered, free_request);
    g_hash_table_steal_extended(self->requests, key, (void **)&stored, (void **)&self->answered);
    if (!self->answered || self->answered->type != REQUEST_CALL)
        return;
    self->calls--;
    /* The call may have turned the ratchet, or spent a budget. */
    self->review_time = self->review_time == INT64_MAX ? INT64_MAX : 0;
}

static struct listing *listing_of(struct strict_relay *self, struct node cursor)
{
    g_auto(Arena) arena = { 0 };
    const struct node expected = { text_of(self->unfinished ? self->unfinished->cursor : NULL) };
    if (node_exists(cursor) && node_exists(expected) &&
        bytes_equal(node_text(cursor, &arena), node_text(expected, &arena)))
        return g_steal_pointer(&self->unfinished);
    return listing_new(!node_exists(cursor));
}

void strict_relay_note_request(struct strict_relay *self, struct bytes line)
{
    const struct node message = mcp_message_of(line);
    const struct node method = node_member(message, "method");
    if (node_is(method, "notifications/cancelled"))
        close_request(self, node_get(message, "params.requestId"));
    if (!mcp_is_request(message))
        return;
    struct open_request *request = g_new0(struct open_request, 1);
    if (node_is(method, "initialize")) {
        request->type = REQUEST_INITIALIZE;
    } else if (node_is(method, "tools/list")) {
        request->type = REQUEST_LIST;
        request->listing = listing_of(self, node_get(message, "params.cursor"));
    } else if (node_is(method, "tools/call")) {
        request->type = REQUEST_CALL;
        self->calls++;
        self->fresh_until = 0;
    }
    g_hash_table_insert(self->requests, mcp_id_key(node_member(message, "id")), request);
}

static void note_notification(struct strict_relay *self, struct node message)
{
    const struct node method = node_member(message, "method");
    self->changes += node_is(method, LIST_CHANGED);
    if (!node_is(method, "notifications/subscriptions/acknowledged") ||
        !node_is(node_get(message, "params.notifications.toolsListChanged"), "true"))
        return;
    const struct node id = node_member(node_get(message, "params._meta"), META "subscriptionId");
    struct open_request *request = find_request(self, id);
    if (request && !request->subscription)
        request->subscription = copy_json(id);
}

static void note_server_name(struct tool_list *list, struct node response)
{
    if (list->server_name)
        return;
    g_auto(Arena) arena = { 0 };
    const struct bytes name =
        text_or(node_text(node_get(response, "result.serverInfo.name"), &arena),
                node_text(node_get(response, "result._meta[\"" META "serverInfo\"].name"), &arena));
    if (name.size > 0)
        list->server_name = g_strndup((const char *)name.at, MIN(name.size, TOOL_NAME_MAX_BYTES));
}

static void take_own_page(struct strict_relay *self, struct bytes line)
{
    g_autoptr(GError) error = NULL;
    if (!mcp_envelope_is_plain(line)) {
        end_fetch(self, "its answer is malformed");
    } else if (!add_page(self, self->fetch, mcp_message_of(line), &error)) {
        end_fetch(self, error->message);
    } else if (self->fetch->cursor) {
        ask_for_page(self);
    } else if (self->fetch->changes == self->changes) {
        end_fetch(self, NULL);
    } else { /* the list changed between two pages */
        listing_free(self->fetch);
        self->fetch = listing_new(true);
        ask_for_page(self);
    }
}

/* Clients differ on which request "1" answers, and on what an odd line means. So any of those could
 * be a list that was not filtered. */
bool strict_relay_note_answer(struct strict_relay *self, struct bytes line)
{
    const struct node message = mcp_message_of(line);
    const struct node id = node_member(message, "id");
    g_clear_pointer(&self->answered, free_request);
    if (!mcp_is_response(message) || !node_exists(id)) {
        note_notification(self, message);
        return mcp_envelope_is_plain(line) && !node_exists(node_member(message, "result"));
    }
    note_server_name(self->list, message);
    g_autofree char *key = mcp_id_key(id);
    if (self->fetch && g_str_equal(key, self->fetch_id))
        take_own_page(self, line);
    else
        close_request(self, id);
    return self->answered != NULL;
}

static bool choose_tools(struct strict_relay *self, GError **error)
{
    g_autoptr(GString) list = g_string_new(NULL);
    g_autoptr(GString) shown = g_string_new(NULL);
    tool_list_encode(self->list, list);
    const enum mcp_verdict verdict = mcp_worker_ask(self->worker, JOB_CHOOSE_TOOLS, bytes_of(list),
                                                    g_get_monotonic_time() + GATE_DEADLINE, shown);
    /* Also after a failure, so that the client hears when there is a list to be had. */
    self->review_time = g_get_monotonic_time() + review_period;
    if (verdict != MCP_PASS)
        return fail(error, ERROR_FAILED, "%s",
                    verdict == MCP_LATE ? "the log or the collector did not answer in time"
                                        : shown->str);
    g_assert(shown->len == self->list->tools->len);
    for (guint i = 0; i < shown->len; i++)
        ((struct listed_tool *)self->list->tools->pdata[i])->is_shown = shown->str[i];
    mcp_worker_take_outdated(self->worker); /* that was of an older choice */
    return true;
}

static void put_filtered(struct strict_relay *self, struct node response, GString *text)
{
    g_autoptr(GError) error = NULL;
    if (!add_page(self, self->answered->listing, response, &error) || !choose_tools(self, &error)) {
        g_prefix_error(&error, "Withheld by aalog: the list of tools could not be checked: ");
        mcp_put_error(text, response, MCP_DENIED, error->message);
        return;
    }
    listing_free(self->unfinished);
    self->unfinished = g_steal_pointer(&self->answered->listing);
    tool_list_put_shown(self->list, response, text);
    /* All pages must have one scope, so also those from which nothing was taken. */
    const struct node result = node_member(response, "result");
    if (node_exists(node_member(result, "cacheScope")) || node_exists(node_member(result, "ttlMs")))
        mcp_set_member(text, "result", "cacheScope", "\"private\"");
}

bool strict_relay_passes(struct strict_relay *self, struct bytes line, GString *text)
{
    const struct node response = mcp_message_of(line);
    const enum request_type type = self->answered ? self->answered->type : REQUEST_OTHER;
    g_string_truncate(text, 0);
    if (self->answered && !mcp_envelope_is_plain(line)) {
        mcp_put_error(text, response, MCP_DENIED,
                      "Withheld by aalog: clients could read the server's answer differently.");
    } else if (type == REQUEST_LIST && node_exists(node_member(response, "result"))) {
        put_filtered(self, response, text);
    } else if (type == REQUEST_INITIALIZE &&
               node_type(node_get(response, "result.capabilities.tools")) == NODE_OBJECT) {
        /* Our list can change even if the server's cannot. */
        self->may_notify = true;
        put_bytes(text, response.json.at, response.json.size);
        mcp_set_member(text, "result.capabilities.tools", "listChanged", "true");
    }
    return text->len == 0;
}

static void put_notifications(const struct strict_relay *self, GString *text)
{
    if (self->may_notify)
        g_string_append(text, "{\"jsonrpc\":\"2.0\",\"method\":\"" LIST_CHANGED "\"}\n");
    GHashTableIter each;
    g_hash_table_iter_init(&each, self->requests);
    for (struct open_request *request; g_hash_table_iter_next(&each, NULL, (void **)&request);)
        if (request->subscription)
            g_string_append_printf(text,
                                   "{\"jsonrpc\":\"2.0\",\"method\":\"" LIST_CHANGED "\","
                                   "\"params\":{\"_meta\":{\"" META "subscriptionId\":%s}}}\n",
                                   request->subscription);
}

static gboolean has_subscription(void *id G_GNUC_UNUSED, void *request, void *data G_GNUC_UNUSED)
{
    return ((const struct open_request *)request)->subscription != NULL;
}

static bool can_notify(const struct strict_relay *self)
{
    return self->may_notify || g_hash_table_find(self->requests, has_subscription, NULL);
}

void strict_relay_tick(struct strict_relay *self, GString *text)
{
    const int64_t now = g_get_monotonic_time();
    g_string_truncate(text, 0);
    if (self->fetch && now >= self->fetch_deadline) {
        end_fetch(self, "it did not answer in time");
        self->fresh_until = now + fresh_time;
    }
    if (mcp_worker_take_outdated(self->worker) && self->review_time != INT64_MAX) {
        put_notifications(self, text);
        self->review_time = text->len > 0 ? INT64_MAX : self->review_time;
    }
    if (now >= self->review_time && mcp_worker_is_idle(self->worker)) {
        if (can_notify(self))
            post_list(self, JOB_REVIEW_TOOLS);
        self->review_time = now + review_period;
    }
}
