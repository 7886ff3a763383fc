package dev.freshet.planner.statement;

import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.flink.annotation.Internal;
import org.jspecify.annotations.Nullable;

/** Parses Freshet's statements. Any query inside one is left to Flink. */
@Internal
public final class StatementParser {
  private final Tokens in;

  private StatementParser(SqlText text) {
    this.in = new Tokens(text);
  }

  /** Empty for a statement that is Flink's own. */
  public static Optional<Statement> parse(SqlText text) {
    StatementParser parser = new StatementParser(text);
    Optional<Statement> statement = Optional.ofNullable(parser.statement());
    statement.ifPresent(unused -> parser.in.expectEnd());
    return statement;
  }

  private @Nullable Statement statement() {
    if (in.accept("EXPLAIN")) {
      if (in.accept("REFRESH")) {
        return new Statement.ExplainRefresh(refresh());
      }
      return seesCreateView() ? new Statement.ExplainCreate(createView()) : null;
    } else if (seesCreateView()) {
      return createView();
    } else if (in.accept("DROP MATERIALIZED VIEW")) {
      boolean ifExists = in.accept("IF EXISTS");
      return new Statement.DropView(in.qualifiedName(), ifExists, in.accept("CASCADE"));
    } else if (in.accept("SHOW MATERIALIZED VIEWS")) {
      return new Statement.ShowViews();
    } else if (in.accept("SHOW CREATE MATERIALIZED VIEW")) {
      return new Statement.ShowCreateView(in.qualifiedName());
    } else if (in.accept("SHOW JOBS")) {
      return new Statement.ShowJobs();
    } else if (in.accept("FLUSH")) {
      return new Statement.Flush();
    } else if (in.sees("CREATE INDEX")) { return createIndex();
} else if (in.accept("REFRESH INDEX")) { return new Statement.RefreshIndex(indexName(), in.accept("FORCE"));
} else if (in.accept("DROP INDEX")) { return new Statement.DropIndex(in.accept("IF EXISTS"), indexName());
} else if (in.accept("SHOW INDEXES") || in.accept("SHOW INDEX")) { if (!in.accept("ON")) { in.expect("FROM"); } return new Statement.ShowIndexes(in.qualifiedName());
} else if (in.accept("REFRESH")) { return refresh();
    } else if (in.accept("CHECK")) {
      in.expect("MATERIALIZED VIEW");
      return new Statement.CheckView(in.qualifiedName());
    } else if (in.accept("SET") && !in.atEnd()) {
      String key = in.textUntil("a setting's name", "=");
      in.expect("=");
      return new Statement.SetSetting(key, in.textUntil("a value"));
    }
    return null;
  }

  private boolean seesCreateView() {
    return in.sees("CREATE MATERIALIZED VIEW") || in.sees("CREATE OR REPLACE MATERIALIZED VIEW");
  }

  private Statement.CreateView createView() {
    String text = in.rest();
    in.expect("CREATE");
    boolean orReplace = in.accept("OR REPLACE");
    in.expect("MATERIALIZED VIEW");
    boolean ifNotExists = in.accept("IF NOT EXISTS");
    List<String> name = in.qualifiedName();
    List<String> columns = in.sees("(") ? in.parenthesized(in::identifier) : List.of();
    String comment = in.accept("COMMENT") ? in.string() : null;
    List<Statement.PartitionField> partitioning = List.of();
    if (in.accept("PARTITION BY") || in.accept("PARTITIONED BY")) {
      partitioning =
          in.sees("(") ? in.parenthesized(this::partitionField) : List.of(partitionField());
    }
    Statement.Refreshing refreshing = in.accept("REFRESH") ? refreshing() : null;
    Map<String, String> properties = in.accept("PROPERTIES") ? properties() : Map.of();
    in.expect("AS");
    return new Statement.CreateView(
        text,
        orReplace,
        ifNotExists,
        name,
        columns,
        comment,
        partitioning,
        refreshing,
        properties,
        in.query());
  }

  private Statement.CreateIndex createIndex() {
String text = in.rest(); in.expect("CREATE INDEX"); boolean ifNotExists = in.accept("IF NOT EXISTS"); String name = in.identifier(); in.expect("ON");
return new Statement.CreateIndex(text, ifNotExists, name, in.qualifiedName(), in.parenthesized(in::identifier), in.accept("INCLUDE") ? in.parenthesized(in::identifier) : null); }

private Statement.IndexName indexName() { return new Statement.IndexName(in.qualifiedName(), in.accept("ON") ? in.qualifiedName() : null); }

private Statement.PartitionField partitionField() {
    String first = in.identifier();
    return in.sees("(")
        ? new Statement.PartitionField(
            first, in.parenthesized(() -> in.textUntil("a column or a number", ",", ")")))
        : new Statement.PartitionField(null, List.of(first));
  }

  private Statement.Refreshing refreshing() {
    boolean deferred = !in.accept("IMMEDIATE") && in.accept("DEFERRED");
    if (in.sees("ASYNC")) {
      throw new StatementException(
          "REFRESH ASYNC is not supported. Use REFRESH MANUAL, or leave the clause out for a continuous view.");
    }
    in.accept("MANUAL");
    return new Statement.Refreshing(deferred);
  }

  private Map<String, String> properties() {
    Map<String, String> properties = new LinkedHashMap<>();
    for (Map.Entry<String, String> property : in.parenthesized(this::property)) {
      if (properties.put(property.getKey(), property.getValue()) != null) {
        throw new StatementException("Property " + property.getKey() + " is given twice.");
      }
    }
    return properties;
  }

  private Map.Entry<String, String> property() {
    String key = in.textUntil("a property's name", "=", ",", ")");
    in.expect("=");
    return Map.entry(key, in.textUntil("a value", ",", ")"));
  }

  private Statement.RefreshView refresh() {
    in.expect("MATERIALIZED VIEW");
    List<String> name = in.qualifiedName();
    Statement.PartitionRange range = null;
    if (in.accept("PARTITION")) {
      range = new Statement.PartitionRange(bound("START"), bound("END"));
    }
    boolean force = in.accept("FORCE");
    boolean waits = in.accept("WITH SYNC MODE") || !in.accept("WITH ASYNC MODE");
    return new Statement.RefreshView(name, range, force, waits);
  }

  private String bound(String keyword) {
    in.expect(keyword + " (");
    String value = in.textUntil("a value", ")");
    in.expect(")");
    return value;
  }
}
