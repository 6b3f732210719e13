#include "policy/starters/starter.h"

/* The compiler cannot list the file as a dependency, so the Makefile does. */
__asm__(".pushsection .rodata\n"
        "coding_starter: .incbin \"policy/starters/coding.json\"\n"
        ".byte 0\n"
        ".popsection");
extern const char coding_starter[] __attribute__((visibility("hidden")));

const char *starter_text(const char *name, GError **error)
{
    if (g_str_equal(name, "coding"))
        return coding_starter;
    fail(error, ERROR_USAGE, "there is no starter \"%.60s\"; the only one is \"coding\"", name);
    return NULL;
}
