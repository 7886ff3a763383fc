package dev.freshet.connectors.sink;

import java.io.IOException;
import java.util.HashMap;
import java.util.Map;
import org.apache.flink.annotation.Internal;
import org.apache.iceberg.BaseTable;
import org.apache.iceberg.Table;
import org.apache.iceberg.common.DynFields;
import org.apache.iceberg.flink.IcebergTableSink;
import org.apache.iceberg.flink.TableLoader;

/**
 * Keeps Iceberg's sink from committing an empty snapshot at each tenth empty checkpoint. The sink
 * takes that number from the table's properties alone, and Freshet does not write to those, so this
 * shows it a table that has the property. One that the table's owner has set holds.
 *
 * <p>It leans on a private field of {@link IcebergTableSink}.
 */
@Internal
public record NoEmptyCommits(TableLoader loader) implements TableLoader {
  private static final String KEY = "flink.max-continuous-empty-commits";

  public static IcebergTableSink applyTo(IcebergTableSink sink) {
    DynFields.BoundField<TableLoader> field =
        DynFields.builder().hiddenImpl(IcebergTableSink.class, "tableLoader").build(sink);
    // Iceberg's dynamic sink has none.
    if (field.get() != null) {
      field.set(new NoEmptyCommits(field.get()));
    }
    return sink;
  }

  @Override
  public Table loadTable() {
    Table table = loader.loadTable();
    return table instanceof BaseTable base ? new WithProperty(base) : table;
  }

  private static final class WithProperty extends BaseTable {
    WithProperty(BaseTable table) {
      super(table.operations(), table.name(), table.reporter());
    }

    @Override
    public Map<String, String> properties() {
      Map<String, String> all = new HashMap<>(super.properties());
      all.putIfAbsent(KEY, Integer.toString(Integer.MAX_VALUE));
      return all;
    }
  }

  @Override
  public void open() {
    loader.open();
  }

  @Override
  public boolean isOpen() {
    return loader.isOpen();
  }

  @Override
  public TableLoader clone() {
    return new NoEmptyCommits(loader.clone());
  }

  @Override
  public void close() throws IOException {
    loader.close();
  }
}
