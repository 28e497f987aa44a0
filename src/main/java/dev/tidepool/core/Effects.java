package dev.tidepool.core;

import dev.tidepool.util.Guard;
import dev.tidepool.util.PoolEvent;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.ReentrantLock;
import org.jspecify.annotations.Nullable;

/**
 * What a step decided under the lock and must do after it: all calls out of the core. The thread
 * that releases the lock takes along what is pending.
 */
final class Effects {

  private final Host host;
  private final Runnable afterTelling;

  /** Most steps have at most one call, which then needs no list. */
  private @Nullable Runnable firstCall;

  private @Nullable List<Runnable> calls;

  // Linked through the jobs, so that an outcome needs no memory even when the heap is full.
  private @Nullable Job firstToTell;
  private @Nullable Job lastToTell;
  private boolean mayBlock;
  private @Nullable List<Runnable> lastCalls;

  /** The threads that are telling outcomes. Counting costs time, so it begins with the shutdown. */
  private final AtomicInteger tellers = new AtomicInteger();

  boolean countsTellers;

  /** {@code afterTelling} lets a shutdown go on that was waiting for those threads. */
  Effects(Host host, Runnable afterTelling) {
    this.host = host;
    this.afterTelling = afterTelling;
  }

  void call(Runnable call) {
    if (firstCall == null) {
      firstCall = call;
    } else {
      calls = append(calls, call);
    }
  }

  /** For a call that must follow this step's outcomes. */
  void callLast(Runnable call) {
    lastCalls = append(lastCalls, call);
  }

  void report(PoolEvent.Kind kind, String reason, Map<String, Object> details) {
    call(() -> host.report(new PoolEvent(kind, reason, details)));
  }

  /** The job must be in no other list. */
  void tell(Job job) {
    if (lastToTell == null) {
      firstToTell = job;
    } else {
      lastToTell.next = job;
    }
    lastToTell = job;
    mayBlock |= job.mayBlockWhenTold();
  }

  /** Whether an earlier step's outcomes are still being told. */
  boolean isTelling() {
    return tellers.get() > 0;
  }

  /** Whether a user's callback is pending. */
  boolean mayBlock() {
    return mayBlock;
  }

  void unlockAndRun(ReentrantLock lock) {
    Runnable first = firstCall;
    List<Runnable> further = calls;
    List<Runnable> last = lastCalls;
    Job toTell = firstToTell;
    firstCall = null;
    calls = null;
    lastCalls = null;
    firstToTell = null;
    lastToTell = null;
    mayBlock = false;
    boolean counted = countsTellers && toTell != null;
    if (counted) {
      tellers.incrementAndGet();
    }
    lock.unlock();
    if (first != null) {
      Guard.run(first);
      runAll(further);
    }
    while (toTell != null) {
      Job job = toTell;
      toTell = job.next;
      job.next = null;
      try {
        job.onOutcome(job.result, job.failure);
      } catch (Throwable failure) {
        Guard.log(failure);
      }
      job.told = true;
    }
    boolean wasLastTeller = counted && tellers.decrementAndGet() == 0;
    runAll(last);
    if (wasLastTeller) {
      Guard.run(afterTelling);
    }
  }

  private static List<Runnable> append(@Nullable List<Runnable> list, Runnable call) {
    List<Runnable> grown = list == null ? new ArrayList<>(2) : list;
    grown.add(call);
    return grown;
  }

  /** One broken callback must not cost the others their turn. */
  private static void runAll(@Nullable List<Runnable> all) {
    for (int i = 0; all != null && i < all.size(); i++) {
      Guard.run(all.get(i));
    }
  }
}
