package dev.freshet.jobs.cluster;

import org.apache.flink.annotation.Internal;

/**
 * How far a backfill or a refresh has come.
 *
 * @param fraction from 0 to 1
 */
@Internal
public record Progress(String stage, long rowsRead, double fraction) {}
