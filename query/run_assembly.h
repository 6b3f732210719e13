/* Makes runs of a group's records, and visits them. */
#pragma once

#include "base/bytes.h"
#include "query/history.h"

struct run_assembly {
    const struct filter *filter; /* a run is visited if one of its records matches */
    run_visitor *visit;
    void *context;
    struct arena memory; /* zeroed to start */
};

/* `rows` has the records of one group in log order, as row_encode() wrote them. They make several
 * runs if they are of several tasks or tenants. */
enum visit run_assembly_visit(struct run_assembly *assembly, struct bytes rows, GError **error);
