package dev.freshet.connectors.encode;

import dev.freshet.operators.batch.Batch;
import dev.freshet.operators.batch.BytesVector;
import dev.freshet.operators.batch.LongVector;
import dev.freshet.operators.batch.Vector;
import dev.freshet.operators.hash.KeyTable;
import java.io.IOException;
import java.util.Arrays;
import java.util.List;
import org.apache.flink.table.types.logical.BigIntType;
import org.apache.flink.table.types.logical.VarBinaryType;
import org.apache.iceberg.shaded.org.apache.parquet.bytes.BytesInput;
import org.apache.iceberg.shaded.org.apache.parquet.column.ColumnDescriptor;
import org.apache.iceberg.shaded.org.apache.parquet.column.Encoding;
import org.apache.iceberg.shaded.org.apache.parquet.column.page.DictionaryPage;
import org.apache.iceberg.shaded.org.apache.parquet.column.page.PageWriter;
import org.apache.iceberg.shaded.org.apache.parquet.column.statistics.Statistics;
import org.apache.iceberg.shaded.org.apache.parquet.column.values.bloomfilter.BloomFilter;
import org.apache.iceberg.shaded.org.apache.parquet.column.values.bloomfilter.BloomFilterWriter;
import org.apache.iceberg.shaded.org.apache.parquet.hadoop.ColumnChunkPageWriteStore;
import org.jspecify.annotations.Nullable;

/**
 * Encodes one column of one row group into pages. They use a dictionary for as long as that pays,
 * and are plain from then on. Delta encodings are left out, since not every engine reads them.
 */
final class ChunkWriter {
  /** A source's dictionary with more entries is not worth an array of their numbers here. */
  private static final int REMEMBERED_ENTRIES = 1 << 19;

  private final ColumnDescriptor column;
  private final PlainEncoder encoder;
  private final ParquetSettings settings;
  private final PageWriter pages;
  private final BloomFilterWriter bloomFilters;
  private final @Nullable BloomFilter bloomFilter;

  /** Absent once the pages are plain. */
  private @Nullable KeyTable dictionary;

  private long dictionaryBytes;

  /** The entries that finished pages refer to. */
  private int usedEntries;

  // The page that is open. Its values are in codes while there is a dictionary, and else in body.
  private final PageBuffer body = new PageBuffer();
  private int[] codes = {};
  private Statistics<?> statistics;
  private int rows;
  private int values;
  private long plainBytes;
  private boolean ascends;
  private long last;

  /** 1 for a row that has a value. They are filled in only from the page's first null on. */
  private int[] levels = {};

  ChunkWriter(
      ColumnDescriptor column,
      PlainEncoder encoder,
      ParquetSettings settings,
      ColumnChunkPageWriteStore store,
      @Nullable BloomFilter bloomFilter) {
    this.column = column;
    this.encoder = encoder;
    this.settings = settings;
    this.pages = store.getPageWriter(column);
    this.bloomFilters = store.getBloomFilterWriter(column);
    this.bloomFilter = bloomFilter;
    this.statistics = Statistics.createStats(column.getPrimitiveType());
    if (encoder instanceof PlainEncoder.Strings) {
      dictionary = new KeyTable(List.of(new VarBinaryType(VarBinaryType.MAX_LENGTH)));
    } else if (encoder instanceof PlainEncoder.Numbers) {
      dictionary = new KeyTable(List.of(new BigIntType()));
    }
  }

  /** About what the chunk would take in the file, with the open page not yet compressed. */
  long bytes() {
    return pages.getMemSize() + (dictionary == null ? body.size() : dictionaryBytes + values);
  }

  long memory() {
    return pages.getMemSize()
        + body.capacity()
        + (long) Integer.BYTES * (codes.length + levels.length)
        + (dictionary == null ? 0 : dictionary.bytes())
        + (bloomFilter == null ? 0 : bloomFilter.getBitsetSize());
  }

  /**
   * Adds at most a page of rows.
   *
   * @param source says which rows are null
   * @param present the values of the others
   * @param bytes their plain size
   */
  void add(Vector source, Vector present, long bytes) throws IOException {
    if (rows + source.size > settings.pageRows()
        || plainBytes + bytes > settings.pageBytes()
        || (ascends && rows >= settings.keyPageRows())) {
      finishPage();
    }
    if (values < rows || present.size < source.size) {
      addLevels(source);
    }
    rows += source.size;
    plainBytes += bytes;
    if (present.size == 0) {
      return;
    }
    if (dictionary == null) {
      ascends = (values == 0 || ascends) && goesOnAscending(present);
      addPlain(present);
      values += present.size;
    } else {
      addCodes(dictionary, present);
    }
  }

  private boolean goesOnAscending(Vector present) {
    if (!(present instanceof LongVector numbers) || !(encoder instanceof PlainEncoder.Numbers)) {
      return false;
    }
    for (int row = 0; row < numbers.size; row++) {
      if (numbers.values[row] < last && values + row > 0) {
        return false;
      }
      last = numbers.values[row];
    }
    return true;
  }

  private void addLevels(Vector source) {
    levels = withRoom(levels, rows + source.size);
    if (values == rows) {
      Arrays.fill(levels, 0, rows, 1);
    }
    for (int row = 0; row < source.size; row++) {
      levels[rows + row] = source.isNull(row) ? 0 : 1;
    }
  }

  private int[] withRoom(int[] array, int length) {
    return length <= array.length
        ? array
        : Arrays.copyOf(array, Math.max(length, Math.min(2 * array.length, settings.pageRows())));
  }

  private void addPlain(Vector present) {
    encoder.write(present, body);
    describe(present);
  }

  /** Enters values in the page's bounds and the chunk's bloom filter. */
  private void describe(Vector present) {
    encoder.bound(present, statistics);
    if (bloomFilter != null) {
      for (int row = 0; row < present.size; row++) {
        bloomFilter.insertHash(encoder.hash(present, row, bloomFilter));
      }
    }
  }

  private void addCodes(KeyTable entries, Vector present) throws IOException {
    int known = entries.size();
    int[] numbers =
        entries.add(new Batch(present.size, BytesVector.unshared(present, REMEMBERED_ENTRIES)));
    codes = withRoom(codes, values + present.size);
    System.arraycopy(numbers, 0, codes, values, present.size);
    values += present.size;
    if (entries.size() > known) {
      dictionaryBytes += encoder.bytes(entries.keys(known, entries.size()).column(0));
      if (dictionaryBytes > settings.dictionaryBytes() || !pays(entries, settings.pageRows())) {
        turnPlain(entries);
      }
    }
  }

  /**
   * Whether a page of so many values brings few new entries. Strings may bring more than numbers,
   * since readers test each entry only once, and a short page is measured by the dictionary.
   */
  private boolean pays(KeyTable entries, int pageValues) {
    int allowed = pageValues / (encoder instanceof PlainEncoder.Strings ? 2 : 5);
    return entries.size() - usedEntries <= Math.max(allowed, usedEntries / 4);
  }

  private void turnPlain(KeyTable entries) throws IOException {
    writeDictionary(entries);
    addPlain(entries.keys(0, entries.size()).column(0).take(codes, values));
    codes = new int[0];
  }

  private void writeDictionary(KeyTable entries) throws IOException {
    dictionary = null;
    if (usedEntries > 0) {
      encoder.write(entries.keys(0, usedEntries).column(0), body);
      pages.writeDictionaryPage(new DictionaryPage(body.input(), usedEntries, Encoding.PLAIN));
      body.clear();
    }
  }

  private void finishPage() throws IOException {
    if (rows == 0) {
      return;
    }
    if (dictionary != null && !pays(dictionary, values)) {
      turnPlain(dictionary);
    }
    Encoding encoding = Encoding.PLAIN;
    // A page of nulls that comes before any value has no dictionary to refer to.
    if (dictionary != null && dictionary.size() > 0) {
      encoding = Encoding.RLE_DICTIONARY;
      writeCodes(dictionary);
    } else if (encoder instanceof PlainEncoder.Booleans) {
      PlainEncoder.Booleans.pack(body);
    }
    statistics.incrementNumNulls((long) rows - values);
    pages.writePage(
        BytesInput.concat(encodedLevels(), body.input()),
        rows,
        rows,
        statistics,
        Encoding.RLE,
        Encoding.RLE,
        encoding);
    statistics = Statistics.createStats(column.getPrimitiveType());
    body.clear();
    rows = 0;
    values = 0;
    ascends = false;
    plainBytes = 0;
  }

  private void writeCodes(KeyTable entries) {
    usedEntries = entries.size();
    int width = Math.max(1, Integer.SIZE - Integer.numberOfLeadingZeros(usedEntries - 1));
    body.write(width);
    body.writeHybrid(codes, values, width);
    boolean[] inPage = new boolean[usedEntries];
    for (int i = 0; i < values; i++) {
      inPage[codes[i]] = true;
    }
    int distinct = 0;
    for (int code = 0; code < usedEntries; code++) {
      if (inPage[code]) {
        codes[distinct++] = code;
      }
    }
    if (distinct > 0) {
      describe(entries.keys(0, usedEntries).column(0).take(codes, distinct));
    }
  }

  private BytesInput encodedLevels() {
    if (column.getMaxDefinitionLevel() == 0) {
      return BytesInput.empty();
    }
    PageBuffer encoded = new PageBuffer();
    if (values == rows) {
      encoded.writeRepeat(1, rows, 1);
    } else {
      encoded.writeHybrid(levels, rows, 1);
    }
    return BytesInput.concat(BytesInput.fromInt(encoded.size()), encoded.input());
  }

  /** Hands all that is left to the store. */
  void finish() throws IOException {
    finishPage();
    if (dictionary != null) {
      writeDictionary(dictionary);
    }
    if (bloomFilter != null) {
      bloomFilters.writeBloomFilter(bloomFilter);
    }
  }
}
