/* What the finders of secrets share. Each reads one string, and notes the ranges that must go.
 * secrets.c runs them on a string, and again on what it becomes when its escapes are decoded. */
#pragma once

#include "base/text.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

/* Stands for each byte of a marker or of invalid UTF-8, so that nothing is read into them. */
#define SCAN_OPAQUE '\xff'

/* Where ranges overlap, the later kind decides. */
enum range_kind {
    RANGE_QUERY,           /* dropped without a marker, as in a URL */
    RANGE_QUERY_WITH_PATH, /* no secret either, but a grant may depend on it */
    RANGE_SECRET,
    RANGE_PASSWORD_AND_AT, /* the @ goes too, or what follows it would pass for the host */
};

struct range {
    size_t start, end;
    enum range_kind kind;
};

struct scan {
    const char *text;
    size_t size;
    GArray *found; /* of struct range, in any order */
    struct patterns *patterns;
    size_t budget; /* see scan_spend() */
};

/* The built-in regular expressions. Each is compiled when it is first needed, so a process that
 * redacts one call pays for few of them. Belongs to one thread. */
struct patterns *patterns_new(void);
void patterns_free(struct patterns *patterns);

void scan_add(struct scan *scan, size_t start, size_t end, enum range_kind kind);

/* Counts bytes that were read from `at` on, and may be read again. Once they add up to a multiple
 * of the string's size, the rest counts as a secret and this returns false. That keeps the time
 * linear on a hostile string, without letting anything through. */
bool scan_spend(struct scan *scan, size_t at, size_t bytes);

/* Matches a pattern, which must be a constant, exactly at `at`. After \K, `match` starts there. If
 * PCRE2 gives up, the rest counts as a secret. */
bool scan_match(struct scan *scan, const char *pattern, size_t at, struct range *match);

/* The byte at an offset, or NUL outside the string. An offset may have wrapped below 0. */
static inline char scan_at(const struct scan *scan, size_t at)
{
    return at < scan->size ? scan->text[at] : '\0';
}

static inline struct bytes scan_slice(const struct scan *scan, size_t start, size_t end)
{
    return (struct bytes){ (const uint8_t *)scan->text + start, end - start };
}

enum {
    BYTE_PAIR_BUCKETS = 1024
};

/* Hashes the first two bytes of a text, whatever their letter case, to index a table of words. */
static inline size_t byte_pair_bucket(const char *text)
{
    return (size_t)(text[0] & 0x1f) << 5 | (size_t)(text[1] & 0x1f);
}

static inline bool char_in(char c, const char *set)
{
    while (*set && *set != c)
        set++;
    return *set != '\0';
}

static inline bool is_quote(char c)
{
    return c == '"' || c == '\'' || c == '`';
}

/* White space, a control character, or the end. */
static inline bool is_blank(char c)
{
    return (uint8_t)c <= ' ';
}

/* The characters of a name, a flag or a host. */
static inline bool is_name_char(char c)
{
    return g_ascii_isalnum(c) || c == '_' || c == '-' || c == '.';
}

/* The end of the name that starts at `at`. */
static inline size_t scan_name_end(const struct scan *scan, size_t at)
{
    while (is_name_char(scan_at(scan, at)))
        at++;
    return at;
}

/* The last byte of the colour code that starts at `at`, or else `at`. Dropping a code may join two
 * words, so one that is still there must part them. */
static inline size_t scan_skip_colour_code(const struct scan *scan, size_t at)
{
    if (scan->text[at] != '[' || scan_at(scan, at - 1) != '\x1b')
        return at;
    size_t end = at + 1;
    while (char_in(scan_at(scan, end), "0123456789;"))
        end++;
    return g_ascii_isalpha(scan_at(scan, end)) ? end : at;
}

/* Whether the text has this lower-case word at `at`, in any letter case. */
static inline bool scan_has(const struct scan *scan, size_t at, const char *word)
{
    for (; *word; word++, at++) {
        const char c = scan_at(scan, at);
        if ((g_ascii_isupper(c) ? c | 0x20 : c) != *word)
            return false;
    }
    return true;
}

/* Keys and tokens of a known shape, and phrases that announce one (secret_shapes.c). */
void find_shapes(struct scan *scan);

/* Values under a secret's name, in any syntax (secret_pairs.c). */
void find_pairs(struct scan *scan);

/* Passwords in the short flags of well-known programs (secret_commands.c). */
void find_command_passwords(struct scan *scan);

/* The password in USER:PASSWORD@HOST and its relatives (secret_addresses.c). */
void find_address_passwords(struct scan *scan);

/* The values in a query that has no scheme before it (secret_addresses.c). */
void find_queries(struct scan *scan);

/* A password that reads as the end of the authority: USER:12/34@HOST or USER:a@b/c@HOST.
 * `authority` follows a "://" (secret_addresses.c). */
void find_split_password(struct scan *scan, size_t authority);

/* Whether the URL with this authority is a database's or a broker's (secret_addresses.c). */
bool is_database_url(const struct scan *scan, size_t authority);
