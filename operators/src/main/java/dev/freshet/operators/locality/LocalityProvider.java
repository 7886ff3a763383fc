package dev.freshet.operators.locality;

import static java.util.Objects.requireNonNull;

import dev.freshet.operators.change.ChangeBlock;
import dev.freshet.operators.change.ChangeCursor;
import dev.freshet.operators.row.ByteSink;
import dev.freshet.operators.row.ByteSource;
import dev.freshet.operators.state.Blobs;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.LongStream;
import org.apache.flink.annotation.Internal;

/**
 * Holds an epoch's changes for one input, and hands them on netted and in the order of state.
 *
 * <p>It is an external merge sort for each key group. Spills go to keyed state, so they are
 * checkpointed and rescaled like any other. Small ones go unsorted, which keeps a checkpoint short,
 * and most key groups are then sorted just once, as a whole.
 */
@Internal
public final class LocalityProvider implements InputBuffer {
  /** A spill of this many bytes is sorted at once. */
  private static final long LARGE_SPILL = SortedChanges.MAX_BYTES / 4;

  /**
   * The blocks numbered from {@code first} up to {@code end}. Number 0 lists the spills.
   *
   * @param unsortedBytes its size if it is not sorted, and otherwise 0
   */
  private record Spill(long first, long end, long unsortedBytes) {
    boolean isSorted() {
      return unsortedBytes == 0;
    }
  }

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
          if (bytes(blocks) >= LARGE_SPILL) {
            spills.add(write(group, spills, new SortedChanges(blocks)));
          } else {
            append(group, spills, blocks);
          }
          store(group, spills);
        });
    memory.clear();
    dirtyBytes = 0;
  }

  private void append(int group, List<Spill> spills, List<byte[]> blocks) {
    long first = nextNumber(spills);
    long end = first;
    long bytes = bytes(blocks);
    for (byte[] block : blocks) {
      blobs.put(group, baseId + end++, block);
    }
    Spill last = spills.isEmpty() ? null : spills.get(spills.size() - 1);
    if (last != null
        && !last.isSorted()
        && last.unsortedBytes() + bytes <= SortedChanges.MAX_BYTES) {
      spills.set(spills.size() - 1, new Spill(last.first(), end, last.unsortedBytes() + bytes));
    } else {
      spills.add(new Spill(first, end, bytes));
    }
  }

  private static long bytes(List<byte[]> blocks) {
    return blocks.stream().mapToLong(block -> block.length).sum();
  }

  private static long nextNumber(List<Spill> spills) {
    return spills.isEmpty() ? 1 : spills.get(spills.size() - 1).end();
  }

  @Override
  public boolean prepare(int group) {
    List<Spill> spills = spills(group);
    List<Spill> unsorted = spills.stream().filter(spill -> !spill.isSorted()).toList();
    if (unsorted.size() <= 1 && spills.size() <= fanIn) {
      return false;
    }
    List<Spill> oldest =
        unsorted.size() > 1
            ? unsorted.subList(0, 1)
            : List.copyOf(spills.subList(0, Math.min(fanIn, spills.size() - fanIn + 1)));
    Spill merged = write(group, spills, merge(group, oldest, List.of()));
    oldest.forEach(spill -> delete(group, spill));
    spills.removeAll(oldest);
    spills.add(merged);
    store(group, spills);
    return true;
  }

  @Override
  public ChangeCursor read(int group) {
    return merge(group, spills(group), memory.getOrDefault(group, List.of()));
  }

  @Override
  public void clear(int group) {
    List<byte[]> blocks = memory.remove(group);
    if (blocks != null) {
      dirtyBytes -= bytes(blocks);
    }
    List<Spill> spills = spills(group);
    if (!spills.isEmpty()) {
      spills.forEach(spill -> delete(group, spill));
      blobs.remove(group, baseId);
    }
  }

  private ChangeCursor merge(int group, List<Spill> spills, List<byte[]> blocks) {
    List<ChangeCursor> sorted = new ArrayList<>();
    List<byte[]> unsorted = new ArrayList<>(blocks);
    for (Spill spill : spills) {
      Iterator<byte[]> stored =
          LongStream.range(spill.first(), spill.end())
              .mapToObj(number -> requireNonNull(blobs.get(group, baseId + number)))
              .iterator();
      if (spill.isSorted()) {
        sorted.add(ChangeBlock.read(stored));
        continue;
      }
      if (bytes(unsorted) + spill.unsortedBytes() > SortedChanges.MAX_BYTES) {
        sorted.add(new SortedChanges(unsorted));
        unsorted.clear();
      }
      stored.forEachRemaining(unsorted::add);
    }
    sorted.add(new SortedChanges(unsorted));
    return sorted.size() == 1 ? sorted.get(0) : new NettingMerge(sorted);
  }

  private Spill write(int group, List<Spill> earlier, ChangeCursor sorted) {
    long first = nextNumber(earlier);
    long number = first;
    ByteSink block = new ByteSink();
    for (boolean more = sorted.next(); more; ) {
      ChangeBlock.append(
          sorted.array(), sorted.start(), sorted.end() - sorted.start(), sorted.weight(), block);
      more = sorted.next();
      if (!more || block.size() >= 2 * ChangeBlock.TARGET_BYTES) {
        blobs.put(group, baseId + number++, block.take());
      }
    }
    return new Spill(first, number, 0);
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
        long first = in.getVarint();
        spills.add(new Spill(Math.abs(first), in.getVarint(), first < 0 ? in.getVarint() : 0));
      }
    }
    return spills;
  }

  private void store(int group, List<Spill> spills) {
    ByteSink out = new ByteSink();
    for (Spill spill : spills) {
      if (spill.isSorted()) {
        out.putVarint(spill.first()).putVarint(spill.end());
      } else {
        out.putVarint(-spill.first()).putVarint(spill.end()).putVarint(spill.unsortedBytes());
      }
    }
    blobs.put(group, baseId, out.toArray());
  }
}
