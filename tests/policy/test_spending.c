/* What events spend of a budget, what is then decided, and that hindsight never counts more. */
#include "policy/call_decision.h"
#include "query/run_spending.h"
#include "tests/support/unit.h"

static const char template_file[] =
    "{\"name\": \"job\", \"version\": 1, \"grants\": ["
    "{\"id\": \"api\", \"operation\": \"*\", \"resources\": [\"https://*.api/**\"],"
    " \"max_uses\": 3, \"max_records\": 50, \"max_bytes_out\": 100},"
    "{\"id\": \"more\", \"operation\": \"*\", \"resources\": [\"https://more.api/**\"],"
    " \"max_uses\": 1},"
    "{\"id\": \"free\", \"operation\": \"*\", \"resources\": [\"https://free.api/**\"]},"
    "{\"id\": \"ask\", \"operation\": \"*\", \"resources\": [\"https://ask.api/**\"],"
    " \"approval\": \"user\"},"
    "{\"id\": \"once\", \"operation\": \"*\", \"resources\": [\"https://once.example/**\"],"
    " \"approval\": \"user\", \"max_uses\": 1}]}";

struct world {
    struct arena arena;
    struct registry *registry;
    struct task_state task;
    struct spending *spending;
    GPtrArray *records;
};

static struct event *new_event(struct world *world, enum kind kind, enum component component)
{
    struct event *event = arena_new(&world->arena, struct event, 1);
    event_init(event);
    event_set_number(event, FIELD_KIND, kind);
    event_set_number(event, FIELD_COMPONENT, component);
    event_set_text(event, FIELD_TASK, "t");
    return event;
}

static void record(struct world *world, struct event *event)
{
    event_set_number(event, FIELD_INDEX, world->records->len);
    event_set_number(event, FIELD_TIME, world->records->len);
    if (!event_has(event, FIELD_SOURCE))
        event_set_text(event, FIELD_SOURCE, "token");
    g_ptr_array_add(world->records, event);
    spending_add(world->spending, &world->task.ceiling, event);
}

static void world_init(struct world *world)
{
    *world = (struct world){ .registry = registry_new(),
                             .spending = spending_new(),
                             .records = g_ptr_array_new() };
    struct template *template = NULL;
    assert_ok(template = template_parse(template_file, strlen(template_file), NULL, &error));
    registry_insert(world->registry, template, 0);
    struct event *start = new_event(world, KIND_TASK_START, COMPONENT_BROKER);
    event_set_text(start, FIELD_TEMPLATE, "job");
    record(world, start);
    task_state_fold(&world->task, (const struct event *const *)world->records->pdata, 1,
                    world->registry);
    world->task.spending = world->spending;
}

static void world_clear(struct world *world)
{
    task_state_clear(&world->task);
    spending_free(world->spending);
    registry_free(world->registry);
    g_ptr_array_unref(world->records);
    arena_clear(&world->arena);
}

typedef struct world World;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(World, world_clear)

static void set_field(struct world *world, struct event *event, const char *name, const char *value)
{
    enum field_id id = 0;
    if (!field_find(name, strlen(name), &id))
        event_append_attr(event, name, value, &world->arena);
    else if (field_choice_find(id, value, strlen(value)))
        event_set_number(event, id, field_choice_find(id, value, strlen(value)));
    else if (field_is_number(id))
        event_set_number(event, id, g_ascii_strtoll(value, NULL, 10));
    else
        event_set_text(event, id, arena_strdup(&world->arena, value));
}

/* "COMPONENT REQUEST HOST [FIELD=VALUE...]" is a read of https://HOST/. "-" leaves one out. */
static struct event *parse_action(struct world *world, const char *text)
{
    g_auto(GStrv) words = g_strsplit(text, " ", -1);
    struct event *event = new_event(world, KIND_ACTION, COMPONENT_UNKNOWN);
    set_field(world, event, "component", words[0]);
    if (!g_str_equal(words[1], "-"))
        set_field(world, event, "request", words[1]);
    if (!g_str_equal(words[2], "-")) {
        g_autofree char *url = g_strdup_printf("https://%s/", words[2]);
        set_field(world, event, "resource", url);
        set_field(world, event, "operation", "GET");
        set_field(world, event, "effect", "read");
    }
    for (char **word = words + 3; *word; word++) {
        g_auto(GStrv) pair = g_strsplit(*word, "=", 2);
        set_field(world, event, pair[0], pair[1]);
    }
    return event;
}

static void record_all(struct world *world, const char *texts)
{
    g_auto(GStrv) each = g_strsplit(texts, "; ", -1);
    for (char **text = each; *text; text++)
        record(world, parse_action(world, *text));
}

#define ALLOW " decision=allow rule=api"
#define THREE_USES "harness 1 a.api" ALLOW "; harness 2 a.api" ALLOW "; harness 3 a.api" ALLOW

static const struct {
    const char *events;
    struct amounts spent;
} counts[] = {
    { "harness r a.api" ALLOW "; harness r a.api outcome=success", { { 1 } } },
    { "harness r a.api" ALLOW "; harness r a.api" ALLOW, { { 2 } } },
    { "engine r a.api decision=allow; engine r a.api decision=allow", { { 2 } } },
    { "harness r a.api" ALLOW "; harness r a.api source=other" ALLOW, { { 2 } } },
    { "harness r a.api" ALLOW "; harness r a.api source=telemetry outcome=success", { { 1 } } },
    { "network r a.api outcome=success; network r a.api outcome=success", { { 2 } } },
    { "network - a.api outcome=success; engine - a.api" ALLOW, { { 2 } } },
    { "harness r a.api" ALLOW "; engine r a.api" ALLOW "; network r a.api outcome=success",
      { { 1 } } },
    { "network r a.api outcome=success; engine r a.api" ALLOW "; harness r a.api" ALLOW,
      { { 1 } } },
    { "harness r a.api" ALLOW "; engine r b.api" ALLOW, { { 2 } } },
    { "harness r a.api" ALLOW "; engine r a.api effect=delete" ALLOW, { { 2 } } },
    { "harness r a.api" ALLOW "; engine r a.api" ALLOW "; engine r a.api" ALLOW, { { 2 } } },
    { "harness r a.api bytes_out=5" ALLOW "; harness r a.api decision=allow bytes_in=9",
      { { 1, 0, 5 } } },
    { "harness r a.api asked=user rule=api", { { 1 } } },
    { "harness r a.api would_deny=limit rule=api", { { 1 } } },
    { "harness r - operation=GET; harness r a.api" ALLOW, { { 1 } } },
    { "harness r a.api decision=deny; harness r a.api outcome=failure", { { 0 } } },
    { "harness r a.api decision=deny; network r a.api outcome=success", { { 1 } } },
    { "harness r a.api" ALLOW "; network r a.api decision=deny", { { 1 } } },
    { "model r a.api decision=allow; harness s a.api imported=true outcome=success", { { 0 } } },
    { "harness r a.api bytes_out=5" ALLOW "; network r a.api bytes_out=30 records=2; "
      "harness r - outcome=success records=7; network r - bytes_out=20",
      { { 1, 7, 30 } } },
    { "harness r free.api bytes_out=40 rule=free; harness r a.api" ALLOW "; harness r b.api" ALLOW,
      { { 2, 0, 40 } } },
    { "network r free.api outcome=success", { { 0 } } },
    { "network r a.api outcome=success rule=free", { { 1 } } },
    { "network r - effect=connect resource=a.api:443 outcome=success", { { 1 } } },
    { "network r a.api records=9007199254740991; network s a.api records=9007199254740991",
      { { 2, INTEGER_MAX } } },
};

TEST(each_action_spends_once)
{
    for (size_t i = 0; i < G_N_ELEMENTS(counts); i++) {
        g_auto(World) world;
        world_init(&world);
        record_all(&world, counts[i].events);
        const struct amounts spent = spending_of(world.spending, "api");
        if (memcmp(&spent, &counts[i].spent, sizeof spent) != 0)
            fail_msg("%s: %d, %d, %d", counts[i].events, (int)spent.of[0], (int)spent.of[1],
                     (int)spent.of[2]);
    }
}

enum {
    TARGETS_MAX = 4
};

/* Decides a call, and records it as a point would. Gives the reason, "ask", or the last rule. */
static const char *decide(struct world *world, const char *texts)
{
    g_auto(GStrv) each = g_strsplit(texts, "; ", -1);
    const size_t count = g_strv_length(each);
    struct event *events[TARGETS_MAX] = { 0 };
    struct call_target targets[TARGETS_MAX] = { 0 };
    for (size_t i = 0; i < count; i++)
        targets[i].action = events[i] = parse_action(world, each[i]);
    const struct call_decision call =
        policy_decide_call(&world->task, targets, count, "p", true, 0);
    g_ptr_array_unref(call.removes);
    const char *rule = NULL;
    for (size_t i = 0; i < count; i++) {
        rule = targets[i].decision.grant->id;
        event_set_text(events[i], FIELD_RULE, rule);
        event_set_number(events[i], FIELD_DECISION, call.denial ? DECISION_DENY : DECISION_ALLOW);
        event_append_attr(events[i], ASKED_ATTR, call.asks_user ? "user" : NULL, &world->arena);
    }
    assert_true(spending_has_room(world->spending, &world->task.ceiling,
                                  (const struct event *const *)events, count));
    for (size_t i = 0; i < count; i++)
        record(world, events[i]);
    return call.denial      ? field_choice_name(FIELD_REASON, call.denial)
           : call.asks_user ? "ask"
                            : rule;
}

static const struct {
    const char *before, *call, *answer;
} decisions[] = {
    { THREE_USES, "harness 4 a.api", "limit" },
    { THREE_USES, "harness 3 a.api", "limit" },
    { THREE_USES, "engine 3 a.api", "api" },
    { THREE_USES, "engine 3 b.api", "limit" },
    { THREE_USES "; engine 3 a.api" ALLOW, "engine 3 a.api", "limit" },
    { THREE_USES, "engine 4 - effect=connect resource=a.api:443", "limit" },
    { THREE_USES, "harness 4 more.api", "more" },
    { THREE_USES, "harness 4 ask.api", "ask" },
    { "", "harness 1 ask.api", "api" },
    { "", "harness 1 free.api", "free" },
    { "harness 1 more.api decision=allow rule=more", "engine 1 more.api", "more" },
    { "", "harness 1 once.example", "ask" },
    { "harness 1 once.example asked=user rule=once", "harness 2 once.example", "limit" },
    { "harness 1 a.api" ALLOW, "harness - a.api; harness - b.api", "api" },
    { "harness 1 a.api" ALLOW, "harness - a.api; harness - b.api; harness - c.api", "limit" },
    { "", "harness 1 a.api bytes_out=100; harness 1 b.api", "api" },
    { "", "harness 1 a.api bytes_out=101", "limit" },
    { "", "harness 1 free.api bytes_out=101; harness 1 a.api", "limit" },
    { "", "engine 1 a.api records=51", "limit" },
    { "network 1 a.api records=49", "engine 2 a.api", "api" },
    { "network 1 a.api records=50", "engine 2 a.api", "limit" },
    { "harness 1 a.api bytes_out=60" ALLOW, "engine 1 a.api bytes_out=100", "api" },
    { "harness 1 a.api bytes_out=60" ALLOW, "engine 1 a.api bytes_out=101", "limit" },
};

TEST(a_call_needs_room_for_all_that_it_does)
{
    for (size_t i = 0; i < G_N_ELEMENTS(decisions); i++) {
        g_auto(World) world;
        world_init(&world);
        record_all(&world, decisions[i].before);
        const char *answer = decide(&world, decisions[i].call);
        if (!g_str_equal(answer, decisions[i].answer))
            fail_msg("%s, after %s: %s", decisions[i].call, decisions[i].before, answer);
    }
}

TEST(a_call_that_was_decided_on_an_older_state_may_have_no_room)
{
    g_auto(World) world;
    world_init(&world);
    const struct event *late = parse_action(&world, "harness 4 more.api" ALLOW);
    assert_true(spending_has_room(world.spending, &world.task.ceiling, &late, 1));
    record_all(&world, THREE_USES);
    assert_false(spending_has_room(world.spending, &world.task.ceiling, &late, 1));
}

TEST(an_exhausted_task_keeps_only_its_grants_without_a_budget)
{
    g_auto(World) world;
    world_init(&world);
    g_autoptr(Spending) other = spending_new();
    spending_exhaust(other);
    g_autoptr(json_t) sent = spending_to_json(other);
    assert_ok(spending_merge(world.spending, sent, &error));
    assert_string_equal(decide(&world, "harness 1 more.api"), "limit");
    assert_string_equal(decide(&world, "harness 2 free.api"), "free");
}

TEST(another_process_adds_an_outcome_without_spending_again)
{
    g_auto(World) first;
    g_auto(World) second;
    world_init(&first);
    world_init(&second);
    record_all(&first, "harness 1 a.api bytes_out=5" ALLOW "; harness 2 a.api bytes_out=5" ALLOW);
    g_autoptr(json_t) sent = spending_to_json(first.spending);
    assert_ok(spending_merge(second.spending, sent, &error));
    record_all(&second,
               "harness 1 a.api outcome=success; harness 2 a.api decision=allow bytes_in=1");
    assert_string_equal(decide(&second, "harness 2 a.api bytes_out=5"), "api");
    assert_ok(spending_merge(second.spending, sent, &error));
    assert_string_equal(decide(&second, "harness 3 a.api"), "limit");

    g_autoptr(json_t) bad =
        json_pack("{sb s{s[iii] s[i]}}", "exhausted", false, "grants", "more", 1, 0, 0, "api", -1);
    assert_fails(spending_merge(second.spending, bad, &error), "three counts");
    assert_int_equal(spending_of(second.spending, "more").of[MEASURE_USES], 0);
}

static bool passes_in_hindsight(struct world *world)
{
    struct run run = { .records = (const struct event *const *)world->records->pdata,
                       .record_count = world->records->len };
    run.actions = actions_join(run.records, run.record_count, &world->arena, &run.action_count);
    struct run_spending *hindsight = run_spending_new(
        (struct run_spending_options){ &run, &world->task, world->task.ceiling.template,
                                       .follows_rules = true },
        &world->arena);
    for (size_t i = 0; i < run.action_count; i++)
        if (run.actions[i].verdict != VERDICT_DENIED &&
            run_spending_add(hindsight, &world->task.ceiling, &run.actions[i]).standing ==
                BUDGET_PASSED)
            return true;
    return false;
}

#define DECIDED "engine r a.api" ALLOW "; "
#define RAN "engine r a.api outcome=success" ALLOW "; "
#define LAST "engine last a.api" ALLOW

static const struct {
    const char *events;
    bool passes;
} repeats[] = {
    { DECIDED DECIDED LAST, false },
    { DECIDED DECIDED DECIDED LAST, true },
    { DECIDED DECIDED RAN RAN LAST, false },
    { DECIDED DECIDED RAN DECIDED LAST, true },
    { DECIDED DECIDED "harness r a.api" ALLOW "; harness r a.api" ALLOW "; " LAST, false },
    { DECIDED DECIDED DECIDED "harness r a.api" ALLOW "; " LAST, true },
    { "engine r a.api bytes_out=40" ALLOW "; engine r a.api bytes_out=60" ALLOW, false },
    { "engine r a.api bytes_out=41" ALLOW "; engine r a.api bytes_out=60" ALLOW, true },
    { "engine r a.api decision=deny bytes_out=999; " DECIDED LAST, false },
};

TEST(a_repeated_decision_spends_again_also_in_hindsight)
{
    for (size_t i = 0; i < G_N_ELEMENTS(repeats); i++) {
        g_auto(World) world;
        world_init(&world);
        record_all(&world, repeats[i].events);
        if (passes_in_hindsight(&world) != repeats[i].passes)
            fail_msg("%s", repeats[i].events);
    }
}

TEST(a_resent_decision_is_one_use_in_hindsight)
{
    g_auto(World) world;
    world_init(&world);
    record_all(&world, DECIDED DECIDED DECIDED LAST);
    event_set_number(world.records->pdata[2], FIELD_TIME, event_time(world.records->pdata[1]));
    assert_false(passes_in_hindsight(&world));
}

static const char *random_word(GRand *random, const char *const *words)
{
    return words[g_rand_int_range(random, 0, (int)g_strv_length((char **)words))];
}

#define ONE_OF(random, ...) random_word(random, (const char *const[]){ __VA_ARGS__, NULL })
#define ONE_HOST(random) ONE_OF(random, "a.api", "b.api", "more.api", "free.api", "ask.api")

/* A decision of either point. Some of a harness's have two targets, and some an outcome. */
static void make_random_call(struct world *world, GRand *random, bool is_endpoint)
{
    const char *request = ONE_OF(random, "1", "2", "3", "4");
    const char *point = ONE_OF(random, "harness", "engine");
    const bool is_harness = g_str_equal(point, "harness");
    const char *host = ONE_HOST(random);
    const int bytes = g_rand_int_range(random, 0, 60);
    const guint params = world->records->len;
    g_autoptr(GString) call = g_string_new(NULL);
    g_string_printf(call, "%s %s %s bytes_out=%d params=%u", point, request, host, bytes, params);
    if (!is_harness && is_endpoint)
        g_string_append(call, " " AUTHZEN_ATTR "=yes");
    if (is_harness && g_rand_boolean(random))
        g_string_append_printf(call, "; harness %s %s params=%u", request, ONE_HOST(random),
                               params);
    if (g_str_equal(decide(world, call->str), "limit") || !is_harness || g_rand_boolean(random))
        return;
    g_string_printf(call, "harness %s %s outcome=success bytes_in=1 params=%u", request, host,
                    params);
    record_all(world, call->str);
}

TEST(what_is_allowed_stays_within_the_budgets_also_in_hindsight)
{
    for (guint32 seed = 0; seed < 2000; seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        g_auto(World) world;
        world_init(&world);
        for (int i = 0; i < 12; i++)
            make_random_call(&world, random, seed % 2);
        assert_in_range(spending_of(world.spending, "api").of[MEASURE_USES], 0, 3);
        assert_in_range(spending_of(world.spending, "more").of[MEASURE_USES], 0, 1);
        if (passes_in_hindsight(&world))
            fail_msg("seed %u", seed);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_action_spends_once),
        cmocka_unit_test(a_call_needs_room_for_all_that_it_does),
        cmocka_unit_test(a_call_that_was_decided_on_an_older_state_may_have_no_room),
        cmocka_unit_test(an_exhausted_task_keeps_only_its_grants_without_a_budget),
        cmocka_unit_test(another_process_adds_an_outcome_without_spending_again),
        cmocka_unit_test(a_repeated_decision_spends_again_also_in_hindsight),
        cmocka_unit_test(a_resent_decision_is_one_use_in_hindsight),
        cmocka_unit_test(what_is_allowed_stays_within_the_budgets_also_in_hindsight),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
