/* A time that is accepted survives being written and read again. */
#include "event/timestamp.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    int64_t time = 0, again = 0;
    if (!timestamp_parse((const char *)data, size, &time, NULL))
        return 0;
    char text[TIMESTAMP_SIZE];
    timestamp_format(time, text);
    g_assert_true(timestamp_parse(text, strlen(text), &again, NULL));
    g_assert_cmpint(time, ==, again);
    return 0;
}
