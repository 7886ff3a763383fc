package dev.freshet.connectors.commit;

import dev.freshet.connectors.format.Position;
import org.apache.flink.annotation.Internal;
import org.jspecify.annotations.Nullable;
/**
 * The enumerator's word that an epoch commits.
 *
 * @param replacesAll whether the epoch's rows take the place of all that the view holds
 * @param flush the flush request that the commit answers
 */
@Internal
public record CommitNotice(Position position, boolean replacesAll, long flush, @Nullable String rebuildReason) {}
