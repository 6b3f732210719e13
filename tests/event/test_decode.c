/* Tests decoding events from JSON, with jansson as the reference. */
#include "event/canonical.h"
#include "event/decode.h"
#include "tests/support/jansson_event.h"
#include "tests/support/unit.h"

#define HEAD "{\"time\":0,\"kind\":\"action\",\"component\":\"model\","

static const struct digest_key key = { { 1 } };
static struct redactor *redactor;
static struct decoder *decoder;
static struct event event;

static bool decode(const char *json, GError **error)
{
    return decoder_decode(decoder, json, strlen(json), &event, error);
}

static char *canonical(const struct event *record)
{
    GString *out = g_string_new(NULL);
    canonical_append(out, record);
    return g_string_free(out, FALSE);
}

/* Also checks that the canonical form decodes to itself. */
static void expect_member(const char *json, const char *member)
{
    assert_ok(decode(json, &error));
    g_autofree char *once = canonical(&event);
    if (!strstr(once, member))
        fail_msg("%s lacks %s", once, member);
    assert_ok(decode(once, &error));
    g_autofree char *twice = canonical(&event);
    assert_string_equal(once, twice);
}

TEST(accepts_every_form_of_a_value)
{
    static const char *const cases[][2] = {
        { HEAD "\"effect\":\" READ \"}", "\"effect\":\"read\"" },
        { HEAD "\"seq\":\"9007199254740991\"}", "\"seq\":9007199254740991" },
        { HEAD "\"seq\":2.0e1}", "\"seq\":20" },
        { HEAD "\"grants\":\"a\"}", "\"grants\":[\"a\"]" },
        { HEAD "\"grants\":[]}", "\"grants\":[]" },
        { HEAD "\"task\":\"\",\"seq\":null,\"payload\":null}", "\"action\",\"time\"" },
        { HEAD "\"t\\u0061sk\":\"a\\u0000\xff\\ud800\\ud83d\\ude00\\u001f\\/\"}",
          "\"task\":\"a\uFFFD\uFFFD\uFFFD😀\\u001f/\"" },
        { HEAD "\"attrs\":{\"\uFB33\":1.50,\"😀\":true,\"b\":null,\"max_tokens\":9}}",
          "{\"max_tokens\":\"9\",\"😀\":\"true\",\"\uFB33\":\"1.50\"}" },
        { HEAD "\"attrs\":{\"Set-Cookie\":\"a\"}}", "\"Set-Cookie\":\"[redacted:" },
        { HEAD "\"x\":[1e999,\"\\q\"],\"index\":1,\"pwd=a\":0,\"redacted\":\"z\"}",
          "\"redacted\":[\"z\",\"index\",\"pwd=[redacted:" },
        { HEAD "\"payload_hmac\":\"h\",\"payload_bytes\":3}", "3,\"payload_hmac\":\"h\"" },
        { HEAD "\"payload\": {\"a\":NaN,\"a\":\"\\q}\\\"\xff\t\"} }", "\"payload_bytes\":23" },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        expect_member(cases[i][0], cases[i][1]);
}

TEST(names_the_cause_of_a_refusal)
{
    static const char *const cases[][2] = {
        { "[]", "not a JSON object" },
        { "{\"time\":0,\"kind\":\"gap\"}", "\"component\" is missing" },
        { "{\"kind\":\"log.reject\"}", "reserved" },
        { "{\"component\":\"LOG\"}", "reserved" },
        { HEAD "}", "not valid JSON" },
        { HEAD "\"seq\":01}", "not valid JSON" },
        { HEAD "\"seq\":1} x", "not valid JSON" },
        { HEAD "\"task\":null,\"task\":\"a\"}", "repeated" },
        { HEAD "\"x\":1,\"\\u0078\":1}", "repeated" },
        { HEAD "\"payload\":1,\"payload\":1}", "repeated" },
        { HEAD "\"attrs\":{\"a\":1,\"a\":null}}", "repeated" },
        { HEAD "\"task\":7}", "\"task\" must be a text" },
        { HEAD "\"seq\":9007199254740992}", "integer" },
        { HEAD "\"seq\":1.5}", "integer" },
        { HEAD "\"effect\":\"eat\"}", "read, create" },
        { "{\"time\":1,\"kind\":\"evidence\",\"component\":\"harness\",\"state\":\"fetched\","
          "\"expires\":1}",
          "must be after" },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_fails(decode(cases[i][0], &error), cases[i][1]);
}

TEST(digests_the_bytes_of_a_payload_of_any_depth)
{
    g_autofree char *opening = g_strnfill(100000, '[');
    g_autofree char *closing = g_strnfill(100000, ']');
    g_autofree char *payload = g_strconcat(opening, " ", closing, NULL);
    g_autofree char *json = g_strconcat(HEAD "\"payload\": ", payload, " }", NULL);
    g_autofree char *hmac =
        g_compute_hmac_for_string(G_CHECKSUM_SHA256, key.bytes, sizeof key.bytes, payload, -1);
    expect_member(json, hmac);
}

TEST(limits_the_size_with_and_without_payload)
{
    g_autofree char *filler = g_strnfill(EVENT_MAX_BYTES, 'a');
    g_autofree char *payload = g_strconcat(HEAD "\"payload\":\"", filler, "\",\"seq\":1}", NULL);
    g_autofree char *text = g_strconcat(HEAD "\"task\":\"", filler, "\"}", NULL);
    expect_member(payload, "\"seq\":1");
    assert_fails(decode(text, &error), "16 MiB");
    memcpy(text + EVENT_MAX_BYTES - 2, "\"}", sizeof "\"}");
    expect_member(text, "a[cut:");
    g_autofree char *huge = g_malloc0(EVENT_WITH_PAYLOAD_MAX_BYTES + 1);
    assert_fails(decoder_decode(decoder, huge, EVENT_WITH_PAYLOAD_MAX_BYTES + 1, &event, &error),
                 "64 MiB");
}

static size_t count_items(enum field_id id)
{
    size_t count = 0;
    FOR_EACH_ITEM(item, &event, id)
        count++;
    return count;
}

TEST(truncates_lists_and_attrs_but_not_grants)
{
    g_autoptr(GString) list = g_string_new("\"a\"");
    g_autoptr(GString) attrs = g_string_new("\"a\":1");
    for (int i = 0; i < LIST_MAX_ENTRIES; i++) {
        g_string_append_printf(list, ",\"%d\"", i);
        g_string_append_printf(attrs, ",\"k%d\":1", i);
    }
    g_autofree char *json =
        g_strdup_printf(HEAD "\"grants\":[%s],\"delegation\":[%s],\"attrs\":{%s}}", list->str,
                        list->str, attrs->str);
    expect_member(json, "\"61\",\"[cut:");
    assert_int_equal(count_items(FIELD_GRANTS), LIST_MAX_ENTRIES + 1);
    assert_int_equal(count_items(FIELD_DELEGATION), LIST_MAX_ENTRIES);
    assert_int_equal(count_items(FIELD_ATTRS), 2 * LIST_MAX_ENTRIES);
    assert_true(text_has_marker(event_attr(&event, "[cut]")));
}

/* The reference: jansson parses, and the same event builder builds the event. */
static char *decode_by_jansson(struct event_builder *builder, json_t *object)
{
    const char *name = NULL;
    json_t *value = NULL;
    struct event built;
    event_builder_begin(builder);
    json_object_foreach(object, name, value) {
        enum field_id id = FIELD_TIME;
        if (!field_find(name, strlen(name), &id) || fields[id].log_only)
            event_builder_add_unknown_key(builder, name, strlen(name));
        else if (!event_builder_set_json(builder, id, value, NULL))
            return NULL;
    }
    return event_builder_finish(builder, &built, NULL) ? canonical(&built) : NULL;
}

static GString *random_event(GRand *random)
{
    static const char *const values[] = {
        "null",
        "\"\"",
        "0",
        "-1",
        "17",
        "1.5",
        "true",
        "\"Allow\"",
        "\"12\"",
        "[]",
        "{}",
        "[1]",
        "[\"a\" , null,\"b\"]",
        "{\"b\":2, \"a\":\"x\\ty\",\"token\":false}",
        "\"a longer text, é\"",
        "\"\\ud83d\\ude00\\u0000\\\"\\\\\\b\\u007f\\u0001\"",
        "\"HTTP://H:80/?a=b\"",
        "\"pwd=x\"",
    };
    static const char punctuation[] = "\"\\,:{}[] \t-un";
    GString *json = g_string_new(HEAD);
    for (int left = g_rand_int_range(random, 1, 4); left > 0; left--)
        g_string_append_printf(json, "\"%s\" :%s%c", fields[g_rand_int(random) % FIELD_INDEX].name,
                               values[g_rand_int(random) % G_N_ELEMENTS(values)],
                               left > 1 ? ',' : '}');
    if (g_rand_boolean(random))
        json->str[g_rand_int(random) % json->len] =
            punctuation[g_rand_int(random) % strlen(punctuation)];
    return json;
}

/* What jansson refuses and an event may hold: bad Unicode, and anything under an unknown key. */
static bool explains_leniency(const GString *json)
{
    return !g_utf8_validate(json->str, -1, NULL) || event_has(&event, FIELD_REDACTED) ||
           strstr(json->str, "\\ud");
}

TEST(agrees_with_jansson)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    g_autoptr(EventBuilder) builder = event_builder_new(redactor);
    int accepted = 0;
    for (int i = 0; i < 40000; i++) {
        g_autoptr(GString) json = random_event(random);
        g_autoptr(json_t) object =
            json_loads(json->str, JSON_REJECT_DUPLICATES | JSON_ALLOW_NUL, NULL);
        g_autofree char *expected = object ? decode_by_jansson(builder, object) : NULL;
        g_autofree char *actual = decode(json->str, NULL) ? canonical(&event) : NULL;
        if (g_strcmp0(expected, actual) != 0 && (object || !explains_leniency(json)))
            fail_msg("the two differ on %s", json->str);
        if (!actual)
            continue;
        accepted++;
        expect_member(json->str, actual);

        /* jansson writes RFC 8785 too, but for its key order past U+FFFF and upper-case escapes. */
        g_autoptr(json_t) parsed = json_loads(actual, 0, NULL);
        g_autofree char *dumped = json_dumps(parsed, JSON_COMPACT | JSON_SORT_KEYS);
        assert_int_equal(g_ascii_strcasecmp(dumped, actual), 0);
        FOR_EACH_FIELD(id, event.present) {
            g_autoptr(json_t) value = value_to_json(id, event.values[id]);
            assert_true(json_equal(value, json_object_get(parsed, fields[id].name)));
        }
    }
    assert_in_range(accepted, 3000, 37000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(accepts_every_form_of_a_value),
        cmocka_unit_test(names_the_cause_of_a_refusal),
        cmocka_unit_test(digests_the_bytes_of_a_payload_of_any_depth),
        cmocka_unit_test(limits_the_size_with_and_without_payload),
        cmocka_unit_test(truncates_lists_and_attrs_but_not_grants),
        cmocka_unit_test(agrees_with_jansson),
    };
    redactor = redactor_new(&key, NULL, NULL);
    decoder = decoder_new(redactor);
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    decoder_free(decoder);
    redactor_free(redactor);
    return failures;
}
