"""A `bin/freshet serve` process, and the clients that another team would bring to it."""

import json
import re
import subprocess
import time
import urllib.error
import urllib.request
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import pytest
from pyiceberg.catalog.sql import SqlCatalog

FRESHET = Path(__file__).parents[2] / "bin" / "freshet"


class SqlError(Exception):
    """The innermost cause of a failure that the gateway reported."""


def wait_until(condition: Callable[[], Any], seconds: float = 120) -> Any:
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.05)
    return value


class Serve:
    """The server, with one session in its SQL gateway."""

    def __init__(self, warehouse: Path) -> None:
        self.warehouse = warehouse
        self.start()

    def start(self) -> None:
        ports = ["--port", "0", "--ui-port", "0"]
        self.process = subprocess.Popen(
            [FRESHET, "serve", "--warehouse", self.warehouse, *ports],
            stdout=subprocess.PIPE,
            text=True,
        )
        assert self.process.stdout
        self.gateway, self.flink = (self.process.stdout.readline().split()[-1] for _ in range(2))
        handle = self.call(f"{self.gateway}/v2/sessions", {})["sessionHandle"]
        self.session = f"{self.gateway}/v2/sessions/{handle}"

    def kill(self) -> None:
        self.process.kill()
        self.process.communicate()

    @staticmethod
    def call(url: str, body: dict[str, str] | None = None) -> Any:
        data = None if body is None else json.dumps(body).encode()
        try:
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url, data) as r:
                return json.load(r)
        except urllib.error.HTTPError as error:
            trace = "\n".join(json.load(error)["errors"])
            raise SqlError(re.findall(r"Caused by: [\w.$]+: (.*)", trace)[-1]) from None

    def submit(self, statement: str) -> str:
        reply = self.call(f"{self.session}/statements", {"statement": statement})
        return f"{self.session}/operations/{reply['operationHandle']}/result/0"

    def sql(self, statement: str) -> list[dict[str, Any]]:
        rows: list[dict[str, Any]] = []
        url = self.submit(statement)
        while True:
            page = wait_until(lambda u=url: (p := self.call(u))["resultType"] != "NOT_READY" and p)
            if page["resultType"] == "EOS":
                return rows
            names = [column["name"] for column in page["results"]["columns"]]
            rows += [dict(zip(names, r["fields"], strict=True)) for r in page["results"]["data"]]
            url = self.gateway + page["nextResultUri"]


@pytest.fixture(scope="module")
def catalog(tmp_path_factory: pytest.TempPathFactory) -> SqlCatalog:
    """PyIceberg makes the catalog's file before Freshet first sees it."""
    warehouse = tmp_path_factory.mktemp("warehouse")
    lake = SqlCatalog(
        "lake", uri=f"sqlite:///{warehouse}/catalog.db", warehouse=f"file://{warehouse}"
    )
    lake.create_namespace("shop")
    return lake


@pytest.fixture(scope="module")
def serve(catalog: SqlCatalog) -> Iterator[Serve]:
    server = Serve(Path(catalog.properties["warehouse"].removeprefix("file://")))
    yield server
    server.kill()
