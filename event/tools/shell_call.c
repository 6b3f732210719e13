#include "event/tools/shell_call.h"

#include "event/shell/shell_event.h"
#include "event/shell/shell_line.h"

/* Where the shell starts, or NULL if that is unknown. */
static const char *starting_folder(struct tool_call *call, const struct known_tool *tool,
                                   const char *cwd)
{
    struct bytes stated = { 0 };
    for (size_t i = 0; i < FOLDER_KEYS_MAX && tool->folder_keys[i]; i++) {
        const struct node value = node_get(call->arguments, tool->folder_keys[i]);
        const struct bytes text = node_text(value, &call->memory);
        if (node_type(value) > NODE_STRING ||
            (text.size > 0 && stated.size > 0 && !bytes_equal(text, stated)))
            return NULL;
        stated = text_or(text, stated);
    }
    const char *folder = arena_copy(&call->memory, stated.at, stated.size);
    if (strlen(folder) < stated.size || folder[0] == '~')
        return NULL;
    if (folder[0] == '/')
        return folder;
    if (!cwd || cwd[0] != '/')
        return NULL;
    g_autofree char *whole = g_build_filename(cwd, folder, NULL);
    return arena_strdup(&call->memory, whole);
}

static void add_item(struct tool_call *call, const struct shell_item *item, struct target target)
{
    target.effect = item->effect;
    target.reading = item->reading;
    target.command = item->command;
    target.has_unknown_targets = item->has_unknown_targets;
    target.needs_failed_cd = item->needs_failed_cd;
    target.needs_cd = item->needs_cd;
    target.cd_folder = item->cd_folder;
    target.is_conditional = item->is_conditional;
    target.inside = item->inside;
    target.times = item->times;
    if (item->type == SHELL_MENTION) {
        tool_call_mention(call, item->name, item->reading ? item->reading : READS_ENTRY);
        struct target *added =
            &g_array_index(call->mentions, struct target, call->mentions->len - 1);
        added->needs_failed_cd = item->needs_failed_cd;
        added->cd_folder = item->cd_folder;
    } else if (item->type == SHELL_URL) {
        tool_call_add_text(call, target, NAMES_TEXT, text_of(item->name), NULL);
    } else {
        /* Unlike a server, a shell opens a path exactly as it is written. */
        const bool is_file = item->type == SHELL_FILE || item->type == SHELL_PROGRAM_FILE;
        target.path = is_file ? item->name : NULL;
        target.resource = is_file ? file_url_of(item->name, &call->memory) : item->name;
        tool_call_append(call, target);
    }
}

/* False if one is not a string that a program could be given. */
static bool read_words(struct tool_call *call, struct node list, GPtrArray *words)
{
    struct node last = { 0 };
    FOR_EACH_NODE(element, list) {
        const struct bytes text = node_text(element, &call->memory);
        char *word = arena_copy(&call->memory, text.at, text.size);
        if (node_type(element) != NODE_STRING || strlen(word) < text.size)
            return false;
        g_ptr_array_add(words, word);
        last = element;
    }
    return words->len > 0 && node_ends_after(list, last);
}

static enum shell_fault add_line(struct tool_call *call, const struct known_tool *tool,
                                 struct target target, struct node command, const char *cwd)
{
    g_autoptr(GPtrArray) words = g_ptr_array_new();
    if (node_type(command) != NODE_STRING &&
        (tool->naming != NAMES_WORDS || !read_words(call, command, words)))
        return SHELL_UNSEEN_SCRIPT;
    call->shell_cwd = starting_folder(call, tool, cwd);
    const struct shell_folders folders = { call->shell_cwd, call->home, cwd };
    g_auto(ShellLine) line =
        words->len > 0 ? shell_line_read_words((const char *const *)words->pdata, words->len,
                                               folders, &call->memory)
                       : shell_line_read(node_text(command, &call->memory), folders, &call->memory);
    for (guint i = 0; i < line.items->len; i++)
        add_item(call, &g_array_index(line.items, struct shell_item, i), target);
    call->has_several_commands = line.has_several_commands;
    return line.fault;
}

/* Some tools let a call choose the shell's program, or its variables. */
static bool alters_shell(struct tool_call *call)
{
    const struct node shell = node_member(call->arguments, "shell");
    const struct node variables = node_member(call->arguments, "env");
    struct bytes name = node_text(shell, &call->memory);
    if (!text_skip(&name, "/bin/"))
        text_skip(&name, "/usr/bin/");
    return (name.size > 0 && !text_is_one_of(name, "sh bash dash zsh")) ||
           !text_has_only(node_exists(variables) ? variables.json : text_of(NULL), "{}[] \t\r\n");
}

/* With no text, or only Ctrl-C, the call waits for output or stops the program. */
static bool types_nothing(struct tool_call *call, struct node keys)
{
    return node_type(call->arguments) == NODE_OBJECT && node_type(keys) <= NODE_STRING &&
           text_has_only(node_text(keys, &call->memory), "\x03");
}

static enum shell_fault add_command(struct tool_call *call, const struct known_tool *tool,
                                    struct target target, struct node command, const char *cwd)
{
    if (tool->naming == NAMES_KEYSTROKES)
        return types_nothing(call, command) ? SHELL_READ : SHELL_UNSEEN_SCRIPT;
    if (tool->naming == NAMES_POWERSHELL)
        return SHELL_UNSUPPORTED;
    const enum shell_fault fault = add_line(call, tool, target, command, cwd);
    return !fault && alters_shell(call) ? SHELL_UNSUPPORTED : fault;
}

void tool_call_add_shell(struct tool_call *call, const struct known_tool *tool,
                         const char *classification, struct node command, const char *cwd)
{
    struct target target = { .classification = classification };
    const guint before = call->targets->len;
    const enum shell_fault fault = add_command(call, tool, target, command, cwd);
    call->opaque = true;
    if (fault) {
        target.effect = EFFECT_EXECUTE;
        target.unreadable = shell_fault_name(fault);
    } else {
        target.command = NO_COMMAND;
    }
    if (fault || call->targets->len == before)
        tool_call_append(call, target);
}
