"""PyIceberg writes the base tables and reads the views. DuckDB says what they should hold."""

import datetime
import json
import random
from collections import Counter
from decimal import Decimal

import duckdb
import pyarrow as pa
import pytest
from pyiceberg.catalog.sql import SqlCatalog

from clients import Serve, SqlError, wait_until

Q18 = """
SELECT c_name, c_custkey, o_orderkey, o_orderdate, o_totalprice, SUM(l_quantity) AS quantity
FROM customer, orders, lineitem
WHERE o_orderkey IN (SELECT l_orderkey FROM lineitem GROUP BY l_orderkey HAVING SUM(l_quantity) > 1)
  AND c_custkey = o_custkey AND o_orderkey = l_orderkey
GROUP BY c_name, c_custkey, o_orderkey, o_orderdate, o_totalprice
ORDER BY o_totalprice DESC, o_orderdate LIMIT 100"""

SPEND = """
SELECT c_name, o_orderdate, COUNT(o_orderkey) AS orders, MAX(o_totalprice) AS top
FROM customer LEFT JOIN orders ON c_custkey = o_custkey GROUP BY c_name, o_orderdate"""

INCREMENTAL = "REFRESH MANUAL PROPERTIES ('refresh_mode' = 'INCREMENTAL')"

# The name of each view, its clauses and its query.
VIEWS = {
    "q18": ("", Q18),
    "spend": ("PARTITION BY month(o_orderdate)", SPEND),
    "spend_v3": ("PROPERTIES ('format-version' = '3')", SPEND),
    "q18_refreshed": (INCREMENTAL, Q18),
    "spend_refreshed": (f"PARTITION BY month(o_orderdate) {INCREMENTAL}", SPEND),
}


def orders_and_items(keys: range) -> tuple[pa.Table, pa.Table]:
    rng = random.Random(keys.start)
    money = pa.decimal128(15, 2)
    first_day = datetime.date(1995, 1, 1)
    orders = {
        "o_orderkey": list(keys),
        "o_custkey": [rng.randrange(250) for _ in keys],
        "o_orderdate": [first_day + datetime.timedelta(rng.randrange(90)) for _ in keys],
        # No two prices are equal, so the top hundred are the same in every engine.
        "o_totalprice": pa.array([Decimal(key * 7919 % 100003) / 100 for key in keys], money),
    }
    items = [key for key in keys for _ in range(rng.randrange(5))]
    quantities = pa.array([Decimal(rng.randint(1, 4)) for _ in items], money)
    return pa.table(orders), pa.table({"l_orderkey": items, "l_quantity": quantities})


def append(catalog: SqlCatalog, keys: range) -> None:
    for name, rows in zip(("orders", "lineitem"), orders_and_items(keys), strict=True):
        catalog.create_table_if_not_exists(f"shop.{name}", rows.schema).append(rows)


def is_current(catalog: SqlCatalog, view: str) -> bool:
    summary = catalog.load_table(f"shop.{view}").current_snapshot().summary
    return all(
        catalog.load_table(f"shop.{source['name']}").current_snapshot().snapshot_id
        == source["snapshot-id"]
        for source in json.loads(summary["freshet.source-states"])
    )


def assert_views_match_duckdb(catalog: SqlCatalog) -> None:
    database = duckdb.connect()
    for name in ("customer", "orders", "lineitem"):
        database.register(name, catalog.load_table(f"shop.{name}").scan().to_arrow())
    for view, (_, query) in VIEWS.items():
        rows = catalog.load_table(f"shop.{view}").scan().to_arrow().to_pylist()
        assert len(rows) >= 100
        expected = Counter(database.sql(query).fetchall())
        assert Counter(tuple(row.values()) for row in rows) == expected, view
        assert is_current(catalog, view)


def catch_up(serve: Serve) -> None:
    serve.sql("USE shop; FLUSH")
    for view in ("q18_refreshed", "spend_refreshed"):
        assert serve.sql(f"REFRESH MATERIALIZED VIEW {view}")[0]["mode"] == "INCREMENTAL"


def test_views_follow_appends_deletes_and_a_crash(catalog: SqlCatalog, serve: Serve) -> None:
    customers = pa.table({"c_custkey": range(300), "c_name": [f"c{i}" for i in range(300)]})
    catalog.create_table("shop.customer", customers.schema).append(customers)
    append(catalog, range(3000))
    serve.sql("USE shop")
    for view, (clauses, query) in VIEWS.items():
        serve.sql(f"CREATE MATERIALIZED VIEW {view} {clauses} AS {query}")
    assert_views_match_duckdb(catalog)

    append(catalog, range(3000, 3500))
    wait_until(lambda: is_current(catalog, "q18"))
    catch_up(serve)
    assert_views_match_duckdb(catalog)

    catalog.load_table("shop.orders").delete("o_orderkey < 700")
    catalog.load_table("shop.lineitem").delete("l_quantity >= 4.00")
    catalog.load_table("shop.customer").delete("c_custkey < 20")
    catch_up(serve)
    assert_views_match_duckdb(catalog)

    serve.kill()
    append(catalog, range(3500, 3600))
    serve.start()
    catch_up(serve)
    assert_views_match_duckdb(catalog)
    # It went on from its checkpoint: a rebuild would have written every row again.
    assert int(catalog.load_table("shop.spend").current_snapshot().summary["added-records"]) <= 100
    views = serve.sql("SHOW MATERIALIZED VIEWS")
    assert {(view["name"], view["lag"], view["last_error"]) for view in views} == {
        (name, 0, None) for name in VIEWS
    }


def test_the_innermost_cause_is_the_message(serve: Serve) -> None:
    with pytest.raises(SqlError, match=r"view shop\.bad: .*Column 'nope' not found"):
        serve.sql("CREATE MATERIALIZED VIEW shop.bad AS SELECT nope FROM (VALUES 1)")
