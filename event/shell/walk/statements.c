/* The flow of control: which statements may run, and in which folders. */
#include "event/shell/walk/walk.h"

enum {
    STATEMENT_WORK = 256,
    EXACT_PASSES = 3, /* of a loop, before a folder that keeps changing counts as unknown */
};

void walk_either_way(struct walk *walk)
{
    places_merge(&walk->scope.places, &walk->scope.on_failure);
    walk->scope.on_failure = walk->scope.places;
}

/* Walks a statement that may not run. */
static void walk_branch(struct walk *walk, const struct statement *statement)
{
    const struct function *known = walk->scope.functions;
    walk_statement(walk, statement);
    functions_doubt(walk, known);
}

void walk_conditional(struct walk *walk, const struct statement *statement)
{
    walk->conditions++;
    walk_branch(walk, statement);
    walk->conditions--;
}

void walk_subshell(struct walk *walk, const struct statement *statement, bool has_input)
{
    const struct scope outer = walk->scope;
    walk->scope.has_input |= has_input;
    walk_statement(walk, statement);
    walk->scope = outer;
    walk->scope.on_failure = outer.places;
}

void walk_script(struct walk *walk, const char *script)
{
    walk_statement(walk, shell_parse(script, walk->scope.dialect, &walk->budget));
}

static void walk_list(struct walk *walk, const struct statement *list)
{
    if (!budget_enter(&walk->budget))
        return;
    /* An error in an expansion makes bash skip the rest of its line, and go on with the next. So
     * only the definitions that start a line are sure to hold on later lines. */
    const struct function *sure = walk->scope.functions;
    bool has_only_defined = false;
    for (const struct statement *child = list->children; child; child = child->next) {
        if (child->starts_line)
            functions_doubt(walk, sure);
        has_only_defined |= child->starts_line;
        has_only_defined &= child->type == STATEMENT_FUNCTION;
        if (child->starts_line)
            sure = walk->scope.functions;
        walk_either_way(walk);
        if (child->is_background)
            walk_subshell(walk, child, false);
        else
            walk_statement(walk, child);
        if (has_only_defined)
            sure = walk->scope.functions;
    }
    budget_leave(&walk->budget);
}

static void walk_and_or(struct walk *walk, const struct statement *statement)
{
    struct scope *scope = &walk->scope;
    size_t ors_left = 0; /* `a && b || c` can succeed without b */
    for (const struct statement *child = statement->children->next; child; child = child->next)
        ors_left += child->follows_or;
    walk_statement(walk, statement->children);
    for (const struct statement *child = statement->children->next; child; child = child->next) {
        const struct places skipping = child->follows_or ? scope->places : scope->on_failure;
        if (child->follows_or)
            scope->places = scope->on_failure;
        (ors_left > 0 ? walk_conditional : walk_branch)(walk, child);
        ors_left -= child->follows_or;
        places_merge(child->follows_or ? &scope->places : &scope->on_failure, &skipping);
    }
}

/* Bash runs the last command in a subshell too, but zsh does not. */
static void walk_pipeline(struct walk *walk, const struct statement *pipeline)
{
    const struct statement *child = pipeline->children;
    const char *script = piped_script(walk, child);
    for (; child->next; child = child->next) {
        walk_subshell(walk, child, child != pipeline->children);
        walk->piped_text = g_steal_pointer(&script);
    }
    const struct places before = walk->scope.places;
    const bool had_input = walk->scope.has_input;
    walk->scope.has_input = true;
    walk_branch(walk, child);
    walk->scope.has_input = had_input;
    places_merge(&walk->scope.places, &before);
    walk_either_way(walk);
}

static void walk_if(struct walk *walk, const struct statement *statement)
{
    struct places after = { 0 };
    const struct statement *child = statement->children;
    for (; child && child->next; child = child->next->next) {
        (child == statement->children ? walk_branch : walk_conditional)(walk, child);
        const struct places otherwise = walk->scope.on_failure;
        walk_conditional(walk, child->next);
        walk_either_way(walk);
        places_merge(&after, &walk->scope.places);
        walk->scope.places = walk->scope.on_failure = otherwise;
    }
    if (child)
        walk_conditional(walk, child);
    places_merge(&walk->scope.places, &after);
    walk_either_way(walk);
}

/* Walks the children, of which each may be skipped. True if they may change the folder. */
static bool walk_branches(struct walk *walk, const struct statement *parent)
{
    bool has_moved = false;
    for (const struct statement *child = parent->children; child; child = child->next) {
        struct places places = walk->scope.places;
        const bool is_condition = parent->type == STATEMENT_LOOP && child->next;
        (is_condition ? walk_branch : walk_conditional)(walk, child);
        walk_either_way(walk);
        has_moved |= places_merge(&places, &walk->scope.places);
        walk->scope.places = walk->scope.on_failure = places;
    }
    return has_moved;
}

static void walk_words(struct walk *walk, const struct word *words)
{
    for (const struct word *word = words; word; word = word->next)
        walk_pieces(walk, word->pieces);
}

/* Walks the body again until it starts in no new state. */
static void walk_loop(struct walk *walk, const struct statement *loop)
{
    struct scope *scope = &walk->scope;
    walk_words(walk, loop->words);
    for (const struct word *word = loop->words; word && loop->name; word = word->next)
        variable_assign(walk, loop->name, word->pieces, false);
    const struct places outer_jumps = scope->on_jump;
    scope->on_jump.count = 0;
    bool has_changed = true;
    walk->loops++;
    for (unsigned pass = 0; has_changed && budget_spend(&walk->budget, STATEMENT_WORK); pass++) {
        const unsigned state = scope->state;
        const struct function *functions = scope->functions;
        if (!loop->name)
            walk_words(walk, loop->words);
        bool has_moved = walk_branches(walk, loop);
        has_moved |= places_merge(&scope->places, &scope->on_jump);
        if (has_moved && pass + 1 == EXACT_PASSES)
            places_add(&scope->places, places_unknown().at[0]);
        has_changed = (has_moved && pass < EXACT_PASSES) || scope->state != state ||
                      (pass == 0 && scope->functions != functions);
    }
    walk->loops--;
    scope->on_failure = scope->places;
    places_merge(&scope->on_jump, &outer_jumps);
}

static bool is_numeric_comparison(const struct word *word)
{
    static const char *const operators[] = { "-eq", "-ne", "-lt", "-le", "-gt", "-ge" };
    for (size_t i = 0; i < G_N_ELEMENTS(operators); i++)
        if (pieces_spell(word->pieces, operators[i]))
            return true;
    return false;
}

static void walk_test(struct walk *walk, const struct statement *test)
{
    walk_words(walk, test->words);
    for (const struct word *word = test->words; word && word->next; word = word->next) {
        if (is_numeric_comparison(word->next))
            walk_arithmetic(walk, word->pieces, NULL);
        if (is_numeric_comparison(word))
            walk_arithmetic(walk, word->next->pieces, NULL);
        if (pieces_spell(word->pieces, "-v"))
            value_forbid(walk, word->next->pieces, HAZARD_SUBSCRIPT);
    }
}

static void walk_by_type(struct walk *walk, const struct statement *statement)
{
    switch (statement->type) {
    case STATEMENT_SIMPLE:
        walk_simple(walk, statement);
        break;
    case STATEMENT_LIST:
        walk_list(walk, statement);
        break;
    case STATEMENT_AND_OR:
        walk_and_or(walk, statement);
        break;
    case STATEMENT_PIPELINE:
        walk_pipeline(walk, statement);
        break;
    case STATEMENT_SUBSHELL:
        walk_subshell(walk, statement->children, statement->name != NULL);
        if (statement->name)
            variable_assign(walk, statement->name, &number_value, false);
        break;
    case STATEMENT_IF:
        walk_if(walk, statement);
        break;
    case STATEMENT_LOOP:
        walk_loop(walk, statement);
        break;
    case STATEMENT_CASE:
        walk_words(walk, statement->words);
        walk_branches(walk, statement);
        break;
    case STATEMENT_TEST:
        walk_test(walk, statement);
        break;
    case STATEMENT_ARITHMETIC:
        walk_words(walk, statement->words);
        break;
    case STATEMENT_FUNCTION:
        function_define(walk, statement);
        break;
    }
}

/* If a redirection fails, the statement does not run. */
static void walk_redirected(struct walk *walk, const struct statement *statement)
{
    const struct scope before = walk->scope;
    struct program *earlier = g_steal_pointer(&walk->last_program);
    g_autoptr(GArray) targets = g_array_new(false, false, sizeof(struct program_target));
    walk_redirections(walk, statement->redirections, targets);
    walk_by_type(walk, statement);
    add_redirection_targets(walk, targets, &before.places, "true");
    functions_doubt(walk, before.functions);
    places_merge(&walk->scope.on_failure, &before.places);
    walk->scope.has_input = before.has_input;
    if (!walk->last_program)
        walk->last_program = earlier;
}

/* Most of a statement's time goes to comparing folders. */
static size_t work_in(const struct places *places)
{
    size_t work = STATEMENT_WORK;
    for (size_t i = 0; i < places->count; i++)
        work += text_of(places->at[i].path).size;
    return work;
}

void walk_statement(struct walk *walk, const struct statement *statement)
{
    struct scope *scope = &walk->scope;
    if (!budget_spend(&walk->budget, work_in(&scope->places)))
        return;
    if (scope->places.count == 0) /* what follows `exit` still counts */
        scope->places = walk->all_places;
    scope->on_failure = scope->places;
    if (statement->redirections && statement->type != STATEMENT_SIMPLE)
        walk_redirected(walk, statement);
    else
        walk_by_type(walk, statement);
    if (statement->is_negated) {
        const struct places on_success = scope->places;
        scope->places = scope->on_failure;
        scope->on_failure = on_success;
    }
    places_merge(&walk->all_places, &scope->places);
    walk->all_states |= scope->state;
}
