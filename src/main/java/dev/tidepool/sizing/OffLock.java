package dev.tidepool.sizing;

/** How a limiter gets work done that takes too long to be done under its owner's lock. */
@FunctionalInterface
public interface OffLock {
  /** For a limiter that one thread has to itself. */
  OffLock AT_ONCE =
      (work, then) -> {
        work.run();
        then.run();
      };

  /** Soon runs {@code work} without the lock, and after that {@code then} with it. */
  void run(Runnable work, Runnable then);
}
