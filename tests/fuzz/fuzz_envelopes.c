/* What a line holds does not depend on where a container runtime splits it. The first byte is the
 * size of a piece. No format accepts anything here, so that every envelope is opened. */
#include "collector/envelopes/unwrapper.h"
#include "tests/fuzz/fuzz.h"

static bool record_content(struct bytes text, const struct envelope_info *envelope G_GNUC_UNUSED,
                           void *transcript, GError **error)
{
    put_blob(transcript, text.at, text.size);
    return fail(error, ERROR_INPUT, "refused");
}

static void record_refusal(const char *cause, void *transcript)
{
    g_string_append(transcript, cause);
}

static void record_skip(void *transcript)
{
    put_u8(transcript, 0);
}

static void read_in_pieces(struct cursor input, size_t step, GString *transcript)
{
    static const struct unwrapper_listener listener = { record_content, record_refusal,
                                                        record_skip };
    struct unwrapper *unwrapper = unwrapper_new(&(struct unwrapper_options){
        source_format_default(), NULL, 1 << 24, &listener, transcript });
    g_autoptr(GString) line = g_string_new(NULL);
    while (input.left > 0) {
        const struct bytes piece = fuzz_piece(&input, step);
        g_string_printf(line, "2026-03-01T02:00:00Z stdout %c ", input.left > 0 ? 'P' : 'F');
        put_bytes(line, piece.at, piece.size);
        unwrapper_push(unwrapper, bytes_of(line));
    }
    unwrapper_finish(unwrapper);
    g_assert_false(unwrapper_is_waiting(unwrapper));
    unwrapper_free(unwrapper);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct cursor input = cursor_over((struct bytes){ data, size });
    const size_t step = 1 + (size_t)cursor_u8(&input);
    g_autoptr(GString) whole = g_string_new(NULL);
    g_autoptr(GString) split = g_string_new(NULL);
    read_in_pieces(input, SIZE_MAX, whole);
    read_in_pieces(input, step, split);
    g_assert_true(g_string_equal(whole, split));
    return 0;
}
