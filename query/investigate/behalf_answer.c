#include "query/investigate/behalf_answer.h"

#include "query/investigate/similar.h"

enum {
    DOCUMENT_ROW_BYTES = 2560, /* as measured, beside its strings */
    STRING_COPIES = 4,         /* in the document, in its text, and once more when escaped */
};

/* Asked about an agent alone, the answer includes what it did for no known principal. */
static bool choose_whose(struct filter *whose, const struct log_reader *reader,
                         const char *principal, const char *const *actors, GError **error)
{
    filter_set_aliases(whose, reader->aliases);
    if (!actors[0] || strcmp(principal, "*") != 0)
        return filter_add(whose, reader->redactor, "principal", principal, error);
    for (; *actors; actors++)
        if (!filter_add(whose, reader->redactor, "actor", *actors, error))
            return false;
    return true;
}

bool behalf_answer_gather(struct behalf_answer *answer, const struct log_reader *reader,
                          const char *principal, const char *const *actors, GError **error)
{
    g_autofree char *normal = principal_normalize(reader->redactor, principal);
    g_autofree char *any_actor = g_strjoinv(" or ", (char **)actors);
    answer->principal = g_strdup(aliases_main(reader->aliases, normal));
    answer->actors = actors[0] ? redactor_clean(reader->redactor, FIELD_ACTOR, any_actor) : NULL;
    answer->period = filter_period(reader->filter);
    answer->summary = g_new0(struct behalf, 1);

    g_autoptr(Filter) whose = filter_new();
    if (!choose_whose(whose, reader, principal, actors, error) ||
        !behalf_compute(answer->summary, reader->history, whose, reader->filter, error) ||
        !answer_gaps_for_actions(&answer->gaps, reader, &answer->summary->truncations, error))
        return false;
    answer_gaps_keep_principals(&answer->gaps, reader, whose);
    answer->similar = similar_find(reader->source, FIELD_PRINCIPAL, normal, error);
    return answer->similar != NULL;
}

bool behalf_answer_check_memory(const struct behalf_answer *answer,
                                const struct record_source *source, GError **error)
{
    size_t bytes = 0;
    for (enum behalf_list list = 0; list < LIST_COUNT; list++) {
        const struct ranking *ranking = &answer->summary->lists[list];
        const size_t strings = ranking->bytes / MAX(ranking->rows->len, 1);
        bytes +=
            MIN(ranking->rows->len, answer->limit) * (DOCUMENT_ROW_BYTES + STRING_COPIES * strings);
    }
    return record_source_check_memory(source, bytes, "an answer with this --limit", error);
}

void behalf_answer_clear(struct behalf_answer *answer)
{
    g_strfreev(answer->similar);
    answer_gaps_clear(&answer->gaps);
    if (answer->summary)
        behalf_clear(answer->summary);
    g_free(answer->summary);
    g_free(answer->actors);
    g_free(answer->principal);
}

bool behalf_answer_is_empty(const struct behalf_answer *answer)
{
    const struct behalf *summary = answer->summary;
    return summary->tasks == 0 && summary->lists[LIST_PRINCIPALS].actions == 0 &&
           summary->live_credentials == 0;
}
