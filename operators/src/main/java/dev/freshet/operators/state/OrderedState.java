package dev.freshet.operators.state;

import dev.freshet.operators.change.ChangeCursor;
import dev.freshet.operators.row.ByteSink;
import dev.freshet.operators.row.RowCodec;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.flink.annotation.Internal;
import org.jspecify.annotations.Nullable;

/**
 * An ordered map from bytes to bytes for one key group, laid out as a B+ tree of pages in Flink's
 * keyed state.
 *
 * <p>Flink's map state cannot seek, and costs a RocksDB call for each entry. With pages, keys that
 * come in order cost one call for some hundred entries, and a change to a key that has a million
 * rows rewrites one page.
 */
@Internal
public final class OrderedState {
  /** Scattered changes dirty more leaves than this, and come to less than a sixteenth of them. */
  private static final int FEW_LEAVES = 2;

  private static final int SCATTER = 16;
  private static final int NUMBER_BITS = 48;

  private final PageCache cache;
  private final int group;
  private final long rootId;
  private final ByteSink scratch = new ByteSink();

  /** The leaf used last, which holds the keys from {@code low} up to {@code high}; null is open. */
  private @Nullable Page finger;

  private byte @Nullable [] low;
  private byte @Nullable [] high;

  /** Since the last checkpoint, and without appends. */
  private long dirtiedLeaves;

  private long changedBytes;

  /**
   * Opens one of a key group's maps, told apart by {@code area}. Only one object may serve each.
   */
  public OrderedState(PageCache cache, int group, int area) {
    this.cache = cache;
    this.group = group;
    this.rootId = (long) area << NUMBER_BITS;
  }

  public byte @Nullable [] get(byte[] key) {
    Page leaf = leafOf(key);
    int index = leaf.search(key, 0);
    return index < 0 ? null : leaf.value(index);
  }

  /** The count that {@link #add} keeps for the key. */
  public long count(byte[] key) {
    Page leaf = leafOf(key);
    int index = leaf.search(key, 0);
    return index < 0 ? 0 : leaf.number(index);
  }

  public void put(byte[] key, ByteSink value) {
    Page leaf = leafOf(key);
    store(leaf, leaf.search(key, 0), key, value);
  }

  public void remove(byte[] key) {
    Page leaf = leafOf(key);
    int index = leaf.search(key, 0);
    if (index >= 0) {
      delete(leaf, index, key);
    }
  }

  /** Adds to the key's count, drops the entry at zero, and returns the count before. */
  public long add(byte[] key, long weight) {
    Page leaf = leafOf(key);
    int index = leaf.search(key, 0);
    long before = index < 0 ? 0 : leaf.number(index);
    if (before + weight != 0) {
      scratch.clear().putVarint(before + weight);
      store(leaf, index, key, scratch);
    } else if (index >= 0) {
      delete(leaf, index, key);
    }
    return before;
  }

  /** Whether all entries come before the key. A backfill meets nothing else. */
  public boolean endsBefore(byte[] key) {
    if (finger != null && high == null && finger.count() > 0) {
      return finger.endsBefore(key);
    }
    if (finger != null && high != null && Arrays.compareUnsigned(key, high) < 0) {
      return false;
    }
    // No leaf but the last is worth a read.
    cache.trim();
    Page page = cache.get(group, rootId);
    for (; !page.leaf; page = child(page, page.count() - 1)) {
      if (childIndex(page, key) + 1 < page.count()) {
        return false;
      }
    }
    return leafOf(key).endsBefore(key);
  }

  /**
   * Whether the changes since the last checkpoint have dirtied several leaves, and little of each.
   */
  public boolean areChangesScattered() {
    return dirtiedLeaves > FEW_LEAVES && changedBytes * SCATTER < dirtiedLeaves * cache.pageBytes();
  }

  /** The number of leaves, judged by one path to the middle. */
  public long roughLeaves() {
    cache.trim();
    long leaves = 1;
    for (Page page = cache.get(group, rootId); !page.leaf; page = child(page, page.count() / 2)) {
      leaves *= page.count();
    }
    return leaves;
  }

  /** Whether a count under this key might split its leaf. */
  public boolean isFullAt(byte[] key) {
    return leafOf(key).bytes() + key.length + Long.BYTES > cache.pageBytes();
  }

  /** All the keys of the leaf where this one belongs. */
  public List<byte[]> keysBeside(byte[] key) {
    Page leaf = leafOf(key);
    return IntStream.range(0, leaf.count()).mapToObj(leaf::key).toList();
  }

  /** The same as {@link #add}, without a search, for a row that the map {@link #endsBefore}. */
  public void append(ChangeCursor change) {
    scratch.clear().putVarint(change.weight());
    append(change.array(), change.start(), change.end(), scratch);
  }

  /** The same as {@link #put}, for such a key, which is a stretch of the array. */
  public void append(byte[] array, int start, int end, ByteSink value) {
    Page leaf =
        finger != null && high == null ? finger : leafOf(Arrays.copyOfRange(array, start, end));
    leaf.insert(leaf.count(), array, start, end - start, value);
    cache.changed(leaf);
    if (isOverfull(leaf)) {
      split(Arrays.copyOfRange(array, start, end), leaf.count() - 1);
      if (leaf.id != rootId) {
        // It is finished, and in the cache it would only outlive collections of garbage.
        cache.evict(leaf);
      }
    }
  }

  /** The entries whose keys start with the prefix, in order. The map must not change meanwhile. */
  public Cursor scan(byte[] prefix) {
    return scan(prefix, prefix);
  }

  /** The same from a key on, which has the prefix. */
  public Cursor scan(byte[] prefix, byte[] from) {
    return new Cursor(prefix, from);
  }

  /** The greater keys that have the prefix. */
  public List<byte[]> keysAfter(byte[] prefix, byte[] key) {
    List<byte[]> keys = new ArrayList<>();
    for (Cursor all = new Cursor(prefix, Arrays.copyOf(key, key.length + 1)); all.next(); ) {
      keys.add(all.row());
    }
    return keys;
  }

  /** The greatest key that is less. */
  public byte @Nullable [] keyBefore(byte[] key) {
    cache.trim();
    return keyBefore(cache.get(group, rootId), key);
  }

  private byte @Nullable [] keyBefore(Page page, byte[] key) {
    if (page.leaf) {
      int found = page.search(key, 0);
      int index = (found >= 0 ? found : -found - 1) - 1;
      return index < 0 ? null : page.key(index);
    }
    byte[] found = null;
    for (int index = childIndex(page, key); index >= 0 && found == null; index--) {
      found = keyBefore(child(page, index), key);
    }
    return found;
  }

  public void clear() {
    for (long number = cache.get(group, rootId).lastNumber; number >= 0; number--) {
      cache.free(group, rootId + number);
    }
    finger = null;
  }

  void checkpointed() {
    dirtiedLeaves = 0;
    changedBytes = 0;
  }

  private void changed(Page leaf, byte[] key) {
    dirtiedLeaves += leaf.dirty ? 0 : 1;
    changedBytes += key.length;
    cache.changed(leaf);
  }

  void forget(Page evicted) {
    if (finger == evicted) {
      finger = null;
      low = null;
      high = null;
    }
  }

  private Page leafOf(byte[] key) {
    Page leaf = finger;
    if (leaf != null
        && (high == null || Arrays.compareUnsigned(key, high) < 0)
        && (low == null || Arrays.compareUnsigned(key, low) >= 0)) {
      return leaf;
    }
    cache.trim();
    low = null;
    high = null;
    Page page = cache.get(group, rootId);
    while (!page.leaf) {
      int index = childIndex(page, key);
      if (index > 0) {
        low = page.key(index);
      }
      if (index + 1 < page.count()) {
        high = page.key(index + 1);
      }
      page = child(page, index);
    }
    finger = page;
    page.user = this;
    return page;
  }

  /** An inner page's first key stands for everything below its second, and is never compared. */
  private static int childIndex(Page inner, byte[] key) {
    int index = inner.search(key, 1);
    return index >= 0 ? index : -index - 2;
  }

  private Page child(Page inner, int index) {
    return cache.get(group, rootId + inner.number(index));
  }

  private void store(Page leaf, int found, byte[] key, ByteSink value) {
    if (found >= 0) {
      leaf.remove(found);
    }
    int index = found >= 0 ? found : -found - 1;
    leaf.insert(index, key, 0, key.length, value);
    changed(leaf, key);
    if (isOverfull(leaf)) {
      split(key, index);
    }
  }

  private void split(byte[] key, int indexInLeaf) {
    finger = null;
    Page root = cache.get(group, rootId);
    Page right = splitBelow(root, key, indexInLeaf);
    if (right != null) {
      Page left = allocate();
      root.moveTail(0, left);
      root.leaf = false;
      link(root, 0, left);
      link(root, 1, right);
    }
  }

  private boolean isOverfull(Page page) {
    return page.bytes() > cache.pageBytes() && page.count() >= 4;
  }

  /**
   * Splits the overfull pages on the way to the key, and returns this page's new sibling, if any.
   */
  private @Nullable Page splitBelow(Page page, byte[] key, int indexInLeaf) {
    int inserted = indexInLeaf;
    if (!page.leaf) {
      inserted = childIndex(page, key) + 1;
      Page sibling = splitBelow(child(page, inserted - 1), key, indexInLeaf);
      if (sibling == null) {
        return null;
      }
      link(page, inserted, sibling);
    }
    if (!isOverfull(page)) {
      return null;
    }
    // Splitting at an insert near the end leaves full pages behind when keys come in order.
    Page right = allocate();
    page.moveTail(inserted > page.count() * 7 / 8 ? inserted : page.count() / 2, right);
    cache.changed(page);
    return right;
  }

  private void link(Page inner, int index, Page child) {
    scratch.clear().putVarint(child.id - rootId);
    byte[] first = child.key(0);
    inner.insert(index, first, 0, first.length, scratch);
    cache.changed(inner);
    cache.changed(child);
  }

  private Page allocate() {
    Page root = cache.get(group, rootId);
    cache.changed(root);
    return cache.create(group, rootId + ++root.lastNumber);
  }

  private void delete(Page leaf, int index, byte[] key) {
    leaf.remove(index);
    changed(leaf, key);
    if (leaf.count() == 0) {
      finger = null;
      prune(cache.get(group, rootId), key);
    }
  }

  /** Frees the empty pages on the way to the key, and returns whether this page was one. */
  private boolean prune(Page page, byte[] key) {
    if (!page.leaf) {
      int index = childIndex(page, key);
      if (prune(child(page, index), key)) {
        page.remove(index);
        cache.changed(page);
      }
    }
    if (page.count() == 0) {
      cache.free(group, page.id);
    }
    return page.count() == 0;
  }

  /** Entries in key order. Those that {@link #add} made read as changes. */
  public final class Cursor extends ChangeCursor {
    private final byte[] prefix;
    private Page leaf;
    private int index;
    private byte @Nullable [] nextLeaf;

    private Cursor(byte[] prefix, byte[] from) {
      this.prefix = prefix;

      this.leaf = seek(from);
    }

    private Page seek(byte[] from) {
      Page page = leafOf(from);
      int found = page.search(from, 0);
      index = (found >= 0 ? found : -found - 1) - 1;
      nextLeaf = high;
      return page;
    }

    @Override
    public boolean next() {
      while (++index >= leaf.count()) {
        if (nextLeaf == null || !RowCodec.hasKey(nextLeaf, prefix)) {
          return false;
        }
        leaf = seek(nextLeaf);
      }
      // A page's bytes may be overwritten.
      byte[] key = leaf.key(index);
      moveTo(key, 0, key.length, leaf.number(index));
      return compareToKey(prefix) == 0;
    }

    public byte[] value() {
      return leaf.value(index);
    }
  }
}
