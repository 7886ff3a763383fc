package dev.freshet.jobs;

import static dev.freshet.connectors.TableWriter.row;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.freshet.connectors.TableWriter;
import java.math.BigDecimal;
import java.time.LocalDateTime;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.Transaction;
import org.apache.iceberg.types.Types;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/** What can happen to a base table, or to a view's own, and the rows that are right afterwards. */
class HistoryTest {
  private static final String SUMS = "SELECT k, SUM(v) AS s FROM t GROUP BY k";

  @AutoClose private final Lake lake = new Lake();

  @ParameterizedTest
  @EnumSource
  void anUpdateInEachForm(Kind kind) {
    TableWriter t = lake.createT(2);
    kind.create(lake, SUMS);
    int value = 10;
    for (TableWriter.Deletion how : TableWriter.Deletion.values()) {
      t.update(how, row(1, value)::equals, List.of(row(1, ++value)));
      assertThat(kind.catchUp(lake)).containsExactlyInAnyOrder(row(1, value), row(2, 20));
    }
    t.table().updateProperties().set("format-version", "3").commit();
    t.update(TableWriter.Deletion.POSITION, row(1, value)::equals, List.of(row(1, 11)));
    assertThat(kind.catchUp(lake)).containsExactlyInAnyOrder(row(1, 11), row(2, 20));
    assertThat(lake.snapshots("v"))
        .allMatch(snapshot -> snapshot.summary().get("total-equality-deletes").equals("0"));
  }

  @ParameterizedTest
  @CsvSource({"CONTINUOUS,2", "CONTINUOUS,3", "INCREMENTAL,2", "INCREMENTAL,3"})
  void aDeletedRowStaysDeletedWhenDeletesAreRewritten(Kind kind, int formatVersion) {
    TableWriter t = lake.createT(formatVersion).append(row(1, 1), row(1, 2), row(1, 4));
    kind.create(lake, SUMS);
    t.update(TableWriter.Deletion.POSITION, row(1, 1)::equals, List.of());
    assertThat(kind.catchUp(lake)).containsExactlyInAnyOrder(row(1, 16), row(2, 20));
    t.update(TableWriter.Deletion.POSITION, row(1, 2)::equals, List.of());
    t.compactDeletes();
    assertThat(kind.catchUp(lake)).containsExactlyInAnyOrder(row(1, 14), row(2, 20));
    t.compactDeletes();
    assertThat(kind.catchUp(lake)).containsExactlyInAnyOrder(row(1, 14), row(2, 20));
  }

  @ParameterizedTest
  @EnumSource
  void flinksUpsertSinkWritesEqualityDeletes(Kind kind) {
    lake.sql(
        """
        SET table.dml-sync = true;
        CREATE TABLE t (id INT, k INT, v INT, PRIMARY KEY (id) NOT ENFORCED) WITH ('write.upsert.enabled' = 'true');
        INSERT INTO t VALUES (1, 1, 10), (2, 2, 20), (3, 2, 1)""");
    kind.create(lake, SUMS);
    lake.sql("INSERT INTO t VALUES (1, 3, 5), (3, 2, 2), (4, 2, 100), (4, 2, 200)");
    assertThat(lake.load("t").currentSnapshot().summary()).containsKey("added-equality-deletes");
    assertThat(kind.catchUp(lake)).containsExactlyInAnyOrder(row(2, 222), row(3, 5));
  }

  @ParameterizedTest
  @EnumSource
  void aRollback(Kind kind) {
    TableWriter t = lake.createT(2);
    long first = t.table().currentSnapshot().snapshotId();
    kind.create(lake, SUMS);
    t.append(row(1, 5));
    assertThat(kind.catchUp(lake)).containsExactlyInAnyOrder(row(1, 15), row(2, 20));
    t.table().manageSnapshots().rollbackTo(first).commit();
    assertThat(kind.catchUp(lake)).containsExactlyInAnyOrder(row(1, 10), row(2, 20));
  }

  @ParameterizedTest
  @EnumSource
  void compactionsOfTheBaseTable(Kind kind) {
    TableWriter t = lake.createT(2);
    kind.create(lake, SUMS);
    t.append(row(3, 1));
    t.compact();
    t.compact();
    assertThat(kind.catchUp(lake)).containsExactlyInAnyOrder(row(1, 10), row(2, 20), row(3, 1));
    Oracle.assertCurrent(lake, "v", SUMS);
  }

  @ParameterizedTest
  @EnumSource(names = {"CONTINUOUS", "AUTO"})
  void anExpiredPositionLeadsToARebuildInOneCommit(Kind kind) {
    TableWriter t = lake.createT(2);
    kind.create(lake, SUMS);
    // One transaction, so that a continuous view cannot slip in between.
    Transaction all = t.table().newTransaction();
    new TableWriter(all.table()).append(row(1, 5)).append(row(3, 1)).expireAllButCurrent();
    all.commitTransaction();
    assertThat(kind.catchUp(lake)).containsExactlyInAnyOrder(row(1, 15), row(2, 20), row(3, 1));
    assertThat(lake.snapshots("v"))
        .extracting(Snapshot::operation)
        .containsExactly("append", "overwrite");
    lake.writer("t").update(TableWriter.Deletion.POSITION, row(2, 20)::equals, List.of());
    assertThat(kind.catchUp(lake)).containsExactlyInAnyOrder(row(1, 15), row(3, 1));
  }

  @ParameterizedTest
  @EnumSource
  void anotherTableOfTheSameNameIsAnError(Kind kind) {
    lake.createT(2);
    kind.create(lake, SUMS);
    lake.sql("DROP TABLE t");
    lake.create("t", "(k INT, v INT)").append(row(9, 9));
    assertThatThrownBy(() -> kind.catchUp(lake))
        .hasMessageContaining("table " + lake.database + ".t ");
    assertThat(lake.rows("v")).containsExactlyInAnyOrder(row(1, 10), row(2, 20));
  }

  @ParameterizedTest
  @EnumSource
  void anotherEngineCompactsTheView(Kind kind) {
    TableWriter t = lake.createT(2);
    kind.create(lake, SUMS);
    lake.writer("v").compact();
    lake.load("v").updateProperties().set("owner", "someone").commit();
    lake.writer("v").expireAllButCurrent();
    t.append(row(1, 5));
    assertThat(kind.catchUp(lake)).containsExactlyInAnyOrder(row(1, 15), row(2, 20));
    assertThat(lake.load("v").currentSnapshot().summary()).containsEntry("added-records", "1");
    t.append(row(1, 1), row(2, 1));
    assertThat(kind.catchUp(lake)).containsExactlyInAnyOrder(row(1, 16), row(2, 21));
  }

  @ParameterizedTest
  @EnumSource(names = {"CONTINUOUS", "AUTO"})
  void anotherEngineWritesToTheView(Kind kind) {
    lake.createT(2);
    kind.create(lake, SUMS);
    lake.writer("v").update(TableWriter.Deletion.POSITION, row(1, 10)::equals, List.of(row(7, 7)));
    assertThat(kind.catchUp(lake)).containsExactlyInAnyOrder(row(1, 10), row(2, 20));
    assertThat(lake.status("v").<String>getFieldAs(6)).contains("another writer");
  }

  @ParameterizedTest
  @EnumSource
  void columnsAreBoundByTheirIds(Kind kind) {
    TableWriter t =
        lake.create("t", "(k INT, v INT, unused INT)").append(row(1, 10, 0), row(2, 20, 0));
    kind.create(lake, "SELECT k, SUM(v) AS s FROM t WHERE v > 1 GROUP BY k");
    t.table().updateSchema().renameColumn("v", "amount").deleteColumn("unused").commit();
    t.table().updateSchema().addColumn("v", Types.IntegerType.get()).commit();
    t.append(row(1, 5, 0));
    assertThat(kind.catchUp(lake)).containsExactlyInAnyOrder(row(1, 15), row(2, 20));
    t.table().updateSchema().updateColumn("amount", Types.LongType.get()).commit();
    t.append(row(1, 1L << 40, 0));
    assertThatThrownBy(() -> kind.catchUp(lake))
        .hasMessageContaining("column v of table " + lake.database + ".t changed from int to long");
  }

  @ParameterizedTest
  @EnumSource
  void onlyTheMainBranchCounts(Kind kind) {
    TableWriter t = lake.createT(2);
    kind.create(lake, SUMS);
    long main = t.table().currentSnapshot().snapshotId();
    Transaction all = t.table().newTransaction();
    long side =
        new TableWriter(all.table()).append(row(3, 1)).table().currentSnapshot().snapshotId();
    all.manageSnapshots().createBranch("side", side).setCurrentSnapshot(main).commit();
    all.commitTransaction();
    assertThat(kind.catchUp(lake)).hasSize(2);
    lake.load("t").manageSnapshots().fastForwardBranch("main", "side").commit();
    assertThat(kind.catchUp(lake)).contains(row(3, 1));
  }

  @ParameterizedTest
  @EnumSource
  void aFloatSumForgetsWhatItLoses(Kind kind) {
    TableWriter t =
        lake.create("t", "(k INT, v DOUBLE)")
            .append(
                row(1, 1e18),
                row(1, 1.0),
                row(2, Double.NaN),
                row(2, 1.0),
                row(3, Double.POSITIVE_INFINITY),
                row(3, 1.0));
    kind.create(lake, SUMS);
    assertThat(lake.rows("v"))
        .containsExactlyInAnyOrder(
            row(1, 1e18), row(2, Double.NaN), row(3, Double.POSITIVE_INFINITY));
    t.update(TableWriter.Deletion.POSITION, row -> !row.get(1).equals(1.0), List.of());
    assertThat(kind.catchUp(lake)).containsExactlyInAnyOrder(row(1, 1.0), row(2, 1.0), row(3, 1.0));
  }

  @ParameterizedTest
  @EnumSource
  void anEmptyTableHasAPositionAndACount(Kind kind) {
    TableWriter t = lake.create("t", "(k INT, v INT)");
    kind.create(lake, "SELECT COUNT(*) FROM t WHERE v > 0");
    assertThat(lake.rows("v")).containsExactly(row(0L));
    assertThat(lake.load("v").currentSnapshot().summary().get("freshet.source-states"))
        .isEqualTo(
            "[{\"type\":\"table\",\"namespace\":[\"%s\"],\"name\":\"t\",\"uuid\":\"%s\"}]",
            lake.database, t.table().uuid());
    t.append(row(1, -1));
    assertThat(kind.catchUp(lake)).containsExactly(row(0L));
    Oracle.assertCurrent(lake, "v", "SELECT COUNT(*) FROM t WHERE v > 0");
  }

  @ParameterizedTest
  @EnumSource
  void bothSidesOfAJoinChangeAtOnce(Kind kind) {
    TableWriter orders = lake.create("orders", "(id INT, customer INT)").append(row(1, 10));
    TableWriter customers =
        lake.create("customers", "(id INT, name STRING)").append(row(10, "old"));
    // The pair of the order's new row and the old customer, which never existed, would divide by
    // zero.
    kind.create(
        lake,
        "SELECT o.id, c.name, 10 / (o.customer + CHAR_LENGTH(c.name) - 23) AS x FROM orders AS o JOIN customers AS c ON o.customer = c.id");
    customers.update(TableWriter.Deletion.POSITION, row -> true, List.of(row(20, "newer")));
    orders.update(TableWriter.Deletion.POSITION, row -> true, List.of(row(1, 20)));
    assertThat(kind.catchUp(lake)).containsExactly(row(1, "newer", 5));
  }

  @ParameterizedTest
  @EnumSource
  void aTieAtTheEdgeOfALimitStrandsNoRow(Kind kind) {
    TableWriter t =
        lake.create("t", "(k INT, v INT)").append(row(1, 5), row(2, 5), row(3, 5), row(4, 9));
    kind.create(lake, "SELECT k, v FROM t ORDER BY v DESC LIMIT 2");
    for (int round = 0; round < 2; round++) {
      List<Object> tied =
          lake.rows("v").stream().filter(row -> row.get(1).equals(5)).findAny().orElseThrow();
      t.update(TableWriter.Deletion.POSITION, tied::equals, List.of());
      assertThat(kind.catchUp(lake)).hasSize(2).contains(row(4, 9)).isSubsetOf(t.rows());
    }
  }

  @ParameterizedTest
  @EnumSource
  void notANumberIsAKeyLikeAnyOther(Kind kind) {
    TableWriter t = lake.create("t", "(k DOUBLE, v INT)").append(row(Double.NaN, 1), row(0.5, 1));
    kind.create(
        lake, "SELECT a.k, COUNT(*) AS n FROM t AS a JOIN t AS b ON a.k = b.k GROUP BY a.k");
    t.append(row(Double.NaN, 2));
    assertThat(kind.catchUp(lake)).containsExactlyInAnyOrder(row(Double.NaN, 4L), row(0.5, 1L));
  }

  @ParameterizedTest
  @EnumSource
  void rowsOfEveryStorableTypeCanBeRemoved(Kind kind) {
    TableWriter t = lake.createT(2);
    kind.create(
        lake,
        """
        SELECT k, CAST(k AS TINYINT) AS tiny, CAST(v AS DECIMAL(30, 10)) AS wide, CAST(v AS FLOAT) AS f, k > 1 AS flag, CAST(k AS CHAR(3)) AS padded,
          CAST(CAST(k AS STRING) AS BYTES) AS raw_bytes, TIME '01:02:03' AS clock, TIMESTAMP '1969-01-01 00:00:00.000001' AS moment,
          TO_TIMESTAMP_LTZ(v, 3) AS instant, ARRAY[k, v] AS list, MAP['a', k, 'b', v] AS pairs, ROW(k, 'x') AS nested
        FROM t""");
    t.update(TableWriter.Deletion.POSITION, row(1, 10)::equals, List.of(row(3, 30)));
    assertThat(kind.catchUp(lake))
        .extracting(row -> row.get(10))
        .containsExactlyInAnyOrder(List.of(2, 20), List.of(3, 30));
    assertThat(lake.load("v").currentSnapshot().summary()).containsEntry("added-records", "1");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '~',
      textBlock =
          """
      s IN ('a', 'bbb')                              | 2
      s = 'a' OR s = 'bbb' OR s IS NULL              | 3
      s NOT IN ('a', 'bbb')                          | 1
      n BETWEEN 1.5 AND 3                            | 2
      n > 1.5 AND n <> 3                             | 2
      n < 3000000000                                 | 4
      x >= 0.205 OR x = 0.1                          | 3
      ts > TIMESTAMP '2024-01-02 00:00:00'           | 2
      ts BETWEEN TIMESTAMP '2024-01-01 00:00:00' AND TIMESTAMP '2024-01-02 00:00:00' | 2
      """)
  void pruningLosesNoRow(String condition, int rows) {
    TableWriter t = lake.create("t", "(n INT, s STRING, x DECIMAL(5, 2), ts TIMESTAMP(6))");
    List<String> texts = Arrays.asList("a", "bbb", "cc", null);
    IntStream.rangeClosed(1, 4)
        .forEach(
            n ->
                t.append(
                    row(
                        n,
                        texts.get(n - 1),
                        BigDecimal.valueOf(10L * n, 2),
                        LocalDateTime.of(2024, 1, n, 0, 0))));
    Kind.INCREMENTAL.create(lake, "SELECT n FROM t WHERE " + condition);
    assertThat(lake.rows("v")).hasSize(rows);
  }
}
