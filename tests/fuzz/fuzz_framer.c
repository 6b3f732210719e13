/* The items of a stream do not depend on how it is split. The first byte is the size of a piece. */
#include "collector/framer.h"
#include "net/compression.h"
#include "tests/fuzz/fuzz.h"

enum {
    ITEM_MAX_BYTES = 256,
    INFLATED_MAX_BYTES = 1 << 18,
};

struct stream {
    struct framer *framer;
    size_t inflated;
};

static void note_item(const struct item *item, void *items)
{
    put_varint(items, item->line);
    put_u8(items, item->problem != NULL);
    if (!item->problem)
        put_blob(items, item->text.at, item->text.size);
}

static bool frame(struct bytes piece, void *context, GError **error)
{
    struct stream *stream = context;
    stream->inflated += piece.size;
    if (stream->inflated > INFLATED_MAX_BYTES)
        return fail(error, ERROR_INPUT, "too long");
    return framer_push(stream->framer, piece, error);
}

static bool read_items(struct cursor input, size_t step, GString *items)
{
    g_autoptr(Framer) framer = framer_new(ITEM_MAX_BYTES, note_item, items);
    struct stream stream = { .framer = framer };
    g_autoptr(Inflater) inflater = inflater_new(frame, &stream);
    g_autoptr(GError) error = NULL;
    while (input.left > 0)
        if (!inflater_push(inflater, fuzz_piece(&input, step), &error))
            return false;
    if (!inflater_finish(inflater, &error))
        return false;
    framer_finish(framer);
    return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct cursor input = cursor_over((struct bytes){ data, size });
    const size_t step = 1 + cursor_u8(&input) % 16;
    g_autoptr(GString) whole = g_string_new(NULL);
    g_autoptr(GString) split = g_string_new(NULL);
    if (read_items(input, SIZE_MAX, whole) && read_items(input, step, split))
        g_assert_true(g_string_equal(whole, split));
    return 0;
}
