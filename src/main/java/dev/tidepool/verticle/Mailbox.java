package dev.tidepool.verticle;

import dev.tidepool.api.internal.Guard;
import io.vertx.core.Context;
import java.util.concurrent.Executor;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.atomic.AtomicReferenceArray;
import java.util.concurrent.locks.LockSupport;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Brings futures to one event loop in batches, so that workers seldom touch its queue or wake it.
 * None waits for a batch to fill, or for another task.
 *
 * <p>In each turn the loop moves a batch to the end of its own queue, so whatever a body sent to
 * the loop comes before its outcome. Futures share a task only while their listeners are quick,
 * since the loop's turn for I/O and the blocked-thread checker both count in tasks.
 *
 * <p>It is a stack linked through the futures. Its top is null while no turn is scheduled, and the
 * poster that ends that schedules one. This object's monitor owns taking from it.
 */
final class Mailbox {
  /** The top lies amid unused slots, so that it shares no cache line with what the loop writes. */
  private static final int TOP = 32;

  /** The top while a turn is scheduled and nothing more has been posted. */
  private static final BatchedFuture<?> WATCHED = new BatchedFuture<Void>(null, (Mailbox) null);

  /** Beside a listener that takes longer, a task of its own costs nothing. */
  private static final long QUICK_NANOS = 2_000;

  private static final int BUNDLE = 16;

  /** This many quick ones in a batch are a stream, which is likely to go on. */
  private static final int STREAM = 4;

  /** About what it costs a worker to wake the loop again. */
  private static final long LINGER_NANOS = 8_000;

  private final AtomicReferenceArray<@Nullable BatchedFuture<?>> top =
      new AtomicReferenceArray<>(2 * TOP);
  private final Executor loop;

  /**
   * A bundle runs as one handler of this, which spares Vert.x a look at the clock for each future.
   */
  private final @Nullable Context context;

  private final LongSupplier clock;
  private final Runnable turn = this::turn;

  // The last turn's batch. Owned by the one scheduled turn.
  private int forwarded;
  private long forwardedAt;

  Mailbox(Executor loop, @Nullable Context context, LongSupplier clock) {
    this.loop = loop;
    this.context = context;
    this.clock = clock;
  }

  void post(BatchedFuture<?> future) {
    BatchedFuture<?> below;
    do {
      below = top.get(TOP);
      future.next = below == WATCHED ? null : below;
    } while (!top.compareAndSet(TOP, below, future));
    if (below == null) {
      enqueue(turn);
    }
  }

  /** Puts all that was posted ahead of whatever is sent to the loop from now on. */
  synchronized void flush() {
    if (top.get(TOP) != null) {
      forward(1);
    }
  }

  /** It follows its last batch in the queue, and so sees how long that took. */
  private void turn() {
    long now = clock.getAsLong();
    boolean quick = now - forwardedAt < forwarded * QUICK_NANOS;
    long until = quick && forwarded >= STREAM ? now + LINGER_NANOS : now;
    for (; now - until < 0; now = clock.getAsLong()) {
      Thread.onSpinWait();
    }
    forwarded = 0;
    synchronized (this) {
      if (top.compareAndSet(TOP, WATCHED, null)) {
        return;
      }
      forwardedAt = now;
      forwarded = forward(quick ? BUNDLE : 1);
    }
    enqueue(turn);
  }

  private int forward(int bundle) {
    BatchedFuture<?> oldest = null;
    int count = 0;
    for (BatchedFuture<?> future = top.getAndSet(TOP, WATCHED);
        future != null && future != WATCHED;
        count++) {
      BatchedFuture<?> below = future.next;
      future.next = oldest;
      oldest = future;
      future = below;
    }
    while (oldest != null) {
      BatchedFuture<?> first = oldest;
      BatchedFuture<?> last = first;
      for (int i = 1; i < bundle && last.next != null; i++) {
        last = last.next;
      }
      oldest = last.next;
      last.next = null;
      enqueue(first);
    }
    return count;
  }

  void deliver(BatchedFuture<?> bundle) {
    Context previous = context == null ? null : Internals.enter(context);
    try {
      bundle.tellWithRest();
    } catch (Throwable unreported) {
      Guard.log(unreported);
    } finally {
      if (context != null) {
        Internals.leave(context, previous);
      }
    }
  }

  private void enqueue(Runnable task) {
    while (true) {
      try {
        loop.execute(task);
        return;
      } catch (RejectedExecutionException loopIsGone) {
        task.run();
        return;
      } catch (OutOfMemoryError heapIsFull) {
        // A lost turn would strand every later outcome, so wait for whatever fills the heap to
        // fail.
        LockSupport.parkNanos(1_000_000);
      }
    }
  }
}
