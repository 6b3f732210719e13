#include "enforce/recorder.h"

#include "event/canonical.h"
#include "net/client/collector_client.h"

#include <inttypes.h>

enum {
    BODY_BYTES = 512 << 10,
};

static const GTimeSpan request_time_max = 3 * G_TIME_SPAN_SECOND;

struct recorder {
    struct store *store;
    struct collector_client *client; /* NULL without a collector */
    enum component sender;
    int64_t give_up_time, retry_time;
    struct backoff backoff;
};

static bool is_out_of_time(void *context)
{
    const struct recorder *recorder = context;
    return g_get_monotonic_time() > recorder->give_up_time;
}

struct recorder *recorder_open(const struct outbox_options *options, GError **error)
{
    g_autoptr(Recorder) recorder = g_new0(struct recorder, 1);
    g_autofree char *folder =
        g_build_filename(options->folder, options->url ? OUTBOX_FOLDER : NULL, NULL);
    if (options->url) {
        struct client_options connection = options->connection;
        connection.cancelled = is_out_of_time;
        connection.context = recorder;
        recorder->client = collector_client_new(options->url, options->token, &connection, error);
        if (!recorder->client)
            return NULL;
        collector_client_follow_token(recorder->client, options->token_file);
        recorder->sender = options->sender;
    }
    recorder->store = store_open(folder, STORE_WRITE, error);
    return recorder->store ? g_steal_pointer(&recorder) : NULL;
}

void recorder_close(struct recorder *recorder)
{
    if (!recorder)
        return;
    store_close(recorder->store);
    collector_client_free(recorder->client);
    g_free(recorder);
}

struct store *recorder_store(const struct recorder *recorder)
{
    return recorder->store;
}

static struct collector_client *start_request(struct recorder *recorder)
{
    recorder->give_up_time = g_get_monotonic_time() + request_time_max;
    return recorder->client;
}

/* The file holds the index of the first record not yet sent. */
static char *cursor_path(const struct store *store, enum component sender)
{
    return g_strconcat(store_folder(store), "/sent-", field_choice_name(FIELD_COMPONENT, sender),
                       NULL);
}

static uint64_t read_cursor(const struct store *store, enum component sender)
{
    g_autofree char *path = cursor_path(store, sender);
    g_autofree char *sent = NULL;
    return g_file_get_contents(path, &sent, NULL, NULL) ? g_ascii_strtoull(sent, NULL, 10) : 0;
}

uint64_t outbox_first_unsent(const struct snapshot *snapshot, enum component sender)
{
    const uint64_t next = read_cursor(snapshot_store(snapshot), sender);
    return next > snapshot_size(snapshot) ? 0 : next;
}

struct shipment {
    GString *body;
    uint64_t next;
};

static enum visit pack(struct event *record, void *context, GError **error G_GNUC_UNUSED)
{
    struct shipment *shipment = context;
    shipment->next = event_index(record) + 1;
    if (kind_is_log(event_kind(record)))
        return VISIT_NEXT;
    event_unset(record, FIELD_INDEX);
    canonical_append(shipment->body, record);
    put_u8(shipment->body, '\n');
    return shipment->body->len < BODY_BYTES ? VISIT_NEXT : VISIT_STOP;
}

/* `rejection` gets the cause of the first rejection, if there is one. */
static bool send_lines(struct recorder *recorder, struct bytes lines, char **rejection,
                       GError **error)
{
    while (lines.size > 0) {
        g_auto(Receipt) receipt = { 0 };
        if (!collector_send_events(start_request(recorder), &lines, &receipt, error) ||
            (receipt.is_too_large && !collector_fail_with(recorder->client, &receipt.reply, error)))
            return fail_within(error, "the collector: ");
        if (receipt.rejected > 0 && !*rejection)
            *rejection = g_strdup(receipt.causes->len > 0 ? receipt.causes->pdata[0] : "no cause");
    }
    return true;
}

/* Every event has an id, so sending one again is safe, and the cursor need not be durable. */
static bool send_some(struct recorder *recorder, struct snapshot *snapshot, uint64_t *next,
                      GError **error)
{
    g_auto(Selection) unsent;
    selection_init(&unsent);
    unsent.first = *next;
    clause_add_choice(selection_add_clause(&unsent), FIELD_COMPONENT, recorder->sender);
    /* The collector's default source is the token's name. */
    unsent.fields &= ~(FIELD_BIT(FIELD_RECEIVED) | FIELD_BIT(FIELD_SALT) | FIELD_BIT(FIELD_SOURCE));
    g_autoptr(GString) body = g_string_new(NULL);
    struct shipment shipment = { .body = body, .next = snapshot_size(snapshot) };
    g_autofree char *rejection = NULL;
    if (!snapshot_scan(snapshot, &unsent, pack, &shipment, error) ||
        !send_lines(recorder, bytes_of(body), &rejection, error))
        return false;

    /* The collector has noted what it rejected, and would only reject it again. */
    *next = shipment.next;
    g_autofree char *text = g_strdup_printf("%" PRIu64 "\n", *next);
    g_autofree char *path = cursor_path(recorder->store, recorder->sender);
    g_file_set_contents_full(path, text, -1, G_FILE_SET_CONTENTS_NONE, 0600, NULL);
    return !rejection ||
           fail(error, ERROR_FAILED, "the collector rejected an event: %s", rejection);
}

bool recorder_deliver(struct recorder *recorder, bool urgent, GError **error)
{
    if (!recorder->client)
        return true;
    if (!urgent && g_get_monotonic_time() < recorder->retry_time)
        return fail(error, ERROR_FAILED, "the collector is away");
    uint64_t next = read_cursor(recorder->store, recorder->sender);
    g_autoptr(Snapshot) snapshot = snapshot_new(recorder->store, error);
    if (!snapshot)
        return false;
    next = next > snapshot_size(snapshot) ? 0 : next;
    while (next < snapshot_size(snapshot)) {
        if (!send_some(recorder, snapshot, &next, error)) {
            recorder->retry_time = g_get_monotonic_time() + backoff_next(&recorder->backoff, 0);
            return false;
        }
    }
    recorder->backoff = (struct backoff){ 0 };
    return true;
}

static int64_t newest_registered(const struct registry *registry, const char *name, GError **error)
{
    return registry_versions(registry, name, error)
               ? registry_find_at(registry, name, INT64_MAX)->version
               : -1;
}

int64_t recorder_newest_version(struct recorder *recorder, const struct registry *registry,
                                const char *name, bool may_be_stale, GError **error)
{
    if (!recorder->client)
        return newest_registered(registry, name, error);
    g_autofree char *escaped = g_uri_escape_string(name, NULL, false);
    g_autofree char *route = g_strconcat("/v1/templates/", escaped, NULL);
    g_autoptr(json_t) document = collector_get(start_request(recorder), route, error);
    if (!document) {
        fail_within(error, "the collector: ");
        const int64_t known = may_be_stale ? newest_registered(registry, name, NULL) : -1;
        if (known >= 0)
            g_clear_error(error);
        return known;
    }
    const enum pattern_syntax syntax = collector_reply_header(recorder->client, PATTERNS_HEADER)
                                           ? PATTERNS_CURRENT
                                           : PATTERNS_FORMAT_1;
    g_autoptr(Template) template = template_from_record(document, syntax, error);
    struct submission submission = { .content = template, .origin = "the collector's template" };
    return template && registry_add(recorder->store, &submission, 1, error) ? template->version
                                                                            : -1;
}
