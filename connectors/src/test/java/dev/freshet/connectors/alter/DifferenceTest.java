package dev.freshet.connectors.alter;

import static dev.freshet.connectors.TableWriter.row;
import static org.assertj.core.api.Assertions.assertThat;

import dev.freshet.connectors.TableWriter;
import dev.freshet.connectors.commit.CommitNotice;
import dev.freshet.connectors.commit.CommitPart;
import dev.freshet.connectors.commit.ViewCommit;
import dev.freshet.connectors.diff.SnapshotDiff;
import dev.freshet.connectors.format.Position;
import dev.freshet.connectors.format.ViewProperties;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.FileScanTask;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Table;
import org.apache.iceberg.hadoop.HadoopTables;
import org.apache.iceberg.types.Types;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class DifferenceTest {
  @TempDir Path folder;

  @Test
  void rowsThatStayAreLeftAloneThoughEachBucketHasMany() throws IOException {
    // Of each thousand, one row loses one of its two copies, and one is new.
    List<List<Object>> old = IntStream.range(0, 50_000).mapToObj(i -> row(i / 2)).toList();
    List<List<Object>> next =
        IntStream.range(0, 50_000).mapToObj(i -> row(i % 1000 == 1 ? -i : i / 2)).toList();
    Table view = table("view", old);
    view.updateProperties()
        .set(ViewProperties.SNAPSHOT_ID, Long.toString(view.currentSnapshot().snapshotId()))
        .commit();
    Table other = table("other", next);
    List<DataFile> files =
        SnapshotDiff.files(other, other.currentSnapshot()).stream()
            .map(FileScanTask::file)
            .toList();

    Difference difference = new Difference(view, files, 1000);
    assertThat(difference.isSmall()).isTrue();
    List<CommitPart> parts = difference.parts();
    assertThat(CommitPart.dataFiles(view, parts).stream().mapToLong(DataFile::recordCount).sum())
        .isBetween(50L, 200L);

    CommitNotice notice = new CommitNotice(new Position(List.of()), false, Map.of(), false);
    ViewCommit.after(null, notice, parts).applyTo(view);
    assertThat(keys(new TableWriter(view).rows())).isEqualTo(keys(next));
  }

  private static List<Integer> keys(List<List<Object>> rows) {
    return rows.stream().map(row -> (Integer) row.get(0)).sorted().toList();
  }

  private Table table(String name, List<List<Object>> rows) {
    Schema schema = new Schema(Types.NestedField.optional(1, "k", Types.IntegerType.get()));
    return new TableWriter(new HadoopTables().create(schema, folder.resolve(name).toString()))
        .appendAll(rows)
        .table();
  }
}
