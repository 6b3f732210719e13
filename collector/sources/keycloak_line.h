/* Keycloak's log lines, as text or within JSON. */
#pragma once

#include "collector/sources/emitter.h"
#include "collector/sources/local_time.h"

enum keycloak_line {
    KEYCLOAK_FOREIGN, /* not a line of its log */
    KEYCLOAK_MESSAGE, /* one of another logger than org.keycloak.events */
    KEYCLOAK_EVENT,
};

/* For an event, each appends it to `event` in the shape of the admin API. */
enum keycloak_line keycloak_parse_line(struct emitter *emitter, struct local_clock *clock,
                                       struct bytes line, GString *event);
enum keycloak_line keycloak_parse_json_line(struct emitter *emitter, struct node line,
                                            GString *event);
