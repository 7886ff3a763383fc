package dev.freshet.connectors.catalog;

import java.io.BufferedOutputStream;
import java.io.File;
import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.commons.io.FileUtils;
import org.apache.iceberg.Files;
import org.apache.iceberg.exceptions.AlreadyExistsException;
import org.apache.iceberg.exceptions.NotFoundException;
import org.apache.iceberg.io.InputFile;
import org.apache.iceberg.io.OutputFile;
import org.apache.iceberg.io.PositionOutputStream;
import org.apache.iceberg.io.SeekableInputStream;

/**
 * A file on a local disk. Through Hadoop, each would cost a file system of its own, a stack trace
 * and several looks at its folder.
 */
record LocalFile(String location, File file) implements InputFile, OutputFile {
  private static final Pattern WITHOUT_HOST = Pattern.compile("file:(?://)?(/[^/].*)");

  /** As in Hadoop, the path is taken as it is written, without decoding. */
  static Optional<LocalFile> at(String location) {
    return Optional.of(WITHOUT_HOST.matcher(location))
        .filter(Matcher::matches)
        .map(found -> new LocalFile(location, new File(found.group(1))));
  }

  @Override
  public long getLength() {
    long length = file.length();
    if (length == 0 && !exists()) {
      throw new NotFoundException("File does not exist: %s", location);
    }
    return length;
  }

  @Override
  public SeekableInputStream newStream() {
    return Files.localInput(file).newStream();
  }

  @Override
  public boolean exists() {
    return file.exists();
  }

  @Override
  public PositionOutputStream create() {
    if (exists()) {
      throw new AlreadyExistsException("Path already exists: %s", location);
    }
    return createOrOverwrite();
  }

  @Override
  public PositionOutputStream createOrOverwrite() {
    try {
      return new Buffered(FileUtils.openOutputStream(file));
    } catch (IOException e) {
      throw new UncheckedIOException("Failed to create file: " + location, e);
    }
  }

  @Override
  public InputFile toInputFile() {
    return this;
  }

  /** Parquet writes its headers and its footer a few bytes at a time. */
  private static final class Buffered extends PositionOutputStream {
    private final OutputStream out;
    private long position;

    Buffered(OutputStream file) {
      this.out = new BufferedOutputStream(file, 32 << 10);
    }

    @Override
    public long getPos() {
      return position;
    }

    @Override
    public void write(int value) throws IOException {
      out.write(value);
      position++;
    }

    @Override
    public void write(byte[] bytes, int at, int count) throws IOException {
      out.write(bytes, at, count);
      position += count;
    }

    @Override
    public void flush() throws IOException {
      out.flush();
    }

    @Override
    public void close() throws IOException {
      out.close();
    }
  }
}
