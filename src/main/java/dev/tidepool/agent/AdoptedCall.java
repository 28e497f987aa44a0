package dev.tidepool.agent;

import dev.tidepool.api.PoolException;
import dev.tidepool.core.JobSpec;
import dev.tidepool.verticle.Task;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/**
 * One command of Vert.x, as a job. Unless it is an {@link OrderedCall}, that is one unordered call.
 *
 * <p>No caller expects a call to be refused or dropped, and an ordered queue would stop for ever.
 * So whatever the pool does not run is submitted again, or goes straight to Vert.x's threads.
 */
class AdoptedCall extends Task {
  final AdoptedPool adopted;
  final @Nullable CallSite site;

  private final Runnable command;

  /** Whether Vert.x would have given it a thread at once, so that it runs even after a close. */
  private final boolean hasThread;

  private final AtomicBoolean taken = new AtomicBoolean();

  AdoptedCall(AdoptedPool adopted, Runnable command, @Nullable CallSite site, boolean hasThread) {
    this(adopted.specOf(site), adopted, command, site, hasThread);
  }

  private AdoptedCall(
      JobSpec spec,
      AdoptedPool adopted,
      Runnable command,
      @Nullable CallSite site,
      boolean hasThread) {
    super(spec, 0, Kind.RUNNABLE, command, null);
    this.adopted = adopted;
    this.command = command;
    this.site = site;
    this.hasThread = hasThread;
  }

  /** A new job for the same command. */
  AdoptedCall again() {
    return new AdoptedCall(adopted, command, site, hasThread);
  }

  final void submit() {
    if (adopted.pool.scheduler.submit(this) != null) {
      runWithoutPool();
    }
  }

  @Override
  protected final boolean bringsItsContext() {
    return true;
  }

  @Override
  public final @Nullable Object run() {
    if (taken.getAndSet(true) || (!hasThread && adopted.executor.isShutdown())) {
      return null;
    }
    try {
      restoreInterrupt();
      runCommand();
    } catch (Throwable thrown) {
      Thread.currentThread()
          .getUncaughtExceptionHandler()
          .uncaughtException(Thread.currentThread(), thrown);
    } finally {
      if (successor() == null) {
        adopted.commandEnded();
      }
    }
    return null;
  }

  void runCommand() {
    if (site != null) {
      site.started(adopted.pool.home);
    }
    command.run();
  }

  /** Whether its thread on Vert.x's pool would have an interrupt standing as it starts. */
  boolean startsInterrupted() {
    return adopted.executor.isShutdown();
  }

  private void restoreInterrupt() {
    if (startsInterrupted()) {
      Thread.currentThread().interrupt();
    }
  }

  @Override
  protected final void onOutcome(@Nullable Object result, @Nullable Throwable failure) {
    if (failure == null || taken.getAndSet(true)) {
      return;
    }
    if (failure instanceof PoolException pool
        && pool.reason() == PoolException.Reason.CANCELLED
        && !adopted.executor.isShutdown()) {
      again().submit();
    } else {
      runWithoutPool();
    }
  }

  private void runWithoutPool() {
    try {
      adopted.executor.threads.original.execute(command);
    } catch (RejectedExecutionException closed) {
      if (hasThread) {
        adopted.executor.threads.runOnNewThread(
            () -> {
              restoreInterrupt();
              command.run();
            });
      }
    }
  }
}
