package dev.freshet.connectors.parquet;

import dev.freshet.connectors.catalog.RemoteTables;
import dev.freshet.operators.expression.ViewFailure;
import java.io.Closeable;
import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.Supplier;
import org.apache.iceberg.Files;
import org.apache.iceberg.io.InputFile;
import org.apache.iceberg.io.RangeReadable;
import org.apache.iceberg.io.SeekableInputStream;
import org.apache.iceberg.shaded.com.github.benmanes.caffeine.cache.Cache;
import org.apache.iceberg.shaded.com.github.benmanes.caffeine.cache.Caffeine;
import org.apache.iceberg.shaded.com.github.benmanes.caffeine.cache.Scheduler;
import org.jspecify.annotations.Nullable;

/** An open file, read by offset. One thread uses it at a time. */
final class FileBytes implements Closeable {
  /** How many more bytes cost less to read than another call does. */
  static final int READ_AHEAD = 2 << 10;

  /** Outside the ranges that were expected, the least that a request to remote storage fetches. */
  private static final int REMOTE_BYTES = 128 << 10;

  private static final int HELD_REQUESTS = 8;
  private static final int EARLY_BYTES = 2 << 20;

  /**
   * A refresh reads the same parts of a file for several terms of its change, and for its commit.
   */
  static final Cache<List<Object>, byte[]> RECENT =
      Caffeine.newBuilder()
          .maximumWeight(Runtime.getRuntime().maxMemory() / 16)
          .<List<Object>, byte[]>weigher((key, bytes) -> bytes.length)
          .softValues()
          .expireAfterAccess(Duration.ofSeconds(10))
          .scheduler(Scheduler.systemScheduler())
          .build();

  final long length;
  private final InputFile source;
  private final String location;
  private final LongAdder bytesRead;

  /** Absent for a remote file, which is read by requests that may run side by side. */
  private final @Nullable SeekableInputStream stream;

  private @Nullable Prefetch prefetch;

  /** What was fetched outside the prefetch, by offset. A file's tail holds its page indexes. */
  private final Map<Long, byte[]> held;

  /** The scans of one file share {@code held}, which must be a concurrent map. */
  FileBytes(InputFile file, LongAdder bytesRead, Map<Long, byte[]> held) {
    this.bytesRead = bytesRead;
    this.held = held;
    Optional<File> local = RemoteTables.onDisk(file);
    // Hadoop's local streams copy through small buffers, and look for a checksum file.
    source = local.map(Files::localInput).orElse(file);
    location = file.location();
    length = source.getLength();
    stream = local.isPresent() ? source.newStream() : null;
  }

  boolean isRemote() {
    return stream == null;
  }

  /** Starts to fetch the ranges, of which that many are read in turn. */
  void expect(List<Prefetch.Range> ranges, int columns) {
    prefetch = new Prefetch(ranges, columns, this::heldOrRequested);
  }

  /** Says that no range which ends before the offset is still wanted. */
  void skipTo(long offset) {
    if (prefetch != null) {
      prefetch.skipTo(offset);
    }
  }

  byte[] read(long offset, int count) {
    requireRange(offset, count);
    byte[] bytes = new byte[count];
    read(offset, bytes, 0, count);
    return bytes;
  }

  void read(long offset, byte[] into, int at, int count) {
    requireRange(offset, count);
    try {
      if (stream != null) {
        read(stream, offset, into, at, count);
        return;
      }
      for (int done = 0; done < count; ) {
        int taken =
            prefetch == null ? 0 : prefetch.read(offset + done, into, at + done, count - done);
        done += taken > 0 ? taken : readUnexpected(offset + done, into, at + done, count - done);
      }
    } catch (IOException e) {
      throw new UncheckedIOException("cannot read file " + location + ": " + e.getMessage(), e);
    }
  }

  private int readUnexpected(long offset, byte[] into, int at, int count) throws IOException {
    byte[] bytes = findHeld(offset, count);
    if (bytes == null) {
      int size = (int) Math.min(length, Math.max(count, REMOTE_BYTES));
      long start = Math.min(offset, length - size);
      byte[] fetched = request(start, size);
      if (held.size() >= HELD_REQUESTS) {
        held.clear();
      }
      held.put(start, fetched);
      System.arraycopy(fetched, (int) (offset - start), into, at, count);
    } else {
      System.arraycopy(bytes, 0, into, at, count);
    }
    return count;
  }

  private byte @Nullable [] findHeld(long offset, int count) {
    for (Map.Entry<Long, byte[]> part : held.entrySet()) {
      long from = offset - part.getKey();
      if (from >= 0 && from + count <= part.getValue().length) {
        return Arrays.copyOfRange(part.getValue(), (int) from, (int) from + count);
      }
    }
    return null;
  }

  private byte[] heldOrRequested(long offset, int count) throws IOException {
    byte[] bytes = findHeld(offset, count);
    return bytes != null ? bytes : request(offset, count);
  }

  /**
   * Fetches the ranges now, for a scan that has yet to begin, if they are small. To have only some
   * would not spare that scan its wait.
   */
  void holdIfSmall(List<Prefetch.Range> ranges) throws IOException {
    List<Prefetch.Range> blocks = Prefetch.blocksOf(ranges);
    if (blocks.stream().mapToLong(Prefetch.Range::size).sum() > EARLY_BYTES
        || held.size() + blocks.size() > HELD_REQUESTS) {
      return;
    }
    Prefetch all = new Prefetch(blocks, 1, this::heldOrRequested);
    try {
      for (Prefetch.Range block : blocks) {
        byte[] bytes = new byte[block.size()];
        all.read(block.start(), bytes, 0, bytes.length);
        held.put(block.start(), bytes);
      }
    } finally {
      all.skipTo(Long.MAX_VALUE);
    }
  }

  private byte[] request(long offset, int count) throws IOException {
    List<Object> key = List.of(location, offset, count);
    byte[] bytes = RECENT.getIfPresent(key);
    if (bytes == null) {
      bytes = new byte[count];
      try (SeekableInputStream own = source.newStream()) {
        read(own, offset, bytes, 0, count);
      }
      RECENT.put(key, bytes);
    }
    return bytes;
  }

  private void read(SeekableInputStream in, long offset, byte[] into, int at, int count)
      throws IOException {
    bytesRead.add(count);
    if (in instanceof RangeReadable ranges) {
      ranges.readFully(offset, into, at, count);
    } else {
      in.seek(offset);
      Malformed.unless(in.readNBytes(into, at, count) == count, "it is cut short");
    }
  }

  void requireRange(long offset, long count) {
    Malformed.unless(
        offset >= 0 && count >= 0 && offset <= length - count, "it points past its own end");
  }

  /**
   * Runs a decoder. Decoders check every size before they allocate, and leave an index that is out
   * of range to the JVM's own checks.
   */
  <T> T decoding(Supplier<T> decoder) {
    try {
      return decoder.get();
    } catch (Malformed | IndexOutOfBoundsException | ArithmeticException e) {
      String problem = e instanceof Malformed ? e.getMessage() : "a number in it is out of range";
      ViewFailure failure =
          new ViewFailure("cannot read Parquet file " + location + ": " + problem);
      failure.addSuppressed(e);
      throw failure;
    }
  }

  @Override
  public void close() throws IOException {
    skipTo(Long.MAX_VALUE);
    if (stream != null) {
      stream.close();
    }
  }
}
