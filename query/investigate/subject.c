#include "query/investigate/subject.h"

#include "event/spelling.h"
#include "query/investigate/value_search.h"
#include "query/investigate/whole_name.h"

enum {
    SHORTEST_CONCEALED_PART = 5 /* a shorter name inside a word is more likely chance */
};

/* The fields whose every text is the name of one person. */
#define PERSON_FIELDS (FIELD_BIT(FIELD_PRINCIPAL) | FIELD_BIT(FIELD_APPROVER))

/* The needles are the folded spellings. They form a trie, so that a search costs about the same
 * however many there are. Node 0 stands for none. */
struct trie_node {
    uint32_t child, sibling;
    char byte;
    bool ends_needle;
};

struct subject {
    struct redactor *redactor;
    const struct aliases *aliases;
    GPtrArray *names, *digests;
    GPtrArray *needles;
    GArray *nodes;
    uint32_t roots[256]; /* by first byte */
    GString *folded, *unescaped;
    bool only_in_clear;
};

struct subject *subject_new(struct redactor *redactor, const struct aliases *aliases)
{
    struct subject *subject = g_new(struct subject, 1);
    *subject = (struct subject){
        .redactor = redactor,
        .aliases = aliases,
        .names = g_ptr_array_new_with_free_func(g_free),
        .digests = g_ptr_array_new_with_free_func(g_free),
        .needles = g_ptr_array_new_with_free_func(g_free),
        .nodes = g_array_new(false, true, sizeof(struct trie_node)),
        .folded = g_string_new(NULL),
        .unescaped = g_string_new(NULL),
    };
    g_array_set_size(subject->nodes, 1);
    return subject;
}

void subject_free(struct subject *subject)
{
    if (!subject)
        return;
    g_ptr_array_unref(subject->names);
    g_ptr_array_unref(subject->digests);
    g_ptr_array_unref(subject->needles);
    g_array_unref(subject->nodes);
    g_string_free(subject->folded, true);
    g_string_free(subject->unescaped, true);
    g_free(subject);
}

const GPtrArray *subject_names(const struct subject *subject)
{
    return subject->names;
}

const GPtrArray *subject_digests(const struct subject *subject)
{
    return subject->digests;
}

static struct trie_node *node_at(const struct subject *subject, uint32_t number)
{
    return &g_array_index(subject->nodes, struct trie_node, number);
}

static uint32_t find_child(const struct subject *subject, uint32_t parent, char byte)
{
    uint32_t child = node_at(subject, parent)->child;
    while (child && node_at(subject, child)->byte != byte)
        child = node_at(subject, child)->sibling;
    return child;
}

static uint32_t add_child(struct subject *subject, uint32_t parent, char byte)
{
    uint32_t child = parent ? find_child(subject, parent, byte) : subject->roots[(uint8_t)byte];
    if (child)
        return child;
    child = subject->nodes->len;
    const struct trie_node node = { .sibling = node_at(subject, parent)->child, .byte = byte };
    g_array_append_val(subject->nodes, node);
    *(parent ? &node_at(subject, parent)->child : &subject->roots[(uint8_t)byte]) = child;
    return child;
}

static void add_needle(struct subject *subject, const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    char *folded = g_strdup(spelling_fold(valid, subject->folded));
    g_ptr_array_add(subject->needles, folded);
    uint32_t node = 0;
    for (const char *at = folded; *at; at++)
        node = add_child(subject, node, *at);
    node_at(subject, node)->ends_needle = true;
}

static void add_spelling(struct subject *subject, GPtrArray *spellings, const char *text)
{
    if (!*text || g_ptr_array_find_with_equal_func(spellings, text, g_str_equal, NULL))
        return;
    g_ptr_array_add(spellings, g_strdup(text));
    add_needle(subject, text);
}

void subject_add_digest(struct subject *subject, const char *digest)
{
    add_spelling(subject, subject->digests, digest);
}

/* Adds the digests of the whole value, but not the markers of its parts, which unrelated records
 * may share. */
static void add_digests(struct subject *subject, const char *text)
{
    g_autoptr(ValueSearch) search =
        value_search_new(subject->redactor, (struct bytes){ (const uint8_t *)text, strlen(text) });
    for (guint i = 0; i < search->digests->len; i++) {
        const struct value_digest *digest = &g_array_index(search->digests, struct value_digest, i);
        if (!g_str_equal(digest->taken_as, DIGEST_OF_PART))
            subject_add_digest(subject, digest->text);
    }
}

static void add_name(struct subject *subject, const char *name)
{
    g_autofree char *escaped = g_uri_escape_string(name, NULL, false);
    g_autofree char *as_resource = redactor_clean(subject->redactor, FIELD_RESOURCE, name);
    g_autofree char *as_principal = redactor_clean(subject->redactor, FIELD_PRINCIPAL, name);
    add_spelling(subject, subject->names, name);
    add_spelling(subject, subject->names, as_resource);
    add_spelling(subject, subject->names, as_principal);
    if (subject->only_in_clear)
        return;
    add_digests(subject, name);
    add_digests(subject, escaped);
}

void subject_only_in_clear(struct subject *subject)
{
    subject->only_in_clear = true;
}

void subject_add(struct subject *subject, const char *name)
{
    g_autofree char *core = g_strstrip(g_strdup(name));
    g_autofree char *known = principal_normalize(subject->redactor, core);
    add_name(subject, core);
    if (spelling_is_mail_address(known))
        add_name(subject, known);
    for (const char *const *alias = aliases_names(subject->aliases, known); alias && *alias;
         alias++)
        add_name(subject, *alias);
}

static enum mention judge_match(const char *text, const char *at, size_t size, bool is_one_name)
{
    if (!name_is_whole(text, at, size))
        return !is_one_name && name_starts_file_name(text, at, size) ? MENTION_UNCLEAR
                                                                     : MENTION_PARTIAL;
    return name_is_unclear(text, at, size, is_one_name) ? MENTION_UNCLEAR : MENTION_WHOLE;
}

static enum mention find_in_text(const struct subject *subject, const char *stored,
                                 bool is_one_name)
{
    const char *text = spelling_fold(stored, subject->folded);
    enum mention mention = MENTION_NONE;
    for (const char *at = text; *at && mention != MENTION_WHOLE; at++) {
        size_t size = 1;
        for (uint32_t node = subject->roots[(uint8_t)*at]; node;
             node = find_child(subject, node, at[size++])) {
            if (!node_at(subject, node)->ends_needle)
                continue;
            const enum mention here = judge_match(text, at, size, is_one_name);
            mention = MAX(mention, here);
        }
    }
    return mention;
}

/* Whether some backslash starts no escape, as in a Windows path. */
static bool has_plain_backslash(const char *text)
{
    if (g_ascii_isalpha(text[0]) && g_str_has_prefix(text + 1, ":\\") && text[3] != '\\')
        return true;
    for (const char *at = text; (at = strchr(at, '\\')) != NULL && at[1]; at += 2)
        if (g_ascii_isalpha(at[1]) && !strchr("befnrtux", at[1]))
            return true;
    return false;
}

static enum mention find_in_item(const struct subject *subject, const char *item, bool is_one_name)
{
    const char *unescaped = name_unescape(item, subject->unescaped);
    const enum mention as_stored = find_in_text(subject, item, is_one_name);
    const enum mention decoded =
        unescaped ? find_in_text(subject, unescaped, is_one_name) : MENTION_NONE;
    const enum mention plain = MAX(as_stored, decoded);
    const char *bare =
        plain == MENTION_WHOLE ? NULL : name_unescape_fully(item, subject->unescaped);
    const enum mention hidden = bare ? find_in_text(subject, bare, is_one_name) : MENTION_NONE;
    /* In a person's own name a backslash is likely no escape: CORP\tann is not ann. */
    const bool is_doubtful = hidden == MENTION_WHOLE && (is_one_name || has_plain_backslash(item));
    return MAX(plain, is_doubtful ? MENTION_UNCLEAR : hidden);
}

enum mention subject_find(const struct subject *subject, const struct event *record)
{
    enum mention mention = MENTION_NONE;
    FOR_EACH_FIELD(id, record->present & SUBJECT_FIELDS) {
        if (field_is_number(id))
            continue;
        /* A string reads as a list of one. */
        FOR_EACH_ITEM(item, record, id) {
            const enum mention here = find_in_item(subject, item, FIELD_BIT(id) & PERSON_FIELDS);
            if (here == MENTION_WHOLE)
                return here;
            mention = MAX(mention, here);
        }
    }
    return mention;
}

/* How many bytes from `at` spell the needle, in any letter case; 0 if they do not. */
static size_t size_of_match(const char *at, const char *needle)
{
    const char *end = at;
    for (; *needle; needle = g_utf8_next_char(needle), end = g_utf8_next_char(end))
        if (g_unichar_toupper(g_utf8_get_char(end)) != g_unichar_toupper(g_utf8_get_char(needle)))
            return 0;
    return (size_t)(end - at);
}

static size_t longest_mention_at(const struct subject *subject, const char *text, const char *at)
{
    size_t longest = 0;
    for (guint i = 0; i < subject->needles->len; i++) {
        const size_t size = size_of_match(at, subject->needles->pdata[i]);
        if (size > longest &&
            (size >= SHORTEST_CONCEALED_PART || name_is_delimited(text, at, size)))
            longest = size;
    }
    return longest;
}

/* NULL if the text has no mention. */
static char *conceal_mentions(const struct subject *subject, const char *typed)
{
    g_autofree char *text = g_utf8_normalize(typed, -1, G_NORMALIZE_NFC);
    g_autoptr(GString) out = g_string_new(NULL);
    for (const char *at = text; *at;) {
        const size_t size = longest_mention_at(subject, text, at);
        const char *next = size > 0 ? at + size : g_utf8_next_char(at);
        if (size > 0)
            digest_append(redactor_digester(subject->redactor), out, MARKER_REDACTED, at, size);
        else
            g_string_append_len(out, at, next - at);
        at = next;
    }
    return g_str_equal(out->str, text) ? NULL : g_strdup(out->str);
}

char *subject_conceal(const struct subject *subject, const char *text)
{
    g_autofree char *clean = redactor_clean(subject->redactor, FIELD_APPROVER, text);
    g_autofree char *concealed = conceal_mentions(subject, clean);
    const char *so_far = concealed ? concealed : clean;
    const char *unescaped = name_unescape(so_far, subject->unescaped);
    char *decoded = unescaped ? conceal_mentions(subject, unescaped) : NULL;
    return decoded ? decoded : g_strdup(so_far);
}
