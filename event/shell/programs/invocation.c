/* Adds targets and children to a call's effects. The roles that most programs share are here. */
#include "event/shell/programs/invocation.h"

/* Each change copies the path so far. */
#define FOLDER_CHANGES_MAX 16

void set_fault(struct invocation *in, enum shell_fault fault)
{
    if (in->effects.fault == SHELL_READ)
        in->effects.fault = fault;
    set_unknown_targets(in);
}

const char *format_text(struct invocation *in, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return arena_strdup(in->arena, text);
}

void add_subcommand(struct invocation *in, struct bytes name)
{
    const char *before = in->effects.subcommand;
    in->effects.subcommand = format_text(in, "%s%s%.*s", before ? before : "", before ? " " : "",
                                         (int)name.size, (const char *)name.at);
}

void add_target(struct invocation *in, enum shell_item_type type, enum effect effect,
                enum reading reading, const char *name)
{
    const bool is_relative = type == SHELL_FILE && name[0] != '/';
    if (type != SHELL_MENTION &&
        (in->is_doubting || (is_relative && in->child.is_folder_unknown))) {
        add_not_understood(in, known_word(name));
        return;
    }
    const struct program_target target = { type, effect, reading, name,
                                           .folder = in->child.folder };
    g_array_append_val(in->effects.targets, target);
}

void add_file(struct invocation *in, struct shell_word word, enum effect effect,
              enum reading reading)
{
    if (word.is_pipe || word_is(word, "") || word_is(word, "-"))
        return;
    /* Many programs also take a URL for a file, and text of several lines is misplaced data. */
    if (word.is_unknown || strstr(word.text, "://") || strchr(word.text, '\n'))
        add_not_understood(in, word);
    else
        add_target(in, SHELL_FILE, effect, reading, word.text);
}

static const char *attached_path(const char *option)
{
    const char *start = option + strcspn(option, "/");
    while (*start && start > option + 2 && !strchr(",:@", start[-1]))
        start--;
    return start;
}

void add_mention(struct invocation *in, struct shell_word word)
{
    const char *text = word.text;
    const char *equals = strchr(text, '=');
    if (equals && !memchr(text, '/', (size_t)(equals - text)))
        text = equals + 1;
    else if (text[0] == '-') /* as in -I../a and -Wl,/a */
        text = attached_path(text);
    text += text[0] == '@';
    if (text[0] && !strchr(text, '\n') && (!word.is_unknown || strchr(text, '/')))
        add_target(in, SHELL_MENTION, EFFECT_UNKNOWN, READS_NOTHING, text);
}

void add_not_understood(struct invocation *in, struct shell_word word)
{
    set_unknown_targets(in);
    add_mention(in, word);
}

void enter_folder(struct invocation *in, struct shell_word folder)
{
    struct program_child *child = &in->child;
    const bool is_absolute = folder.text[0] == '/';
    if (folder.is_unknown || folder.is_glob || ++in->folder_changes > FOLDER_CHANGES_MAX) {
        add_not_understood(in, folder);
        child->is_folder_unknown = true;
    } else if (is_absolute) {
        child->folder = folder.text;
        child->is_folder_unknown = child->is_remote;
    } else if (folder.text[0]) {
        child->folder =
            child->folder ? format_text(in, "%s/%s", child->folder, folder.text) : folder.text;
    }
}

static void add_child(struct invocation *in, struct program_child child)
{
    child.is_repeated |= in->path.count > 0 && in->path.rows[0]->traits & REPEATS;
    if (in->is_doubting)
        set_fault(in, SHELL_UNSUPPORTED);
    else
        g_array_append_val(in->effects.children, child);
}

void start_command(struct invocation *in, const struct shell_word *words, size_t count)
{
    if (count == 0)
        return;
    /* Such a word is a misplaced option, assignment or line, and is not to be stored as a name. */
    const char *name = words[0].text;
    if (name[0] == '-' || (!strchr("./", name[0]) && strpbrk(name, "= \t\n"))) {
        set_fault(in, SHELL_UNSUPPORTED);
        return;
    }
    struct program_child child = in->child;
    child.words = words;
    child.count = count;
    add_child(in, child);
}

void start_script(struct invocation *in, struct shell_word script)
{
    if (script.is_unknown || script.is_glob || script.is_pipe) {
        set_fault(in, SHELL_UNSEEN_SCRIPT);
        return;
    }
    struct program_child child = in->child;
    child.script = script.text;
    add_child(in, child);
}

void start_joined_command(struct invocation *in)
{
    g_autoptr(GString) text = g_string_new(NULL);
    bool is_unknown = false;
    for (size_t i = 0; i < in->command_count; i++) {
        is_unknown |= in->command[i].is_unknown || in->command[i].is_pipe;
        g_string_append_printf(text, "%s ", in->command[i].text);
    }
    start_script(
        in, (struct shell_word){ arena_strdup(in->arena, text->str), .is_unknown = is_unknown });
}

void start_unseen_input(struct invocation *in)
{
    if (!in->call->has_input || in->call->input_text)
        return;
    if (!in->call->has_here_document)
        add_risk(in, RISK_FROM_INPUT);
    set_fault(in, SHELL_UNSEEN_SCRIPT);
}

void start_input(struct invocation *in)
{
    if (in->call->input_text) {
        in->child.keeps_input = false;
        start_script(in, known_word(in->call->input_text));
    } else {
        start_unseen_input(in);
    }
}

struct shell_word *with_placeholder(struct invocation *in, const struct shell_word *words,
                                    size_t count, const char *placeholder)
{
    struct shell_word *copy = arena_new(in->arena, struct shell_word, count + 1);
    for (size_t i = 0; i < count; i++) {
        const char *text = words[i].text;
        const char *found = placeholder ? strstr(text, placeholder) : NULL;
        copy[i] = words[i];
        if (found) {
            copy[i].text = arena_copy(in->arena, text, (size_t)(found - text));
            copy[i].is_unknown = true;
        }
    }
    return copy;
}

static void take_text(struct invocation *in G_GNUC_UNUSED, struct shell_word word G_GNUC_UNUSED)
{
}

static void take_moved(struct invocation *in, struct shell_word word)
{
    take_as(in, "tree", word);
    take_as(in, "delete", word);
}

static void take_list(struct invocation *in, struct shell_word word)
{
    take_as(in, "read", word);
    set_unknown_targets(in);
}

static void take_folder(struct invocation *in, struct shell_word word)
{
    if (!in->effects.is_wrapper && !(in->path.rows[0]->traits & IN_FOLDER))
        take_as(in, "entry", word);
    enter_folder(in, word);
}

static void take_helper(struct invocation *in, struct shell_word word)
{
    in->child.is_repeated = true;
    start_script(in, word_from(word, format_text(in, "%s \"$1\"", word.text)));
    in->child.is_repeated = false;
}

/* Code of which the line holds nothing, as in `ruby -e "$(curl ...)"`, is an unseen script. */
static void take_code(struct invocation *in, struct shell_word word)
{
    if (word.is_unknown && !word.text[0])
        set_fault(in, SHELL_UNSEEN_SCRIPT);
}

static void take_unreadable(struct invocation *in, struct shell_word word G_GNUC_UNUSED)
{
    set_fault(in, SHELL_UNSUPPORTED);
}

const struct role common_roles[] = {
    { "text", .take = take_text },
    { "read", EFFECT_READ, .reading = READS_FILE },
    { "entry", EFFECT_READ, .reading = READS_ENTRY },
    { "tree", EFFECT_READ, .reading = READS_TREE },
    { "write", EFFECT_WRITE, .reading = READS_NOTHING },
    { "create", EFFECT_CREATE, .reading = READS_NOTHING },
    { "update", EFFECT_UPDATE, .reading = READS_NOTHING },
    { "edit", EFFECT_UPDATE, .reading = READS_FILE },
    { "delete", EFFECT_DELETE, .reading = READS_NOTHING },
    { "moved", .take = take_moved },
    { "list", .take = take_list },             /* a file that names more targets */
    { "mention", .take = add_mention },        /* it is more likely no target */
    { "unknown", .take = add_not_understood }, /* it may be a target */
    { "folder", .take = take_folder },         /* where the program works */
    { "script", .take = start_script },        /* a line for a shell */
    { "helper", .take = take_helper },         /* one to which the program adds arguments */
    { "code", .take = take_code },             /* in another language */
    { "unreadable", .take = take_unreadable }, /* it starts something that cannot be read */
    { "command", .take = take_unreadable },    /* the scanner takes its words itself */
    { 0 },
};
