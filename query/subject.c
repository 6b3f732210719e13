#include "query/subject.h"

#include "query/traces.h"

enum {
    SHORTEST_CONCEALED_PART = 5 /* a shorter name inside a word is more likely chance */
};

struct subject {
    struct redactor *redactor;
    const struct aliases *aliases;
    GPtrArray *spellings;
};

struct subject *subject_new(struct redactor *redactor, const struct aliases *aliases)
{
    struct subject *subject = g_new(struct subject, 1);
    *subject = (struct subject){ redactor, aliases, g_ptr_array_new_with_free_func(g_free) };
    return subject;
}

void subject_free(struct subject *subject)
{
    if (!subject)
        return;
    g_ptr_array_unref(subject->spellings);
    g_free(subject);
}

/* Takes the text, which may be NULL. */
static void add_spelling(struct subject *subject, char *text)
{
    if (text && *text &&
        !g_ptr_array_find_with_equal_func(subject->spellings, text, g_str_equal, NULL))
        g_ptr_array_add(subject->spellings, text);
    else
        g_free(text);
}

/* Not the markers of its parts: unrelated records may share those. */
static void add_with_digests(struct subject *subject, const char *text)
{
    add_spelling(subject, g_strdup(text));
    g_autoptr(Traces) traces =
        traces_new(subject->redactor, (struct bytes){ (const uint8_t *)text, strlen(text) });
    for (guint i = 0; i < traces->digests->len; i++) {
        const struct trace_text *trace = &g_array_index(traces->digests, struct trace_text, i);
        if (!g_str_equal(trace->reading, TRACE_OF_PART))
            add_spelling(subject, g_strdup(trace->text));
    }
}

static void add_name(struct subject *subject, const char *name)
{
    g_autofree char *escaped = g_uri_escape_string(name, NULL, false);
    add_with_digests(subject, name);
    add_with_digests(subject, escaped);
    add_spelling(subject, g_uri_escape_string(name, G_URI_RESERVED_CHARS_ALLOWED_IN_PATH, false));
    add_spelling(subject, redactor_clean(subject->redactor, FIELD_RESOURCE, name));
    add_spelling(subject, redactor_clean(subject->redactor, FIELD_PRINCIPAL, name));
}

void subject_add(struct subject *subject, const char *name)
{
    g_autofree char *core = g_strstrip(g_strdup(name));
    g_autofree char *clean = redactor_clean(subject->redactor, FIELD_PRINCIPAL, core);
    add_name(subject, core);
    for (const char *const *alias = aliases_names(subject->aliases, clean); alias && *alias;
         alias++)
        add_name(subject, *alias);
}

/* An escape, such as %20 or \n, is no part of the word after it. */
static bool starts_word(const char *text, const char *at)
{
    return at == text || !g_ascii_isalnum(*at) || !g_ascii_isalnum(at[-1]) ||
           (at - text >= 2 && at[-2] == '\\') ||
           (at - text >= 3 && at[-3] == '%' && g_ascii_isxdigit(at[-2]));
}

static bool is_whole(const char *text, const char *at, size_t size)
{
    return starts_word(text, at) && !(g_ascii_isalnum(at[size - 1]) && g_ascii_isalnum(at[size]));
}

static enum mention find_in_text(const struct subject *subject, const char *text)
{
    enum mention mention = MENTION_NONE;
    for (guint i = 0; i < subject->spellings->len; i++) {
        const char *spelling = subject->spellings->pdata[i];
        for (const char *at = text; (at = strcasestr(at, spelling)) != NULL; at++) {
            if (is_whole(text, at, strlen(spelling)))
                return MENTION_WHOLE;
            mention = MENTION_PARTIAL;
        }
    }
    return mention;
}

enum mention subject_find(const struct subject *subject, const struct event *record)
{
    enum mention mention = MENTION_NONE;
    FOR_EACH_FIELD(id, record->present & ~FIELD_BIT(FIELD_SALT)) {
        if (field_is_number(id))
            continue;
        /* A text reads as a list of one. */
        FOR_EACH_ITEM(item, record, id) {
            const enum mention here = find_in_text(subject, item);
            if (here == MENTION_WHOLE)
                return here;
            mention = MAX(mention, here);
        }
    }
    return mention;
}

static size_t longest_mention_at(const struct subject *subject, const char *text, const char *at)
{
    size_t longest = 0;
    for (guint i = 0; i < subject->spellings->len; i++) {
        const char *spelling = subject->spellings->pdata[i];
        const size_t size = strlen(spelling);
        if (size > longest && g_ascii_strncasecmp(at, spelling, size) == 0 &&
            (size >= SHORTEST_CONCEALED_PART || is_whole(text, at, size)))
            longest = size;
    }
    return longest;
}

char *subject_conceal(const struct subject *subject, const char *text)
{
    g_autofree char *clean = redactor_clean(subject->redactor, FIELD_APPROVER, text);
    g_autoptr(GString) out = g_string_new(NULL);
    for (const char *at = clean; *at;) {
        const size_t size = longest_mention_at(subject, clean, at);
        if (size > 0)
            digest_append(redactor_digester(subject->redactor), out, MARKER_REDACTED, at, size);
        else
            g_string_append_c(out, *at);
        at += MAX(size, 1);
    }
    return g_utf8_make_valid(out->str, -1);
}
