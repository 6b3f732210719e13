#include "event/redact/secret_names.h"

#include "event/redact/secret_scan.h"

enum {
    NAME_MAX_LETTERS = 63, /* of a longer name, the last ones count */
    COUNT_MAX_DIGITS = 9,
    PASSWORD_MIN_BYTES = 6,
    RUN_MIN_BYTES = 12,
    RUN_SURE_BYTES = 24,
    UUID_BYTES = 36,
};

/* The longest of these that ends a name decides. A plural counts too. */
static const struct ending {
    const char *letters;
    enum secrecy secrecy;
    bool is_own_word; /* "pass" does not end "bypass" */
} endings[] = {
    { "authorization", SECRET_HEADER, false },
    { "cookie", SECRET_HEADER, false },

    { "password", SECRET_PASSWORD, false },
    { "passwd", SECRET_PASSWORD, false },
    { "passphrase", SECRET_PASSWORD, false },
    { "passcode", SECRET_PASSWORD, false },
    { "pwd", SECRET_PASSWORD, false },
    { "pass", SECRET_PASSWORD, true },
    { "pw", SECRET_PASSWORD, true },
    { "psk", SECRET_PASSWORD, true },
    { "dbpass", SECRET_PASSWORD, false },
    { "pgpass", SECRET_PASSWORD, false },
    { "sshpass", SECRET_PASSWORD, false },
    { "keypass", SECRET_PASSWORD, false },
    { "storepass", SECRET_PASSWORD, false },
    { "userpass", SECRET_PASSWORD, false },
    { "rootpass", SECRET_PASSWORD, false },
    { "adminpass", SECRET_PASSWORD, false },
    { "requirepass", SECRET_PASSWORD, false },
    { "masterauth", SECRET_PASSWORD, false },
    { "rediscliauth", SECRET_PASSWORD, false },
    { "rootpw", SECRET_PASSWORD, false },
    { "bindpw", SECRET_PASSWORD, false },
    { "mnemonic", SECRET_PASSWORD, false },

    { "secret", SECRET_UNLESS_SWITCH, false },
    { "secretstring", SECRET_UNLESS_SWITCH, false },
    { "token", SECRET_UNLESS_SWITCH, false },
    { "signature", SECRET_UNLESS_SWITCH, true },
    { "sig", SECRET_UNLESS_SWITCH, true },
    { "apikey", SECRET_UNLESS_SWITCH, false },
    { "accesskey", SECRET_UNLESS_SWITCH, false },
    { "accountkey", SECRET_UNLESS_SWITCH, false },
    { "privatekey", SECRET_UNLESS_SWITCH, false },
    { "secretkey", SECRET_UNLESS_SWITCH, false },
    { "secretkeybase", SECRET_UNLESS_SWITCH, false },
    { "sessid", SECRET_UNLESS_SWITCH, false },
    { "jsessionid", SECRET_UNLESS_SWITCH, false },

    { "auth", SECRET_UNLESS_WORD, true },
    { "oauth", SECRET_UNLESS_WORD, true },
    { "basicauth", SECRET_UNLESS_WORD, false },
    { "authentication", SECRET_UNLESS_WORD, false },
    { "authcode", SECRET_UNLESS_WORD, false },
    { "authorizationcode", SECRET_UNLESS_WORD, false },
    { "codeverifier", SECRET_UNLESS_WORD, false },
    { "assertion", SECRET_IF_GENERATED, false },
    { "samlresponse", SECRET_UNLESS_WORD, false },
    { "bearer", SECRET_UNLESS_WORD, false },
    { "jwt", SECRET_UNLESS_WORD, true },
    { "otp", SECRET_UNLESS_WORD, true },
    { "totp", SECRET_UNLESS_WORD, true },
    { "csrf", SECRET_UNLESS_WORD, false },
    { "xsrf", SECRET_UNLESS_WORD, false },
    { "sessionid", SECRET_UNLESS_WORD, false },
    { "credential", SECRET_UNLESS_WORD, false },
    { "cred", SECRET_UNLESS_WORD, true },
    { "appkey", SECRET_UNLESS_WORD, false },
    { "authkey", SECRET_UNLESS_WORD, false },
    { "clientkey", SECRET_UNLESS_WORD, false },
    { "cryptkey", SECRET_UNLESS_WORD, false },
    { "cryptionkey", SECRET_UNLESS_WORD, false },
    { "hmackey", SECRET_UNLESS_WORD, false },
    { "licensekey", SECRET_UNLESS_WORD, false },
    { "masterkey", SECRET_UNLESS_WORD, false },
    { "privkey", SECRET_UNLESS_WORD, false },
    { "sessionkey", SECRET_UNLESS_WORD, false },
    { "sharedkey", SECRET_UNLESS_WORD, false },
    { "signingkey", SECRET_UNLESS_WORD, false },
    { "subscriptionkey", SECRET_UNLESS_WORD, false },
    { "keydata", SECRET_UNLESS_WORD, false },

    { "key", SECRET_IF_GENERATED, true },
    { "secretid", SECRET_IF_GENERATED, false },
    { "session", SECRET_IF_GENERATED, false },
    { "sid", SECRET_IF_GENERATED, true },
    { "pat", SECRET_IF_GENERATED, true },
    { "salt", SECRET_IF_GENERATED, true },
    { "pepper", SECRET_IF_GENERATED, true },

    { "publickey", SECRET_NEVER, false },
    { "pubkey", SECRET_NEVER, false },
    { "hostkey", SECRET_NEVER, false },
    { "primarykey", SECRET_NEVER, false },
    { "foreignkey", SECRET_NEVER, false },
    { "partitionkey", SECRET_NEVER, false },
    { "sortkey", SECRET_NEVER, false },
    { "rowkey", SECRET_NEVER, false },
    { "cachekey", SECRET_NEVER, false },
    { "objectkey", SECRET_NEVER, false },
    { "dedupkey", SECRET_NEVER, false },
    { "idempotencykey", SECRET_NEVER, false },
    { "recvkey", SECRET_NEVER, false },
    { "askpass", SECRET_NEVER, false },
    { "proxypass", SECRET_UNLESS_WORD, false },
    { "nopasswd", SECRET_NEVER, false },
    { "nopassword", SECRET_NEVER, true },
};

/* After a secret's name, these last words say that the value only describes the secret. */
static const char describing_words[] =
    "name names arn type file files path dir url uri endpoint ref count length len size limit "
    "usage ttl expiry expires lifetime age policy method mode format stdin prompt version id ids "
    "env command provider manager store required enabled used at domain scope scopes";

static const char counting_words[] =
    "max min num n total count input output prompt completion cached reasoning per tokens pass";

/* A name without its separators, in lower case. Bit N of `starts` says that a word starts at N. */
struct letters {
    char at[NAME_MAX_LETTERS + 1];
    size_t size;
    uint64_t starts;
};

/* Chains of endings by their first two letters. An entry is an index plus 1. */
static uint8_t first_ending[BYTE_PAIR_BUCKETS];
static uint8_t next_ending[G_N_ELEMENTS(endings)];

__attribute__((constructor)) static void index_endings(void)
{
    for (size_t i = 0; i < G_N_ELEMENTS(endings); i++) {
        uint8_t *first = &first_ending[byte_pair_bucket(endings[i].letters)];
        next_ending[i] = *first;
        *first = (uint8_t)(i + 1);
    }
}

static bool starts_word(struct bytes name, size_t at)
{
    if (at == 0 || !g_ascii_isalpha(name.at[at - 1]))
        return true;
    return g_ascii_isupper(name.at[at]) &&
           (g_ascii_islower(name.at[at - 1]) ||
            (at + 2 < name.size && g_ascii_islower(name.at[at + 1])));
}

static void read_letters(struct bytes name, struct letters *letters)
{
    letters->size = 0;
    letters->starts = 0;
    for (size_t at = name.size - MIN(name.size, NAME_MAX_LETTERS); at < name.size; at++) {
        if (!g_ascii_isalpha(name.at[at]))
            continue;
        letters->starts |= (uint64_t)starts_word(name, at) << letters->size;
        letters->at[letters->size++] = (char)(name.at[at] | 0x20);
    }
    letters->starts |= UINT64_C(1) << letters->size;
    letters->at[letters->size] = '\0';
}

static bool word_starts_at(const struct letters *letters, size_t at)
{
    return letters->starts >> at & 1;
}

/* Whether one of `words` is among the name's last `count` words. */
static bool has_word(const struct letters *letters, const char *words, size_t count)
{
    size_t end = letters->size;
    for (size_t at = end; count > 0 && at-- > 0;) {
        if (!word_starts_at(letters, at))
            continue;
        if (text_is_one_of((struct bytes){ (const uint8_t *)letters->at + at, end - at }, words))
            return true;
        end = at;
        count--;
    }
    return false;
}

/* Where an ending that stands at `at` ends, or 0 if it does not stand there. */
static size_t match_ending(const struct letters *letters, size_t at, const struct ending *ending)
{
    size_t end = at;
    for (const char *letter = ending->letters; *letter; letter++)
        if (letters->at[end++] != *letter)
            return 0;
    if (ending->is_own_word && !word_starts_at(letters, at))
        return 0;
    if (!word_starts_at(letters, end) && letters->at[end] == 's')
        end++;
    return word_starts_at(letters, end) ? end : 0;
}

static struct secret_name find_ending(const struct letters *letters)
{
    struct secret_name inside = { .is_inside = true };
    for (size_t at = 0; at + 1 < letters->size; at++) {
        const struct ending *last = NULL;
        for (size_t i = first_ending[byte_pair_bucket(letters->at + at)]; i > 0;
             i = next_ending[i - 1]) {
            const struct ending *ending = &endings[i - 1];
            const size_t end = match_ending(letters, at, ending);
            if (end == letters->size)
                last = ending;
            else if (end > 0 && !ending->is_own_word && ending->secrecy >= SECRET_UNLESS_SWITCH)
                inside.secrecy = MAX(inside.secrecy, ending->secrecy);
        }
        if (last && (last->secrecy != SECRET_IF_GENERATED || !inside.secrecy ||
                     has_word(letters, describing_words, 1)))
            return (struct secret_name){ .secrecy = last->secrecy };
    }
    if (inside.secrecy && has_word(letters, describing_words, 1))
        inside.secrecy = SECRET_NEVER;
    return inside;
}

static struct secret_name name_of(const struct letters *letters)
{
    struct secret_name name = find_ending(letters);
    if (!name.secrecy)
        return name;
    name.is_directory = g_str_equal(letters->at, "pwd") || g_str_equal(letters->at, "oldpwd");
    name.is_count = name.secrecy == SECRET_UNLESS_SWITCH
                        ? has_word(letters, counting_words, SIZE_MAX) || name.is_inside
                        : g_str_equal(letters->at, "pass");
    return name;
}

struct secret_name secret_name_of(struct bytes name)
{
    struct letters letters;
    read_letters(name, &letters);
    return name_of(&letters);
}

static bool is_path(struct bytes value)
{
    if (text_starts(value, "./") || text_starts(value, "../") || text_starts(value, "~/") ||
        (value.size > 2 && value.at[1] == ':' && char_in((char)value.at[2], "\\/")))
        return true;
    /* One key in 64 starts with a slash too, but not with a folder's name. */
    size_t letters = 0;
    while (letters + 2 < value.size && g_ascii_islower(value.at[letters + 2]))
        letters++;
    return text_starts(value, "/") &&
           (value.size < RUN_MIN_BYTES ||
            (letters >= 2 && (letters + 2 == value.size || value.at[letters + 2] == '/')));
}

static bool is_file_name(struct bytes value)
{
    const struct bytes extension = text_after_last(value, ".");
    return extension.size < value.size && extension.size >= 1 && extension.size <= 4 &&
           text_has_only(extension, G_CSET_a_2_z);
}

/* Words have few such places: fooBar, foo1. */
static bool changes_class(uint8_t before, uint8_t byte)
{
    return g_ascii_isalnum(before) && g_ascii_isalnum(byte) &&
           (g_ascii_isdigit(before) != g_ascii_isdigit(byte) ||
            (g_ascii_islower(before) && g_ascii_isupper(byte)));
}

static bool is_uuid(struct bytes value)
{
    return value.size == UUID_BYTES && value.at[8] == '-' &&
           text_has_only(value, "0123456789abcdefABCDEF-");
}

static bool run_is_generated(struct bytes run)
{
    size_t changes = 0;
    size_t digits = 0;
    size_t lower = 0;
    for (size_t i = 0; i < run.size; i++) {
        changes += i > 0 && changes_class(run.at[i - 1], run.at[i]);
        digits += g_ascii_isdigit(run.at[i]);
        lower += g_ascii_islower(run.at[i]);
    }
    const bool is_camel_case = digits <= 2 && changes >= 2 && lower * 4 >= run.size * 3;
    const size_t upper = run.size - lower - digits;
    if (run.size >= RUN_SURE_BYTES || (lower > 0 && upper >= 4 && changes >= 2))
        return !is_camel_case;
    return digits < run.size && (lower == 0 || (changes * 4 >= run.size && !is_camel_case));
}

bool value_is_generated(struct bytes value)
{
    if (is_path(value) || is_file_name(value) || text_find(value, "://"))
        return false;
    bool has_run = false;
    size_t changes = 0;
    for (size_t at = 0, start = 0; at <= value.size && !has_run; at++) {
        if (at < value.size && g_ascii_isalnum(value.at[at])) {
            changes += at > 0 && changes_class(value.at[at - 1], value.at[at]);
            continue;
        }
        has_run = at - start >= RUN_MIN_BYTES &&
                  run_is_generated((struct bytes){ value.at + start, at - start });
        start = at + 1;
    }
    return has_run || is_uuid(value) || (changes >= 7 && changes * 4 >= value.size);
}

/* What prose or a setting would hold: "required", "deploy-bot", "2026-03-01", a path, an address.
 */
static bool is_word(struct bytes value)
{
    while (value.size > 0 && char_in((char)value.at[value.size - 1], ".,:;!?)"))
        value.size--;
    if (value_is_generated(value))
        return false;
    if (value.size < PASSWORD_MIN_BYTES || is_path(value) || is_file_name(value) ||
        text_find(value, "://") || text_is_one_of(value, "oauth2 OAuth2 sha256 base64"))
        return true;
    for (size_t i = 1; i < value.size; i++) {
        const bool joins = g_ascii_isdigit(value.at[i - 1]) != g_ascii_isdigit(value.at[i]) &&
                           changes_class(value.at[i - 1], value.at[i]);
        if (joins || char_in((char)value.at[i], "!@#$%^&*+=:"))
            return false;
    }
    return !text_has_only(value, G_CSET_DIGITS);
}

/* $DB_PASSWORD, ${{ secrets.TOKEN }} and <password> stand for a secret, and $ecret may be one. */
static bool is_placeholder(struct bytes value)
{
    const char last = (char)value.at[value.size - 1];
    const bool is_variable = value.at[0] == '$' || (value.at[0] == '%' && last == '%');
    const bool is_enclosed =
        (value.at[0] == '<' && last == '>') || (value.at[0] == '{' && last == '}');
    if (text_has_only(value, "*") || text_is_one_of(value, "$1 $2 $3 %s ? {} [] ... ${{ {{"))
        return true;
    return (is_variable || is_enclosed) && value.size <= NAME_MAX_LETTERS &&
           text_has_only(value, G_CSET_a_2_z G_CSET_A_2_Z "$%{}<>_-.: ") &&
           !text_find(value, ":-") && secret_name_of(value).secrecy && !value_is_generated(value);
}

static bool names_a_secret(struct bytes value)
{
    return (text_starts(value, "arn:aws") || text_starts(value, "/run/secrets/") ||
            (text_starts(value, "projects/") && text_find(value, "/secrets/"))) &&
           text_has_only(value, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS ":/_-.*");
}

bool value_is_secret(struct secret_name name, struct bytes value)
{
    if (!name.secrecy || value.size == 0 || is_placeholder(value) || names_a_secret(value) ||
        text_is_one_of(value, "true false yes no True False null None nil undefined"))
        return false;
    if (name.secrecy == SECRET_IF_GENERATED)
        return value_is_generated(value) && !text_starts(value, "sha256:");
    if (name.secrecy == SECRET_UNLESS_WORD)
        return !is_word(value);
    if (name.is_directory && (value.at[0] == '/' || value.at[0] == '~' || is_path(value)))
        return !is_path(value) && value_is_generated(value) &&
               !text_find((struct bytes){ value.at + 1, value.size - 1 }, "/");
    const size_t most_digits = name.secrecy == SECRET_PASSWORD ? 3 : COUNT_MAX_DIGITS;
    return !name.is_count || value.size > most_digits || !text_has_only(value, G_CSET_DIGITS);
}

bool entry_is_secret(struct bytes previous, struct bytes entry)
{
    if (!text_starts(previous, "-") && !text_is(previous, "Bearer"))
        return false;
    const struct secret_name name = secret_name_of(previous);
    return !name.is_inside && !text_starts(entry, "-") && !text_find(previous, "=") &&
           value_is_secret(name, entry);
}

/* An attr has one value and no context, so a telling word counts wherever it stands in the name. */
static bool mentions_content(const struct letters *letters)
{
    static const char *const parts[] = { "prompt", "body", "passw", "cookie" };
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        if (strstr(letters->at, parts[i]))
            return g_str_has_suffix(letters->at, "prompt") ||
                   !has_word(letters, describing_words, 1);
    return false;
}

bool attr_is_secret(struct bytes name, struct bytes value)
{
    struct letters letters;
    read_letters(name, &letters);
    const struct secret_name known = name_of(&letters);
    if (value_is_secret(known, value))
        return true;
    return known.secrecy < SECRET_UNLESS_SWITCH && value.size > 0 && mentions_content(&letters);
}
