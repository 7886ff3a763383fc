package dev.freshet.connectors.encode;

import static org.apache.iceberg.TableProperties.PARQUET_BLOOM_FILTER_COLUMN_ENABLED_PREFIX;
import static org.apache.iceberg.TableProperties.PARQUET_BLOOM_FILTER_COLUMN_FPP_DEFAULT;
import static org.apache.iceberg.TableProperties.PARQUET_BLOOM_FILTER_COLUMN_FPP_PREFIX;
import static org.apache.iceberg.TableProperties.PARQUET_BLOOM_FILTER_COLUMN_NDV_PREFIX;
import static org.apache.iceberg.TableProperties.PARQUET_BLOOM_FILTER_MAX_BYTES;
import static org.apache.iceberg.TableProperties.PARQUET_BLOOM_FILTER_MAX_BYTES_DEFAULT;
import static org.apache.iceberg.TableProperties.PARQUET_COMPRESSION;
import static org.apache.iceberg.TableProperties.PARQUET_COMPRESSION_DEFAULT;
import static org.apache.iceberg.TableProperties.PARQUET_COMPRESSION_LEVEL;
import static org.apache.iceberg.TableProperties.PARQUET_DICT_SIZE_BYTES;
import static org.apache.iceberg.TableProperties.PARQUET_DICT_SIZE_BYTES_DEFAULT;
import static org.apache.iceberg.TableProperties.PARQUET_PAGE_ROW_LIMIT;
import static org.apache.iceberg.TableProperties.PARQUET_PAGE_ROW_LIMIT_DEFAULT;
import static org.apache.iceberg.TableProperties.PARQUET_PAGE_SIZE_BYTES;
import static org.apache.iceberg.TableProperties.PARQUET_PAGE_SIZE_BYTES_DEFAULT;
import static org.apache.iceberg.TableProperties.PARQUET_ROW_GROUP_SIZE_BYTES;
import static org.apache.iceberg.TableProperties.PARQUET_ROW_GROUP_SIZE_BYTES_DEFAULT;
import static org.apache.iceberg.util.PropertyUtil.propertyAsBoolean;
import static org.apache.iceberg.util.PropertyUtil.propertyAsDouble;
import static org.apache.iceberg.util.PropertyUtil.propertyAsInt;
import static org.apache.iceberg.util.PropertyUtil.propertyAsLong;

import dev.freshet.connectors.format.ViewProperties;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.flink.annotation.Internal;
import org.apache.iceberg.Schema;
import org.apache.iceberg.shaded.org.apache.parquet.column.values.bloomfilter.BlockSplitBloomFilter;
import org.apache.iceberg.shaded.org.apache.parquet.column.values.bloomfilter.BloomFilter;
import org.apache.iceberg.shaded.org.apache.parquet.hadoop.metadata.CompressionCodecName;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;
import org.jspecify.annotations.Nullable;

/**
 * A table's write properties, as {@link ParquetAppender} follows them.
 *
 * @param keyPageRows after so many, a page of ascending numbers ends, so that a view's rows are
 *     found by key
 */
@Internal
public record ParquetSettings(
    CompressionCodecName codec,
    int zstdLevel,
    int rowGroupBytes,
    int pageBytes,
    int pageRows,
    int dictionaryBytes,
    int keyPageRows,
    Map<String, String> properties) {
  /** Zstandard's own default, 3, is slower and makes pages of columns hardly smaller. */
  private static final int FAST_ZSTD_LEVEL = 1;

  private static final int KEY_PAGE_ROWS = 1024;

  private static final Set<String> CODECS = Set.of("zstd", "snappy", "gzip", "uncompressed");
  private static final Set<String> SIZES =
      Set.of(
          PARQUET_ROW_GROUP_SIZE_BYTES,
          PARQUET_PAGE_SIZE_BYTES,
          PARQUET_PAGE_ROW_LIMIT,
          PARQUET_DICT_SIZE_BYTES,
          PARQUET_BLOOM_FILTER_MAX_BYTES);

  /**
   * Empty if a column's type or a property is not one that is understood here. Iceberg's writer
   * then takes the table, and follows the property or says what is wrong with it.
   */
  public static Optional<ParquetSettings> of(Schema schema, Map<String, String> properties) {
    String codec =
        properties
            .getOrDefault(PARQUET_COMPRESSION, PARQUET_COMPRESSION_DEFAULT)
            .toLowerCase(Locale.ROOT);
    if (!CODECS.contains(codec)
        || !schema.columns().stream().map(Types.NestedField::type).allMatch(ParquetSettings::takes)
        || !properties.entrySet().stream()
            .allMatch(property -> follows(property.getKey(), property.getValue(), codec))) {
      return Optional.empty();
    }
    return Optional.of(
        new ParquetSettings(
            CompressionCodecName.fromConf(codec),
            propertyAsInt(properties, PARQUET_COMPRESSION_LEVEL, FAST_ZSTD_LEVEL),
            propertyAsInt(
                properties, PARQUET_ROW_GROUP_SIZE_BYTES, PARQUET_ROW_GROUP_SIZE_BYTES_DEFAULT),
            propertyAsInt(properties, PARQUET_PAGE_SIZE_BYTES, PARQUET_PAGE_SIZE_BYTES_DEFAULT),
            propertyAsInt(properties, PARQUET_PAGE_ROW_LIMIT, PARQUET_PAGE_ROW_LIMIT_DEFAULT),
            propertyAsInt(properties, PARQUET_DICT_SIZE_BYTES, PARQUET_DICT_SIZE_BYTES_DEFAULT),
            propertyAsInt(
                properties,
                PARQUET_PAGE_ROW_LIMIT,
                new ViewProperties(properties).isView()
                    ? KEY_PAGE_ROWS
                    : PARQUET_PAGE_ROW_LIMIT_DEFAULT),
            properties));
  }

  private static boolean takes(Type type) {
    return switch (type.typeId()) {
      case BOOLEAN, INTEGER, LONG, FLOAT, DOUBLE, DECIMAL, DATE, TIME, TIMESTAMP, STRING, BINARY ->
          true;
      default -> false;
    };
  }

  private static boolean follows(String key, String value, String codec) {
    if (SIZES.contains(key)) {
      return value.matches("[1-9][0-9]{0,8}");
    } else if (key.equals(PARQUET_COMPRESSION_LEVEL)) {
      return codec.equals("zstd") && value.matches("-?[0-9]{1,6}");
    }
    return !(key.startsWith("write.parquet.") || key.startsWith("parquet."))
        || key.equals(PARQUET_COMPRESSION)
        || Stream.of(
                PARQUET_BLOOM_FILTER_COLUMN_ENABLED_PREFIX,
                PARQUET_BLOOM_FILTER_COLUMN_FPP_PREFIX,
                PARQUET_BLOOM_FILTER_COLUMN_NDV_PREFIX)
            .anyMatch(key::startsWith);
  }

  /** An empty filter for one row group, if the column has them. */
  @Nullable BloomFilter newBloomFilter(Types.NestedField column) {
    String name = column.name();
    if (column.type().typeId() == Type.TypeID.BOOLEAN
        || !propertyAsBoolean(
            properties, PARQUET_BLOOM_FILTER_COLUMN_ENABLED_PREFIX + name, false)) {
      return null;
    }
    int most =
        propertyAsInt(
            properties, PARQUET_BLOOM_FILTER_MAX_BYTES, PARQUET_BLOOM_FILTER_MAX_BYTES_DEFAULT);
    long distinct = propertyAsLong(properties, PARQUET_BLOOM_FILTER_COLUMN_NDV_PREFIX + name, 0);
    double falsePositives =
        propertyAsDouble(
            properties,
            PARQUET_BLOOM_FILTER_COLUMN_FPP_PREFIX + name,
            PARQUET_BLOOM_FILTER_COLUMN_FPP_DEFAULT);
    return new BlockSplitBloomFilter(
        distinct > 0 ? BlockSplitBloomFilter.optimalNumOfBits(distinct, falsePositives) / 8 : most,
        most);
  }
}
