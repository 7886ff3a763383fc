package dev.freshet.connectors.parquet;

import dev.freshet.connectors.catalog.RemoteTables;
import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.LongAdder;
import org.apache.flink.annotation.Internal;
import org.apache.iceberg.ContentFile;
import org.apache.iceberg.FileFormat;
import org.apache.iceberg.MetadataColumns;
import org.apache.iceberg.Schema;
import org.apache.iceberg.flink.data.RowDataUtil;
import org.apache.iceberg.io.FileIO;
import org.apache.iceberg.io.InputFile;
import org.apache.iceberg.shaded.com.github.benmanes.caffeine.cache.Cache;
import org.apache.iceberg.shaded.com.github.benmanes.caffeine.cache.Caffeine;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;
import org.jspecify.annotations.Nullable;

/**
 * A Parquet file of an Iceberg table, with its footer read. It holds nothing open, and threads may
 * share it.
 */
@Internal
public final class ParquetFile {
  private static final Cache<List<Object>, Footer> FOOTERS =
      Caffeine.newBuilder()
          .maximumWeight(Runtime.getRuntime().maxMemory() / 32)
          .<List<Object>, Footer>weigher((key, footer) -> footer.bytesInMemory())
          .expireAfterAccess(Duration.ofHours(1))
          .build();

  private static final long SMALL_PAGE_ROWS = 5000;

  private final InputFile input;
  private final boolean isReadOften;
  private final Map<Long, byte[]> held = new ConcurrentHashMap<>();
  final Footer footer;
  final LongAdder bytesRead = new LongAdder();

  /** Values that come from the table's metadata and not from the file, by field id. */
  final Map<Integer, ?> constants;

  /**
   * Reads the footer of a file that {@link #isPlain}.
   *
   * @param mapping the table's name mapping, which gives field ids to a file that has none
   * @param constants in Flink's internal classes
   * @param isReadOften whether its footer and pages are worth keeping
   */
  public ParquetFile(
      FileIO io,
      ContentFile<?> content,
      @Nullable String mapping,
      Map<Integer, ?> constants,
      boolean isReadOften) {
    this.isReadOften = isReadOften;
    this.input = io.newInputFile(content.location(), content.fileSizeInBytes());
    this.constants = constants;
    if (RemoteTables.isLocal(input) && !isReadOften) {
      footer = readFooter(mapping, content.recordCount());
      return;
    }
    // A file never changes, but the ids that a name mapping gives its columns may. On a local disk,
    // people also use a name again.
    List<Object> key =
        List.of(
            content.location(),
            content.fileSizeInBytes(),
            String.valueOf(mapping),
            RemoteTables.onDisk(input).map(File::lastModified).orElse(0L));
    Footer known = FOOTERS.getIfPresent(key);
    footer = known != null ? known : readFooter(mapping, content.recordCount());
    FOOTERS.put(key, footer);
  }

  private Footer readFooter(@Nullable String mapping, long recordCount) {
    try (FileBytes file = open()) {
      return file.decoding(() -> new Footer(file, mapping, recordCount));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  @Nullable KeptPages keptPages(StoredColumn column) {
    return isReadOften ? KeptPages.ofColumn(footer, column.leaf()) : null;
  }

  FileBytes open() {
    return new FileBytes(input, bytesRead, held);
  }

  /** For a benchmark that wants each of its runs to read them. */
  public static void forgetFooters() {
    FOOTERS.invalidateAll();
  }

  /** The same for the parts of files that were read lately. */
  public static void forgetRecentBytes() {
    FileBytes.RECENT.invalidateAll();
    KeptPages.forgetAll();
  }

  /** Whether a file is in Parquet, and not encrypted. */
  public static boolean isPlain(ContentFile<?> content) {
    return content.format() == FileFormat.PARQUET && content.keyMetadata() == null;
  }

  /** So far, by all its scans and for its footer. */
  public long bytesRead() {
    return bytesRead.sum();
  }

  public long rows() {
    return footer.rows;
  }

  /** Whether a {@link ParquetScan} can read all these columns. */
  public boolean decodes(Schema columns) {
    return footer.rows < Integer.MAX_VALUE && columns.columns().stream().allMatch(this::decodes);
  }

  /** Whether a lookup by the column decodes few rows for each key. */
  public boolean hasSmallPages(Types.NestedField field) {
    StoredColumn column = stored(field.fieldId(), field.type());
    return column != null && footer.pagesOf(column.leaf()) * SMALL_PAGE_ROWS >= footer.rows;
  }

  /** Whether any of its columns holds timestamps in the form of Spark and Hive. */
  public boolean hasInt96() {
    return footer.hasInt96;
  }

  private boolean decodes(Types.NestedField field) {
    int id = field.fieldId();
    if (MetadataColumns.metadataFieldIds().contains(id)) {
      return id == MetadataColumns.ROW_POSITION.fieldId()
          || id == MetadataColumns.FILE_PATH.fieldId();
    } else if (!field.type().isPrimitiveType()) {
      return false;
    } else if (constants.containsKey(id)) {
      return true;
    } else if (footer.field(id) == null) {
      return field.isOptional() || field.initialDefault() != null;
    }
    return stored(id, field.type()) != null;
  }

  @Nullable StoredColumn stored(int fieldId, Type type) {
    return constants.containsKey(fieldId) ? null : StoredColumn.find(footer, fieldId, type);
  }

  /** The value of a column that is not {@link #stored}. */
  @Nullable Object constant(Types.NestedField field) {
    return constants.containsKey(field.fieldId())
        ? constants.get(field.fieldId())
        : RowDataUtil.convertConstant(field.type(), field.initialDefault());
  }
}
