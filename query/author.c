#include "query/author.h"

static void set_redacted(json_t *object, struct redactor *redactor, const char *key,
                         const char *text)
{
    g_autofree char *clean = text && *text ? redactor_clean(redactor, FIELD_APPROVER, text) : NULL;
    if (clean)
        json_object_set_new(object, key, json_string(clean));
}

json_t *author_to_json(const struct author *author, struct redactor *redactor)
{
    json_t *object = json_pack("{sI}", "os_uid", (json_int_t)getuid());
    set_redacted(object, redactor, "os_user", g_get_user_name());
    set_redacted(object, redactor, "by", author->by);
    set_redacted(object, redactor, "why", author->why);
    set_redacted(object, redactor, "ref", author->ref);
    return object;
}
