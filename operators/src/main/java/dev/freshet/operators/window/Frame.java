package dev.freshet.operators.window;

import java.io.Serializable;
import java.math.BigDecimal;
import org.apache.flink.annotation.Internal;
import org.jspecify.annotations.Nullable;

/**
 * The rows that an aggregate sees. A bound is an offset from the current row, negative for {@code
 * PRECEDING}, or null for {@code UNBOUNDED}.
 *
 * @param inRows whether offsets count rows; otherwise they are distances in the ordering column, in
 *     milliseconds where that is a date or a time
 */
@Internal
public record Frame(boolean inRows, @Nullable BigDecimal lower, @Nullable BigDecimal upper)
    implements Serializable {}
