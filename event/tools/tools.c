#include "base/hash_table.h"
#include "base/json/json.h"
#include "base/json/json_strict.h"
#include "event/mailbox.h"
#include "event/tools/patch_call.h"
#include "event/tools/record_count.h"
#include "event/tools/shell_call.h"
#include "event/tools/tool_arguments.h"
#include "event/tools/tool_rules.h"

/* One rule being applied to one call. */
struct description {
    const struct tool_rule *rule;
    struct tool_call *call;
    const char *cwd;
    struct target target;
    GHashTable *recipients; /* where each value that was taken as one starts */
    bool has_resource;
};

/* Gemini CLI ends an address at what JavaScript takes for white space. */
static const char *end_of_address(const char *at)
{
    for (; *at; at = g_utf8_next_char(at)) {
        const gunichar letter = g_utf8_get_char(at);
        if (g_unichar_isspace(letter) || letter == '\v' || letter == 0xfeff)
            break;
    }
    return at;
}

static void add_web_addresses(struct description *self, struct node value)
{
    struct tool_call *call = self->call;
    const guint before = call->targets->len;
    const struct bytes raw = node_text(value, &call->memory);
    g_autofree char *text = g_utf8_make_valid((const char *)raw.at, (gssize)raw.size);
    for (const char *at = text, *end = NULL; *at && !tool_call_is_overfull(call); at = end) {
        const bool starts_address = g_ascii_strncasecmp(at, "http:", strlen("http:")) == 0 ||
                                    g_ascii_strncasecmp(at, "https:", strlen("https:")) == 0;
        end = starts_address ? end_of_address(at) : at + 1;
        if (starts_address)
            tool_call_add_text(call, self->target, NAMES_TEXT,
                               (struct bytes){ (const uint8_t *)at, (size_t)(end - at) }, NULL);
    }
    if (call->targets->len == before)
        tool_call_append(call, self->target);
}

static void add_searches(struct description *self, struct node pattern)
{
    struct tool_call *call = self->call;
    const guint before = call->targets->len;
    const char *const *keys = self->rule->tool.folder_keys;
    for (size_t i = 0; i < FOLDER_KEYS_MAX && keys[i]; i++) {
        const struct node folders = node_member(call->arguments, keys[i]);
        if (node_exists(folders) && node_type(folders) != NODE_ARRAY)
            tool_call_add_search(call, self->target, pattern, folders, self->cwd);
        FOR_EACH_NODE(folder, folders)
            if (!tool_call_is_overfull(call))
                tool_call_add_search(call, self->target, pattern, folder, self->cwd);
    }
    if (call->targets->len == before)
        tool_call_add_search(call, self->target, pattern, (struct node){ 0 }, self->cwd);
}

/* A search or a listing that names no path is of the working folder. Any other of a client's tools
 * then has its path under a key that we do not know. */
static bool needs_path(const struct tool_rule *rule)
{
    return rule->origin == FROM_CLIENT && rule->tool.naming == NAMES_FILE &&
           (rule->tool.effect != EFFECT_READ || rule->tool.reading == READS_FILE);
}

/* A client's search through files has a filter under one of these keys. */
static void add_filtered(struct description *self)
{
    static const char *const keys[] = { "glob", "include", "include_pattern" };
    struct tool_call *call = self->call;
    const struct target folder =
        g_array_index(call->targets, struct target, call->targets->len - 1);
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
        tool_call_add_filtered(call, folder, node_member(call->arguments, keys[i]));
}

static void add_resource(struct description *self, struct node value)
{
    const struct known_tool *tool = &self->rule->tool;
    self->has_resource = true;
    if (tool_call_is_overfull(self->call))
        return;
    switch (tool->naming) {
    case NAMES_TEXT:
    case NAMES_FILE:
    case NAMES_NOTHING:
        tool_call_add(self->call, self->target, tool->naming, value,
                      node_exists(value) || !needs_path(self->rule) ? self->cwd : NULL);
        if (self->rule->origin == FROM_CLIENT && tool->reading == READS_TREE)
            add_filtered(self);
        break;
    case NAMES_SEARCH:
        add_searches(self, value);
        break;
    case NAMES_GLOB:
        tool_call_add_glob(self->call, self->target, value, self->cwd);
        break;
    case NAMES_URLS:
        add_web_addresses(self, value);
        break;
    case NAMES_PATCH:
        tool_call_add_patch(self->call, value, self->cwd);
        break;
    case NAMES_CHANGES:
        tool_call_add_changes(self->call, value, self->cwd);
        break;
    default:
        tool_call_add_shell(self->call, tool, self->rule->classification, value, self->cwd);
    }
}

static void visit_resource(struct node value, void *context)
{
    struct description *self = context;
    const enum naming naming = self->rule->tool.naming;
    const bool takes_list = naming == NAMES_TEXT || naming == NAMES_FILE || naming == NAMES_GLOB;
    if (!takes_list || node_type(value) != NODE_ARRAY) {
        add_resource(self, value);
        return;
    }
    FOR_EACH_NODE(element, value)
        add_resource(self, element);
}

static void add_resources(struct description *self)
{
    self->has_resource = false;
    if (self->rule->tool.key && !tool_call_is_overfull(self->call))
        node_visit(self->call->arguments, self->rule->tool.key, visit_resource, self);
    if (!self->has_resource)
        add_resource(self, (struct node){ 0 });
}

static void add_recipient_text(struct description *self, struct bytes text)
{
    const char *name = arena_copy(&self->call->memory, text.at, text.size);
    self->target.recipient = text.size > 0 ? name : NULL;
    self->target.unresolved = strlen(name) < text.size;
    add_resources(self);
}

/* Of a list of mailboxes, only the addresses are kept. */
static void add_recipient(struct description *self, struct node value)
{
    if (tool_call_is_overfull(self->call))
        return;
    g_hash_table_add(self->recipients, (void *)value.json.at);
    struct bytes text = node_text(value, &self->call->memory);
    if (!text_is_mailbox_list(text)) {
        add_recipient_text(self, text);
        return;
    }
    for (struct mailbox mailbox;
         !tool_call_is_overfull(self->call) && mailbox_take(&text, &mailbox);)
        add_recipient_text(self, mailbox.address);
}

static void visit_recipient(struct node value, void *context)
{
    if (node_type(value) != NODE_ARRAY && !text_is(value.json, "\"\""))
        add_recipient(context, value);
    FOR_EACH_NODE(element, value)
        add_recipient(context, element);
}

static void visit_unmapped_recipient(const char *key G_GNUC_UNUSED, struct node value,
                                     void *context)
{
    struct description *self = context;
    if (!g_hash_table_contains(self->recipients, value.json.at))
        add_recipient(self, value);
}

static void apply_rule(struct description *self)
{
    const struct tool_rule *rule = self->rule;
    struct tool_call *call = self->call;
    self->target = (struct target){ .effect = rule->tool.effect,
                                    .reading = rule->tool.reading,
                                    .declared = rule->origin == FROM_OPERATOR,
                                    .classification = rule->classification };
    if (rule->recipient)
        node_visit(call->arguments, rule->recipient, visit_recipient, self);
    else
        add_resources(self);
}

static bool has_argument(const struct tool_call *call, const struct known_tool *tool)
{
    return tool->key && node_exists(node_member(call->arguments, tool->key));
}

/* Of a client's tool, the rows whose argument the call has, or else the first. */
static bool applies(const GArray *rules, guint index, const struct tool_call *call)
{
    const struct tool_rule *rule = &g_array_index(rules, struct tool_rule, index);
    if (rule->origin != FROM_CLIENT || rules->len == 1 || has_argument(call, &rule->tool))
        return true;
    for (guint i = 1; index == 0 && i < rules->len; i++)
        if (has_argument(call, &rule[i].tool))
            return false;
    return index == 0;
}

static void check_spelling(const GArray *rules, struct tool_call *call)
{
    g_autoptr(GPtrArray) paths = g_ptr_array_new();
    for (guint i = 0; i < rules->len; i++) {
        const struct tool_rule *rule = &g_array_index(rules, struct tool_rule, i);
        const char *const keys[] = { rule->tool.key, rule->tool.folder_keys[0],
                                     rule->tool.folder_keys[1], rule->recipient,
                                     record_count_argument(rule->records) };
        for (size_t k = 0; k < G_N_ELEMENTS(keys); k++)
            if (keys[k])
                g_ptr_array_add(paths, (void *)keys[k]);
    }
    g_ptr_array_add(paths, NULL);
    if (arguments_respell(call->arguments, (const char *const *)paths->pdata))
        call->fault =
            "it respells or repeats a key in another letter case, which servers read differently";
}

static const struct tool_rule *first_rule(const GArray *rules)
{
    return &g_array_index(rules, struct tool_rule, 0);
}

static void apply_rules(const GArray *rules, struct tool_call *call, const char *cwd)
{
    /* A client's working folder is not that of its MCP servers. */
    cwd = g_str_equal(call->operation, first_rule(rules)->tool.name) ? cwd : NULL;
    g_autoptr(GHashTable) all_recipients = g_hash_table_new(NULL, NULL);
    struct description sender = { 0 };
    call->records_path = first_rule(rules)->records;
    for (guint i = 0; i < rules->len; i++) {
        const struct tool_rule *rule = &g_array_index(rules, struct tool_rule, i);
        struct description description = { rule, call, cwd, .recipients = all_recipients };
        if (applies(rules, i, call))
            apply_rule(&description);
        sender = rule->recipient && !sender.rule ? description : sender;
    }
    if (sender.rule) {
        arguments_visit_recipients(call->arguments, visit_unmapped_recipient, &sender);
        if (g_hash_table_size(all_recipients) == 0)
            add_resources(&sender);
    }
}

static void name_server(struct tool_call *call)
{
    size_t size = 0;
    const char *server = mcp_server_of(call->operation, &size);
    g_autofree char *url = server ? g_strdup_printf("mcp://%.*s", (int)size, server) : NULL;
    for (guint i = 0; url && i < call->targets->len; i++) {
        struct target *target = &g_array_index(call->targets, struct target, i);
        if (!target->resource && !target_is_of_shell(target))
            target->resource = arena_strdup(&call->memory, url);
    }
}

/* These give an array of struct tool_rule, which the caller unreferences, or NULL. */

static GArray *known_rules(const struct known_tool *tools, const char *name)
{
    GArray *rules = NULL;
    for (const struct known_tool *tool = tools; tool && name && tool->name; tool++) {
        if (!g_str_equal(tool->name, name))
            continue;
        const struct tool_rule rule = { *tool,
                                        .origin = tools == mcp_tools ? FROM_SERVER : FROM_CLIENT };
        rules = rules ? rules : g_array_new(false, false, sizeof rule);
        g_array_append_val(rules, rule);
    }
    return rules;
}

static GArray *declared_rules(const struct tool_map *map, const char *name)
{
    GArray *rules = map ? g_hash_table_lookup(map->rules, name) : NULL;
    if (map && !rules && mcp_tool_of(name))
        rules = g_hash_table_lookup(map->rules, mcp_tool_of(name));
    return rules ? g_array_ref(rules) : NULL;
}

static GArray *find_rules(const struct tool_map *map, const struct known_tool *client,
                          const char *name)
{
    GArray *rules = declared_rules(map, name);
    const struct known_tool *const lists[] = { client, claude_tools, mcp_tools };
    for (size_t i = 0; !rules && client && i < G_N_ELEMENTS(lists); i++)
        rules = known_rules(lists[i], name);
    return rules ? rules : known_rules(mcp_tools, mcp_tool_of(name));
}

/* A relative path denies a call of a tool that is known for certain. Where we only recognise the
 * name of some server's tool, a grant without `resources` still covers it. */
static void weigh_targets(struct tool_call *call, const struct tool_rule *rule, const char *cwd)
{
    const bool is_guess =
        rule->origin == FROM_SERVER &&
        (mcp_tool_of(call->operation) || g_str_has_prefix(call->operation, "git_") ||
         g_str_equal(call->operation, "fetch"));
    bool names_all = true;
    for (guint i = 0; i < call->targets->len; i++) {
        struct target *target = &g_array_index(call->targets, struct target, i);
        target->unresolved |= target->relative && !is_guess;
        names_all &= target->resource != NULL;
    }
    call->opaque |= is_guess;
    if ((is_guess || needs_path(rule)) && !names_all)
        tool_call_find_mentions(call, cwd);
}

void tool_map_describe(const struct tool_map *map, struct tool_call *call, const char *cwd)
{
    g_autoptr(GArray) rules =
        find_rules(map, map->client ? map->client : claude_tools, call->operation);
    if (rules) {
        apply_rules(rules, call, cwd);
        check_spelling(rules, call);
        weigh_targets(call, first_rule(rules), cwd);
    } else {
        tool_call_describe_unmapped(call, cwd);
    }
    name_server(call);
}

/* Only if the call has the argument too, since the name alone may be a coincidence. */
static GArray *common_rules(const struct tool_call *call)
{
    g_autoptr(GArray) rules = known_rules(tools_with_common_name(call->operation), call->operation);
    for (guint i = 0; rules && i < rules->len; i++)
        if (has_argument(call, &g_array_index(rules, struct tool_rule, i).tool))
            return g_steal_pointer(&rules);
    return NULL;
}

void tool_map_describe_recorded(const struct tool_map *map, const struct known_tool *client,
                                struct tool_call *call, const char *cwd)
{
    g_autoptr(GArray) rules = find_rules(map, client, call->operation);
    if (!rules)
        rules = common_rules(call);
    if (rules)
        apply_rules(rules, call, cwd);
    else
        tool_call_append(call, (struct target){ .effect = EFFECT_UNKNOWN });
    if (rules || client)
        name_server(call);
}

static struct tool_use use_of(const struct tool_rule *rule)
{
    const struct known_tool *tool = &rule->tool;
    return (struct tool_use){ .effect = tool->effect,
                              .naming = tool->key ? tool->naming : NAMES_NOTHING,
                              .has_recipient = rule->recipient != NULL,
                              .is_alternative = rule->origin == FROM_CLIENT };
}

GArray *tool_map_uses(const struct tool_map *map, const char *name)
{
    g_autoptr(GArray) rules = find_rules(map, map->client ? map->client : claude_tools, name);
    GArray *uses = g_array_new(false, false, sizeof(struct tool_use));
    for (guint i = 0; i < (rules ? rules->len : 1); i++) {
        const struct tool_use use = rules ? use_of(&g_array_index(rules, struct tool_rule, i))
                                          : (struct tool_use){ .naming = NAMES_NOTHING };
        g_array_append_val(uses, use);
    }
    return uses;
}

GPtrArray *tool_map_declared_names(const struct tool_map *map)
{
    return string_map_sorted_keys(map->rules);
}

bool tool_map_declares(const struct tool_map *map, const char *name)
{
    g_autoptr(GArray) rules = declared_rules(map, name);
    return rules != NULL;
}

const char *tool_map_sole_argument(const struct tool_map *map, const char *name)
{
    g_autoptr(GArray) rules = find_rules(map, tools_with_common_name(name), name);
    if (!rules || (rules->len != 1 && first_rule(rules)->origin != FROM_CLIENT))
        return NULL;
    const struct tool_rule *rule = first_rule(rules);
    if (rule->tool.key && rule->recipient)
        return NULL;
    return rule->tool.key ? rule->tool.key : rule->recipient;
}

bool tool_message_check(struct bytes message, GError **error)
{
    if (!json_check_strict(message, NULL, NULL, error))
        return false;
    const struct node params = node_member((struct node){ message }, "params");
    if (json_keys_differ_by_case((struct node){ message }) || json_keys_differ_by_case(params))
        return fail(error, ERROR_INPUT, "it repeats a key in another letter case");
    return true;
}
