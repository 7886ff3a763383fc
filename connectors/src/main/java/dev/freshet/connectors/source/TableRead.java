package dev.freshet.connectors.source;

import dev.freshet.connectors.catalog.TableAddress;
import dev.freshet.connectors.diff.Selection;
import dev.freshet.connectors.format.SourceState;
import java.io.Serializable;
import org.apache.flink.annotation.Internal;

/**
 * One base table of a continuous view.
 *
 * @param source the table's entry in a position
 */
@Internal
public record TableRead(TableAddress address, SourceState source, Selection selection)
    implements Serializable {}
