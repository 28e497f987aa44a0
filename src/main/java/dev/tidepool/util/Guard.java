package dev.tidepool.util;

/**
 * Keeps an Error from the thread that met it. On a full heap, one that reaches Netty ends the event
 * loop, since logging it fails too.
 */
public final class Guard {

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
      Log.error("A callback of the pool threw", failure);
    } catch (Throwable unloggable) {
      // The heap is full, or the failure's own methods throw. The pool must go on all the same.
    }
  }
}
