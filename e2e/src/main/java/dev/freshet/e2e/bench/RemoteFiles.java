package dev.freshet.e2e.bench;

import dev.freshet.connectors.catalog.WarehouseFileIO;
import java.io.IOException;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.LockSupport;
import org.apache.flink.annotation.Internal;
import org.apache.iceberg.flink.FlinkCatalogFactory;
import org.apache.iceberg.io.DelegateFileIO;
import org.apache.iceberg.io.FileInfo;
import org.apache.iceberg.io.IOUtil;
import org.apache.iceberg.io.InputFile;
import org.apache.iceberg.io.OutputFile;
import org.apache.iceberg.io.PositionOutputStream;
import org.apache.iceberg.io.RangeReadable;
import org.apache.iceberg.io.SeekableInputStream;

/**
 * Local files that cost the requests which Iceberg's S3 client would make for them. It counts
 * those, and can make each wait.
 */
@Internal
public final class RemoteFiles implements DelegateFileIO {
  private static final Map<String, Long> REQUESTS = new ConcurrentHashMap<>();

  /** That client reads through a shorter jump forwards. */
  private static final int SKIPPED_BYTES = 1 << 20;

  static volatile long delayMillis;

  private final WarehouseFileIO files = new WarehouseFileIO();
  private Map<String, String> options = Map.of();

  /** The requests of each method since the last call. */
  static Map<String, Long> takeCounts() {
    Map<String, Long> counts = new TreeMap<>(REQUESTS);
    REQUESTS.clear();
    return counts;
  }

  private static void request(String method) {
    REQUESTS.merge(method, 1L, Long::sum);
    long end = System.nanoTime() + delayMillis * 1_000_000;
    while (System.nanoTime() < end && !Thread.currentThread().isInterrupted()) {
      LockSupport.parkNanos(end - System.nanoTime());
    }
  }

  @Override
  public void initialize(Map<String, String> given) {
    options = new TreeMap<>(given);
    files.setConf(FlinkCatalogFactory.clusterHadoopConf());
  }

  @Override
  public Map<String, String> properties() {
    return options;
  }

  @Override
  public InputFile newInputFile(String path) {
    return new Input(files.newInputFile(path), false);
  }

  @Override
  public InputFile newInputFile(String path, long length) {
    return new Input(files.newInputFile(path, length), true);
  }

  @Override
  public OutputFile newOutputFile(String path) {
    return new Output(files.newOutputFile(path));
  }

  @Override
  public void deleteFile(String path) {
    request("DELETE");
    files.deleteFile(path);
  }

  @Override
  public void deleteFiles(Iterable<String> paths) {
    if (paths.iterator().hasNext()) {
      request("DELETE");
      files.deleteFiles(paths);
    }
  }

  @Override
  public Iterable<FileInfo> listPrefix(String prefix) {
    request("LIST");
    return files.listPrefix(prefix);
  }

  @Override
  public void deletePrefix(String prefix) {
    request("LIST");
    request("DELETE");
    files.deletePrefix(prefix);
  }

  private static final class Input implements InputFile {
    private final InputFile file;
    private boolean isKnown;

    Input(InputFile file, boolean isKnown) {
      this.file = file;
      this.isKnown = isKnown;
    }

    @Override
    public long getLength() {
      if (!isKnown) {
        request("HEAD");
        isKnown = true;
      }
      return file.getLength();
    }

    @Override
    public SeekableInputStream newStream() {
      return new Reading(file.newStream(), file);
    }

    @Override
    public String location() {
      return file.location();
    }

    @Override
    public boolean exists() {
      request("HEAD");
      return file.exists();
    }
  }

  private static final class Reading extends SeekableInputStream implements RangeReadable {
    private final SeekableInputStream in;
    private final InputFile file;
    private boolean isOpen;

    Reading(SeekableInputStream in, InputFile file) {
      this.in = in;
      this.file = file;
    }

    @Override
    public long getPos() throws IOException {
      return in.getPos();
    }

    @Override
    public void seek(long position) throws IOException {
      isOpen &= position >= in.getPos() && position - in.getPos() <= SKIPPED_BYTES;
      in.seek(position);
    }

    private SeekableInputStream opened() {
      if (!isOpen) {
        request("GET");
        isOpen = true;
      }
      return in;
    }

    @Override
    public int read() throws IOException {
      return opened().read();
    }

    @Override
    public int read(byte[] into, int at, int count) throws IOException {
      return opened().read(into, at, count);
    }

    @Override
    public void readFully(long position, byte[] into, int at, int count) throws IOException {
      request("GET");
      synchronized (in) {
        long before = in.getPos();
        in.seek(position);
        IOUtil.readFully(in, into, at, count);
        in.seek(before);
      }
    }

    @Override
    public int readTail(byte[] into, int at, int count) throws IOException {
      int size = (int) Math.min(count, file.getLength());
      readFully(file.getLength() - size, into, at, size);
      return size;
    }

    @Override
    public void close() throws IOException {
      in.close();
    }
  }

  private record Output(OutputFile file) implements OutputFile {
    @Override
    public PositionOutputStream create() {
      request("HEAD");
      return new Writing(file.create());
    }

    @Override
    public PositionOutputStream createOrOverwrite() {
      return new Writing(file.createOrOverwrite());
    }

    @Override
    public String location() {
      return file.location();
    }

    @Override
    public InputFile toInputFile() {
      return new Input(file.toInputFile(), false);
    }
  }

  private static final class Writing extends PositionOutputStream {
    private final PositionOutputStream out;
    private boolean isClosed;

    Writing(PositionOutputStream out) {
      this.out = out;
    }

    @Override
    public long getPos() throws IOException {
      return out.getPos();
    }

    @Override
    public void write(int value) throws IOException {
      out.write(value);
    }

    @Override
    public void write(byte[] bytes, int at, int count) throws IOException {
      out.write(bytes, at, count);
    }

    @Override
    public void close() throws IOException {
      if (!isClosed) {
        isClosed = true;
        request("PUT");
        out.close();
      }
    }
  }
}
