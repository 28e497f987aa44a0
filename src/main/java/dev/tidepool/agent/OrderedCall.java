package dev.tidepool.agent;

import static java.util.concurrent.TimeUnit.MICROSECONDS;

import dev.tidepool.core.Chain;
import dev.tidepool.core.Job;
import dev.tidepool.core.Overrides;
import dev.tidepool.util.Guard;
import org.jspecify.annotations.Nullable;

/**
 * The first task of an ordered queue, as a job. The next task is its successor.
 *
 * <p>A job costs a microsecond or two, which is more than a worker verticle's event may take. So
 * quick events run in a <b>turn</b> that counts as one job. If they wake another verticle whose
 * events have long been quick, and a thread is free for that, the turn goes on with its events.
 */
final class OrderedCall extends AdoptedCall {
  private static final long QUICK_EVENT = MICROSECONDS.toNanos(50);
  private static final long QUICK_TURN = MICROSECONDS.toNanos(1_000);

  /** A slow event in another's turn is counted under the wrong name, so that must be rare. */
  private static final int QUICK_RUNS_TO_JOIN = 1_000;

  /**
   * What a task leaves to the next of its queue.
   *
   * @param isInterrupted an interrupt that it has left standing meets the next
   * @param isClosed whether the threads had had the interrupt of their close by then
   */
  private record Handover(OrderedQueue.Wait waited, boolean isInterrupted, boolean isClosed) {}

  private final Runner own;
  private final @Nullable Handover handover;

  /** Its own, or one that has joined its turn. */
  private volatile Runner running;

  // Owned by the thread that runs it.
  private boolean hasMore;
  private @Nullable Runner woken;
  private @Nullable OrderedCall successor;

  /** The stack is that of the task's sender, if it was kept. */
  OrderedCall(AdoptedPool adopted, Runner runner, @Nullable Throwable stack) {
    this(adopted, runner, adopted.siteOfFirst(runner, stack), null);
  }

  private OrderedCall(
      AdoptedPool adopted, Runner runner, @Nullable CallSite site, @Nullable Handover handover) {
    super(adopted, runner.command(), site, handover != null || runner.hasThread());
    own = runner;
    running = runner;
    this.handover = handover;
  }

  @Override
  OrderedCall again() {
    return new OrderedCall(adopted, own, site, handover);
  }

  @Override
  boolean startsInterrupted() {
    return handover == null
        ? super.startsInterrupted()
        : handover.isInterrupted || (!handover.isClosed && super.startsInterrupted());
  }

  @Override
  void runCommand() {
    try {
      runFirstTasks();
    } catch (OutOfMemoryError betweenTasks) {
      Guard.log(betweenTasks);
      // Vert.x needs no memory between two tasks. The rest runs uncounted, or the queue would stop.
      successor = null;
      do {
        hasMore = false;
        VertxTasks.goOn(running.tasks(), adopted.executor);
        running.command().run();
      } while (hasMore);
    }
  }

  private void runFirstTasks() {
    OrderedQueue queue = own.queue();
    boolean isTurn = queue.hasEvents && queue.quickRuns > 0;
    long began = System.nanoTime();
    if (!isTurn) {
      queue.started(VertxTasks.stopAfterFirstTask(own.tasks(), adopted.executor), began);
    }
    super.runCommand();
    long now = System.nanoTime();
    boolean isQuick = now - began < (isTurn ? QUICK_TURN : QUICK_EVENT);
    queue.quickRuns = isQuick ? Math.min(QUICK_RUNS_TO_JOIN, queue.quickRuns + 1) : 0;
    queue.mayJoinTurns = isTurn && queue.quickRuns == QUICK_RUNS_TO_JOIN && hasNoOverrides();
    while (isTurn && !hasMore && now - began < QUICK_TURN && takeUpWoken()) {
      long joined = now;
      running.command().run();
      now = System.nanoTime();
      if (now - joined >= QUICK_TURN) {
        running.queue().mayJoinTurns = false;
        running.queue().quickRuns = 0;
      }
    }
    if (hasMore) {
      leaveSuccessor(isTurn, now);
    }
  }

  /** An operator's pause or limit holds only for jobs of the type's own. */
  private boolean hasNoOverrides() {
    return adopted.pool.scheduler.overridesOf(type()).equals(Overrides.NONE);
  }

  private boolean takeUpWoken() {
    Runner next = woken;
    woken = null;
    if (next == null || Thread.currentThread().isInterrupted() || next.claimed().getAndSet(true)) {
      return false;
    }
    adopted.commandEnded();
    running = next;
    return true;
  }

  private void leaveSuccessor(boolean wasTurn, long now) {
    Runner runner = running;
    if (wasTurn) {
      runner.queue().woke(now);
    }
    OrderedQueue.Wait wait = runner.queue().ended(VertxTasks.length(runner.tasks()), now);
    Handover next =
        new Handover(wait, Thread.currentThread().isInterrupted(), adopted.executor.isShutdown());
    successor = new OrderedCall(adopted, runner, adopted.siteOfFirst(runner, null), next);
    adopted.findings.waitedInOrder(successor.type(), wait.inOrder());
  }

  /** On its own thread: whether this is its runner, which hands itself back between two tasks. */
  boolean goesOn(Runnable offered) {
    boolean isOwn = offered.equals(running.command()) && !VertxTasks.isInTask(running.tasks());
    hasMore |= isOwn;
    return isOwn;
  }

  /** On its own thread: one of its tasks has given work to an idle queue. */
  void woke(Runner other) {
    if (other.hasThread() && other.queue().hasEvents && other.queue().mayJoinTurns) {
      woken = other;
    }
  }

  /** From any thread: makes a turn stop after the present event. */
  void endTurn() {
    Runner runner = running;
    if (runner.queue().hasEvents) {
      VertxTasks.stopAfterPresentTask(runner.tasks(), adopted.executor);
    }
  }

  @Override
  protected long waitedElsewhere() {
    return handover == null ? 0 : handover.waited.total();
  }

  @Override
  protected @Nullable Job successor() {
    return successor;
  }

  @Override
  protected Chain chain() {
    return own.queue().chain;
  }
}
