package dev.freshet.connectors.catalog;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.regex.Pattern;
import org.apache.iceberg.inmemory.InMemoryInputFile;
import org.apache.iceberg.io.DelegateFileIO;
import org.apache.iceberg.io.InputFile;
import org.apache.iceberg.io.OutputFile;
import org.apache.iceberg.io.PositionOutputStream;
import org.apache.iceberg.io.SeekableInputStream;
import org.apache.iceberg.shaded.com.github.benmanes.caffeine.cache.Cache;
import org.apache.iceberg.shaded.com.github.benmanes.caffeine.cache.Caffeine;
import org.jspecify.annotations.Nullable;

/**
 * Keeps the small files that this process writes or reads, for all its tables. That is safe because
 * a table's files have unique names and never change. Iceberg's own cache holds manifests alone,
 * for one client, and only once they have been read back.
 */
final class CachingFileIO extends ForwardingFileIO {
  private static final int SMALL_BYTES = 1 << 20;

  /** Not the numbered metadata of a Hadoop catalog, whose names come again. */
  private static final Pattern METADATA =
      Pattern.compile(".*/(snap-[^/]*\\.avro|\\d+-[^/]*\\.metadata\\.json)");

  private static final Cache<String, byte[]> CONTENTS =
      Caffeine.newBuilder()
          .maximumWeight(Runtime.getRuntime().maxMemory() / 32)
          .<String, byte[]>weigher((location, bytes) -> location.length() + bytes.length)
          .expireAfterAccess(Duration.ofHours(1))
          .build();

  private final DelegateFileIO files;

  CachingFileIO(DelegateFileIO files) {
    this.files = files;
  }

  static void forgetAll() {
    CONTENTS.invalidateAll();
  }

  @Override
  DelegateFileIO files() {
    return files;
  }

  /** Of the files whose length is not given, only metadata and manifest lists are kept. */
  @Override
  public InputFile newInputFile(String path) {
    InputFile file = files.newInputFile(path);
    return (METADATA.matcher(path).matches() || CONTENTS.asMap().containsKey(file.location()))
            && !RemoteTables.isLocal(file)
        ? new Cached(file)
        : file;
  }

  @Override
  public InputFile newInputFile(String path, long length) {
    InputFile file = files.newInputFile(path, length);
    return length <= SMALL_BYTES && !RemoteTables.isLocal(file) ? new Cached(file) : file;
  }

  @Override
  public OutputFile newOutputFile(String path) {
    OutputFile file = files.newOutputFile(path);
    return RemoteTables.isLocal(file.toInputFile()) ? file : new Output(file);
  }

  @Override
  public void close() {
    files.close();
  }

  private record Cached(InputFile file) implements InputFile {
    @Override
    public String location() {
      return file.location();
    }

    private byte[] bytes() {
      // Not inside the cache's lock, which a slow request would hold.
      byte[] bytes = CONTENTS.getIfPresent(location());
      if (bytes == null) {
        try (InputStream in = file.newStream()) {
          bytes = in.readAllBytes();
        } catch (IOException e) {
          throw new UncheckedIOException(
              "cannot read file " + location() + ": " + e.getMessage(), e);
        }
        CONTENTS.put(location(), bytes);
      }
      return bytes;
    }

    @Override
    public long getLength() {
      return bytes().length;
    }

    @Override
    public SeekableInputStream newStream() {
      return new InMemoryInputFile(location(), bytes()).newStream();
    }

    @Override
    public boolean exists() {
      return file.exists();
    }
  }

  private final class Output implements OutputFile {
    private final OutputFile file;

    Output(OutputFile file) {
      this.file = file;
    }

    /** Asking whether the name is free would cost a request, and each name holds a UUID. */
    @Override
    public PositionOutputStream create() {
      return createOrOverwrite();
    }

    @Override
    public PositionOutputStream createOrOverwrite() {
      CONTENTS.invalidate(location());
      return new Copying(location(), file.createOrOverwrite());
    }

    @Override
    public String location() {
      return file.location();
    }

    @Override
    public InputFile toInputFile() {
      return newInputFile(location());
    }
  }

  private static final class Copying extends PositionOutputStream {
    private final String path;
    private final PositionOutputStream out;
    private @Nullable ByteArrayOutputStream copy = new ByteArrayOutputStream();

    Copying(String path, PositionOutputStream out) {
      this.path = path;
      this.out = out;
    }

    @Override
    public long getPos() throws IOException {
      return out.getPos();
    }

    @Override
    public long storedLength() throws IOException {
      return out.storedLength();
    }

    @Override
    public void write(int value) throws IOException {
      write(new byte[] {(byte) value}, 0, 1);
    }

    @Override
    public void write(byte[] bytes, int at, int count) throws IOException {
      ByteArrayOutputStream kept = copy != null && copy.size() <= SMALL_BYTES - count ? copy : null;
      // After a write that has failed, nothing is kept.
      copy = null;
      out.write(bytes, at, count);
      if (kept != null) {
        kept.write(bytes, at, count);
      }
      copy = kept;
    }

    @Override
    public void flush() throws IOException {
      out.flush();
    }

    @Override
    public void close() throws IOException {
      ByteArrayOutputStream kept = copy;
      copy = null;
      out.close();
      if (kept != null) {
        CONTENTS.put(path, kept.toByteArray());
      }
    }
  }
}
