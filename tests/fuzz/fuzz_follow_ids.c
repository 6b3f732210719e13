/* The ids that a follower saves: whatever is loaded can be saved and loaded again unchanged. */
#include "tests/fuzz/fuzz.h"

#include "collector/follow/follow_ids.h"

static GString *reload(struct bytes saved)
{
    g_autofree struct recent_ids *recent = g_new0(struct recent_ids, 1);
    recent_ids_decode(recent, saved);
    GString *out = g_string_new(NULL);
    recent_ids_encode(recent, out);
    return out;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(GString) once = reload((struct bytes){ data, size });
    g_autoptr(GString) twice = reload(bytes_of(once));
    g_assert(once->len <= size && g_string_equal(once, twice));
    return 0;
}
