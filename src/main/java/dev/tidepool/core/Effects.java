package dev.tidepool.core;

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

  /** Outcomes are chained through their jobs, so that the usual one allocates nothing. */
  private @Nullable Job firstToTell;

  private @Nullable Job lastToTell;

  void call(Runnable call) {
    if (calls == null) {
      calls = new ArrayList<>(2);
    }
    calls.add(call);
  }

  void tell(Job job) {
    if (lastToTell == null) {
      firstToTell = job;
    } else {
      lastToTell.next = job;
    }
    lastToTell = job;
  }

  /** Releases the lock and then does what is pending, and last of all {@code afterwards}. */
  void unlockAndRun(ReentrantLock lock, @Nullable Runnable afterwards) {
    List<Runnable> toCall = calls;
    Job toTell = firstToTell;
    calls = null;
    firstToTell = null;
    lastToTell = null;
    lock.unlock();
    if (toCall != null) {
      toCall.forEach(Effects::runGuarded);
    }
    while (toTell != null) {
      Job job = toTell;
      toTell = job.next;
      job.next = null;
      try {
        job.tell();
      } catch (Throwable failure) {
        log(failure);
      }
    }
    if (afterwards != null) {
      runGuarded(afterwards);
    }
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
