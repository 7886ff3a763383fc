package dev.freshet.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** Runs {@code bin/freshet} as a user does. */
@Timeout(240)
class CommandLineIT {
  private static final String FRESHET = Path.of("../bin/freshet").toAbsolutePath().toString();

  @TempDir Path folder;

  private record Outcome(int exitCode, String out, String err) {}

  private Outcome freshet(String... arguments) throws IOException, InterruptedException {
    Path out = folder.resolve("out");
    Path err = folder.resolve("err");
    int exitCode =
        new ProcessBuilder(Stream.concat(Stream.of(FRESHET), Stream.of(arguments)).toList())
            .directory(folder.toFile())
            .redirectOutput(out.toFile())
            .redirectError(err.toFile())
            .start()
            .waitFor();
    return new Outcome(
        exitCode,
        Files.readString(out),
        Files.readString(err).replace("Building Freshet...\n", ""));
  }

  @Test
  void theDemoShowsThePlanAndTheChange() throws Exception {
    Outcome demo = freshet("demo", "--scale", "0.005");
    assertThat(demo.exitCode()).as(demo.err()).isZero();
    assertThat(demo.out())
        .containsSubsequence(
            "LocalityProvider(keys=[l_orderkey])",
            "5 rows in set",
            "FLUSH",
            "999999.99 |    42.00 |",
            "5 rows in set");
  }

  @Test
  void aScriptStopsAtItsFirstErrorAndViewsOutliveTheProcess() throws Exception {
    Files.writeString(
        folder.resolve("s.sql"),
        """
        \uFEFFCREATE TABLE t (k INT); INSERT INTO t SELECT k FROM (VALUES 10, 30, 30) AS x (k) GROUP BY k; -- one
        CREATE MATERIALIZED VIEW v AS
        SELECT SUM(k) FROM t;
        SELECT nope FROM t;
        DROP TABLE t;
        """
            .replace("\n", "\r\n"));
    Outcome first = freshet("sql", "--warehouse", "a warehouse", "-f", "s.sql");
    assertThat(first.exitCode()).isOne();
    assertThat(first.err().lines().filter(line -> !line.startsWith("v: ")))
        .singleElement()
        .asString()
        .contains("line 4", "'nope' not found");

    Outcome second =
        freshet(
            "sql",
            "--warehouse",
            "a warehouse",
            "-e",
            "INSERT INTO t VALUES (2); FLUSH; SELECT * FROM v");
    assertThat(second.exitCode()).as(second.err()).isZero();
    assertThat(second.out()).contains("|  42 |");
  }

  @Test
  void whatCannotStartSaysWhyInOneLine() throws Exception {
    Files.writeString(folder.resolve("file"), "");
    assertOneLine(
        freshet("serve", "--warehouse", "file/w", "--port", "0", "--ui-port", "0"),
        "Cannot write to warehouse");
    assertOneLine(
        freshet("sql", "--warehouse", "w", "-f", "missing.sql"), "Cannot read missing.sql");
    try (ServerSocket taken = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
      String port = Integer.toString(taken.getLocalPort());
      assertOneLine(
          freshet("serve", "--warehouse", "w", "--port", port, "--ui-port", "0"),
          "port " + port + ": Address already in use");
    }
    assertThat(freshet("serve", "--help").out()).contains("--warehouse", "--ui-port");
  }

  private static void assertOneLine(Outcome outcome, String message) {
    assertThat(outcome.exitCode()).isOne();
    assertThat(outcome.err()).hasLineCount(1).contains(message);
  }
}
