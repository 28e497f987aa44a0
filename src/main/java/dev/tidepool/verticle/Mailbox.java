package dev.tidepool.verticle;

import dev.tidepool.core.Padded;
import java.util.concurrent.Executor;
import java.util.concurrent.RejectedExecutionException;
import java.util.function.LongSupplier;

/**
 * Brings letters to one event loop in batches, so that workers seldom touch its queue or wake it.
 * None waits for a batch to fill, or for another task.
 *
 * <p>In each turn the loop moves a batch to the end of its own queue, so whatever a body sent to
 * the loop comes before its outcome. Letters share a task only while their listeners are quick,
 * since the loop's turn for I/O and the blocked-thread checker both count in tasks.
 *
 * <p>It is a stack linked through the letters. Its top is null while no turn is scheduled, and the
 * poster that ends that schedules one. This object's monitor owns taking from it.
 */
final class Mailbox extends Padded.Reference<Letter<?>> {
  /** The top while a turn is scheduled and nothing more has been posted. */
  private static final Letter<?> WATCHED = new Letter<Void>(null, (Mailbox) null);

  /** Beside a listener that takes longer, a task of its own costs nothing. */
  private static final long QUICK_NANOS = 2_000;

  private static final int BUNDLE = 16;

  /** This many quick ones in a batch are a stream, which is likely to go on. */
  private static final int STREAM = 4;

  /** About what it costs a worker to wake the loop again. */
  private static final long LINGER_NANOS = 3_000;

  private final Executor loop;

  /** Runs an action at once as one Vert.x handler, which spares a look at the clock per letter. */
  private final Executor dispatcher;

  private final LongSupplier clock;
  private final Runnable turn = this::turn;

  // The last turn's batch. Owned by the one scheduled turn.
  private int forwarded;
  private long forwardedAt;

  Mailbox(Executor loop, Executor dispatcher, LongSupplier clock) {
    this.loop = loop;
    this.dispatcher = dispatcher;
    this.clock = clock;
  }

  void post(Letter<?> letter) {
    Letter<?> below;
    do {
      below = get();
      letter.next = below == WATCHED ? null : below;
    } while (!compareAndSet(below, letter));
    if (below == null) {
      enqueue(turn);
    }
  }

  /** Puts all that was posted ahead of whatever is sent to the loop from now on. */
  synchronized void flush() {
    if (get() != null) {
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
      if (compareAndSet(WATCHED, null)) {
        return;
      }
      forwardedAt = now;
      forwarded = forward(quick ? BUNDLE : 1);
    }
    enqueue(turn);
  }

  private int forward(int bundle) {
    Letter<?> oldest = null;
    int count = 0;
    for (Letter<?> letter = getAndSet(WATCHED); letter != null && letter != WATCHED; count++) {
      Letter<?> below = letter.next;
      letter.next = oldest;
      oldest = letter;
      letter = below;
    }
    while (oldest != null) {
      Letter<?> first = oldest;
      Letter<?> last = first;
      for (int i = 1; i < bundle && last.next != null; i++) {
        last = last.next;
      }
      oldest = last.next;
      last.next = null;
      enqueue(() -> dispatcher.execute(first::openWithRest));
    }
    return count;
  }

  private void enqueue(Runnable task) {
    try {
      loop.execute(task);
    } catch (RejectedExecutionException loopIsGone) {
      task.run();
    }
  }
}
