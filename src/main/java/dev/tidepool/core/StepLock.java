package dev.tidepool.core;

import java.util.concurrent.locks.ReentrantLock;

/**
 * The scheduler's lock. A step holds it for less than a microsecond, while putting a thread to
 * sleep and waking it takes ten. So a thread that finds it taken tries again for a moment first.
 */
final class StepLock extends ReentrantLock {
  /** About two microseconds' worth. */
  private static final int SPINS = 100;

  private final int spins;

  StepLock(int cores) {
    // On one processor, the holder cannot go on while another thread spins.
    spins = cores > 1 ? SPINS : 0;
  }

  @Override
  public void lock() {
    for (int i = 0; i < spins; i++) {
      if (!isLocked() && tryLock()) {
        return;
      }
      Thread.onSpinWait();
    }
    super.lock();
  }
}
