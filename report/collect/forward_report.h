/* What `forward` delivered, how far behind the sinks are, and how an index differs from the log. */
#pragma once

#include "report/output.h"

/* `statuses` is from forward_statuses(). */
void sinks_print(struct output *out, const GArray *statuses, bool as_json);

/* Every record that those sinks have set aside. */
MUST_CHECK bool set_aside_print(struct output *out, const GArray *statuses, bool as_json,
                                GError **error);

struct forward_summary {
    const char *sink;
    uint64_t delivered, revised, set_aside, removed; /* records */
};

void forward_summary_print(struct output *out, const struct forward_summary *summary, bool as_json);

/* A document of an index that is not as the log has it. */
struct index_difference {
    const char *type, *id, *message;
    uint64_t index, count; /* the log's records that it is about; count may be 0 */
    bool is_problem;
};

void index_difference_print(struct output *out, const struct index_difference *found, bool as_json);
void index_summary_print(struct output *out, uint64_t problems, uint64_t records,
                         uint64_t checkpoints, bool as_json);
