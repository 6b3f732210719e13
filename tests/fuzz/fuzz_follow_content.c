/* Compressed content gives the same bytes at any offset, and in any order, as it does in one pass.
 * The first 8 bytes choose the reads. */
#include "tests/fuzz/fuzz.h"

#include "collector/follow/follow_content.h"
#include "net/compression.h"

#include <sys/mman.h>
#include <unistd.h>

enum {
    INFLATED_MAX_BYTES = 16 << 20,
    READS = 4,
};

static bool collect(struct bytes piece, void *context, GError **error)
{
    GString *whole = context;
    put_bytes(whole, piece.at, piece.size);
    return whole->len <= INFLATED_MAX_BYTES || fail(error, ERROR_INPUT, "too long");
}

static struct content *content_of(struct bytes stored)
{
    const int fd = memfd_create("content", MFD_CLOEXEC);
    g_assert_true(write(fd, stored.at, stored.size) == (ssize_t)stored.size);
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);
    struct content *content = content_open(path, 1);
    close(fd);
    content_decompress(content);
    return content;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct cursor input = cursor_over((struct bytes){ data, size });
    const uint64_t choices = cursor_le64(&input);
    if (input.left == 0)
        return 0;
    const struct bytes stored = cursor_bytes(&input, input.left);
    g_autoptr(GString) whole = g_string_new(NULL);
    g_autoptr(Inflater) inflater = inflater_new(collect, whole);
    const bool is_sound = inflater_push(inflater, stored, NULL) && inflater_finish(inflater, NULL);
    if (whole->len > INFLATED_MAX_BYTES)
        return 0;

    g_autoptr(Content) content = content_of(stored);
    struct extent extent;
    g_assert_true(content_whole_extent(content, &extent) && content_holds(content, extent));
    if (!is_sound)
        return 0;
    g_assert_true(extent.size == whole->len);
    for (unsigned i = 0; i < READS; i++) {
        uint8_t piece[2000];
        const size_t offset = whole->len * (choices >> 16 * i & 0xff) / 0xff;
        const size_t wanted = sizeof piece * (choices >> (16 * i + 8) & 0xff) / 0xff;
        const size_t expected = MIN(wanted, whole->len - offset);
        g_assert_true(content_read(content, piece, wanted, offset) == (ssize_t)expected);
        g_assert_true(memcmp(piece, whole->str + offset, expected) == 0);
    }
    return 0;
}
