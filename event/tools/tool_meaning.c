#include "event/tools/tool_meaning.h"

/* A file's name may hold the marks that would start a URL's query or fragment. */
void file_uri_append(GString *out, struct bytes path)
{
    g_string_append(out, "file://");
    for (size_t i = 0; i < path.size; i++) {
        if (path.at[i] == '%' || path.at[i] == '?' || path.at[i] == '#')
            g_string_append_printf(out, "%%%02X", path.at[i]);
        else
            put_u8(out, path.at[i]);
    }
}

const struct tool_meaning claude_tools[] = {
    { "Read", EFFECT_READ, "file_path", NAMES_FILE },
    { "Glob", EFFECT_READ, "path", NAMES_FILE },
    { "Grep", EFFECT_READ, "path", NAMES_FILE },
    { "LS", EFFECT_READ, "path", NAMES_FILE },
    { "NotebookRead", EFFECT_READ, "notebook_path", NAMES_FILE },
    { "Write", EFFECT_WRITE, "file_path", NAMES_FILE },
    { "Edit", EFFECT_UPDATE, "file_path", NAMES_FILE },
    { "MultiEdit", EFFECT_UPDATE, "file_path", NAMES_FILE },
    { "NotebookEdit", EFFECT_UPDATE, "notebook_path", NAMES_FILE },
    { "Bash", EFFECT_EXECUTE, "command", NAMES_PROGRAM },
    { "PowerShell", EFFECT_EXECUTE, "command", NAMES_PROGRAM },
    { "Monitor", EFFECT_EXECUTE, "command", NAMES_PROGRAM },
    { "WebFetch", EFFECT_READ, "url", NAMES_TEXT },
    { "WebSearch", EFFECT_READ, NULL, NAMES_TEXT },
    { "ReadMcpResourceTool", EFFECT_READ, "uri", NAMES_TEXT },
    { "Task", EFFECT_EXECUTE, "subagent_type", NAMES_TEXT },
    { "Agent", EFFECT_EXECUTE, "subagent_type", NAMES_TEXT },
    { "Skill", EFFECT_EXECUTE, "skill", NAMES_TEXT },
    { 0 },
};
