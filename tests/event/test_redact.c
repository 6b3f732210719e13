/* Tests URL normalisation, the patterns for secrets, and truncation. */
#include "event/redact/redact.h"
#include "event/url.h"
#include "tests/support/redaction.h"
#include "tests/support/unit.h"

/* Keys are put together here, so that no scanner takes this file for a leak. */
#define FILLER "Ab3dEf6hIj9kLm2nOp5qRs8tUv1wXy4zAb3dEf"

static struct redactor *new_redactor(const char *pattern)
{
    const char *const patterns[] = { pattern, NULL };
    return redactor_new(&(struct digest_key){ { 1 } }, patterns, NULL);
}

TEST(normalises_resources_and_patterns_alike)
{
    static const char *const cases[][2] = {
        { "HTTPS://u:p@Bücher.example:443/a/../%7Eb?q=1&x#top",
          "https://xn--bcher-kva.example/~b?q=" },
        { "http://h:80", "http://h" },
        { "https://https://h/a", "https://https://h/a" },
        { "http://h:/a", "http://h/a" },
        { "http://h:0443/a%2fb/%43/.", "http://h:443/a%2Fb/C/" },
        { "https://[::1]:443/../..", "https://[::1]/" },
        { "https://h/a b?token=a b&flag", "https://h/a b?token=" },
        { "https://h/?flag", "https://h/" },
        { "postgres://app:p@ss@DB:5432/x", "postgres://db:5432/x" },
        { "postgres://app:Xy7/z@db/x", "postgres://db/x" },
        { "postgres://app:hunter2#9@db/x", "postgres://db/x" },
        { "https://h:8443/@scope/name", "https://h:8443/@scope/name" },
        { "https://evil.example\\:pw@api.example/x", "https://[ambiguous]" },
        { "file:///etc/./a/../passwd", "file:///etc/passwd" },
        { "https://*.Bücher.example:*/**", "https://*.xn--bcher-kva.example:*/**" },
        { "Bücher.Example:443", "xn--bcher-kva.example:443" },
        { "ABFSS://Pay%72oll@Acct.example/q1#2", "abfss://Payroll@acct.example/q1#2" },
        { "wasbs://$web@acct.example/a?sv=1#x&y=2", "wasbs://$web@acct.example/a?sv=" },
        { "abfss://user:pw@acct.example/a", "abfss://acct.example/a" },
        { "abfss://user:p@ss@acct.example/a", "abfss://acct.example/a" },
        { "abfss://user:p/w@ss@acct.example/a", "abfss://acct.example/a" },
        { "abfss://user%3Apw@acct.example/a", "abfss://acct.example/a" },
        { "s3://login@bucket/a/./.#b%7e#c?v=1", "s3://bucket/a/.#b~#c?v=" },
        { "s3://key:se#cret@bucket/a#1", "s3://bucket/a#1" },
        { "s3://one#@other/a", "s3://one" },
        { "copy gs://b/a#1 to https://c@h/a#1", "copy gs://b/a#1 to https://h/a" },
        { "Invoice:17", "Invoice:17" },
        { "get \"HTTP://u:p@h/?a=1\" and http://h#x now", "get \"http://h/?a=\" and http://h now" },
    };
    g_autoptr(Redactor) redactor = new_redactor(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *normal = url_normalise(cases[i][0]);
        assert_string_equal(normal, cases[i][1]);
        expect_clean(redactor, FIELD_RESOURCE, cases[i][0], cases[i][1]);
    }
}

TEST(finds_keys_by_their_prefix)
{
    static const char *const prefixes[] = {
        "ghp_",          "gho_",   "ghu_",    "ghs_",     "ghr_",     "github_pat_",
        "glpat-",        "xoxb-",  "xoxp-",   "xoxa-",    "xoxr-",    "xoxs-",
        "xoxe-",         "xapp-",  "AIza",    "ya29.",    "sk_live_", "rk_test_",
        "whsec_",        "sk-",    "sk-ant-", "sk-proj-", "GOCSPX-",  "hf_",
        "npm_",          "shpat_", "dop_v1_", "hvs.",     "pypi-AgE", "SG.0123456789abcdef.",
        "eyJhbGci.e30.",
    };
    g_autoptr(Redactor) redactor = new_redactor(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++) {
        g_autofree char *text = g_strconcat("a/", prefixes[i], FILLER ":b", NULL);
        expect_clean(redactor, FIELD_RULE, text, "a/#:b");
        expect_clean(redactor, FIELD_RULE, text + 2, "#:b");
    }
    expect_clean(redactor, FIELD_RULE,
                 "AKIA"
                 "IOSFODNN7EXAMPLE",
                 "#");
}

TEST(finds_secrets_by_their_context)
{
    static const char *const cases[][2] = {
        { "Authorization: ApiKey abc123456", "Authorization: #" },
        { "{\"cookie\":\"sid=abc\"}", "{\"cookie\":\"#\"}" },
        { "Cookie:sid=abc", "Cookie:#" },
        { "SECRET_KEY_BASE=abc", "SECRET_KEY_BASE=#" },
        { "Bearer abc123.def x", "Bearer # x" },
        { "basic dXNlcjpwYXNz", "basic #" },
        { "Authorization: Bearer word", "Authorization: Bearer #" },
        { "Cookie: a=1; b=2", "Cookie: #" },
        { "host=db;DB_PASSWORD=hunter2;x=1", "host=db;DB_PASSWORD=#;x=1" },
        { "{\"api_key\": \"two \\\" words\"}", "{\"api_key\": \"#\"}" },
        { "password = 'a b' c", "password = '#' c" },
        { "a -----BEGIN RSA PRIVATE KEY-----\nMII\n-----END RSA PRIVATE KEY----- b", "a # b" },
        { "-----BEGIN PRIVATE KEY-----\nMII", "#" },
        { "https://proxy/https://u:pw@h/", "https://proxy/https://u:#@h/" },
        { "https://hooks.slack.com/services/T0/B0/" FILLER, "https://hooks.slack.com/services/#" },
        { "see ACME-1234.", "see #." },
    };
    g_autoptr(Redactor) redactor = new_redactor("ACME-\\d+");
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        expect_clean(redactor, FIELD_RULE, cases[i][0], cases[i][1]);
    assert_fails(redactor_new(&(struct digest_key){ 0 }, (const char *[]){ "(", NULL }, &error),
                 "secret pattern 1");
}

TEST(leaves_ordinary_strings_alone)
{
    static const char *const texts[] = {
        "task-0123456789abcdef0123456789abcdef",
        "arn:aws:secretsmanager:eu-west-1:1:secret:prod/db",
        "token:read authorization:write",
        "/etc/passwd",
        "max_tokens=100 bypass=1",
        "the bearer instrument, a Basic Subscription, basic reports/2026",
        "sk-learn-pipeline-configuration",
        "password=*",
        "alice@example.com",
    };
    g_autoptr(Redactor) redactor = new_redactor(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        expect_clean(redactor, FIELD_RESOURCE, texts[i], texts[i]);
}

TEST(truncates_between_characters_and_keeps_long_strings_distinct)
{
    g_autoptr(Redactor) redactor = new_redactor(NULL);
    g_autoptr(GString) text = g_string_new(NULL);
    while (text->len < TEXT_MAX_BYTES)
        g_string_append(text, "😀");
    expect_clean(redactor, FIELD_RULE, text->str, text->str);
    g_autofree char *one = redactor_clean(redactor, FIELD_RULE, g_string_append(text, "a")->str);
    g_autofree char *two = redactor_clean(redactor, FIELD_RULE, g_string_append(text, "a")->str);
    assert_in_range(strlen(one), TEXT_MAX_BYTES - 3, TEXT_MAX_BYTES);
    assert_true(g_utf8_validate(one, -1, NULL) && text_has_marker(one));
    assert_string_not_equal(one, two);
}

TEST(redacting_twice_changes_nothing)
{
    static const char *const pieces[] = {
        "https://",
        "H",
        ":",
        "443",
        "/",
        "..",
        ".",
        "%",
        "%2e",
        "%34",
        "1",
        "?",
        "&",
        "=",
        "#",
        "@",
        " ",
        "\"",
        "'",
        "password",
        "Bearer ",
        "sk-",
        FILLER,
        "eyJhbGci",
        "é",
        "\xff",
        "[",
        "]",
        "*",
        "\\",
        "[cut:01234567:0123456789abcdef]",
        "。",
    };
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    g_autoptr(Redactor) plain = new_redactor(NULL);
    g_autoptr(Redactor) greedy = new_redactor("[0-9a-f]{4}|^H");
    for (int i = 0; i < 20000; i++) {
        struct redactor *redactor = i % 3 ? plain : greedy;
        const enum field_id id = i % 2 ? FIELD_RESOURCE : FIELD_RULE;
        g_autoptr(GString) text = g_string_new(g_rand_boolean(random) ? "http://" : "");
        for (int left = g_rand_int_range(random, 1, i % 49 ? 14 : 1500); left > 0; left--)
            g_string_append(text, pieces[g_rand_int(random) % G_N_ELEMENTS(pieces)]);
        g_autofree char *once = redactor_clean(redactor, id, text->str);
        g_autofree char *twice = redactor_clean(redactor, id, once);
        assert_string_equal(once, twice);
        assert_true(strlen(once) <= TEXT_MAX_BYTES && g_utf8_validate(once, -1, NULL));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(normalises_resources_and_patterns_alike),
        cmocka_unit_test(finds_keys_by_their_prefix),
        cmocka_unit_test(finds_secrets_by_their_context),
        cmocka_unit_test(leaves_ordinary_strings_alone),
        cmocka_unit_test(truncates_between_characters_and_keeps_long_strings_distinct),
        cmocka_unit_test(redacting_twice_changes_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
