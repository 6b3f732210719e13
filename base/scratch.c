/* On disk: chunk = le64 size | bytes, under AES-CTR with the chunk's offset as the nonce. */
#include "base/scratch.h"

#include "base/random.h"

#include <errno.h>
#include <fcntl.h>
#include <openssl/evp.h>
#include <sys/stat.h>
#include <unistd.h>

struct scratch {
    int file;
    uint64_t end;
    EVP_CIPHER_CTX *cipher;
};

int scratch_open_plain(void)
{
    /* Not /tmp, which is often memory. */
    const char *directory = g_getenv("TMPDIR");
    return open(directory && *directory ? directory : "/var/tmp",
                O_TMPFILE | O_EXCL | O_RDWR | O_CLOEXEC, S_IRUSR | S_IWUSR);
}

struct scratch *scratch_open(void)
{
    uint8_t key[16];
    random_fill(key, sizeof key);
    g_autoptr(Scratch) scratch = g_new(struct scratch, 1);
    *scratch = (struct scratch){ .file = scratch_open_plain(), .cipher = EVP_CIPHER_CTX_new() };
    if (scratch->file < 0 || !scratch->cipher ||
        !EVP_EncryptInit_ex(scratch->cipher, EVP_aes_128_ctr(), NULL, key, NULL))
        return NULL;
    return g_steal_pointer(&scratch);
}

void scratch_close(struct scratch *scratch)
{
    if (!scratch)
        return;
    if (scratch->file >= 0)
        close(scratch->file);
    EVP_CIPHER_CTX_free(scratch->cipher);
    g_free(scratch);
}

uint64_t scratch_end(const struct scratch *scratch)
{
    return scratch->end;
}

/* Encrypts, or decrypts. */
static bool apply_cipher(struct scratch *scratch, uint64_t offset, GString *chunk)
{
    const uint64_t counter[2] = { offset, 0 };
    uint8_t *bytes = (uint8_t *)chunk->str;
    int size = 0;
    return chunk->len <= INT_MAX &&
           EVP_EncryptInit_ex(scratch->cipher, NULL, NULL, NULL, (const uint8_t *)counter) &&
           EVP_EncryptUpdate(scratch->cipher, bytes, &size, bytes, (int)chunk->len);
}

static bool write_at(int file, const void *bytes, size_t size, uint64_t offset)
{
    return pwrite(file, bytes, size, (off_t)offset) == (ssize_t)size;
}

bool scratch_append(struct scratch *scratch, GString *chunk)
{
    const uint64_t size = GUINT64_TO_LE(chunk->len);
    if (!apply_cipher(scratch, scratch->end, chunk) ||
        !write_at(scratch->file, &size, sizeof size, scratch->end) ||
        !write_at(scratch->file, chunk->str, chunk->len, scratch->end + sizeof size))
        return false;
    scratch->end += sizeof size + chunk->len;
    return true;
}

static bool read_at(int file, void *bytes, size_t size, uint64_t offset)
{
    return pread(file, bytes, size, (off_t)offset) == (ssize_t)size;
}

bool scratch_read(struct scratch *scratch, uint64_t *offset, GString *chunk, GError **error)
{
    uint64_t size = 0;
    errno = EIO; /* for the failures that do not set errno */
    if (!read_at(scratch->file, &size, sizeof size, *offset) ||
        GUINT64_FROM_LE(size) > scratch->end - *offset ||
        !read_at(scratch->file, g_string_set_size(chunk, GUINT64_FROM_LE(size))->str,
                 GUINT64_FROM_LE(size), *offset + sizeof size) ||
        !apply_cipher(scratch, *offset, chunk))
        return fail_errno(error, "cannot read a temporary file");
    *offset += sizeof size + chunk->len;
    return true;
}
