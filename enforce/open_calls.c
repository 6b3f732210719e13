#include "enforce/open_calls.h"

#include "event/resource_key.h"
#include "event/shell/shell_event.h"

enum {
    CALLS_MAX = 64,
};

/* For a call whose outcome never comes. */
static const GTimeSpan lifetime = 2 * G_TIME_SPAN_MINUTE;

struct entry {
    struct open_call call;
    struct resource_key place;
    enum effect effect;
    int64_t received;
};

struct open_calls {
    GArray *entries; /* oldest first */
    /* Of the latest call, whose events come one after another. */
    uint64_t request_key;
    unsigned parts; /* that count: see may_read_or_send() */
};

static void entry_clear(void *element)
{
    struct entry *entry = element;
    g_free(entry->call.request);
}

struct open_calls *open_calls_new(void)
{
    const struct open_calls calls = { .entries = g_array_new(false, false, sizeof(struct entry)) };
    g_array_set_clear_func(calls.entries, entry_clear);
    return g_memdup2(&calls, sizeof calls);
}

void open_calls_free(struct open_calls *calls)
{
    if (calls)
        g_array_unref(calls->entries);
    g_free(calls);
}

static bool is_recent(int64_t received)
{
    return ABS(g_get_real_time() - received) < lifetime;
}

/* An HTTP method hardly tells these apart. */
static bool writes(enum effect effect)
{
    return effect_is_change(effect) && effect != EFFECT_DELETE;
}

/* A tunnel names only a host. */
static bool carries_out(const struct event *asked, const struct entry *entry)
{
    const struct resource_key place = resource_key_of(asked);
    const enum effect effect = (enum effect)event_number(asked, FIELD_EFFECT);
    if (effect == EFFECT_CONNECT)
        return place.host == entry->place.host;
    return place.host_and_path == entry->place.host_and_path &&
           (effect == entry->effect || (writes(effect) && writes(entry->effect)));
}

/* The position of the entry, or the length of the array. */
static guint find(const GArray *entries, const struct event *asked, const char *request)
{
    guint position = 0;
    for (; position < entries->len; position++) {
        const struct entry *entry = &g_array_index(entries, struct entry, position);
        if ((!request || g_str_equal(request, entry->call.request)) && is_recent(entry->received) &&
            carries_out(asked, entry))
            break;
    }
    return position;
}

const struct open_call *open_calls_find(const struct open_calls *calls, const struct event *asked,
                                        const char *request)
{
    const guint position = find(calls->entries, asked, request);
    return position < calls->entries->len
               ? &g_array_index(calls->entries, struct entry, position).call
               : NULL;
}

static void open_call(GArray *entries, const struct event *action)
{
    const int64_t received = event_has(action, FIELD_RECEIVED)
                                 ? event_number(action, FIELD_RECEIVED)
                                 : g_get_real_time();
    const struct resource_key place =
        is_recent(received) ? resource_key_of(action) : (struct resource_key){ 0 };
    if (!place.host)
        return;
    const struct entry entry = {
        { g_strdup(event_text(action, FIELD_REQUEST)), event_ratchet(action),
          .is_labelled = event_has(action, FIELD_CLASSIFICATION) },
        place,
        (enum effect)event_number(action, FIELD_EFFECT),
        received,
    };
    if (entries->len == CALLS_MAX)
        g_array_remove_index(entries, 0);
    g_array_append_val(entries, entry);
}

static void close_call(GArray *entries, const char *request)
{
    for (guint i = entries->len; i-- > 0;)
        if (g_str_equal(g_array_index(entries, struct entry, i).call.request, request))
            g_array_remove_index(entries, i);
}

/* All but a shell's change of a file, and a program whose targets are parts themselves. */
static bool may_read_or_send(const struct event *action)
{
    if (shell_part_of(action) == PART_PROGRAM)
        return event_has_unknown_targets(action);
    const char *resource = event_text(action, FIELD_RESOURCE);
    return shell_part_of(action) != PART_TARGET || !resource ||
           !g_str_has_prefix(resource, "file:") ||
           event_number(action, FIELD_EFFECT) == EFFECT_READ;
}

static void count_part(struct open_calls *calls, const struct event *action)
{
    const char *request = event_text(action, FIELD_REQUEST);
    if (calls->request_key != text_key(request))
        *calls = (struct open_calls){ calls->entries, .request_key = text_key(request) };
    calls->parts += may_read_or_send(action);
    for (guint i = 0; i < calls->entries->len; i++) {
        struct open_call *call = &g_array_index(calls->entries, struct entry, i).call;
        if (g_str_equal(call->request, request))
            call->is_sole = calls->parts == 1;
    }
}

static void take_harness_event(struct open_calls *calls, const struct event *action)
{
    if (event_is_denied(action) || event_has(action, FIELD_OUTCOME) ||
        event_has(action, FIELD_BYTES_IN)) {
        close_call(calls->entries, event_text(action, FIELD_REQUEST));
        calls->request_key = 0;
    } else {
        open_call(calls->entries, action);
        count_part(calls, action);
    }
}

void open_calls_take(struct open_calls *calls, const struct event *action)
{
    const char *request = event_text(action, FIELD_REQUEST);
    if (!request || event_is_imported(action))
        return;
    if (event_component(action) == COMPONENT_HARNESS)
        take_harness_event(calls, action);
    if (event_component(action) != COMPONENT_ENGINE)
        return;
    const guint position = find(calls->entries, action, request);
    if (position < calls->entries->len)
        g_array_remove_index(calls->entries, position);
}
