/* Finds the command, runs it, and turns its error into one message and an exit status. */
#include "base/suggest.h"
#include "base/version.h"
#include "cli/answering.h"
#include "cli/args.h"
#include "cli/crash.h"
#include "cli/help.h"
#include "cli/pager.h"
#include "cli/process.h"
#include "cli/remote.h"
#include "collector/remote_query.h"
#include "report/damage_report.h"
#include "report/output.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool prepare_process(GError **error)
{
    process_make_private();

    /* A write that cannot be done must return an error, and not end us in mid-transaction. */
    (void)signal(SIGPIPE, SIG_IGN);
    (void)signal(SIGXFSZ, SIG_IGN);

    crash_is_failure();

    /* Were a standard stream closed, a file of the log would get its number, and our messages. */
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++) {
        if (fcntl(stream, F_GETFD) < 0 && open("/dev/null", O_PATH) < 0)
            return fail_errno(error, "cannot open /dev/null");
    }
    return true;
}

static bool terminal_wants_colour(void)
{
    const char *no_colour = g_getenv("NO_COLOR");
    return !(no_colour && *no_colour) && g_strcmp0(g_getenv("TERM"), "dumb") != 0 &&
           isatty(STDOUT_FILENO);
}

static bool choose_colour(const char *when, GError **error)
{
    if (!when || g_str_equal(when, "auto"))
        return true;
    if (!g_str_equal(when, "always") && !g_str_equal(when, "never"))
        return fail(error, ERROR_USAGE, "--color takes auto, always or never, not \"%s\"", when);
    output_set_colour(g_str_equal(when, "always"));
    return true;
}

/* What the first words of a command line name. */
struct match {
    const struct command *command;
    char *const *rest;  /* the words after the command's name */
    const char *family; /* the first word, if commands of two words start with it */
};

static struct match match_words(char *const *words)
{
    struct match match = { 0 };
    for (size_t i = 0; commands[i]; i++) {
        const struct command *command = commands[i];
        const char *second = command_name_within(command, words[0]);
        if (second && g_strcmp0(second, words[1]) == 0)
            return (struct match){ .command = command, .rest = words + 2 };
        if (second)
            match.family = words[0];
        if (g_str_equal(command->name, words[0])) {
            match.command = command;
            match.rest = words + 1;
        }
    }
    return match;
}

/* `family` is NULL when `word` is the first. */
static enum status refuse_command(const char *family, const char *word, GError **error)
{
    if (word[0] == '-') {
        fail(error, ERROR_USAGE, "flags go after the command's whole name, and so does \"%s\"",
             word);
        return failure();
    }
    struct suggestion suggestion = { .typed = word };
    g_autoptr(GStringChunk) first_words = g_string_chunk_new(256);
    for (size_t i = 0; commands[i]; i++) {
        const struct command *command = commands[i];
        const char *candidate =
            family ? command_name_within(command, family)
                   : g_string_chunk_insert_len(first_words, command->name,
                                               (gssize)strcspn(command->name, " "));
        if (candidate)
            suggestion_offer(&suggestion, candidate);
    }
    g_autofree char *hint = suggestion_phrase(&suggestion);
    fail(error, ERROR_USAGE, "unknown command \"%s\"%s", word,
         *hint ? hint : "; \"aalog help\" lists them");
    return failure();
}

static bool may_page(const struct command *command, const struct args *args)
{
    const bool reports = command->group == GROUP_INVESTIGATE || command->pages;
    return !args_has(args, "no-pager") &&
           (args_has(args, "help") || (reports && !args_has(args, "follow")));
}

static enum status run_command(const struct command *command, char *const *words, GError **error)
{
    g_autoptr(Args) args = args_parse(command, words, error);
    if (!args || !choose_colour(args_text(args, "color"), error))
        return failure();
    pager_allow(may_page(command, args));
    if (args_has(args, "help")) {
        help_command(command);
        return STATUS_OK;
    }
    damage_allow(command->group == GROUP_INVESTIGATE || command->skips_damage);
    const enum status status = run_here_or_remotely(command, args, error);
    return status == STATUS_OK && damage_was_skipped() ? STATUS_FINDING : status;
}

static bool asks_for_help(const char *word)
{
    return word && g_strv_contains((const char *const[]){ "help", "--help", "-h", NULL }, word);
}

static enum status dispatch(char *const *words, GError **error)
{
    if (g_strcmp0(words[0], "--version") == 0) {
        print_line(STYLE_PLAIN, "aalog %s", AALOG_VERSION);
        return STATUS_OK;
    }
    const bool help = asks_for_help(words[0]);
    pager_allow(help);
    while (asks_for_help(words[0]))
        words++;
    if (!words[0]) {
        help_overview();
        return help ? STATUS_OK : STATUS_USAGE;
    }

    const struct match match = match_words(words);
    if (match.command && help) {
        help_command(match.command);
        return STATUS_OK;
    }
    if (match.command)
        return run_command(match.command, match.rest, error);
    if (!match.family)
        return refuse_command(NULL, words[0], error);
    if (words[1] && !asks_for_help(words[1]))
        return refuse_command(match.family, words[1], error);
    help_family(match.family);
    return help || words[1] ? STATUS_OK : STATUS_USAGE;
}

static enum status start(char *const *words, GError **error)
{
    if (g_strcmp0(words[0], ANSWER_WORD) != 0)
        return dispatch(words, error);
    g_auto(GStrv) asked = answering_begin(error);
    return asked ? dispatch(asked, error) : failure();
}

int main(int count, char **words)
{
    g_autoptr(GError) error = NULL;
    output_set_colour(terminal_wants_colour());
    const enum status status =
        prepare_process(&error) ? start(words + MIN(count, 1), &error) : failure();
    if (!error && output_flush(&error) && pager_finish(&error))
        return (int)status;
    pager_finish(NULL);
    print_diagnostic("%s", error->message);
    return error_is(error, ERROR_USAGE) ? STATUS_USAGE : STATUS_FAILED;
}
