package org.apache.iceberg.jdbc;

import dev.freshet.connectors.catalog.Workers;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.util.List;
import java.util.Locale;
import java.util.UUID;
import org.apache.commons.lang3.StringUtils;
import org.apache.commons.lang3.math.NumberUtils;
import org.apache.flink.annotation.Internal;
import org.apache.iceberg.CatalogUtil;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.TableMetadataParser;
import org.apache.iceberg.TableOperations;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.exceptions.CommitStateUnknownException;
import org.apache.iceberg.util.Tasks;

/**
 * Commits to several tables of a JDBC catalog in one SQL transaction. It leans on that catalog's
 * connections, its table, and its names for metadata files.
 */
@Internal
public final class JdbcTransaction {
  private static final String UPDATE =
      "UPDATE iceberg_tables SET metadata_location = ?, previous_metadata_location = ?"
          + " WHERE table_namespace = ? AND table_name = ? AND metadata_location = ?"
          + " AND catalog_name = ?";

  /** One table's commit. */
  public record Move(
      TableIdentifier name, TableOperations table, TableMetadata from, TableMetadata to) {}

  private JdbcTransaction() {}

  /** Returns false, with nothing done, if another writer has moved one of the tables. */
  public static boolean commit(JdbcCatalog catalog, List<Move> moves) {
    List<String> files = moves.stream().map(JdbcTransaction::nextFile).toList();
    Tasks.range(moves.size())
        .executeWith(Workers.PLANNING)
        .run(i -> write(catalog, moves.get(i), files.get(i)));
    boolean landed;
    try {
      landed =
          catalog
              .connectionPool()
              .run(connection -> update(connection, catalog, moves, files), false);
    } catch (SQLException e) {
      throw new CommitStateUnknownException(e);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new CommitStateUnknownException(e);
    }
    for (int i = 0; i < moves.size(); i++) {
      Move move = moves.get(i);
      if (landed) {
        CatalogUtil.deleteRemovedMetadataFiles(move.table().io(), move.from(), move.to());
      } else {
        move.table().io().deleteFile(files.get(i));
      }
    }
    return landed;
  }

  private static String nextFile(Move move) {
    String last = StringUtils.substringAfterLast(move.from().metadataFileLocation(), "/");
    return move.table()
        .metadataFileLocation(
            String.format(
                Locale.ROOT,
                "%05d-%s.metadata.json",
                NumberUtils.toInt(StringUtils.substringBefore(last, "-"), -1) + 1,
                UUID.randomUUID()));
  }

  private static void write(JdbcCatalog catalog, Move move, String file) {
    TableMetadataParser.overwrite(move.to(), move.table().io().newOutputFile(file));
    RememberingCatalog.remember(catalog.name(), move.name(), move.to(), file);
  }

  private static boolean update(
      Connection connection, JdbcCatalog catalog, List<Move> moves, List<String> files)
      throws SQLException {
    connection.setAutoCommit(false);
    boolean landed = false;
    try (PreparedStatement update = connection.prepareStatement(UPDATE)) {
      for (int i = 0; i < moves.size(); i++) {
        Move move = moves.get(i);
        update.setString(1, files.get(i));
        update.setString(2, move.from().metadataFileLocation());
        update.setString(3, JdbcUtil.namespaceToString(move.name().namespace()));
        update.setString(4, move.name().name());
        update.setString(5, move.from().metadataFileLocation());
        update.setString(6, catalog.name());
        if (update.executeUpdate() != 1) {
          return false;
        }
      }
      connection.commit();
      landed = true;
      return true;
    } finally {
      if (!landed) {
        connection.rollback();
      }
      connection.setAutoCommit(true);
    }
  }
}
