#include "enforce/people/personal_event.h"

#include "policy/approval.h"

json_t *person_to_json(const struct author *author, struct redactor *redactor)
{
    const struct author named = { .by = author->by ? author->by : g_get_user_name(),
                                  .why = author->why };
    return author_to_json(&named, redactor);
}

struct event *personal_event_new(enum kind kind, const char *task, const char *tenant,
                                 const json_t *person, struct arena *arena)
{
    g_autofree char *id = g_uuid_string_random();
    struct event event;
    event_init(&event);
    event_set_number(&event, FIELD_TIME, g_get_real_time());
    event_set_number(&event, FIELD_KIND, kind);
    event_set_number(&event, FIELD_COMPONENT, COMPONENT_BROKER);
    event_set_text(&event, FIELD_SOURCE, PERSON_SOURCE);
    event_set_text(&event, FIELD_ID, id);
    event_set_text(&event, FIELD_TASK, task);
    event_set_text(&event, FIELD_TENANT, tenant);
    event_append_attr(&event, OS_USER_ATTR, json_text_at(person, "os_user"), arena);
    event_append_attr(&event, WHY_ATTR, json_text_at(person, "why"), arena);
    return event_copy(&event, arena);
}

struct filter *typed_task_filter(const struct log_reader *log, const char *task, const char *tenant)
{
    struct filter *filter = filter_new();
    g_autofree char *id = task ? redactor_clean(log->redactor, FIELD_TASK, task) : NULL;
    g_autofree char *owner = tenant ? redactor_clean(log->redactor, FIELD_TENANT, tenant) : NULL;
    if (id)
        filter_add_exact(filter, FIELD_TASK, id);
    if (owner && *owner)
        filter_add_exact(filter, FIELD_TENANT, owner);
    else if (owner)
        filter_add_absent(filter, FIELD_TENANT);
    return filter;
}
