package dev.tidepool.api.internal;

/**
 * Keeps an Error from the thread that met it. On a full heap, one that reaches Netty ends the event
 * loop, since logging it fails too.
 */
public final class Guard {
  private static final System.Logger LOG = System.getLogger("dev.tidepool");

  private Guard() {}

  /** Never throws, and needs no memory of its own. */
  public static void run(Runnable action) {
    try {
      action.run();
    } catch (Throwable failure) {
      log(failure);
    }
  }

  /** Never throws. */
  public static void log(Throwable failure) {
    try {
      LOG.log(System.Logger.Level.ERROR, "A callback of the pool threw", failure);
    } catch (Throwable unloggable) {
      // The heap is full, or the failure's own methods throw. The pool must go on all the same.
    }
  }
}
