package dev.tidepool.core;

import dev.tidepool.api.TaskStatus;
import java.lang.ref.SoftReference;
import java.util.HashMap;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Jobs by id: all that lack an outcome, and a bounded memory of outcomes. Owned by the pool's lock.
 */
final class Ledger {
  static final int REMEMBERED = 10_000;
  static final long REMEMBERED_FOR = TimeUnit.MINUTES.toNanos(5);

  /** Soft, because results can be of any size: an outcome is forgotten before the heap runs out. */
  private static final class Memory extends SoftReference<TaskStatus> {
    final long until;

    Memory(TaskStatus status, long until) {
      super(status);
      this.until = until;
    }
  }

  private static final class Latest extends LinkedHashMap<String, Memory> {
    @Override
    protected boolean removeEldestEntry(Map.Entry<String, Memory> eldest) {
      return size() > REMEMBERED;
    }
  }

  private final Map<String, Job> open = new HashMap<>();

  /** Apart, so that a flood of made-up ids cannot push out those that senders rely on. */
  private final Map<String, Memory> given = new Latest();

  private final Map<String, Memory> madeUp = new Latest();

  void open(Job job) {
    open.put(job.id(), job);
  }

  @Nullable Job find(String id) {
    return open.get(id);
  }

  void close(Controls controls, TaskStatus status, long now) {
    open.remove(controls.id);
    Map<String, Memory> memories = controls.idGiven ? given : madeUp;
    if (controls.idGiven) {
      // An id that is used again must move to the young end.
      memories.remove(controls.id);
    }
    memories.put(controls.id, new Memory(status, now + REMEMBERED_FOR));
  }

  @Nullable TaskStatus recall(String id) {
    Memory memory = given.get(id);
    memory = memory != null ? memory : madeUp.get(id);
    return memory == null ? null : memory.get();
  }

  void forgetExpired(long now) {
    for (Map<String, Memory> memories : List.of(given, madeUp)) {
      Iterator<Memory> oldestFirst = memories.values().iterator();
      while (oldestFirst.hasNext() && oldestFirst.next().until <= now) {
        oldestFirst.remove();
      }
    }
  }
}
