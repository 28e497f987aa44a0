package dev.tidepool.agent;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.ThreadFactory;

/**
 * The threads of one of Vert.x's worker pools, and any further ones. Vert.x's factory makes those
 * too, so its blocked-thread checker watches them. None ends before the pool does, since code may
 * keep a connection in each. Safe on any thread.
 */
final class VertxThreads {
  final ExecutorService original;
  final int size;

  private final ThreadFactory factory;

  /** One thread for each worker beyond the pool's size. Owned by this object's monitor. */
  private final Map<Integer, ExecutorService> further = new HashMap<>();

  VertxThreads(ExecutorService original, int size, ThreadFactory factory) {
    this.original = original;
    this.size = size;
    this.factory = factory;
  }

  void execute(int worker, Runnable turns) {
    (worker < size ? original : furtherThread(worker)).execute(turns);
  }

  private synchronized ExecutorService furtherThread(int worker) {
    return original.isShutdown()
        ? original
        : further.computeIfAbsent(worker, number -> Executors.newSingleThreadExecutor(factory));
  }

  /** For work that must go on after the close. */
  void runOnNewThread(Runnable work) {
    factory.newThread(work).start();
  }

  synchronized List<Runnable> shutdownNow() {
    List<Runnable> neverBegun = original.shutdownNow();
    further.values().forEach(ExecutorService::shutdownNow);
    return neverBegun;
  }
}
