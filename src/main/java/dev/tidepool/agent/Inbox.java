package dev.tidepool.agent;

import dev.tidepool.util.Guard;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicBoolean;

/**
 * Submissions that another thread must make, in the order in which they came. An idle ordered queue
 * asks for a thread before it holds its task, so the sender cannot tell whose call that is.
 * Whatever follows must wait here too, or it would overtake. Safe on any thread.
 */
final class Inbox {
  /** The thread that drains is a worker, and the first of these calls is waiting for it. */
  private static final int MOST_AT_ONCE = 256;

  private final Queue<Runnable> submissions = new ConcurrentLinkedQueue<>();
  private final AtomicBoolean isDrainDue = new AtomicBoolean();
  private final AtomicBoolean isDraining = new AtomicBoolean();
  private final Runnable askForDrain;

  /** The action sees to it that some other thread calls {@link #drain}. */
  Inbox(Runnable askForDrain) {
    this.askForDrain = askForDrain;
  }

  boolean isEmpty() {
    return submissions.isEmpty();
  }

  /** Waits for nothing, since the sender holds its queue's lock. */
  void add(Runnable submission) {
    submissions.add(submission);
    askUnlessDue();
  }

  private void askUnlessDue() {
    if (!isDrainDue.getAndSet(true)) {
      askForDrain.run();
    }
  }

  /** If the heap is full, it throws and leaves the submission for the next call. */
  void drain() {
    if (!isDrainDue.get() || isDraining.getAndSet(true)) {
      return;
    }
    try {
      // Each leaves only once it is made, so that nothing passes it meanwhile.
      for (int i = 0; i < MOST_AT_ONCE && !isEmpty(); i++) {
        try {
          submissions.element().run();
        } catch (RuntimeException wouldFailAgain) {
          Guard.log(wouldFailAgain);
        }
        submissions.remove();
      }
    } finally {
      isDraining.set(false);
    }
    isDrainDue.set(false);
    if (!isEmpty()) {
      askUnlessDue();
    }
  }
}
