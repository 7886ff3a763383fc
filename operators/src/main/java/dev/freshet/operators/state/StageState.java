package dev.freshet.operators.state;

import org.apache.flink.annotation.Internal;
import org.jspecify.annotations.Nullable;

/** All the ordered state of one task of a stage. */
@Internal
public final class StageState {
  /**
   * Added to an area's number, this names a second map that goes with it. Checkpoints hold areas
   * whose numbers follow each other without a gap.
   */
  public static final int ANNEX = 1 << 14;

  private final Blobs blobs;
  private final PageCache cache;
  private final @Nullable OrderedState[][] maps;

  public StageState(Blobs blobs, int keyGroups, int areas, int pageBytes, long cacheBytes) {
    this.blobs = blobs;
    this.cache = new PageCache(blobs, pageBytes, cacheBytes);
    this.maps = new OrderedState[keyGroups][2 * areas];
  }

  public OrderedState area(int group, int area) {
    OrderedState map = maps[group][indexOf(area)];
    if (map == null) {
      map = new OrderedState(cache, group, area);
      maps[group][indexOf(area)] = map;
    }
    return map;
  }

  /** Numbers the areas and their annexes without gaps. */
  public static int indexOf(int area) {
    return area < ANNEX ? 2 * area : 2 * (area - ANNEX) + 1;
  }

  public void flush() {
    cache.flush();
    for (@Nullable OrderedState[] ofGroup : maps) {
      for (OrderedState map : ofGroup) {
        if (map != null) {
          map.checkpointed();
        }
      }
    }
  }

  /** Flushes, and gives up the memory. */
  public void release() {
    flush();
    cache.drop();
  }

  /** Forgets everything in the given key groups, which must be all that this task has. */
  public void clear(Iterable<Integer> groups) {
    cache.drop();
    groups.forEach(blobs::clear);
  }
}
