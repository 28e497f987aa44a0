package dev.tidepool.core;

import dev.tidepool.api.PoolException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.locks.ReentrantLock;
import org.jspecify.annotations.Nullable;

/**
 * What an operation decided under the pool's lock and must do after it: all calls out of the core.
 * The lock owns what is pending; the thread that releases it takes that along.
 */
final class Effects {
  private static final System.Logger LOG = System.getLogger("dev.tidepool");

  private @Nullable List<Runnable> calls;

  /** The first outcome is held apart, so that the usual step allocates nothing. */
  private @Nullable Job succeeded;

  private @Nullable Object result;
  private @Nullable List<Runnable> otherOutcomes;

  void call(Runnable call) {
    calls = append(calls, call);
  }

  void tell(Job job, @Nullable Object value, @Nullable Throwable failure) {
    if (failure == null && succeeded == null && otherOutcomes == null) {
      succeeded = job;
      result = value;
    } else {
      otherOutcomes = append(otherOutcomes, () -> job.onOutcome(value, failure));
    }
  }

  void giveBack(Job job, PoolException why) {
    otherOutcomes = append(otherOutcomes, () -> job.onReturned(why));
  }

  /** Releases the lock and then does what is pending, and last of all {@code afterwards}. */
  void unlockAndRun(ReentrantLock lock, @Nullable Runnable afterwards) {
    List<Runnable> toCall = calls;
    List<Runnable> toTell = otherOutcomes;
    Job job = succeeded;
    Object value = result;
    calls = null;
    otherOutcomes = null;
    succeeded = null;
    result = null;
    lock.unlock();
    if (toCall != null) {
      toCall.forEach(Effects::runGuarded);
    }
    try {
      if (job != null) {
        job.onOutcome(value, null);
      }
    } catch (Throwable failure) {
      log(failure);
    }
    if (toTell != null) {
      toTell.forEach(Effects::runGuarded);
    }
    if (afterwards != null) {
      runGuarded(afterwards);
    }
  }

  private static List<Runnable> append(@Nullable List<Runnable> list, Runnable call) {
    List<Runnable> grown = list == null ? new ArrayList<>(2) : list;
    grown.add(call);
    return grown;
  }

  /** One broken callback must not cost the others their turn. */
  private static void runGuarded(Runnable call) {
    try {
      call.run();
    } catch (Throwable failure) {
      log(failure);
    }
  }

  private static void log(Throwable failure) {
    LOG.log(System.Logger.Level.ERROR, "A callback of the pool threw", failure);
  }
}
