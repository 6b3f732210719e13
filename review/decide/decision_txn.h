/* The transaction in which decisions are made. It holds the lock on the log's admin records from
 * before the log is read until the commit, so that nothing else can be decided in between. */
#pragma once

#include "query/author.h"
#include "query/log_reader.h"
#include "review/review_context.h"

typedef struct decision_txn {
    struct log_reader log;
    struct review_context *context;
    struct batch *batch; /* what the commit appends */
    json_t *author;      /* from author_to_json(); each decision carries it */
    json_t *made;        /* an array that gains the document of each decision */
} DecisionTxn;

/* Start with `g_auto(DecisionTxn) txn = { 0 };`, and then call the functions of decide.h. */
MUST_CHECK bool decision_txn_begin(struct decision_txn *txn, const char *folder,
                                   enum store_mode mode, const struct author *author,
                                   GError **error);

MUST_CHECK bool decision_txn_commit(struct decision_txn *txn, GError **error);

/* Drops whatever was not committed. */
void decision_txn_clear(struct decision_txn *txn);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(DecisionTxn, decision_txn_clear)
