#include "store/block/salt.h"

#include <openssl/evp.h>

void salts_derive(struct salts *salts, const struct salt_key *key, size_t count)
{
    static const uint8_t first_counter[16];
    uint8_t *stream = (uint8_t *)salts->bytes;
    int size = (int)(count * SALT_SIZE);
    memset(stream, 0, (size_t)size);
    EVP_CIPHER_CTX *cipher = EVP_CIPHER_CTX_new();
    if (!cipher ||
        !EVP_EncryptInit_ex(cipher, EVP_aes_128_ctr(), NULL, key->bytes, first_counter) ||
        !EVP_EncryptUpdate(cipher, stream, &size, stream, size))
        g_error("OpenSSL has no AES-128-CTR");
    EVP_CIPHER_CTX_free(cipher);
}

void salts_apply(const struct salts *salts, size_t row, GString *digits, struct event *record)
{
    if (event_has(record, FIELD_SALT))
        return;
    digits->len = 0;
    put_hex(digits, salts->bytes[row], SALT_SIZE);
    event_set(record, FIELD_SALT, (struct value){ .text = digits->str, .size = digits->len });
}
