/* Finds a secret's name, then what joins it to a value, then the value. */
#include "event/redact/secret_names.h"
#include "event/redact/secret_values.h"

enum joint_kind {
    JOINT_SURE,     /* it joins nothing but a name and its value */
    JOINT_COLON,    /* likewise, except after a path */
    JOINT_ELEMENT,  /* the match itself is the value */
    JOINT_CALL,     /* its argument is the secret if it is a password, and else names one */
    JOINT_TIGHT,    /* scopes and ARNs have it too */
    JOINT_DOUBTFUL, /* prose and lists have it too, so it is sure only after a flag */
};

#define CLOSE "(?:\\[\\w{0,8}\\])?[\"'`]?\\]?(?:\\*\\*)?"
#define GAP "[ \\t]{0,64}+"
#define SPACE "[ \\t]{1,64}+"
#define BREAK "\\s{0,64}+"
#define LIST "(?:\\[" BREAK "(?=[\"']))?"
#define NO_PAIR "(?![\\w.-]{1,64}+(?:=[^=]|:\\s))"

/* What follows a name. The first that matches counts, if it starts with one of these bytes. */
static const struct joint {
    const char *starts;
    enum joint_kind kind;
    const char *pattern;
} joints[] = {
    /* {"name": "password", "value": "x"}, <add key="password" value="x"/>, and YAML. */
    { "\"'\r\n,", JOINT_SURE,
      "(?i)[\"']?(?:,|: ?\\{)?" BREAK "[\"']?(?:parameter)?value[\"']?" GAP "[:=]" GAP },
    { "\"", JOINT_SURE, "\"\\r?\\n\\r?\\n" }, /* a multipart form */
    { ":", JOINT_SURE, ": ?(?:str|string|String|&str) = " },
    { "=:?+[]\"'`* \t", JOINT_SURE,
      CLOSE "(?:" GAP "(?:=>|[:?+]=)" GAP "|" SPACE "(?:={1,3}|->|<-)" GAP "|=(?![ \\t])"
            "|(?<=[\"'\\]])=" GAP ")" LIST },
    { "=", JOINT_SURE, "=" SPACE NO_PAIR "(?![-|&;<>\\\\])" },
    { ":[]\"'`* \t", JOINT_COLON,
      CLOSE GAP "(?:(?<=[\"']):" BREAK "|:(?:\\*\\*)?(?:(?: [|>][+-]?)?" GAP "\\r?\\n" SPACE
                "(?:- )?" NO_PAIR "|" SPACE "(?![\\r\\n])|(?=[\"'])))" LIST },
    { "> \"<", JOINT_ELEMENT,
      "(?:\"|</\\w{1,16}>" BREAK "<(?:string|value))?(?: [\\w:]{1,32}=[^<>]{0,256}+)?>" BREAK
      "(?:<!\\[CDATA\\[\\K(?s:.*?)(?=\\]\\]>|\\z)|(?:<value>)?\\K[^<]{1,4096}+(?=</"
      ")|(?<=>)\\K\\w++\\z)" },
    { "(", JOINT_CALL, "\\(" GAP "(?=[\"'])" },
    { " \t", JOINT_SURE, "(?i)" SPACE "for" SPACE "[^\\s=]{1,128}+" GAP "=" GAP "(?!password\\()" },
    { ":", JOINT_TIGHT, ":(?![\\s:]|//)" },
    { ":", JOINT_DOUBTFUL, ":" GAP "\\r?\\n" NO_PAIR },
    { "\"'", JOINT_DOUBTFUL, "[\"']" GAP ",?" BREAK "(?=[\"'])" },
    { "\"' \t", JOINT_DOUBTFUL,
      "[\"']?" SPACE "(?:\\\\\\r?\\n" GAP "|(?:is|was|to):? )?(?!--|-[a-zA-Z](?!\\w)|[|&;<>])" },
};

struct pair {
    struct secret_name name;
    size_t start, end; /* of the name */
    bool in_connection_string;
};

static bool is_flag(const struct scan *scan, const struct pair *pair)
{
    return scan->text[pair->start] == '-' && !pair->name.is_inside &&
           !scan_has(scan, pair->start, "--no-") && !scan_has(scan, pair->start, "--with-") &&
           !scan_has(scan, pair->start, "--skip-");
}

/* /etc/passwd is a file, and /password a flag on Windows. */
static bool is_in_path(const struct scan *scan, const struct pair *pair)
{
    const char before = scan_at(scan, pair->start - 2);
    return scan_at(scan, pair->start - 1) == '/' && !is_blank(before) && before != '/';
}

static bool is_in_element(const struct scan *scan, const struct pair *pair)
{
    size_t at = pair->start - 1;
    if (scan_at(scan, at) == ':') /* a namespace */
        for (at--; pair->start - at < 32 && is_name_char(scan_at(scan, at));)
            at--;
    return char_in(scan_at(scan, at), "<>\"");
}

static enum secrecy doubted(enum secrecy secrecy)
{
    if (secrecy == SECRET_PASSWORD)
        return SECRET_UNLESS_WORD;
    return secrecy > SECRET_IF_GENERATED ? SECRET_IF_GENERATED : SECRET_NEVER;
}

static bool is_password_file(const struct scan *scan, const struct pair *pair)
{
    return is_in_path(scan, pair) && text_is(scan_slice(scan, pair->start, pair->end), "passwd");
}

/* After a path, a colon often starts a message: "/run/token: permission denied". */
static enum secrecy after_colon(const struct scan *scan, const struct pair *pair)
{
    if (!is_in_path(scan, pair) || pair->name.secrecy == SECRET_HEADER)
        return pair->name.secrecy;
    return is_password_file(scan, pair) ? SECRET_NEVER
                                        : MIN(pair->name.secrecy, SECRET_UNLESS_WORD);
}

/* In password:reset and authorization:write, the colon makes a scope. */
static enum secrecy after_tight_colon(struct scan *scan, const struct pair *pair, size_t value)
{
    static const char verb[] =
        "(?i)(?:read|write|reset|change|update|create|delete|list|get|set|manage|admin|view|edit|"
        "rotate|verify|forgot|expire|check|recover|request|all|none|own|self|\\*)(?![a-z0-9])";
    static const char word[] = "(?!bearer|basic|token|digest)[a-z._-]{1,20}+(?![\\w=])";
    struct range match;
    if (pair->name.secrecy == SECRET_HEADER && scan_match(scan, word, value, &match))
        return SECRET_NEVER;
    if (scan_at(scan, pair->start - 1) == ':' || is_password_file(scan, pair) ||
        scan_match(scan, verb, value, &match))
        return SECRET_NEVER;
    if (pair->name.secrecy >= SECRET_PASSWORD)
        return after_colon(scan, pair);
    return scan_has(scan, pair->end - 3, "key") && pair->name.secrecy > SECRET_IF_GENERATED
               ? SECRET_UNLESS_WORD
               : doubted(pair->name.secrecy);
}

static bool is_variable(const struct scan *scan, const struct pair *pair)
{
    return text_has_only(scan_slice(scan, pair->start, pair->end), G_CSET_A_2_Z G_CSET_DIGITS "_");
}

/* Windows, csh and fish set a variable with a space in place of the equals sign. */
static bool is_being_set(const struct scan *scan, const struct pair *pair)
{
    static const char *const commands[] = { "setx ",   "setx /m ", "setenv ",
                                            "set -x ", "set -gx ", "set -ux " };
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
        if (scan_has(scan, pair->start - strlen(commands[i]), commands[i]))
            return true;
    return false;
}

static enum secrecy after_doubtful_joint(const struct scan *scan, const struct pair *pair,
                                         size_t value)
{
    const struct bytes name = scan_slice(scan, pair->start, pair->end);
    if (is_flag(scan, pair) || is_being_set(scan, pair))
        return pair->name.secrecy;
    if (text_is_one_of(name, "requirepass masterauth rootpw bindpw"))
        return SECRET_PASSWORD;
    /* A file or a program, as in: cp /etc/passwd BACKUP; passwd USER. */
    if (pair->name.is_inside || is_in_path(scan, pair) ||
        text_is_one_of(name, "passwd pwd pass sshpass htpasswd smbpasswd gpasswd chpasswd"))
        return SECRET_NEVER;
    /* ENV API_KEY VALUE and "config set API_KEY VALUE", but also "set API_KEY first". */
    if (is_variable(scan, pair) &&
        (scan_has(scan, pair->start - 4, "env ") || scan_has(scan, pair->start - 4, "set ")))
        return MIN(pair->name.secrecy, SECRET_UNLESS_WORD);
    const bool is_sql = text_is_one_of(name, "PASSWORD password") && scan_at(scan, value) == '\'' &&
                        scan->text[pair->end] == ' ';
    return is_sql ? SECRET_PASSWORD : doubted(pair->name.secrecy);
}

static enum secrecy secrecy_after(struct scan *scan, const struct pair *pair, enum joint_kind kind,
                                  size_t value)
{
    switch (kind) {
    case JOINT_COLON:
        return after_colon(scan, pair);
    case JOINT_ELEMENT:
        return is_in_element(scan, pair) ? pair->name.secrecy : SECRET_NEVER;
    case JOINT_CALL:
        return pair->name.secrecy == SECRET_PASSWORD ? SECRET_PASSWORD
                                                     : doubted(pair->name.secrecy);
    case JOINT_TIGHT:
        return after_tight_colon(scan, pair, value);
    case JOINT_DOUBTFUL:
        return after_doubtful_joint(scan, pair, value);
    default:
        return pair->name.secrecy;
    }
}

static bool starts_line(const struct scan *scan, size_t at)
{
    while (at > 0 && char_in(scan->text[at - 1], " \t-"))
        at--;
    return at == 0 || scan->text[at - 1] == '\n' || is_quote(scan->text[at - 1]);
}

static enum value_extent extent_of(const struct scan *scan, const struct pair *pair,
                                   enum joint_kind kind)
{
    const bool is_assigned = (kind == JOINT_SURE || kind == JOINT_COLON) && !is_flag(scan, pair);
    if (pair->name.secrecy == SECRET_HEADER && (is_assigned || kind == JOINT_TIGHT))
        return scan->text[pair->end] == '=' && scan_at(scan, pair->start - 1) == '&' ? VALUE_WORD
                                                                                     : VALUE_LINE;
    if (pair->name.secrecy != SECRET_PASSWORD || !is_assigned)
        return VALUE_WORD;
    if (pair->in_connection_string && kind == JOINT_SURE)
        return VALUE_SEMICOLON;
    const bool is_setting = kind == JOINT_COLON || scan->text[pair->end] == ' ';
    return is_setting && starts_line(scan, pair->start) ? VALUE_PHRASE : VALUE_WORD;
}

/* The scheme before a credential stays. */
static struct range read_value(struct scan *scan, size_t at, enum value_extent extent)
{
    static const char scheme[] = "(?i)[\"']?(?:bearer|basic|token|negotiate)" SPACE;
    struct range match;
    if (char_in(scan_at(scan, at + is_quote(scan_at(scan, at))), "BbTtNn") &&
        extent != VALUE_PHRASE && extent != VALUE_SEMICOLON && scan_match(scan, scheme, at, &match))
        return scan_value(scan, match.end, VALUE_WORD);
    return scan_value(scan, at, extent);
}

/* The entries after the first of ["a", "b"]. */
static void add_further_entries(struct scan *scan, struct range entry)
{
    struct range comma;
    while (scan_match(scan, "[\"']," BREAK "(?=[\"'])", entry.end, &comma)) {
        entry = scan_value(scan, comma.end, VALUE_WORD);
        scan_add(scan, entry.start, entry.end, RANGE_SECRET);
    }
}

static bool follows_bracket(const struct scan *scan, struct range joint)
{
    while (joint.end > joint.start && is_blank(scan->text[joint.end - 1]))
        joint.end--;
    return scan->text[joint.end - 1] == '[';
}

static const struct joint *find_joint(struct scan *scan, const struct pair *pair,
                                      struct range *match)
{
    /* A query's values are gone already, and what follows the space is not one. */
    if (char_in(scan_at(scan, pair->start - 1), "?&") && scan_has(scan, pair->end, "= "))
        return NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(joints); i++)
        if (char_in(scan_at(scan, pair->end), joints[i].starts) &&
            scan_match(scan, joints[i].pattern, pair->end, match))
            return &joints[i];
    return NULL;
}

/* In a form, an & starts the next pair. After a variable such as DB_PASSWORD, only another does. */
static size_t end_past_ampersands(struct scan *scan, const struct pair *pair, size_t end)
{
    struct range match;
    if (pair->name.secrecy != SECRET_PASSWORD || scan_at(scan, end) != '&' ||
        char_in(scan_at(scan, pair->start - 1), "?&;") || !is_variable(scan, pair))
        return end;
    while (scan->budget > 0 && scan_match(scan, "&(?![A-Z][A-Z_]{3,64}+=)\\w", end, &match))
        end = scan_value(scan, match.end - 1, VALUE_WORD).end;
    return end;
}

static void read_pair(struct scan *scan, struct pair *pair)
{
    struct range match;
    const struct joint *joint = find_joint(scan, pair, &match);
    if (!joint)
        return;
    const enum value_extent extent = extent_of(scan, pair, joint->kind);
    if (pair->name.is_inside)
        pair->name.secrecy = doubted(pair->name.secrecy);
    pair->name.secrecy = secrecy_after(scan, pair, joint->kind, match.end);
    pair->name.is_directory &= !pair->in_connection_string;
    if (!pair->name.secrecy)
        return;
    const struct range value =
        joint->kind == JOINT_ELEMENT
            ? match
            : read_value(scan, match.end,
                         pair->name.secrecy >= SECRET_PASSWORD ? extent : VALUE_WORD);
    /* In a path, key=VALUE/ names a partition. */
    if (pair->name.secrecy == SECRET_IF_GENERATED && is_in_path(scan, pair) &&
        text_is(scan_slice(scan, pair->start, pair->end), "key"))
        return;
    if (value_is_secret(pair->name, scan_slice(scan, value.start, value.end))) {
        scan_add(scan, value.start, end_past_ampersands(scan, pair, value.end), RANGE_SECRET);
        if (joint->kind != JOINT_ELEMENT && follows_bracket(scan, match))
            add_further_entries(scan, value);
    }
}

/* Server=db;Password=two words;… */
static bool is_in_connection_string(struct scan *scan, const struct pair *pair, bool saw_setting)
{
    static const char setting_follows[] =
        "(?i)=[^\\r\\n]{1,128}?; ?(?:server|data source|host|database|uid|user id|driver)=";
    struct range match;
    const size_t before = pair->start - 1 - (scan_at(scan, pair->start - 1) == ' ');
    if (pair->name.secrecy != SECRET_PASSWORD || scan_at(scan, pair->end) != '=')
        return false;
    return (saw_setting && scan_at(scan, before) == ';') ||
           scan_match(scan, setting_follows, pair->end, &match);
}

static bool is_connection_setting(const struct scan *scan, size_t start, size_t end)
{
    static const char *const settings[] = { "server=", "source=", "host=",     "dsn=",   "uid=",
                                            "id=",     "user=",   "database=", "driver=" };
    for (size_t i = 0; scan_at(scan, end) == '=' && i < G_N_ELEMENTS(settings); i++)
        if (scan_has(scan, start, settings[i]))
            return true;
    return false;
}

/* Prose writes "API key" as two words. */
static size_t start_with_qualifier(const struct scan *scan, const struct pair *pair)
{
    static const char *const names[] = { "api key", "access key", "secret key", "private key" };
    for (size_t i = 0; pair->end - pair->start == 3 && i < G_N_ELEMENTS(names); i++)
        if (scan_has(scan, pair->end - strlen(names[i]), names[i]))
            return pair->end - strlen(names[i]);
    return pair->start;
}

void find_pairs(struct scan *scan)
{
    bool saw_setting = false;
    for (size_t at = 0; at < scan->size && scan->budget > 0; at++) {
        if (!is_name_char(scan->text[at])) {
            at = scan_skip_colour_code(scan, at);
            continue;
        }
        struct pair pair = { .start = at, .end = scan_name_end(scan, at) };
        at = pair.end - 1;
        if (!char_in(scan_at(scan, pair.end), "=: \"'\t\r\n,?+[]`*><("))
            continue;
        saw_setting |= is_connection_setting(scan, pair.start, pair.end);
        pair.start = start_with_qualifier(scan, &pair);
        pair.name = secret_name_of(scan_slice(scan, pair.start, pair.end));
        if (!pair.name.secrecy)
            continue;
        pair.in_connection_string = is_in_connection_string(scan, &pair, saw_setting);
        read_pair(scan, &pair);
    }
}
