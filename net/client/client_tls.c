#include "net/client/client_tls.h"

#include "base/file.h"

#include <openssl/pem.h>
#include <unistd.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(X509, X509_free)

static bool check_readable(const char *path, GError **error)
{
    return !path || access(path, R_OK) == 0 || fail_errno(error, "cannot read %s", path);
}

static int note_prompt(char *phrase G_GNUC_UNUSED, int size G_GNUC_UNUSED,
                       int writing G_GNUC_UNUSED, void *prompted)
{
    *(bool *)prompted = true;
    return -1;
}

/* OpenSSL would ask for the pass phrase on the terminal, at every connection. */
static bool check_not_encrypted(const char *path, GError **error)
{
    g_autoptr(FILE) file = path ? fopen(path, "rbe") : NULL;
    bool prompted = false;
    if (file)
        EVP_PKEY_free(PEM_read_PrivateKey(file, NULL, note_prompt, &prompted));
    return !prompted || fail(error, ERROR_USAGE,
                             "the key in %s has a pass phrase; remove it with openssl pkey", path);
}

/* The public key of the file's first certificate, in libcurl's notation. The rest of a chain is
 * not pinned, since a product's stock authority has a key that everybody knows. */
static char *read_pin(const char *path, GError **error)
{
    g_autoptr(FILE) file = fopen(path, "rbe");
    g_autoptr(X509) certificate = file ? PEM_read_X509(file, NULL, NULL, NULL) : NULL;
    uint8_t *key = NULL;
    const int size = certificate ? i2d_X509_PUBKEY(X509_get_X509_PUBKEY(certificate), &key) : 0;
    if (size <= 0) {
        fail(error, ERROR_USAGE, "%s must hold the server's certificate, in PEM", path);
        return NULL;
    }
    uint8_t digest[SHA256_DIGEST_LENGTH];
    SHA256(key, (size_t)size, digest);
    OPENSSL_free(key);
    g_autofree char *encoded = g_base64_encode(digest, sizeof digest);
    return g_strconcat("sha256//", encoded, NULL);
}

/* Sets `*pin` if the options have one. */
static bool read_files(const struct client_options *options, char **pin, GError **error)
{
    return check_readable(options->ca_file, error) &&
           check_readable(options->certificate_file, error) &&
           check_readable(options->key_file, error) && check_readable(options->pin_file, error) &&
           check_not_encrypted(options->key_file ? options->key_file : options->certificate_file,
                               error) &&
           (!options->pin_file || (*pin = read_pin(options->pin_file, error)));
}

bool client_tls_check(const struct client_options *options, GError **error)
{
    g_autofree char *pin = NULL;
    return read_files(options, &pin, error);
}

static void set_trust(CURL *curl, const char *ca_file, const char *pin)
{
    if (ca_file) {
        libcurl.easy_setopt(curl, CURLOPT_CAINFO, ca_file);
        libcurl.easy_setopt(curl, CURLOPT_CAPATH, NULL);
    }
    if (pin) {
        libcurl.easy_setopt(curl, CURLOPT_PINNEDPUBLICKEY, pin);
        libcurl.easy_setopt(curl, CURLOPT_SSL_VERIFYHOST, 0L);
        libcurl.easy_setopt(curl, CURLOPT_SSL_VERIFYPEER, (long)(ca_file != NULL));
    }
}

CURL *client_tls_handle_new(const struct client_options *options, GError **error)
{
    g_autofree char *pin = NULL;
    if (!read_files(options, &pin, error) || !libcurl_load(error))
        return NULL;
    CURL *curl = libcurl.easy_init();
    if (!curl) {
        fail(error, ERROR_FAILED, "libcurl could not start");
        return NULL;
    }
    libcurl.easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    /* A proxy that the environment names is for the agent's traffic, and may be what we log. */
    libcurl.easy_setopt(curl, CURLOPT_PROXY, "");
    libcurl.easy_setopt(curl, CURLOPT_SSLVERSION, (long)CURL_SSLVERSION_TLSv1_2);
    libcurl.easy_setopt(curl, CURLOPT_SSLCERT, options->certificate_file);
    libcurl.easy_setopt(curl, CURLOPT_SSLKEY, options->key_file);
    libcurl.easy_setopt(curl, CURLOPT_KEYPASSWD, "");
    set_trust(curl, options->ca_file, pin);
    return curl;
}

bool client_tls_fail(CURLcode code, const char *details, GError **error)
{
    if (code == CURLE_SSL_PINNEDPUBKEYNOTMATCH)
        return fail(error, ERROR_FAILED, "the server's key is not that of the pinned certificate");
    return fail(error, ERROR_FAILED, "%s", *details ? details : libcurl.easy_strerror(code));
}
