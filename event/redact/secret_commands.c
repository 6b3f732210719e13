/* A short flag such as -p means a password only to some programs. Long flags say so themselves, and
 * secret_pairs.c finds those. The text may be a shell's line, a list of arguments, or either inside
 * quotes, so it is not parsed: a program's name holds until the command's end. */
#include "event/redact/secret_names.h"
#include "event/redact/secret_values.h"

enum argument_form {
    FORM_ANY,      /* -pSECRET or -p SECRET */
    FORM_ATTACHED, /* -pSECRET; what follows a space is something else */
    FORM_LOGIN,    /* -u USER:SECRET, or USER%SECRET */
    FORM_SETTING,  /* --from-literal NAME=SECRET */
    FORM_COOKIE,   /* -b NAME=SECRET, and not -b FILE */
    FORM_OPERAND,  /* the pattern in `flags` matches what follows the name, up to the secret */
};

#define OPERAND "[ \\t]{1,16}+[^\\s|;&]{1,256}+"
#define OPTIONS "(?:[ \\t]{1,16}+-\\S{1,32}+){0,8}+"

static const struct program {
    const char *names, *flags;
    enum argument_form form;
} programs[] = {
    { "mysql mysqldump mysqladmin mysqlimport mysqlcheck mysqlshow mysqlpump mysqlsh mysqlbinlog "
      "mysqlslap mariadb mariadb-dump mariadb-admin mariadb-import mariadb-check 7z 7za 7zz unrar",
      "-p", FORM_ATTACHED },
    { "mongo mongosh mongodump mongorestore mongoexport mongoimport mongostat mongotop mongofiles "
      "cqlsh cypher-shell beeline hdbsql couchbase-cli mycli sshpass psexec PsExec useradd usermod "
      "login",
      "-p", FORM_ANY },
    { "redis-cli valkey-cli keydb-cli redis-benchmark", "-a", FORM_ANY },
    { "redis-cli valkey-cli keydb-cli", "(?i)[^|;\\n]{0,256}? auth(?:" OPERAND "(?= [^\\s|;&]))? ",
      FORM_OPERAND },
    { "sqlcmd SQLCMD bcp osql isql tsql sqsh mssql-cli ipmitool mosquitto_pub mosquitto_sub zip "
      "unzip",
      "-P", FORM_ANY },
    { "vsql ldapsearch ldapadd ldapmodify ldapdelete ldapwhoami ldappasswd", "-w", FORM_ANY },
    { "ssh-keygen", "-N -P", FORM_ANY },
    { "openssl", "-k -K", FORM_ANY },
    { "snmpget snmpwalk snmpset", "-c -A -X", FORM_ANY },
    { "curl", "-u -U --user --proxy-user", FORM_LOGIN },
    { "curl", "-b", FORM_COOKIE },
    { "http https xh", "-a", FORM_LOGIN },
    { "lftp etcdctl", "-u --user", FORM_LOGIN },
    { "smbclient rpcclient", "-U --user", FORM_LOGIN },
    { "htpasswd", "(?= -[a-zA-Z]{0,8}b)" OPTIONS OPERAND "(?:" OPERAND "(?= [^\\s|;&>]))? ",
      FORM_OPERAND },
    { "mysqladmin", "[^|;\\n]{0,256}? password ", FORM_OPERAND },
    { "rabbitmqctl", " (?:add_user|change_password)" OPERAND " ", FORM_OPERAND },
    { "vault bao", " login (?![a-z]{1,15}+\\b)(?=[\\w.-]{8,256}+(?![=\\w]))", FORM_OPERAND },
    { "net", " (?:user" OPERAND "|use [^|;\\n]{0,256}?/user:\\S{1,128}+) (?![/*])", FORM_OPERAND },
    { "connect conn", " (?=[^\\s@]{1,256}+@[A-Za-z]\\w{0,64}+(?![.\\w]))[A-Za-z][\\w$#]{0,128}+/",
      FORM_OPERAND },
    { "secret", "--from-literal", FORM_SETTING },
    { "secret", "--body", FORM_ANY },
    { "db2", "(?i)[^|;\\n]{0,256}? user" OPERAND " using ", FORM_OPERAND },
    { "sqlplus sqlldr expdp impdp rman dgmgrl exp imp sql CONNECT",
      OPTIONS " (?:target |userid=)?[\"']?[A-Za-z][\\w$#]{0,128}+/", FORM_OPERAND },
};

/* For a name's first two bytes, a bit for each row of `programs` that may have it. */
static uint32_t rows_by_start[BYTE_PAIR_BUCKETS];

__attribute__((constructor)) static void index_programs(void)
{
    for (size_t i = 0; i < G_N_ELEMENTS(programs); i++)
        for (const char *at = programs[i].names; *at; at++)
            if (at == programs[i].names || at[-1] == ' ')
                rows_by_start[byte_pair_bucket(at)] |= 1U << i;
}

/* A bit for each row of `programs` that has this word. */
static uint32_t programs_named(const struct scan *scan, size_t start, size_t end)
{
    G_STATIC_ASSERT(G_N_ELEMENTS(programs) <= 32);
    if (end - start < 2)
        return 0;
    if (!is_blank(scan_at(scan, end)) && !is_quote(scan_at(scan, end)))
        return 0;
    if (end - start > 4 && scan_has(scan, end - 4, ".exe"))
        end -= 4;
    uint32_t rows = 0;
    for (uint32_t left = rows_by_start[byte_pair_bucket(scan->text + start)]; left;
         left &= left - 1)
        if (text_is_one_of(scan_slice(scan, start, end), programs[__builtin_ctz(left)].names))
            rows |= 1U << __builtin_ctz(left);
    return rows;
}

static void add_password(struct scan *scan, size_t start, size_t end)
{
    const struct secret_name password = { .secrecy = SECRET_PASSWORD };
    if (value_is_secret(password, scan_slice(scan, start, end)))
        scan_add(scan, start, end, RANGE_SECRET);
}

/* With an empty password, as in KEY:, the user's name is the secret. */
static void add_after_name(struct scan *scan, struct range login, const char *marks)
{
    size_t mark = login.start;
    while (mark < login.end && !char_in(scan->text[mark], marks))
        mark++;
    if (mark + 1 < login.end && is_quote(scan->text[mark + 1]))
        login = scan_value(scan, mark + 1, VALUE_WORD);
    else if (mark + 1 == login.end)
        login.end = mark;
    else
        login.start = MIN(mark + 1, login.end);
    add_password(scan, login.start, login.end);
}

static bool is_port_mapping(struct bytes value)
{
    return text_find(value, ":") && text_has_only(value, G_CSET_DIGITS ":.");
}

/* Where the argument of one of the program's flags starts, if this word is such a flag. Else 0. */
static size_t argument_start(struct scan *scan, const struct program *program, size_t start,
                             size_t end)
{
    static const char gap[] =
        "=|[\"']?,?[ \\t]{0,16}+(?:\\\\\\r?\\n[ \\t]{0,64}+)?(?<=[ \\t\\n,])(?!-)";
    const struct bytes word = scan_slice(scan, start, end);
    struct range match;
    /* In curl -sSu, the last of several flags takes the argument. */
    const bool ends_cluster = program->form == FORM_LOGIN && word.size > 2 && word.at[1] != '-' &&
                              word.at[word.size - 1] == 'u' && is_blank(scan_at(scan, end));
    if (ends_cluster || text_is_one_of(word, program->flags)) {
        const char next = scan_at(scan, end);
        if (program->form != FORM_ATTACHED && scan_match(scan, gap, end, &match))
            return match.end;
        return is_blank(next) || (is_quote(next) && next == scan_at(scan, start - 1)) ? 0 : end;
    }
    const bool is_find_predicate =
        text_is_one_of(word, "-print -print0 -printf -perm -path -prune");
    return word.size > 2 && !is_find_predicate &&
                   text_is_one_of((struct bytes){ word.at, 2 }, program->flags)
               ? start + 2
               : 0;
}

static void read_flag(struct scan *scan, const struct program *program, size_t start, size_t end)
{
    const size_t at = argument_start(scan, program, start, end);
    if (at == 0)
        return;
    /* In ["-ptwo words"], the quote comes before the flag. */
    const bool is_in_quotes = at == start + 2 && is_quote(scan_at(scan, start - 1));
    const struct range value = scan_value(scan, at, is_in_quotes ? VALUE_LINE : VALUE_WORD);
    const struct bytes text = scan_slice(scan, value.start, value.end);
    if (program->form == FORM_LOGIN)
        add_after_name(scan, value, ":%,");
    else if (program->form == FORM_SETTING)
        add_after_name(scan, value, "=");
    else if (program->form == FORM_COOKIE ? text_find(text, "=") != NULL : !is_port_mapping(text))
        add_password(scan, value.start, value.end);
}

static void read_operand(struct scan *scan, const struct program *program, size_t name_end)
{
    struct range match;
    if (!scan_match(scan, program->flags, name_end, &match))
        return;
    struct range value = scan_value(scan, match.end, VALUE_WORD);
    const bool is_oracle = scan->text[match.end - 1] == '/';
    const char *service = is_oracle && value.start == match.end
                              ? memrchr(scan->text + value.start, '@', value.end - value.start)
                              : NULL;
    add_password(scan, value.start, service ? (size_t)(service - scan->text) : value.end);
}

static bool ends_command(const struct scan *scan, size_t at)
{
    const char c = scan->text[at];
    if (c == '\n')
        return !char_in(scan_at(scan, at - 1), "\\,[") && !scan_has(scan, at - 2, "\\\r");
    return char_in(c, "|;&") && is_blank(scan_at(scan, at + 1));
}

struct command {
    uint32_t rows; /* a bit for each row of `programs` that it has named */
    char quote;    /* one that was opened after the program's name */
};

static void read_punctuation(const struct scan *scan, struct command *command, size_t at)
{
    const char c = scan->text[at];
    if (command->quote)
        command->quote = c == command->quote ? '\0' : command->quote;
    else if (is_quote(c))
        command->quote = c;
    else if (ends_command(scan, at))
        command->rows = 0;
}

static void read_word(struct scan *scan, struct command *command, size_t start, size_t end)
{
    const bool is_flag = scan->text[start] == '-';
    const uint32_t named = is_flag ? 0 : programs_named(scan, start, end);
    for (uint32_t left = is_flag ? command->rows : named; left; left &= left - 1) {
        const struct program *program = &programs[__builtin_ctz(left)];
        if (is_flag && program->form != FORM_OPERAND)
            read_flag(scan, program, start, end);
        else if (!is_flag && program->form == FORM_OPERAND)
            read_operand(scan, program, end);
    }
    /* In sshpass -p SECRET ssh -p PORT, the second flag is another program's. */
    if (command->rows && scan_at(scan, start - 3) != '-' &&
        text_is_one_of(scan_slice(scan, start, end), "ssh scp sftp rsync"))
        *command = (struct command){ 0 };
    command->rows |= named;
}

void find_command_passwords(struct scan *scan)
{
    struct command command = { 0 };
    for (size_t at = 0; at < scan->size && scan->budget > 0;) {
        const size_t end = scan_name_end(scan, at);
        if (end > at)
            read_word(scan, &command, at, end);
        else if (command.rows)
            read_punctuation(scan, &command, at);
        at = end > at ? end : scan_skip_colour_code(scan, at) + 1;
    }
}
