/* Any line from Squid is refused with a cause, or gives an evaluation that JSON can hold. */
#include "enforce/squid/squid_protocol.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct bytes line = { data, size };
    g_autoptr(GHashTable) note G_GNUC_UNUSED = squid_note_parse(line);
    g_assert_true(text_has_only(squid_take_channel(&line), "0123456789"));
    g_autoptr(GError) error = NULL;
    g_autoptr(json_t) evaluation = squid_evaluation(line, "r1", &error);
    g_assert_true((evaluation == NULL) == (error != NULL));
    return 0;
}
