/* Code that runs later than it is written: functions, traps and aliases. */
#include "event/shell/walk/walk.h"

enum {
    MAX_FUNCTIONS = 256,
};

struct function {
    const char *name;
    const struct statement *body;
    unsigned shell;
    unsigned older_count;
    bool is_certain; /* to be defined, and so to hide any program of its name */
    bool is_running, was_called;
    struct function *older;
};

struct deferred {
    struct scope scope;
    struct function *function;
    const char *script; /* if it is no function */
    bool may_interrupt; /* it may run between two statements of the line */
};

static struct deferred *defer(struct walk *walk)
{
    struct deferred *deferred = budget_new(&walk->budget, struct deferred);
    deferred->scope = walk->scope;
    g_ptr_array_add(walk->deferred, deferred);
    return deferred;
}

void function_define(struct walk *walk, const struct statement *definition)
{
    /* The walk relies on what builtins do, and zsh calls these others by itself. */
    if (is_builtin(definition->name) ||
        name_matches(definition->name, "chpwd precmd preexec TRAP*"))
        walk_fault(walk, SHELL_UNSUPPORTED);
    name_note(walk, definition->name, NAME_FUNCTION);
    const unsigned count = walk->scope.functions ? walk->scope.functions->older_count + 1 : 0;
    if (count == MAX_FUNCTIONS) {
        walk_fault(walk, SHELL_TOO_LARGE);
        return;
    }
    struct function *function = budget_new(&walk->budget, struct function);
    *function = (struct function){ .name = definition->name,
                                   .body = definition->children,
                                   .shell = walk->scope.shell,
                                   .older_count = count,
                                   .is_certain = !strchr(definition->name, '/'),
                                   .older = walk->scope.functions };
    walk->scope.functions = function;
    defer(walk)->function = function;
}

void functions_doubt(struct walk *walk, const struct function *known)
{
    for (struct function *newer = walk->scope.functions; newer != known; newer = newer->older)
        newer->is_certain = false;
}

static struct function *find(struct function *newest, const char *name)
{
    while (newest && strcmp(newest->name, name) != 0)
        newest = newest->older;
    return newest;
}

bool function_exists(const struct walk *walk, const char *name)
{
    return find(walk->scope.functions, name) != NULL;
}

static void walk_body(struct walk *walk, struct function *function)
{
    if (function->is_running) {
        walk_fault(walk, SHELL_UNSUPPORTED);
        return;
    }
    struct scope *scope = &walk->scope;
    const struct places outer_jumps = scope->on_jump;
    scope->on_jump.count = 0;
    function->is_running = function->was_called = true;
    walk_conditional(walk, function->body);
    function->is_running = false;
    places_merge(&scope->places, &scope->on_jump);
    places_merge(&scope->on_failure, &scope->on_jump);
    places_merge(&scope->on_jump, &outer_jumps);
}

bool function_call(struct walk *walk, const char *name)
{
    struct scope *scope = &walk->scope;
    const struct places before = scope->places;
    struct places on_success = { 0 }, on_failure = { 0 };
    bool is_certain = false;
    for (struct function *function = find(scope->functions, name); function && !is_certain;
         function = find(function->older, name)) {
        /* Another shell has the function only if it was exported. */
        is_certain = function->is_certain && function->shell == scope->shell;
        scope->places = before;
        walk_body(walk, function);
        places_merge(&on_success, &scope->places);
        places_merge(&on_failure, &scope->on_failure);
    }
    if (!is_certain) {
        places_merge(&on_success, &before);
        places_merge(&on_failure, &before);
    }
    scope->places = on_success;
    scope->on_failure = on_failure;
    return is_certain;
}

void walk_later(struct walk *walk, const char *script, bool may_interrupt)
{
    struct deferred *deferred = defer(walk);
    deferred->script = script;
    deferred->may_interrupt = may_interrupt;
}

/* The line was walked as if no trap changed the state that its statements run in. */
static void check_interruption(struct walk *walk, const struct deferred *trap)
{
    const size_t moves = walk->moves;
    walk->scope = trap->scope;
    walk_script(walk, trap->script);
    if (walk->moves != moves || walk->scope.state != trap->scope.state ||
        walk->scope.functions != trap->scope.functions)
        walk_fault(walk, SHELL_UNSUPPORTED);
}

void walk_deferred(struct walk *walk)
{
    const struct places places = walk->all_places;
    const unsigned states = walk->all_states & ~(unsigned)(STATE_AS_ROOT | STATE_REMOTE);
    walk->conditions++;
    walk->loops++;
    for (size_t i = 0; i < walk->deferred->len && budget_spend(&walk->budget, 0); i++) {
        const struct deferred *deferred = walk->deferred->pdata[i];
        if (deferred->may_interrupt)
            check_interruption(walk, deferred);
        walk->scope = deferred->scope;
        walk->scope.state |= states;
        places_merge(&walk->scope.places, &places);
        if (deferred->script)
            walk_script(walk, deferred->script);
        else if (!deferred->function->was_called)
            walk_body(walk, deferred->function);
    }
}
