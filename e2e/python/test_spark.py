"""Spark changes the base tables. Spark and PyIceberg read the views, and DuckDB is the judge."""

import os
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import duckdb
import pytest
from pyiceberg.catalog.sql import SqlCatalog
from pyspark.sql import SparkSession

from clients import Serve

QUERY = """SELECT region, MOD(id, 5) AS bucket, COUNT(*) AS n, SUM(amount) AS total,
    MAX(amount) AS top FROM sales LEFT JOIN shops USING (shop) GROUP BY region, MOD(id, 5)"""
VIEWS = {"live": "", "manual": "REFRESH MANUAL"}
REWRITE = (
    "CALL lake.system.rewrite_data_files(table => '{}', options => map('rewrite-all', 'true'))"
)

# Each step is one or more commits.
STEPS = [
    [
        "UPDATE sales SET amount = amount + 1000, shop = 1 WHERE id % 7 = 0",
        "DELETE FROM sales WHERE id % 11 = 0",
    ],
    [
        """MERGE INTO sales USING (SELECT id FROM range(150, 260)) r ON sales.id = r.id
        WHEN MATCHED AND r.id % 2 = 0 THEN DELETE
        WHEN MATCHED THEN UPDATE SET amount = -amount
        WHEN NOT MATCHED THEN INSERT (id, shop, amount) VALUES (r.id, r.id % 5, r.id)""",
        "UPDATE shops SET region = 'moved' WHERE shop = 2",
    ],
    [REWRITE.format("{db}.sales"), "DELETE FROM sales WHERE amount > 1100"],
    [
        REWRITE.format("{db}.live"),
        REWRITE.format("{db}.manual"),
        "DELETE FROM sales WHERE id % 3 = 0",
        "DELETE FROM shops WHERE shop = 0",
    ],
]


@pytest.fixture(scope="module")
def spark(catalog: SqlCatalog, tmp_path_factory: pytest.TempPathFactory) -> Iterator[SparkSession]:
    jars = os.pathsep.join(str(jar) for jar in Path(os.environ["SPARK_JARS"]).glob("*.jar"))
    warehouse = catalog.properties["warehouse"]
    settings = {
        "spark.driver.extraClassPath": jars,
        "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1",
        "spark.driver.host": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.sql.shuffle.partitions": "2",
        "spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("spark")),
        "spark.sql.extensions": "org.apache.iceberg.spark.extensions.IcebergSparkSessionExtensions",
        "spark.sql.catalog.lake": "org.apache.iceberg.spark.SparkCatalog",
        "spark.sql.catalog.lake.type": "jdbc",
        "spark.sql.catalog.lake.uri": f"jdbc:sqlite:{warehouse.removeprefix('file://')}/catalog.db",
        "spark.sql.catalog.lake.jdbc.busy_timeout": "60000",
        "spark.sql.catalog.lake.warehouse": warehouse,
        "spark.sql.catalog.lake.cache-enabled": "false",
    }
    session = SparkSession.builder.master("local[2]").config(map=settings).getOrCreate()
    yield session
    session.stop()


def assert_views_match(spark: SparkSession, catalog: SqlCatalog, db: str) -> None:
    database = duckdb.connect()
    for table in ("sales", "shops"):
        database.register(table, spark.table(table).toArrow())
    expected = Counter(database.sql(QUERY).fetchall())
    assert len(expected) >= 10
    for view in VIEWS:
        assert Counter(tuple(row) for row in spark.table(view).collect()) == expected, view
        rows = catalog.load_table(f"{db}.{view}").scan().to_arrow().to_pylist()
        assert Counter(tuple(row.values()) for row in rows) == expected, view


@pytest.mark.parametrize("version", [2, 3])
@pytest.mark.parametrize("mode", ["copy-on-write", "merge-on-read"])
def test_views_follow_spark(
    spark: SparkSession, catalog: SqlCatalog, serve: Serve, mode: str, version: int
) -> None:
    db = f"{mode[:4]}{version}"
    serve.sql(f"CREATE DATABASE {db}; USE {db}")
    spark.sql(f"USE lake.{db}")
    modes = ", ".join(f"'write.{verb}.mode' = '{mode}'" for verb in ("update", "delete", "merge"))
    properties = f"TBLPROPERTIES ('format-version' = '{version}', {modes})"
    spark.sql(f"""CREATE TABLE sales USING iceberg PARTITIONED BY (shop) {properties} AS
        SELECT id, id % 4 AS shop, CAST(id * 1.25 AS DECIMAL(9, 2)) AS amount FROM range(200)""")
    spark.sql(f"""CREATE TABLE shops USING iceberg {properties} AS
        SELECT id AS shop, concat('r', id % 2) AS region FROM range(0, 3, 1, 1)""")
    for view, clause in VIEWS.items():
        refresh = ", 'refresh_mode' = 'INCREMENTAL'" if clause else ""
        serve.sql(f"""CREATE MATERIALIZED VIEW {view} {clause}
            PROPERTIES ('format-version' = '{version}'{refresh}) AS {QUERY}""")

    for step in STEPS:
        for statement in step:
            spark.sql(statement.format(db=db)).collect()
        serve.sql("FLUSH; REFRESH MATERIALIZED VIEW manual")
        assert_views_match(spark, catalog, db)

    delete_files = spark.table(f"{db}.sales.all_delete_files").count()
    assert bool(delete_files) == (mode == "merge-on-read")
    for view in VIEWS:
        assert spark.table(f"{db}.{view}.snapshots").where("operation = 'replace'").count()
    assert {view["last_error"] for view in serve.sql("SHOW MATERIALIZED VIEWS")} == {None}
    serve.sql("DROP MATERIALIZED VIEW live")
