package dev.tidepool.verticle;

import java.lang.management.ManagementFactory;
import java.lang.management.ThreadInfo;
import java.lang.management.ThreadMXBean;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ThreadLocalRandom;

/**
 * Deploys and undeploys the worker verticles that the core asks for. Owned by the supervisor's
 * context.
 */
final class Workers {
  /** Deploys in one turn of the event loop, which has other work too. */
  private static final int BATCH = 4;

  /** Asking the JVM whether a thread is in native code takes about a microsecond. */
  private static final int MOST_ASKED = 32;

  private final ThreadMXBean threads = ManagementFactory.getThreadMXBean();
  private final PoolRuntime pool;
  private final Set<WorkerVerticle> deployed = new LinkedHashSet<>();
  private final List<Runnable> awaitingQuiet = new ArrayList<>();
  private int changing;
  private boolean launching;

  Workers(PoolRuntime pool) {
    this.pool = pool;
  }

  void launchRequested() {
    for (int i = 0; i < BATCH; i++) {
      launching = pool.core.beginWorkerStart();
      if (!launching) {
        tellIfQuiet();
        return;
      }
      launch(new WorkerVerticle(pool));
    }
    Internals.schedule(pool.home(), 0, this::launchRequested);
  }

  private void launch(WorkerVerticle verticle) {
    changing++;
    verticle
        .launch("worker")
        .onComplete(
            launched -> {
              if (launched.succeeded()) {
                deployed.add(verticle);
                pool.core.workerStarted(verticle.worker);
              } else {
                pool.core.workerFailed(launched.cause());
              }
              changed();
            });
  }

  void retire(WorkerVerticle verticle) {
    deployed.remove(verticle);
    changing++;
    verticle
        .dismiss()
        .onComplete(
            ended -> {
              pool.core.workerEnded();
              changed();
            });
  }

  /** Runs the action once no worker is being started or ended. */
  void whenQuiet(Runnable action) {
    awaitingQuiet.add(action);
    tellIfQuiet();
  }

  private void changed() {
    changing--;
    tellIfQuiet();
  }

  private void tellIfQuiet() {
    while (changing == 0 && !launching && !awaitingQuiet.isEmpty()) {
      awaitingQuiet.remove(0).run();
    }
  }

  void abandonAll() {
    deployed.forEach(WorkerVerticle::abandon);
  }

  /**
   * How many workers want a processor right now. A thread that waits on a socket or file is
   * runnable too, but in native code. Time between two bodies is the pool's own computing.
   */
  int computing() {
    int between = 0;
    List<Thread> runnable = new ArrayList<>();
    for (WorkerVerticle verticle : deployed) {
      if (!verticle.worker.isInBody()) {
        between += verticle.worker.isInTurn() ? 1 : 0;
      } else if (verticle.ownThread().getState() == Thread.State.RUNNABLE) {
        runnable.add(verticle.ownThread());
      }
    }
    if (runnable.isEmpty()) {
      return between;
    }
    Collections.shuffle(runnable, ThreadLocalRandom.current());
    long[] asked = new long[Math.min(MOST_ASKED, runnable.size())];
    Arrays.setAll(asked, i -> runnable.get(i).getId());
    int inJava = 0;
    for (ThreadInfo info : threads.getThreadInfo(asked, 0)) {
      inJava += info != null && !info.isInNative() ? 1 : 0;
    }
    return between + inJava * runnable.size() / asked.length;
  }
}
