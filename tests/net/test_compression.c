/* Tests streaming gzip and zstd decompression. */
#include "tests/support/unit.h"

#include "net/compression.h"

#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

typedef void compressor(GString *out, const GString *text);

static void put_gzip(GString *out, const GString *text)
{
    z_stream gzip = { .next_in = (const uint8_t *)text->str, .avail_in = (uInt)text->len };
    assert_int_equal(deflateInit2(&gzip, 1, Z_DEFLATED, 16 + MAX_WBITS, 8, 0), Z_OK);
    gzip.avail_out = (uInt)deflateBound(&gzip, text->len);
    gzip.next_out = (uint8_t *)put_space(out, gzip.avail_out);
    assert_int_equal(deflate(&gzip, Z_FINISH), Z_STREAM_END);
    g_string_truncate(out, out->len - gzip.avail_out);
    deflateEnd(&gzip);
}

static void put_zstd(GString *out, const GString *text)
{
    const size_t bound = ZSTD_compressBound(text->len);
    const size_t size = ZSTD_compress(put_space(out, bound), bound, text->str, text->len, 1);
    assert_false(ZSTD_isError(size));
    g_string_truncate(out, out->len - bound + size);
}

static bool collect(struct bytes piece, void *context, GError **error G_GNUC_UNUSED)
{
    put_bytes(context, piece.at, piece.size);
    return true;
}

static bool inflate_in_steps(struct bytes input, size_t step, GString *out, GError **error)
{
    g_string_truncate(out, 0);
    g_autoptr(Inflater) inflater = inflater_new(collect, out);
    for (struct cursor in = cursor_over(input); in.left > 0;) {
        if (!inflater_push(inflater, cursor_bytes(&in, MIN(step, in.left)), error))
            return false;
    }
    return inflater_finish(inflater, error);
}

static GString *numbered_lines(unsigned count)
{
    GString *text = g_string_new(NULL);
    for (unsigned i = 0; i < count; i++)
        g_string_append_printf(text, "line %u\n", i);
    return text;
}

TEST(plain_input_of_any_length_passes_through)
{
    g_autoptr(GString) out = g_string_new(NULL);
    for (size_t size = 0; size <= 8; size++) {
        const struct bytes input = { (const uint8_t *)"abcdefgh", size };
        assert_ok(inflate_in_steps(input, 3, out, &error));
        assert_true(bytes_equal(bytes_of(out), input));
    }
}

TEST(members_follow_each_other_however_the_input_is_split)
{
    g_autoptr(GString) text = numbered_lines(60000);
    g_autoptr(GString) packed = g_string_new(NULL);
    g_autoptr(GString) expected = g_string_new(NULL);
    compressor *const members[] = { put_gzip, put_gzip, put_zstd, put_zstd };
    for (size_t i = 0; i < G_N_ELEMENTS(members); i++) {
        members[i](packed, text);
        g_string_append(expected, text->str);
    }
    put_le64(packed, 0); /* padding, as tape blocks leave */

    g_autoptr(GString) out = g_string_new(NULL);
    for (size_t step = 1; step < 10 * packed->len; step *= 7) {
        assert_ok(inflate_in_steps(bytes_of(packed), step, out, &error));
        assert_true(g_string_equal(out, expected));
    }
}

TEST(every_truncation_is_noticed_and_yields_a_prefix)
{
    g_autoptr(GString) text = numbered_lines(200);
    g_autoptr(GString) out = g_string_new(NULL);
    compressor *const codings[] = { put_gzip, put_zstd };
    for (size_t i = 0; i < G_N_ELEMENTS(codings); i++) {
        g_autoptr(GString) packed = g_string_new(NULL);
        codings[i](packed, text);
        while (g_string_truncate(packed, packed->len - 1)->len >= 4) {
            assert_fails(inflate_in_steps(bytes_of(packed), 64, out, &error), "truncated");
            assert_true(g_str_has_prefix(text->str, out->str));
        }
    }
}

TEST(corruption_and_trailing_bytes_are_reported)
{
    g_autoptr(GString) text = numbered_lines(200);
    g_autoptr(GString) out = g_string_new(NULL);
    g_autoptr(GString) packed = g_string_new(NULL);
    put_gzip(packed, text);
    const size_t checksum = packed->len - 8;
    g_string_append(packed, "more");
    assert_fails(inflate_in_steps(bytes_of(packed), 64, out, &error), "followed by");
    assert_true(g_string_equal(out, text));
    packed->str[checksum] ^= 1;
    assert_fails(inflate_in_steps(bytes_of(packed), 64, out, &error), "damaged");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(plain_input_of_any_length_passes_through),
        cmocka_unit_test(members_follow_each_other_however_the_input_is_split),
        cmocka_unit_test(every_truncation_is_noticed_and_yields_a_prefix),
        cmocka_unit_test(corruption_and_trailing_bytes_are_reported),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
