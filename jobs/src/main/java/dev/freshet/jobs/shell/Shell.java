package dev.freshet.jobs.shell;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.freshet.planner.statement.SqlText;
import dev.freshet.planner.statement.Statement;
import dev.freshet.planner.statement.StatementException;
import dev.freshet.planner.statement.StatementParser;
import java.io.Closeable;
import java.io.OutputStreamWriter;
import java.io.PrintWriter;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.apache.calcite.util.Util;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.api.ResultKind;
import org.apache.flink.table.catalog.ResolvedSchema;
import org.apache.flink.table.client.gateway.StatementResult;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.utils.print.PrintStyle;
import org.apache.flink.types.RowKind;

/** Runs statements through the gateway, and prints their results. */
@Internal
public final class Shell implements Closeable {
  /** Column widths are fitted to this many rows at a time. */
  private static final int PAGE_ROWS = 10_000;

  private final InetSocketAddress address;
  private final Gateway gateway;
  private final PrintWriter out;

  public Shell(InetSocketAddress address) {
    this.address = address;
    this.gateway = new Gateway(address);
    this.out = new PrintWriter(new OutputStreamWriter(System.out, UTF_8), true);
  }

  @SuppressWarnings("SystemConsoleNull") // Java 17 has no other way to tell.
  public static boolean onTerminal() {
    return System.console() != null;
  }

  /** Stops at the first error, whose message names the line. */
  public void runScript(String script) {
    for (SqlText statement : SqlText.split(script)) {
      try {
        run(statement);
      } catch (StatementException e) {
        throw new StatementException(
            "Error in the statement at line " + statement.line() + ": " + e.getMessage());
      }
    }
  }

  void run(SqlText statement) {
    Optional<ProgressWatch> watch =
        StatementParser.parse(statement)
            .flatMap(Statement::loadedName)
            .map(name -> new ProgressWatch(address, Util.last(name), System.err));
    try {
      gateway.execute(
          statement.inPlace(),
          result -> {
            watch.ifPresent(ProgressWatch::finish);
            print(result);
          });
    } finally {
      watch.ifPresent(ProgressWatch::close);
    }
  }

  private void print(StatementResult result) {
    ResolvedSchema schema = result.getResultSchema();
    boolean isInsert = !result.isQueryResult() && result.getJobId() != null;
    if (result.getResultKind() == ResultKind.SUCCESS || isInsert) {
      out.println("OK");
    } else if (!result.isQueryResult() && schema.getColumnNames().equals(List.of("result"))) {
      result.forEachRemaining(row -> out.println(row.getString(0).toString().stripTrailing()));
    } else {
      do {
        List<RowData> page = new ArrayList<>();
        while (page.size() < PAGE_ROWS && result.hasNext()) {
          page.add(result.next());
        }
        boolean hasRetractions = page.stream().anyMatch(row -> row.getRowKind() != RowKind.INSERT);
        PrintStyle.tableauWithDataInferredColumnWidths(
                schema, result.getRowDataToStringConverter(), 400, false, hasRetractions)
            .print(page.iterator(), out);
      } while (result.hasNext());
    }
    out.flush();
  }

  @Override
  public void close() {
    gateway.close();
  }
}
