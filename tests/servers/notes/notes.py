"""Reads a note. The arguments are "flawed" or "sound", and the folder of notes."""
import json
import os
import sys

TOOL = {"name": "read", "inputSchema": {"properties": {"file": {"type": "string"}}}}
RESULTS = {
    "initialize": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}},
    "tools/list": {"tools": [TOOL]},
}


def read(mode, folder, file):
    try:
        wanted = os.path.realpath(os.path.join(folder, file))
        if mode == "sound" and not wanted.startswith(folder + "/"):
            raise ValueError("outside the notes")
        with open(wanted) as note:
            return {"content": [{"type": "text", "text": note.read()}]}
    except (OSError, ValueError) as error:
        return {"content": [{"type": "text", "text": str(error)}], "isError": True}


def main():
    for request in map(json.loads, sys.stdin):
        if request["method"] == "tools/call":
            reply = {"result": read(*sys.argv[1:], request["params"]["arguments"].get("file", ""))}
        elif request["method"] in RESULTS:
            reply = {"result": RESULTS[request["method"]]}
        else:
            reply = {"error": {"code": -32601, "message": "Method not found"}}
        if "id" in request:
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)


if __name__ == "__main__":
    main()
