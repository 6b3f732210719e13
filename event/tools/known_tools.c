#include "event/tools/known_tools.h"

const struct known_tool claude_tools[] = {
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

const struct known_tool gemini_tools[] = {
    { "read_file", EFFECT_READ, "file_path", NAMES_FILE },
    { "read_file", EFFECT_READ, "absolute_path", NAMES_FILE },
    { "read_many_files", EFFECT_READ, NULL, NAMES_TEXT },
    { "list_directory", EFFECT_READ, "dir_path", NAMES_FILE },
    { "glob", EFFECT_READ, "dir_path", NAMES_FILE },
    { "grep_search", EFFECT_READ, "dir_path", NAMES_FILE },
    { "search_file_content", EFFECT_READ, "dir_path", NAMES_FILE },
    { "write_file", EFFECT_WRITE, "file_path", NAMES_FILE },
    { "replace", EFFECT_WRITE, "file_path", NAMES_FILE }, /* it can also create the file */
    { "run_shell_command", EFFECT_EXECUTE, "command", NAMES_PROGRAM },
    { "web_fetch", EFFECT_READ, "url", NAMES_TEXT },
    { "google_web_search", EFFECT_READ, NULL, NAMES_TEXT },
    { "read_mcp_resource", EFFECT_READ, "uri", NAMES_TEXT },
    { "activate_skill", EFFECT_EXECUTE, "name", NAMES_TEXT },
    { 0 },
};

/* Its shell's command has several forms, which the source format reads. */
const struct known_tool codex_tools[] = {
    { "exec_command", EFFECT_EXECUTE, NULL, NAMES_PROGRAM },
    { "shell", EFFECT_EXECUTE, NULL, NAMES_PROGRAM },
    { "shell_command", EFFECT_EXECUTE, NULL, NAMES_PROGRAM },
    { "local_shell", EFFECT_EXECUTE, NULL, NAMES_PROGRAM },
    { "write_stdin", EFFECT_EXECUTE, NULL, NAMES_PROGRAM },
    { "apply_patch", EFFECT_WRITE, NULL, NAMES_TEXT },
    { "view_image", EFFECT_READ, "path", NAMES_FILE },
    { 0 },
};

const struct known_tool filesystem_tools[] = {
    { "read_file", EFFECT_READ, "path", NAMES_FILE },
    { "read_text_file", EFFECT_READ, "path", NAMES_FILE },
    { "read_media_file", EFFECT_READ, "path", NAMES_FILE },
    { "read_multiple_files", EFFECT_READ, "paths", NAMES_FILE },
    { "list_directory", EFFECT_READ, "path", NAMES_FILE },
    { "list_directory_with_sizes", EFFECT_READ, "path", NAMES_FILE },
    { "directory_tree", EFFECT_READ, "path", NAMES_FILE },
    { "search_files", EFFECT_READ, "path", NAMES_FILE },
    { "get_file_info", EFFECT_READ, "path", NAMES_FILE },
    { "list_allowed_directories", EFFECT_READ, NULL, NAMES_TEXT },
    { "write_file", EFFECT_WRITE, "path", NAMES_FILE },
    { "edit_file", EFFECT_UPDATE, "path", NAMES_FILE },
    { "create_directory", EFFECT_CREATE, "path", NAMES_FILE },
    { "move_file", EFFECT_DELETE, "source", NAMES_FILE },
    { "move_file", EFFECT_CREATE, "destination", NAMES_FILE },
    { 0 },
};
