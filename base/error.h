/* How every module reports failure: return false or NULL, and fill the caller's GError. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#define MUST_CHECK __attribute__((warn_unused_result))

/* A code exists only where a caller branches on it. */
enum error_code {
    ERROR_FAILED,  /* the job could not run: a file, the disk, a peer */
    ERROR_USAGE,   /* the command line is wrong */
    ERROR_INPUT,   /* an event, template or other input is refused */
    ERROR_DAMAGED, /* the log does not hold what was written to it */
    ERROR_NEWER,   /* the log is in a format of a newer aalog */
};

#define AALOG_ERROR aalog_error_quark()
GQuark aalog_error_quark(void);

/* Sets *error and yields false, for `return fail(error, ERROR_INPUT, "...")`. */
#define fail(error, code, ...) (g_set_error(error, AALOG_ERROR, code, __VA_ARGS__), failed())

/* As fail(), with ERROR_FAILED and ": " and the text of errno after the message. */
#define fail_errno(error, ...) (error_set_from_errno(error, __VA_ARGS__), failed())

/* Puts context before the message of an error that is already set, and yields false. */
#define fail_within(error, ...) (g_prefix_error(error, __VA_ARGS__), failed())

void error_set_from_errno(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* A call rather than a constant, so that the macros above can also be used as statements. */
static inline bool failed(void)
{
    return false;
}

static inline bool error_is(const GError *error, enum error_code code)
{
    return g_error_matches(error, AALOG_ERROR, (int)code);
}
