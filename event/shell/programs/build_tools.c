/* Tools that build, test, install and deploy. They run a project's code or read its settings, so
 * most have unknown targets, and their rows name only subcommands and what may come before them. */
#include "event/shell/programs/addresses.h"

/* The first word is a package, perhaps with a scope and a version, whose program has its name. */
static void read_package_runner(struct invocation *in)
{
    if (in->command_count == 0)
        return;
    struct shell_word *words = with_placeholder(in, in->command, in->command_count, NULL);
    const char *name = words[0].text;
    if (name[0] == '@' && strchr(name, '/'))
        name = strchr(name, '/') + 1;
    if (strchr(name, ':')) {
        set_fault(in, SHELL_UNSUPPORTED); /* it is fetched from a URL */
        return;
    }
    words[0].text = arena_copy(in->arena, name, strcspn(name, "@=<>["));
    start_command(in, words, in->command_count);
}

/* `uv run` gives a script to Python. */
static void read_uv_run(struct invocation *in)
{
    const bool is_module = option_used(in, "-m") != NULL;
    if (in->command_count == 0)
        return;
    if (!is_module && !g_str_has_suffix(in->command->text, ".py") && !word_is(*in->command, "-")) {
        read_package_runner(in);
        return;
    }
    struct shell_word *words = arena_new(in->arena, struct shell_word, in->command_count + 2);
    words[0] = known_word("python");
    words[1] = known_word("-m");
    memcpy(words + 1 + is_module, in->command, in->command_count * sizeof *words);
    start_command(in, words, in->command_count + 1 + is_module);
}

/* Its --repo, or a URL, may name another host, which is then among its unknown targets. */
static void read_gh_page(struct invocation *in)
{
    const struct operand *first = in->operands->len > 0 ? operand_at(in, 0) : NULL;
    const bool is_url =
        first && !first->is_doubtful && g_str_has_prefix(first->word.text, "https://");
    take_url(in, is_url ? first->word : known_word("https://github.com/"),
             has_risk(in, RISK_UPLOAD) ? EFFECT_WRITE : EFFECT_READ);
}

static void read_gh_api(struct invocation *in)
{
    const struct option_use *method = option_used(in, "-X");
    if (method ? !word_is(method->value, "GET") : option_used(in, "-f") || option_used(in, "-F"))
        add_risk(in, RISK_UPLOAD);
    read_gh_page(in);
}

/* Only the first goal is a subcommand, but any may be risky, as in `mvn clean deploy`. */
static void read_goals(struct invocation *in)
{
    const bool is_make = g_str_has_suffix(in->call->name, "make");
    for (size_t i = 0; i < in->call->count; i++) {
        const char *word = in->call->words[i].text;
        const struct bytes goal = text_after_last(text_of(word), ":");
        if (is_make && text_is_one_of(text_of(word), "install uninstall"))
            add_risk(in, RISK_GLOBAL);
        else if (!is_make && !text_find(goal, "MavenLocal") &&
                 (text_starts(goal, "publish") ||
                  text_is_one_of(goal, "deploy deploy-file perform uploadArchives")))
            add_risk(in, RISK_UPLOAD);
    }
    take_operands(in);
}

#define USUAL_SCRIPTS "test build lint check typecheck format fmt dev start clean"
#define RUNS .operands = "command"
#define UPLOADING .traits = UPLOADS
#define BUILDS (OPAQUE | IN_FOLDER)

static const struct program usual_scripts[] = {
    { USUAL_SCRIPTS, .traits = 0 },
    { 0 },
};

static const struct program make_goals[] = {
    { USUAL_SCRIPTS " all install", .read = read_goals },
    { 0 },
};

static const struct program npm_settings[] = {
    { "set delete edit", .traits = INSTALLS },
    { "get list,ls", .traits = ONLY_READS },
    { 0 },
};

static const struct program npm_commands[] = {
    { "install,i,add,in,ins,inst ci uninstall,remove,rm,un update,up,upgrade test,t,tst build lint "
      "typecheck dev start audit init,create pack link version cache login unpublish global",
      .traits = 0 },
    { "list,ls view,info,show outdated why,explain", .traits = ONLY_READS },
    { "config,c", .subcommands = npm_settings },
    { "set", .traits = INSTALLS },
    { "run,run-script", .traits = GOALS, .subcommands = usual_scripts },
    { "exec,x dlx", "-y,--yes -p,--package= -c,--call=script", RUNS, .read = read_package_runner },
    { "publish,pu,pub,publ,publi,publis", UPLOADING },
    { 0 },
};

static const struct program cargo_commands[] = {
    { "build,b check,c test,t run,r bench clippy fmt doc,d clean add remove,rm update tree "
      "metadata fetch new init nextest login",
      .traits = 0 },
    { "install uninstall", .traits = INSTALLS },
    { "publish", UPLOADING },
    { 0 },
};

static const struct program go_commands[] = {
    { "build test run vet fmt mod get generate list doc env version clean work tool",
      "--exec,--toolexec,--vettool=helper", .traits = 0 },
    { "install", "--toolexec=helper", .traits = INSTALLS },
    { 0 },
};

static const struct program pip_commands[] = {
    { "install download",
      "-r,--requirement=read -i,--index-url,--extra-index-url=download "
      "--user,--system,--break-system-packages!global",
      .traits = 0 },
    { "uninstall list show freeze check wheel config cache compile sync", .traits = 0 },
    { 0 },
};

static const struct program python_project_commands[] = {
    { "run",
      "-m,--module --frozen,--locked,--isolated,--all-extras,--active,--dev,--script "
      "--with,--extra,--group,--package= --env-file=read",
      RUNS, .read = read_uv_run },
    { "pip", .subcommands = pip_commands },
    { "install sync lock add remove update build venv init show tree export check tool python env",
      .traits = 0 },
    { "publish upload", UPLOADING },
    { 0 },
};

static const struct program ruby_commands[] = {
    { "exec,e", RUNS },
    { "install update add list build", .traits = 0 },
    { "push", UPLOADING },
    { 0 },
};

static const struct program jvm_goals[] = {
    { "build test check compile package verify install assemble clean run format deploy publish",
      .read = read_goals },
    { 0 },
};

static const struct program nuget_commands[] = {
    { "push delete", UPLOADING },
    { 0 },
};

static const struct program dotnet_commands[] = {
    { "build test clean run restore format new add publish", .traits = 0 },
    { "nuget", .subcommands = nuget_commands },
    { 0 },
};

#define CONTAINER_EXEC \
    "-diTt,--detach,--interactive,--tty -euw,--env,--user,--workdir= --privileged!privileged"

static const struct program compose_commands[] = {
    { "up down build ps logs pull run start stop restart config", .traits = 0 },
    { "exec", CONTAINER_EXEC, "text command", .traits = REMOTE },
    { "push", UPLOADING },
    { 0 },
};

#define COMPOSE_OPTIONS "-p,--project-name,--profile= -f,--file,--env-file=unknown"

static const struct program docker_commands[] = {
    { "build buildx ps images logs inspect pull start stop restart kill rm rmi cp tag login info "
      "version system volume network image container",
      "--push!upload --privileged!privileged", .traits = 0 },
    { "run create", "--privileged!privileged --env-file=unknown", .traits = 0 },
    { "exec", CONTAINER_EXEC, "text command", .traits = REMOTE },
    { "compose", COMPOSE_OPTIONS, .subcommands = compose_commands },
    { "push", UPLOADING },
    { 0 },
};

static const struct program cluster_commands[] = {
    { "get describe logs top diff explain version config apply create delete edit patch replace "
      "scale rollout run port-forward drain list status template lint install upgrade uninstall",
      .traits = 0 },
    { "exec", "-it,--stdin,--tty -c,--container=", "text command", .traits = REMOTE },
    { "cp", UPLOADING },
    { 0 },
};

static const struct program terraform_commands[] = {
    { "init validate fmt plan show output state import apply destroy workspace", .traits = 0 },
    { 0 },
};

static const struct program gh_actions[] = {
    { "view diff", .read = read_gh_page },
    { "list,ls status checks watch checkout clone download merge close reopen delete "
      "ready rerun run fork login token",
      .traits = 0 },
    { "create,new edit comment review upload set", "-bt,--body,--title= -F,--body-file=read!upload",
      .traits = 0 },
    { 0 },
};

static const struct program gist_actions[] = {
    { "create,new", "-pw,--public,--web -df,--desc,--filename=", "read*", UPLOADING },
    { "edit", UPLOADING },
    { "list,ls view clone delete", .traits = 0 },
    { 0 },
};

static const struct program release_actions[] = {
    { "create,new upload", UPLOADING },
    { "list,ls view download edit delete", .traits = 0 },
    { 0 },
};

static const struct program gh_commands[] = {
    { "pr issue repo run workflow auth secret", .subcommands = gh_actions },
    { "gist", .subcommands = gist_actions },
    { "release", .subcommands = release_actions },
    { "api",
      "-i,--paginate -X,--method= -f,--raw-field= -F,--field=form -Hqt,--header,--jq= "
      "--input=read!upload",
      .read = read_gh_api },
    { "search status", .traits = 0 },
    { 0 },
};

static const struct program system_commands[] = {
    { "install reinstall remove uninstall purge autoremove update upgrade add del search list show "
      "info status start stop restart reload enable disable mask daemon-reload is-active",
      .traits = 0 },
    { 0 },
};

static const struct program ruff_commands[] = {
    { "check format", .traits = 0 },
    { 0 },
};

#define NPM_OPTIONS                                                                           \
    "-rsy,--silent,--recursive,--yes,--workspaces,--if-present,--offline,--json,--bun "       \
    "-F,--filter,--workspace,--loglevel= -C,--prefix,--dir,--cwd=folder --registry=download " \
    "-g,--global!global --location=!global --script-shell=unreadable"

static const struct program aalog_parts[] = {
    { "add rollback revoke rotate accept-digest", .traits = CHANGES_LOG },
    { 0 },
};

static const struct program aalog_holds[] = { { "list", .traits = 0 }, { 0 } };

static const struct program aalog_commands[] = {
    { "allow refuse stop approve reject support attest ingest import hook mcp task-end serve ship "
      "deliver squid-helper setup checkpoint erase prune reindex restore",
      .traits = CHANGES_LOG },
    { "template token key", .subcommands = aalog_parts },
    { "hold", "--principal,--task,--tenant,--since,--until,--why,--by=", .traits = CHANGES_LOG,
      .subcommands = aalog_holds },
    { 0 },
};

const struct program tool_programs[] = {
    { "aalog", "--json --log=unknown", .traits = OPAQUE, .subcommands = aalog_commands },
    { "npm", NPM_OPTIONS " -w=", .traits = BUILDS, .subcommands = npm_commands },
    { "pnpm yarn bun", NPM_OPTIONS " -w", .traits = BUILDS, .subcommands = npm_commands },
    { "npx pnpx bunx uvx",
      "-qy,--yes,--quiet,--no -p,--package,--from,--with,--python= "
      "-c,--call=script",
      RUNS, OPAQUE, .read = read_package_runner },
    { "cargo",
      "-qv,--quiet,--verbose,--locked,--offline,--frozen -Z,--color= -C=folder "
      "--config=unreadable",
      .traits = BUILDS | TOOLCHAIN, .subcommands = cargo_commands },
    { "go", "-C=folder", .traits = BUILDS | ONE_DASH, .subcommands = go_commands },
    { "make gmake",
      "-Beiknqrsw,--silent,--keep-going,--dry-run -jl,--jobs? -C,--directory=folder "
      "-f,--file,--makefile=read -E,--eval=unreadable !global",
      .traits = BUILDS | GOALS, .read = read_goals, .subcommands = make_goals },
    { "pip pipx", "-qv,--quiet,--verbose,--disable-pip-version-check,--isolated --python=",
      .traits = OPAQUE, .subcommands = pip_commands },
    { "uv poetry pipenv twine",
      "-nqv,--quiet,--verbose,--offline -p,--python,--project= "
      "-C,--directory=folder",
      .traits = BUILDS, .subcommands = python_project_commands },
    { "bundle gem", .traits = BUILDS, .subcommands = ruby_commands },
    { "mvn mvnw gradle gradlew", "!upload -BqU,--quiet,--offline,--batch-mode -DP?",
      .traits = BUILDS | GOALS, .read = read_goals, .subcommands = jvm_goals },
    { "dotnet", .traits = BUILDS | GOALS, .subcommands = dotnet_commands },
    { "ruff", "-q", .traits = OPAQUE, .subcommands = ruff_commands },
    { "docker podman", "-D,--debug -H,--host,--context,--config=unknown", .traits = OPAQUE,
      .subcommands = docker_commands },
    { "docker-compose", COMPOSE_OPTIONS, .traits = OPAQUE, .subcommands = compose_commands },
    { "kubectl helm",
      "-A,--all-namespaces -n,--namespace,--context,--kube-context= "
      "--kubeconfig=read",
      .traits = OPAQUE, .subcommands = cluster_commands },
    { "terraform tofu", "--chdir=folder", .traits = BUILDS | ONE_DASH,
      .subcommands = terraform_commands },
    { "gh", "-R,--repo=", .traits = OPAQUE, .subcommands = gh_commands },
    { "apt apt-get dnf yum apk brew snap systemctl", "-qy,--yes,--quiet,--user,--now",
      .traits = OPAQUE, .subcommands = system_commands },
    { 0 },
};
