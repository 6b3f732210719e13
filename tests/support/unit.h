/* cmocka, with the headers that it needs first, and assertions that show a GError. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#undef fail

#include "base/error.h"

/* Runs a call that takes `&error`, and fails the test with the message unless it succeeds. */
#define assert_ok(call)                                                             \
    do {                                                                            \
        GError *error = NULL;                                                       \
        if (!(call))                                                                \
            unit_abandon(__FILE__, __LINE__, "%s", error ? error->message : #call); \
    } while (0)

/* Runs a call that takes `&error`, which must fail with a message that holds `words`. */
#define assert_fails(call, words)                                    \
    do {                                                             \
        g_autoptr(GError) error = NULL;                              \
        if (call)                                                    \
            unit_abandon(__FILE__, __LINE__, "%s succeeded", #call); \
        unit_expect_message(__FILE__, __LINE__, error, words);       \
    } while (0)

#undef fail_msg
#define fail_msg(...) unit_abandon(__FILE__, __LINE__, __VA_ARGS__)

_Noreturn void unit_abandon(const char *file, int line, const char *format, ...)
    G_GNUC_PRINTF(3, 4);
void unit_expect_message(const char *file, int line, const GError *error, const char *words);

/* Declares a test. */
#define TEST(name) static void name(void **state G_GNUC_UNUSED)

/* A new, empty directory, which is removed when the test program ends. The path is valid until
 * then. */
const char *scratch_folder(void);
