/* Collects the programs and their targets, without repeats. */
#include "event/shell/walk/walk.h"

#include "base/text.h"

/* How both kinds of entry start. */
struct entry {
    struct shell_item item;
    size_t occurrence; /* the last that its `times` counts */
};

struct target_entry {
    struct entry entry;
    struct target_entry *next;
};

struct program {
    struct entry entry;
    struct target_entry *targets, *last_target;
};

static int compare_flags(const void *left, const void *right)
{
    return strcmp(*(char *const *)left, *(char *const *)right);
}

const char *command_text(struct walk *walk, const char *name, const char *subcommand,
                         const char *flags, unsigned state)
{
    g_autofree char *all =
        g_strjoin(" ", flags ? flags : "", state & STATE_AS_ROOT ? FLAG_AS_ROOT : "",
                  state & STATE_WITH_ENV ? FLAG_WITH_ENV : "", NULL);
    g_auto(GStrv) sorted = g_strsplit(all, " ", -1);
    qsort(sorted, g_strv_length(sorted), sizeof *sorted, compare_flags);
    g_autoptr(GString) command = g_string_new(name);
    if (subcommand)
        g_string_append_printf(command, " %s", subcommand);
    for (char **flag = sorted; *flag; flag++)
        if (**flag && g_strcmp0(flag[0], flag[1]) != 0)
            g_string_append_printf(command, " %s", *flag);
    return budget_copy(&walk->budget, command->str, command->len);
}

static void count_occurrence(const struct walk *walk, struct entry *entry)
{
    if (walk->loops > 0)
        entry->item.times = TIMES_UNKNOWN;
    else if (entry->item.times != TIMES_UNKNOWN && entry->occurrence != walk->occurrence)
        entry->item.times++;
    entry->occurrence = walk->occurrence;
}

/* The entry of an equal item, or a new one of that size, which is zeroed. NULL past the limit. */
static void *entry_of(struct walk *walk, const struct shell_item *item, size_t size)
{
    g_autofree char *key =
        g_strdup_printf("%d %d %d %s\n%s\n%s", item->type, item->effect, item->reading,
                        item->command, item->name, item->inside ? item->inside : "");
    budget_spend(&walk->budget, strlen(key));
    struct shell_item *found = g_hash_table_lookup(walk->items, key);
    if (found) {
        found->has_unknown_targets |= item->has_unknown_targets;
        found->is_conditional &= item->is_conditional;
        found->needs_cd &= item->needs_cd;
        found->needs_failed_cd &= item->needs_failed_cd;
        if (g_strcmp0(found->cd_folder, item->cd_folder) != 0)
            found->cd_folder = NULL;
        return found;
    }
    if (g_hash_table_size(walk->items) == SHELL_MAX_ITEMS) {
        walk_fault(walk, SHELL_TOO_LARGE);
        return NULL;
    }
    void *entry = budget_alloc(&walk->budget, size);
    g_hash_table_insert(walk->items, g_steal_pointer(&key), entry);
    return entry;
}

struct program *program_add(struct walk *walk, struct shell_item item)
{
    walk->occurrence += item.type == SHELL_PROGRAM;
    item.effect = EFFECT_EXECUTE;
    item.is_conditional = walk->conditions > 0;
    struct program *program = entry_of(walk, &item, sizeof *program);
    if (program && !program->entry.item.name) {
        program->entry.item = item;
        g_ptr_array_add(walk->programs, program);
    }
    if (program)
        count_occurrence(walk, &program->entry);
    walk->last_program = program;
    return program;
}

bool may_be_stored(const char *name)
{
    return name && strlen(name) < MAX_PATH_BYTES * 2 && !strchr(name, '\n') &&
           g_utf8_validate(name, -1, NULL);
}

/* Such a link leads elsewhere for each process. */
static bool is_behind_process_link(const char *path)
{
    return strstr(path, "/dev/fd/") || strstr(path, "/dev/std") ||
           (strstr(path, "/proc/") &&
            (strstr(path, "/cwd") || strstr(path, "/root") || strstr(path, "/fd/")));
}

static void add_named(struct walk *walk, struct program *program, struct shell_item item)
{
    const bool is_named = may_be_stored(item.name);
    if (item.type != SHELL_MENTION &&
        (!is_named || (item.type == SHELL_FILE && is_behind_process_link(item.name))))
        program->entry.item.has_unknown_targets = true;
    struct target_entry *target = is_named ? entry_of(walk, &item, sizeof *target) : NULL;
    if (target && !target->entry.item.name) {
        target->entry.item = item;
        *(program->targets ? &program->last_target->next : &program->targets) = target;
        program->last_target = target;
    }
    if (target)
        count_occurrence(walk, &target->entry);
}

bool target_is_stream(const struct program_target *target)
{
    const char *name = target->name;
    if (!name || (target->type != SHELL_FILE && target->type != SHELL_MENTION) ||
        target->effect == EFFECT_DELETE)
        return false;
    if (name_matches(name, "/dev/null /dev/zero /dev/random /dev/urandom /dev/tty /dev/stdout "
                           "/dev/stderr /dev/fd/1 /dev/fd/2"))
        return true;
    /* Writing to one of these would open anew a file that the line opened only to read. */
    struct bytes number = text_of(name);
    return !effect_is_change(target->effect) &&
           (text_is(number, "/dev/stdin") ||
            (text_skip(&number, "/dev/fd/") && text_has_only(number, "0123456789")));
}

static bool is_path(const struct program_target *target)
{
    if (!target->name || target->type != SHELL_MENTION)
        return target->name && target->type == SHELL_FILE;
    return !g_str_has_prefix(target->name + strcspn(target->name, ":/"), "://");
}

void item_set_place(struct shell_item *item, const struct places *places, const struct place *place)
{
    item->needs_failed_cd = place_is_fallback(places, place);
    item->needs_cd = false;
    for (size_t i = 0; i < places->count && !place->needs_failed_cd; i++)
        item->needs_cd |= places->at[i].needs_failed_cd;
    item->cd_folder = item->needs_cd          ? place->path
                      : item->needs_failed_cd ? place->failed_cd
                                              : NULL;
}

/* `folder` is NULL if it is not known, as the agent's own may be. */
static bool is_own_folder(const struct walk *walk, const char *folder)
{
    if (!folder || !walk->own_folder)
        return !folder && !walk->own_folder && walk->moves == 0;
    g_autofree char *plain = g_canonicalize_filename(folder, "/");
    g_autofree char *own = g_canonicalize_filename(walk->own_folder, "/");
    /* Past a link, `a/..` is somewhere else. */
    return g_str_equal(plain, own) && !strstr(folder, "/..");
}

static bool is_below_own_folder(const struct walk *walk, const char *folder)
{
    /* Everything is below the root, which says nothing. */
    return path_is_within(folder, walk->own_folder) && !g_str_equal(walk->own_folder, "/") &&
           !g_str_equal(folder, walk->own_folder) && !strstr(folder, "/..");
}

void program_add_target(struct walk *walk, struct program *program,
                        const struct program_target *target, const struct places *places)
{
    if (!program || target_is_stream(target) || (target->name && !target->name[0]))
        return;
    walk->occurrence++;
    struct shell_item item = { target->type,
                               target->effect,
                               target->reading,
                               target->name,
                               .command = program->entry.item.command,
                               .is_conditional = walk->conditions > 0,
                               .inside = may_be_stored(target->inside) ? target->inside : NULL };
    if (is_path(target) && walk->scope.state & STATE_REMOTE)
        item.name = NULL;
    if (!item.name || !is_path(target)) {
        add_named(walk, program, item);
        return;
    }
    for (size_t i = 0; i < places->count && budget_spend(&walk->budget, strlen(target->name));
         i++) {
        const char *folder = places->at[i].path;
        if (target->folder)
            folder = path_in(folder, target->folder, &walk->budget);
        if (target->is_implied && (folder || !target->folder) && is_own_folder(walk, folder))
            continue;
        /* The same work in the agent's own folder claims no change either. */
        const bool is_nearby =
            target->is_implied && target->effect && is_below_own_folder(walk, folder);
        item.effect = is_nearby ? EFFECT_READ : target->effect;
        item.name = path_in(folder, is_nearby ? "." : target->name, &walk->budget);
        item_set_place(&item, places, &places->at[i]);
        add_named(walk, program, item);
    }
}

static void append_item(GArray *items, struct shell_item item, struct arena *arena)
{
    item.name = arena_strdup(arena, item.name);
    item.command = arena_strdup(arena, item.command);
    item.cd_folder = item.cd_folder ? arena_strdup(arena, item.cd_folder) : NULL;
    item.inside = item.inside ? arena_strdup(arena, item.inside) : NULL;
    g_array_append_val(items, item);
}

GArray *walk_items(const struct walk *walk, struct arena *arena)
{
    GArray *items = g_array_new(false, false, sizeof(struct shell_item));
    for (size_t i = 0; i < walk->programs->len; i++) {
        const struct program *program = walk->programs->pdata[i];
        append_item(items, program->entry.item, arena);
        for (const struct target_entry *target = program->targets; target; target = target->next)
            append_item(items, target->entry.item, arena);
    }
    return items;
}
