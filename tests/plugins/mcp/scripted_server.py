"""A stdio MCP server that misbehaves on request. It uses no SDK, so it starts at once and can break the protocol.

    scripted_server.py LOG [noisy | mute | dying | slow | modern | toolless]

Each event is appended to LOG as a line of JSON.
"""

import json
import os
import subprocess
import sys
import threading
import time

LOG, MANNER = sys.argv[1], "".join(sys.argv[2:3])
LONG = "a_tool_with_a_name_of_forty_five_characters_"
AWKWARD_SCHEMA = {
    "type": "object",
    "$defs": {"Point": {"type": "object", "properties": {"x": {"type": "integer"}}, "required": ["x"]}},
    "properties": {
        "tags": {"anyOf": [{"type": "array", "items": {"type": "string"}}, {"type": "null"}]},
        "point": {"$ref": "#/$defs/Point"},
        "level": {"enum": [1, 2], "type": "integer"},
        "kind": {"const": "fixed"},
        "note": {"type": ["string", "null"]},
    },
}
TEXT = {"type": "object", "properties": {"text": {"type": "string"}}}
SECONDS = {"type": "object", "properties": {"seconds": {"type": "number"}}}
TOOLS = [
    {"name": "echo", "description": "Says it back", "inputSchema": TEXT, "annotations": {"readOnlyHint": True}},
    {"name": "wipe", "inputSchema": {}, "annotations": {"readOnlyHint": False, "destructiveHint": True}},
    {"name": "awkward", "inputSchema": AWKWARD_SCHEMA},
    {"name": "sleep", "inputSchema": SECONDS},
    {"name": "fragile", "inputSchema": {}, "annotations": {"readOnlyHint": True}},
    {"name": "raw", "inputSchema": TEXT},
    *({"name": name, "inputSchema": TEXT} for name in (LONG + "1", LONG + "2", "files.read", "files_read")),
    *({"name": name, "inputSchema": {}} for name in ("crash", "grow", "environment", "fork", "count", "garbled")),
]
PAGE = 10
_writing = threading.Lock()


def log(event, **details):
    with open(LOG, "a") as file:
        file.write(json.dumps({"event": event, "pid": os.getpid(), **details}) + "\n")


def write(data):
    with _writing:
        sys.stdout.buffer.write(data + b"\n")
        sys.stdout.buffer.flush()


def send(**message):
    if MANNER == "noisy":
        write(b'Listening \xff\n{"level": "info"}\n{not json\n')
    write(json.dumps({"jsonrpc": "2.0", **message}).encode())


def die(words):
    print(words, file=sys.stderr, flush=True)
    os._exit(3)


def call(request_id, params):
    name, arguments = params["name"], params.get("arguments", {})
    log("call", tool=name, id=request_id, meta=params.get("_meta", {}))
    text = json.dumps({"tool": name, **arguments})
    if name == "raw":
        return send(id=request_id, **json.loads(arguments["text"]))
    if name == "garbled":
        result = b'{"content": [{"type": "text", "text": "caf\xe9 \\ud83d end"}]}'
        return write(b'{"jsonrpc": "2.0", "id": %d, "result": %s}' % (request_id, result))
    if name == "crash" or (name == "fragile" and not os.path.exists(LOG + ".crashed")):
        open(LOG + ".crashed", "w").close()
        die("RuntimeError: out of cheese")
    elif name == "sleep":
        time.sleep(arguments["seconds"])
    elif name == "grow":
        TOOLS.append({"name": "grown", "inputSchema": {}})
        send(method="notifications/tools/list_changed")
    elif name == "environment":
        text = json.dumps({"env": dict(os.environ), "cwd": os.getcwd()})
    elif name == "fork":
        log("forked", child=subprocess.Popen([sys.executable, "-c", "import time; time.sleep(120)"]).pid)
    elif name == "count":
        for step in (1, 2, 3):
            progress = {"progressToken": params["_meta"]["progressToken"], "progress": step, "total": 3}
            send(method="notifications/progress", params={**progress, "message": f"step {step}"})
            time.sleep(0.05)
    return answer(request_id, {"content": [{"type": "text", "text": text}]})


def answer(request_id, result):
    modern = {"resultType": "complete", "ttlMs": 0, "cacheScope": "public"} if MANNER == "modern" else {}
    send(id=request_id, result={**result, **modern})


def handle(request_id, method, params):
    capabilities = {} if MANNER == "toolless" else {"tools": {"listChanged": MANNER != "modern"}}
    if method == "initialize" and MANNER != "modern":
        server = {"name": "scripted", "version": "1.2"}
        answer(request_id, {"protocolVersion": "2025-03-26", "capabilities": capabilities, "serverInfo": server})
    elif method == "server/discover":
        if MANNER != "modern":
            die("ValueError: a request came before initialize")
        answer(request_id, {"supportedVersions": ["2026-07-28"], "capabilities": capabilities})
    elif method == "tools/list" and capabilities:
        start = int(params.get("cursor", 0))
        more = {"nextCursor": str(start + PAGE)} if start + PAGE < len(TOOLS) else {}
        answer(request_id, {"tools": TOOLS[start : start + PAGE], **more})
    elif method == "tools/call":
        threading.Thread(target=call, args=(request_id, params), daemon=True).start()
    elif method == "notifications/cancelled":
        log("cancelled", id=params["requestId"])
    elif request_id is not None:
        send(id=request_id, error={"code": -32601, "message": "Method not found"})


def main():
    log("start")
    if MANNER == "dying":
        die(f"Traceback\nKeyError: the key {os.environ.get('API_KEY')} is wrong\n\nGoodbye")
    while MANNER == "mute" or (MANNER == "slow" and not os.path.exists(LOG + ".go")):
        time.sleep(0.05)
    if MANNER == "noisy":
        sys.stderr.write("chatter\n" * 100_000)
    for line in sys.stdin:
        message = json.loads(line)
        handle(message.get("id"), message["method"], message.get("params") or {})


main()
