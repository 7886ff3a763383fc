package dev.freshet.connectors.source;

import dev.freshet.connectors.catalog.TableAddress;
import dev.freshet.connectors.clock.Clock;
import dev.freshet.connectors.commit.CommitPart;
import java.io.Serializable;
import java.util.List;
import java.util.stream.Stream;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.types.logical.RowType;
import org.apache.iceberg.flink.FlinkSchemaUtil;

/** What the source and the committer know of the view that their job maintains. */
@Internal
public record FollowedView(
    TableAddress table, String jobId, List<TableRead> reads, Clock.Settings clock)
    implements Serializable {
  /** The route of the one empty row from which a backfill makes the query's constant rows. */
  public int unitRoute() {
    return reads.size();
  }

  /** The route of the notices to the committer. */
  public int noticeRoute() {
    return reads.size() + 1;
  }

  /** The row type of each of the source's routes. */
  public List<RowType> routeTypes() {
    return Stream.concat(
            reads.stream().map(read -> FlinkSchemaUtil.convert(read.selection().columns())),
            Stream.of(RowType.of(), CommitPart.ROW_TYPE))
        .toList();
  }
}
