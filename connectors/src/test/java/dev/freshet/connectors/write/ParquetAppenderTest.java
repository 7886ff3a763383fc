package dev.freshet.connectors.write;

import static org.assertj.core.api.Assertions.assertThat;

import dev.freshet.connectors.RandomColumns;
import dev.freshet.connectors.TableWriter;
import dev.freshet.connectors.diff.ChangeReader;
import dev.freshet.connectors.diff.ChangedBatches;
import dev.freshet.connectors.diff.FileChange;
import dev.freshet.connectors.diff.Selection;
import dev.freshet.connectors.diff.SnapshotDiff;
import dev.freshet.connectors.encode.ParquetSettings;
import dev.freshet.operators.batch.Batch;
import dev.freshet.operators.batch.BatchRow;
import java.io.IOException;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.IntStream;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.FileScanTask;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Table;
import org.apache.iceberg.expressions.Expressions;
import org.apache.iceberg.flink.FlinkSchemaUtil;
import org.apache.iceberg.hadoop.HadoopTables;
import org.apache.iceberg.io.CloseableIterable;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Copies a file of Iceberg's writer, and asks Iceberg and DuckDB whether the copy is the same. */
class ParquetAppenderTest {
  private static final Schema SCHEMA = RandomColumns.SCHEMA;

  @TempDir Path folder;

  static IntStream seeds() {
    return IntStream.range(0, Integer.getInteger("seeds", 12));
  }

  @ParameterizedTest
  @MethodSource("seeds")
  void aCopyHasTheSameRowsAndStatistics(int seed) throws IOException, SQLException {
    Random random = new Random(seed * 0x9E3779B97F4A7C15L);
    TableWriter original =
        new TableWriter(create("original", Map.of()))
            .appendAll(
                RandomColumns.rows(SCHEMA, random, RandomColumns.pick(random, 1, 900, 6000)));
    Table copy = create("copy", RandomColumns.properties(random));
    assertThat(ParquetSettings.of(SCHEMA, copy.properties())).isPresent();

    DataFile written = copy(original.table(), copy, random.nextBoolean());

    assertThat(new TableWriter(copy).rows()).containsExactlyElementsOf(original.rows());
    DataFile expected;
    try (CloseableIterable<FileScanTask> tasks =
        original.table().newScan().includeColumnStats().planFiles()) {
      expected = tasks.iterator().next().file();
    }
    assertThat(written.valueCounts()).isEqualTo(expected.valueCounts());
    assertThat(written.nullValueCounts()).isEqualTo(expected.nullValueCounts());
    assertThat(written.nanValueCounts()).isEqualTo(expected.nanValueCounts());
    assertThat(written.lowerBounds()).isEqualTo(expected.lowerBounds());
    assertThat(written.upperBounds()).isEqualTo(expected.upperBounds());
    // DuckDB prunes by the row groups' statistics and bloom filters.
    for (String filter :
        List.of(
            "true",
            "small = 1",
            "big = 0",
            "money < 0",
            "words = ''",
            "twice > 0",
            "huge IS NULL")) {
      assertThat(byDuckDb(written, filter))
          .as(filter)
          .containsExactlyElementsOf(byDuckDb(expected, filter));
    }
  }

  private Table create(String name, Map<String, String> properties) {
    return new HadoopTables()
        .create(SCHEMA, PartitionSpec.unpartitioned(), properties, folder.resolve(name).toString());
  }

  private static DataFile copy(Table from, Table to, boolean rowByRow) throws IOException {
    List<DataFile> written = new ArrayList<>();
    FileChange file =
        SnapshotDiff.between(from, null, from.currentSnapshot(), Expressions.alwaysTrue()).get(0);
    BatchRow row = new BatchRow(FlinkSchemaUtil.convert(SCHEMA));
    try (ViewFiles files =
            new ViewFiles(to, SCHEMA, to.spec(), false, part -> written.add(part.dataFile(to)));
        ChangedBatches batches =
            new ChangeReader(from, new Selection(SCHEMA, Expressions.alwaysTrue()))
                .batches(file, List.of(), 0)) {
      for (Batch batch = batches.next(); batch != null; batch = batches.next()) {
        if (rowByRow) {
          for (int i = 0; i < batch.size; i++) {
            files.write(row.at(batch, i), 1);
          }
        } else {
          files.writeTogether(batch);
        }
      }
      files.finishFile();
    }
    to.newAppend().appendFile(written.get(0)).commit();
    return written.get(0);
  }

  private static List<String> byDuckDb(DataFile file, String filter) throws SQLException {
    List<String> rows = new ArrayList<>();
    try (Connection duckdb = DriverManager.getConnection("jdbc:duckdb:");
        Statement sql = duckdb.createStatement();
        ResultSet result =
            sql.executeQuery(
                "SELECT t::VARCHAR FROM '"
                    + file.location()
                    + "' AS t WHERE "
                    + filter
                    + " ORDER BY id")) {
      while (result.next()) {
        rows.add(result.getString(1));
      }
    }
    return rows;
  }
}
