/* An index may hold documents with the classes of the first release, which are not altered. */
#include "exporters/ocsf.h"
#include "exporters/ocsf_compare.h"
#include "tests/support/unit.h"

#define TICKET "{\"activity_id\":3,\"activity_name\":\"Authentication Ticket\",\"type_uid\":300203}"

/* Compares a record with its own document, into which `changes` were merged. */
static enum ocsf_comparison compare(enum kind kind, const char *resource, const char *changes)
{
    struct event event;
    event_init_log(&event, kind);
    event_set_text(&event, FIELD_RESOURCE, resource);
    const struct record_hashes hashes = { .origin = "log" };
    const struct outgoing record = { .stored = &event, .attributed = &event, .hashes = &hashes };
    g_autoptr(GString) text = g_string_new(NULL);
    ocsf_append(text, &record);
    g_autoptr(json_t) document = json_loads(text->str, 0, NULL);
    g_autoptr(json_t) changed = json_loads(changes, 0, NULL);
    assert_int_equal(json_object_update_recursive(document, changed), 0);
    return ocsf_compare(document, &record, g_string_truncate(text, 0));
}

TEST(only_a_credential_may_be_a_ticket)
{
    assert_int_equal(compare(KIND_CREDENTIAL, "api", "{}"), OCSF_SAME);
    assert_int_equal(compare(KIND_CREDENTIAL, "api", TICKET), OCSF_SAME);
    assert_int_equal(compare(KIND_CREDENTIAL, "api", "{\"type_uid\":300203}"), OCSF_ALTERED);
    assert_int_equal(compare(KIND_ACTION, "api", TICKET), OCSF_ALTERED);
}

TEST(a_bucket_may_have_no_type_but_not_another)
{
    assert_int_equal(compare(KIND_ACTION, "s3://a", "{}"), OCSF_SAME);
    assert_int_equal(compare(KIND_ACTION, "s3://a", "{\"databucket\":{\"type_id\":0}}"), OCSF_SAME);
    assert_int_equal(compare(KIND_ACTION, "s3://a", "{\"databucket\":{\"type_id\":3}}"),
                     OCSF_ALTERED);
    assert_int_equal(compare(KIND_ACTION, "redis://a", "{\"database\":{\"type_id\":0}}"),
                     OCSF_ALTERED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_a_credential_may_be_a_ticket),
        cmocka_unit_test(a_bucket_may_have_no_type_but_not_another),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
