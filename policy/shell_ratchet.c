#include "policy/shell_ratchet.h"

#include "policy/ratchet.h"

static bool is_use_of(const struct grant *trigger, const struct ceiling *ceiling,
                      const struct event *part)
{
    const struct request request = request_of(part, ceiling->folders);
    return trigger && grant_covers(trigger, &request) == MATCH_YES;
}

/* A read of a file, or of the very place that a rule protects. */
static bool only_takes_in(const struct ceiling *ceiling, const struct event *target)
{
    const char *resource = event_text(target, FIELD_RESOURCE);
    if (event_number(target, FIELD_EFFECT) != EFFECT_READ || !resource)
        return false;
    bool is_harmless = g_str_has_prefix(resource, "file:");
    for (size_t i = 0; !is_harmless && i < ceiling->template->rule_count; i++)
        is_harmless = is_use_of(ceiling->template->rules[i].grant, ceiling, target);
    return is_harmless;
}

static bool can_pass_on(const struct ceiling *ceiling, const struct event *part,
                        const struct event *const *parts, size_t count)
{
    const enum shell_part type = shell_part_of(part);
    if (type != PART_PROGRAM)
        return type == PART_UNREADABLE || (type == PART_TARGET && !only_takes_in(ceiling, part));
    for (size_t i = 0; i < count; i++)
        if (events_agree(parts[i], part, FIELD_BIT(FIELD_COMMAND)) &&
            shell_part_of(parts[i]) == PART_TARGET && !only_takes_in(ceiling, parts[i]))
            return true;
    /* A subcommand, such as git push, may act on places that the line does not name. */
    const char *command = event_text(part, FIELD_COMMAND);
    return event_has_unknown_targets(part) || (command && strchr(command, ' '));
}

static bool fires_on_call(const struct ceiling *ceiling, const struct ratchet_rule *rule,
                          const struct event *const *parts, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const bool reads = event_number(parts[i], FIELD_EFFECT) == EFFECT_READ;
        if (ratchet_fires_on_action(rule, parts[i], ceiling->folders,
                                    reads ? READS_TREE : READS_NOTHING))
            return true;
    }
    return false;
}

static bool follows_ratchet(const struct ceiling *ceiling, const struct event *part,
                            const struct event *const *parts, size_t count)
{
    if (!can_pass_on(ceiling, part, parts, count))
        return false;
    const struct ratchet_rule *rules = ceiling->template->rules;
    const size_t rule_count = ceiling->template->rule_count;
    bool is_trigger = false;
    for (size_t i = 0; i < rule_count; i++)
        is_trigger |= is_use_of(rules[i].grant, ceiling, part);
    for (size_t i = 0; is_trigger && i < rule_count; i++)
        if (!is_use_of(rules[i].grant, ceiling, part) &&
            fires_on_call(ceiling, &rules[i], parts, count))
            return true;
    return !is_trigger;
}

static void copy_ceiling(const struct line_ratchet *line, struct ceiling *copy,
                         const struct ceiling *base)
{
    const size_t count = base->count + line->extra;
    if (!copy->grants) {
        *copy = *base;
        copy->grants = arena_new(line->arena, struct grant_status, count);
    }
    memcpy(copy->grants, base->grants, count * sizeof *copy->grants);
}

void line_ratchet_remove(struct line_ratchet *line, const struct ceiling *base, size_t position,
                         const struct event *removal)
{
    if (!line->turns) {
        line->turns = true;
        copy_ceiling(line, &line->before, base);
        copy_ceiling(line, &line->after, base);
    }
    line->after.grants[position].removed_by = removal;
}

const struct ceiling *line_ratchet_ceiling(const struct line_ratchet *line,
                                           const struct event *part)
{
    if (!line->turns)
        return NULL;
    return follows_ratchet(&line->before, part, line->parts, line->part_count) ? &line->after
                                                                               : &line->before;
}
