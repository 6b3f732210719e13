/* Given the root that its lines make, a bundle passes only if it accounts for all of its range. */
#include "store/proof/bundle.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *text = g_strndup((const char *)data, size);
    g_auto(GStrv) lines = g_strsplit(g_strchomp(text), "\n", 0);
    g_auto(BundleCheck) check = { 0 };
    for (size_t i = 0; lines[i]; i++) {
        g_autoptr(GString) line = g_string_new(lines[i]);
        if (!(i == 0 ? bundle_check_start : bundle_check_line)(&check, line, NULL))
            return 0;
    }
    const struct checkpoint checkpoint = { .size = check.tree.size,
                                           .root = tree_root(&check.tree) };
    if (check.note && bundle_check_finish(&check, &checkpoint, NULL))
        g_assert_cmpuint(check.records + check.erased + check.pruned, >=, check.range.count);
    return 0;
}
