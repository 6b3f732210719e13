/* Makes runs of a group's records, and visits them. */
#pragma once

#include "base/bytes.h"
#include "query/history.h"

struct run_assembly {
    const struct filter *filter; /* a run is visited if one of its records matches */
    run_visitor *visit;
    void *context;
    struct arena memory; /* zeroed to start */
    uint64_t left_out;   /* of the group being visited */
};

/* Adds the next record of a group to its rows, which start empty:
 *
 *     le64 records left out | the others, as attributed_row_encode() writes them
 *
 * What an oversized trace leaves out is only counted, unless the group has nothing else. */
void run_rows_add(GString *rows, const struct event *record);

/* A group's records make several runs if they are of several tasks or tenants. */
enum visit run_assembly_visit(struct run_assembly *assembly, struct bytes rows, GError **error);
