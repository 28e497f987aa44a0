package dev.tidepool.util;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;

class CancelActionsTest {
  /** More than there are threads for them, so some are still queued when the interrupt is due. */
  @Test
  void actionsThatHangDelayNoInterruptForLongAndAllStillRun() throws InterruptedException {
    int tasks = 40;
    CountDownLatch interrupts = new CountDownLatch(tasks);
    CountDownLatch ran = new CountDownLatch(tasks);
    for (int i = 0; i < tasks; i++) {
      CancelActions actions = new CancelActions(() -> false);
      actions.add(
          () -> {
            interrupts.await();
            ran.countDown();
          });
      actions.runBefore(interrupts::countDown);
    }
    assertThat(ran.await(30, TimeUnit.SECONDS)).isTrue();
  }
}
