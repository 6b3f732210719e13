#include "store/catalog/named_counters.h"

#include "base/hash_table.h"
#include "base/json/json.h"
#include "event/event_order.h"

struct named_state {
    struct named_counter counter;
    uint64_t end; /* past the index of the last record that changed it */
    guint joined_count;
    bool changed, rereading;
};

struct named_counters {
    GHashTable *states; /* a set, by name and claimant */
    GPtrArray *list;
    GStringChunk *names;
    struct named_state *recent;
    bool rereading;
};

const char *counter_claimant(const struct event *record)
{
    return event_list_has(record, FIELD_CLAIMED, fields[FIELD_SOURCE].name)
               ? event_text(record, FIELD_SENDER)
               : NULL;
}

static guint hash_names(const void *key)
{
    const struct named_counter *counter = key;
    const char *claimant = counter->claimant;
    return (guint)(secret_hash(counter->name, strlen(counter->name)) +
                   (claimant ? 31 * secret_hash(claimant, strlen(claimant)) : 0));
}

static gboolean have_same_names(const void *left, const void *right)
{
    const struct named_counter *a = left;
    const struct named_counter *b = right;
    return g_str_equal(a->name, b->name) && g_strcmp0(a->claimant, b->claimant) == 0;
}

static void state_free(void *element)
{
    struct named_state *state = element;
    g_array_unref(state->counter.origins);
    g_array_unref(state->counter.ranges);
    g_array_unref(state->counter.removed);
    g_free(state);
}

struct named_counters *named_counters_new(void)
{
    struct named_counters *counters = g_new0(struct named_counters, 1);
    counters->states = g_hash_table_new(hash_names, have_same_names);
    counters->list = g_ptr_array_new_with_free_func(state_free);
    counters->names = g_string_chunk_new(4096);
    return counters;
}

void named_counters_free(struct named_counters *counters)
{
    if (!counters)
        return;
    g_hash_table_unref(counters->states);
    g_ptr_array_unref(counters->list);
    g_string_chunk_free(counters->names);
    g_free(counters);
}

size_t named_counters_size(const struct named_counters *counters)
{
    return counters->list->len;
}

const struct named_counter *named_counters_at(const struct named_counters *counters,
                                              size_t position)
{
    return counters->list->pdata[position];
}

static const char *keep(struct named_counters *counters, const char *text)
{
    return text ? g_string_chunk_insert(counters->names, text) : NULL;
}

static struct named_state *state_of(struct named_counters *counters, const char *name,
                                    const char *claimant)
{
    const struct named_counter wanted = { .name = name, .claimant = claimant };
    if (counters->recent && have_same_names(counters->recent, &wanted))
        return counters->recent;
    struct named_state *state = g_hash_table_lookup(counters->states, &wanted);
    if (!state) {
        state = g_new0(struct named_state, 1);
        state->counter = (struct named_counter){
            .name = keep(counters, name),
            .claimant = keep(counters, claimant),
            .origins = g_array_new(false, false, sizeof(struct counter_origin)),
            .ranges = seq_ranges_new(),
            .removed = seq_ranges_new(),
        };
        g_hash_table_add(counters->states, state);
        g_ptr_array_add(counters->list, state);
    }
    return counters->recent = state;
}

static void add_origin(struct named_counters *counters, GArray *origins, const char *source,
                       const char *tenant)
{
    guint low = 0;
    for (guint high = origins->len; low < high;) {
        const guint middle = low + (high - low) / 2;
        const struct counter_origin *known = &g_array_index(origins, struct counter_origin, middle);
        int order = strcmp(known->source, source);
        order = order ? order : g_strcmp0(known->tenant, tenant);
        if (order == 0)
            return;
        if (order < 0)
            low = middle + 1;
        else
            high = middle;
    }
    const struct counter_origin origin = { keep(counters, source), keep(counters, tenant) };
    g_array_insert_vals(origins, low, &origin, 1);
}

/* False if this scan is not for that counter. */
static bool begin_change(const struct named_counters *counters, struct named_state *state,
                         const struct event *record)
{
    if (state->rereading != counters->rereading)
        return false;
    state->end = MAX(state->end, event_index(record) + 1);
    state->changed = true;
    return true;
}

void named_counters_add_number(struct named_counters *counters, const struct event *record)
{
    struct named_state *state = state_of(counters, event_counter(record), counter_claimant(record));
    if (!begin_change(counters, state, record))
        return;
    struct named_counter *counter = &state->counter;
    const int64_t seq = event_number(record, FIELD_SEQ);
    const int64_t time = event_time(record);
    counter->components |= (uint16_t)(1U << event_component(record));
    counter->events++;
    add_origin(counters, counter->origins, event_text(record, FIELD_SOURCE),
               event_text(record, FIELD_TENANT));
    seq_ranges_add(counter->ranges, &(struct seq_range){ seq, seq, time, time, time, time, 0 },
                   &state->joined_count);
}

void named_counters_add_removal(struct named_counters *counters, const struct event *record)
{
    const char *text = event_text(record, FIELD_DOCUMENT);
    const bool has_numbers = text && strstr(text, "\"" REMOVED_NUMBERS_KEY "\"");
    g_autoptr(json_t) document = has_numbers ? json_loads(text, 0, NULL) : NULL;
    const json_t *numbers = json_object_get(document, REMOVED_NUMBERS_KEY);
    for (size_t i = 0; i < json_array_size(numbers); i++) {
        json_t *entry = json_array_get(numbers, i);
        const char *name = NULL;
        json_int_t first = 0;
        json_int_t last = 0;
        if (json_unpack(entry, "[sII]", &name, &first, &last) != 0 || first < 0 || last < first ||
            last > INTEGER_MAX)
            continue;
        struct named_state *state =
            state_of(counters, name, json_string_value(json_array_get(entry, 3)));
        if (begin_change(counters, state, record))
            g_array_append_vals(state->counter.removed,
                                &(struct seq_range){ .first = first, .last = last }, 1);
    }
}

static void join(struct named_state *state)
{
    seq_ranges_join(state->counter.ranges);
    seq_ranges_join(state->counter.removed);
    state->joined_count = state->counter.ranges->len;
}

static void start_over(struct named_state *state, struct clause *sources)
{
    struct named_counter *counter = &state->counter;
    for (guint i = 0; i < counter->origins->len; i++)
        clause_add_text(sources, FIELD_SOURCE,
                        g_array_index(counter->origins, struct counter_origin, i).source);
    clause_add_choice(sources, FIELD_KIND, KIND_LOG_PRUNE);
    clause_add_choice(sources, FIELD_KIND, KIND_LOG_ERASE);
    g_array_set_size(counter->origins, 0);
    g_array_set_size(counter->ranges, 0);
    g_array_set_size(counter->removed, 0);
    counter->events = counter->components = 0;
    state->end = state->joined_count = 0;
}

void named_counters_finish(struct named_counters *counters, struct selection *selection,
                           struct clause **sources)
{
    for (guint i = 0; i < counters->list->len; i++) {
        struct named_state *state = counters->list->pdata[i];
        state->rereading = state->end > selection->end;
        if (state->rereading) {
            *sources = *sources ? *sources : selection_add_clause(selection);
            start_over(state, *sources);
        } else if (state->changed) {
            join(state);
        }
    }
    counters->rereading = *sources != NULL;
}

void named_counters_keep_tenant(struct named_counters *counters, const char *tenant)
{
    counters->recent = NULL;
    for (guint i = counters->list->len; i-- > 0;) {
        struct named_counter *counter = counters->list->pdata[i];
        struct counter_origin *origins = (void *)counter->origins->data;
        guint kept = 0;
        for (guint j = 0; j < counter->origins->len; j++)
            if (g_strcmp0(origins[j].tenant, tenant) == 0)
                origins[kept++] = origins[j];
        g_array_set_size(counter->origins, kept);
        if (kept > 0)
            continue;
        g_hash_table_remove(counters->states, counter);
        g_ptr_array_remove_index_fast(counters->list, i);
    }
}

static void put_optional(GString *out, const char *text)
{
    put_blob(out, text ? text : "", text ? strlen(text) : 0);
}

static const char *cursor_optional(struct cursor *in)
{
    const struct bytes text = cursor_blob(in);
    return text.size > 0 ? (const char *)text.at : NULL;
}

static void put_ranges(GString *out, const GArray *ranges)
{
    put_varint(out, ranges->len);
    for (guint i = 0; i < ranges->len; i++)
        put_seq_range(out, &g_array_index(ranges, struct seq_range, i));
}

static void append_ranges(struct cursor *in, GArray *ranges)
{
    for (uint64_t left = cursor_varint(in); left > 0 && !in->failed; left--) {
        const struct seq_range range = cursor_seq_range(in);
        g_array_append_val(ranges, range);
    }
}

/*     key:  name | claimant
 *     row:  components | events | end | origins | ranges | removed, each list after its count */
void named_counters_key(const struct named_counter *counter, GString *key)
{
    put_optional(key, counter->name);
    put_optional(key, counter->claimant);
}

bool named_counters_save(const struct named_counters *counters, size_t position, GString *row)
{
    const struct named_state *state = counters->list->pdata[position];
    const struct named_counter *counter = &state->counter;
    if (!state->changed)
        return false;
    put_varint(row, counter->components);
    put_varint(row, counter->events);
    put_varint(row, state->end);
    put_varint(row, counter->origins->len);
    for (guint i = 0; i < counter->origins->len; i++) {
        put_optional(row, g_array_index(counter->origins, struct counter_origin, i).source);
        put_optional(row, g_array_index(counter->origins, struct counter_origin, i).tenant);
    }
    put_ranges(row, counter->ranges);
    put_ranges(row, counter->removed);
    return true;
}

bool named_counters_restore(struct named_counters *counters, struct bytes key, struct bytes row)
{
    struct cursor names = cursor_over(key);
    const char *name = cursor_optional(&names);
    const char *claimant = cursor_optional(&names);
    if (!name || !cursor_finished(&names))
        return false;
    struct named_state *state = state_of(counters, name, claimant);
    struct named_counter *counter = &state->counter;
    struct cursor in = cursor_over(row);
    counter->components |= (uint16_t)cursor_varint(&in);
    counter->events += cursor_varint(&in);
    const uint64_t end = cursor_varint(&in);
    state->end = MAX(state->end, end);
    for (uint64_t left = cursor_varint(&in); left > 0; left--) {
        const char *source = cursor_optional(&in);
        if (!source)
            return false;
        add_origin(counters, counter->origins, source, cursor_optional(&in));
    }
    append_ranges(&in, counter->ranges);
    append_ranges(&in, counter->removed);
    join(state);
    return cursor_finished(&in);
}
