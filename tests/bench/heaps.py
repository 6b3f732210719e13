"""Every command that reads or writes a log, asked so that it has the most to keep in mind."""

import json
import shlex
import shutil
from collections.abc import Iterator

from databases import Aalog
from drain import drain
from history import History
from measure import FINDING, FINE, Watched, watch

# In this order: the last ones remove records. A word in capitals is filled in.
COMMANDS = [
    "status",
    "query --json",
    "query",
    "query --count-by principal",
    "query --count-by resource --json",
    "query --count-by id,hour --limit 10",
    "query --verify --count-by kind",
    "behalf PRINCIPAL",
    "behalf '*' --actor 'agent-*' --json",
    "task TASK",
    "tasks",
    "resource 'https://*' --json",
    "resource RESOURCE --then",
    "coverage",
    "coverage --json",
    "digest --find PRINCIPAL",
    "audit",
    "review",
    "simulate TEMPLATE",
    "template draft everything",
    "sql 'SELECT resource, count(*) FROM events GROUP BY 1 ORDER BY 2 DESC' --csv",
    "sql 'SELECT DISTINCT id FROM events ORDER BY 1'",
    "sql 'SELECT principal, sum(records) FROM actions GROUP BY 1' --csv",
    "sql 'SELECT * FROM tasks ORDER BY principal' --csv",
    "export",
    "export --format ocsf",
    "forward --once --to SINK",
    "verify",
    "prove 1",
    "bundle --template workflow-00",
    "verify-proof BUNDLE --verifier-key KEY",
    "reindex",
    "backup COPY",
    "erase --subject PRINCIPAL --why benchmark --yes",
    "erase --template workflow-01 --why benchmark --yes",
    "prune --before now --force",
]


def blanks(log: Aalog, history: History) -> dict[str, str]:
    action = json.loads(log.run("query", "--kind", "action", "--limit", "1", "--json").output)
    return {"PRINCIPAL": action["principal"], "TASK": action["task"], "RESOURCE": action["resource"],
            "TEMPLATE": str(history.templates[0]), "KEY": log.run("key").output.strip(),
            "BUNDLE": str(log.folder.with_suffix(".bundle")), "COPY": str(log.folder.with_suffix(".copy"))}


def watch_command(log: Aalog, text: str, filling: dict[str, str]) -> Watched:
    command = log.command(*(filling.get(word, word) for word in shlex.split(text)))
    if text.startswith("bundle"):
        return watch(command, output=log.folder.with_suffix(".bundle"))
    return watch(command, FINDING if text.startswith(("audit", "review", "simulate")) else FINE)


def heaps(log: Aalog, history: History) -> Iterator[tuple[str, Watched]]:
    """Loads the history afresh, and leaves neither its file nor the log."""
    log.empty()
    yield "ingest", watch(log.loading(history.file))
    history.file.unlink()
    log.check_holds(history)
    log.run("template", "add", *history.templates)
    with drain() as sink:
        filling = {**blanks(log, history), "SINK": sink}
        for text in COMMANDS:
            yield text, watch_command(log, text, filling)
    shutil.rmtree(filling["COPY"])
    log.folder.with_suffix(".bundle").unlink()
    log.empty()
