/* Simple commands: the programs that they start, and those that these start in turn. */
#include "event/shell/walk/walk.h"

enum {
    MAX_NAME_BYTES = 64,
    KEY_RUN = 16, /* letters and digits in a row, from which on they may be a key */
    CALL_WORK = 512,
    ARGUMENT_WORK = 32,
};

static const char bin_folders[] = "/bin/ /sbin/ /usr/bin/ /usr/sbin/ /usr/local/bin/ "
                                  "/usr/local/sbin/ /opt/homebrew/bin/ /opt/homebrew/sbin/ "
                                  "/opt/local/bin/ /snap/bin/ /home/linuxbrew/.linuxbrew/bin/ "
                                  "/run/current-system/sw/bin/";

static const char *base_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

const char *bare_program_name(const char *path)
{
    const char *name = base_name(path);
    const struct bytes folder = { (const uint8_t *)path, (size_t)(name - path) };
    return name == path || text_is_one_of(folder, bin_folders) ? name : NULL;
}

static bool looks_like_key(const char *run, size_t size)
{
    size_t digits = 0, capitals = 0;
    for (size_t i = 0; i < size; i++) {
        digits += g_ascii_isdigit(run[i]);
        capitals += g_ascii_isupper(run[i]);
    }
    return size >= KEY_RUN && (digits >= 4 || capitals * 3 > size);
}

/* The name is stored, so prose or a secret in its place must not pass for one. */
static bool looks_like_program(const char *path)
{
    const char *name = base_name(path);
    if (strlen(name) > MAX_NAME_BYTES || name[0] == '-' || name[strspn(name, ".")] == '\0' ||
        strstr(path, "://"))
        return false;
    for (const char *at = name; *at;) {
        size_t size = 0;
        while (g_ascii_isalnum(at[size]))
            size++;
        if (size > 0 ? looks_like_key(at, size) : !is_one_of(*at, "._+-"))
            return false;
        at += MAX(size, 1);
    }
    return true;
}

static bool check_name(struct walk *walk, const struct shell_word *word)
{
    if (!word_is_literal(word))
        walk_fault(walk, SHELL_COMPUTED_PROGRAM);
    else if (!looks_like_program(word->text))
        walk_fault(walk, SHELL_UNSUPPORTED);
    else
        return true;
    return false;
}

/* Adds the file under each folder that the shell may be in, and returns the likeliest. */
static struct program *add_program_file(struct walk *walk, const char *name, const char *command)
{
    const struct places *places = &walk->scope.places;
    struct program *likeliest = NULL;
    if (walk->scope.state & STATE_REMOTE) { /* no item could name it truly */
        walk_fault(walk, SHELL_UNSUPPORTED);
        return NULL;
    }
    walk->occurrence++;
    for (size_t i = 0; i < places->count; i++) {
        struct shell_item item = {
            SHELL_PROGRAM_FILE,
            .name = path_in(places->at[i].path, name, &walk->budget),
            .command = command,
            .has_unknown_targets = true,
        };
        item_set_place(&item, places, &places->at[i]);
        if (!may_be_stored(item.name) || strchr(item.name, '*')) {
            walk_fault(walk, SHELL_COMPUTED_PROGRAM);
            continue;
        }
        struct program *program = program_add(walk, item);
        if (!likeliest || !item.needs_failed_cd)
            likeliest = program;
    }
    return walk->last_program = likeliest;
}

void walk_sourced_file(struct walk *walk, const struct shell_word *file)
{
    if (file->is_pipe || name_matches(file->text, "/dev/* /proc/*")) {
        walk_fault(walk, SHELL_UNSEEN_SCRIPT);
    } else if (check_name(walk, file)) {
        const char *command =
            command_text(walk, base_name(file->text), NULL, NULL, walk->scope.state);
        const struct program_target read = { SHELL_FILE, EFFECT_READ, READS_FILE,
                                             .name = file->text };
        program_add_target(walk, add_program_file(walk, file->text, command), &read,
                           &walk->scope.places);
    }
}

static struct program *add_call(struct walk *walk, const char *path,
                                const struct program_effects *effects, unsigned state)
{
    const char *name = base_name(path);
    const char *command =
        command_text(walk, name, effects->subcommand, effects->risky_flags, state);
    if (!bare_program_name(path))
        return add_program_file(walk, path, command);
    return program_add(walk,
                       (struct shell_item){ SHELL_PROGRAM, .name = name, .command = command,
                                            .has_unknown_targets = effects->has_unknown_targets });
}

static void enter_child(struct walk *walk, const struct program_child *child)
{
    struct scope *scope = &walk->scope;
    scope->shell++;
    scope->has_input &= child->keeps_input;
    if (child->is_as_root)
        scope->state |= STATE_AS_ROOT;
    if (child->is_remote)
        scope->state |= STATE_REMOTE;
    if (child->is_as_root || child->is_remote)
        scope->state |= STATE_HOME_SET;
    for (const char *const *name = child->variables; name && *name; name++)
        variable_assign(walk, *name, &unknown_value, true);
    if (child->is_folder_unknown)
        scope->places = places_unknown();
    if (child->folder) {
        scope->state |= STATE_PHYSICAL_CD;
        const struct places before = scope->places;
        scope->places.count = 0;
        for (size_t i = 0; i < before.count; i++)
            places_add(&scope->places,
                       (struct place){ path_in(before.at[i].path, child->folder, &walk->budget),
                                       .needs_failed_cd = before.at[i].needs_failed_cd,
                                       .failed_cd = before.at[i].failed_cd });
    }
}

/* Returns the state that the child starts in. */
static unsigned walk_child(struct walk *walk, const struct call *parent,
                           const struct program_child *child)
{
    const struct scope outer = walk->scope;
    enter_child(walk, child);
    walk->loops += child->is_repeated;
    const unsigned state = walk->scope.state;
    if (child->script) {
        const bool is_bash = name_matches(base_name(parent->words[0].text), "bash zsh");
        walk->scope.dialect = is_bash ? DIALECT_BASH : DIALECT_ANY;
        walk_script(walk, child->script);
    } else if (child->count > 0) {
        walk_program(
            walk,
            &(struct call){ child->words, .count = child->count,
                            .input_text = child->keeps_input ? parent->input_text : NULL,
                            .has_here_document = child->keeps_input && parent->has_here_document });
    }
    walk->loops -= child->is_repeated;
    walk->scope = outer;
    return state;
}

static bool counts_only_as_children(const char *path, const struct program_effects *effects)
{
    return effects->is_wrapper && bare_program_name(path) && effects->children->len > 0 &&
           effects->targets->len == 0 && !effects->has_unknown_targets;
}

static void walk_effects(struct walk *walk, const struct call *call,
                         const struct program_effects *effects)
{
    const char *path = call->words[0].text;
    unsigned state = walk->scope.state;
    walk->last_program = NULL;
    struct program *own =
        counts_only_as_children(path, effects) ? NULL : add_call(walk, path, effects, state);
    for (size_t i = 0; i < effects->targets->len; i++)
        program_add_target(walk, own, &g_array_index(effects->targets, struct program_target, i),
                           &walk->scope.places);
    walk_fault(walk, effects->fault);
    for (size_t i = 0; i < effects->children->len; i++)
        state |= walk_child(walk, call, &g_array_index(effects->children, struct program_child, i));
    if (own)
        walk->last_program = own;
    /* Its flags must show somewhere, even if it runs only builtins, or what cannot be read. */
    else if (!walk->last_program &&
             (effects->risky_flags || state & (STATE_AS_ROOT | STATE_WITH_ENV)))
        add_call(walk, path, effects, state);
}

static size_t work_of(const struct call *call)
{
    size_t work = CALL_WORK + (call->input_text ? strlen(call->input_text) : 0);
    for (size_t i = 0; i < call->count; i++)
        work += ARGUMENT_WORK + strlen(call->words[i].text);
    return work;
}

void walk_program(struct walk *walk, const struct call *call)
{
    struct shell_word first = call->words[0];
    if (word_is(&first, "["))
        first.text = "test";
    if (!budget_spend(&walk->budget, work_of(call)) || !check_name(walk, &first))
        return;
    const char *name = base_name(first.text);
    /* macOS has a program `command`, and zsh's `time` and `exec` run builtins too. */
    if (bare_program_name(first.text) &&
        name_matches(name, "command builtin eval exec source noglob"))
        walk_fault(walk, SHELL_UNSUPPORTED);
    if (builtin_is_inert(name)) {
        add_call(walk, first.text, &(struct program_effects){ 0 }, walk->scope.state);
        return;
    }
    if (!budget_enter(&walk->budget))
        return;
    const struct program_call described = { name,
                                            call->words + 1,
                                            call->count - 1,
                                            .has_input = walk->scope.has_input ||
                                                         walk->scope.state & STATE_INPUT_SET,
                                            .has_here_document = call->has_here_document,
                                            .input_text = call->input_text };
    g_auto(ProgramEffects) effects = program_effects_of(&described, &walk->budget.arena);
    walk_effects(walk, call, &effects);
    budget_leave(&walk->budget);
}

static void walk_assignments(struct walk *walk, const struct word *words, bool is_exported)
{
    struct assignment assignment;
    for (const struct word *word = words; word; word = word->next) {
        if (assignment_of(word->pieces, &assignment))
            walk_assignment(walk, &assignment, is_exported);
    }
}

static void walk_call(struct walk *walk, const struct call *call, const struct word *assignments)
{
    const char *name = word_is_literal(&call->words[0]) ? call->words[0].text : "";
    const unsigned state = walk->scope.state;
    const bool is_function = function_exists(walk, name), is_own = is_builtin(name);
    name_note(walk, name, NAME_CALLED);
    walk_assignments(walk, assignments, is_function || !is_own || builtin_runs_commands(name));
    if (is_function && function_call(walk, name))
        return;
    if (is_own) {
        walk_builtin(walk, call);
        return;
    }
    walk_program(walk, call);
    /* Before a builtin or a function, an assignment outlasts the call in some shells. */
    if (!is_function)
        walk->scope.state = state;
}

/* What counts as the program if a command starts none, and has a target. */
static const char *builtin_name(const struct call *call)
{
    const struct shell_word *first = call->count > 0 ? &call->words[0] : NULL;
    if (!first || !word_is_literal(first) || !is_builtin(first->text) ||
        shell_builtin_is_unrecorded(first->text) || word_is(first, ":"))
        return "true";
    return word_is(first, "[") ? "test" : first->text;
}

static void expand_words(struct walk *walk, const struct word *written, GArray *words,
                         GPtrArray *sources)
{
    for (const struct word *word = written; word && budget_spend(&walk->budget, 0);
         word = word->next) {
        walk_pieces(walk, word->pieces);
        expand_word(walk, word->pieces, words);
        while (sources->len < words->len)
            g_ptr_array_add(sources, (void *)word);
    }
}

/* Each assignment is made before the next one's substitutions run. Those before a command are
 * left for walk_call() to make again. */
static void walk_assigned_values(struct walk *walk, const struct word *assignments,
                                 bool has_command)
{
    unsigned lasting = walk->scope.state;
    for (const struct word *word = assignments; word; word = word->next) {
        const unsigned before = walk->scope.state;
        walk_pieces(walk, word->pieces);
        lasting |= walk->scope.state & ~before;
        walk_assignments(walk, &(struct word){ word->pieces, NULL }, false);
    }
    if (has_command)
        walk->scope.state = lasting;
}

static bool ends_in_text_input(const struct redirection *redirections)
{
    bool is_text = false;
    for (const struct redirection *each = redirections; each; each = each->next)
        is_text = each->descriptor == 0 ? each->type == REDIRECT_TEXT : is_text;
    return is_text;
}

static bool may_fail(const struct redirection *redirections)
{
    for (const struct redirection *each = redirections; each; each = each->next)
        if (!pieces_spell(each->target, "/dev/null") &&
            !(each->type == REDIRECT_COPY_OUTPUT && pieces_spell(each->target, "1")))
            return true;
    return false;
}

void walk_simple(struct walk *walk, const struct statement *simple)
{
    g_autoptr(GArray) words = g_array_new(false, false, sizeof(struct shell_word));
    g_autoptr(GPtrArray) sources = g_ptr_array_new();
    g_autoptr(GArray) targets = g_array_new(false, false, sizeof(struct program_target));
    const struct scope before = walk->scope;
    struct program *earlier = g_steal_pointer(&walk->last_program);
    const char *piped = g_steal_pointer(&walk->piped_text);
    walk->command_count++;
    expand_words(walk, simple->words, words, sources);
    walk_assigned_values(walk, simple->assignments, words->len > 0);
    const char *redirected = walk_redirections(walk, simple->redirections, targets);
    const struct call call = {
        .words = (const struct shell_word *)(void *)words->data,
        .sources = (const struct word *const *)sources->pdata,
        .count = words->len,
        .input_text = piped ? piped : redirected,
        .has_here_document = ends_in_text_input(simple->redirections),
        .is_direct =
            simple->words && !simple->words->pieces->next && !simple->words->pieces->is_quoted,
    };
    if (call.count > 0)
        walk_call(walk, &call, simple->assignments);
    add_redirection_targets(walk, targets, &before.places, builtin_name(&call));
    for (size_t i = 0; may_fail(simple->redirections) && i < before.places.count; i++) {
        struct place unmoved = before.places.at[i]; /* if one fails, nothing runs */
        unmoved.needs_failed_cd = true;
        places_add(&walk->scope.on_failure, unmoved);
    }
    walk->scope.has_input = before.has_input;
    if (!walk->last_program)
        walk->last_program = earlier;
}
