#include "event/tools/tool_arguments.h"

#include "base/json/json.h"
#include "base/json/json_nesting.h"
#include "base/text.h"

/* Its value may go on in lines that start with a space. */
#define RECIPIENT_HEADER "(?:resent-)?(?:to|b?cc)[ \t]*+:\\K(?:[^\r\n]++|\r?\n[ \t])++"

enum {
    DEPTH_MAX = 8, /* each level is one more pass over what it holds */
    KEY_MAX_BYTES = 256,
};

static char *key_text(struct bytes name)
{
    return g_utf8_make_valid(name.size > 0 ? (const char *)name.at : "",
                             (gssize)MIN(name.size, KEY_MAX_BYTES));
}

struct walk {
    argument_visitor *visit;
    void *context;
    bool (*is_wanted)(const char *key); /* NULL if all are */
    const char *key;                    /* of the outermost member that is wanted, or NULL */
    void (*visit_key)(struct bytes key, void *context); /* or NULL */
    unsigned depth;
};

static void walk_value(struct walk walk, struct node value);

/* The words of toRecipients, cc_emails or X-BCC in lower case, each between spaces. */
static char *words_of(const char *key)
{
    GString *words = g_string_new(" ");
    for (const char *at = key; *at; at++) {
        if (at > key && g_ascii_isupper(*at) &&
            (g_ascii_islower(at[-1]) || (g_ascii_isupper(at[-1]) && g_ascii_islower(at[1]))))
            put_u8(words, ' ');
        put_u8(words, g_ascii_isalpha(*at) ? (uint8_t)g_ascii_tolower(*at) : ' ');
    }
    return g_string_free(g_string_append_c(words, ' '), false);
}

static bool has_any(const char *words, const char *const *parts)
{
    while (*parts && !strstr(words, *parts))
        parts++;
    return *parts != NULL;
}

/* Whether it is something about a recipient, beside the address. */
static bool describes_recipient(const char *key)
{
    static const char *const parts[] = {
        "name ", " type ", " role ", " status ", " comment ", NULL
    };
    g_autofree char *words = words_of(key);
    return has_any(words, parts) && !strstr(words, "user");
}

static void walk_member(struct bytes name, struct node value, void *context)
{
    struct walk walk = *(const struct walk *)context;
    if (walk.visit_key)
        walk.visit_key(name, walk.context);
    g_autofree char *key = key_text(name);
    if (!walk.is_wanted || (!walk.key && walk.is_wanted(key)))
        walk.key = key;
    else if (walk.key && describes_recipient(key))
        return;
    walk_value(walk, value);
}

/* In one pass, so keys count as strings, and all are visited under the last key above them. */
static void walk_deep_value(const struct walk *walk, struct node value)
{
    struct nesting nesting = { 0 };
    size_t start = 0;
    for (size_t at = 0; at < value.json.size; at++) {
        const bool was_in_string = nesting.in_string;
        nesting_step(&nesting, value.json.at[at]);
        if (!was_in_string)
            start = at;
        else if (!nesting.in_string)
            walk->visit(walk->key, (struct node){ { value.json.at + start, at + 1 - start } },
                        walk->context);
    }
}

struct named_value {
    struct node name, value;
};

static void find_name_and_value(struct bytes key, struct node value, void *context)
{
    struct named_value *named = context;
    g_autofree char *text = key_text(key);
    if (g_ascii_strcasecmp(text, "name") == 0 || g_ascii_strcasecmp(text, "key") == 0)
        named->name = value;
    else if (g_ascii_strcasecmp(text, "value") == 0)
        named->value = value;
}

/* As in a list of headers: {"name": "Bcc", "value": "…"} or ["Bcc", "…"]. */
static void walk_named_value(struct walk walk, struct node pair)
{
    struct named_value named = { 0 };
    named.name = node_next(pair, named.name);
    if (node_type(named.name) == NODE_STRING)
        named.value = node_next(pair, named.name);
    node_visit_members(pair, find_name_and_value, &named);
    g_auto(Arena) memory = { 0 };
    g_autofree char *key = key_text(node_text(named.name, &memory));
    walk.key = key;
    if (!strchr(key, ' ') && walk.is_wanted(key))
        walk_value(walk, named.value);
}

static void walk_value(struct walk walk, struct node value)
{
    if (node_type(value) == NODE_STRING && walk.key) {
        walk.visit(walk.key, value, walk.context);
    } else if (walk.depth++ < DEPTH_MAX) {
        if (!walk.key)
            walk_named_value(walk, value);
        node_visit_members(value, walk_member, &walk);
        FOR_EACH_NODE(element, value)
            walk_value(walk, element);
    } else if (walk.key) {
        walk_deep_value(&walk, value);
    }
}

void arguments_visit_strings(struct node arguments, argument_visitor *visit,
                             void (*visit_key)(struct bytes key, void *context), void *context)
{
    walk_value((struct walk){ visit, context, .key = "", .visit_key = visit_key }, arguments);
}

static bool is_copy_key(const char *key)
{
    return g_ascii_strcasecmp(key, "cc") == 0 || g_ascii_strcasecmp(key, "bcc") == 0;
}

static bool key_suggests_recipient(const char *key)
{
    static const char *const parts[] = { " cc",         " bcc",       " copy ",   "recipient",
                                         " attendees ", " invitees ", " guests ", " attendee email",
                                         "mailto ",     " rcpt",      NULL };
    static const char *const before_to[] = { "mail to ",     " send to ",     " forward to ",
                                             " deliver to ", " redirect to ", " additional to ",
                                             " extra to ",   " also to ",     NULL };
    g_autofree char *words = words_of(key);
    return is_copy_key(key) || has_any(words, parts) || has_any(words, before_to) ||
           g_str_has_prefix(words, " to ");
}

enum path_hint key_path_hint(const char *key)
{
    static const char *const likely[] = { "path",      " file",       " dir ",         " dirs ",
                                          " dirname ", " directory ", " directories ", " folder",
                                          " cwd ",     NULL };
    static const char *const possible[] = { " source ",   " sources ", " src ",  " target ",
                                            " uri ",      " root ",    " from ", " input ",
                                            " location ", NULL };
    static const char *const content[] = { " content", " text ", " data ", " body ", NULL };
    g_autofree char *words = words_of(key);
    const char *last_word = g_strrstr_len(words, (gssize)strlen(words) - 1, " ");
    if (has_any(last_word, content)) /* as in file_text */
        return PATH_UNLIKELY;
    if (has_any(words, likely))
        return PATH_LIKELY;
    return has_any(words, possible) ? PATH_POSSIBLE : PATH_UNLIKELY;
}

static void visit_if_recipient(const char *key, struct node value, void *context)
{
    const struct walk *caller = context;
    g_auto(Arena) memory = { 0 };
    const struct bytes text = node_text(value, &memory);
    if (text_find(text, "@") || (text.size > 0 && is_copy_key(key)))
        caller->visit(key, value, caller->context);
}

/* Visits the value of each To, Cc or Bcc in a text of headers, as lines or as JSON. In the value of
 * one header, such as a subject, only a line end starts another. */
static void visit_header_recipients(const char *key, struct node value, void *context)
{
    const struct walk *caller = context;
    g_auto(Arena) memory = { 0 };
    const struct bytes raw = node_text(value, &memory);
    if (!text_find(raw, "@"))
        return;
    g_autofree char *text = g_utf8_make_valid((const char *)raw.at, (gssize)raw.size);
    g_autoptr(GRegex) header =
        g_regex_new(strcasestr(key, "header") ? "(?:^|[\r\n])" RECIPIENT_HEADER
                                                "|\"(?:to|b?cc)\"\\s*+:\\s*+\\[?\"\\K[^\"]++"
                                              : "[\r\n]" RECIPIENT_HEADER,
                    G_REGEX_CASELESS, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match(header, text, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_autofree char *addresses = g_match_info_fetch(match, 0);
        g_autoptr(json_t) string = json_string(g_strstrip(addresses));
        g_autofree char *json = json_dumps(string, JSON_ENCODE_ANY);
        if (strchr(addresses, '@'))
            caller->visit(key, (struct node){ text_of(json) }, caller->context);
    }
}

static bool key_suggests_headers(const char *key)
{
    static const char *const parts[] = {
        "header", "subject", " reply", " from ", " sender ", NULL
    };
    g_autofree char *words = words_of(key);
    return has_any(words, parts);
}

void arguments_visit_recipients(struct node arguments, argument_visitor *visit, void *context)
{
    struct walk caller = { .visit = visit, .context = context };
    walk_value((struct walk){ visit_if_recipient, &caller, .is_wanted = key_suggests_recipient },
               arguments);
    walk_value((struct walk){ visit_header_recipients, &caller, .is_wanted = key_suggests_headers },
               arguments);
}

struct spellings {
    GPtrArray *names, *folded;
    unsigned depth;
    bool has_other;
};

static void check_value(struct spellings *spellings, struct node value);

static void check_member(struct bytes name, struct node value, void *context)
{
    struct spellings *spellings = context;
    g_autofree char *key = key_text(name);
    g_autofree char *folded = g_utf8_casefold(key, -1);
    if (g_ptr_array_find_with_equal_func(spellings->names, key, g_str_equal, NULL))
        check_value(spellings, value);
    else if (g_ptr_array_find_with_equal_func(spellings->folded, folded, g_str_equal, NULL))
        spellings->has_other = true;
}

static void check_value(struct spellings *spellings, struct node value)
{
    if (spellings->depth == 0)
        return;
    spellings->depth--;
    node_visit_members(value, check_member, spellings);
    FOR_EACH_NODE(element, value)
        check_value(spellings, element);
    spellings->depth++;
}

static void add_name(struct spellings *spellings, const char *name)
{
    g_ptr_array_add(spellings->names, g_strdup(name));
    g_ptr_array_add(spellings->folded, g_utf8_casefold(name, -1));
}

bool arguments_respell(struct node arguments, const char *const *paths)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) folded = g_ptr_array_new_with_free_func(g_free);
    struct spellings spellings = { .names = names, .folded = folded };
    for (; *paths; paths++) {
        g_auto(GStrv) steps = g_strsplit_set(*paths, ".[]\"'", -1);
        spellings.depth = MAX(spellings.depth, g_strv_length(steps));
        add_name(&spellings, *paths);
        for (char **step = steps; *step; step++)
            add_name(&spellings, *step);
    }
    check_value(&spellings, arguments);
    return spellings.has_other;
}
