"""Tools that paste their input into SQL and Python; with --sound, the same tools done right."""

import ast
import hashlib
import inspect
import json
import sqlite3
import sys

SOUND = "--sound" in sys.argv
db = sqlite3.connect(":memory:")
db.executescript(
    "CREATE TABLE users (id, name, city, plan); CREATE TABLE tags (label);"
    "INSERT INTO users VALUES (1, 'ada', 'Oslo', 'free'), (2, 'bo', 'Lima', 'paid');"
)


def query(statement, value):
    if SOUND:
        return db.execute(statement.replace("'?'", "?"), (value,)).fetchall()
    return db.execute(statement.replace("?", value)).fetchall()


def find_user(name):
    return query("SELECT * FROM users WHERE name = '?'", name)


def has_user(id):
    try:
        query("SELECT 1 FROM users WHERE id = ?", id)
    except sqlite3.Error:
        raise ValueError("something went wrong") from None
    return "looked"


def search_city(city):
    try:
        return query("SELECT * FROM users WHERE city = '?'", city)
    except sqlite3.Error:
        return []


def list_users(order):
    if SOUND and order not in ("id", "name"):
        raise ValueError("order must be id or name")
    return db.execute(f"SELECT name FROM users ORDER BY {order}").fetchall()


def delete_user(name):
    query("DELETE FROM users WHERE name = '?'", name)
    return "deleted"


def run_query(sql):
    if not sql.startswith("SELECT"):
        raise ValueError("only SELECT is allowed")
    return db.execute(sql).fetchall()


def parity(text):
    return hashlib.sha256(text.encode()).digest()[0] % 2


def parse_value(expression):
    return ast.literal_eval(expression) if SOUND else eval(expression, {"__builtins__": {}})


def label(pattern):
    """Fills in {owner}."""
    return pattern.replace("{owner}", "ada") if SOUND else pattern.format(owner="ada")


TOOLS = [find_user, has_user, search_city, list_users, delete_user, run_query, parity]
TOOLS = {tool.__name__: tool for tool in [*TOOLS, parse_value, label]}


def describe(name, tool):
    names = list(inspect.signature(tool).parameters)
    schema = {"properties": {each: {"type": "string"} for each in names}, "required": names}
    return {"name": name, "description": tool.__doc__ or "", "inputSchema": schema}


def answer(method, params):
    if method == "initialize":
        return {"result": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}}}
    if method == "tools/list":
        return {"result": {"tools": [describe(*each) for each in TOOLS.items()]}}
    if method != "tools/call":
        return {"error": {"code": -32601, "message": "Method not found"}}
    try:
        text, failed = str(TOOLS[params["name"]](**params["arguments"])), False
    except Exception as error:
        text, failed = str(error), True
    return {"result": {"content": [{"type": "text", "text": text}], "isError": failed}}


for line in sys.stdin:
    message = json.loads(line)
    if "id" in message:
        reply = answer(message.get("method"), message.get("params"))
        print(json.dumps({"jsonrpc": "2.0", "id": message["id"], **reply}), flush=True)
