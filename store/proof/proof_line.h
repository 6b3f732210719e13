/* One line of JSON that stands for an aligned part of the tree. */
#pragma once

#include "base/error.h"
#include "base/json/json.h"
#include "store/proof/tree.h"

enum line_type {
    LINE_RECORD,  /* its canonical form */
    LINE_SUBTREE, /* {"count":C,"index":N,"root":"HEX"}: records that are not shown */
    LINE_ERASED,  /* {"erased":true,"index":N,"leaf":"HEX"} */
    LINE_PRUNED,  /* {"count":C,"index":N,"pruned":true,"root":"HEX"} */
};

struct proof_line {
    enum line_type type;
    uint64_t index;
    unsigned level; /* it stands for 2^level records */
    struct hash hash;
};

/* For any type but LINE_RECORD. It adds no line end. */
void proof_line_append(GString *out, const struct proof_line *line);

/* Accepts a hash line only exactly as proof_line_append() writes it. The caller owns `*value`, even
 * on failure. */
MUST_CHECK bool proof_line_parse(const GString *text, struct proof_line *line, json_t **value,
                                 GError **error);
