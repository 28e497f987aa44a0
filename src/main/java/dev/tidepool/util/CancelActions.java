package dev.tidepool.util;

import java.util.Objects;
import java.util.Set;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/** What one attempt has asked to be done if it is called off. Safe on any thread. */
public final class CancelActions {
  /** Shared by all pools, so that a mass cancel cannot use up the process's threads. */
  private static final int MOST_THREADS = 32;

  /**
   * An action that hangs must not keep the interrupt away. A close waits twice as long for a body.
   */
  private static final long LONGEST_HEAD_START_MS = 250;

  private static final ThreadPoolExecutor THREADS =
      new ThreadPoolExecutor(
          MOST_THREADS,
          MOST_THREADS,
          200,
          TimeUnit.MILLISECONDS,
          new LinkedBlockingQueue<>(),
          CancelActions::newThread);

  static {
    THREADS.allowCoreThreadTimeOut(true);
  }

  private final Set<Action> open = ConcurrentHashMap.newKeySet();
  private final BooleanSupplier isCancelled;

  public CancelActions(BooleanSupplier isCancelled) {
    this.isCancelled = isCancelled;
  }

  /** A user's code. */
  @FunctionalInterface
  public interface Body {
    void run() throws Throwable;
  }

  private final class Action {
    private final Body action;

    /** Not a monitor, which would pin a virtual thread while it waits. */
    private final ReentrantLock ending = new ReentrantLock();

    Action(Body action) {
      this.action = action;
    }

    /** The first to end it decides whether it runs, and the others wait for that. */
    void end(boolean runs) {
      if (ending.isHeldByCurrentThread()) {
        return;
      }
      ending.lock();
      try {
        if (runs && open.contains(this)) {
          action.run();
        }
      } catch (Throwable failure) {
        Log.warn("An onCancel action threw", failure);
      } finally {
        // Only now, so that closeAll finds it and waits.
        open.remove(this);
        ending.unlock();
      }
    }

    /** A body that obeys its interrupt can get here before the canceller has run the action. */
    void close() {
      boolean interrupted = Thread.interrupted();
      end(isCancelled.getAsBoolean());
      if (interrupted) {
        Thread.currentThread().interrupt();
      }
    }
  }

  /**
   * Returns what withdraws the action. The flag is read after the action is in place, so a cancel
   * meets either the one or the other.
   */
  public Runnable add(Body action) {
    Action added = new Action(Objects.requireNonNull(action, "action"));
    open.add(added);
    if (isCancelled.getAsBoolean()) {
      added.end(false);
      throw new CancellationException("the task was called off before this call");
    }
    return added::close;
  }

  public boolean isEmpty() {
    return open.isEmpty();
  }

  /**
   * Runs the actions on another thread, since they may block, and then interrupts. An interrupt can
   * close a socket, and a driver that has lost its socket no longer cancels its query.
   */
  public void runBefore(Runnable interrupt) {
    CompletableFuture<@Nullable Void> ran = new CompletableFuture<>();
    ran.completeOnTimeout(null, LONGEST_HEAD_START_MS, TimeUnit.MILLISECONDS).thenRun(interrupt);
    runElsewhere(
        () -> {
          runAll();
          ran.complete(null);
        });
  }

  /** For a user's code that may block, since whoever cancels may be an event loop. */
  public static void runElsewhere(Runnable action) {
    THREADS.execute(action);
  }

  private static Thread newThread(Runnable work) {
    Thread thread = new Thread(work, "tidepool-cancel");
    thread.setDaemon(true);
    return thread;
  }

  /** Blocks for as long as they take. */
  public void runAll() {
    open.forEach(action -> action.end(true));
  }

  /** At the attempt's end, so that none reaches what the next task uses. */
  public void closeAll() {
    open.forEach(Action::close);
  }
}
