"""Flink's own distribution and clients, with two task manager processes."""

import json
import os
import re
import subprocess
from pathlib import Path
from typing import Any

import pyarrow as pa
import pytest
from pyiceberg.catalog.sql import SqlCatalog

from clients import Gateway, fetch, free_port, wait_until
from servers import QUICK_JVM, Processes

SUMS = "SELECT k, SUM(v) AS s FROM t GROUP BY k"


class Flink:
    def __init__(self, home: Path, processes: Processes, catalog: SqlCatalog) -> None:
        self.home, self.processes, self.catalog = home, processes, catalog
        self.warehouse = catalog.properties["warehouse"].removeprefix("file://")
        self.conf = processes.folder / "conf"
        self.conf.mkdir()
        for log_settings in home.glob("conf/log4j*"):
            (self.conf / log_settings.name).write_text(log_settings.read_text())
        opens = re.findall(r"--add-\S+", (home / "conf/config.yaml").read_text())
        port = free_port()
        self.rest = f"http://127.0.0.1:{port}"
        hosts = (
            "jobmanager.rpc.address",
            "jobmanager.bind-host",
            "taskmanager.host",
            "taskmanager.bind-host",
            "rest.address",
            "rest.bind-address",
        )
        settings = dict.fromkeys(hosts, "127.0.0.1") | {
            "env.java.opts.all": " ".join([QUICK_JVM, *opens]),
            "rest.port": port,
            "jobmanager.rpc.port": free_port(),
            "jobmanager.memory.process.size": "1200m",
            "taskmanager.memory.process.size": "2g",
            "taskmanager.numberOfTaskSlots": 6,
            "taskmanager.load-balance.mode": "SLOTS",
            "parallelism.default": 2,
            "heartbeat.interval": "1s",
            "execution.checkpointing.dir": f"file://{processes.folder}/checkpoints",
        }
        (self.conf / "config.yaml").write_text(
            "".join(f"{key}: {value}\n" for key, value in settings.items())
        )
        self.env = {"FLINK_CONF_DIR": str(self.conf)}
        self.start("jobmanager", "jobmanager.sh")
        self.start("first", "taskmanager.sh")
        self.start("second", "taskmanager.sh")
        wait_until(lambda: '"taskmanagers":2' in fetch(f"{self.rest}/overview"))
        self.connect = f"""CREATE CATALOG lake WITH ('type' = 'iceberg',
            'catalog-impl' = 'org.apache.iceberg.jdbc.JdbcCatalog',
            'uri' = 'jdbc:sqlite:{self.warehouse}/catalog.db', 'jdbc.busy_timeout' = '60000',
            'warehouse' = 'file://{self.warehouse}');
            USE lake.shop;\n"""

    def start(self, name: str, script: str, *options: Any) -> None:
        self.processes.start(
            name, self.home / "bin" / script, "start-foreground", *options, env=self.env
        )

    def call(self, script: str, *words: Any, code: int = 0) -> str:
        command = [self.home / "bin" / script, *words]
        result = subprocess.run(
            command,
            env={**os.environ, **self.env},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=240,
        )
        assert result.returncode == code, result.stdout
        return result.stdout

    def script(self, text: str) -> Path:
        (self.processes.folder / "script.sql").write_text(text)
        return self.processes.folder / "script.sql"

    def client(self, text: str) -> str:
        output = self.call("sql-client.sh", "-f", self.script(self.connect + text))
        assert "[ERROR]" not in output, output
        return output

    def run(self, *words: Any, before: tuple[str, ...] = (), code: int = 0) -> str:
        return self.call(
            "flink",
            "run",
            *before,
            self.home / "lib/freshet-jobs.jar",
            "--warehouse",
            self.warehouse,
            *words,
            code=code,
        )

    def append(self, key: int, value: int) -> None:
        rows = pa.table({"k": [key], "v": [value]})
        self.catalog.create_table_if_not_exists("shop.t", rows.schema).append(rows)

    def rows(self, view: str) -> dict[int, int]:
        return {
            row["k"]: row["s"]
            for row in self.catalog.load_table(f"shop.{view}").scan().to_arrow().to_pylist()
        }

    def job(self, view: str) -> str:
        return self.catalog.load_table(f"shop.{view}").properties["freshet.job-id"]

    def rows_written_last(self, view: str) -> int:
        snapshots = reversed(self.catalog.load_table(f"shop.{view}").snapshots())
        return next(
            int(each.summary["added-records"])
            for each in snapshots
            if each.summary["freshet.commit-id"]
        )


@pytest.fixture(scope="module")
def flink(flink_home: Path, processes: Processes, catalog: SqlCatalog) -> Flink:
    cluster = Flink(flink_home, processes, catalog)
    cluster.append(1, 10)
    cluster.append(2, 20)
    return cluster


def test_the_release_runs_the_demo(release: Path, tmp_path: Path) -> None:
    demo = subprocess.run(
        [release / "bin/freshet", "demo", "--scale", "0.002"],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        check=True,
    )
    assert "999999.99" in demo.stdout.rpartition("FLUSH")[2]


def test_a_view_outlives_its_client_and_a_task_manager(flink: Flink) -> None:
    output = flink.client(f"""CREATE INDEX by_k ON t (k);  -- glued to the next statement
        CREATE MATERIALIZED VIEW live AS {SUMS};
        CREATE MATERIALIZED VIEW manual REFRESH MANUAL AS {SUMS};
        SET 'execution.runtime-mode' = 'batch';
        SET 'sql-client.execution.result-mode' = 'tableau';
        SELECT SUM(v) + 1000 FROM t;""")
    assert "1030" in output
    assert flink.rows("live") == flink.rows("manual") == {1: 10, 2: 20}

    job = flink.job("live")
    flink.processes.kill("first")
    flink.append(1, 5)
    output = flink.client("FLUSH;\nSHOW MATERIALIZED VIEWS;")
    assert re.search(r"live \| +CONTINUOUS \| +RUNNING", output)
    assert flink.rows("live") == {1: 15, 2: 20}
    assert flink.job("live") == job
    assert json.loads(fetch(f"{flink.rest}/jobs/{job}/checkpoints"))["counts"]["restored"] > 0

    port = free_port()
    flink.start(
        "gateway",
        "sql-gateway.sh",
        "-Dsql-gateway.endpoint.rest.address=127.0.0.1",
        "-Dsql-gateway.endpoint.rest.bind-address=127.0.0.1",
        f"-Dsql-gateway.endpoint.rest.port={port}",
    )
    Gateway(f"http://127.0.0.1:{port}").sql(flink.connect + "DROP MATERIALIZED VIEW live")
    flink.processes.kill("gateway")
    assert json.loads(fetch(f"{flink.rest}/jobs/{job}"))["state"] == "CANCELED"


def test_flink_run_and_savepoints(flink: Flink) -> None:
    flink.run(
        "--file",
        flink.script(
            f"""USE shop; CREATE MATERIALIZED VIEW ran AS {SUMS};
            CREATE MATERIALIZED VIEW cron REFRESH MANUAL AS {SUMS};"""
        ),
    )
    stopped = flink.call(
        "flink", "stop", "--savepointPath", flink.processes.folder / "savepoints", flink.job("ran")
    )
    flink.append(3, 30)
    flink.run("--view", "shop.ran", before=("-s", re.findall(r"Path: (\S+)", stopped)[0]))
    assert flink.rows("ran")[3] == 30
    assert flink.rows_written_last("ran") == 1
    assert "INCREMENTAL" in flink.run("--refresh", "shop.cron")
    assert flink.rows("cron") == flink.rows("ran")
    assert (
        flink.run("--refresh", "shop.nope", code=1).splitlines()[-1]
        == "Materialized view shop.nope does not exist."
    )


def test_application_mode(flink: Flink) -> None:
    for name in list(flink.processes.running):
        flink.processes.kill(name)
    flink.append(4, 40)
    flink.start(
        "application",
        "standalone-job.sh",
        "--job-classname",
        "dev.freshet.jobs.cli.FlinkRun",
        "--warehouse",
        flink.warehouse,
        "--refresh",
        "shop.cron",
        "--view",
        "shop.ran",
    )
    flink.start("third", "taskmanager.sh")
    wait_until(
        lambda: (
            "runs as job" in flink.processes.log("application")
            or flink.processes.running["application"].poll() is not None
        )
    )
    assert flink.rows("ran")[4] == flink.rows("cron")[4] == 40
    assert flink.rows_written_last("ran") == 1
