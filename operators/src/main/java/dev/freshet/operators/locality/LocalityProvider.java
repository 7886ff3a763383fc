package dev.freshet.operators.locality;

import static java.util.Objects.requireNonNull;

import dev.freshet.operators.change.ChangeBlock;
import dev.freshet.operators.change.ChangeCursor;
import dev.freshet.operators.row.ByteSink;
import dev.freshet.operators.row.ByteSource;
import dev.freshet.operators.state.Blobs;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.LongStream;
import org.apache.flink.annotation.Internal;

/**
 * Holds an epoch's changes for one input, and hands them on netted and in the order of state.
 *
 * <p>It is an external merge sort for each key group. Sorted spills go to keyed state, so they are
 * checkpointed and rescaled like any other.
 */
@Internal
public final class LocalityProvider implements InputBuffer {
  /**
   * A spill is the blocks numbered from {@code first} up to {@code end}. Number 0 lists the spills.
   */
  private record Spill(long first, long end) {}

  private final Blobs blobs;
  private final long baseId;
  private final int fanIn;
  private final Map<Integer, List<byte[]>> memory = new TreeMap<>();
  private long dirtyBytes;

  /** {@code fanIn} bounds the spills that are merged at once, and so the memory of a read. */
  public LocalityProvider(Blobs blobs, int input, int fanIn) {
    this.blobs = blobs;
    this.baseId = (input + 1L) << 48;
    this.fanIn = fanIn;
  }

  @Override
  public void add(int group, byte[] block) {
    if (dirtyBytes + block.length > SortedChanges.MAX_BYTES) {
      flush();
    }
    memory.computeIfAbsent(group, unused -> new ArrayList<>()).add(block);
    dirtyBytes += block.length;
  }

  @Override
  public long dirtyBytes() {
    return dirtyBytes;
  }

  @Override
  public void flush() {
    memory.forEach(
        (group, blocks) -> {
          List<Spill> spills = spills(group);
          spills.add(write(group, spills, new NettingMerge(List.of(new SortedChanges(blocks)))));
          store(group, spills);
        });
    memory.clear();
    dirtyBytes = 0;
  }

  @Override
  public boolean prepare(int group) {
    List<Spill> spills = spills(group);
    if (spills.size() <= fanIn) {
      return false;
    }
    List<Spill> oldest = spills.subList(0, Math.min(fanIn, spills.size() - fanIn + 1));
    Spill merged = write(group, spills, new NettingMerge(open(group, oldest)));
    oldest.forEach(spill -> delete(group, spill));
    oldest.clear();
    spills.add(merged);
    store(group, spills);
    return true;
  }

  @Override
  public ChangeCursor read(int group) {
    List<ChangeCursor> sorted = open(group, spills(group));
    sorted.add(new SortedChanges(memory.getOrDefault(group, List.of())));
    return new NettingMerge(sorted);
  }

  @Override
  public void clear(int group) {
    List<byte[]> blocks = memory.remove(group);
    if (blocks != null) {
      dirtyBytes -= blocks.stream().mapToLong(block -> block.length).sum();
    }
    List<Spill> spills = spills(group);
    if (!spills.isEmpty()) {
      spills.forEach(spill -> delete(group, spill));
      blobs.remove(group, baseId);
    }
  }

  private List<ChangeCursor> open(int group, List<Spill> spills) {
    List<ChangeCursor> cursors = new ArrayList<>();
    for (Spill spill : spills) {
      cursors.add(
          ChangeBlock.read(
              LongStream.range(spill.first(), spill.end())
                  .mapToObj(number -> requireNonNull(blobs.get(group, baseId + number)))
                  .iterator()));
    }
    return cursors;
  }

  private Spill write(int group, List<Spill> earlier, ChangeCursor sorted) {
    long first = earlier.isEmpty() ? 1 : earlier.get(earlier.size() - 1).end();
    long number = first;
    ByteSink block = new ByteSink();
    for (boolean more = sorted.next(); more; ) {
      byte[] row = sorted.row();
      ChangeBlock.append(row, 0, row.length, sorted.weight(), block);
      more = sorted.next();
      if (!more || block.size() >= 2 * ChangeBlock.TARGET_BYTES) {
        blobs.put(group, baseId + number++, block.toArray());
        block.clear();
      }
    }
    return new Spill(first, number);
  }

  private void delete(int group, Spill spill) {
    LongStream.range(spill.first(), spill.end())
        .forEach(number -> blobs.remove(group, baseId + number));
  }

  private List<Spill> spills(int group) {
    List<Spill> spills = new ArrayList<>();
    byte[] stored = blobs.get(group, baseId);
    if (stored != null) {
      for (ByteSource in = new ByteSource(stored); in.hasMore(); ) {
        spills.add(new Spill(in.getVarint(), in.getVarint()));
      }
    }
    return spills;
  }

  private void store(int group, List<Spill> spills) {
    ByteSink out = new ByteSink();
    spills.forEach(spill -> out.putVarint(spill.first()).putVarint(spill.end()));
    blobs.put(group, baseId, out.toArray());
  }
}
