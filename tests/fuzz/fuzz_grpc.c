/* A body is accepted exactly when it is one framed message, however it is split. The first byte is
 * the size of a piece. */
#include "net/grpc.h"
#include "tests/fuzz/fuzz.h"

static bool unframe(struct cursor input, size_t step, GString *message)
{
    struct grpc_frame frame = { 0 };
    while (input.left > 0) {
        struct bytes piece = fuzz_piece(&input, step);
        if (grpc_frame_push(&frame, &piece))
            return false;
        put_bytes(message, piece.at, piece.size);
    }
    return grpc_frame_is_whole(&frame);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct cursor input = cursor_over((struct bytes){ data, size });
    const size_t step = 1 + cursor_u8(&input) % 16;
    g_autoptr(GString) message = g_string_new(NULL);
    const bool accepted = unframe(input, step, message);

    const uint8_t flag = cursor_u8(&input);
    uint32_t declared = 0;
    cursor_copy(&input, &declared, sizeof declared);
    const struct bytes expected = cursor_bytes(&input, GUINT32_FROM_BE(declared));
    g_assert_true(accepted == (flag <= 1 && cursor_finished(&input)));
    g_assert_true(!accepted || bytes_equal(bytes_of(message), expected));
    return 0;
}
