/* Which approvals a harness and the engine may still use. */
#include "policy/approval.h"
#include "tests/support/unit.h"

enum {
    MINUTE = 60 * G_USEC_PER_SEC
};

/* A step is a letter, a digit for its minute, and the call's `params`. All are of one request.
 *
 *     A R   an approval and a refusal from `allow` and `refuse`
 *     a r   the same from another program
 *     h e n a use by a harness, the engine or the network */
static struct event *record_of(const char *step, struct arena *arena)
{
    const char *users = "hen";
    static const enum component components[] = { COMPONENT_HARNESS, COMPONENT_ENGINE,
                                                 COMPONENT_NETWORK };
    const char *user = strchr(users, step[0]);
    struct event record;
    event_init(&record);
    event_set_number(&record, FIELD_KIND, user ? KIND_ACTION : KIND_APPROVAL);
    event_set_number(&record, FIELD_COMPONENT, user ? components[user - users] : COMPONENT_BROKER);
    event_set_number(&record, FIELD_DECISION,
                     g_ascii_tolower(step[0]) == 'r' ? DECISION_DENY : DECISION_ALLOW);
    event_set_number(&record, FIELD_TIME, (int64_t)(step[1] - '0') * MINUTE);
    event_set_text(&record, FIELD_REQUEST, "r");
    event_set_text(&record, FIELD_PARAMS, step + 2);
    event_append_attr(&record, ANSWERS_ATTR, g_ascii_isupper(step[0]) ? "0" : NULL, arena);
    return event_copy(&record, arena);
}

TEST(each_component_spends_an_approval_once)
{
    static const struct {
        const char *history;
        bool for_harness, for_engine;
    } cases[] = {
        { "A1p", true, true },
        { "A1p h2p", false, true },
        { "A1p e2p", true, false },
        { "A1p n2p", true, true },
        { "a1p a2p h3p e4p", false, false },
        { "A1p h2p A3p", true, true },
        { "A1p h9p A3p", true, true }, /* the harness's clock is ahead */
        { "a1p h2p a3p", true, true },
        { "a1p h3p a2p", false, true }, /* the second was slow to arrive */
        { "a5p h2p a5p", false, true }, /* the same one was sent again */
        { "A1p R2p", false, false },
        { "A1p R2p A3p", true, true },
        { "A1p h2q R3q A4q", true, true },
        { "a1p h2q", false, true },
        { "a1p a2q", false, false },
        { "A1p r2", false, false },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_auto(Arena) arena = { 0 };
        g_auto(GStrv) steps = g_strsplit(cases[i].history, " ", -1);
        struct approvals approvals = { 0 };
        for (char **step = steps; *step; step++) {
            struct event *record = record_of(*step, &arena);
            event_set_number(record, FIELD_INDEX, step - steps);
            (event_kind(record) == KIND_ACTION ? approvals_note_action
                                               : approvals_add_answer)(&approvals, record);
        }
        approvals_sort(&approvals);
        const bool for_harness = approvals_find_unspent(&approvals, COMPONENT_HARNESS, "p", 0);
        const bool for_engine = approvals_find_unspent(&approvals, COMPONENT_ENGINE, "p", 0);
        approvals_clear(&approvals);
        if (for_harness != cases[i].for_harness || for_engine != cases[i].for_engine)
            fail_msg("%s: harness %d, engine %d", cases[i].history, for_harness, for_engine);
    }
}

TEST(an_approval_lasts_as_long_on_a_wrong_clock)
{
    static const int64_t offsets[] = { -86400, 0, 86400 };
    for (size_t i = 0; i < G_N_ELEMENTS(offsets); i++) {
        g_auto(Arena) arena = { 0 };
        g_autofree char *text = g_strdup_printf("%" G_GINT64_FORMAT, offsets[i]);
        struct event *approval = record_of("A0p", &arena);
        event_set_number(approval, FIELD_EXPIRES, MINUTE);
        event_append_attr(approval, HARNESS_CLOCK_ATTR, text, &arena);
        struct approvals approvals = { 0 };
        approvals_add_answer(&approvals, approval);
        const int64_t expiry = MINUTE + offsets[i] * G_USEC_PER_SEC;
        assert_non_null(approvals_find_unspent(&approvals, COMPONENT_HARNESS, "p", expiry));
        assert_null(approvals_find_unspent(&approvals, COMPONENT_HARNESS, "p", expiry + 1));
        assert_non_null(approvals_find_unspent(&approvals, COMPONENT_ENGINE, "p", MINUTE));
        assert_null(approvals_find_unspent(&approvals, COMPONENT_ENGINE, "p", MINUTE + 1));
        approvals_clear(&approvals);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_component_spends_an_approval_once),
        cmocka_unit_test(an_approval_lasts_as_long_on_a_wrong_clock),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
