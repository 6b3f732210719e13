/* A temporary file is under AES-CTR, with the offset as the counter. SQLite's own VFS does the I/O,
 * and gets all other files unchanged. */
#include "store/catalog/sqlite_cipher.h"

#include "base/random.h"

#include <glib.h>
#include <openssl/evp.h>
#include <pthread.h>
#include <sqlite3.h>
#include <stdbool.h>

enum {
    AES_BYTES = 16
};

/* The file of SQLite's own VFS follows it in memory. */
struct cipher_file {
    sqlite3_file base;
    EVP_CIPHER_CTX *cipher;
};

static const char vfs_name[] = "aalog-cipher";
static sqlite3_vfs *plain_vfs;

static sqlite3_file *plain(sqlite3_file *file)
{
    return (sqlite3_file *)((struct cipher_file *)file + 1);
}

static bool apply_cipher(sqlite3_file *file, const uint8_t *in, uint8_t *out, int size,
                         sqlite3_int64 offset)
{
    EVP_CIPHER_CTX *cipher = ((struct cipher_file *)file)->cipher;
    const uint64_t counter[2] = { 0, GUINT64_TO_BE((uint64_t)offset / AES_BYTES) };
    uint8_t skipped[AES_BYTES] = { 0 };
    int done = 0;
    return EVP_EncryptInit_ex(cipher, NULL, NULL, NULL, (const uint8_t *)counter) &&
           EVP_EncryptUpdate(cipher, skipped, &done, skipped, (int)(offset % AES_BYTES)) &&
           EVP_EncryptUpdate(cipher, out, &done, in, size);
}

static int file_size(sqlite3_file *file, sqlite3_int64 *size)
{
    return plain(file)->pMethods->xFileSize(plain(file), size);
}

/* What lies past the end must stay zero. */
static int file_read(sqlite3_file *file, void *bytes, int size, sqlite3_int64 offset)
{
    const int result = plain(file)->pMethods->xRead(plain(file), bytes, size, offset);
    sqlite3_int64 end = offset + size;
    if (result != SQLITE_OK &&
        (result != SQLITE_IOERR_SHORT_READ || file_size(file, &end) != SQLITE_OK))
        return SQLITE_IOERR_READ;
    return apply_cipher(file, bytes, bytes, (int)CLAMP(end - offset, 0, size), offset)
               ? result
               : SQLITE_IOERR_READ;
}

static int file_write(sqlite3_file *file, const void *bytes, int size, sqlite3_int64 offset)
{
    g_autofree uint8_t *encrypted = g_malloc((size_t)size + 1);
    return apply_cipher(file, bytes, encrypted, size, offset)
               ? plain(file)->pMethods->xWrite(plain(file), encrypted, size, offset)
               : SQLITE_IOERR_WRITE;
}

static int file_truncate(sqlite3_file *file, sqlite3_int64 size)
{
    return plain(file)->pMethods->xTruncate(plain(file), size);
}

static int file_close(sqlite3_file *file)
{
    EVP_CIPHER_CTX_free(((struct cipher_file *)file)->cipher);
    return plain(file)->pMethods ? plain(file)->pMethods->xClose(plain(file)) : SQLITE_OK;
}

/* A file that nobody else can open, and that ends with the process, needs no lock and no sync. */
static int do_nothing(sqlite3_file *file G_GNUC_UNUSED, int how G_GNUC_UNUSED)
{
    return SQLITE_OK;
}

static int is_reserved(sqlite3_file *file G_GNUC_UNUSED, int *reserved)
{
    *reserved = 0;
    return SQLITE_OK;
}

static int file_control(sqlite3_file *file G_GNUC_UNUSED, int operation G_GNUC_UNUSED,
                        void *argument G_GNUC_UNUSED)
{
    return SQLITE_NOTFOUND;
}

static int promise_nothing(sqlite3_file *file G_GNUC_UNUSED)
{
    return 0;
}

/* Version 1 has no xFetch, through which SQLite would map the file and bypass the cipher. */
static const sqlite3_io_methods cipher_methods = {
    .iVersion = 1,
    .xClose = file_close,
    .xRead = file_read,
    .xWrite = file_write,
    .xTruncate = file_truncate,
    .xSync = do_nothing,
    .xFileSize = file_size,
    .xLock = do_nothing,
    .xUnlock = do_nothing,
    .xCheckReservedLock = is_reserved,
    .xFileControl = file_control,
    .xSectorSize = promise_nothing,
    .xDeviceCharacteristics = promise_nothing,
};

static int open_file(sqlite3_vfs *vfs G_GNUC_UNUSED, const char *name, sqlite3_file *file,
                     int flags, int *out_flags)
{
    if (!(flags & SQLITE_OPEN_DELETEONCLOSE))
        return plain_vfs->xOpen(plain_vfs, name, file, flags, out_flags);
    uint8_t key[AES_BYTES];
    random_fill(key, sizeof key);
    EVP_CIPHER_CTX *cipher = EVP_CIPHER_CTX_new();
    *(struct cipher_file *)file = (struct cipher_file){ { &cipher_methods }, cipher };
    plain(file)->pMethods = NULL;
    /* SQLite closes a file that has methods even if this fails. */
    return cipher && EVP_EncryptInit_ex(cipher, EVP_aes_128_ctr(), NULL, key, NULL)
               ? plain_vfs->xOpen(plain_vfs, name, plain(file), flags, out_flags)
               : SQLITE_CANTOPEN;
}

static void register_vfs(void)
{
    static sqlite3_vfs vfs;
    plain_vfs = sqlite3_vfs_find(NULL);
    if (!plain_vfs)
        g_error("SQLite cannot start");
    vfs = *plain_vfs;
    vfs.zName = vfs_name;
    vfs.szOsFile += (int)sizeof(struct cipher_file);
    vfs.xOpen = open_file;
    sqlite3_vfs_register(&vfs, false);
}

const char *sqlite_cipher_vfs(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, register_vfs);
    return vfs_name;
}
