"""Runs the manual's examples on the files in the working folder. tests/it/backends/examples.rs describes them."""

from pathlib import Path

from tokens import sign_token
from webhooks import is_from_rollcall


def rows(file):
    return [line.split("\t") for line in Path(file).read_text("utf-8").split("\n")]


for secret, user, name in rows("users.tsv"):
    print(sign_token(secret, user, name))
for secret, body, *lines in rows("requests.tsv"):
    headers = dict(line.split(": ") for line in lines)
    print(str(is_from_rollcall(secret, headers, body.encode())).lower())
