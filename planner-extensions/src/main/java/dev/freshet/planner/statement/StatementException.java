package dev.freshet.planner.statement;

import dev.freshet.connectors.catalog.CatalogFault;
import dev.freshet.operators.expression.ViewFailure;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.calcite.runtime.CalciteContextException;
import org.apache.flink.annotation.Internal;
import org.apache.flink.util.SerializedThrowable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A statement cannot be run. It never has a cause, because the gateway's clients show an error's
 * innermost one.
 */
@Internal
public final class StatementException extends RuntimeException {
  private static final Logger LOG = LoggerFactory.getLogger(StatementException.class);

  private static final Pattern CAUSE =
      Pattern.compile(
          "^(?:Caused by: )([\\w.$]+)(?:: (.*?))?(?=\\n\\s+at |\\n\\s+\\.\\.\\. \\d+|\\z)",
          Pattern.MULTILINE | Pattern.DOTALL);

  public StatementException(String message) {
    super(message);
  }

  /** Puts the most telling message among a failure's causes behind a prefix. */
  public static StatementException from(String prefix, Throwable failure) {
    // Not even as a suppressed exception: the gateway prints the causes of those too.
    LOG.info("A statement failed", failure);
    return new StatementException(prefix + describe(failure));
  }

  /** One message for the user, from a chain of causes. */
  public static String describe(Throwable failure) {
    String innermost = failure.toString();
    for (Throwable cause = failure; cause != null; cause = cause.getCause()) {
      if (cause instanceof SerializedThrowable serialized) {
        cause = serialized.deserializeError(StatementException.class.getClassLoader());
      }
      String message = cause.getMessage();
      if (message == null || message.isBlank()) {
        continue;
      }
      if (cause instanceof StatementException
          || cause instanceof ViewFailure
          || cause instanceof CatalogFault.Explained
          || cause instanceof CalciteContextException) {
        return message;
      }
      if (cause instanceof org.apache.calcite.sql.parser.SqlParseException) {
        // The lines after the first list every token that could have come.
        return "Syntax error: " + message.lines().findFirst().orElseThrow();
      }
      innermost =
          CatalogFault.shownBy(cause.toString()).map(kind -> kind.explain(message)).orElse(message);
    }
    return innermost;
  }

  /** The same from the text of a stack trace, as Flink's REST ports send it. */
  public static String describeTrace(String trace) {
    String message = trace.lines().findFirst().orElse(trace);
    for (Matcher cause = CAUSE.matcher(trace); cause.find(); ) {
      if (cause.group(2) == null) {
        continue;
      }
      String text = cause.group(2);
      message =
          cause.group(1).startsWith("dev.freshet.")
              ? text
              : CatalogFault.shownBy(cause.group(1) + ": " + text)
                  .map(kind -> kind.explain(text))
                  .orElse(text);
      if (cause.group(1).endsWith("CalciteContextException")) {
        break;
      }
      if (cause.group(1).endsWith(".SqlParseException")) {
        return "Syntax error: " + message.lines().findFirst().orElse("");
      }
    }
    return message;
  }

  /** For an interrupt, which stays cleared so that the statement can still clean up. */
  public static StatementException cancelled() {
    return new StatementException("the statement was cancelled");
  }
}
