package dev.freshet.connectors.commit;

import static dev.freshet.connectors.TableWriter.row;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.freshet.connectors.TableWriter;
import dev.freshet.connectors.diff.SnapshotDiff;
import dev.freshet.connectors.format.Position;
import dev.freshet.connectors.format.ViewProperties;
import dev.freshet.connectors.write.PartitionedFiles;
import dev.freshet.operators.batch.BatchBuilder;
import dev.freshet.operators.row.ByteSink;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import org.apache.flink.table.data.GenericRowData;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Table;
import org.apache.iceberg.flink.FlinkSchemaUtil;
import org.apache.iceberg.hadoop.HadoopTables;
import org.apache.iceberg.types.Types;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What a view's commit leaves, as Iceberg's own reader and planner see it. */
class CommittedFilesTest {
  @TempDir Path folder;

  @ParameterizedTest
  @ValueSource(strings = {"2", "3"})
  void onlyRowsThatAreThereCanBeRemoved(String version) throws IOException {
    Table view = create(version);
    commit(view, List.of(1, 1, 2), List.of());
    commit(view, List.of(3, 4, 5), List.of(1, 1, 2));
    assertThat(new TableWriter(view).rows()).containsExactlyInAnyOrder(row(3), row(4), row(5));

    assertThatThrownBy(() -> commit(view, List.of(), List.of(3, 4, 9)))
        .isInstanceOf(CannotContinue.class);
    commit(view, List.of(6), List.of(3));
    commit(view, List.of(), List.of(4, 6));
    assertThat(new TableWriter(view).rows()).containsExactly(row(5));
  }

  @ParameterizedTest
  @ValueSource(strings = {"2", "3"})
  void theFilesThatItRemembersAreThoseOfItsManifests(String version) throws IOException {
    Table view = create(version);
    for (int i = 0; i < 8; i++) {
      commit(view, List.of(2 * i, 2 * i + 1), i % 3 == 2 ? List.of(2 * i - 1) : List.of());
      List<List<Object>> listed = new ArrayList<>();
      try (var tasks = view.newScan().includeColumnStats().planFiles()) {
        tasks.forEach(task -> listed.add(facts(task.file(), task.deletes().size())));
      }
      assertThat(SnapshotDiff.files(view, view.currentSnapshot()))
          .map(task -> facts(task.file(), task.deletes().size()))
          .containsExactlyInAnyOrderElementsOf(listed);
    }
  }

  private static List<Object> facts(DataFile file, int deletes) {
    return Arrays.asList(
        file.location(),
        file.manifestLocation(),
        file.dataSequenceNumber(),
        file.fileSequenceNumber(),
        file.firstRowId(),
        file.recordCount(),
        file.splitOffsets(),
        Map.copyOf(file.lowerBounds()),
        Map.copyOf(file.upperBounds()),
        deletes);
  }

  private Table create(String version) {
    return new HadoopTables()
        .create(
            new Schema(Types.NestedField.optional(1, "k", Types.IntegerType.get())),
            PartitionSpec.unpartitioned(),
            Map.of("format-version", version, "commit.manifest.min-count-to-merge", "4"),
            folder.toString());
  }

  private static void commit(Table view, List<Integer> added, List<Integer> removed)
      throws IOException {
    List<CommitPart> parts = new ArrayList<>();
    BatchBuilder rows = new BatchBuilder(FlinkSchemaUtil.convert(view.schema()));
    added.forEach(value -> rows.add(GenericRowData.of(value)));
    PartitionedFiles files = new PartitionedFiles(view, parts::add);
    if (!added.isEmpty()) {
      files.write(rows.build());
    }
    files.finish();
    Retraction.Log retractions = new Retraction.Log(view, parts::add);
    for (int value : removed) {
      ByteSink row = new ByteSink();
      Retraction.codec(view.schema()).encode(GenericRowData.of(value), row);
      retractions.add(new Retraction(row.toArray(), Retraction.UNPLACED, 0, 1));
    }
    retractions.flush();
    CommitNotice notice =
        new CommitNotice(new Position(List.of()), view.currentSnapshot() == null, Map.of(), false);
    ViewCommit.after(view.properties().get(ViewProperties.COMMIT_ID), notice, parts).applyTo(view);
  }
}
