package dev.freshet.connectors.parquet;

import dev.freshet.operators.expression.ViewFailure;
import java.io.Closeable;
import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.Supplier;
import org.apache.iceberg.Files;
import org.apache.iceberg.hadoop.HadoopInputFile;
import org.apache.iceberg.io.InputFile;
import org.apache.iceberg.io.RangeReadable;
import org.apache.iceberg.io.SeekableInputStream;

/** An open file, read by offset. One thread uses it at a time. */
final class FileBytes implements Closeable {
  private static final int LOCAL_READ_AHEAD = 2 << 10;
  private static final int REMOTE_READ_AHEAD = 4 << 20;

  final long length;

  /** How many more bytes cost less to read than another request does. */
  final int readAhead;

  private final String location;
  private final LongAdder bytesRead;
  private final SeekableInputStream stream;

  FileBytes(InputFile file, LongAdder bytesRead) {
    this.bytesRead = bytesRead;
    InputFile source = file;
    if (file instanceof HadoopInputFile hadoop
        && "file".equals(hadoop.getFileSystem().getUri().getScheme())) {
      // Hadoop's local streams copy through small buffers, and look for a checksum file.
      source = Files.localInput(new File(hadoop.getPath().toUri().getPath()));
      readAhead = LOCAL_READ_AHEAD;
    } else {
      readAhead = REMOTE_READ_AHEAD;
    }
    location = file.location();
    length = source.getLength();
    stream = source.newStream();
  }

  byte[] read(long offset, int count) {
    requireRange(offset, count);
    byte[] bytes = new byte[count];
    read(offset, bytes, 0, count);
    return bytes;
  }

  void read(long offset, byte[] into, int at, int count) {
    requireRange(offset, count);
    bytesRead.add(count);
    try {
      if (stream instanceof RangeReadable ranges) {
        ranges.readFully(offset, into, at, count);
      } else {
        stream.seek(offset);
        Malformed.unless(stream.readNBytes(into, at, count) == count, "it is cut short");
      }
    } catch (IOException e) {
      throw new UncheckedIOException("cannot read file " + location + ": " + e.getMessage(), e);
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
    stream.close();
  }
}
