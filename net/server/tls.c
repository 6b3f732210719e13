#include "net/server/tls.h"

#include <openssl/err.h>
#include <openssl/ssl.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(SSL_CTX, SSL_CTX_free)

static bool fail_tls(GError **error, const char *what, const char *path)
{
    const unsigned long code = ERR_peek_error();
    const char *reason =
        ERR_SYSTEM_ERROR(code) ? g_strerror(ERR_GET_REASON(code)) : ERR_reason_error_string(code);
    ERR_clear_error();
    return fail(error, ERROR_FAILED, "cannot use %s as the %s: %s", path, what,
                reason ? reason : "it holds none");
}

static int choose_protocol(G_GNUC_UNUSED SSL *session, const unsigned char **chosen,
                           unsigned char *size, const unsigned char *offered, unsigned offered_size,
                           G_GNUC_UNUSED void *context)
{
    static const unsigned char ours[] = "\x02h2\x08http/1.1";
    const int found = SSL_select_next_proto((unsigned char **)chosen, size, ours, sizeof ours - 1,
                                            offered, offered_size);
    return found == OPENSSL_NPN_NEGOTIATED ? SSL_TLSEXT_ERR_OK : SSL_TLSEXT_ERR_NOACK;
}

static bool load_identity(SSL_CTX *context, const struct server_tls *files, GError **error)
{
    /* An empty passphrase, so that an encrypted key fails instead of prompting. */
    SSL_CTX_set_default_passwd_cb_userdata(context, "");
    if (SSL_CTX_use_certificate_chain_file(context, files->certificate) != 1)
        return fail_tls(error, "PEM certificate", files->certificate);
    if (SSL_CTX_use_PrivateKey_file(context, files->key, SSL_FILETYPE_PEM) != 1 ||
        SSL_CTX_check_private_key(context) != 1)
        return fail_tls(error, "certificate's unencrypted PEM key", files->key);
    return true;
}

static bool require_client_certificate(SSL_CTX *context, const char *authority, GError **error)
{
    if (SSL_CTX_load_verify_file(context, authority) != 1)
        return fail_tls(error, "clients' PEM certificate authority", authority);
    SSL_CTX_set_client_CA_list(context, SSL_load_client_CA_file(authority));
    /* The authority may be an intermediate one, whose root signs for others too. */
    X509_VERIFY_PARAM_set_flags(SSL_CTX_get0_param(context), X509_V_FLAG_PARTIAL_CHAIN);
    SSL_CTX_set_verify(context, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, NULL);
    /* Without a name for its sessions, OpenSSL fails every client that tries to resume one. */
    static const unsigned char name[] = "server";
    SSL_CTX_set_session_id_context(context, name, sizeof name);
    return true;
}

SSL_CTX *tls_context_new(const struct server_tls *files, GError **error)
{
    ERR_clear_error();
    g_autoptr(SSL_CTX) context = SSL_CTX_new(TLS_server_method());
    if (!context) {
        fail(error, ERROR_FAILED, "cannot set up OpenSSL");
        return NULL;
    }
    SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
    /* HTTP's own framing tells a request that was cut short. */
    SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION | SSL_OP_IGNORE_UNEXPECTED_EOF);
    SSL_CTX_set_mode(context, SSL_MODE_RELEASE_BUFFERS); /* or an idle client costs 34 KiB more */
    SSL_CTX_set_cipher_list(context, "ECDHE+AESGCM:ECDHE+CHACHA20"); /* RFC 9113, 9.2.2 */
    SSL_CTX_set_alpn_select_cb(context, choose_protocol, NULL);
    if (!load_identity(context, files, error) ||
        (files->client_ca && !require_client_certificate(context, files->client_ca, error)))
        return NULL;
    return g_steal_pointer(&context);
}

bool tls_chose_http2(const SSL *session)
{
    const unsigned char *name = NULL;
    unsigned size = 0;
    SSL_get0_alpn_selected(session, &name, &size);
    return size == 2 && memcmp(name, "h2", 2) == 0;
}
