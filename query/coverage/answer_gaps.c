#include "query/coverage/answer_gaps.h"

#include "base/duration.h"
#include "cli/answering.h"
#include "collector/config.h"
#include "query/coverage/pruned.h"
#include "report/output.h"

const struct flag expectation_flags[] = {
    { "config", "FILE", "Read [coverage] from this file, not the log's " CONFIG_FILE, false },
    { 0 },
};

static const char **add_expected(const char **next, const char *const *names,
                                 struct redactor *redactor, struct arena *memory)
{
    for (; *names; names++) {
        g_autofree char *clean = redactor_clean(redactor, FIELD_SOURCE, *names);
        *next++ = arena_strdup(memory, clean);
    }
    *next = NULL;
    return next;
}

bool expectation_read(struct expectation *expectation, const struct args *args,
                      struct redactor *redactor, struct arena *memory, GError **error)
{
    const char *path = answering() ? answering_config() : args_text(args, "config");
    g_autoptr(Config) config = config_load(path, args_log_folder(args), error);
    if (!config)
        return false;
    int64_t silence = config->coverage.silence ? config->coverage.silence : DEFAULT_SILENCE;
    const char *length = args_text(args, "silence");
    if (length && !duration_parse(length, &silence))
        return fail(error, ERROR_USAGE,
                    "--silence takes a length such as 90s, 15m or 2h, not \"%s\"", length);
    const char *const *typed = args_texts(args, "expect");
    const size_t count =
        (size_t)g_strv_length((char **)typed) + g_strv_length((char **)config->coverage.expect);
    const char **sources = arena_new(memory, const char *, count + 1);
    add_expected(add_expected(sources, typed, redactor, memory), config->coverage.expect, redactor,
                 memory);
    *expectation = (struct expectation){ sources, silence, g_get_real_time() };
    return true;
}

/* A fault in a file that was not asked for must not keep an investigator from the log. */
static bool find_silences(struct answer_gaps *gaps, struct record_source *source,
                          const struct log_reader *reader, const struct args *args,
                          struct period period, GError **error)
{
    struct expectation expectation;
    g_autoptr(GError) cause = NULL;
    if (expectation_read(&expectation, args, reader->redactor, &gaps->memory, &cause))
        return silences_find_expected(source, &expectation, period, gaps->found, &gaps->memory,
                                      error);
    if (args_has(args, "config")) {
        g_propagate_error(error, g_steal_pointer(&cause));
        return false;
    }
    print_diagnostic("warning: cannot tell whether an expected source was silent: %s",
                     answering() ? "the server's configuration cannot be read" : cause->message);
    return true;
}

/* Prunes and silences are the whole log's, so a tenant's reader learns only their periods. */
static void hide_other_tenants(struct gap *gap)
{
    gap->source = NULL;
    gap->count = 0;
    gap->index = -1;
}

bool answer_gaps_load(struct answer_gaps *gaps, const struct log_reader *reader,
                      const struct args *args, const struct filter *filter, field_set applied,
                      GError **error)
{
    g_autoptr(RecordSource) whole =
        answering_tenant() ? record_source_from_snapshot(reader->snapshot) : NULL;
    struct record_source *source = whole ? whole : reader->source;
    gaps->found = g_array_new(false, false, sizeof(struct gap));
    gaps->loaded = gaps_load(reader->source, error);
    if (!gaps->loaded || !pruned_find(source, filter_period(filter), gaps->found, error) ||
        !find_silences(gaps, source, reader, args, filter_period(filter), error))
        return false;
    for (guint i = 0; whole && i < gaps->found->len; i++)
        hide_other_tenants(&g_array_index(gaps->found, struct gap, i));
    gaps->list = gaps_matching(gaps->loaded, filter, applied);
    gaps_add_matching(gaps->list, gaps->found, filter, applied);
    return true;
}

void answer_gaps_add(struct answer_gaps *gaps, const struct truncations *truncations)
{
    for (size_t i = 0; i < truncations->count; i++)
        g_ptr_array_add(gaps->list, (gpointer)&truncations->gaps[i]);
    g_ptr_array_sort(gaps->list, gap_pointers_by_time);
}

void answer_gaps_clear(struct answer_gaps *gaps)
{
    g_clear_pointer(&gaps->list, g_ptr_array_unref);
    g_clear_pointer(&gaps->loaded, gaps_free);
    g_clear_pointer(&gaps->found, g_array_unref);
    arena_clear(&gaps->memory);
}
