/* Rewrites an OTLP/JSON request as protobuf, so that both encodings have one reader. */
#pragma once

#include "base/bytes.h"
#include "base/error.h"

/* The requests that one JSON object holds; each stays empty if its key is absent. */
struct otlp_requests {
    GString *logs;
    GString *traces;
    bool foreign;     /* the object has keys, but none that OTLP knows at the top */
    bool unread_list; /* an unknown key around the records lists objects, which may be others */
};

/* Appends to `requests`. A failure is ERROR_INPUT, and names the key but never a value. */
MUST_CHECK bool otlp_json_to_protobuf(struct bytes json, struct otlp_requests *requests,
                                      GError **error);
