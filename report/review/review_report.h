#pragma once

#include "review/review.h"

/* Prints a review for the template's owner. */
void review_print(const struct review *review);
