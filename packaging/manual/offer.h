/* What a shell should offer for a flag's value or an operand. It follows from how help names that
 * value, and the words come from the tables that the program itself checks them against. */
#pragma once

#include "cli/command.h"

enum offer_kind {
    OFFER_NOTHING,
    OFFER_FILE,
    OFFER_FOLDER,
    OFFER_PROGRAM, /* and then its arguments */
    OFFER_VARIABLE,
    OFFER_WORD,
    OFFER_WORD_LIST, /* with commas between */
    OFFER_PREFIX,    /* a word that the user goes on from, such as "kind=" */
};

typedef struct offer {
    enum offer_kind kind;
    GString *words; /* each after a space */
} Offer;

struct offer offer_for_flag(const struct command *command, const struct flag *flag);
struct offer offer_for_operands(const struct command *command);

void offer_clear(struct offer *offer);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Offer, offer_clear)
