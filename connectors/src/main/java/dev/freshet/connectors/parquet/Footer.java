package dev.freshet.connectors.parquet;

import java.io.IOException;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.iceberg.mapping.NameMappingParser;
import org.apache.iceberg.parquet.ParquetSchemaUtil;
import org.apache.iceberg.shaded.org.apache.parquet.column.ColumnDescriptor;
import org.apache.iceberg.shaded.org.apache.parquet.format.ColumnChunk;
import org.apache.iceberg.shaded.org.apache.parquet.format.ColumnMetaData;
import org.apache.iceberg.shaded.org.apache.parquet.format.FileMetaData;
import org.apache.iceberg.shaded.org.apache.parquet.format.RowGroup;
import org.apache.iceberg.shaded.org.apache.parquet.format.converter.ParquetMetadataConverter;
import org.apache.iceberg.shaded.org.apache.parquet.schema.MessageType;
import org.apache.iceberg.shaded.org.apache.parquet.schema.PrimitiveType;
import org.jspecify.annotations.Nullable;

/** A Parquet file's metadata, checked for consistency. Threads may share it. */
final class Footer {
  private static final int MAGIC = 0x31524150;
  private static final int TAIL_BYTES = 8;
  private static final int USUAL_BYTES = 16 << 10;

  final FileMetaData metadata;
  final long rows;
  final boolean hasInt96;
  private final Map<Integer, Field> fields = new HashMap<>();
  private final int leaves;

  /**
   * A top-level field.
   *
   * @param leaf its place among a row group's chunks
   * @param type absent if it is nested or repeated
   */
  record Field(int leaf, @Nullable PrimitiveType type) {}

  /** The mapping gives field ids to a file that has none. */
  Footer(FileBytes file, @Nullable String mapping, long recordCount) {
    metadata = ThriftInput.parse(new FileMetaData(), bytesOf(file), "its footer");
    MessageType schema = schemaWithIds(mapping);
    List<ColumnDescriptor> columns = schema.getColumns();
    leaves = columns.size();
    hasInt96 =
        columns.stream()
            .anyMatch(
                column ->
                    column.getPrimitiveType().getPrimitiveTypeName()
                        == PrimitiveType.PrimitiveTypeName.INT96);
    for (var field : schema.getFields()) {
      if (field.getId() != null) {
        fields.put(field.getId().intValue(), new Field(-1, null));
      }
    }
    for (int leaf = 0; leaf < leaves; leaf++) {
      ColumnDescriptor column = columns.get(leaf);
      PrimitiveType type = column.getPrimitiveType();
      if (column.getPath().length == 1
          && column.getMaxRepetitionLevel() == 0
          && type.getId() != null) {
        fields.put(type.getId().intValue(), new Field(leaf, type));
      }
    }
    long sum = 0;
    for (RowGroup group : metadata.row_groups) {
      Malformed.unless(
          group.num_rows >= 0 && group.columns.size() == leaves && leaves > 0,
          "a row group does not match its schema");
      for (ColumnChunk chunk : group.columns) {
        Malformed.unless(
            chunk.isSetMeta_data() && chunk.meta_data.codec != null, "a column has no metadata");
      }
      sum = Math.addExact(sum, group.num_rows);
    }
    // Some writers leave the file's total at zero.
    Malformed.unless(sum == metadata.num_rows || sum == recordCount, "its row counts disagree");
    rows = sum;
  }

  private static byte[] bytesOf(FileBytes file) {
    Malformed.unless(file.length >= TAIL_BYTES + 4, "it is cut short");
    int guess = (int) Math.min(file.length, USUAL_BYTES);
    byte[] tail = file.read(file.length - guess, guess);
    Malformed.unless(
        Bytes.intAt(tail, guess - 4) == MAGIC, "it is cut short, encrypted, or in another format");
    int size = Bytes.intAt(tail, guess - TAIL_BYTES);
    return size >= 0 && size <= guess - TAIL_BYTES
        ? Arrays.copyOfRange(tail, guess - TAIL_BYTES - size, guess - TAIL_BYTES)
        : file.read(file.length - TAIL_BYTES - size, size);
  }

  private MessageType schemaWithIds(@Nullable String mapping) {
    try {
      MessageType schema =
          new ParquetMetadataConverter()
              .fromParquetMetadata(new FileMetaData(1, metadata.schema, 0, List.of()))
              .getFileMetaData()
              .getSchema();
      if (ParquetSchemaUtil.hasIds(schema)) {
        return schema;
      }
      return mapping == null
          ? ParquetSchemaUtil.addFallbackIds(schema)
          : ParquetSchemaUtil.applyNameMapping(schema, NameMappingParser.fromJson(mapping));
    } catch (IOException | RuntimeException e) {
      throw new Malformed("its schema is not valid: " + e.getMessage());
    }
  }

  /** Roughly: a chunk's metadata is a dozen small objects. */
  int bytesInMemory() {
    return (int) Math.min(Integer.MAX_VALUE, 1024L * (1 + metadata.row_groups.size()) * leaves);
  }

  /** As far as the writer has counted them. */
  long pagesOf(int leaf) {
    return metadata.row_groups.stream()
        .flatMap(group -> Stream.ofNullable(group.columns.get(leaf).meta_data.encoding_stats))
        .flatMap(List::stream)
        .mapToLong(pages -> pages.count)
        .sum();
  }

  @Nullable Field field(int id) {
    return fields.get(id);
  }

  /** Whether the writer says that a column's bounds follow the order of its logical type. */
  boolean hasTypeOrder(int leaf) {
    return metadata.isSetColumn_orders()
        && metadata.column_orders.size() == leaves
        && metadata.column_orders.get(leaf).isSetTYPE_ORDER();
  }

  /** Where a chunk's first page is. */
  static long startOf(ColumnMetaData chunk) {
    long dictionary = chunk.dictionary_page_offset;
    return dictionary > 0 && dictionary < chunk.data_page_offset
        ? dictionary
        : chunk.data_page_offset;
  }

  /** As in Iceberg's reader, a row group belongs to the byte range that holds its middle. */
  static long middleOf(RowGroup group) {
    long size = 0;
    for (ColumnChunk chunk : group.columns) {
      size += chunk.meta_data.total_compressed_size;
    }
    return startOf(group.columns.get(0).meta_data) + size / 2;
  }
}
