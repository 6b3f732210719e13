/* Scans of a log with traces skip blocks, attributed ranges and spans, and read ahead. None of that
 * may change an answer, so each is compared with attributing every record, on untidy traces. */
#include "query/history.h"
#include "store/db/layout.h"
#include "store/proof/verify.h"
#include "tests/support/records.h"
#include "tests/support/unit.h"

enum {
    RANGES = 12,
    RECORDS = RANGES * BLOCK_RECORDS + 300,
    OPEN_TRACES = 40,
    SPANS_PER_TRACE = 12,
    UNTIDY_EVERY = 4, /* ranges; in the others every trace names its person on its root */
    UPDATE_EVERY = 2500,
};

static struct {
    struct store *store;
    struct snapshot *snapshot;
    struct record_source *source;
} shared;

struct open_trace {
    int number, next; /* spans are sent from the last to the root, which is 1 */
    bool is_untidy;
};

static void set_numbered(struct event *event, enum field_id id, int number, struct arena *texts)
{
    char text[32];
    const bool is_span = id == FIELD_SPAN_ID || id == FIELD_PARENT_SPAN_ID;
    g_snprintf(text, sizeof text, "%s-%d", is_span ? "span" : fields[id].name, number);
    event_set_text(event, id, arena_strdup(texts, text));
}

static bool one_in(GRand *random, int odds)
{
    return g_rand_int_range(random, 0, odds) == 0;
}

/* Lost parents, cycles, repeated ids, other tenants, proxies, credentials and brokers' starts. */
static void make_untidy(struct event *span, GRand *random, struct arena *texts)
{
    static const enum field_id changed[] = {
        FIELD_SPAN_ID, FIELD_PARENT_SPAN_ID, FIELD_TENANT,     FIELD_PRINCIPAL, FIELD_TASK,
        FIELD_ACTOR,   FIELD_TEMPLATE,       FIELD_CREDENTIAL, FIELD_SENDER,
    };
    for (size_t i = 0; i < G_N_ELEMENTS(changed); i++) {
        if (one_in(random, 12))
            set_numbered(span, changed[i], g_rand_int_range(random, 1, SPANS_PER_TRACE), texts);
        else if (one_in(random, 6))
            event_unset(span, changed[i]);
    }
    if (!one_in(random, 6))
        return;
    static const enum kind kinds[] = { KIND_ACTION, KIND_ACTION, KIND_TASK_START, KIND_CREDENTIAL };
    const enum kind kind = kinds[g_rand_int_range(random, 0, G_N_ELEMENTS(kinds))];
    event_unset(span, FIELD_UNTIL);
    event_set_number(span, FIELD_KIND, kind);
    event_set_number(span, FIELD_COMPONENT,
                     kind == KIND_ACTION ? COMPONENT_NETWORK : COMPONENT_BROKER);
}

static void add_span(struct batch *batch, struct open_trace *trace, GRand *random, int index,
                     struct arena *texts)
{
    static const enum kind kinds[] = { KIND_SPAN,   KIND_SPAN_AGENT,   KIND_SPAN_MODEL,
                                       KIND_ACTION, KIND_SPAN_REQUEST, KIND_SPAN_REQUEST };
    const int own = trace->next--;
    struct event span;
    event_init(&span);
    event_set_number(&span, FIELD_TIME, index);
    event_set_number(&span, FIELD_UNTIL, index);
    event_set_number(&span, FIELD_COMPONENT, COMPONENT_HARNESS);
    event_set_number(&span, FIELD_KIND, kinds[g_rand_int_range(random, 0, G_N_ELEMENTS(kinds))]);
    set_numbered(&span, FIELD_TRACE_ID, trace->number, texts);
    set_numbered(&span, FIELD_SPAN_ID, own, texts);
    set_numbered(&span, FIELD_OPERATION, g_rand_int_range(random, 0, 5), texts);
    set_numbered(&span, FIELD_REQUEST, own, texts);
    if (own > 1) {
        set_numbered(&span, FIELD_PARENT_SPAN_ID, g_rand_int_range(random, 1, own), texts);
    } else {
        set_numbered(&span, FIELD_PRINCIPAL, trace->number % 97, texts);
        set_numbered(&span, FIELD_ACTOR, trace->number % 89, texts);
        if (trace->number % 3 > 0)
            set_numbered(&span, FIELD_TASK, trace->number / 2, texts);
    }
    if (trace->is_untidy)
        make_untidy(&span, random, texts);
    batch_add(batch, &span);
}

static void commit_and_catalogue(struct batch *batch)
{
    append_and_reset(shared.store, batch);
    g_autoptr(Snapshot) snapshot = NULL;
    g_autoptr(Catalog) catalog = NULL;
    assert_ok(snapshot = snapshot_new(shared.store, &error));
    assert_ok(catalog = catalog_open(snapshot, &error));
}

static int open_log(void **state G_GNUC_UNUSED)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(12);
    g_autoptr(Batch) batch = batch_new();
    g_auto(Arena) texts = { 0 };
    struct open_trace open[OPEN_TRACES] = { 0 };
    assert_ok(shared.store = store_open(scratch_folder(), STORE_WRITE, &error));
    for (int index = 0, traces = 0; index < RECORDS; index++) {
        struct open_trace *trace = &open[g_rand_int_range(random, 0, OPEN_TRACES)];
        if (trace->next == 0)
            *trace = (struct open_trace){ traces++, SPANS_PER_TRACE,
                                          index / BLOCK_RECORDS % UNTIDY_EVERY == 1 };
        add_span(batch, trace, random, index, &texts);
        if (index % UPDATE_EVERY == 0 || index == RECORDS - 1)
            commit_and_catalogue(batch);
    }
    assert_ok(shared.snapshot = snapshot_new(shared.store, &error));
    shared.source = record_source_from_snapshot(shared.snapshot);
    return 0;
}

static int close_log(void **state G_GNUC_UNUSED)
{
    record_source_free(shared.source);
    snapshot_free(shared.snapshot);
    store_close(shared.store);
    return 0;
}

struct selected {
    struct history *history;
    const struct filter *filter;
    GArray *indexes;
};

static enum visit add_index(struct event *record, void *context, GError **error G_GNUC_UNUSED)
{
    g_array_append_vals(((struct selected *)context)->indexes, &(uint64_t){ event_index(record) },
                        1);
    return VISIT_NEXT;
}

static enum visit add_if_matching(struct event *record, void *context, GError **error)
{
    const struct selected *selected = context;
    if (!history_attribute(selected->history, record, error))
        return VISIT_FAIL;
    return filter_matches(selected->filter, record) ? add_index(record, context, error)
                                                    : VISIT_NEXT;
}

static void assert_scan_is_exact(struct record_source *source, const struct filter *filter)
{
    g_autoptr(History) plain = history_new(source);
    g_autoptr(History) quick = history_new(source);
    g_autoptr(GArray) expected = g_array_new(false, false, sizeof(uint64_t));
    g_autoptr(GArray) found = g_array_new(false, false, sizeof(uint64_t));
    g_auto(Selection) everything;
    selection_init(&everything);
    assert_ok(source->scan(source, &everything, add_if_matching,
                           &(struct selected){ plain, filter, expected }, &error));
    assert_ok(
        history_scan(quick, filter, 0, add_index, &(struct selected){ .indexes = found }, &error));
    assert_true(expected->len > 0);
    assert_int_equal(found->len, expected->len);
    assert_memory_equal(found->data, expected->data, found->len * sizeof(uint64_t));
}

TEST(a_filter_finds_what_is_only_attributed)
{
    static const struct {
        enum field_id id;
        const char *value;
    } cases[] = {
        { FIELD_PRINCIPAL, "principal-3" }, { FIELD_PRINCIPAL, "principal-60" },
        { FIELD_TASK, "task-4" },           { FIELD_TASK, "trace_id-30" },
        { FIELD_ACTOR, "actor-5" },         { FIELD_TEMPLATE, "actor-50" },
        { FIELD_TEMPLATE, "template-2" },   { FIELD_TENANT, "tenant-7" },
        { FIELD_OPERATION, "operation-1" }, { FIELD_REQUEST, "request-2" },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Filter) filter = filter_new();
        filter_add_exact(filter, cases[i].id, cases[i].value);
        assert_scan_is_exact(shared.source, filter);
    }
}

TEST(a_filter_finds_spans_by_the_kind_that_they_are_read_as)
{
    static const enum kind kinds[] = { KIND_ACTION, KIND_SPAN, KIND_SPAN_AGENT, KIND_SPAN_REQUEST };
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
        g_autoptr(Filter) filter = filter_new();
        filter_require(filter, FIELD_KIND, UINT64_C(1) << kinds[i]);
        assert_scan_is_exact(shared.source, filter);
    }
}

TEST(no_action_without_a_principal_lies_in_an_attributed_range)
{
    g_autoptr(GArray) ranges = g_array_new(false, false, sizeof(struct index_range));
    assert_ok(shared.source->unattributed_ranges(shared.source, ranges, &error));
    uint64_t to_scan = 0;
    for (guint i = 0; i < ranges->len; i++)
        to_scan += g_array_index(ranges, struct index_range, i).end -
                   g_array_index(ranges, struct index_range, i).first;
    assert_in_range(to_scan, BLOCK_RECORDS, RECORDS - 3 * BLOCK_RECORDS);

    g_autoptr(Filter) filter = filter_new();
    filter_require(filter, FIELD_KIND, UINT64_C(1) << KIND_ACTION);
    filter_add_absent(filter, FIELD_PRINCIPAL);
    assert_scan_is_exact(shared.source, filter);
}

TEST(a_catalog_that_grew_in_steps_verifies)
{
    struct verification result = { 0 };
    assert_ok(verify_catalog(shared.store, &result, &error));
    assert_false(result.catalog_unchecked);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_filter_finds_what_is_only_attributed),
        cmocka_unit_test(a_filter_finds_spans_by_the_kind_that_they_are_read_as),
        cmocka_unit_test(no_action_without_a_principal_lies_in_an_attributed_range),
        cmocka_unit_test(a_catalog_that_grew_in_steps_verifies),
    };
    return cmocka_run_group_tests(tests, open_log, close_log);
}
