package dev.freshet.connectors.diff;

import static dev.freshet.connectors.TableWriter.row;
import static org.assertj.core.api.Assertions.assertThat;

import dev.freshet.connectors.TableWriter;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Random;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.Table;
import org.apache.iceberg.expressions.Expression;
import org.apache.iceberg.expressions.Expressions;
import org.apache.iceberg.hadoop.HadoopTables;
import org.apache.iceberg.types.Types;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class SnapshotDiffTest {
  private static final Schema SCHEMA =
      new Schema(
          Types.NestedField.optional(1, "k", Types.IntegerType.get()),
          Types.NestedField.optional(2, "v", Types.IntegerType.get()));

  @TempDir Path folder;

  private TableWriter table(int version, boolean partitioned, String format) {
    PartitionSpec spec =
        partitioned
            ? PartitionSpec.builderFor(SCHEMA).identity("k").build()
            : PartitionSpec.unpartitioned();
    return new TableWriter(
        new HadoopTables()
            .create(
                SCHEMA,
                spec,
                Map.of("format-version", "" + version, "write.format.default", format),
                folder.toString()));
  }

  @ParameterizedTest
  @CsvSource({
    "1,false,parquet",
    "1,true,avro",
    "2,false,parquet",
    "2,true,parquet",
    "2,false,orc",
    "2,false,avro",
    "3,false,parquet",
    "3,true,parquet"
  })
  void anyTwoSnapshotsGiveTheRowsBetweenThem(int version, boolean partitioned, String format)
      throws IOException {
    TableWriter writer = table(version, partitioned, format);
    Random random = new Random(version * 10L + format.length() + (partitioned ? 100 : 0));
    for (int i = 0; i < 14; i++) {
      writer.randomCommit(
          random, () -> row(random.nextInt(5) == 0 ? null : random.nextInt(3), random.nextInt(6)));
    }
    Table table = writer.table();
    List<Snapshot> snapshots = new ArrayList<>();
    snapshots.add(null);
    table.snapshots().forEach(snapshots::add);
    for (int i = 0; i < 14; i++) {
      Snapshot from = snapshots.get(random.nextInt(snapshots.size()));
      Snapshot to = snapshots.get(random.nextInt(snapshots.size()));
      Map<List<Object>, Long> expected = new HashMap<>();
      TableWriter.rows(table, to == null ? null : to.snapshotId())
          .forEach(row -> add(expected, row, 1));
      TableWriter.rows(table, from == null ? null : from.snapshotId())
          .forEach(row -> add(expected, row, -1));
      assertThat(changes(table, from, to, Expressions.alwaysTrue())).isEqualTo(expected);

      Map<List<Object>, Long> pruned = changes(table, from, to, Expressions.equal("k", 1));
      pruned.keySet().removeIf(row -> !Objects.equals(row.get(0), 1));
      expected.keySet().removeIf(row -> !Objects.equals(row.get(0), 1));
      assertThat(pruned).isEqualTo(expected);
    }
  }

  @Test
  void compactionsCostNoReads() {
    TableWriter writer = table(2, false, "parquet").append(row(1, 10), row(2, 20));
    Snapshot from = writer.table().currentSnapshot();
    writer.append(row(3, 1));
    writer.compact();
    writer.compact();
    assertThat(
            SnapshotDiff.between(
                writer.table(), from, writer.table().currentSnapshot(), Expressions.alwaysTrue()))
        .extracting(FileChange::rows)
        .containsExactly(1L);
  }

  @Test
  void aFilterPrunesFiles() {
    Table table =
        table(2, false, "parquet").append(row(1, 10)).append(row(2, 20), row(2, 21)).table();
    assertThat(
            SnapshotDiff.between(table, null, table.currentSnapshot(), Expressions.equal("k", 2)))
        .extracting(FileChange::rows)
        .containsExactly(2L);
  }

  @Test
  void snapshotsInBetweenMayHaveExpired() throws IOException {
    TableWriter writer = table(2, false, "parquet").append(row(1, 10));
    Snapshot from = writer.table().currentSnapshot();
    long between = writer.append(row(2, 20)).table().currentSnapshot().snapshotId();
    writer.update(TableWriter.Deletion.POSITION, row(1, 10)::equals, List.of());
    writer.table().expireSnapshots().expireSnapshotId(between).commit();
    assertThat(
            changes(
                writer.table(), from, writer.table().currentSnapshot(), Expressions.alwaysTrue()))
        .isEqualTo(Map.of(row(1, 10), -1L, row(2, 20), 1L));
  }

  private static Map<List<Object>, Long> changes(
      Table table, Snapshot from, Snapshot to, Expression filter) throws IOException {
    Map<List<Object>, Long> changes = new HashMap<>();
    for (FileChange change : SnapshotDiff.between(table, from, to, filter)) {
      try (ChangedRows rows = new ChangeReader(table, new Selection(SCHEMA, filter)).open(change)) {
        while (rows.next()) {
          add(
              changes,
              row(rows.row().isNullAt(0) ? null : rows.row().getInt(0), rows.row().getInt(1)),
              rows.weight());
        }
      }
    }
    return changes;
  }

  private static void add(Map<List<Object>, Long> counts, List<Object> row, long weight) {
    counts.merge(row, weight, (a, b) -> a + b == 0 ? null : a + b);
  }
}
