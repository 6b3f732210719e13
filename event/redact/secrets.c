#include "event/redact/secrets.h"

#include "event/redact/secret_scan.h"
#include "event/redact/unescape.h"

enum {
    WINDOW_BYTES = 64 << 10,
    BUDGET_PER_BYTE = 16,
    BUDGET_MIN = 4096,
    /* Their markers would overfill any stored string, so the last one takes all the rest. */
    MATCHES_MAX = 2048,
};

typedef void finder(struct scan *scan);

static finder *const all_finders[] = {
    find_shapes, find_pairs, find_command_passwords, find_address_passwords, find_queries, NULL,
};

struct secrets {
    struct digester *digester;
    struct patterns *built_in;
    GPtrArray *operator_patterns;
    pcre2_match_data *match;
    GArray *found; /* of struct range */
    GString *masked, *marked, *secret;
    GString *layers[UNESCAPE_MAX_LAYERS]; /* each made when first needed */
};

static pcre2_code *compile(const char *pattern, GError **error)
{
    int code = 0;
    PCRE2_SIZE offset = 0;
    pcre2_code *compiled = pcre2_compile((PCRE2_SPTR)pattern, PCRE2_ZERO_TERMINATED,
                                         PCRE2_UTF | PCRE2_NEVER_BACKSLASH_C, &code, &offset, NULL);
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
    secrets->built_in = patterns_new();
    secrets->operator_patterns = g_ptr_array_new_with_free_func(free_pattern);
    secrets->match = pcre2_match_data_create(1, NULL);
    secrets->found = g_array_new(false, false, sizeof(struct range));
    secrets->masked = g_string_new(NULL);
    secrets->marked = g_string_new(NULL);
    secrets->secret = g_string_new(NULL);
    for (size_t i = 0; patterns && patterns[i]; i++) {
        pcre2_code *pattern = compile(patterns[i], error);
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
    patterns_free(secrets->built_in);
    g_ptr_array_unref(secrets->operator_patterns);
    pcre2_match_data_free(secrets->match);
    g_array_unref(secrets->found);
    g_string_free(secrets->masked, TRUE);
    g_string_free(secrets->marked, TRUE);
    g_string_free(secrets->secret, TRUE);
    for (size_t i = 0; i < G_N_ELEMENTS(secrets->layers) && secrets->layers[i]; i++)
        g_string_free(secrets->layers[i], TRUE);
    g_free(secrets);
}

static struct range *found_at(const struct secrets *secrets, size_t index)
{
    return &g_array_index(secrets->found, struct range, index);
}

static struct scan scan_of(struct secrets *secrets, struct bytes text)
{
    return (struct scan){ (const char *)text.at, text.size, secrets->found, secrets->built_in,
                          BUDGET_MIN + BUDGET_PER_BYTE * text.size };
}

/* An operator's pattern sees each stretch of UTF-8 between markers as a string of its own. */
static void find_matches(struct secrets *secrets, const pcre2_code *pattern, struct bytes text)
{
    struct scan scan = scan_of(secrets, text);
    const PCRE2_SIZE *match = pcre2_get_ovector_pointer(secrets->match);
    size_t left = MATCHES_MAX;
    for (size_t part = 0, size = 0; part < text.size; part += size + 1) {
        const char *end = NULL;
        g_utf8_validate_len(scan.text + part, text.size - part, &end);
        size = (size_t)(end - scan.text) - part;
        for (size_t from = 0; from < size; from = match[1]) {
            const int result =
                pcre2_match(pattern, text.at + part, size, from,
                            PCRE2_NOTEMPTY | PCRE2_NO_UTF_CHECK, secrets->match, NULL);
            if (result == PCRE2_ERROR_NOMATCH)
                break;
            if (result < 0 || --left == 0) { /* as at PCRE2's limits: the rest counts as a secret */
                scan_add(&scan, part + from, text.size, RANGE_SECRET);
                return;
            }
            scan_add(&scan, part + match[0], part + match[1], RANGE_SECRET);
        }
    }
}

static void find_operator_matches(struct secrets *secrets, struct bytes text)
{
    for (guint i = 0; i < secrets->operator_patterns->len; i++)
        find_matches(secrets, secrets->operator_patterns->pdata[i], text);
}

/* Turns ranges in the decoded form of `text` into ranges in `text`. */
static void locate_before_decoding(struct secrets *secrets, guint first, struct bytes text)
{
    g_autofree uint32_t *origins = g_new(uint32_t, text.size);
    g_autofree uint32_t *ends = g_new(uint32_t, text.size);
    unescape_locate(text, origins, ends);
    for (guint i = first; i < secrets->found->len; i++) {
        struct range *range = found_at(secrets, i);
        /* An escaped query is part of a name, which must not become another in silence. */
        const bool is_escaped = text.at[origins[range->start - (range->start > 0)]] == '%';
        if (range->kind == RANGE_QUERY && is_escaped)
            range->kind = RANGE_QUERY_WITH_PATH;
        range->start = origins[range->start];
        range->end = ends[range->end - 1];
    }
}

/* Runs the finders on the text, and on each layer of it that decoding reveals. Every layer counts,
 * since a %41 or a \n may be an escape, or just part of a password. */
static void find_in_layers(struct secrets *secrets, finder *const *finders, struct bytes text)
{
    struct bytes layers[UNESCAPE_MAX_LAYERS + 1] = { text };
    guint firsts[UNESCAPE_MAX_LAYERS + 1];
    size_t depth = 0;
    for (;; depth++) {
        firsts[depth] = secrets->found->len;
        for (finder *const *find = finders; *find; find++) {
            struct scan scan = scan_of(secrets, layers[depth]);
            (*find)(&scan);
        }
        if (depth > 0 && finders == all_finders)
            find_operator_matches(secrets, layers[depth]);
        if (depth == UNESCAPE_MAX_LAYERS)
            break;
        GString **decoded = &secrets->layers[depth];
        *decoded = *decoded ? g_string_truncate(*decoded, 0) : g_string_new(NULL);
        if (!unescape_append(*decoded, layers[depth]))
            break;
        layers[depth + 1] = bytes_of(*decoded);
    }
    for (; depth > 0; depth--)
        if (secrets->found->len > firsts[depth])
            locate_before_decoding(secrets, firsts[depth], layers[depth - 1]);
}

/* Starts a search, and returns the text with its markers made opaque. */
static struct bytes begin(struct secrets *secrets, struct bytes text)
{
    secrets->found->len = 0;
    size_t size = 0;
    const char *const start = (const char *)text.at;
    const char *at = marker_find(start, start + text.size, &size);
    if (size == 0)
        return text;
    put_bytes(g_string_truncate(secrets->masked, 0), text.at, text.size);
    for (; size > 0; at = marker_find(at + size, start + text.size, &size))
        memset(secrets->masked->str + (at - start), SCAN_OPAQUE, size);
    return bytes_of(secrets->masked);
}

static int compare_starts(const void *left, const void *right)
{
    const size_t a = ((const struct range *)left)->start;
    const size_t b = ((const struct range *)right)->start;
    return (a > b) - (a < b);
}

/* Joins the range at `*index` with those that overlap it, and moves past them. */
static struct range take_union(const struct secrets *secrets, guint *index)
{
    struct range all = *found_at(secrets, (*index)++);
    for (; *index < secrets->found->len && found_at(secrets, *index)->start < all.end; ++*index) {
        all.end = MAX(all.end, found_at(secrets, *index)->end);
        all.kind = MAX(all.kind, found_at(secrets, *index)->kind);
    }
    return all;
}

static void put_marker(struct secrets *secrets, struct bytes text, enum range_kind kind)
{
    if (!secrets->digester) {
        g_string_append(secrets->marked, "[redacted]");
        return;
    }
    GString *secret = g_string_truncate(secrets->secret, 0);
    put_bytes(secret, text.at, text.size);
    if (text.size <= WINDOW_BYTES)
        unescape_fully(secret);
    const bool has_at = kind == RANGE_PASSWORD_AND_AT && g_str_has_suffix(secret->str, "@");
    digest_append(secrets->digester, secrets->marked, MARKER_REDACTED, secret->str,
                  secret->len - has_at);
}

/* Appends what replaces a range: the markers in it, and a new one for each stretch between them. */
static void put_replacement(struct secrets *secrets, const GString *text, struct bytes masked,
                            struct range range)
{
    for (size_t at = range.start, end = 0; at < range.end; at = end) {
        const bool is_marker = masked.at[at] == (uint8_t)SCAN_OPAQUE;
        for (end = at; end < range.end && (masked.at[end] == (uint8_t)SCAN_OPAQUE) == is_marker;)
            end++;
        const struct bytes piece = { (const uint8_t *)text->str + at, end - at };
        if (is_marker || (piece.size < range.end - range.start && text_has_only(piece, " ")))
            put_bytes(secrets->marked, piece.at, piece.size);
        else if (range.kind != RANGE_QUERY)
            put_marker(secrets, piece, range.kind);
    }
}

static bool is_continuation(char byte)
{
    return ((uint8_t)byte & 0xC0) == 0x80;
}

static bool replace_found(struct secrets *secrets, GString *text, struct bytes masked)
{
    if (secrets->found->len == 0)
        return false;
    g_array_sort(secrets->found, compare_starts);
    GString *marked = g_string_truncate(secrets->marked, 0);
    size_t copied = 0;
    for (guint i = 0; i < secrets->found->len;) {
        struct range range = take_union(secrets, &i);
        /* The built-in finders read bytes, and may stop inside a character. */
        while (range.start > copied && is_continuation(text->str[range.start]))
            range.start--;
        while (is_continuation(text->str[range.end]))
            range.end++;
        range.start = MAX(range.start, copied);
        put_bytes(marked, text->str + copied, range.start - copied);
        put_replacement(secrets, text, masked, range);
        copied = range.end;
    }
    put_bytes(marked, text->str + copied, text->len - copied);
    if (g_string_equal(marked, text))
        return false;
    put_bytes(g_string_truncate(text, 0), marked->str, marked->len);
    return true;
}

bool secrets_replace(struct secrets *secrets, GString *text)
{
    const struct bytes masked = begin(secrets, bytes_of(text));
    find_in_layers(secrets, all_finders,
                   (struct bytes){ masked.at, MIN(masked.size, WINDOW_BYTES) });
    /* A secret that reaches the window's end, or an escape that is cut there, may go on. */
    for (guint i = 0; masked.size > WINDOW_BYTES && i < secrets->found->len; i++)
        if (found_at(secrets, i)->end + 1 >= WINDOW_BYTES)
            found_at(secrets, i)->end = masked.size;
    find_operator_matches(secrets, masked);
    return replace_found(secrets, text, masked);
}

/* Keeps what a finder finds in a part of the text, if it starts before `limit`. */
static void find_in_part(struct secrets *secrets, finder *find, const struct scan *whole,
                         struct range part, size_t limit)
{
    guint kept = secrets->found->len;
    find_in_layers(secrets, (finder *const[]){ find, NULL },
                   scan_slice(whole, part.start, part.end));
    for (guint i = kept; i < secrets->found->len; i++) {
        const struct range range = *found_at(secrets, i);
        if (part.start + range.start < limit)
            *found_at(secrets, kept++) =
                (struct range){ part.start + range.start, part.start + range.end, range.kind };
    }
    secrets->found->len = kept;
}

/* `next` is where the next URL's "://" stands, or the end. */
static void find_in_authority(struct secrets *secrets, struct scan *scan, size_t authority,
                              size_t next)
{
    size_t end = authority;
    size_t host = authority;
    bool has_settings = false;
    for (; end < next && !char_in(scan->text[end], "/?#"); end++) {
        has_settings |= char_in(scan->text[end], ";(");
        host = scan->text[end] == '@' && !has_settings ? end + 1 : host;
    }
    /* jdbc:sqlserver://db;password=x */
    if (has_settings && is_database_url(scan, authority))
        find_in_part(secrets, find_pairs, scan, (struct range){ .start = host, .end = next }, end);
    else if (host == authority || is_database_url(scan, authority))
        find_split_password(scan, authority);
    const char *mark = memrchr(scan->text + host, '@', end - host);
    host = mark ? (size_t)(mark + 1 - scan->text) : host;
    find_in_part(secrets, find_shapes, scan, (struct range){ .start = host, .end = end }, end);
}

static size_t find_scheme_end(const struct scan *scan, size_t from)
{
    const char *found = memmem(scan->text + from, scan->size - from, "://", strlen("://"));
    return found ? (size_t)(found - scan->text) : scan->size;
}

bool secrets_replace_in_hosts(struct secrets *secrets, GString *text)
{
    const struct bytes masked = begin(secrets, bytes_of(text));
    struct scan scan =
        scan_of(secrets, (struct bytes){ masked.at, MIN(masked.size, WINDOW_BYTES) });
    size_t colon = find_scheme_end(&scan, 0);
    if (colon == scan.size) /* HOST:PORT */
        find_in_part(secrets, find_shapes, &scan, (struct range){ .end = colon }, colon);
    while (colon < scan.size) {
        struct range scheme = { .start = colon, .end = colon };
        while (is_name_char(scan_at(&scan, scheme.start - 1)) ||
               (uint8_t)scan_at(&scan, scheme.start - 1) > 0x7f)
            scheme.start--;
        find_in_part(secrets, find_shapes, &scan, scheme, colon);
        const size_t authority = colon + strlen("://");
        colon = find_scheme_end(&scan, authority);
        find_in_authority(secrets, &scan, authority, colon);
    }
    return replace_found(secrets, text, masked);
}

char *secrets_conceal_keys(const char *message)
{
    struct secrets *secrets = secrets_new(NULL, NULL, NULL);
    GString *text = g_string_new(message);
    const struct bytes masked = begin(secrets, bytes_of(text));
    find_in_layers(secrets, (finder *const[]){ find_shapes, NULL }, masked);
    replace_found(secrets, text, masked);
    secrets_free(secrets);
    return g_string_free(text, FALSE);
}

bool secrets_present(struct secrets *secrets, const char *text)
{
    const struct bytes masked = begin(secrets, text_of(text));
    find_in_layers(secrets, all_finders, masked);
    find_operator_matches(secrets, masked);
    const struct scan scan = scan_of(secrets, masked);
    for (guint i = 0; i < secrets->found->len; i++) {
        const struct range *range = found_at(secrets, i);
        for (size_t at = range->start; range->kind >= RANGE_SECRET && at < range->end; at++)
            if (scan_at(&scan, at) != SCAN_OPAQUE) /* a marker is none */
                return true;
    }
    return false;
}
