#pragma once

#include "review/review.h"

/* Prints a review for the template's owner. */
void print_review(const struct review *review);
