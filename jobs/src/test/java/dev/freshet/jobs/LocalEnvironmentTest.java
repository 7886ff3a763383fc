package dev.freshet.jobs;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Path;
import org.apache.flink.table.api.EnvironmentSettings;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.flink.table.api.TableResult;
import org.apache.flink.types.Row;
import org.apache.flink.util.CollectionUtil;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class LocalEnvironmentTest {
  @Test
  void bothKindsOfViewWorkInAPlainTableEnvironment(@TempDir Path folder) {
    TableEnvironment tables = TableEnvironment.create(EnvironmentSettings.inStreamingMode());
    tables.executeSql(
        """
        CREATE CATALOG c WITH ('type' = 'iceberg', 'catalog-type' = 'hadoop', 'warehouse' = '%s');
        SET execution.runtime-mode = batch;
        CREATE DATABASE c.d; USE c.d;
        CREATE TABLE t (k INT); INSERT INTO t VALUES (1);
        CREATE MATERIALIZED VIEW live AS SELECT SUM(k) AS s FROM t;
        CREATE MATERIALIZED VIEW refreshed REFRESH MANUAL AS SELECT MAX(k) AS s FROM t;
        INSERT INTO t VALUES (2);
        FLUSH; REFRESH MATERIALIZED VIEW refreshed"""
            .formatted(folder.toUri()));
    TableResult rows =
        tables.executeSql("SET parallelism.default = 1; SELECT * FROM live, refreshed");
    assertThat(CollectionUtil.iteratorToList(rows.collect())).containsExactly(Row.of(3, 2));
    tables.executeSql(
        "DROP MATERIALIZED VIEW live; DROP MATERIALIZED VIEW refreshed; DROP TABLE t; USE CATALOG default_catalog; DROP DATABASE c.d");
  }
}
