/* The copy of the latest checkpoint in the log's folder. */
#include "store/db/folder.h"
#include "store/proof/verify_folder.h"
#include "tests/support/records.h"
#include "tests/support/unit.h"

static bool verify_with(const char *folder, const GString *note, GError **finding)
{
    g_autofree char *path = g_build_filename(folder, CHECKPOINT_FILE, NULL);
    assert_ok(g_file_set_contents_full(path, note->str, (gssize)note->len, G_FILE_SET_CONTENTS_NONE,
                                       0600, &error));
    struct verification result = { 0 };
    return verify_folder(folder, &(struct anchors){ 0 }, &result, finding);
}

TEST(every_flipped_bit_is_damage)
{
    const char *folder = scratch_folder();
    struct store *store = NULL;
    assert_ok(store = store_open(folder, STORE_WRITE, &error));
    for (int64_t i = 0; i < 13; i++) {
        struct event event;
        event_init_log(&event, KIND_ACTION);
        event_set_number(&event, FIELD_SEQ, i);
        assert_ok(append_one(store, &event, &error));
    }
    store_close(store);

    g_autoptr(GString) note = folder_read_note(folder);
    uint8_t *bytes = (uint8_t *)note->str;
    for (size_t bit = 0; bit < 8 * note->len; bit++) {
        bytes[bit / 8] ^= (uint8_t)(1U << bit % 8);
        g_autoptr(GError) finding = NULL;
        if (verify_with(folder, note, &finding) || !error_is(finding, ERROR_DAMAGED))
            fail_msg("bit %zu: %s", bit, finding ? finding->message : "it passed");
        bytes[bit / 8] ^= (uint8_t)(1U << bit % 8);
    }
    assert_ok(verify_with(folder, note, &error));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_flipped_bit_is_damage),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
