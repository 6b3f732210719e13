"""A stand-in for an MCP server whose tools can change.

For each request it reads the JSON file that $TOOLS_FILE names: `name` is what it calls itself, and `pages` has the text
of each page's result, without its braces. A call is answered as its `_meta` says: with the members of `answer`, after
the messages of `first`. It appends each line that it gets to the file that its first argument names.
"""

import json
import os
import sys
from pathlib import Path


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def answer(request, state):
    method, params, number = request["method"], request.get("params", {}), request["id"]
    script = params.get("_meta", {})
    for message in script.get("first", []):
        send(**message)
    if method == "initialize":
        send(id=number, result={"serverInfo": {"name": state["name"]}, "capabilities": {"tools": {}}})
    elif method == "subscriptions/listen":
        send(method="notifications/subscriptions/acknowledged",
             params={"notifications": params["notifications"],
                     "_meta": {"io.modelcontextprotocol/subscriptionId": number}})
    elif method == "tools/list" and not state["pages"]:
        send(id=number, error={"code": -32601, "message": "no such method"})
    elif method == "tools/list":
        page = int(params.get("cursor", 0))
        more = f', "nextCursor": "{page + 1}"' if page + 1 < len(state["pages"]) else ""
        print('{"jsonrpc": "2.0", "id": %s, "result": {%s%s}}' % (json.dumps(number), state["pages"][page], more),
              flush=True)
    elif not script.get("silent"):
        send(id=number, **script.get("answer", {"result": {"content": []}}))


with open(sys.argv[1], "ab", buffering=0) as received:
    for line in sys.stdin.buffer:
        received.write(line)
        if "id" in (parsed := json.loads(line)):
            answer(parsed, json.loads(Path(os.environ["TOOLS_FILE"]).read_text()))
