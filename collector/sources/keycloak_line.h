/* Parses Keycloak's log lines, whether plain text or JSON. */
#pragma once

#include "collector/sources/emitter.h"
#include "collector/sources/local_time.h"

enum keycloak_line {
    KEYCLOAK_FOREIGN, /* not a line of its log */
    KEYCLOAK_MESSAGE, /* from a logger other than org.keycloak.events */
    KEYCLOAK_EVENT,
};

/* For KEYCLOAK_EVENT, both append the event to `event` as JSON in the admin API's shape. */
enum keycloak_line keycloak_parse_line(struct emitter *emitter, struct local_clock *clock,
                                       struct bytes line, GString *event);
enum keycloak_line keycloak_parse_json_line(struct emitter *emitter, struct node line,
                                            GString *event);
