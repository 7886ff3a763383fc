package dev.freshet.connectors.parquet;

import static java.util.Objects.requireNonNull;

import dev.freshet.operators.batch.BytesVector;
import dev.freshet.operators.batch.Dictionary;
import dev.freshet.operators.batch.Storage;
import dev.freshet.operators.batch.Vector;
import dev.freshet.operators.batch.VectorBuilder;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;
import org.apache.iceberg.shaded.org.apache.parquet.format.ColumnChunk;
import org.apache.iceberg.shaded.org.apache.parquet.format.Encoding;
import org.apache.iceberg.shaded.org.apache.parquet.format.PageHeader;
import org.apache.iceberg.shaded.org.apache.parquet.format.PageType;
import org.apache.iceberg.shaded.org.apache.parquet.format.RowGroup;
import org.apache.iceberg.shaded.org.apache.parquet.schema.Type.Repetition;
import org.jspecify.annotations.Nullable;

/** Decodes chosen rows of one column chunk. A page with none of them is not decompressed. */
final class ColumnReader {
  final StoredColumn column;
  final ColumnChunk chunk;
  final Pages pages;
  private final Supplier<Pages> rewound;
  private final boolean optional;
  private final boolean yieldsBytes;

  private @Nullable Vector dictionary;
  private @Nullable PageValues values;

  /** Which rows of the page are not null. Absent if none is null. */
  private long @Nullable [] defined;

  /** How many values the page has before each word of {@link #defined}. */
  private int[] valuesBefore = {};

  private int[] indexes = {};
  private int[] codes = {};

  ColumnReader(
      FileBytes file,
      Decompressor decompressor,
      RowGroup group,
      StoredColumn column,
      @Nullable KeptPages cache) {
    this.column = column;
    chunk = group.columns.get(column.leaf());
    Malformed.unless(chunk.meta_data.num_values == group.num_rows, "its row counts disagree");
    rewound = () -> new Pages(file, decompressor, chunk, cache);
    pages = rewound.get();
    optional = column.stored().isRepetition(Repetition.OPTIONAL);
    yieldsBytes = Storage.of(column.type()) == Storage.BYTES;
  }

  /** The chunk's dictionary, converted. */
  Vector dictionary() {
    if (dictionary == null) {
      Pages first = rewound.get();
      Malformed.unless(first.moveToDictionary(), "a column lacks its dictionary");
      int size = first.header().dictionary_page_header.num_values;
      Malformed.unless(size >= 0, "a dictionary has a damaged header");
      PageValues entries = PlainValues.of(column.stored(), first.body(true), size);
      dictionary =
          size == 0 ? none() : column.conversion().apply(entries.read(Indexes.first(size), size));
      if (dictionary instanceof BytesVector strings) {
        Dictionary all = strings.dictionary;
        dictionary =
            new BytesVector(
                new Dictionary(all.data, all.starts, all.ends, size, true),
                strings.codes,
                size,
                null);
      }
    }
    return dictionary;
  }

  private Vector none() {
    return new VectorBuilder(column.type()).build();
  }

  /** One or more rows of the row group, which ascend within a call and from call to call. */
  Vector read(int[] rows, int count) {
    if (indexes.length < count) {
      indexes = new int[count];
      codes = new int[count];
    }
    List<Vector> parts = new ArrayList<>(2);
    for (int from = 0; from < count; ) {
      if (rows[from] >= pages.endRow()) {
        pages.moveTo(rows[from]);
        openPage();
      }
      int to = Indexes.endBelow(rows, from, count, pages.endRow());
      parts.add(
          defined == null ? readDefined(rows, from, to) : readNullable(defined, rows, from, to));
      from = to;
    }
    return Vectors.concat(parts, column.type());
  }

  private Vector readDefined(int[] rows, int from, int to) {
    int first = pages.firstRow();
    int count = to - from;
    int[] inPage = indexes;
    System.arraycopy(rows, from, inPage, 0, count);
    for (int i = 0; i < count; i++) {
      inPage[i] -= first;
    }
    return requireNonNull(values).read(inPage, count);
  }

  private Vector readNullable(long[] words, int[] rows, int from, int to) {
    int first = pages.firstRow();
    boolean[] nulls = new boolean[to - from];
    int[] inPage = indexes;
    int[] before = valuesBefore;
    int count = 0;
    for (int i = 0; i < nulls.length; i++) {
      int row = rows[from + i] - first;
      long word = words[row >>> 6];
      int bit = (int) (word >>> row) & 1;
      inPage[count] = before[row >>> 6] + Long.bitCount(word & ((1L << row) - 1));
      nulls[i] = bit == 0;
      count += bit;
    }
    if (count == 0) {
      return VectorBuilder.repeat(null, column.type(), nulls.length);
    }
    Vector present = requireNonNull(values).read(inPage, count);
    return count == nulls.length ? present : Vectors.spread(present, nulls);
  }

  private void openPage() {
    PageHeader header = pages.header();
    boolean v2 = header.type == PageType.DATA_PAGE_V2;
    Encoding encoding = v2 ? header.data_page_header_v2.encoding : header.data_page_header.encoding;
    boolean coded = ChunkSummary.isCoded(encoding);
    Bytes in = pages.body(yieldsBytes && !coded && encoding != Encoding.DELTA_BYTE_ARRAY);
    int rows = pages.endRow() - pages.firstRow();
    if (v2) {
      in.skip(header.data_page_header_v2.repetition_levels_byte_length);
      Bytes levels = in.take(header.data_page_header_v2.definition_levels_byte_length);
      defined = optional ? new HybridRuns(levels, 1).bitmap(rows) : null;
    } else if (!optional) {
      defined = null;
    } else if (header.data_page_header.definition_level_encoding == Encoding.BIT_PACKED) {
      defined = highBitsFirst(in, rows);
    } else {
      defined = new HybridRuns(in.takeSized(), 1).bitmap(rows);
    }
    int size = defined == null ? rows : countValues(defined);
    if (size == 0) {
      values = null;
    } else if (coded) {
      values = lookUp(new HybridRuns(in, in.unsignedByte()), dictionary());
    } else {
      PageValues stored = PageValues.of(encoding, column.stored(), in, size);
      values = (at, count) -> column.conversion().apply(stored.read(at, count));
    }
  }

  /** The levels of Parquet's earliest writers. */
  private static long[] highBitsFirst(Bytes in, int rows) {
    int start = in.skip((rows + 7L) / 8);
    long[] words = new long[rows / 64 + 1];
    for (int row = 0; row < rows; row++) {
      words[row >>> 6] |= (long) ((in.data[start + (row >>> 3)] >>> (7 - (row & 7))) & 1) << row;
    }
    return words;
  }

  private int countValues(long[] words) {
    valuesBefore = new int[words.length];
    int count = 0;
    for (int i = 0; i < words.length; i++) {
      valuesBefore[i] = count;
      count += Long.bitCount(words[i]);
    }
    return count;
  }

  private PageValues lookUp(HybridRuns runs, Vector entries) {
    if (entries instanceof BytesVector strings) {
      return (at, count) -> {
        int[] kept = new int[count];
        runs.read(at, count, kept);
        requireBelow(kept, count, entries.size);
        return new BytesVector(strings.dictionary, kept, count, null);
      };
    }
    return (at, count) -> {
      runs.read(at, count, codes);
      requireBelow(codes, count, entries.size);
      return entries.take(codes, count);
    };
  }

  private static void requireBelow(int[] codes, int count, int size) {
    int signs = 0;
    for (int i = 0; i < count; i++) {
      signs |= codes[i] | (size - 1 - codes[i]);
    }
    Malformed.unless(signs >= 0, "a page refers to an entry that its dictionary lacks");
  }
}
