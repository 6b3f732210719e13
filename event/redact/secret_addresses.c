/* What event/url.c removes from a SCHEME:// URL, in the addresses that it does not take for one:
 * those without a scheme, with escapes, or inside another's path. */
#include "event/redact/secret_names.h"
#include "event/redact/secret_scan.h"

enum {
    PASSWORD_MAX_BYTES = 256,
    SCHEME_MAX_BYTES = 32,
    QUERY_NAME_MAX_BYTES = 128,
    BARE_ITEM_MIN_BYTES = 16,
};

static bool ends_address(char c)
{
    return is_blank(c) || c == '"' || c == '<' || c == '>';
}

bool is_database_url(const struct scan *scan, size_t authority)
{
    static const char *const schemes[] = {
        "postgres", "mysql",  "mariadb", "mongodb",   "redis",     "valkey",    "amqp",
        "mssql",    "oracle", "db2",     "sqlserver", "cassandra", "cockroach", "clickhouse",
        "neo4j",    "bolt",   "nats",    "snowflake", "mqtt",      "smtp",      "ldap",
    };
    size_t start = authority - strlen("://");
    while (authority - start < SCHEME_MAX_BYTES &&
           (g_ascii_isalnum(scan_at(scan, start - 1)) || scan_at(scan, start - 1) == '+')) {
        start--;
        for (size_t i = 0; i < G_N_ELEMENTS(schemes); i++)
            if (scan_has(scan, start, schemes[i]))
                return true;
    }
    return scan_has(scan, start - strlen("jdbc:"), "jdbc:");
}

void find_split_password(struct scan *scan, size_t authority)
{
    /* A database's name has no @, but a query's value may. Elsewhere a path may have one too, so
     * the user must not look like a host, and the host must. */
    static const char of_database[] =
        "[\\w.%@-]{0,64}+:\\K"                                    /* the user */
        "(?:\\d{0,64}+|[^\\s\"/?#@]{0,256}+@[^\\s\"/?#]{0,256}+)" /* a port or a host, it seems */
        "(?=[/?#])(?:(?![?&]\\w{1,32}=)[^\\s\"]){1,256}@";
    static const char of_others[] =
        "(?!localhost:)[\\w%-]{1,64}+:(?!(?:80|443|[3589]\\d{3})/[a-z._+-]{1,64}+@)"
        "\\K\\d{0,64}+[/?#][^\\s\"/=@]{1,256}+@"
        "(?=localhost\\b|[\\w-]{1,63}+(?:\\.[\\w-]{1,63}){0,8}\\.[a-z]{2,63}+(?![\\w.-]))";
    const size_t reach = MIN(scan->size - authority, 2 * PASSWORD_MAX_BYTES);
    struct range match;
    if (memchr(scan->text + authority, '@', reach) &&
        scan_match(scan, is_database_url(scan, authority) ? of_database : of_others, authority,
                   &match))
        scan_add(scan, match.start, match.end, RANGE_PASSWORD_AND_AT);
}

/* //USER:PASSWORD@HOST. The last @ counts, and a password that is no port may hold a slash. */
static void read_user_info(struct scan *scan, size_t authority)
{
    size_t colon = 0;
    size_t mark = 0;
    size_t at = authority;
    bool is_port = true;
    for (; !ends_address(scan_at(scan, at)); at++) {
        const char c = scan->text[at];
        if (char_in(c, "/?#") && (mark || !colon || is_port || at - colon > PASSWORD_MAX_BYTES))
            break;
        if (c == '[' && !colon)
            return;
        is_port &= !colon || g_ascii_isdigit(c) || c == '*';
        colon = !colon && c == ':' ? at : colon;
        mark = c == '@' ? at : mark;
    }
    scan_spend(scan, authority, at - authority);
    const struct secret_name password = { .secrecy = SECRET_PASSWORD };
    const bool has_scheme = scan_at(scan, authority - 3) == ':';
    if (colon && colon < mark && value_is_secret(password, scan_slice(scan, colon + 1, mark)))
        scan_add(scan, colon + 1, mark, RANGE_SECRET);
    else if (mark && value_is_generated(scan_slice(scan, authority, mark)) &&
             !text_has_only(scan_slice(scan, authority, mark), G_CSET_a_2_z G_CSET_DIGITS "-"))
        scan_add(scan, authority, mark, RANGE_SECRET);
    if (has_scheme && (!mark || is_database_url(scan, authority)))
        find_split_password(scan, authority);
}

/* The marks that have been seen in the current word. Each is an offset plus 1, or 0. */
struct word {
    size_t start;
    size_t first_colon;
    size_t segment;       /* after the last slash */
    size_t segment_colon; /* the first one there */
    size_t slashes;
};

/* user:alice@example.com is a principal, imap:alice@example.com/INBOX and C:\alice@example.com are
 * folders, and nginx:1.25@sha256:… is an image. */
static bool is_login(struct scan *scan, const struct word *word, size_t mark)
{
    static const char port[] = "(?!sha\\d)[\\w.-]{1,253}+:\\d{2,5}+(?![\\w-])|localhost|\\[[0-9a-f:"
                               "]{2,39}]|\\d{1,3}(?:\\.\\d{1,3}){3}";
    static const char path[] = "(?!v?\\d)[\\w.-]{1,253}+/";
    static const char host[] = "(?!v?\\d|sha\\d)[\\w-]{1,63}+(?:\\.[\\w-]|:?(?![\\w/:]))";
    static const char mail_domain[] = "(?!db|mysql|pg|postgres|redis|mongo|sql)[\\w-]{1,63}+\\.";
    static const char labels[] = "mailto sip sips xmpp acct smtp serviceAccount group npm";
    const struct bytes user = scan_slice(scan, word->segment, word->segment_colon - 1);
    const struct bytes password = scan_slice(scan, word->segment_colon, mark);
    struct range match;
    if (text_is_one_of(user, labels) || (user.size == 1 && text_starts(password, "\\")))
        return false;
    const bool is_mailbox =
        text_has_only(password, G_CSET_a_2_z G_CSET_A_2_Z "._+-:") && !value_is_generated(password);
    if (scan_match(scan, port, mark + 1, &match))
        return true;
    if (is_mailbox && !text_is_one_of(user, "root admin postgres sa") &&
        scan_match(scan, mail_domain, mark + 1, &match))
        return false;
    if (!text_find(password, ":") && scan_match(scan, path, mark + 1, &match))
        return true;
    const bool has_symbol =
        !text_has_only(password, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "._+-:=|#,'\xff");
    return word->slashes == 0 && !text_find(password, ":") && !text_find(password, ",") &&
           !text_find(password, "|") && !text_find(password, "=") &&
           (has_symbol || (value_is_generated(password) &&
                           !text_has_only(password, G_CSET_a_2_z G_CSET_DIGITS "-"))) &&
           scan_match(scan, host, mark + 1, &match);
}

static void read_login(struct scan *scan, const struct word *word, size_t mark)
{
    static const char go_network[] = "(?:tcp[46]?|unix|cloudsql)?\\(|/(?!/)";
    static const char host_and_path[] = "[\\w.-]{1,253}+/";
    static const char oracle_alias[] =
        "//|\\(|(?!sha\\d|v\\d)[A-Za-z]\\w{0,64}+(?![\\w.])|[\\w.-]{1,253}+:\\d";
    static const char oracle_service[] =
        "//|\\(\\s*(?i:description)|(?!sha\\d)[\\w.-]{1,253}+:\\d{2,5}+[/:]";
    const struct secret_name password = { .secrecy = SECRET_PASSWORD };
    size_t start = mark;
    struct range match;
    if (!scan_spend(scan, word->start, (mark - word->start) / 4))
        return;
    const bool may_be_oracle =
        word->slashes == 1 || (word->slashes > 1 && scan_has(scan, mark, "@//"));
    const struct bytes last_segment = scan_slice(scan, word->segment, mark);
    const bool is_key = value_is_generated(last_segment) &&
                        !text_has_only(last_segment, G_CSET_a_2_z G_CSET_DIGITS "._+-");
    if (may_be_oracle && !word->segment_colon && word->segment > word->start + 1 &&
        scan_match(scan, is_key ? oracle_alias : oracle_service, mark + 1, &match))
        start = word->segment;
    else if (!word->slashes && !word->first_colon && is_key &&
             scan_match(scan, host_and_path, mark + 1, &match))
        start = word->start;
    else if (word->first_colon && scan_match(scan, go_network, mark + 1, &match))
        start = word->first_colon;
    else if (word->segment_colon && is_login(scan, word, mark))
        start = word->segment_colon;
    if (value_is_secret(password, scan_slice(scan, start, mark)))
        scan_add(scan, start, mark, RANGE_SECRET);
}

static bool has_one_of(struct bytes text, const char *characters)
{
    for (size_t i = 0; i < text.size; i++)
        if (char_in((char)text.at[i], characters))
            return true;
    return false;
}

/* Angle brackets end a word, as in To:<alice@example.com>. So they count as part of a password only
 * before Go's name of a network, or where a machine seems to have made it up and no bracket closes
 * after the host. `colon` is the offset after the user's. */
static void read_login_with_brackets(struct scan *scan, size_t colon, size_t mark)
{
    static const char network[] = "(?:tcp[46]?|unix|cloudsql)\\(";
    static const char server[] =
        "(?!sha\\d|v?\\d+\\.\\d+\\.\\d+(?![.\\d]))[\\w.:/-]{2,300}+(?![<>])";
    const struct bytes password = scan_slice(scan, colon, mark);
    if (password.size > PASSWORD_MAX_BYTES || !scan_spend(scan, colon, password.size / 4))
        return;
    const bool is_generated = has_one_of(password, G_CSET_DIGITS "!#$%&*+=?^~()[]{}") &&
                              has_one_of(password, G_CSET_A_2_Z) &&
                              has_one_of(password, G_CSET_a_2_z);
    struct range match;
    if (scan_match(scan, network, mark + 1, &match) ||
        (is_generated && scan_match(scan, server, mark + 1, &match)))
        scan_add(scan, colon, mark, RANGE_SECRET);
}

/* The first colon that only angle brackets separate from what follows the `end` of a word, or 0. */
static size_t colon_past(char end, size_t earlier, const struct word *word)
{
    if (!char_in(end, "<>"))
        return 0;
    return earlier ? earlier : word->first_colon;
}

static void word_step(struct word *word, char c, size_t at)
{
    if (c == '/') {
        *word = (struct word){ word->start, word->first_colon, at + 1, 0, word->slashes + 1 };
    } else if (c == ':') {
        word->first_colon = word->first_colon ? word->first_colon : at + 1;
        word->segment_colon = word->segment_colon ? word->segment_colon : at + 1;
    }
}

void find_address_passwords(struct scan *scan)
{
    if (!memchr(scan->text, '@', scan->size))
        return;
    struct word word = { 0 };
    size_t outer_colon = 0;
    for (size_t at = 0; at < scan->size && scan->budget > 0; at++) {
        const char c = scan->text[at];
        const bool starts_authority = c == '/' && scan_at(scan, at - 1) == '/';
        if (starts_authority)
            read_user_info(scan, at + 1);
        if (ends_address(c))
            outer_colon = colon_past(c, outer_colon, &word);
        if (c == '@') {
            read_login(scan, &word, at);
            if (outer_colon)
                read_login_with_brackets(scan, outer_colon, at);
        } else if ((starts_authority && scan_at(scan, at - 2) == ':') || ends_address(c) ||
                   (char_in(c, "='(") && !word.first_colon)) {
            word = (struct word){ .start = at + 1, .segment = at + 1 };
        } else {
            word_step(&word, c, at);
        }
    }
}

/* The offset after the = of NAME=, or 0. */
static size_t query_value_start(const struct scan *scan, size_t name)
{
    size_t at = name;
    while (at - name < QUERY_NAME_MAX_BYTES &&
           (is_name_char(scan_at(scan, at)) || char_in(scan_at(scan, at), "%[]$+:") ||
            (uint8_t)scan_at(scan, at) > 0x7f))
        at++;
    return at > name && scan_at(scan, at) == '=' ? at + 1 : 0;
}

static bool ends_query(const struct scan *scan, size_t at, char opener)
{
    const char c = scan_at(scan, at);
    const char next = scan_at(scan, at + 1);
    return ends_address(c) || (c == opener && is_quote(c)) || (c == '\\' && next == '"') ||
           (char_in(c, "');,`") && is_blank(next));
}

static void add_query_text(struct scan *scan, size_t start, size_t end)
{
    const struct bytes text = scan_slice(scan, start, end);
    if (!text_has_only(text, "*")) /* a filter's wildcard */
        scan_add(scan, start, end, text_find(text, "/") ? RANGE_QUERY_WITH_PATH : RANGE_QUERY);
}

/* Reads from the ? or # at `at`, and returns the query's end. */
static size_t read_query(struct scan *scan, size_t at, char opener)
{
    while (!ends_query(scan, at, opener)) {
        const size_t item = at;
        const size_t value = query_value_start(scan, item + (scan_has(scan, at, "&amp;") ? 5 : 1));
        at = MAX(item + 1, value);
        while (!ends_query(scan, at, opener) && scan->text[at] != '&')
            at++;
        if (value || at > item + 1)
            add_query_text(scan, value ? value : item, at);
    }
    return at;
}

/* A ? in a glob, a regular expression or prose is followed by neither NAME= nor a key. */
static bool starts_query(const struct scan *scan, size_t at)
{
    const char before = scan_at(scan, at - 1);
    if (char_in(before, "$\\*") ||
        (scan->text[at] == '#' && !is_name_char(before) && before != '/'))
        return false;
    const size_t end = scan_name_end(scan, at + 1);
    if (query_value_start(scan, at + 1))
        return true;
    if (scan->text[at] == '#')
        return false;
    for (size_t item = end; item - at < QUERY_NAME_MAX_BYTES && scan_at(scan, item) == '&';
         item = scan_name_end(scan, item + 1))
        if (query_value_start(scan, item + 1))
            return true;
    return end - at > BARE_ITEM_MIN_BYTES && value_is_generated(scan_slice(scan, at + 1, end));
}

void find_queries(struct scan *scan)
{
    if (!memchr(scan->text, '?', scan->size) && !memchr(scan->text, '#', scan->size))
        return;
    char opener = '\0';
    bool has_slash = false;
    for (size_t at = 0; at < scan->size; at++) {
        const char c = scan->text[at];
        if (ends_address(c) || is_quote(c)) {
            opener = c;
            has_slash = false;
        }
        has_slash |= c == '/';
        if ((c == '?' || (c == '#' && has_slash)) && starts_query(scan, at))
            at = read_query(scan, at, opener) - 1;
    }
}
