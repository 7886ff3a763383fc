package dev.freshet.jobs.refresh;

import static dev.freshet.connectors.TableWriter.row;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.freshet.connectors.TableWriter;
import dev.freshet.connectors.catalog.HiddenTables;
import dev.freshet.connectors.catalog.OpenCatalogs;
import dev.freshet.connectors.commit.CannotContinue;
import dev.freshet.jobs.Kind;
import dev.freshet.jobs.Lake;
import dev.freshet.jobs.session.Session;
import dev.freshet.planner.statement.Statement;
import java.io.IOException;
import java.util.List;
import org.apache.iceberg.Table;
import org.apache.iceberg.catalog.Namespace;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** A view and its companion, both with a small change. */
class LandingTest {
  @AutoClose private final Lake lake = new Lake();
  private TableWriter t;

  @BeforeEach
  void aRowHasCome() {
    t = lake.createT(2);
    Kind.INCREMENTAL.create(lake, "SELECT k, SUM(v) AS s FROM t GROUP BY k");
    t.append(row(1, 5));
  }

  @Test
  void theyLandInOneTransaction() throws Exception {
    lake.whileTheCatalogRefuses(
        "v",
        () ->
            assertThatThrownBy(() -> lake.sql("REFRESH MATERIALIZED VIEW v"))
                .hasMessageContaining("refused by the test"));
    assertThat(companion().snapshots()).hasSize(1);
    assertCatchesUp();
  }

  @Test
  void propertiesThatAreSetMeanwhileStay() throws IOException {
    refreshOvertakenBy(() -> lake.load("v").updateProperties().set("owner", "sales").commit());
    assertThat(lake.load("v").properties()).containsEntry("owner", "sales");
    assertThat(lake.rows("v")).containsExactlyInAnyOrder(row(1, 15), row(2, 20));
    assertCatchesUp();
  }

  @Test
  void theViewDoesNotLandWithoutItsCompanion() {
    assertThatThrownBy(() -> refreshOvertakenBy(() -> companion().newAppend().commit()))
        .isInstanceOf(CannotContinue.class);
    assertThat(lake.snapshots("v")).hasSize(1);
  }

  private void refreshOvertakenBy(Runnable other) throws IOException {
    Session session = lake.session();
    try (OpenCatalogs catalogs = new OpenCatalogs()) {
      Attempt attempt =
          new Attempt(
              RefreshedView.of(session, session.view(List.of("v"))),
              catalogs,
              Statement.RefreshView.of(List.of("v"), true));
      Decision decided = new ModeChoice(attempt).decide();
      other.run();
      new Refresh(attempt, decided, 0).run();
    }
  }

  private Table companion() {
    return Lake.CATALOG.loadTable(
        HiddenTables.list(Lake.CATALOG, Namespace.of(lake.database)).get(0));
  }

  private void assertCatchesUp() {
    t.append(row(1, 1));
    assertThat(Kind.INCREMENTAL.catchUp(lake)).containsExactlyInAnyOrder(row(1, 16), row(2, 20));
  }
}
