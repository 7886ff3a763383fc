package dev.freshet.operators.state;

import dev.freshet.operators.row.ByteSink;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.Map;
import org.apache.flink.annotation.Internal;

/**
 * A task's recently used pages. Changed ones are written when they are evicted, and at a
 * checkpoint.
 */
@Internal
public final class PageCache {
  /** A page's rough size on the heap, as a multiple of its stored size. */
  private static final int HEAP_FACTOR = 3;

  private record Address(int group, long id) {}

  private final Blobs blobs;
  private final int pageBytes;
  private final long capacity;
  private final Map<Address, Page> pages = new LinkedHashMap<>(64, 0.75f, true);
  private final ByteSink scratch = new ByteSink();
  private long charged;

  public PageCache(Blobs blobs, int pageBytes, long capacity) {
    this.blobs = blobs;
    this.pageBytes = pageBytes;
    this.capacity = capacity;
  }

  /** Writes every changed page to Flink's state. */
  public void flush() {
    pages.values().forEach(this::write);
  }

  /** Gives up the cache's memory. Changed pages that were not flushed are lost. */
  public void drop() {
    pages.values().forEach(Page::evicted);
    pages.clear();
    charged = 0;
  }

  int pageBytes() {
    return pageBytes;
  }

  /** The stored page, or an empty leaf where there is none. */
  Page get(int group, long id) {
    Page page = pages.get(new Address(group, id));
    if (page == null) {
      page = create(group, id);
      byte[] bytes = blobs.get(group, id);
      if (bytes != null) {
        page.load(bytes);
        charge(page);
      }
    }
    return page;
  }

  Page create(int group, long id) {
    Page page = new Page(group, id);
    pages.put(new Address(group, id), page);
    charge(page);
    return page;
  }

  void changed(Page page) {
    page.dirty = true;
    if (page.bytes() * HEAP_FACTOR > page.charged) {
      charge(page);
    }
  }

  void free(int group, long id) {
    Page page = pages.remove(new Address(group, id));
    if (page != null) {
      page.evicted();
      charged -= page.charged;
    }
    if (page == null || page.stored) {
      blobs.remove(group, id);
    }
  }

  /** Evicts down to the capacity. The caller must not be in the middle of changing a page. */
  void trim() {
    Iterator<Page> oldest = pages.values().iterator();
    while (charged > capacity) {
      release(oldest.next());
      oldest.remove();
    }
  }

  /** The same for one page, which must be in the cache. */
  void evict(Page page) {
    release(page);
    pages.remove(new Address(page.group, page.id));
  }

  private void release(Page page) {
    write(page);
    page.evicted();
    charged -= page.charged;
  }

  private void charge(Page page) {
    int size = Math.max(pageBytes, page.bytes()) * HEAP_FACTOR;
    charged += size - page.charged;
    page.charged = size;
  }

  private void write(Page page) {
    if (page.dirty) {
      blobs.put(page.group, page.id, page.serialize(scratch));
      page.dirty = false;
      page.stored = true;
    }
  }
}
