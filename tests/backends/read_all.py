"""Reads every JSON answer that needs no id through the generated client, and prints the names of those operations."""

import importlib
import json
import os
from io import BytesIO
from pathlib import Path

from rollcall_client import AuthenticatedClient
from rollcall_client.api.directory import export_user
from rollcall_client.api.events import put_alert
from rollcall_client.api.import_ import import_users
from rollcall_client.models import AlertKind, ExportUserFormat, RuleEdit
from rollcall_client.types import File

client = AuthenticatedClient(os.environ["ROLLCALL_URL"], token=os.environ["ROLLCALL_KEY"])

for path, methods in json.loads(Path("openapi.json").read_text("utf-8"))["paths"].items():
    operation = methods.get("get")
    if not operation or "{" in path or "application/json" not in operation["responses"].get("200", {}).get("content", {}):
        continue
    (file,) = Path("rollcall_client/api").glob(f"*/{operation['operationId']}.py")
    answer = importlib.import_module(".".join(file.with_suffix("").parts)).sync_detailed(client=client)
    assert answer.status_code == 200, (path, answer.content)
    print(operation["operationId"])

assert import_users.sync(client=client, body=File(BytesIO(b"id\ncy\ndee"))).rows == 2
assert export_user.sync("ada", client=client, format_=ExportUserFormat.JSON).periods[0].user == "ada"
drop = put_alert.sync("drop", client=client, body=RuleEdit(kind=AlertKind.DROP, percent=50, within_seconds=60))
assert (drop.kind, drop.percent) == ("drop", 50)
