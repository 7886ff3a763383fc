package dev.freshet.jobs.refresh;

import dev.freshet.connectors.batch.TableStep;
import dev.freshet.connectors.format.Position;
import dev.freshet.connectors.format.SourceState;
import java.util.Optional;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.Table;
import org.jspecify.annotations.Nullable;
/** A table that a refresh reads, at the snapshot that it reads: a base table, or a companion. */
record Input(String name, Table table, SourceState state) {
  static Input current(String name, Table table, SourceState state) { return new Input(name, table, state.at(table.currentSnapshot())); }

  @Nullable Snapshot snapshot() { return state.snapshotId() == null ? null : table.snapshot(state.snapshotId()); }

  /** Why there is no step from what a layer recorded, if there is none. */
  Optional<String> gapFrom(Position recorded) {
    Optional<SourceState> old = recordedIn(recorded);
    if (old.isEmpty()) {
      return Optional.of("it has no record of " + name);
    }
    return Optional.ofNullable(old.get().snapshotId()).filter(id -> table.snapshot(id) == null).map(id -> "snapshot " + id + " of " + name + " has expired");
  }

  /** From the recorded snapshot, or from the empty table where there is none. */
  TableStep stepFrom(@Nullable Position recorded) {
    Snapshot from = Optional.ofNullable(recorded).flatMap(this::recordedIn).map(SourceState::snapshotId).map(table::snapshot).orElse(null);
    return new TableStep(name, table, from, snapshot());
  }

  private Optional<SourceState> recordedIn(Position recorded) { return recorded.sources().stream().filter(source -> source.uuid().equals(state.uuid())).findAny(); }
}
