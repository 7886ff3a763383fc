package dev.freshet.connectors.parquet;

import java.util.List;
import java.util.zip.CRC32;
import org.apache.iceberg.shaded.org.apache.parquet.format.ColumnChunk;
import org.apache.iceberg.shaded.org.apache.parquet.format.ColumnMetaData;
import org.apache.iceberg.shaded.org.apache.parquet.format.CompressionCodec;
import org.apache.iceberg.shaded.org.apache.parquet.format.DataPageHeaderV2;
import org.apache.iceberg.shaded.org.apache.parquet.format.OffsetIndex;
import org.apache.iceberg.shaded.org.apache.parquet.format.PageHeader;
import org.apache.iceberg.shaded.org.apache.parquet.format.PageLocation;
import org.apache.iceberg.shaded.org.apache.parquet.format.PageType;
import org.jspecify.annotations.Nullable;

/**
 * Walks the pages of one column chunk, forwards. A page's body is read and decompressed only on
 * request.
 */
final class Pages {
  /** A page may be this large even if its chunk's recorded size is less. */
  private static final int PLAUSIBLE_BYTES = 16 << 20;

  private static final int USUAL_HEADER_BYTES = 256;

  /** For a shorter jump it costs less to read the headers on the way than the offset index. */
  private static final int JUMP_ROWS = 50_000;

  private final FileBytes file;
  private final Decompressor decompressor;
  private final ColumnChunk chunk;
  private final ColumnMetaData metadata;
  private final long chunkEnd;
  private final @Nullable KeptPages cache;
  private @Nullable List<PageLocation> locations;

  /** How many of the locations begin at or before the last row that was asked for. */
  private int passed;

  private byte[] window = {};
  private long windowStart;
  private int windowSize;
  private byte[] reused = {};

  private PageHeader header = new PageHeader();
  private long bodyOffset;
  private long nextOffset;
  private int firstRow;
  private int endRow;

  Pages(FileBytes file, Decompressor decompressor, ColumnChunk chunk, @Nullable KeptPages cache) {
    this.cache = cache;
    this.file = file;
    this.decompressor = decompressor;
    this.chunk = chunk;
    metadata = chunk.meta_data;
    nextOffset = Footer.startOf(metadata);
    file.requireRange(nextOffset, metadata.total_compressed_size);
    chunkEnd = nextOffset + metadata.total_compressed_size;
  }

  PageHeader header() {
    return header;
  }

  /** The current data page's first row, counted from the start of the row group. */
  int firstRow() {
    return firstRow;
  }

  int endRow() {
    return endRow;
  }

  /** Makes the dictionary page the current one, if the chunk has one. */
  boolean moveToDictionary() {
    nextOffset = Footer.startOf(metadata);
    firstRow = 0;
    endRow = 0;
    advance();
    return header.type == PageType.DICTIONARY_PAGE && header.isSetDictionary_page_header();
  }

  /** Makes the data page that holds a row the current one. */
  void moveTo(int row) {
    if (row - endRow > (locations == null ? JUMP_ROWS : 0)) {
      List<PageLocation> all = locations();
      for (; passed < all.size() && all.get(passed).first_row_index <= row; passed++) {
        if (all.get(passed).first_row_index > endRow) {
          endRow = (int) all.get(passed).first_row_index;
          nextOffset = all.get(passed).offset;
        }
      }
    }
    while (row >= endRow) {
      advance();
    }
  }

  /** The data pages by the offset index, or none if the file has no such index. */
  List<PageLocation> locations() {
    if (locations == null) {
      locations = chunk.offset_index_length > 0 ? readLocations() : List.of();
    }
    return locations;
  }

  private List<PageLocation> readLocations() {
    byte[] bytes = file.read(chunk.offset_index_offset, chunk.offset_index_length);
    List<PageLocation> pages =
        ThriftInput.parse(new OffsetIndex(), bytes, "an offset index").page_locations;
    long row = 0;
    for (PageLocation page : pages) {
      Malformed.unless(
          page.first_row_index >= row && page.first_row_index <= metadata.num_values,
          "an offset index is out of order");
      row = page.first_row_index;
    }
    Malformed.unless(
        pages.isEmpty() || pages.get(0).first_row_index == 0, "an offset index omits rows");
    return pages;
  }

  private void advance() {
    readHeader();
    Malformed.unless(header.type != null, "a page is of no known kind");
    file.requireRange(bodyOffset, header.compressed_page_size);
    nextOffset = bodyOffset + header.compressed_page_size;
    int rows = 0;
    if (header.type == PageType.DATA_PAGE) {
      rows = header.isSetData_page_header() ? header.data_page_header.num_values : -1;
    } else if (header.type == PageType.DATA_PAGE_V2) {
      rows = header.isSetData_page_header_v2() ? header.data_page_header_v2.num_values : -1;
    }
    Malformed.unless(
        rows >= 0 && rows <= metadata.num_values - endRow,
        "a page has more rows than its row group");
    firstRow = endRow;
    endRow += rows;
  }

  /** A header's length is known only once it is parsed, and its statistics may be long. */
  private void readHeader() {
    Malformed.unless(nextOffset < chunkEnd, "a column ends before its row group does");
    long left = chunkEnd - nextOffset;
    for (long size = USUAL_HEADER_BYTES; ; size *= 16) {
      Bytes bytes = load(nextOffset, (int) Math.min(size, left));
      header = new PageHeader();
      int end = ThriftInput.parse(header, bytes.data, bytes.at, bytes.end);
      if (end >= 0) {
        bodyOffset = nextOffset + end - bytes.at;
        return;
      }
      Malformed.unless(size < Math.min(left, PLAUSIBLE_BYTES), "a page header is damaged");
    }
  }

  /**
   * The current page, decompressed, with {@link Bytes#PADDING}. Unless it is to be {@code kept},
   * the next page overwrites it.
   */
  Bytes body(boolean kept) {
    int size = header.uncompressed_page_size;
    Malformed.unless(
        size >= 0 && size <= Math.max(PLAUSIBLE_BYTES, metadata.total_uncompressed_size),
        "a page is larger than its column");
    return new Bytes(
        cache == null ? read(size, kept) : cache.page(bodyOffset, () -> read(size, true)), 0, size);
  }

  private byte[] read(int size, boolean kept) {
    Bytes stored = load(bodyOffset, header.compressed_page_size);
    if (header.isSetCrc()) {
      CRC32 checksum = new CRC32();
      checksum.update(stored.data, stored.at, stored.remaining());
      Malformed.unless((int) checksum.getValue() == header.crc, "a page fails its checksum");
    }
    int padded = Math.addExact(size, Bytes.PADDING);
    if (!kept && reused.length < padded) {
      reused = new byte[withSlack(padded)];
    }
    byte[] page = kept ? new byte[padded] : reused;
    CompressionCodec codec = metadata.codec;
    int levels = 0;
    if (header.type == PageType.DATA_PAGE_V2) {
      DataPageHeaderV2 v2 = header.data_page_header_v2;
      levels = Math.addExact(v2.repetition_levels_byte_length, v2.definition_levels_byte_length);
      Malformed.unless(levels <= size, "a page ends before its values do");
      System.arraycopy(stored.data, stored.skip(levels), page, 0, levels);
      codec = v2.is_compressed ? codec : CompressionCodec.UNCOMPRESSED;
    }
    decompressor.decompress(codec, stored, page, levels, size - levels);
    return page;
  }

  private Bytes load(long offset, int count) {
    file.requireRange(offset, count);
    if (offset < windowStart || offset + count > windowStart + windowSize) {
      int size =
          (int) Math.max(count, Math.min((long) count + FileBytes.READ_AHEAD, chunkEnd - offset));
      byte[] filled = window.length < size ? new byte[withSlack(size)] : window;
      int held = 0;
      if (offset >= windowStart && offset < windowStart + windowSize) {
        held = (int) (windowStart + windowSize - offset);
        System.arraycopy(window, windowSize - held, filled, 0, held);
      }
      file.read(offset + held, filled, held, size - held);
      window = filled;
      windowStart = offset;
      windowSize = size;
    }
    int at = (int) (offset - windowStart);
    return new Bytes(window, at, at + count);
  }

  /** Pages of one chunk are of about one size, so the next will probably fit too. */
  private static int withSlack(int size) {
    return Math.max(size, size + size / 8);
  }
}
