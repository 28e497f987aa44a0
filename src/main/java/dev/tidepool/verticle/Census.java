package dev.tidepool.verticle;

import dev.tidepool.core.Worker;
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
  /** Asking whether a thread is in native code takes about a microsecond. */
  private static final int MOST_ASKED = 128;

  /** A virtual thread must be asked for its stack, which takes some tens of microseconds. */
  private static final int MOST_VIRTUAL_ASKED = 16;

  private final ThreadMXBean threads;
  private final boolean virtual;

  Census(ThreadMXBean threads, boolean virtual) {
    this.threads = threads;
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
      if (state == Thread.State.RUNNABLE) {
        runnable.add(worker);
      } else {
        Object blocker = thread == null ? null : LockSupport.getBlocker(thread);
        boolean parked =
            blocker != null || (state != null && !virtual && state != Thread.State.TIMED_WAITING);
        worker.setActivity(
            parked ? Worker.Activity.PARKED : Worker.Activity.BLOCKED, lineOf(blocker));
      }
    }
    int most = virtual ? MOST_VIRTUAL_ASKED : MOST_ASKED;
    if (runnable.size() > most) {
      Collections.shuffle(runnable, ThreadLocalRandom.current());
    }
    List<TaskWorker> asked = runnable.subList(0, Math.min(most, runnable.size()));
    boolean[] computing = computing(asked.stream().map(TaskWorker::thread).toList());
    int count = 0;
    for (boolean computes : computing) {
      count += computes ? 1 : 0;
    }
    for (int i = 0; i < runnable.size(); i++) {
      // Of those that were not asked, as large a share is taken to compute.
      boolean computes = i < most ? computing[i] : i % most < count;
      runnable
          .get(i)
          .setActivity(computes ? Worker.Activity.COMPUTING : Worker.Activity.BLOCKED, 0);
    }
  }

  /**
   * A thread that waits on a pipe or a file is runnable too, but in native code. One of which the
   * JVM tells nothing is taken to wait.
   */
  boolean[] computing(List<Thread> runnable) {
    boolean[] computing = new boolean[runnable.size()];
    if (virtual) {
      for (int i = 0; i < computing.length; i++) {
        StackTraceElement[] stack = runnable.get(i).getStackTrace();
        computing[i] = stack.length > 0 && !stack[0].isNativeMethod();
      }
      return computing;
    }
    ThreadInfo[] infos =
        threads.getThreadInfo(runnable.stream().mapToLong(Thread::getId).toArray(), 0);
    for (int i = 0; i < infos.length; i++) {
      computing[i] = infos[i] != null && !infos[i].isInNative();
    }
    return computing;
  }
}
