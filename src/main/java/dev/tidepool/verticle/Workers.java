package dev.tidepool.verticle;

import dev.tidepool.core.Census;
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadInfo;
import java.lang.management.ThreadMXBean;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.locks.LockSupport;

/** Deploys and undeploys the worker verticles that the core asks for. Safe on any thread. */
final class Workers {

  /** Asking the JVM whether a thread is in native code takes about a microsecond. */
  private static final int MOST_ASKED = 32;

  private final ThreadMXBean threads = ManagementFactory.getThreadMXBean();
  private final PoolRuntime pool;
  private final Set<WorkerVerticle> deployed = ConcurrentHashMap.newKeySet();
  private final Queue<Runnable> awaitingSettled = new ConcurrentLinkedQueue<>();

  Workers(PoolRuntime pool) {
    this.pool = pool;
    // Loads its classes now, and not in the middle of the first burst.
    computing(new ArrayList<>(List.of(Thread.currentThread())));
  }

  /**
   * Starts workers that the core wants; on any thread that has entered the supervisor's context.
   * Each new worker does the same before its first task, so a surge spreads over the processors and
   * never holds up the event loop.
   */
  void launchRequested() {
    for (int i = 0; i < 2 && pool.core.beginWorkerStart(); i++) {
      WorkerVerticle verticle = new WorkerVerticle(pool);
      verticle.launch(
          "worker",
          launched -> {
            if (launched.succeeded()) {
              deployed.add(verticle);
              pool.core.workerStarted(verticle.worker);
              launchRequested();
              pool.tickIfOverdue();
            } else {
              pool.core.workerFailed(launched.cause());
            }
            tellIfSettled();
          });
    }
  }

  void retire(WorkerVerticle verticle) {
    deployed.remove(verticle);
    verticle
        .dismiss()
        .onComplete(
            ended -> {
              pool.core.workerEnded();
              tellIfSettled();
            });
  }

  /** Runs the action once no worker is being started or ended. */
  void whenSettled(Runnable action) {
    awaitingSettled.add(action);
    tellIfSettled();
  }

  void tellIfSettled() {
    while (!awaitingSettled.isEmpty() && pool.core.areWorkersSettled()) {
      Optional.ofNullable(awaitingSettled.poll()).ifPresent(Runnable::run);
    }
  }

  void abandonAll() {
    deployed.forEach(WorkerVerticle::abandon);
  }

  Census census() {
    // A virtual thread parks for I/O too, so it is runnable only while it wants a carrier.
    boolean virtual = pool.options.isVirtualThreads();
    int parked = 0;
    List<Thread> runnable = new ArrayList<>();
    for (WorkerVerticle verticle : deployed) {
      if (verticle.worker.isInBody()) {
        Thread thread = verticle.ownThread();
        Thread.State state = thread.getState();
        if (state == Thread.State.RUNNABLE) {
          runnable.add(thread);
        } else if (LockSupport.getBlocker(thread) != null
            || (!virtual && state != Thread.State.TIMED_WAITING)) {
          parked++;
        }
      }
    }
    return new Census(
        virtual || runnable.isEmpty() ? runnable.size() : computing(runnable), parked);
  }

  /** A thread that waits on a socket or file is runnable too, but in native code. */
  private int computing(List<Thread> runnable) {
    Collections.shuffle(runnable, ThreadLocalRandom.current());
    long[] asked = new long[Math.min(MOST_ASKED, runnable.size())];
    Arrays.setAll(asked, i -> runnable.get(i).getId());
    int inJava = 0;
    for (ThreadInfo info : threads.getThreadInfo(asked, 0)) {
      inJava += info != null && !info.isInNative() ? 1 : 0;
    }
    return inJava * runnable.size() / asked.length;
  }
}
