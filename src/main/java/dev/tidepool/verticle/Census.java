package dev.tidepool.verticle;

import dev.tidepool.core.Worker;
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadInfo;
import java.lang.management.ThreadMXBean;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/** Finds out from the JVM what the threads of running tasks are doing. Safe on any thread. */
final class Census {
  /**
   * Asking whether a thread is in native code takes about a microsecond. The others keep their last
   * answer.
   */
  private static final int MOST_ASKED = 128;

  private final ThreadMXBean threads = ManagementFactory.getThreadMXBean();
  private final boolean virtual;

  Census(boolean virtual) {
    this.virtual = virtual;
    // Loads its classes now, and not in the middle of the first burst.
    threads.getThreadInfo(new long[] {Thread.currentThread().getId()}, 0);
  }

  /** All who wait for a latch go on together, so that is no line. */
  static int lineOf(@Nullable Object blocker) {
    return blocker == null || blocker.getClass().getEnclosingClass() == CountDownLatch.class
        ? 0
        : System.identityHashCode(blocker);
  }

  void take(Collection<TaskWorker> workers) {
    List<TaskWorker> runnable = new ArrayList<>();
    for (TaskWorker worker : workers) {
      Thread thread = worker.get() != null ? worker.thread() : null;
      Thread.State state = thread != null ? thread.getState() : null;
      if (state == Thread.State.RUNNABLE && !virtual) {
        runnable.add(worker);
      } else if (state == Thread.State.RUNNABLE) {
        // A virtual thread parks for I/O too, so it is runnable only while it wants a carrier.
        worker.setActivity(Worker.Activity.COMPUTING, 0);
      } else {
        Object blocker = thread == null ? null : LockSupport.getBlocker(thread);
        boolean parked =
            blocker != null || (state != null && !virtual && state != Thread.State.TIMED_WAITING);
        worker.setActivity(
            parked ? Worker.Activity.PARKED : Worker.Activity.BLOCKED, lineOf(blocker));
      }
    }
    if (runnable.size() > MOST_ASKED) {
      Collections.shuffle(runnable, ThreadLocalRandom.current());
    }
    long[] ids = new long[Math.min(MOST_ASKED, runnable.size())];
    for (int i = 0; i < ids.length; i++) {
      ids[i] = runnable.get(i).thread().getId();
    }
    // A thread that waits on a socket or a file is runnable too, but in native code.
    ThreadInfo[] infos = threads.getThreadInfo(ids, 0);
    for (int i = 0; i < ids.length; i++) {
      boolean computes = infos[i] != null && !infos[i].isInNative();
      runnable
          .get(i)
          .setActivity(computes ? Worker.Activity.COMPUTING : Worker.Activity.BLOCKED, 0);
    }
  }
}
