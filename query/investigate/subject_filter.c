#include "query/investigate/subject_filter.h"

#include "event/spelling.h"

struct subject_test {
    struct subject *subject;
    GPtrArray *digests;
};

char *subject_digest(struct digester *digester, const char *name)
{
    g_autofree char *core = g_strstrip(g_utf8_make_valid(name, -1));
    g_autoptr(GString) scratch = g_string_new(NULL);
    const char *folded = spelling_fold(core, scratch);
    GString *digest = g_string_new(NULL);
    digest_append(digester, digest, DIGEST_FULL, folded, strlen(folded));
    return g_string_free(digest, false);
}

static bool is_of_subject(const struct event *record, void *context)
{
    const struct subject_test *test = context;
    const char *document = event_text(record, FIELD_DOCUMENT);
    for (guint i = 0; document && i < test->digests->len; i++)
        if (strstr(document, test->digests->pdata[i]))
            return true;
    /* A read is about whom it asked for, and not about the reader. */
    return event_kind(record) != KIND_LOG_ACCESS &&
           subject_find(test->subject, record) == MENTION_WHOLE;
}

static void subject_test_free(void *context)
{
    struct subject_test *test = context;
    subject_free(test->subject);
    g_ptr_array_unref(test->digests);
    g_free(test);
}

void filter_by_subject(struct filter *filter, struct subject *subject, struct digester *digester)
{
    struct subject_test *test = g_new(struct subject_test, 1);
    *test = (struct subject_test){ subject, g_ptr_array_new_with_free_func(g_free) };
    const GPtrArray *names = subject_names(subject);
    for (guint i = 0; i < names->len; i++)
        g_ptr_array_add(test->digests, subject_digest(digester, names->pdata[i]));
    filter_set_test(filter,
                    (struct filter_test){ SUBJECT_FIELDS, is_of_subject, test, subject_test_free });
    if (filter_asks_for(filter, FIELD_KIND))
        return;
    uint64_t kinds = 0;
    for (enum kind kind = KIND_TASK_START; kind < KIND_COUNT; kind++)
        kinds |= (uint64_t)(!kind_is_log(kind) || kind == KIND_LOG_ACCESS) << kind;
    filter_require(filter, FIELD_KIND, kinds);
}
