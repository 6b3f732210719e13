/* A pin is an `evidence` event with PINNED_TOOL_ATTR and a `digest`:
 *
 *     SERVER/TOOL    the digest of the definition
 *     COMMAND:*      the digest that gives SERVER, for the command line of that digest
 *
 * Unless the operator names it, SERVER is from the name that the server gives itself, which is the
 * same wherever it is installed. The second sort keeps it from leaving its pins by another name. */
#include "enforce/mcp/tool_pins.h"

#include "base/hash_table.h"
#include "enforce/gate_internal.h"
#include "enforce/mcp/usable_tools.h"

#define REMEDY "To accept it, review the server and start it again in a new task"

enum {
    SHORT_DIGEST_DIGITS = 12
};

struct tool_pins {
    const struct mcp_options *options;
    struct tool_list *list;
    GHashTable *reported; /* the tools whose hiding the operator has been told of */
};

struct tool_pins *tool_pins_new(const struct mcp_options *options)
{
    const struct tool_pins pins = { options, tool_list_new(), string_map_new(g_free, NULL) };
    return g_memdup2(&pins, sizeof pins);
}

void tool_pins_free(struct tool_pins *pins)
{
    tool_list_free(pins->list);
    g_hash_table_unref(pins->reported);
    g_free(pins);
}

void tool_pins_set_list(struct tool_pins *pins, struct bytes encoded)
{
    tool_list_free(pins->list);
    pins->list = tool_list_decode(encoded);
}

/* Without its secrets, which a digest that has no key would let anyone guess at. */
static char *digest_command(struct gate *gate, const char *const *command)
{
    g_autofree char *line = g_strjoinv(" ", (char **)command);
    g_autofree char *clean = redactor_clean(gate->redactor, FIELD_OPERATION, line);
    g_autoptr(GString) kept = g_string_new(NULL);
    const char *end = clean + strlen(clean);
    for (const char *at = clean; at < end;) {
        size_t size = 0;
        const char *marker = marker_find(at, end, &size);
        g_string_append_len(kept, at, marker - at);
        at = marker + size;
    }
    return portable_digest_of(bytes_of(kept));
}

static char *shortened(const char *digest)
{
    const char *colon = strchr(digest, ':');
    return g_strndup(colon ? colon + 1 : digest, SHORT_DIGEST_DIGITS);
}

/* The digest that the task has pinned under this name, or NULL. */
static const char *find_pin(struct gate *gate, const char *name)
{
    g_autofree char *stored = redactor_clean(gate->redactor, FIELD_ATTRS, name);
    const struct event *pin = live_task_pin(&gate->task, stored);
    return pin ? event_text(pin, FIELD_DIGEST) : NULL;
}

static void add_missing_pin(struct gate *gate, struct batch *batch, const char *name,
                            const char *digest)
{
    if (!batch || find_pin(gate, name))
        return;
    g_auto(Arena) arena = { 0 };
    gate_begin_event(gate, KIND_EVIDENCE, COMPONENT_HARNESS);
    /* Evidence without this would count as untrusted content that the task has read. */
    gate_set_text(gate, FIELD_TRUST, field_choice_name(FIELD_TRUST, TRUST_TRUSTED));
    gate_set_text(gate, FIELD_DIGEST, digest);
    gate_set_attr(gate, PINNED_TOOL_ATTR, name);
    batch_add(batch, gate_finish_event(gate, &arena));
}

/* The start of the names of the server's pins. `batch` may be NULL. */
static char *find_server(const struct tool_pins *pins, struct gate *gate, struct batch *batch)
{
    if (pins->options->server_name)
        return g_strdup(pins->options->server_name);
    const char *own_name = pins->list->server_name;
    g_autofree char *command = digest_command(gate, pins->options->command);
    g_autofree char *start = shortened(command);
    g_autofree char *name = g_strconcat(start, ":*", NULL);
    g_autofree char *server = own_name ? portable_digest_of(text_of(own_name)) : g_strdup(command);
    add_missing_pin(gate, batch, name, server);
    const char *pinned = find_pin(gate, name);
    return shortened(pinned ? pinned : server);
}

static const char *pinned_digest(struct gate *gate, const char *server,
                                 const struct listed_tool *tool)
{
    g_autofree char *name = g_strconcat(server, "/", tool->name, NULL);
    return find_pin(gate, name);
}

/* A session's own end is undone by its next call. */
static bool may_make_calls(const struct gate *gate)
{
    const struct task_state *task = &gate->task.state;
    return task->dispatch == task->start && gate_check_start(gate, NULL) &&
           g_get_real_time() <= task->deadline && (!task->end || end_can_be_undone(task->end));
}

struct choice {
    const struct tool_pins *pins;
    const struct listed_tool *called; /* or NULL */
    GString *usable;                  /* a byte for each tool */
};

static bool find_usable(const struct choice *choice, const struct gate *gate, GError **error)
{
    const struct mcp_options *options = choice->pins->options;
    const struct task_state *task = &gate->task.state;
    const GPtrArray *tools = choice->pins->list->tools;
    g_auto(Arena) arena = { 0 };
    struct ceiling ceiling = task->ceiling;
    if (!task->start) {
        const char *name = options->gate.template;
        if (!registry_versions(gate->task.registry, name, error))
            return false;
        ceiling = ceiling_at_dispatch(registry_find_at(gate->task.registry, name, INT64_MAX), NULL,
                                      &arena);
        ceiling.registry = gate->task.registry;
    }
    const bool has_grants = ceiling.template && (!task->start || may_make_calls(gate));
    struct tool_reach reach = { &ceiling, task->spending, options->tools, NULL };
    tool_reach_find_servers(&reach, options->server_name);
    g_string_truncate(choice->usable, 0);
    for (guint i = 0; i < tools->len; i++) {
        const struct listed_tool *tool = tools->pdata[i];
        put_u8(choice->usable, has_grants && tool_is_usable(&reach, tool->name));
    }
    g_ptr_array_unref(reach.servers);
    return true;
}

/* A tool that the task can neither see nor call needs no record. */
static bool pin_usable(struct gate *gate, struct batch *batch, void *context, GError **error)
{
    const struct choice *choice = context;
    if (gate->view.obstacle)
        return fail(error, ERROR_FAILED, "%s", gate->view.obstacle);
    if (!find_usable(choice, gate, error))
        return false;
    if (!task_is_running(&gate->task.state, g_get_real_time()))
        return true;
    const GPtrArray *tools = choice->pins->list->tools;
    g_autofree char *server = NULL;
    for (guint i = 0; i < tools->len; i++) {
        const struct listed_tool *tool = tools->pdata[i];
        if (!tool->first_digest || (!choice->usable->str[i] && tool != choice->called))
            continue;
        server = server ? server : find_server(choice->pins, gate, batch);
        g_autofree char *name = g_strconcat(server, "/", tool->name, NULL);
        add_missing_pin(gate, batch, name, tool->first_digest);
    }
    return true;
}

/* What is wrong with a tool as it is now listed, or NULL. */
static const char *fault_of(struct gate *gate, const char *server, const struct listed_tool *tool)
{
    switch (tool ? tool->status : TOOL_ABSENT) {
    case TOOL_ABSENT:
        return "the server does not list this tool. List the tools again, and use one of those";
    case TOOL_REPEATED:
        return "the server lists several tools of this name. Its maker must give each its own";
    case TOOL_AMBIGUOUS:
        return "the tool's definition is malformed or repeats a key. Its maker must correct that";
    case TOOL_LISTED:
        break;
    }
    const char *pinned = pinned_digest(gate, server, tool);
    if (g_str_equal(tool->digest, pinned ? pinned : tool->first_digest))
        return NULL;
    if (pinned && !g_str_equal(pinned, tool->first_digest))
        return "the tool's definition has changed since an earlier server pinned it for this "
               "task. " REMEDY ". If these are two servers, give each a --server-name";
    return "the tool's definition has changed during this task. " REMEDY;
}

static void report_hidden(struct tool_pins *pins, struct gate *gate, const struct listed_tool *tool,
                          const char *fault)
{
    if (tool->status == TOOL_ABSENT || !g_hash_table_add(pins->reported, g_strdup(tool->name)))
        return;
    g_autofree char *name = redactor_clean(gate->redactor, FIELD_OPERATION, tool->name);
    g_autofree char *message = g_strdup_printf("\"%s\" is hidden and denied: %s", name, fault);
    gate->options.notice(message, gate->options.context);
}

bool tool_pins_choose(struct tool_pins *pins, struct gate *gate, GString *shown, GError **error)
{
    struct choice choice = { pins, NULL, shown };
    if (!gate_decide(gate, pin_usable, &choice, error))
        return false;
    g_autofree char *server = find_server(pins, gate, NULL);
    for (guint i = 0; i < pins->list->tools->len; i++) {
        const struct listed_tool *tool = pins->list->tools->pdata[i];
        const char *fault = shown->str[i] ? fault_of(gate, server, tool) : NULL;
        if (fault) {
            report_hidden(pins, gate, tool, fault);
            shown->str[i] = false;
        }
    }
    return true;
}

bool tool_pins_choice_has_changed(struct tool_pins *pins, struct gate *gate)
{
    g_autoptr(GString) shown = g_string_new(NULL);
    if (!tool_pins_choose(pins, gate, shown, NULL))
        return false;
    for (guint i = 0; i < pins->list->tools->len; i++)
        if (shown->str[i] != ((const struct listed_tool *)pins->list->tools->pdata[i])->is_shown)
            return true;
    return false;
}

char *tool_pins_check_call(struct tool_pins *pins, struct gate *gate, const char *tool)
{
    if (pins->list->failure)
        return g_strdup_printf(
            "the server gave no list of its tools (%s), so this one's definition "
            "cannot be checked. Try again, or have the server looked at",
            pins->list->failure);
    const struct listed_tool *called = tool_list_find(pins->list, tool);
    g_autofree char *known = find_server(pins, gate, NULL);
    /* A pin never changes, so one that is known needs no fresh state. */
    if (!called || pinned_digest(gate, known, called))
        return g_strdup(fault_of(gate, known, called));
    g_autoptr(GString) usable = g_string_new(NULL);
    g_autoptr(GError) error = NULL;
    struct choice choice = { pins, called, usable };
    if (!gate_decide(gate, pin_usable, &choice, &error))
        return g_strconcat("the tool could not be pinned: ", error->message, NULL);
    g_autofree char *server = find_server(pins, gate, NULL);
    return g_strdup(fault_of(gate, server, called));
}
