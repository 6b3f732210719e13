/* No secret is stored, however it is glued, escaped or quoted, and ordinary names survive.
 *
 * Secrets are made up at run time, so that no scanner takes this file for a leak. In a form, <aN>
 * is N letters and digits, <uN> has only capitals, <hN> is hex, <dN> digits, <wN> base64url, and
 * <p> is a password with punctuation in it. */
#include "event/redact/redact.h"
#include "event/redact/secret_names.h"
#include "event/redact/secret_scan.h"
#include "event/redact/shape_table.h"
#include "tests/support/redaction.h"
#include "tests/support/unit.h"

enum {
    PIECE = 7, /* no piece of a secret as long as this may be stored */
};

/* clang-format off */
static const char *const keys[] = {
    "sk-ant-api03-<w93>AA", "sk-ant-admin01-<w93>AA", "sk-ant-oat01-<w90>", "sk-proj-<w120>",
    "sk-svcacct-<w120>", "sk-<a20>T3BlbkFJ<a20>", "sk-<h32>", "sk-<a7>_K<a6>-<a5>Q", "sk-or-v1-<h64>", "sk_<h48>",
    "ABSK<a110>", "bedrock-api-key-<a90>", "AIza<w35>", "AQ.Ab<w48>", "gsk_<a52>", "xai-<a9>_<a70>",
    "pplx-<a48>", "csk-<a48>", "nvapi-<w64>", "r8_<w37>", "fw_<a24>", "tgp_v1_<w43>", "pa-A<w42>",
    "hf_<a34>", "api_org_<a34>", "jina_<a60>", "lsv2_pt_<h32>_<h10>", "pcsk_<a6>_<a63>",
    "tvly-dev-<a32>", "fc-<h32>", "AKIA<u16>", "ASIA<u16>", "ABIA<u16>", "ACCA<u16>", "A3T<u17>",
    "IQoJb3JpZ2lu<a200>", "da2-<h26>", "amzn.mws.<h8>-<h4>-<h4>-<h4>-<h12>", "ya29.<w90>",
    "GOCSPX-<w28>", "1//0<w60>", "<a3>8Q~<w34>", "<a52>JQQJ99<a26>", "LTAI<a20>", "dop_v1_<h64>",
    "doo_v1_<h64>", "dor_v1_<h64>", "v1.0-<h24>-<h146>", "HRKU-AA<w58>", "fo1_<w43>", "fm2_<a120>",
    "vcp_<a56>", "tk-us-<w48>", "AQVN<w36>", "t1.<w60>.<w86>", "sha256~<w43>", "tskey-auth-<w40>",
    "dnkey-<a26>-<a52>", "hvs.<w95>", "hvb.<w140>", "hvr.<w95>", "s.7<a23>", "<a14>.atlasv1.<w67>",
    "ops_eyJ<a250>", "A3-<u6>-<u6>-<u5>-<u5>-<u5>-<u5>", "dp.pt.<a43>", "dp.st.prd.<a43>",
    "pul-<h40>", "ghp_<a36>", "gho_<a36>", "ghu_<a36>", "ghs_<a36>", "ghr_<a36>",
    "github_pat_<a22>_<a59>", "glpat-<w20>", "glpat-<w40>.01.<h9>", "glrt-t1_<w27>.<h9>",
    "glcbt-1_<w20>", "gldt-<w20>", "glffct-<w20>", "glft-<w20>", "glimt-<w25>", "glagent-<w50>",
    "gloas-<h64>", "glptt-<h40>", "glsoat-<w20>", "GR1348941<w20>", "ATATT3<w186>", "ATBB<a32>",
    "dckr_pat_<w27>", "npm_<a36>", "pypi-AgEIcHlwaS5vcmc<w60>", "rubygems_<h48>", "CLOJARS_<h60>",
    "cio7<a31>", "oy2<h43>", "AKCp<a69>", "cmVmd<a59>", "CCIPAT_<a22>_<h40>", "bkua_<h40>",
    "API-<u26>", "pat.<w22>.<a24>.<a20>", "squ_<h40>", "sq0atp-<w22>", "sq0csp-<w43>",
    "sgp_<h16>_<h40>", "PMAK-<h24>-<h34>", "ico-<a32>", "pnu_<a36>", "rdme_<h70>", "dapi<h32>",
    "pscale_tkn_<w43>", "pscale_oauth_<w43>", "pscale_pw_<w43>", "sbp_<h40>", "4b1dZ<a37>",
    "pat<a14>.<h64>", "glc_<a90>", "glsa_<a32>_<h8>", "eyJrIjoi<a80>", "sntrys_eyJpYXQiO<a90>_<a43>",
    "sntryu_<h64>", "NRAK-<u27>", "NRII-<a32>", "NRJS-<h19>", "<h36>NRAL", "dt0c01.<u24>.<u64>",
    "<a6>_<a29>_mmk", "xoxb-<d12>-<d12>-<a24>", "xoxp-<d12>-<d12>-<d12>-<h32>", "xoxa-2-<a30>",
    "xoxo-<d9>-<d9>-<d9>-<h16>", "xoxe.xoxp-1-<u164>", "xoxe-1-<u146>", "xapp-1-<u11>-<d13>-<h64>",
    "<d10>:AA<w33>", "M<a25>.G<a5>.<w38>", "SG.<w22>.<w43>", "SK<h32>", "key-<h32>", "<h32>-us12",
    "xkeysib-<h64>-<a16>", "EAAM<a120>", "EAAAl<a59>", "AAAAAAAAAAAAAAAAAAAAAB<a90>",
    "ntn_<d11><a35>", "secret_<a43>", "lin_api_<a40>", "figd_<w40>", "sl.<w135>", "tfp_<w59>",
    "fio-u-<w64>", "p8e-<a32>", "s-s4t2ud-<h64>", "sc_<a8>.<a4>.acc-<h12>.<a60>", "sk_live_<a24>",
    "rk_test_<a24>", "sk_prod_<a24>", "whsec_<a32>", "shpat_<h32>", "shpca_<h32>", "shppa_<h32>",
    "shpss_<h32>", "shippo_live_<h40>", "duffel_test_<w43>", "EZAK<a54>", "EZTK<a54>",
    "FLWSECK_TEST-<h32>-X", "FLWSECK_TEST-<h12>", "access-sandbox-<h8>-<h4>-<h4>-<h4>-<h12>",
    "sm_aat_<a16>", "sm_pat_<a16>", "sm_sat_<a16>", "aalt_<h64>", "AGE-SECRET-KEY-1<u58>",
    "eyJhbGci<w20>.eyJ<w40>.<w43>", "ZXlKaGJHY2lPaU<a90>",
};

static const char *const contexts[] = {
    "-----BEGIN OPENSSH PRIVATE KEY-----\n<a64>\n<a20>\n-----END OPENSSH PRIVATE KEY-----",
    "-----BEGIN PGP PRIVATE KEY BLOCK-----\n\n<a64>",
    "https://hooks.slack.com/services/T0/B0/<a24>", "hooks.slack.com/workflows/T0/A0/1/<a24>",
    "https://HOOKS.slack.com:443/triggers/T0/1/<h32>", "https://discord.com/api/webhooks/12/<w68>",
    "https://corp.webhook.office.com/webhookb2/1@2/IncomingWebhook/<h32>/3/<w40>",
    "https://hooks.zapier.com/hooks/catch/12/<a8>/", "https://chat.example/hooks/7<h25>",
    "https://api.telegram.org/bot<d10>:AA<w33>/getMe", "https://maker.ifttt.com/trigger/a/with/key/<w22>",
    "https://vault.example/v1/auth/token/lookup/<h8>-<h4>-<h4>-<h4>-<h12>",
    "Authorization: Bearer <a20>", "authorization:basic <a20>", "Authorization: ApiKey <a20>",
    "Authorization: Digest username=\"a\", response=\"<h32>\"", "Proxy-Authorization=Bearer <a20>",
    "with Bearer 7<a20>", "Cookie: a=1; b=\"<a12>\"; c=<a12>", "set-cookie:sid=<a12>; Path=/",
    "https://shop.example/cart;jsessionid=<u32>", "PHPSESSID=<h26>", "connect.sid=s:<a32>",
    "Mcp-Session-Id: <h32>", "_app_session=<h32>",
    "password=<p>", "password=x&<a12>", "password=x;<a12>", "password=x,<a12>", "password=x\"<a12>",
    "password= <a12>", "DB_PASS = <p>", "password:\t<p>", "password:<a12>", "dbPassword := \"<p>\"",
    "{\"password\"=>\"<p>\"}", ":secret => '<p>'", "\npassword: <a8> <a8> <a8>", "PGPASSWORD='<a8> <a8>'",
    "password='<a8>'\\''<a8>'", "password='<a8>''<a8>'", "password=\"<a8>\\\"<a8>\"", "password=<a8>\\ <a8>",
    "password=\"\"\"<a8>\"<a8>\"\"\"", "password=b'<p>'", "password=`<a12>`", "password=$<a12>",
    "{\"a\":{\"apiKey\":\n \"<p>\"}}", "{\"tokens\":[\"<a12>\", \"<a12>\"]}", "user[password]=<p>",
    "env[\"API_TOKEN\"] = \"<p>\"", "password: str = \"<p>\"", "password: |\n  <a12>\nuser: a",
    "<password><p></password>", "<w:Password Type=\"t\"><a12></w:Password>",
    "<secret><![CDATA[<p>]]></secret>", "<add key=\"Password\" value=\"<p>\"/>",
    "{\"name\":\"DB_PASSWORD\",\"value\":\"<p>\"}", "- name: API_KEY\n  value: <a12>",
    "name=\"password\"\r\n\r\n<a12>\r\n--b", "setPassword(\"<a12>\")", "x-api-key:7<a20>",
    "SIGNING_KEY=7<a20>", "VENDOR_KEY=<h32>", "API_KEY_2=<a12>", "PASSWORD_PROD=7<a12>",
    "client_secret=<p>", "MYSQL_PWD=/<a12>", "the password is 7<a12>", "**Password:** <a12>",
    "{\"auths\":{\"r.example\":{\"auth\":\"7<a20>\"}}}", "//r.example/:_authToken=<a20>",
    "machine h login u password <a12>", "requirepass <a12>", "aws configure set aws_secret_access_key <a40>",
    "tool --password <p>", "tool --api-key '<p>'", "tool -token <a12>", "[\"tool\",\"--password\",\"<p>\"]",
    "tool --password \\\n  <a12>", "keytool -storepass <a12>", "openssl rsa -passin pass:<a12>",
    "CREATE USER a IDENTIFIED BY '<p>'", "alter user a identified with x by \"<a12>\"",
    "CREATE USER a IDENTIFIED BY <a12>;", "ALTER ROLE a WITH ENCRYPTED PASSWORD '<p>'",
    "SET PASSWORD FOR 'a'@'%' = '<p>'", "SET PASSWORD FOR a = PASSWORD('<p>')",
    "mysql -u root -p<p> db", "/usr/bin/mysqldump -p'<a8> <a8>'", "mysql -e \"select 1; \" -p<a12>",
    "sh -c \"mariadb -p<a12>\"", "[\"mysql\", \"-p<a12>\"]", "mysqladmin -u a password <a12>",
    "mongosh -u a -p <p>", "redis-cli -h h -a <p> ping", "redis-cli auth app <a12>", "sqlcmd.exe -S h -P <p>",
    "sshpass -p <p> ssh h", "sshpass -p<a12> scp a b", "docker login -u a -p <p> r.example",
    "curl -u a:<p> h", "curl --user 'a:<a8> <a8>' h", "curl -u <a20>: h", "curl -ua:<a12> h",
    "curl -b 'sid=<a12>' h", "curl -H 'X-Auth-Token: <a12>' h", "ldapsearch -w <a12>", "htpasswd -b f a <a12>",
    "echo <a12> | docker login --password-stdin", "smbclient //h/s -U a%x<a12>",
    "sqlplus -s scott/<a12>@orcl", "expdp scott/<a12> dumpfile=a", "scott/<a12>@//db:1521/x",
    "scott/<a12>@db.example:1521/x", "jdbc:oracle:thin:scott/<a12>@db:1521:x",
    "jdbc:sqlserver://db;user=a;password=<a8>@<a8>/<a8>;x=1", "jdbc:mysql://db/x?user=a&password=<a12>",
    "jdbc:db2://db:50000/x:user=a;password=<a12>;", "Server=db;User Id=a;Password=<a8> <a8>;Pooling=no",
    "Driver={x};Uid=a;Pwd={<a8>;<a8>}}<a8>};", "DSN=x;UID=a;PWD=/<a12>", "host=db password='<a8> <a8>' dbname=x",
    "Endpoint=sb://h/;SharedAccessKeyName=a;SharedAccessKey=<a43>=",
    "app:<a8>><a8>@tcp(db:3306)/x", "app:Xk3<a8><(<a8>@db.example:5432/x",
    "app:Xk3<a8><<a8>@db.example", "app:<a8><//<a8>@tcp(db)/x", "postgres://app:<a8>[n?<a8>@db/x",
    "Server=db;Password={<a8>}<a8>;", "app:Xk^<<a8>@db.example",
    "PGPASSWORD={{<a12> psql", "PGPASSWORD=[{<a12>", "PGPASSWORD=<a8>&HP=<a8>",
    "setx API_KEY <d8>", "setenv DB_PASSWORD <p>", "set -gx APP_SECRET <d8>", "ENV API_KEY <d8>",
    "PGPASSWORD=<a8>&x<a8>=<a8> psql", "REDISCLI_AUTH=<a12>", "/services/T0AB12CD3/B0AB12CD3/<a24>",
    "https://hooks.slack.com./services/T0/B0/<a24>", "https://api.netlify.com/build_hooks/<h24>",
    "https://api.vercel.com/v1/integrations/deploy/prj_0123456789abcdefABCD/<a10>",
    "app:<p>@tcp(db:3306)/x", "app:<a8>@<a8>/<a8>@unix(/tmp/s)/x", "app:<a12>@/x", "app:<a12>@db.example:5432",
    "app:<a12>@db.example/x", "//app:<a12>@db.example", "postgres://app:<a8>@<a8>@db/x", "redis://:<a12>@db",
    "postgres://app:12/<a12>@db/x", "mysql://app:12?<a12>@db/x", "amqp://app:/<a12>@db",
    "https://app:12/<a12>@h.example/", "https://proxy.example/https://a:<a12>@h/",
    "/cb?code=<a20>", "h.example/v1?a=1&k=<a20>#<a12>", "?k=<a20>", "/cb#code=<a20>", "/cb?<h32>",
    "/cb?a&b&é=<a20>", "the API key 7<a20>", "tool /password:<a12>", "https://h/api-key/7<a20>/x",
    "https://h/reset-password/7<h31>", "git clone 7X<a30>@h.example/a.git", "<h40>:x-oauth-basic@h.example/a",
    "app:<a12>@[::1]:5432", "postgres://app:<a8>@<a8>/<a8>@db/x", "db:5432:x:app:<a12>",
    "connect scott/<a12>@orcl", "curl -sSLu a:<a12>", "vault login <h8>-<h4>-<h4>-<h4>-<h12>",
    "tool --password=\\\n<a12>", "password=<a8>\\\n<a8>", "gh secret set X --body <a12>",
    "vault login <a12>", "net user a <a12> /add", "ConvertTo-SecureString '<p>'", "db.auth(\"a\", \"<p>\")",
    "kubectl create secret generic x --from-literal=a=<a12> --from-literal b='<a12>'",
    "<entry key=\"password\"><p></entry>", "<key>password</key><string><p></string>",
    "GET /cb?next=/a/<a12> HTTP/1.1",
};

static const char *const ordinary[] = {
    "PWD=/home/alice", "OLDPWD=/", "pwd=C:\\Users\\a", "max_token=4096", "max_tokens: 4096",
    "{\"input_tokens\":120,\"token_type\":\"bearer\"}", "tokenizer=bert-base", "bypass=1", "-pass 2",
    "C:\\Users\\ann@corp.example\\x", "/docs/Basic Training2024.pdf", "To:<ann@example.com>",
    "<m:To>ann@example.com</m:To>", "sk-learn-pipeline-catalog", "sk-SK-user-manual-preview",
    "sk-FY2026-Budget-Planning", "To:<sip:Bob1@pbx.example:5060>", "<d:href>Ann2@example.com/a</d:href>",
    "deps:App2>lodash@4.17.21/package.json", "git:<user>@code.example/org/repo",
    "sk_data.csv", "sk-learn-pipeline-configuration", "hf_hub_download_with_a_much_longer_name.py",
    "task-0123456789abcdef0123456789abcdef", "xai-explainability-report-for-the-third-quarter-2026.pdf",
    "arn:aws:secretsmanager:eu-west-1:123456789012:secret:prod/db-AbCdEf", "secretsmanager:GetSecretValue",
    "--secret-id arn:aws:secretsmanager:eu-west-1:123456789012:secret:db-AbC1dE", "secret_name=db-login",
    "projects/1/secrets/db/versions/3", "k8s://prod/secrets/api-token", "token:read password:reset",
    "authorization:write", "/etc/passwd", "cat: /etc/passwd: No such file", "-v /etc/passwd:/etc/passwd:ro",
    "mkdir -p build/out", "cp -p a b", "ssh -p 2222 h", "psql -p 5432 -U a", "mysql -u a -p ledger",
    "mysql -e x; mkdir -pv a", "docker run --name mysql -p3306:3306 x", "find . -user mysql -print",
    "sshpass -f file ssh -p 2222 h", "docker login --password-stdin r.example", "curl -u alice h",
    "sort -u a:b", "git@github.com:org/repo.git", "git clone git@h.example:team/a.git", "scp a@h:/srv/a .",
    "alice@example.com", "mailto:alice@example.com", "user:alice@example.com", "oidc:bob2@example.com",
    "serviceAccount:ci-1@p.iam.gserviceaccount.com", "Alice <alice+x@example.com>",
    "arn:aws:sts::123456789012:assumed-role/Admin/alice@example.com", "https://h:8443/users/a@b.example",
    "nginx:1.25@sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef",
    "docker://r.example:5000/team/app@sha256:0123456789abcdef0123456789abcdef", "actions/checkout@v4",
    "pkg:npm/left-pad@1.3.0", "npm:react@18.2.0", "https://h:8443/@scope/name",
    "ls file?.txt", "*.[ch]?", "what? why=not", "Is it done?", "^(?:a|b)?$", "exit $?", "a ? b : c",
    "/v1/items?page=*", "password=*", "password=$DB_PASSWORD", "token: ${{ secrets.TOKEN }}",
    "password={{db|quote}}", "tokens: [{id: 1}]", "set API_KEY before you start",
    "--password <password>", "Authorization: Bearer $API_TOKEN", "password_policy=strict", "auth=basic",
    "credentials: include", "--private-key-file ~/.ssh/id", "key=reports/2026/q1.csv", "key=name",
    "cache_key=0123456789abcdef0123456789abcdef", "reset the password for alice", "the token expired",
    "grep -r password /etc", "grep \"password=\" a.conf", "passwd alice2", "the user was identified by name",
    "[\"user\",\"password\",\"email\"]", "the bearer instrument, a Basic Subscription", "sig_atomic_t",
    "C:\\new\\table.txt", "100% done", "file:///srv/a%20b/c.txt", "https://h/hooks/post-receive-notification",
    "https://api.github.com/repos/a/b/hooks/123456", "3f2504e0-4f89-41d3-9a0c-0305e82c3301",
    "s3://b/key=20260101T000000Z/a", "file:///docs/Bearer%20Bonds2024.pdf",
    "owner/repo2@main", "sk-admin-dashboard-settings-page", "imap:alice@example.com/INBOX",
    "src/hooks/useOAuth2AuthorizationFlow", "cookie:consent", "http://api:8080/alice@example.com",
    "https://h/v1/webhooks/3f2504e0-4f89-41d3-9a0c-0305e82c3301",
    "https://v.vault.example/secrets/db-password/0123456789abcdef0123456789abcdef", "open /run/app/token: permission denied", "Basic PyTorch model", "https://h/api/tokens/12", "toolu_01A09q90qw90lq917835lq9", "asiapacificmarketing", "self.s.getCurrentUserIdentifier",
};

/* %s stands for the secret's form. Each of these parts it from the text around it. */
static const char *const surroundings[] = {
    "%s", "see %s and more", "first\n%s\nlast", "first\\n%s", "\x1b[1;32m%s\x1b[0m", "ok\x1b[m\x1b[K%s",
    "\\033[32m%s", "x\\u0020%s", "x\\x09%s", "(%s)", "é\u00a0%s", "a: 1\n%s",
};

/* These join it to a name, which only a key's shape can stand. */
static const char *const key_surroundings[] = {
    "backup_%s", "a/%s/b", "a=%s,b", "https://h/r/x%%3D%s", "https://h/%%2522%s%%2522", "&quot;%s&quot;",
    "https://%s@h.example/", "https://h/?%s=1",
};
/* clang-format on */

static struct redactor *new_redactor(const char *pattern)
{
    return redactor_new(&(struct digest_key){ { 1 } }, (const char *[]){ pattern, NULL }, NULL);
}

static const char *alphabet_of(char kind)
{
    switch (kind) {
    case 'u':
        return G_CSET_A_2_Z "234567";
    case 'h':
        return "0123456789abcdef";
    case 'd':
        return G_CSET_DIGITS;
    default:
        return kind == 'w' ? G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_-"
                           : G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS;
    }
}

static void append_random(GString *out, GPtrArray *parts, GRand *random, char kind, size_t size)
{
    const char *alphabet = alphabet_of(kind);
    for (size_t i = 0; i < size; i++)
        put_u8(out, (uint8_t)alphabet[g_rand_int_range(random, 0, (gint32)strlen(alphabet))]);
    g_ptr_array_add(parts, g_ascii_strdown(out->str + out->len - size, -1));
}

/* Adds each made-up part to `parts`. */
static char *fill(const char *form, GPtrArray *parts, GRand *random)
{
    GString *out = g_string_new(NULL);
    for (const char *at = form; *at; at++) {
        char *end = NULL;
        if (g_str_has_prefix(at, "<p>")) {
            append_random(out, parts, random, 'a', 8);
            put_u8(out, (uint8_t) "!#$%&*+,./:;=?@^|~"[g_rand_int_range(random, 0, 18)]);
            append_random(out, parts, random, 'a', 8);
            at += 2;
        } else if (at[0] == '<' && at[1] && g_ascii_isdigit(at[2])) {
            append_random(out, parts, random, at[1], strtoul(at + 2, &end, 10));
            at = end;
        } else {
            put_u8(out, (uint8_t)*at);
        }
    }
    return g_string_free(out, FALSE);
}

enum escaping {
    AS_JSON,
    AS_JSON_IN_HEX,
    AS_PERCENT,
    AS_HTML,
    AS_HEX,
    ESCAPING_COUNT
};

/* Frees `text`. */
static char *escape(char *text, enum escaping escaping)
{
    GString *out = g_string_new(escaping == AS_PERCENT ? "https://h.example/go/" : "{\"text\":\"");
    for (const char *at = text; *at; at++) {
        const uint8_t c = (uint8_t)*at;
        if (g_ascii_isalnum(c) || (c > 0x7f && escaping != AS_PERCENT))
            put_u8(out, c);
        else if (escaping == AS_PERCENT)
            g_string_append_printf(out, "%%%02x", c);
        else if (escaping == AS_HTML)
            g_string_append_printf(out, c == '"' ? "&quot;" : c == '&' ? "&amp;" : "&#%d;", c);
        else if (escaping == AS_HEX)
            g_string_append_printf(out, "\\x%02x", c);
        else if (escaping == AS_JSON_IN_HEX || c < ' ')
            g_string_append_printf(out, c == '\n' ? "\\n" : "\\u%04x", c);
        else
            g_string_append_printf(out, strchr("\"\\/", c) ? "\\%c" : "%c", c);
    }
    g_free(text);
    return g_string_free(g_string_append(out, escaping == AS_PERCENT ? "" : "\"}"), FALSE);
}

static bool is_hidden(struct redactor *redactor, enum field_id id, const char *text,
                      const GPtrArray *parts)
{
    g_autofree char *clean = redactor_clean(redactor, id, text);
    g_autofree char *twice = redactor_clean(redactor, id, clean);
    g_autofree char *lower = g_ascii_strdown(clean, -1);
    bool hidden = g_str_equal(clean, twice);
    for (guint i = 0; i < parts->len; i++)
        for (const char *piece = parts->pdata[i]; strlen(piece) >= PIECE; piece++)
            hidden &= !memmem(lower, strlen(lower), piece, PIECE);
    if (!hidden)
        print_error("%s\n    is stored as %s\n", text, clean);
    return hidden;
}

/* Tries a form in one surrounding, as it is and then under up to three layers of escapes. */
static int count_leaks(struct redactor *redactor, const char *form, const char *surrounding,
                       GRand *random)
{
    g_autoptr(GPtrArray) parts = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GString) around = g_string_new(surrounding);
    g_autofree char *secret = fill(form, parts, random);
    g_string_replace(around, "%%", "%", 0);
    g_string_replace(around, "%s", secret, 1);
    char *text = g_strdup(around->str);
    bool hidden = is_hidden(redactor, FIELD_RESOURCE, text, parts);
    for (int layer = 0; layer < 3 && hidden; layer++) {
        text = escape(text, (enum escaping)g_rand_int_range(random, 0, ESCAPING_COUNT));
        hidden = is_hidden(redactor, layer == 1 ? FIELD_RESOURCE : FIELD_RULE, text, parts);
    }
    g_free(text);
    return !hidden;
}

#define COUNT_LEAKS(forms, around)                        \
    for (size_t i = 0; i < G_N_ELEMENTS(forms); i++)      \
        for (size_t j = 0; j < G_N_ELEMENTS(around); j++) \
    leaks += count_leaks(redactor, (forms)[i], (around)[j], random)

TEST(no_key_is_stored_however_it_is_glued_or_escaped)
{
    g_autoptr(Redactor) redactor = new_redactor(NULL);
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    int leaks = 0;
    COUNT_LEAKS(keys, surroundings);
    COUNT_LEAKS(keys, key_surroundings);
    assert_int_equal(leaks, 0);
}

TEST(no_announced_value_is_stored_however_it_is_quoted_or_escaped)
{
    g_autoptr(Redactor) redactor = new_redactor(NULL);
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    int leaks = 0;
    COUNT_LEAKS(contexts, surroundings);
    assert_int_equal(leaks, 0);
}

TEST(no_key_is_stored_in_a_host_or_joined_to_a_word)
{
    static const char *const forms[] = { "AKIA<u16>",          "AIza<w35>",
                                         "ghp_<a36>",          "glpat-<w20>",
                                         "sk-ant-api03-<w40>", "gh\x1b[0mp_<a36>",
                                         "gh\u200bp_<a36>",    "ＡＫＩＡ<u16>" };
    static const char *const hosts[] = { "https://%s.example.com/",
                                         "HTTP://u@a.%s.bücher.example:80",
                                         "%s.example.com:443",
                                         "dns://%s",
                                         "%s://h",
                                         "x%s" };
    g_autoptr(Redactor) redactor = new_redactor(NULL);
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    int leaks = 0;
    COUNT_LEAKS(forms, hosts);
    assert_int_equal(leaks, 0);
}

TEST(the_operators_patterns_see_through_escapes_too)
{
    static const char *const forms[] = { "ACME=<d12>" };
    g_autoptr(Redactor) redactor = new_redactor("ACME=\\d+");
    g_autoptr(GRand) random = g_rand_new_with_seed(4);
    int leaks = 0;
    COUNT_LEAKS(forms, surroundings);
    assert_int_equal(leaks, 0);
}

TEST(ordinary_names_survive)
{
    g_autoptr(Redactor) redactor = new_redactor(NULL);
    int changed = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(ordinary); i++) {
        g_autofree char *clean = redactor_clean(redactor, FIELD_RESOURCE, ordinary[i]);
        if (!g_str_equal(clean, ordinary[i])) {
            print_error("%s\n    is stored as %s\n", ordinary[i], clean);
            changed++;
        }
    }
    assert_int_equal(changed, 0);
}

TEST(what_surrounds_a_secret_survives)
{
    static const char *const cases[][2] = {
        { "user=a&password=b&c&page=2", "user=a&password=#&page=2" },
        { "f(password=abc) && ls", "f(password=#) && ls" },
        { "{\\\"password\\\":\\\"a b\\\",\\\"n\\\":1}",
          "{\\\"password\\\":\\\"#\\\",\\\"n\\\":1}" },
        { "Server=db;Password=a b;User Id=c", "Server=db;Password=#;User Id=c" },
        { "password: a b\nuser: c", "password: #\nuser: c" },
        { "curl -H \"Cookie: a=1; b=2\" -u a:b h", "curl -H \"Cookie: #\" -u a:# h" },
        { "sshpass -p abc ssh -p 22 h", "sshpass -p # ssh -p 22 h" },
        { "app:abc@tcp(db:3306)/ledger", "app:#@tcp(db:3306)/ledger" },
        { "sqlplus scott/tiger@orcl", "sqlplus scott/#@orcl" },
        { "jdbc:sqlserver://DB;password=A@b;x=1", "jdbc:sqlserver://db;password=#;x=1" },
        { "api.example/v1?a=1&b&c=2#top", "api.example/v1?a=&c=" },
        { "/v1?token=abc&page=2 next", "/v1?token=#&page= next" },
        { "get https://h/?token=abc next", "get https://h/?token= next" },
    };
    g_autoptr(Redactor) redactor = new_redactor(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        expect_clean(redactor, FIELD_RESOURCE, cases[i][0], cases[i][1]);
}

/* Else a name could pass a grant by looking like a secret. */
TEST(a_marker_never_changes_where_a_url_leads)
{
    static const char *const cases[][2] = {
        { "https://h/pub/password=a/../../admin", "https://h/admin" },
        { "https://password=\"@evil.example/\"@good.example/",
          "https://evil.example/\"@good.example/" },
        { "postgres://evil:5432/x@good/ledger", "postgres://evil:#good/ledger" },
        { "pub/a?x=/b", "pub/a?x=#" },
    };
    g_autoptr(Redactor) redactor = new_redactor(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *clean = redactor_clean(redactor, FIELD_RESOURCE, cases[i][0]);
        if (!strstr(clean, "[ambiguous]"))
            expect_clean(redactor, FIELD_RESOURCE, cases[i][0], cases[i][1]);
    }
}

TEST(a_name_hides_its_value_in_a_text_and_as_an_attr_alike)
{
    static const char *const names[] = {
        "db_pass",        "account_key",  "signature",  "auth",
        "credential",     "bearer",       "Set-Cookie", "pwd",
        "ENCRYPTION_KEY", "clientSecret", "session.id", "X-Amz-Security-Token",
        "privateKey",     "jwt",
    };
    static const char *const harmless[][2] = {
        { "PWD", "/home/alice" },
        { "max_token", "4096" },
        { "gen_ai.usage.input_tokens", "7" },
        { "auth", "oidc" },
        { "token_type", "refresh" },
        { "author", "a1b2c3d4e5f6a7b8" },
        { "secret_arn", "arn:aws:secretsmanager:eu-west-1:1:secret:db" },
    };
    g_autoptr(Redactor) redactor = new_redactor(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autofree char *pair = g_strconcat(names[i], "=q7Rw2xk9", NULL);
        g_autofree char *expected = g_strconcat(names[i], "=#", NULL);
        expect_clean(redactor, FIELD_RESOURCE, pair, expected);
        assert_true(attr_is_secret(text_of(names[i]), text_of("q7Rw2xk9")));
    }
    for (size_t i = 0; i < G_N_ELEMENTS(harmless); i++) {
        g_autofree char *pair = g_strconcat(harmless[i][0], "=", harmless[i][1], NULL);
        expect_clean(redactor, FIELD_RESOURCE, pair, pair);
        assert_false(attr_is_secret(text_of(harmless[i][0]), text_of(harmless[i][1])));
    }
    assert_true(attr_is_secret(text_of("http.request.body"), text_of("hello")));
    assert_true(attr_is_secret(text_of("system_prompt"), text_of("hello")));
}

/* A finder that gives up, or that has not read so far, lets nothing through. */
TEST(a_secret_after_hostile_text_is_not_stored)
{
    static const char *const units[] = { "key=", "eyJaaaa-", "a:a@", "token='", "%25", "sk-a-" };
    static const char *const forms[] = { "password=<a12>" };
    g_autoptr(Redactor) redactor = new_redactor(NULL);
    g_autoptr(GRand) random = g_rand_new_with_seed(5);
    int leaks = 0;
    for (size_t unit = 0; unit <= G_N_ELEMENTS(units); unit++) {
        /* The last is a secret so long that what follows it moves up from beyond the window. */
        const bool shrinks = unit == G_N_ELEMENTS(units);
        g_autoptr(GString) text = g_string_new(shrinks ? "ghp_" : "");
        while (text->len < (shrinks ? 65525 : 1900))
            g_string_append(text, shrinks ? "a" : units[unit]);
        const char *const around[] = { g_string_append(text, " %s")->str };
        COUNT_LEAKS(forms, around);
    }
    assert_int_equal(leaks, 0);
}

/* Patterns are compiled when first needed, and one that cannot be ends the process. */
TEST(every_shape_compiles_and_needs_more_than_its_keyword)
{
    g_autoptr(GArray) found = g_array_new(false, false, sizeof(struct range));
    struct scan scan = { "", 0, found, patterns_new(), SIZE_MAX };
    struct range match;
    for (size_t i = 0; i < shape_count; i++) {
        assert_true(strlen(shapes[i].keyword) >= 2);
        assert_false(scan_match(&scan, shapes[i].pattern, 0, &match));
    }
    patterns_free(scan.patterns);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_key_is_stored_however_it_is_glued_or_escaped),
        cmocka_unit_test(no_announced_value_is_stored_however_it_is_quoted_or_escaped),
        cmocka_unit_test(no_key_is_stored_in_a_host_or_joined_to_a_word),
        cmocka_unit_test(the_operators_patterns_see_through_escapes_too),
        cmocka_unit_test(ordinary_names_survive),
        cmocka_unit_test(what_surrounds_a_secret_survives),
        cmocka_unit_test(a_marker_never_changes_where_a_url_leads),
        cmocka_unit_test(a_name_hides_its_value_in_a_text_and_as_an_attr_alike),
        cmocka_unit_test(a_secret_after_hostile_text_is_not_stored),
        cmocka_unit_test(every_shape_compiles_and_needs_more_than_its_keyword),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
