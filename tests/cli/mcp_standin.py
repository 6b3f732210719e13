"""A stand-in for an MCP server: it answers each request with the line that it received."""

import json
import sys

for line in sys.stdin.buffer:
    message = json.loads(line)
    if "id" in message:
        result = {"content": [{"type": "text", "text": line.decode()}], "isError": b"fails" in line}
        print(json.dumps({"jsonrpc": "2.0", "id": message["id"], "result": result}), flush=True)
