/* git. Its own files under .git are no targets, and neither is a remote that has a name. */
#include "event/shell/programs/addresses.h"

/* Settings that cannot make git start a program. A name that ends in a dot is a whole section. */
#define PLAIN_SETTINGS                                                                            \
    "user. color. advice. author. committer. log. status. column. init.defaultbranch gc.auto "    \
    "core.quotepath core.autocrlf core.filemode core.ignorecase core.longpaths commit.gpgsign "   \
    "tag.gpgsign pull.rebase pull.ff push.default push.autosetupremote fetch.prune diff.renames " \
    "diff.noprefix merge.conflictstyle"

static bool is_plain_setting(const char *key, size_t size, struct shell_word value)
{
    g_autofree char *name = g_ascii_strdown(key, (gssize)size);
    const struct bytes section = { (const uint8_t *)name, MIN(strcspn(name, ".") + 1, size) };
    if (text_is_one_of(text_of(name), "core.pager core.editor sequence.editor"))
        return word_is(value, "cat") || word_is(value, "true") || word_is(value, "");
    return text_is_one_of(text_of(name), PLAIN_SETTINGS) || text_is_one_of(section, PLAIN_SETTINGS);
}

/* Any other setting may be an alias, a hook or a helper. */
static void take_setting(struct invocation *in, struct shell_word word)
{
    const size_t size = strcspn(word.text, "=");
    const struct shell_word value = word_from(word, word.text + size + (word.text[size] == '='));
    if (!is_plain_setting(word.text, size, value)) {
        add_risk(in, RISK_EXEC);
        set_fault(in, SHELL_UNSUPPORTED);
    }
}

static void read_config(struct invocation *in)
{
    const size_t count = in->operands->len;
    const struct bytes verb = text_of(count > 0 ? operand_at(in, 0)->word.text : NULL);
    const size_t at = text_is(verb, "set");
    if (option_used(in, "--get") || text_is_one_of(verb, "get list"))
        return;
    if (text_is(verb, "edit") || (count > at && operand_at(in, at)->word.is_unknown))
        add_risk(in, RISK_EXEC);
    if (count < at + 2)
        return;
    const char *key = operand_at(in, at)->word.text;
    const struct option_use *file = option_used(in, "--file");
    if (operand_at(in, at)->is_doubtful ||
        !is_plain_setting(key, strlen(key), operand_at(in, at + 1)->word))
        add_risk(in, RISK_EXEC);
    if (file)
        take_as(in, "update", file->value);
    if (option_used(in, "--global"))
        add_risk(in, RISK_GLOBAL);
}

/* A pathspec that starts with a colon has magic, of which only exclusion is understood. */
static void take_pathspec(struct invocation *in, const char *role, struct shell_word word)
{
    const struct bytes text = text_of(word.text);
    if (!text_starts(text, ":!") && !text_starts(text, ":^") && !text_starts(text, ":(exclude"))
        take_as(in, word.text[0] == ':' ? "unknown" : role, word);
}

static void take_read_path(struct invocation *in, struct shell_word word)
{
    take_pathspec(in, "tree", word);
}

static void take_restored_path(struct invocation *in, struct shell_word word)
{
    take_pathspec(in, "update", word);
}

/* By the rules of git-check-ref-format, no ref and no range of refs looks like this. */
static bool can_only_be_path(const char *text)
{
    const bool is_range = g_str_has_prefix(text, "..") && text[2] && text[2] != '/';
    return !strstr(text, "@{") && !strstr(text, "^{") &&
           ((text[0] == '.' && !is_range) || text[0] == '/' || strstr(text, "/.") ||
            strchr(text, '*') || g_str_has_suffix(text, "/") || g_str_has_suffix(text, ".lock"));
}

/* A revision, REVISION:PATH, or a path. */
static void take_revision_or(struct invocation *in, const char *role, struct shell_word word)
{
    const char *after_braces = strrchr(word.text, '}');
    const char *colon = strchr(after_braces ? after_braces : word.text, ':');
    if (word.is_unknown || word.text[0] == ':') {
        const bool is_staged = !word.is_unknown && !strchr("/!^(0123", word.text[1]);
        take_pathspec(in, "read", word_from(word, word.text + is_staged));
    } else if (colon) {
        take_as(in, "entry", word_from(word, colon + 1));
    } else {
        take_as(in, can_only_be_path(word.text) ? role : "mention", word);
    }
}

/* A ref could end like a.pem too, but those that do are mostly versions or ranges. */
static bool has_extension(const char *text)
{
    return !strstr(text, "..") && !strchr(text, ':') &&
           g_regex_match_simple("[^0-9]\\.[A-Za-z][A-Za-z0-9]*$|\\.(?!x$)[a-z]{1,4}$", text,
                                G_REGEX_RAW, 0);
}

static void take_shown(struct invocation *in, struct shell_word word)
{
    if (!word.is_unknown && has_extension(word.text))
        take_as(in, "tree", word);
    else
        take_revision_or(in, "tree", word);
}

static void take_checked_out(struct invocation *in, struct shell_word word)
{
    take_revision_or(in, "update", word);
}

/* The RANGE:FILE of `git log -L`. */
static void take_traced(struct invocation *in, struct shell_word word)
{
    const char *colon = strrchr(word.text, ':');
    take_as(in, colon ? "read" : "unknown", colon ? word_from(word, colon + 1) : word);
}

static void take_repository(struct invocation *in, struct shell_word word, enum effect effect)
{
    if (strstr(word.text, "::"))
        set_fault(in, SHELL_UNSUPPORTED); /* a remote helper; ext:: runs the rest as a command */
    else if (is_remote_path(word))
        take_remote_path(in, word, effect);
    else if (word.is_unknown || can_only_be_path(word.text))
        take_as(in, effect == EFFECT_READ ? "tree" : "write", word);
    else
        add_mention(in, word);
}

static void take_fetched(struct invocation *in, struct shell_word word)
{
    take_repository(in, word, EFFECT_READ);
}

static void take_pushed(struct invocation *in, struct shell_word word)
{
    take_repository(in, word, EFFECT_WRITE);
}

/* A remote's new address is on record, although nothing goes there yet. */
static void take_remote(struct invocation *in, struct shell_word word)
{
    if (is_remote_path(word))
        take_repository(in, word, EFFECT_CONNECT);
    else
        take_as(in, word.is_unknown ? "unknown" : "mention", word);
}

static void take_refspec(struct invocation *in, struct shell_word word)
{
    if (word.text[0] == '+')
        add_risk(in, RISK_FORCE);
    const char *source = word.text + (word.text[0] == '+');
    if (source[0] == ':' && (source[1] || word.is_unknown))
        add_risk(in, RISK_DELETE);
}

static void read_clone(struct invocation *in)
{
    take_operands(in);
    if (in->operands->len != 1 || operand_at(in, 0)->is_doubtful)
        return;
    struct shell_word word = operand_at(in, 0)->word;
    const char *colon = strrchr(word.text, ':');
    g_autofree char *name = g_path_get_basename(colon ? colon + 1 : word.text);
    const size_t size = strlen(name) - (g_str_has_suffix(name, ".git") ? strlen(".git") : 0);
    word.is_unknown |= strpbrk(name, "@?#") != NULL;
    take_as(in, "create", word_from(word, arena_copy(in->arena, name, size)));
}

/* A path outside the repository makes it compare two files, which need not be tracked. */
static void read_diff(struct invocation *in)
{
    for (size_t i = 0; in->operands->len == 2 && i < 2; i++)
        if (operand_at(in, i)->word.text[0] == '/' || strstr(operand_at(in, i)->word.text, "../"))
            in->last_role = role_find(text_of("tree"));
    take_operands(in);
}

static void read_restore(struct invocation *in)
{
    if (option_used(in, "--staged") && !option_used(in, "--worktree"))
        in->last_role = role_find(text_of("mention"));
    take_operands(in);
}

/* Its last operand is always a file. */
static void read_blame(struct invocation *in)
{
    if (in->operands->len > 0)
        take_operand_as(in, "read", in->operands->len - 1);
}

static void read_foreach(struct invocation *in)
{
    in->child.is_folder_unknown = true;
    start_joined_command(in);
}

const struct role git_roles[] = {
    { "setting", .take = take_setting },
    { "path", .take = take_read_path },
    { "restored", .take = take_restored_path },
    { "shown", .take = take_shown },
    { "checked-out", .take = take_checked_out },
    { "traced", .take = take_traced },
    { "fetched", .take = take_fetched },
    { "pushed", .take = take_pushed },
    { "remote", .take = take_remote },
    { "refspec", .take = take_refspec },
    { 0 },
};

#define USUAL "-qv,--quiet,--verbose,--progress,--dry-run "
#define PATHSPEC_FILE "--pathspec-from-file=list "
#define NO_VERIFY "--no-verify!no-verify "
#define SEQUENCE "--continue,--abort,--skip,--quit -sX,--strategy,--strategy-option= "
#define MESSAGE "-m,--message= -F,--file=read "
#define DIFF                                                                                       \
    "-0123456789abpRrsuwz,--oneline,--graph,--all,--patch,--cached,--staged,--name-only,--check "  \
    "--name-status,--numstat,--shortstat,--summary,--follow,--reverse,--quiet,--exit-code,--text " \
    "-BCMU,--stat,--color,--decorate,--pretty,--format,--unified,--word-diff,--relative? "         \
    "-GnS,--grep,--author,--committer,--since,--until,--after,--before,--max-count,--date= "       \
    "--diff-filter,--skip= -L=traced -O=read --output=write --no-index>tree "                      \
    "--ext-diff!exec+opaque "
#define TRANSFER                       \
    USUAL "-46,--all,--tags,--atomic " \
          "--upload-pack,--receive-pack,--exec=helper!exec "
#define NAMES_NO_FILE .operands = "text*", .traits = HARMLESS
#define ONLY_SHOWS .operands = "text*", .traits = HARMLESS | ONLY_READS
#define MAY_LIST .operands = "text*", .traits = HARMLESS | LISTS

static const struct program stash_commands[] = {
    { "push",
      USUAL PATHSPEC_FILE "-akpSu,--all,--keep-index,--include-untracked,--staged "
                          "-m,--message=",
      .operands = "restored*" },
    { "show list", DIFF, ONLY_SHOWS },
    { "save pop apply branch drop clear", NAMES_NO_FILE },
    { 0 },
};

static const struct program remote_commands[] = {
    { "add set-url", "-f,--push,--add,--delete,--tags -mt=", .operands = "text remote text" },
    { "show get-url", ONLY_SHOWS },
    { "remove,rm rename prune update set-head", NAMES_NO_FILE },
    { 0 },
};

static const struct program worktree_commands[] = {
    { "add", USUAL "-df,--detach,--force,--track -bB=", .operands = "create text" },
    { "remove", "-f,--force!force", .operands = "delete" },
    { "list", ONLY_SHOWS },
    { "prune", NAMES_NO_FILE },
    { 0 },
};

static const struct program submodule_commands[] = {
    { "foreach", "-q,--recursive", "command", .read = read_foreach },
    { "add", USUAL "-f,--force -b,--branch,--name,--depth=", .operands = "fetched create" },
    { "status init update sync", NAMES_NO_FILE },
    { 0 },
};

static const struct program bisect_commands[] = {
    { "run", .operands = "command" },
    { "start good bad new old skip reset log", NAMES_NO_FILE },
    { 0 },
};

static const struct program reflog_commands[] = {
    { "expire delete", NAMES_NO_FILE },
    { 0 },
};

static const struct program git_commands[] = {
    { "status rev-parse describe merge-base ls-files ls-tree check-ignore show-ref for-each-ref "
      "name-rev count-objects cherry version fsck",
      ONLY_SHOWS },
    { "symbolic-ref gc cherry-pick revert", NAMES_NO_FILE },
    { "diff", DIFF, "shown* -- path", HARMLESS | ONLY_READS, .read = read_diff },
    { "log show shortlog whatchanged rev-list diff-tree diff-index range-diff", DIFF,
      "shown* -- path", .traits = HARMLESS | ONLY_READS },
    { "reflog", DIFF, ONLY_SHOWS, .subcommands = reflog_commands },
    { "blame annotate",
      "-eflnpstw,--porcelain,--line-porcelain -CM? -L,--date,--since,--ignore-rev= "
      "-S,--contents,--ignore-revs-file=read",
      .traits = ONLY_READS, .read = read_blame },
    { "cat-file", "-epst", "shown*", .traits = HARMLESS | ONLY_READS },
    { "grep",
      "-0123456789acEFhHiIlLnoPqrvwW,--cached,--line-number,--ignore-case "
      "--name-only,--and,--or,--not,--count,--heading,--break --color? -ABCm,--max-depth= "
      "--no-index,--untracked>tree -e=+given -f=read+given -O,--open-files-in-pager?helper!exec",
      "text shown* -- path", .traits = HERE | ONLY_READS },
    { "add,stage",
      USUAL PATHSPEC_FILE "-AeinNpu,--all,--update,--patch,--intent-to-add "
                          "--renormalize -f,--force!force --chmod=",
      .operands = "path*" },
    { "commit",
      USUAL PATHSPEC_FILE MESSAGE
      "-aeiops,--all,--amend,--allow-empty,--signoff,--edit "
      "--allow-empty-message,--only,--reset-author -n,--no-verify!no-verify -Su,--gpg-sign? "
      "-cC,--author,--date,--fixup,--squash,--trailer,--cleanup,--reuse-message= "
      "-t,--template=read",
      .operands = "shown* -- path" },
    { "rm", USUAL PATHSPEC_FILE "-nr,--ignore-unmatch -f,--force!force --cached>entry",
      .operands = "delete*" },
    { "mv", USUAL "-fkn,--force", .read = read_mv },
    { "restore", USUAL PATHSPEC_FILE "-p,--ours,--theirs -S,--staged -W,--worktree -s,--source=",
      "restored*", .read = read_restore },
    { "checkout",
      USUAL PATHSPEC_FILE "-mp,--detach,--ours,--theirs,--merge -t,--track? "
                          "-bB,--orphan= -f,--force!force",
      .operands = "checked-out* -- restored" },
    { "switch", "-cC,--create,--force-create= -f,--force,--discard-changes!force", NAMES_NO_FILE },
    { "reset", "-q --hard!hard", NAMES_NO_FILE },
    { "clean", USUAL "-dinxX -e,--exclude= -f,--force!force+opaque", .operands = "mention*" },
    { "branch",
      "-d,--delete!delete -D!delete!force -fCM,--force!force -u,--format,--sort=", MAY_LIST },
    { "tag", MESSAGE "-als -n? -u,--format,--sort= -d,--delete!delete -f,--force!force", MAY_LIST },
    { "merge", NO_VERIFY MESSAGE SEQUENCE, NAMES_NO_FILE },

    { "rebase", NO_VERIFY SEQUENCE "-fimq --onto= -x,--exec=script!exec", NAMES_NO_FILE },
    { "stash", USUAL "-aku,--all,--keep-index,--include-untracked -m,--message=",
      "unknown* -- restored", .subcommands = stash_commands },
    { "apply am",
      USUAL NO_VERIFY "-3R,--3way,--check,--stat,--cached,--index,--reverse,--reject "
                      "-p,--whitespace,--exclude,--include=",
      "read*", .traits = OPAQUE },
    { "init", USUAL "--bare -b,--initial-branch= --template=unknown!exec", .operands = "create" },
    { "clone",
      TRANSFER "-ln,--bare,--mirror,--recursive,--single-branch,--sparse "
               "--shallow-submodules --recurse-submodules? "
               "-bjo,--branch,--depth,--filter,--origin,--jobs= -u=helper!exec "
               "-c,--config=setting --template=unknown!exec",
      "fetched create", ONLY_READS, .read = read_clone },
    { "fetch ls-remote",
      TRANSFER "-fhptu,--force,--prune,--unshallow,--heads,--refs,--exit-code "
               "-j,--depth,--deepen,--filter= --recurse-submodules?",
      .operands = "fetched text*" },
    { "pull",
      TRANSFER NO_VERIFY SEQUENCE
      "-fp,--ff,--ff-only,--autostash,--prune,--squash "
      "--allow-unrelated-histories -r,--rebase,--recurse-submodules? --depth=",
      .operands = "fetched text*" },
    { "push",
      TRANSFER NO_VERIFY
      "!upload -nu,--set-upstream,--follow-tags,--porcelain "
      "--force-if-includes -f,--force!force --force-with-lease?!force --mirror!force!delete "
      "-d,--delete,--prune!delete -o,--push-option,--recurse-submodules= --repo=pushed",
      .operands = "pushed refspec*" },
    { "config",
      "!exec !global --global,--system --local,--add,--bool,--int,--replace-all "
      "--show-origin,--show-scope -l,--list,--get,--get-all,--get-regexp,--unset,--unset-all "
      "-f,--file=read --type,--default= -e,--edit,--rename-section!exec",
      .traits = LISTS, .read = read_config },
    { "remote", "-v,--verbose", .traits = LISTS, .subcommands = remote_commands },
    { "worktree", .subcommands = worktree_commands },
    { "submodule", "-q,--quiet", .subcommands = submodule_commands },
    { "bisect", .subcommands = bisect_commands },
    { "archive bundle format-patch update-ref notes lfs sparse-checkout", .traits = OPAQUE },
    { "filter-branch difftool mergetool", .operands = "unreadable*", .traits = OPAQUE },
    { "send-email send-pack", .traits = OPAQUE | UPLOADS },
    { 0 },
};

const struct program git_programs[] = {
    { "git",
      "-hpPv,--paginate,--bare,--literal-pathspecs,--version,--help -C=folder --namespace= "
      "--git-dir=entry+opaque --work-tree=folder !exec -c=setting --config-env=unreadable!exec "
      "--exec-path?unreadable!exec",
      .traits = OWN_OPTIONS | IN_FOLDER | LISTS | REPEATS, .subcommands = git_commands },
    { 0 },
};
