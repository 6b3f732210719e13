/* The features that a log uses, as listed in its head. A program that lacks one of them can then
 * report the log as newer, rather than as damaged. Fields and enum values are listed automatically
 * when they are first stored. Only a change to a layout, or to what a writer must do, needs a
 * flag. */
#pragma once

#include "base/bytes.h"
#include "base/error.h"
#include "event/event.h"

/* The bits of both sets of flags are on disk: never reuse one. */

/* A program without one of these would misread the log. */
enum reader_flag {
    /* The index has trace ids and folded spellings, from block `head.unfolded_blocks` on. */
    READER_FLAG_FOLDED_INDEX = 1 << 0,
    READER_FLAGS_KNOWN = READER_FLAG_FOLDED_INDEX,
};

/* A program without one of these may read the records, but not write, copy or verify the log. */
enum writer_flag {
    WRITER_FLAGS_KNOWN = 0,
};

struct features {
    uint64_t reader_flags, writer_flags;
    /* By field: 0 if no record ever had it, else the highest value of an enum, else 1. */
    uint8_t highest[FIELD_COUNT];
};

void features_add_record(struct features *features, const struct event *record);
void features_encode(GString *out, const struct features *features);

/* Fails if the log is too new to read. Malformed bytes only fail the cursor. */
MUST_CHECK bool features_decode(struct cursor *in, struct features *features, GError **error);

bool features_all_known(const struct features *features);

/* Fails unless all are known. `verb` is what cannot be done to the log: "verify". */
MUST_CHECK bool features_check_known(const struct features *features, const char *verb,
                                     GError **error);
