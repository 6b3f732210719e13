#include "event/redact/secrets.h"

#include "base/bytes.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

enum {
    /* A marker is longer than a short secret, so the output can grow. Past this size, which will be
     * truncated anyway, the next secret's marker replaces the whole rest of the string. */
    MARKED_MAX_BYTES = 64 << 10
};

const char *const token_fragments[] = {
    " sk-", " sk_", " rk_", " hf_", " SG.", " eyJ", "hvs.", "pat_", "pat-", "pypi", "npm_",
    "whse", "AKIA", "ASIA", "ghp_", "gho_", "ghu_", "ghs_", "ghr_", "xoxb", "xoxp", "xoxa",
    "xoxr", "xoxs", "xoxe", "xapp", "AIza", "ya29", "GOCS", "_v1_", "k.co", "aalt", NULL,
};

#define WORD_START "(?<![A-Za-z0-9])"
#define NOT_STARS "(?!\\*++(?![^\\s\"'&;,]))" /* a mask, or a filter's wildcard */
#define PAIR_VALUE                                                                \
    "(?:\\\\?\"\\K" NOT_STARS "(?:[^\"\\\\]++|\\\\.?)++|'\\K" NOT_STARS "[^']++|" \
    "\\K" NOT_STARS "[^\\s\"'&;][^\\s\"&;]*+)"

/* The built-in patterns for secrets. What follows \K is the secret; without \K, the whole match is.
 * A pattern runs only on strings in which the prefilter saw its `hints`, so a new token prefix also
 * needs an entry in token_fragments.
 *
 * Every repeat is bounded, or possessive and never rescanned from a later start, so matching takes
 * linear time. Order matters: an earlier pattern's match may enclose a later one's. */
static const struct secret_pattern {
    text_hints hints;
    const char *pattern;
} built_in_patterns[] = {
    /* A PEM private key. */
    { HINT_SEPARATOR, "-----BEGIN [A-Z0-9 ]{0,24}PRIVATE KEY[A-Z ]{0,8}-----"
                      "(?s:.*?)(?:-----END [A-Z0-9 ]{1,48}-----|\\z)" },
    /* Authorization and Cookie headers. */
    { HINT_SEPARATOR,
      "(?i)authorization[\"']?(?: ?= ?|: ?+(?<= |[\"']:)|:(?=bearer |basic ))[\"']?+"
      "((?:bearer|basic|token|negotiate)\\s++)?+\\K" NOT_STARS "[^\\s\"'&;]++"
      "(?(1)|[^\\r\\n\"'&;]*+)" /* after an unknown scheme, the secret is in the rest */ },
    { HINT_SEPARATOR, "(?i)cookie(?:: |:(?=[\\w.-]{1,64}+=)|[\"']: ?+[\"'])\\K[^\\r\\n\"']++" },
    /* A bare credential. An ordinary word after "bearer" or "basic" is prose. */
    { HINT_SEPARATOR, WORD_START "(?i:bearer)\\s++\\K(?![A-Z]?[a-z]{1,15}+\\.?(?![\\w.~+/=-]))"
                                 "[\\w.~+/-]{6,}+=*+" },
    { HINT_SEPARATOR, WORD_START "(?i:basic) ++\\K(?=[a-z0-9+/]{0,8}+[A-Z])(?![A-Z][a-z]++\\b)"
                                 "(?![A-Z]++\\b)[A-Za-z0-9+/]{6,}+=*+" },
    /* NAME=VALUE or NAME: VALUE. A colon alone is not enough, since ARNs and scopes use it. */
    { HINT_SEPARATOR, "(?i)(?:passw(?:or)?d|passphrase|pwd|secret|token|(?:api|access|account|"
                      "private|secret)[_-]?key(?:_base)?"
                      "|" WORD_START "(?:pass|sig|signature))"
                      "(?:=| ++= *+|: ++|\\\\?[\"'] *+[:=] *+)" PAIR_VALUE },
    /* The password of a URL inside another's path. */
    { HINT_URL_SYNTAX, "://[^\\s/:@]*+:\\K[^\\s/@]++(?=@)" },
    /* A JSON Web Token. */
    { HINT_TOKEN, WORD_START "eyJ[\\w-]{4,}+(*SKIP)(?:\\.[\\w-]*+){2}(?:(?:\\.[\\w-]++){2})?" },
    /* API keys with a well-known prefix. */
    { HINT_TOKEN, WORD_START
      "(?:"
      "A[KS]IA[A-Z0-9]{16}(?![A-Za-z0-9])"                               /* AWS */
      "|gh[pousr]_[A-Za-z0-9]{20,}+|github_pat_\\w{22,}+"                /* GitHub */
      "|aalt_[0-9a-f]{32,}+"                                             /* our own */
      "|glpat-[\\w-]{20,}+"                                              /* GitLab */
      "|(?:xox[bparse]|xapp)-[A-Za-z0-9-]{10,}+"                         /* Slack */
      "|hooks\\.slack\\.com/services/\\K\\w{1,16}/\\w{1,16}/\\w{16,}+"   /* Slack webhooks */
      "|AIza[\\w-]{30,}+|ya29\\.[\\w.-]{20,}+|GOCSPX-[\\w-]{20,}+"       /* Google */
      "|[sr]k_(?:live|test)_[A-Za-z0-9]{10,}+|whsec_[A-Za-z0-9+/]{20,}+" /* Stripe */
      "|sk-(?:ant|proj|svcacct|admin)-[\\w-]{16,}+"                      /* Anthropic, OpenAI */
      "|sk-(?:[a-z0-9]{1,8}-){0,2}[A-Za-z0-9]{20}[\\w-]*+" /* their older keys, and others' */
      "|(?:hf|npm|shpat|do[opr]_v1)_[A-Za-z0-9]{30,}+" /* Hugging Face, npm, Shopify, DigitalOcean
                                                        */
      "|pypi-AgE[\\w-]{30,}+|hvs\\.[\\w-]{24,}+"       /* PyPI, Vault */
      "|SG\\.[\\w-]{16,32}\\.[\\w-]{16,}+"             /* SendGrid */
      ")" },
};

struct secrets {
    struct digester *digester;
    pcre2_code *built_in[G_N_ELEMENTS(built_in_patterns)]; /* each compiled when first needed */
    GPtrArray *operator_patterns;
    pcre2_match_data *match;
    GString *marked;
};

static pcre2_code *compile(const char *pattern, uint32_t options, GError **error)
{
    int code = 0;
    PCRE2_SIZE offset = 0;
    pcre2_code *compiled =
        pcre2_compile((PCRE2_SPTR)pattern, PCRE2_ZERO_TERMINATED, options, &code, &offset, NULL);
    if (!compiled) {
        PCRE2_UCHAR cause[128];
        pcre2_get_error_message(code, cause, sizeof cause);
        fail(error, ERROR_INPUT, "%s at offset %zu", (const char *)cause, offset);
        return NULL;
    }
    pcre2_jit_compile(compiled, PCRE2_JIT_COMPLETE); /* without it, matching is only slower */
    return compiled;
}

static void free_pattern(void *pattern)
{
    pcre2_code_free(pattern);
}

struct secrets *secrets_new(struct digester *digester, const char *const *patterns, GError **error)
{
    struct secrets *secrets = g_new0(struct secrets, 1);
    secrets->digester = digester;
    secrets->operator_patterns = g_ptr_array_new_with_free_func(free_pattern);
    secrets->match = pcre2_match_data_create(1, NULL);
    secrets->marked = g_string_new(NULL);
    for (size_t i = 0; patterns && patterns[i]; i++) {
        pcre2_code *pattern = compile(patterns[i], PCRE2_UTF | PCRE2_NEVER_BACKSLASH_C, error);
        if (!pattern) {
            fail_within(error, "secret pattern %zu: ", i + 1);
            secrets_free(secrets);
            return NULL;
        }
        g_ptr_array_add(secrets->operator_patterns, pattern);
    }
    return secrets;
}

void secrets_free(struct secrets *secrets)
{
    for (size_t i = 0; i < G_N_ELEMENTS(built_in_patterns); i++)
        pcre2_code_free(secrets->built_in[i]);
    g_ptr_array_unref(secrets->operator_patterns);
    pcre2_match_data_free(secrets->match);
    g_string_free(secrets->marked, TRUE);
    g_free(secrets);
}

struct found_range {
    size_t start, end;
};

/* Finds the next secret at or after `from`, in a part of the string that holds no marker. */
static bool find_secret(struct secrets *secrets, const pcre2_code *pattern, const char *part,
                        size_t size, size_t from, struct found_range *secret)
{
    if (from == size)
        return false;
    const int result = pcre2_match(pattern, (PCRE2_SPTR)part, size, from,
                                   PCRE2_NOTEMPTY | PCRE2_NO_UTF_CHECK, secrets->match, NULL);
    const PCRE2_SIZE *found = pcre2_get_ovector_pointer(secrets->match);
    /* If matching fails, as at PCRE2's limits, the rest counts as a secret. */
    *secret = result >= 0 ? (struct found_range){ found[0], found[1] }
                          : (struct found_range){ from, size };
    return result != PCRE2_ERROR_NOMATCH;
}

static bool replace_matches(struct secrets *secrets, const pcre2_code *pattern, GString *text)
{
    GString *marked = g_string_truncate(secrets->marked, 0);
    const char *const end = text->str + text->len;
    const char *copied = text->str;
    for (const char *part = text->str; part < end && copied < end;) {
        size_t marker_size = 0;
        const size_t size = (size_t)(marker_find(part, end, &marker_size) - part);
        struct found_range secret = { 0 };
        while (copied < end && find_secret(secrets, pattern, part, size, secret.end, &secret)) {
            const char *start = part + secret.start;
            put_bytes(marked, copied, (size_t)(start - copied));
            copied = marked->len > MARKED_MAX_BYTES ? end : part + secret.end;
            digest_append(secrets->digester, marked, MARKER_REDACTED, start,
                          (size_t)(copied - start));
        }
        part += size + marker_size;
    }
    if (marked->len == 0)
        return false;
    put_bytes(marked, copied, (size_t)(end - copied));
    put_bytes(g_string_truncate(text, 0), marked->str, marked->len);
    return true;
}

bool secrets_replace(struct secrets *secrets, GString *text, text_hints hints)
{
    bool replaced = false;
    for (size_t i = 0; i < G_N_ELEMENTS(built_in_patterns); i++) {
        if (!(hints & built_in_patterns[i].hints))
            continue;
        if (!secrets->built_in[i])
            secrets->built_in[i] = compile(built_in_patterns[i].pattern, 0, NULL);
        g_assert(secrets->built_in[i]);
        replaced |= replace_matches(secrets, secrets->built_in[i], text);
    }
    for (size_t i = 0; i < secrets->operator_patterns->len; i++)
        replaced |= replace_matches(secrets, secrets->operator_patterns->pdata[i], text);
    return replaced;
}

static bool name_contains(const char *name, size_t size, const char *word)
{
    const size_t length = strlen(word);
    for (size_t i = 0; i + length <= size; i++)
        if ((name[i] | 0x20) == word[0] && g_ascii_strncasecmp(name + i, word, length) == 0)
            return true;
    return false;
}

static bool is_token_count(const char *name, size_t name_size, const char *value, size_t value_size)
{
    for (size_t i = 0; i < value_size; i++)
        if (!g_ascii_isdigit(value[i]))
            return false;
    return name_contains(name, name_size, "tokens");
}

bool attr_is_secret(const char *name, size_t name_size, const char *value, size_t value_size)
{
    static const char *const words[] = {
        "cookie",      "authorization", "passw",      "secret",     "token",      "prompt",
        "body",        "api_key",       "api-key",    "apikey",     "passphrase", "pwd",
        "private_key", "private-key",   "privatekey", "access_key", "access-key", "accesskey",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
        if (name_contains(name, name_size, words[i]))
            return !is_token_count(name, name_size, value, value_size);
    return false;
}
