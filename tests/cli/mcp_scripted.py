"""A stand-in for an MCP server that says what each request tells it to.

It answers with the members of `params._meta.answer`, after sending the messages of `params._meta.first`. With
`params._meta.silent` it does not answer. It appends each line that it gets to the file that its argument names.
"""

import json
import sys

with open(sys.argv[1], "ab", buffering=0) as received:
    for line in sys.stdin.buffer:
        received.write(line)
        request = json.loads(line)
        script = request.get("params", {}).get("_meta", {})
        messages = script.get("first", [])
        if "id" in request and not script.get("silent"):
            messages.append({"id": request["id"], **script.get("answer", {"result": {"content": []}})})
        for message in messages:
            print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)
