/* find and fd, which walk folders and start programs on what they meet. */
#include "event/shell/programs/invocation.h"

#define FIND_FLAGS                                                                               \
    "( ) ! , -a -and -o -or -not -print -print0 -ls -prune -quit -true -false -empty -readable " \
    "-writable -executable -nouser -nogroup -depth -d -daystart -follow -mount -xdev -noleaf "   \
    "-ignore_readdir_race -warn -nowarn"
#define FIND_TESTS                                                                               \
    "-name -iname -path -ipath -wholename -iwholename -regex -iregex -regextype -lname -ilname " \
    "-type -xtype -maxdepth -mindepth -size -perm -user -group -uid -gid -inum -links -fstype "  \
    "-atime -ctime -mtime -amin -cmin -mmin -used -newer -anewer -cnewer -samefile -printf "     \
    "-context"

struct expression {
    const char *name; /* of the last -name */
    bool has_operators, deletes;
};

/* Starts the command that follows an -exec, and returns its number of words with their end. */
static size_t start_action(struct invocation *in, const struct shell_word *words, size_t most,
                           bool is_elsewhere)
{
    size_t count = 0;
    while (count < most && !word_is(words[count], ";") &&
           !(count > 0 && word_is(words[count], "+") && word_is(words[count - 1], "{}")))
        count++;
    struct shell_word *command = with_placeholder(in, words, count, "{}");
    if (count < most && word_is(words[count], "+"))
        command[count - 1].may_split = true;
    in->child.is_folder_unknown = is_elsewhere;
    start_command(in, command, count);
    in->child.is_folder_unknown = false;
    return count + 1;
}

/* Returns the number of words that the first one takes with it. */
static size_t take_primary(struct invocation *in, struct expression *expression,
                           const struct shell_word *words, size_t count)
{
    const struct bytes name = words[0].is_unknown ? text_of("?") : text_of(words[0].text);
    const struct shell_word value = count > 1 ? words[1] : known_word("");
    expression->has_operators |= text_is_one_of(name, "! , -o -or -not");
    if (text_is_one_of(name, "-exec -ok -execdir -okdir"))
        return 1 + start_action(in, words + 1, count - 1, text_find(name, "dir") != NULL);
    if (text_is_one_of(name, "-fprint -fprint0 -fls -fprintf")) {
        take_as(in, "write", value);
        return 2 + text_is(name, "-fprintf");
    }
    if (text_is(name, "-files0-from")) {
        take_as(in, "list", value);
        return 2;
    }
    if (text_is_one_of(name, FIND_TESTS) || text_starts(name, "-newer")) {
        if (text_is(name, "-name") && !expression->deletes && !value.is_unknown)
            expression->name = value.text;
        in->effects.has_unknown_targets |= value.may_split;
        return 2;
    }
    if (text_is(name, "-delete"))
        expression->deletes = true;
    else if (!text_is_one_of(name, FIND_FLAGS))
        add_not_understood(in, words[0]);
    return 1;
}

static bool starts_expression(struct shell_word word)
{
    return word.text[0] == '-' || word_is(word, "(") || word_is(word, "!");
}

static void take_start(struct invocation *in, const struct expression *expression,
                       struct shell_word start)
{
    take_as(in, "tree", start);
    if (!expression->deletes)
        return;
    /* The pattern is no file's name, so only a plain ending of it is kept. */
    const char *name = expression->has_operators ? NULL : expression->name;
    const bool is_ending = name && g_str_has_prefix(name, "*.") &&
                           text_has_only(text_of(name + 2), G_CSET_a_2_z G_CSET_DIGITS);
    add_risk(in, RISK_DELETE);
    take_as(in, "delete",
            word_from(start, format_text(in, "%s/**%s%s", start.text, is_ending ? "/" : "",
                                         is_ending ? name : "")));
}

static void read_find(struct invocation *in)
{
    const struct shell_word *words = in->call->words;
    const size_t count = in->call->count;
    size_t first = 0;
    while (first < count &&
           text_is_one_of(text_of(words[first].text), "-H -L -P -E -X -s -x -O1 -O2 -O3 -D --"))
        first += 1 + word_is(words[first], "-D");
    size_t end = first;
    while (end < count && !starts_expression(words[end]))
        end++;
    struct expression expression = { 0 };
    for (size_t at = end; at < count;)
        at += take_primary(in, &expression, words + at, count - at);
    for (size_t at = first; at < end; at++)
        take_start(in, &expression, words[at]);
    if (first == end)
        take_start(in, &expression, known_word("."));
}

/* Its command ends at a semicolon, and gets the path last unless it has a placeholder. */
static void read_fd(struct invocation *in)
{
    const struct option_use *exec = option_used(in, "-x");
    size_t own = 0;
    while (own < in->operands->len &&
           !(exec && operand_at(in, own)->options_before == in->options->len))
        own++;
    const size_t count = exec ? in->operands->len - own + 1 : 0;
    struct shell_word *words = arena_new(in->arena, struct shell_word, count + 1);
    for (size_t i = 0; i < count; i++) {
        words[i] = i == 0 ? exec->value : operand_at(in, own + i - 1)->word;
        if (word_is(words[i], ";") && i + 1 < count)
            set_fault(in, SHELL_UNSUPPORTED);
    }
    g_array_set_size(in->operands, (guint)own);
    take_operands(in);
    if (!exec)
        return;
    const size_t size = count - word_is(words[count - 1], ";");
    words = with_placeholder(in, words, size, "{");
    words[size] = (struct shell_word){ "", .is_unknown = true, .may_split = true };
    start_command(in, words, size + 1);
}

const struct program find_programs[] = {
    { "find gfind", "--delete!delete", .traits = OWN_SYNTAX | REPEATS, .read = read_find },
    { "fd fdfind",
      "-01aFgHiIlLpqsu,--hidden,--glob,--absolute-path,--full-path,--follow,--print0,--ignore-case "
      "-cdeEjoSt,--type,--extension,--exclude,--max-depth,--min-depth,--size,--color,--max-results="
      " "
      "--changed-within,--changed-before= --base-directory=folder --search-path=tree "
      "-xX,--exec,--exec-batch=+last",
      "text tree*", HERE | REPEATS, .read = read_fd },
    { 0 },
};
