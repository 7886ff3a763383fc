"""Real servers on loopback, each a process that the tests start and end."""

import json
import os
import shutil
import signal
import socket
import subprocess
import tempfile
from pathlib import Path
from typing import Any, Self

from clients import ROOT, fetch, free_port, wait_until

# Static credentials and no look-up of others, so that no client asks a cloud for any.
SECRETS = {
    "AWS_ACCESS_KEY_ID": "test-key",
    "AWS_SECRET_ACCESS_KEY": "test-s3-secret",
    "AWS_EC2_METADATA_DISABLED": "true",
    "CATALOG_PASSWORD": "test-catalog-secret",
}

# These JVMs end before the optimizing compiler pays off.
QUICK_JVM = "-XX:TieredStopAtLevel=1"


def listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Processes:
    """Each writes to a log of its name in the folder."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.running: dict[str, subprocess.Popen[bytes]] = {}

    def start(
        self, name: str, *command: Any, env: dict[str, str] | None = None, **more: Any
    ) -> None:
        with (self.folder / f"{name}.log").open("ab") as log:
            self.running[name] = subprocess.Popen(
                [str(word) for word in command],
                stdout=log,
                stderr=log,
                env={**os.environ, **(env or {})},
                cwd=more.pop("cwd", self.folder),
                start_new_session=True,
                **more,
            )

    def start_java(self, name: str, server: str, *arguments: Any) -> None:
        """One of the servers in e2e/servers."""
        target = ROOT / "e2e/servers/target"
        self.start(
            name,
            "java",
            QUICK_JVM,
            "--add-opens=java.base/java.lang=ALL-UNNAMED",
            "-cp",
            f"{target}/classes:{(target / 'classpath.txt').read_text()}",
            f"dev.freshet.servers.{server}",
            *arguments,
            env=SECRETS,
        )

    def log(self, name: str) -> str:
        return (self.folder / f"{name}.log").read_text()

    def await_port(self, name: str, port: int) -> None:
        wait_until(lambda: listens(port) or self.running[name].poll() is not None)
        assert listens(port), self.log(name)

    def kill(self, name: str) -> None:
        process = self.running.pop(name)
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for name in reversed(list(self.running)):
            self.kill(name)


def s3_options(endpoint: str) -> dict[str, Any]:
    return {"s3.endpoint": endpoint, "s3.path-style-access": True, "client.region": "us-east-1"}


def checkpoints_in_s3(endpoint: str) -> dict[str, Any]:
    return {
        "checkpoints": "s3://lake/checkpoints",
        "flink": {
            "s3.endpoint": endpoint,
            "s3.endpoint.region": "us-east-1",
            "s3.path.style.access": True,
        },
    }


class Storage:
    """SeaweedFS as S3, with the bucket `lake`, and PostgreSQL."""

    def __init__(self, processes: Processes) -> None:
        self.endpoint = self.start_s3(processes)
        self.database = self.start_postgres(processes)

    @staticmethod
    def start_s3(processes: Processes) -> str:
        key = {
            "accessKey": SECRETS["AWS_ACCESS_KEY_ID"],
            "secretKey": SECRETS["AWS_SECRET_ACCESS_KEY"],
        }
        identity = {"name": "test", "credentials": [key], "actions": ["Read", "Write", "List"]}
        (processes.folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
        ports = {
            f"{part}.port{kind}": free_port()
            for part in ("master", "volume", "filer", "s3")
            for kind in ("", ".grpc")
        }
        processes.start(
            "s3",
            "weed",
            "server",
            "-dir=.",
            "-ip=127.0.0.1",
            "-ip.bind=127.0.0.1",
            "-s3",
            "-s3.config=s3.json",
            "-s3.port.iceberg=0",
            "-master.telemetry=false",
            "-master.volumeSizeLimitMB=64",
            "-volume.max=64",
            *(f"-{name}={port}" for name, port in ports.items()),
        )
        processes.await_port("s3", ports["s3.port"])
        master = f"-master=127.0.0.1:{ports['master.port']}.{ports['master.port.grpc']}"
        subprocess.run(
            ["weed", "shell", master],
            input=b"s3.bucket.create -name lake\n",
            check=True,
            timeout=60,
        )
        wait_until(lambda: "fid" in fetch(f"http://127.0.0.1:{ports['master.port']}/dir/assign"))
        return f"http://127.0.0.1:{ports['s3.port']}"

    @staticmethod
    def start_postgres(processes: Processes) -> str:
        """PostgreSQL refuses to run as root."""
        user: dict[str, Any] = {"user": "nobody"} if os.geteuid() == 0 else {}
        folder = Path(tempfile.mkdtemp(prefix="freshet-postgres"))
        if user:
            shutil.chown(folder, "nobody")
        (folder / "password").write_text(SECRETS["CATALOG_PASSWORD"])
        programs = Path(os.environ["POSTGRES_BIN"])
        subprocess.run(
            [
                programs / "initdb",
                "-D",
                "data",
                "-U",
                "freshet",
                "-A",
                "scram-sha-256",
                "--pwfile=password",
                "--no-sync",
            ],
            check=True,
            cwd=folder,
            capture_output=True,
            **user,
        )
        port = free_port()
        processes.start(
            "postgres",
            programs / "postgres",
            "-D",
            "data",
            "-F",
            "-h",
            "127.0.0.1",
            "-p",
            port,
            "-k",
            folder,
            cwd=folder,
            **user,
        )
        wait_until(lambda: "ready to accept" in processes.log("postgres"))
        return f"jdbc:postgresql://127.0.0.1:{port}/postgres"

    def config(self, bucket: str = "lake") -> dict[str, Any]:
        return {
            "catalog": {
                "type": "jdbc",
                "uri": self.database,
                "warehouse": f"s3://{bucket}/warehouse",
                "jdbc.user": "freshet",
                "jdbc.password": "${CATALOG_PASSWORD}",
                **s3_options(self.endpoint),
            },
            **checkpoints_in_s3(self.endpoint),
        }
