/* Just enough of the shell's grammar to find a command's program, giving up on all the rest. */
#include "event/tools/shell.h"

enum {
    PROGRAM_MAX_BYTES = 64
};

/* Programs that run another. Of their options, `bare` take no value and `valued` take one. */
static const struct wrapper {
    const char *name, *bare, *valued;
} wrappers[] = {
    { "sudo", "EHin", "gu" }, { "doas", "n", "u" }, { "env", "i", "Cu" }, { "nice", "", "n" },
    { "nohup", "", "" },      { "time", "p", "" },  { "exec", "", "" },
};

static bool is_one_of(uint8_t byte, const char *set)
{
    return byte != '\0' && strchr(set, byte);
}

static void skip_to_word(struct cursor *in)
{
    bool in_comment = false;
    for (; in->left > 0; cursor_u8(in)) {
        in_comment = *in->at == '#' || (in_comment && *in->at != '\n');
        if (!in_comment && !is_one_of(*in->at, " \t\r\n;&("))
            break;
    }
}

/* Empty at the end, and for a word whose end only a real shell could find. */
static struct bytes take_word(struct cursor *in)
{
    skip_to_word(in);
    const struct bytes rest = { in->at, in->left };
    uint8_t quote = 0;
    while (in->left > 0 && (quote || !is_one_of(*in->at, " \t\r\n;&|<>)"))) {
        const uint8_t byte = cursor_u8(in);
        if (quote == '\'') {
            quote = byte == '\'' ? 0 : quote;
        } else if (byte == '\\') {
            cursor_u8(in);
        } else if (byte == '`' || (byte == '(' && !quote) ||
                   (byte == '$' && in->left > 0 && is_one_of(*in->at, "({['"))) {
            cursor_fail(in);
        } else if (byte == '"' || (byte == '\'' && !quote)) {
            quote = quote ? 0 : byte;
        }
    }
    return in->failed || quote ? text_of("") : (struct bytes){ rest.at, rest.size - in->left };
}

static bool is_assignment(struct bytes word)
{
    size_t size = 0;
    while (size < word.size && (g_ascii_isalnum(word.at[size]) || is_one_of(word.at[size], "_+")))
        size++;
    return size > 0 && size < word.size && word.at[size] == '=';
}

static struct bytes program_name(struct bytes word)
{
    if (word.size >= 2 && is_one_of(word.at[0], "'\"") && word.at[word.size - 1] == word.at[0])
        word = (struct bytes){ word.at + 1, word.size - 2 };
    if (text_find(word, "=") || text_find(word, "://"))
        return text_of("");
    while (text_find(word, "/"))
        text_take_until(&word, "/");
    for (size_t i = 0; i < word.size; i++)
        if (!g_ascii_isalnum(word.at[i]) && !is_one_of(word.at[i], i ? "._+-" : "._"))
            return text_of("");
    return word.size <= PROGRAM_MAX_BYTES ? word : text_of("");
}

static const struct wrapper *find_wrapper(struct bytes name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(wrappers); i++)
        if (text_is(name, wrappers[i].name))
            return &wrappers[i];
    return NULL;
}

/* False for an option that is not known, after which any word might be its value. */
static bool skip_option(const struct wrapper *wrapper, struct bytes option, struct cursor *in)
{
    if (option.size != 2)
        return false;
    if (is_one_of(option.at[1], wrapper->valued))
        return take_word(in).size > 0;
    return option.at[1] == '-' || is_one_of(option.at[1], wrapper->bare);
}

/* Past the folder of `cd FOLDER && ...`, after which a command starts. */
static bool skip_folder(struct cursor *in)
{
    if (in->left < 2 || in->at[0] != ' ' || is_one_of(in->at[1], " \t\r\n;&(#"))
        return false;
    return take_word(in).size > 0 && text_starts((struct bytes){ in->at, in->left }, " && ");
}

struct bytes shell_program(struct bytes command)
{
    struct cursor in = cursor_over(command);
    struct bytes program = text_of("");
    const struct wrapper *wrapper = NULL;
    for (struct bytes word; (word = take_word(&in)).size > 0;) {
        if (is_assignment(word) || text_is(word, "\\\n"))
            continue;
        if (wrapper && word.at[0] == '-') {
            if (skip_option(wrapper, word, &in))
                continue;
            break;
        }
        const struct bytes name = program_name(word);
        program = text_or(name, program);
        wrapper = find_wrapper(name);
        if (!wrapper && !(text_is(name, "cd") && skip_folder(&in)))
            break;
    }
    return program;
}
