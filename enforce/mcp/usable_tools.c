#include "enforce/mcp/usable_tools.h"

#include "policy/deny.h"

/* One target of a call, whose arguments are yet to be chosen. */
struct open_request {
    const struct tool_reach *reach;
    struct tool_use use;
    struct request request; /* with only what no argument can change */
};

static bool names_resource(const struct tool_use *use)
{
    return use->naming != NAMES_NOTHING;
}

static const char *pattern_text(const struct grant *entry, size_t index)
{
    return json_string_value(json_array_get(json_object_get(entry->document, "resources"), index));
}

/* Whether one of the entry's patterns plainly takes in all that this one matches. */
static bool contains_pattern(const struct grant *entry, const char *inner)
{
    for (size_t i = 0; inner && i < entry->resources.count; i++) {
        const char *outer = pattern_text(entry, i);
        if (g_str_equal(outer, inner) || (g_str_has_suffix(outer, "/**") &&
                                          strncmp(outer, inner, strlen(outer) - strlen("**")) == 0))
            return true;
    }
    return false;
}

static bool template_forbids(const struct template *template, const struct open_request *open,
                             const char *pattern)
{
    for (size_t i = 0; i < template->deny_count; i++) {
        struct grant entry = template->deny[i];
        entry.resources.is_optional &= !names_resource(&open->use);
        entry.recipients.is_optional &= !open->use.has_recipient;
        if (contains_pattern(&entry, pattern))
            entry.resources.count = 0;
        if (deny_matches(&entry, &open->request) == MATCH_YES)
            return true;
    }
    return false;
}

/* Whether a `deny` matches every resource within the pattern, or every one at all if it is NULL. */
static bool is_forbidden(const struct open_request *open, const char *pattern)
{
    const struct ceiling *ceiling = open->reach->ceiling;
    size_t position = 0;
    for (const struct template *baseline;
         (baseline = registry_next_baseline(ceiling->registry, INT64_MAX, &position)) != NULL;)
        if (template_forbids(baseline, open, pattern))
            return true;
    return template_forbids(ceiling->template, open, pattern);
}

static bool argument_could_match(const struct tool_use *use, const struct location *pattern)
{
    if (!names_resource(use) || text_part_is(pattern->scheme, "mcp"))
        return false;
    return use->naming != NAMES_FILE || !pattern->scheme.text ||
           glob_match(pattern->scheme, GLOB_TEXT, text_part_of("file")) != MATCH_NO;
}

static bool could_cover(const struct grant *held, const struct open_request *open)
{
    struct grant grant = *held;
    if (open->use.has_recipient)
        grant.recipients.count = 0;
    if (naming_is_shell(open->use.naming))
        grant.command_count = 0;
    if (grant_covers(&grant, &open->request) != MATCH_NO && !is_forbidden(open, NULL))
        return true;
    grant.resources.count = 0;
    if (grant_covers(&grant, &open->request) == MATCH_NO)
        return false;
    for (size_t i = 0; i < held->resources.count; i++)
        if (argument_could_match(&open->use, &held->resources.patterns[i]) &&
            !is_forbidden(open, pattern_text(held, i)))
            return true;
    return false;
}

static bool is_held(const struct tool_reach *reach, const struct grant *grant)
{
    const struct grant_status *status = ceiling_status(reach->ceiling, grant);
    if (status->is_left_out || ceiling_has_removed(reach->ceiling, status, moment_now(0)))
        return false;
    const struct amounts spent = spending_of(reach->spending, grant->id);
    for (enum measure measure = 0; measure < MEASURE_COUNT; measure++)
        if (grant->budget.of[measure] && spent.of[measure] >= grant->budget.of[measure])
            return false;
    return true;
}

static bool any_grant_could_cover(const struct open_request *open)
{
    const struct ceiling *ceiling = open->reach->ceiling;
    for (size_t i = 0; i < ceiling->count; i++) {
        const struct grant *grant = &ceiling->template->grants[i];
        if (could_cover(grant, open) && is_held(open->reach, grant))
            return true;
    }
    return false;
}

static bool could_be_granted(struct open_request *open)
{
    static const enum effect of_patch[] = { EFFECT_CREATE, EFFECT_UPDATE, EFFECT_DELETE };
    if (open->use.naming != NAMES_PATCH && open->use.naming != NAMES_CHANGES)
        return any_grant_could_cover(open);
    for (size_t i = 0; i < G_N_ELEMENTS(of_patch); i++) {
        open->request.effect = of_patch[i];
        if (any_grant_could_cover(open))
            return true;
    }
    return false;
}

/* `server_url` is the resource of a target that names none, or NULL. */
static bool is_usable_as(const struct tool_reach *reach, const char *name, const char *server_url)
{
    g_autoptr(GArray) uses = tool_map_uses(reach->map, name);
    bool is_usable = true;
    for (guint i = 0; i < uses->len; i++) {
        const struct tool_use use = g_array_index(uses, struct tool_use, i);
        struct open_request open = {
            reach,
            use,
            { .operation = text_part_of(name),
              .effect = use.effect,
              .resource = location_of(names_resource(&use) ? NULL : server_url) },
        };
        is_usable = could_be_granted(&open);
        if (is_usable == use.is_alternative)
            break;
    }
    return is_usable;
}

static bool matches(const struct grant *entry, const char *operation)
{
    return entry->operation.size > 0 &&
           glob_match(entry->operation, GLOB_TEXT, text_part_of(operation)) != MATCH_NO;
}

static bool has_entry_for(const struct grant *entries, size_t count, const char *tool,
                          const char *clients_name)
{
    for (size_t i = 0; i < count; i++)
        if (matches(&entries[i], tool) && !matches(&entries[i], clients_name))
            return true;
    return false;
}

bool ceiling_knows_tool_as(const struct ceiling *ceiling, const char *tool,
                           const char *clients_name)
{
    size_t position = 0;
    for (const struct template *baseline;
         (baseline = registry_next_baseline(ceiling->registry, INT64_MAX, &position)) != NULL;)
        if (has_entry_for(baseline->deny, baseline->deny_count, tool, clients_name))
            return true;
    const struct template *template = ceiling->template;
    return template &&
           (has_entry_for(template->grants, template->grant_count, tool, clients_name) ||
            has_entry_for(template->deny, template->deny_count, tool, clients_name));
}

static bool is_usable_through_hook(const struct tool_reach *reach, const char *tool,
                                   const char *prefix, const char *server_url)
{
    g_autofree char *name = g_strconcat(prefix, tool, NULL);
    return !ceiling_knows_tool_as(reach->ceiling, tool, name) &&
           is_usable_as(reach, name, server_url);
}

bool tool_is_usable(const struct tool_reach *reach, const char *tool)
{
    if (is_usable_as(reach, tool, NULL) || is_usable_through_hook(reach, tool, "MCP:", NULL))
        return true;
    for (guint i = 0; i < reach->servers->len; i++) {
        g_autofree char *prefix = g_strconcat("mcp__", reach->servers->pdata[i], "__", NULL);
        g_autofree char *url = g_strconcat("mcp://", reach->servers->pdata[i], NULL);
        if (is_usable_through_hook(reach, tool, prefix, url))
            return true;
    }
    return false;
}

/* Adds a name that the glob matches. */
static void add_server(GPtrArray *servers, const char *glob, size_t size)
{
    g_autofree char *name = glob ? g_strdelimit(g_strndup(glob, size), "*?", 'x') : NULL;
    if (name && !g_ptr_array_find_with_equal_func(servers, name, g_str_equal, NULL))
        g_ptr_array_add(servers, g_steal_pointer(&name));
}

static void add_server_of(GPtrArray *servers, const char *operation)
{
    size_t size = 0;
    const char *server = mcp_server_of(operation, &size);
    add_server(servers, server, size);
}

void tool_reach_find_servers(struct tool_reach *reach, const char *name)
{
    reach->servers = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(reach->servers, g_strdup(name ? name : "x"));
    if (name)
        return;
    g_autoptr(GPtrArray) declared = tool_map_declared_names(reach->map);
    for (guint i = 0; i < declared->len; i++)
        add_server_of(reach->servers, declared->pdata[i]);
    for (size_t g = 0; g < reach->ceiling->count; g++) {
        const struct grant *grant = &reach->ceiling->template->grants[g];
        add_server_of(reach->servers, grant->operation.text);
        for (size_t i = 0; i < grant->resources.count; i++) {
            const struct location *pattern = &grant->resources.patterns[i];
            if (text_part_is(pattern->scheme, "mcp"))
                add_server(reach->servers, pattern->host.text, pattern->host.size);
        }
    }
}
