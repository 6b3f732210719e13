/* Salts take no space: those of a block are the AES-128-CTR keystream of one random key. */
#pragma once

#include "store/db/layout.h"

enum {
    SALT_SIZE = 16
};

struct salts {
    uint8_t bytes[BLOCK_RECORDS][SALT_SIZE];
};

/* Fills in the first `count`. */
void salts_derive(struct salts *salts, const struct salt_key *key, size_t count);

/* Gives a record the salt of its row, unless it has one. The text is kept in `digits`. */
void salts_apply(const struct salts *salts, size_t row, GString *digits, struct event *record);
