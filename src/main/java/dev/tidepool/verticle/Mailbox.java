package dev.tidepool.verticle;

import dev.tidepool.core.Padded;
import io.vertx.core.Context;
import java.util.concurrent.Executor;
import java.util.concurrent.RejectedExecutionException;
import org.jspecify.annotations.Nullable;

/**
 * Completes futures on one event loop, all that are ready in one turn. A letter is on its way as
 * soon as it is posted, so it never waits for a batch to fill, or for another task.
 *
 * <p>It is a stack linked through the letters. Its top is null while nothing is scheduled on the
 * loop, and the poster that ends that schedules it.
 */
public final class Mailbox extends Padded.Reference<Mailbox.Letter<?>> {
  /** The top while a turn is scheduled and nothing more has been posted. */
  private static final Letter<?> WATCHED = new Letter<Void>(null);

  /** The blocked-thread checker takes a turn for one handler. */
  private static final int MOST_IN_A_TURN = 64;

  /** This many in one turn are a stream, which is likely to go on. */
  private static final int STREAM = 4;

  /** About what it costs a worker to wake the loop again. */
  private static final long LINGER_NANOS = 3_000;

  private final Executor loop;

  /** Runs an action at once as one Vert.x handler, which spares a look at the clock per letter. */
  private final Executor dispatcher;

  private final Runnable turn = this::turn;
  private final Runnable openDue = this::openDue;

  /** Taken from the stack, oldest first. Owned by the turn. */
  private @Nullable Letter<?> due;

  /** A future that can carry its own outcome to its event loop. */
  public static class Letter<T extends @Nullable Object> extends Internals.ContextFuture<T> {
    private @Nullable T result;
    private @Nullable Throwable failure;
    private @Nullable Letter<?> next;

    protected Letter(@Nullable Context context) {
      super(context);
    }

    @SuppressWarnings("NullAway") // Null is the result of a task without one.
    private void open() {
      settle(result, failure);
    }
  }

  Mailbox(Executor loop, Executor dispatcher) {
    this.loop = loop;
    this.dispatcher = dispatcher;
  }

  <T extends @Nullable Object> void post(
      Letter<T> letter, @Nullable T result, @Nullable Throwable failure) {
    letter.result = result;
    letter.failure = failure;
    Letter<?> below;
    do {
      below = get();
      letter.next = below == WATCHED ? null : below;
    } while (!compareAndSet(below, letter));
    if (below == null) {
      schedule();
    }
  }

  private void turn() {
    try {
      dispatcher.execute(openDue);
    } finally {
      prepareNextTurn();
    }
  }

  private void openDue() {
    int opened = 0;
    for (Letter<?> letter = due; letter != null && opened < MOST_IN_A_TURN; letter = due) {
      due = letter.next;
      letter.next = null;
      opened++;
      letter.open();
    }
    if (opened >= STREAM && due == null) {
      linger();
    }
  }

  private static void linger() {
    long start = System.nanoTime();
    while (System.nanoTime() - start < LINGER_NANOS) {
      Thread.onSpinWait();
    }
  }

  /**
   * Letters are taken a turn before they are opened, so that whatever a task sent to this loop
   * before it returned comes before its outcome.
   */
  private void prepareNextTurn() {
    if (due == null) {
      if (compareAndSet(WATCHED, null)) {
        return;
      }
      for (Letter<?> letter = getAndSet(WATCHED); letter != null; ) {
        Letter<?> below = letter.next;
        letter.next = due;
        due = letter;
        letter = below;
      }
    }
    schedule();
  }

  private void schedule() {
    try {
      loop.execute(turn);
    } catch (RejectedExecutionException loopIsGone) {
      turn();
    }
  }
}
