/* Programs whose job is to start something else: wrappers, shells and interpreters. */
#include "event/shell/programs/invocation.h"

#define PYTHON_MODULES                                                                           \
    "pytest unittest pip venv build twine mypy ruff black isort flake8 pylint coverage tox nox " \
    "compileall py_compile json.tool http.server"

static const struct shell_word added_words = { "", .is_unknown = true, .may_split = true };

/* Moves the NAME=VALUE words from the start of the command to the child's variables. */
static void take_assignments(struct invocation *in)
{
    const char **names = arena_new(in->arena, const char *, in->command_count + 1);
    size_t count = 0;
    for (; in->command_count > 0; in->command++, in->command_count--) {
        const char *text = in->command->text;
        if (in->command->may_split)
            set_fault(in, SHELL_COMPUTED_PROGRAM);
        if (strchr(text, '='))
            names[count++] = arena_copy(in->arena, text, strcspn(text, "="));
        else if (!word_is(*in->command, "-"))
            break;
    }
    names[count] = NULL;
    in->child.variables = names;
}

/* env -S splits its value into more of its own arguments. Its quoting is not a shell's. */
static void start_split_string(struct invocation *in, struct shell_word string)
{
    if (string.is_unknown || string.is_glob || strpbrk(string.text, "\\'\"$#")) {
        set_fault(in, SHELL_UNSUPPORTED);
        return;
    }
    g_auto(GStrv) parts = g_strsplit_set(string.text, " \t\n\v\f\r", -1);
    struct shell_word *words =
        arena_new(in->arena, struct shell_word, 1 + g_strv_length(parts) + in->command_count);
    size_t count = 0;
    words[count++] = known_word("env");
    for (char **part = parts; *part; part++)
        if (**part)
            words[count++] = known_word(arena_strdup(in->arena, *part));
    for (size_t i = 0; i < in->command_count; i++)
        words[count++] = in->command[i];
    start_command(in, words, count);
}

static void read_env(struct invocation *in)
{
    const struct option_use *split = option_used(in, "-S");
    if (split) {
        start_split_string(in, split->value);
        return;
    }
    take_assignments(in);
    take_operands(in);
}

static void read_sudo(struct invocation *in)
{
    add_risk(in, RISK_AS_ROOT);
    in->child.is_as_root = true;
    in->child.is_folder_unknown |= option_used(in, "--login") != NULL;
    take_assignments(in);
    if (option_used(in, "--edit")) {
        for (size_t i = 0; i < in->command_count; i++)
            take_as(in, "edit", in->command[i]);
    } else if (in->command_count > 0) {
        take_operands(in);
    } else if (option_used(in, "--login") || option_used(in, "--shell")) {
        start_input(in);
    }
}

static void read_su(struct invocation *in)
{
    const struct option_use *script = option_used(in, "-c");
    const bool has_dash = in->operands->len > 0 && word_is(operand_at(in, 0)->word, "-");
    add_risk(in, RISK_AS_ROOT);
    in->child.is_as_root = true;
    in->child.is_folder_unknown = has_dash || option_used(in, "--login");
    if (script)
        start_script(in, script->value);
    else if (in->operands->len > 1U + has_dash)
        set_fault(in, SHELL_UNSUPPORTED); /* they are arguments for the user's shell */
    else
        start_input(in);
}

/* Without a command, it starts a shell. */
static void read_chroot(struct invocation *in)
{
    take_operands(in);
    if (in->effects.children->len == 0)
        start_input(in);
}

/* Without a command, its operand is a descriptor's number. */
static void read_flock(struct invocation *in)
{
    if (in->command_count > 0 || option_used(in, "-c"))
        take_operands(in);
}

static void read_watch(struct invocation *in)
{
    if (option_used(in, "--exec"))
        take_operands(in);
    else if (in->command_count > 0)
        start_joined_command(in);
}

static void read_xargs(struct invocation *in)
{
    const struct option_use *replace = option_used(in, "-I"), *optional = option_used(in, "-i");
    struct shell_word placeholder = known_word("{}");
    if (replace || (optional && optional->role))
        placeholder = (replace ? replace : optional)->value;
    if (placeholder.is_unknown || placeholder.is_glob || (replace && optional))
        set_fault(in, SHELL_COMPUTED_PROGRAM);
    if (in->command_count == 0)
        return;
    /* -L and -n can cancel a placeholder, so both forms may hold. */
    const bool appends = !(replace || optional) || option_used(in, "-L") || option_used(in, "-l") ||
                         option_used(in, "-n");
    struct shell_word *words = with_placeholder(in, in->command, in->command_count,
                                                replace || optional ? placeholder.text : NULL);
    words[in->command_count] = added_words;
    in->child.keeps_input = option_used(in, "-a") != NULL;
    start_command(in, words, in->command_count + appends);
}

/* GNU parallel gives its command to a shell, and quotes only the arguments that it adds. */
static void read_parallel(struct invocation *in)
{
    size_t count = 0;
    bool is_plain = true;
    for (; count < in->command_count && !g_str_has_prefix(in->command[count].text, ":::"); count++)
        is_plain &= !in->command[count].is_unknown && !strstr(in->command[count].text, "{=") &&
                    !strpbrk(in->command[count].text, " \t\n;&|<>()$`'\"\\");
    for (size_t i = count; i < in->command_count; i++)
        add_not_understood(in, in->command[i]);
    if (count == 0 || !is_plain || strchr(in->command[0].text, '=')) {
        set_fault(in, count == 0 ? SHELL_UNSEEN_SCRIPT : SHELL_UNSUPPORTED);
        return;
    }
    struct shell_word *words = with_placeholder(in, in->command, count, "{");
    words[count] = added_words;
    in->child.keeps_input = false;
    start_command(in, words, count + 1);
}

static bool names_pipe(struct shell_word word)
{
    return word.is_pipe || g_str_has_suffix(word.text, "/stdin") ||
           ((strstr(word.text, "/dev/") || strstr(word.text, "/proc/")) &&
            strstr(word.text, "/fd/"));
}

static void start_pipe(struct invocation *in)
{
    add_risk(in, RISK_FROM_INPUT);
    set_fault(in, SHELL_UNSEEN_SCRIPT);
}

static void start_script_file(struct invocation *in)
{
    struct shell_word *words = with_placeholder(in, in->command, in->command_count, NULL);
    take_as(in, "read", words[0]);
    if (!strchr(words[0].text, '/'))
        words[0].text = format_text(in, "./%s", words[0].text);
    start_command(in, words, in->command_count);
}

static void read_shell(struct invocation *in)
{
    if (in->command_count > 0 && word_is(in->command[0], "-")) {
        in->command++;
        in->command_count--;
    }
    const struct shell_word *first = in->command_count > 0 ? in->command : NULL;
    if (first && in->call->count == 2 && word_is(in->call->words[0], "-n")) {
        take_as(in, "read", *first);
    } else if (first && option_used(in, "-c")) {
        if (first->has_output)
            add_risk(in, RISK_FROM_INPUT);
        start_script(in, *first);
        for (size_t i = 1; i < in->command_count; i++)
            add_mention(in, in->command[i]);
    } else if (!first || option_used(in, "-s") || word_is(*first, "/dev/stdin")) {
        start_input(in);
    } else if (names_pipe(*first)) {
        start_pipe(in);
    } else {
        start_script_file(in);
    }
}

/* A shell whose language is not the one that aalog reads. */
static void read_other_shell(struct invocation *in)
{
    start_unseen_input(in);
    set_fault(in, SHELL_UNSUPPORTED);
}

static void read_interpreter(struct invocation *in)
{
    size_t first = 0;
    while (first < in->operands->len && operand_at(in, first)->is_doubtful)
        first++;
    const struct shell_word program =
        first < in->operands->len ? operand_at(in, first)->word : known_word("-");
    if (!in->is_first_given && (word_is(program, "-") || word_is(program, "/dev/stdin")))
        start_unseen_input(in);
    else if (!in->is_first_given && names_pipe(program))
        start_pipe(in);
    /* Such a word is misplaced code, as after `perl -pie`. */
    if (!in->is_first_given && first < in->operands->len &&
        (strpbrk(program.text, " ;(){}$'\"\\|") || g_str_has_prefix(program.text, "s/")))
        operand_at(in, first)->is_doubtful = true;
    take_operands(in);
}

static void read_perl(struct invocation *in)
{
    if (option_used(in, "-n"))
        in->last_role = role_find(text_of(option_used(in, "-i") ? "edit" : "read"));
    read_interpreter(in);
}

static void read_python(struct invocation *in)
{
    const struct option_use *module = option_used(in, "-m");
    const struct program *row = module && !module->value.is_unknown
                                    ? python_module_find(in->path.rows[0], module->value.text)
                                    : NULL;
    if (option_used(in, "-i"))
        start_unseen_input(in);
    if (!row) {
        read_interpreter(in);
        return;
    }
    const size_t count = in->operands->len;
    add_subcommand(in, text_of(format_text(in, "-m %s", module->value.text)));
    read_arguments(in, row, in->call->words + in->call->count - count, count);
}

const struct program *python_module_find(const struct program *row, const char *name)
{
    static const struct program other_module = { "", .traits = OPAQUE };
    if (row->read != read_python || !text_is_one_of(text_of(name), PYTHON_MODULES))
        return NULL;
    return program_find(name) ? program_find(name) : &other_module;
}

#define WRAPS .operands = "command", .traits = WRAPPER
#define INTERPRETS .operands = "read unknown*", .traits = OPAQUE | OPTIONS_FIRST

const struct program launcher_programs[] = {
    { "env",
      "-i0v,--ignore-environment,--null,--debug -uP,--unset= -C,--chdir=folder "
      "-S,--split-string=+last --block-signal,--default-signal,--ignore-signal?",
      WRAPS, .read = read_env },
    { "time", "-apqvlh,--append,--portability,--quiet,--verbose -f,--format= -o,--output=write",
      WRAPS },
    { "timeout gtimeout",
      "-fpv,--foreground,--preserve-status,--verbose -ks,--kill-after,--signal=", "text command",
      .traits = WRAPPER },
    { "nice", "-0123456789 -n,--adjustment=", WRAPS },
    { "nohup busybox unbuffer chronic", WRAPS },
    { "stdbuf", "-ioe,--input,--output,--error=", WRAPS },
    { "ionice", "-t,--ignore -cn,--class,--classdata= ", WRAPS },
    { "setsid", "-cfw,--ctty,--fork,--wait", WRAPS },
    { "taskset", "-ac,--all-tasks,--cpu-list", "text command", .traits = WRAPPER },
    { "caffeinate", "-dimsu -tw=", WRAPS },
    { "flock",
      "-sexnouF,--shared,--exclusive,--nonblock,--nb,--close,--unlock,--verbose "
      "-wE,--wait,--timeout,--conflict-exit-code= -c,--command=script",
      "create command", WRAPPER, .read = read_flock },
    { "watch",
      "-bceCgprtw,--beep,--color,--errexit,--chgexit,--precise -d,--differences? -x,--exec "
      "-nq,--interval,--equexit=",
      "command", REPEATS, .read = read_watch },
    { "strace ltrace",
      "-cCdDfFiknqrtTvwxyzZ -abeIOPsSUX,--trace= -o,--output=write+opaque -p=+opaque", WRAPS },
    { "sudo doas pkexec",
      "!as-root !from-input -AbBHkKlnNPSv,--askpass,--background,--set-home,--list,--stdin "
      "--non-interactive,--validate -E --preserve-env? -e,--edit -i,--login -s,--shell "
      "-CgprtTuU,--group,--prompt,--user= -D,--chdir=folder",
      WRAPS, .read = read_sudo },
    { "su runuser",
      "!as-root !from-input -fmpP,--preserve-environment,--pty -l,--login -gGw,--group= "
      "-c,--command,--session-command= -s,--shell=unreadable",
      .read = read_su },
    { "chroot", "!from-input --userspec,--groups= --skip-chdir", "unknown command", REMOTE,
      .read = read_chroot },
    { "xargs",
      "-0oprtx,--null,--no-run-if-empty,--interactive,--verbose,--exit,--open-tty,--show-limits "
      "-dEPRsS,--delimiter,--max-procs,--max-chars= -e,--eof? -IJ= -i,--replace? -L= "
      "-l,--max-lines? -n,--max-args= -a,--arg-file=read",
      "command", REPEATS, .read = read_xargs },
    { "parallel",
      "-0kmqrtuvX,--null,--keep-order,--bar,--eta,--progress,--gnu,--tag,--will-cite,--dry-run "
      "--line-buffer -jPnNLdC,--jobs,--max-args,--colsep,--delay,--halt,--timeout= "
      "-a,--arg-file=read --joblog=write",
      "command", OPAQUE | REPEATS, .read = read_parallel },
    { "sh bash dash zsh ksh ash mksh",
      "!from-input -abefhiklmnprtuvxBCEHPT,--login,--posix,--verbose,--norc,--noprofile -c -s "
      "-oO= --rcfile,--init-file=unreadable",
      "command", VALUES_FOLLOW, .read = read_shell },
    { "fish csh tcsh pwsh powershell nu", "!from-input", .traits = OWN_SYNTAX,
      .read = read_other_shell },
    { "python pypy", "!from-input -bBdEhIOPqsSuvVx -i -WX= -c=code+given+last -m=+given+last",
      INTERPRETS, .read = read_python },
    { "node nodejs",
      "!from-input -civ,--check,--watch,--enable-source-maps,--experimental-strip-types --inspect? "
      "-ep,--eval,--print,--run=code+given --test+given -C,--input-type,--conditions= "
      "-r,--require,--import,--loader=unknown --env-file,--env-file-if-exists=read",
      INTERPRETS, .read = read_interpreter },
    { "perl", "!from-input -0123456789aclsStTuUvwWX -np -i? -CdDFmMVx? -I= -eE=code+given",
      INTERPRETS, .read = read_perl },
    { "ruby", "!from-input -0123456789acdlsSvwy -np -i? -FKWx? -EIr= -C=folder -e=code+given",
      INTERPRETS, .read = read_perl },
    { "php", "!from-input -ahilmnqsvw -cd= -rRS=code+given -fF=read+given", INTERPRETS,
      .read = read_interpreter },
    { 0 },
};
