#include "query/approvals/denied_calls.h"

#include "base/hash_table.h"
#include "base/order.h"

#include <inttypes.h>

#define CALL_FIELDS                                                               \
    (FIELD_BIT(FIELD_TASK) | FIELD_BIT(FIELD_TENANT) | FIELD_BIT(FIELD_REQUEST) | \
     FIELD_BIT(FIELD_PARAMS) | FIELD_BIT(FIELD_ATTRS))
#define DENIAL_FIELDS                                                                  \
    (CALL_FIELDS | (CALL_PART_FIELDS & ~FIELD_BIT(FIELD_ATTRS)) | ORDER_FIELDS |       \
     FIELD_BIT(FIELD_INDEX) | FIELD_BIT(FIELD_KIND) | FIELD_BIT(FIELD_COMPONENT) |     \
     FIELD_BIT(FIELD_DECISION) | FIELD_BIT(FIELD_REASON) | FIELD_BIT(FIELD_RECEIVED) | \
     FIELD_BIT(FIELD_ID) | FIELD_BIT(FIELD_ACTOR) | FIELD_BIT(FIELD_PRINCIPAL) |       \
     FIELD_BIT(FIELD_BYTES_OUT) | CALL_DETAIL_FIELDS)
#define DECIDERS (UINT64_C(1) << COMPONENT_HARNESS | UINT64_C(1) << COMPONENT_ENGINE)

enum {
    ENTRY_BYTES = 128 /* of a table, besides its key */
};

/* A call, while the log is read. */
struct tally {
    struct denied_call call;
    bool has_run, was_selected;
};

struct search {
    struct denied_calls *calls;
    struct record_source *source;
    const struct filter *filter;
    GHashTable *task_ids, *params; /* of the denials that match */
    GHashTable *unbound;           /* how many of those each task has that are no call */
    GHashTable *tallies;           /* by task and `params` */
    GHashTable *last_attempts;     /* in which each request and each part of a call was seen */
    GString *key;
    size_t bytes; /* taken for the current record */
};

static enum visit reserve(struct search *search, GError **error)
{
    const size_t bytes = search->bytes;
    search->bytes = 0;
    return record_source_reserve_memory(search->source, bytes, "the calls that wait", error)
               ? VISIT_NEXT
               : VISIT_FAIL;
}

static const char *keep_text(struct search *search, const char *text)
{
    search->bytes += text ? ENTRY_BYTES + strlen(text) : 0;
    return text ? arena_strdup(&search->calls->memory, text) : NULL;
}

static void add_name(struct search *search, GHashTable *names, const char *name)
{
    if (!g_hash_table_contains(names, name))
        g_hash_table_add(names, (void *)keep_text(search, name));
}

static const char *keep_if_changed(struct search *search, const char *kept, const char *text)
{
    return g_strcmp0(kept, text) == 0 ? kept : keep_text(search, text);
}

static bool is_bound(const struct event *action)
{
    return event_has(action, FIELD_REQUEST) && event_has(action, FIELD_PARAMS);
}

static void count_unbound(struct search *search, const struct event *denial)
{
    char *key = task_key_of(denial);
    const size_t count = GPOINTER_TO_SIZE(g_hash_table_lookup(search->unbound, key));
    g_hash_table_insert(search->unbound, key, GSIZE_TO_POINTER(count + 1));
}

static void add_unbound(void *key, void *count, void *context)
{
    struct denied_calls *calls = context;
    if (g_hash_table_contains(calls->tasks.by_key, key))
        calls->unbound += GPOINTER_TO_SIZE(count);
}

static enum visit note_names(struct event *denial, void *context, GError **error)
{
    struct search *search = context;
    if (!event_has(denial, FIELD_TASK) || event_is_imported(denial))
        return VISIT_NEXT;
    add_name(search, search->task_ids, event_text(denial, FIELD_TASK));
    if (is_bound(denial))
        add_name(search, search->params, event_text(denial, FIELD_PARAMS));
    else
        count_unbound(search, denial);
    return reserve(search, error);
}

/* Our harness has a decision stored before it answers, unless it is offline. */
static bool arrived_at_once(const struct event *record)
{
    return event_may_be_of_our_harness(record) && !event_attr(record, OFFLINE_ATTR);
}

static int64_t lead_of(const struct event *record)
{
    return event_time(record) - event_number(record, FIELD_RECEIVED);
}

/* A record that seems old may only have been slow to arrive; one from the future cannot be. */
static int64_t clock_offset_of(const struct event *denial, const struct event *start)
{
    if (event_component(denial) != COMPONENT_HARNESS)
        return 0;
    int64_t least = 0;
    if (arrived_at_once(denial))
        least = INT64_MIN;
    else if (start && arrived_at_once(start) &&
             events_agree(start, denial, FIELD_BIT(FIELD_SOURCE)))
        least = lead_of(start);
    const int64_t offset = MAX(lead_of(denial), least);
    return ABS(offset) > DEFAULT_SKEW ? offset : 0;
}

static void note_last(struct search *search, struct denied_call *call, const struct event *denial)
{
    const struct last_denial before = call->last;
    call->last = (struct last_denial){
        .index = event_index(denial),
        .time = event_time(denial),
        .bytes = event_has(denial, FIELD_BYTES_OUT) ? event_number(denial, FIELD_BYTES_OUT)
                                                    : before.bytes,
        .clock_offset = clock_offset_of(denial, call->task->state.start),
        .ratchet = event_ratchet(denial),
        .component = event_component(denial),
        .actor = keep_if_changed(search, before.actor, event_text(denial, FIELD_ACTOR)),
        .principal = keep_if_changed(search, before.principal, event_text(denial, FIELD_PRINCIPAL)),
        .is_offline = event_attr(denial, OFFLINE_ATTR) != NULL,
    };
}

static void add_to_key(GString *key, const char *text)
{
    g_string_append_printf(key, "%zu:%s", text ? strlen(text) : 0, text ? text : "");
}

/* Where the number of the last attempt with these values is kept. It is 0 at first. */
static uint64_t *last_attempt_with(struct search *search, uint64_t first_denial,
                                   const struct event *denial, field_set compared)
{
    GString *key = search->key;
    g_string_printf(key, "%" PRIu64 " ", first_denial);
    FOR_EACH_FIELD(id, compared)
        add_to_key(key, field_is_number(id) ? event_choice(denial, id) : event_text(denial, id));
    uint64_t *attempt = g_hash_table_lookup(search->last_attempts, key->str);
    if (attempt)
        return attempt;
    attempt = arena_new(&search->calls->memory, uint64_t, 1);
    *attempt = 0;
    g_hash_table_insert(search->last_attempts, (void *)keep_text(search, key->str), attempt);
    return attempt;
}

static uint64_t first_denial_of(const struct denied_call *call)
{
    return g_array_index(call->requests, struct call_request, 0).first_denial;
}

static void begin_waiting(struct tally *tally, const struct event *denial)
{
    struct denied_call *call = &tally->call;
    g_array_set_size(call->requests, 0);
    g_ptr_array_set_size(call->parts, 0);
    call->attempts = 0;
    call->first_time = event_time(denial);
    call->is_selected = false;
    tally->has_run = false;
}

/* An attempt is an event for each part, so another begins with a new id or a repeated part. */
static void add_denial(struct search *search, struct tally *tally, const struct event *denial)
{
    struct denied_call *call = &tally->call;
    if (tally->has_run || call->attempts == 0)
        begin_waiting(tally, denial);
    const uint64_t first = call->attempts ? first_denial_of(call) : event_index(denial);
    uint64_t *of_request = last_attempt_with(search, first, denial, FIELD_BIT(FIELD_REQUEST));
    uint64_t *of_part =
        last_attempt_with(search, first, denial, CALL_PART_FIELDS & ~FIELD_BIT(FIELD_ATTRS));
    if (*of_request == 0) {
        const struct call_request request = { keep_text(search, event_text(denial, FIELD_REQUEST)),
                                              event_index(denial) };
        g_array_append_val(call->requests, request);
    }
    if (*of_part == 0) {
        struct event part = *denial;
        part.present &= CALL_PART_FIELDS | CALL_DETAIL_FIELDS | FIELD_BIT(FIELD_KIND) |
                        FIELD_BIT(FIELD_DECISION);
        g_ptr_array_add(call->parts, event_copy(&part, &search->calls->memory));
        search->bytes += sizeof part + search->key->len;
        if (event_has(&part, FIELD_CLASSIFICATION))
            search->bytes += part.values[FIELD_CLASSIFICATION].size;
    }
    call->attempts += *of_request != call->attempts || *of_part == call->attempts;
    *of_request = *of_part = call->attempts;
    note_last(search, call, denial);
    call->is_selected |= filter_matches(search->filter, denial);
    tally->was_selected |= call->is_selected;
}

static struct tally *add_tally(struct search *search, const struct known_task *task,
                               const char *params)
{
    struct tally *tally = arena_new(&search->calls->memory, struct tally, 1);
    *tally = (struct tally){ .call = {
                                 .task = task,
                                 .params = keep_text(search, params),
                                 .requests = g_array_new(false, false, sizeof(struct call_request)),
                                 .parts = g_ptr_array_new(),
                                 .last.bytes = -1,
                             } };
    search->bytes += sizeof *tally;
    g_hash_table_insert(search->tallies, (void *)keep_text(search, search->key->str), tally);
    g_ptr_array_add(search->calls->list, tally);
    return tally;
}

static enum visit note_decision(struct event *action, void *context, GError **error)
{
    struct search *search = context;
    const struct known_task *task = task_states_find(&search->calls->tasks, action);
    if (!task || !is_bound(action) || event_is_imported(action))
        return VISIT_NEXT;
    const char *params = event_text(action, FIELD_PARAMS);
    g_string_printf(search->key, "%p %s", (const void *)task, params);
    struct tally *tally = g_hash_table_lookup(search->tallies, search->key->str);
    if (event_is_denied(action) && event_number(action, FIELD_REASON) == REASON_APPROVAL)
        add_denial(search, tally ? tally : add_tally(search, task, params), action);
    else if (tally && !event_is_denied(action))
        tally->has_run |= event_component(action) == tally->call.last.component;
    return reserve(search, error);
}

static bool read_decisions(struct search *search, struct history *history, GError **error)
{
    if (search->calls->tasks.list->len == 0 || g_hash_table_size(search->params) == 0)
        return true;
    g_autoptr(Filter) filter = task_states_filter(&search->calls->tasks);
    GHashTableIter each;
    g_hash_table_iter_init(&each, search->params);
    for (void *params = NULL; g_hash_table_iter_next(&each, &params, NULL);)
        filter_add_exact(filter, FIELD_PARAMS, params);
    filter_require(filter, FIELD_KIND, UINT64_C(1) << KIND_ACTION);
    filter_require(filter, FIELD_COMPONENT, DECIDERS);
    filter_require(filter, FIELD_DECISION,
                   UINT64_C(1) << DECISION_ALLOW | UINT64_C(1) << DECISION_DENY);
    const field_set wanted = DENIAL_FIELDS;
    return history_scan(history, filter, wanted | filter_fields(search->filter), note_decision,
                        search, error);
}

GPtrArray *denied_call_approvals(const struct denied_call *call, int64_t now)
{
    return approvals_usable(&call->task->state.approvals, call->last.component, call->params,
                            now + call->last.clock_offset);
}

/* A refusal that another program logged may name only a request. */
static const struct event *find_last_answer(const struct denied_call *call)
{
    const struct approvals *approvals = &call->task->state.approvals;
    const struct event *last = approvals_last_answer(approvals, call->params);
    for (guint i = 0; i < call->requests->len; i++) {
        const struct call_request *request = &g_array_index(call->requests, struct call_request, i);
        const GPtrArray *answers = approvals_of(approvals, request->id);
        const struct event *answer = answers ? answers->pdata[answers->len - 1] : NULL;
        if (answer && event_is_denied(answer) && !event_has(answer, FIELD_PARAMS) &&
            event_index(answer) > MAX(request->first_denial, last ? event_index(last) : 0))
            last = answer;
    }
    return last;
}

static void settle(struct tally *tally, int64_t now)
{
    struct denied_call *call = &tally->call;
    g_autoptr(GPtrArray) usable = denied_call_approvals(call, now);
    const struct event *answer = usable->len > 0 ? usable->pdata[0] : find_last_answer(call);
    if (!task_is_running(&call->task->state, now + call->last.clock_offset))
        call->standing = CALL_IS_TOO_LATE;
    else if (usable->len > 0)
        call->standing = CALL_IS_APPROVED;
    else if (tally->has_run)
        call->standing = CALL_HAS_RUN;
    else if (answer && event_is_denied(answer))
        call->standing = CALL_IS_REFUSED;
    else if (answer && event_index(answer) > call->last.index)
        call->standing = CALL_HAS_LAPSED;
    call->answer = call->standing == CALL_WAITS ? NULL : answer;
}

static void denied_call_clear(struct denied_call *call)
{
    g_array_unref(call->requests);
    g_ptr_array_unref(call->parts);
}

static int by_first_denial(const void *left, const void *right)
{
    return COMPARE(first_denial_of(*(const struct denied_call *const *)left),
                   first_denial_of(*(const struct denied_call *const *)right));
}

static void keep_selected(GPtrArray *list, int64_t now)
{
    int kept = 0;
    for (guint i = 0; i < list->len; i++) {
        struct tally *tally = list->pdata[i];
        if (tally->was_selected) {
            settle(tally, now);
            list->pdata[kept++] = &tally->call;
        } else {
            denied_call_clear(&tally->call);
        }
    }
    g_ptr_array_set_size(list, kept);
    g_ptr_array_sort(list, by_first_denial);
}

bool denied_calls_find(struct denied_calls *calls, struct history *history, struct filter *filter,
                       enum task_choice choice, int64_t now, GError **error)
{
    calls->list = g_ptr_array_new();
    filter_require(filter, FIELD_KIND, UINT64_C(1) << KIND_ACTION);
    filter_require(filter, FIELD_COMPONENT, DECIDERS);
    filter_require(filter, FIELD_DECISION, UINT64_C(1) << DECISION_DENY);
    filter_require(filter, FIELD_REASON, UINT64_C(1) << REASON_APPROVAL);
    g_autoptr(GHashTable) task_ids = string_map_new(NULL, NULL);
    g_autoptr(GHashTable) params = string_map_new(NULL, NULL);
    g_autoptr(GHashTable) unbound = string_map_new(g_free, NULL);
    g_autoptr(GHashTable) tallies = string_map_new(NULL, NULL);
    g_autoptr(GHashTable) last_attempts = string_map_new(NULL, NULL);
    g_autoptr(GString) key = g_string_new(NULL);
    struct search search = { .calls = calls,
                             .source = history_source(history),
                             .filter = filter,
                             .task_ids = task_ids,
                             .params = params,
                             .unbound = unbound,
                             .tallies = tallies,
                             .last_attempts = last_attempts,
                             .key = key };
    if (!history_scan(history, filter, CALL_FIELDS | FIELD_BIT(FIELD_COMPONENT), note_names,
                      &search, error) ||
        !task_states_read(&calls->tasks, history, task_ids, choice, error) ||
        !read_decisions(&search, history, error))
        return false;
    g_hash_table_foreach(unbound, add_unbound, calls);
    keep_selected(calls->list, now);
    return true;
}

void denied_calls_clear(struct denied_calls *calls)
{
    for (guint i = 0; calls->list && i < calls->list->len; i++)
        denied_call_clear(calls->list->pdata[i]);
    g_clear_pointer(&calls->list, g_ptr_array_unref);
    task_states_clear(&calls->tasks);
    arena_clear(&calls->memory);
}

const struct call_request *denied_call_request(const struct denied_call *call, const char *id)
{
    for (guint i = 0; i < call->requests->len; i++)
        if (g_str_equal(g_array_index(call->requests, struct call_request, i).id, id))
            return &g_array_index(call->requests, struct call_request, i);
    return NULL;
}
