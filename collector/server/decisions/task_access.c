#include "collector/server/decisions/task_access.h"

#include "event/spelling.h"

const char *token_limit_on_task(const struct token *token, const struct live_task *task)
{
    const struct event *start = task->state.start;
    if (!start)
        return NULL;
    if (token->principal && event_has(start, FIELD_PRINCIPAL)) {
        g_autoptr(GString) folded = g_string_new(NULL);
        if (!live_task_has_principal(task, spelling_of_principal(token->principal, folded)))
            return "principal";
    }
    const char *template = event_text(start, FIELD_TEMPLATE);
    return template && !token_allows_template(token, template) ? "template" : NULL;
}
