package dev.freshet.connectors.commit;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.freshet.connectors.format.Position;
import dev.freshet.connectors.format.SourceState;
import dev.freshet.connectors.format.ViewProperties;
import java.io.IOException;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Proxy;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.apache.iceberg.BaseTable;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableOperations;
import org.apache.iceberg.hadoop.HadoopTables;
import org.apache.iceberg.types.Types;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Two processes step one table from the same state, and the slower has no row to commit. */
class ViewCommitTest {
  @TempDir Path folder;
  private Table slower;

  @BeforeEach
  void theFasterCommitsAtTheLastMoment() throws IOException {
    HadoopTables tables = new HadoopTables();
    Table faster =
        tables.create(
            new Schema(Types.NestedField.optional(1, "k", Types.IntegerType.get())),
            folder.toString());
    step(faster, 1, 1, true);
    TableOperations own = ((BaseTable) tables.load(folder.toString())).operations();
    InvocationHandler overtaken =
        (proxy, method, arguments) -> {
          if (method.getName().equals("commit") && !at(3).toJson().equals(inputsOf(faster))) {
            step(faster, 3, 3, false);
          }
          try {
            return method.invoke(own, arguments);
          } catch (InvocationTargetException e) {
            throw e.getCause();
          }
        };
    slower =
        new BaseTable(
            (TableOperations)
                Proxy.newProxyInstance(
                    getClass().getClassLoader(), new Class<?>[] {TableOperations.class}, overtaken),
            "slower");
  }

  @Test
  void aStepToTheSameInputsDoesNotTakeTheTableBack() throws IOException {
    step(slower, 1, 1, false);
    assertThat(inputsOf(slower)).isEqualTo(at(3).toJson());
  }

  @Test
  void aStepToOtherInputsLosesItsCommit() {
    assertThatThrownBy(() -> step(slower, 1, 2, false)).isInstanceOf(CannotContinue.class);
    assertThat(inputsOf(slower)).isEqualTo(at(3).toJson());
  }

  private static String inputsOf(Table table) {
    table.refresh();
    return table.properties().get(ViewProperties.INPUTS);
  }

  private static void step(Table table, long position, long inputs, boolean first)
      throws IOException {
    CommitNotice notice =
        new CommitNotice(
            at(position), first, Map.of(ViewProperties.INPUTS, at(inputs).toJson()), false);
    ViewCommit.after(table.properties().get(ViewProperties.COMMIT_ID), notice, List.of())
        .applyTo(table);
  }

  private static Position at(long snapshot) {
    return new Position(
        List.of(new SourceState("table", null, List.of("db"), "t", "id", snapshot)));
  }
}
