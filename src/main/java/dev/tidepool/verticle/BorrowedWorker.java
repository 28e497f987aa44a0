package dev.tidepool.verticle;

import static java.util.Objects.requireNonNull;

import dev.tidepool.core.Job;
import dev.tidepool.util.CurrentTask;
import dev.tidepool.util.Guard;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/** A worker without a thread of its own: it borrows one from a {@link Lender} for each turn. */
final class BorrowedWorker extends TaskWorker {
  private final Lender lender;
  private final int number;
  private final Runnable turns = this::takeTurns;

  /** It may be woken while its last turn is still ending, and two turns must never overlap. */
  private final AtomicInteger turnsDue = new AtomicInteger();

  private volatile @Nullable Thread thread;

  BorrowedWorker(PoolRuntime pool, Lender lender, int number) {
    super(pool);
    this.lender = lender;
    this.number = number;
  }

  @Override
  protected void wake() {
    if (turnsDue.getAndIncrement() > 0) {
      return;
    }
    boolean isComing = false;
    try {
      lender.execute(number, turns);
      isComing = true;
    } catch (RejectedExecutionException lenderHasClosed) {
      // Its tasks that have not begun never will.
    } finally {
      if (!isComing) {
        turnsDue.set(0);
      }
    }
  }

  private void takeTurns() {
    thread = Thread.currentThread();
    for (int due = turnsDue.get(); due > 0; due = turnsDue.addAndGet(-due)) {
      Guard.run(lender::beforeTurn);
      turn(pool.scheduler);
      // This worker's next task may run on another thread.
      CurrentTask.OF_THREAD.set(null);
    }
  }

  @Override
  protected @Nullable Object run(Job job) throws Throwable {
    Task task = (Task) job;
    if (!task.bringsItsContext()) {
      return super.run(job);
    }
    try {
      return pool.hooks.run(task);
    } finally {
      task.attemptEnded();
    }
  }

  @Override
  protected void retire() {
    pool.workers.giveBack(this, number);
  }

  @Override
  public Thread thread() {
    return requireNonNull(thread);
  }

  @Override
  void abandon() {}
}
