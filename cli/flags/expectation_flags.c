#include "cli/flags/expectation_flags.h"

#include "base/duration.h"
#include "collector/served_config.h"

const struct flag expectation_flags[] = {
    { "config", "FILE", "Read [coverage] from this file, not the one that serve last ran with",
      false },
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
    const char *path =
        args_remote(args) ? args_remote(args)->config_path : args_text(args, "config");
    g_autoptr(Config) config = served_config_load(path, args_log_folder(args), error);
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

bool expect_sources(struct output *out, struct answer_gaps *gaps, const struct log_reader *reader,
                    const struct args *args, GError **error)
{
    g_autoptr(GError) cause = NULL;
    if (expectation_read(&gaps->expected, args, reader->redactor, &gaps->memory, &cause))
        return true;
    if (args_has(args, "config")) {
        g_propagate_error(error, g_steal_pointer(&cause));
        return false;
    }
    print_diagnostic(out, "warning: cannot tell whether an expected source was silent: %s",
                     args_remote(args) ? "the server's configuration cannot be read"
                                       : cause->message);
    return true;
}
