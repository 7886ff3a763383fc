"""One life of a view in each kind of catalog, and what each does wrong."""

import os
import subprocess
import time
from pathlib import Path

import pytest
from pyiceberg.catalog.rest import RestCatalog
from pyiceberg.schema import Schema

from clients import FRESHET, Serve, SqlError, free_port, wait_until
from habits import ACCEPTED_SECONDS, Catalog, Habits, VendedStorage
from lifecycle import (
    checkpoints_of,
    create,
    drop,
    files_in,
    go_on,
    live_a_life,
    replace,
    s3,
    serving,
    write,
)
from servers import SECRETS, Processes, checkpoints_in_s3, s3_options


def supported(serve: Serve) -> set[str]:
    return {row["feature"] for row in serve.sql("SHOW CATALOG SUPPORT") if row["supported"]}


def refusal(serve: Serve, statement: str) -> str:
    with pytest.raises(SqlError) as failure:
        serve.sql(statement)
    return str(failure.value)


def refuses_capitals(serve: Serve) -> None:
    message = refusal(serve, "CREATE MATERIALIZED VIEW Totals REFRESH MANUAL AS SELECT * FROM t")
    assert ".Totals" in message
    assert "lower-case letters" in message
    assert "nested namespaces" not in supported(serve)


@pytest.fixture(scope="module")
def moto(processes: Processes) -> str:
    port = free_port()
    processes.start("moto", os.environ["MOTO_SERVER"], "-H", "127.0.0.1", "-p", port)
    processes.await_port("moto", port)
    s3(f"http://127.0.0.1:{port}").create_dir("lake")
    return f"http://127.0.0.1:{port}"


def servlet(
    processes: Processes, name: str, warehouse: str, *options: object, database: Path | None = None
) -> str:
    port = free_port()
    processes.start_java(name, "RestCatalog", database or f"{name}.db", warehouse, port, *options)
    processes.await_port(name, port)
    return f"http://127.0.0.1:{port}"


def test_sqlite(tmp_path: Path) -> None:
    def midlife(serve: Serve) -> None:
        assert {"nested namespaces", "atomic replace", "orphan removal"} <= supported(serve)

    live_a_life(tmp_path, {}, "shop", files_in(None, tmp_path), midlife)


def test_a_hive_metastore(processes: Processes, tmp_path: Path) -> None:
    port = free_port()
    processes.start_java("hive", "HiveMetastore", f"file:{tmp_path}/hive", port)
    processes.await_port("hive", port)
    config = {
        "catalog": {
            "type": "hive",
            "uri": f"thrift://127.0.0.1:{port}",
            "warehouse": f"file:{tmp_path}/hive",
        },
        "checkpoints": f"file:{tmp_path}/checkpoints",
    }
    live_a_life(tmp_path, config, "shop", files_in(None, tmp_path / "hive"), refuses_capitals)
    processes.kill("hive")


def test_glue_and_s3(moto: str, tmp_path: Path) -> None:
    catalog = {"type": "glue", "warehouse": "s3://lake/glue", "glue.endpoint": moto}
    config = {"catalog": {**catalog, **s3_options(moto)}, **checkpoints_in_s3(moto)}
    config["flink"]["freshet.tidy-interval"] = "1 s"
    checkpoints = files_in(moto, "lake/checkpoints")

    def midlife(serve: Serve) -> None:
        refuses_capitals(serve)
        # A view without state needs no file of its earlier job.
        serve.sql("""CREATE MATERIALIZED VIEW empty AS SELECT * FROM t WHERE k < 0;
            ALTER MATERIALIZED VIEW empty SUSPEND; ALTER MATERIALIZED VIEW empty RESUME""")
        uuid = checkpoints_of(serve, "shop.empty")["latest"]["restored"]["external_path"]
        folder = uuid.removeprefix("s3://").rsplit("/", 2)[0]
        serve.sql("ALTER MATERIALIZED VIEW empty SUSPEND")
        s3(moto).open_output_stream(f"{folder}/{'0' * 32}/shared/left").close()
        left_at = int(time.time())
        # S3 tells the time in whole seconds.
        wait_until(lambda: time.time() > left_at + 1)
        serve.sql("ALTER MATERIALIZED VIEW empty RESUME")
        wait_until(lambda: not any(path.endswith("/left") for path in checkpoints()))
        serve.sql("DROP MATERIALIZED VIEW empty")

    live_a_life(tmp_path, config, "shop", files_in(moto, "lake/glue"), midlife)
    assert checkpoints() == []


def test_one_database_behind_oauth_with_vended_credentials_and_no_purge(
    processes: Processes, moto: str, tmp_path: Path
) -> None:
    """As Polaris does."""
    options = {"io-impl": "org.apache.iceberg.aws.s3.S3FileIO", **s3_options(moto)}
    words = [word for option in options.items() for word in option]
    upstream = servlet(processes, "polaris", "s3://lake/rest", *words)
    RestCatalog("direct", uri=upstream).create_namespace("shop")
    with (
        VendedStorage(moto) as storage,
        Catalog(upstream, Habits(purge=False, only_database="shop", oauth=True)) as rest,
    ):
        rest.habits.vends = storage
        catalog = {
            "type": "rest",
            "uri": rest.uri,
            "oauth2-server-uri": f"{rest.uri}/v1/oauth/tokens",
            "credential": "freshet:${CATALOG_PASSWORD}",
            **s3_options(storage.uri),
        }
        config = {"catalog": catalog, "checkpoints": f"file:{tmp_path}/checkpoints"}

        def midlife(serve: Serve) -> None:
            expired = time.time() + ACCEPTED_SECONDS
            for pattern, view in (("extra", "RUNNING"), ("freshet_hidden_.*_index_.*", None)):
                serve.sql("""CREATE MATERIALIZED VIEW IF NOT EXISTS extra AS SELECT k FROM t;
                    CREATE INDEX IF NOT EXISTS by_k ON extra (k)""")
                rest.habits.undroppable = pattern
                message = refusal(serve, "DROP MATERIALIZED VIEW extra")
                assert "refused to drop table shop." in message
                assert message.endswith("TABLE_DROP. Grant that right to the catalog's user.")
                states = {row["name"]: row["state"] for row in serve.sql("SHOW MATERIALIZED VIEWS")}
                assert states.get("extra") == view
            rest.habits.undroppable = None
            serve.sql("DROP MATERIALIZED VIEW extra")

            wait_until(lambda: time.time() > expired)
            serve.sql("INSERT INTO t VALUES (3, 1); FLUSH")
            assert serve.sql("SELECT s FROM live WHERE k = 3") == [{"s": 1}]
            assert checkpoints_of(serve, "shop.live")["counts"]["restored"] == 1
            assert storage.refused == 0

        live_a_life(tmp_path, config, "shop", files_in(moto, "lake/rest"), midlife, False)
        left = RestCatalog("direct", uri=upstream).list_tables("shop")
        assert sorted(name for _, name in left) == ["freshet_hidden_parameters", "t"]

        del catalog["credential"]
        config["catalog"]["token"] = "${OLD_TOKEN}"
        result = subprocess.run(
            [FRESHET, "sql", "--config", write(tmp_path, config), "-e", "SHOW TABLES"],
            env={**os.environ, **SECRETS, "OLD_TOKEN": "1"},
            capture_output=True,
            text=True,
        )
        [line] = result.stderr.splitlines()
        assert rest.uri in line
        assert "The token has expired. Renew" in line
    processes.kill("polaris")


def test_nested_tables_stay_in_use_and_soft_deletes_do_not_stop_a_drop(
    processes: Processes, tmp_path: Path
) -> None:
    """As Lakekeeper does, on the layout that the first release gave every catalog."""
    with serving(tmp_path, {}) as serve:
        create(serve, "shop")
    upstream = servlet(processes, "nested", f"file://{tmp_path}", database=tmp_path / "catalog.db")
    direct = RestCatalog("direct", uri=upstream)
    assert len(direct.list_tables(("shop", "_freshet"))) == 2
    # Without a property, the servlet's namespace would go with its last table.
    direct.update_namespace_properties(("shop", "_freshet"), updates={"comment": "stays"})
    with Catalog(upstream, Habits(soft_delete=True)) as rest:
        config = {
            "catalog": {"type": "rest", "uri": rest.uri},
            "checkpoints": f"file:{tmp_path}/.freshet/checkpoints",
        }
        with serving(tmp_path, config) as serve:
            go_on(serve, "shop", config)
            replace(serve)
            drop(serve)
        assert [code for method, _, code in rest.requests if method == "DELETE"].count(409)
    assert direct.list_tables("shop") == [("shop", "t")]
    assert not [path for path in files_in(None, tmp_path / "shop")() if "/t/" not in path]
    processes.kill("nested")


@pytest.fixture(scope="module")
def on_disk(processes: Processes) -> str:
    return servlet(processes, "rest", f"file:{processes.folder}/rest")


def test_flat_strict_names_purge_only_and_no_rename(
    on_disk: str, processes: Processes, tmp_path: Path
) -> None:
    """As S3 Tables does, and for the rename Unity."""
    habits = Habits(flat_and_strict=True, purge=True, lacks=("/rename", "/properties"))
    with Catalog(on_disk, habits) as rest:
        config = {
            "catalog": {"type": "rest", "uri": rest.uri},
            "checkpoints": f"file:{tmp_path}/checkpoints",
        }
        files = files_in(None, processes.folder / "rest")
        live_a_life(tmp_path, config, "flat", files, refuses_capitals, drops_database=False)
        assert RestCatalog("direct", uri=on_disk).list_tables("flat") == [("flat", "t")]


def test_hidden_history_bad_neighbours_and_throttling(
    on_disk: str, processes: Processes, tmp_path: Path
) -> None:
    """As Nessie does."""
    direct = RestCatalog("direct", uri=on_disk)
    direct.create_namespace("next_door")
    for name in ("secret", "broken", "plain"):
        direct.create_table(("next_door", name), Schema())
    habits = Habits(hides_history=True, forbidden={"secret"}, corrupt={"broken"})
    with Catalog(on_disk, habits) as rest:

        def polls(code: int) -> int:
            return rest.requests.count(("GET", "/v1/namespaces/nessie/tables/t", code))

        def midlife(serve: Serve) -> None:
            # Only the first start looked for the first release's views.
            assert sum(path.endswith("/plain") for _, path, _ in rest.requests) == 1
            wait_until(lambda: polls(304))

            serve.sql("""CREATE TABLE u (k INT);
                CREATE MATERIALIZED VIEW of_u REFRESH MANUAL AS SELECT * FROM u""")
            habits.forbidden.add("u")
            views = {row["name"]: row for row in serve.sql("SHOW MATERIALIZED VIEWS")}
            assert views["live"]["state"] == "RUNNING"
            assert "load table nessie.u: Forbidden" in views["of_u"]["last_error"]
            assert "Grant that right" in refusal(serve, "REFRESH MATERIALIZED VIEW of_u")
            assert "table nessie.u: Forbidden" in refusal(serve, "SELECT * FROM u")
            habits.forbidden.remove("u")
            serve.sql("DROP MATERIALIZED VIEW of_u")
            direct.purge_table(("nessie", "u"))

            habits.throttles = True
            start = time.monotonic()
            # Each poll is three requests. At the barriers' pace, three polls take half a second.
            wait_until(lambda: polls(429) >= 9)
            assert time.monotonic() - start > 2
            assert "table nessie.manual" in refusal(serve, "REFRESH MATERIALIZED VIEW manual")
            assert "is busy" in refusal(serve, "REFRESH MATERIALIZED VIEW manual")
            habits.throttles = False
            serve.sql("INSERT INTO t VALUES (3, 1); INSERT INTO t VALUES (3, 1); FLUSH")
            assert serve.sql("SELECT s FROM live WHERE k = 3") == [{"s": 2}]
            assert [row["last_rebuild"] for row in serve.sql("SHOW MATERIALIZED VIEWS")] == [
                None,
                None,
            ]
            assert checkpoints_of(serve, "nessie.live")["counts"]["restored"] == 1

        config = {
            "catalog": {"type": "rest", "uri": rest.uri},
            "checkpoints": f"file:{tmp_path}/checkpoints",
        }
        files = files_in(None, processes.folder / "rest")
        live_a_life(tmp_path, config, "nessie", files, midlife, drops_database=False)
        assert direct.list_tables("nessie") == [("nessie", "t")]


@pytest.mark.parametrize("lacks", [(), ("/transactions/commit",)])
def test_a_refreshed_group_commits_in_one_transaction_where_the_server_has_those(
    on_disk: str, tmp_path: Path, lacks: tuple[str, ...]
) -> None:
    with Catalog(on_disk, Habits(lacks=lacks)) as rest:
        config = {
            "catalog": {"type": "rest", "uri": rest.uri},
            "checkpoints": f"file:{tmp_path}/checkpoints",
        }
        grouped = "REFRESH MANUAL PROPERTIES ('group' = 'g')"
        with serving(tmp_path, config) as serve:
            serve.sql(f"""CREATE DATABASE groups{len(lacks)}; USE groups{len(lacks)};
                CREATE TABLE t (k INT, v INT); INSERT INTO t VALUES (1, 10), (2, 20);
                CREATE MATERIALIZED VIEW sums {grouped} AS SELECT k, SUM(v) AS s FROM t GROUP BY k;
                CREATE MATERIALIZED VIEW whole {grouped} AS SELECT SUM(s) AS total FROM sums""")
            assert ("transactions" in supported(serve)) == (not lacks)
            for change, total in (
                ("INSERT INTO t VALUES (1, 5)", 35),
                ("DELETE FROM t WHERE k = 2", 15),
            ):
                rest.requests.clear()
                serve.sql(f"{change}; REFRESH MATERIALIZED VIEW whole")
                rows = serve.sql("SELECT total, (SELECT SUM(s) FROM sums) AS s FROM whole")
                assert rows == [{"total": total, "s": total}]
                together = rest.requests.count(("POST", "/v1/transactions/commit", 204))
                assert together == (0 if lacks else 1)
