#include "event/canonical.h"
#include "store/block/block.h"
#include "store/block/hexpack.h"
#include "tests/support/records.h"
#include "tests/support/unit.h"

struct sample {
    struct batch *tail;
    GString *bytes;
    struct summary summary;
};

static struct sample random_block(uint32_t seed, size_t count)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    g_auto(Arena) arena = { 0 };
    struct sample sample = { .tail = batch_new(), .bytes = g_string_new(NULL) };
    for (size_t row = 0; row < count; row++) {
        struct event event;
        random_event(random, &arena, &event);
        batch_add(sample.tail, &event);
    }
    g_autoptr(Block) block = block_new();
    g_autofree struct head *head = g_new0(struct head, 1);
    block_encode(block, head, sample.tail, sample.bytes);
    sample.summary = block_summarise(block);
    return sample;
}

static void sample_clear(struct sample *sample)
{
    batch_free(sample->tail);
    g_string_free(sample->bytes, true);
}

static bool decodes(struct block *block, const struct sample *sample, struct bytes bytes)
{
    return block_open(block, &sample->summary, bytes, NULL) && block_load(block, ALL_FIELDS, NULL);
}

TEST(any_events_come_back_from_a_block)
{
    static const size_t counts[] = { 1, 2, 255, 256, 1000, BLOCK_RECORDS - 1, BLOCK_RECORDS };
    g_autoptr(Block) block = block_new();
    for (uint32_t seed = 0; seed < G_N_ELEMENTS(counts); seed++) {
        struct sample sample = random_block(seed, counts[seed]);
        assert_true(decodes(block, &sample, bytes_of(sample.bytes)));
        for (size_t row = 0; row < counts[seed]; row++) {
            struct event sent;
            struct event read;
            batch_get(sample.tail, row, &sent);
            block_get(block, row, ALL_FIELDS, &read);
            assert_int_equal(read.present, sent.present | FIELD_BIT(FIELD_INDEX));
            FOR_EACH_FIELD(id, sent.present)
                assert_true(value_equal(id, sent.values[id], read.values[id]));
        }
        sample_clear(&sample);
    }
}

TEST(every_flipped_byte_and_every_cut_is_noticed)
{
    struct sample sample = random_block(7, 6);
    g_autoptr(Block) block = block_new();
    for (size_t at = 0; at < sample.bytes->len; at++) {
        assert_false(decodes(block, &sample, (struct bytes){ bytes_of(sample.bytes).at, at }));
        sample.bytes->str[at] ^= 0x10;
        assert_false(decodes(block, &sample, bytes_of(sample.bytes)));
        sample.bytes->str[at] ^= 0x10;
    }
    assert_true(decodes(block, &sample, bytes_of(sample.bytes)));
    sample_clear(&sample);
}

TEST(any_bytes_survive_hex_packing)
{
    static const uint8_t alphabet[] = { '0', '9', 'a', 'f', '5', 'c', 'g', 'A', 0, 0xff };
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autoptr(GString) plain = g_string_new(NULL);
    g_autoptr(GString) skeleton = g_string_new(NULL);
    g_autoptr(GString) packed = g_string_new(NULL);
    g_autoptr(GString) back = g_string_new(NULL);
    for (int round = 0; round < 500; round++) {
        g_string_truncate(plain, 0);
        const int letters = round % 5 == 0 ? 6 : (int)sizeof alphabet;
        for (int left = g_rand_int_range(random, 0, 1200); left > 0; left--)
            put_u8(plain, alphabet[g_rand_int_range(random, 0, letters)]);
        hex_pack(bytes_of(plain), skeleton, packed);
        assert_true(hex_unpack(bytes_of(skeleton), bytes_of(packed), back));
        assert_true(g_string_equal(plain, back));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_events_come_back_from_a_block),
        cmocka_unit_test(every_flipped_byte_and_every_cut_is_noticed),
        cmocka_unit_test(any_bytes_survive_hex_packing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
