package dev.tidepool.simulation;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tidepool.sizing.Limiter;
import dev.tidepool.sizing.Outcome;
import org.junit.jupiter.api.Test;

/**
 * Real threads reach a downstream in another order than they start, which simulated ones do not.
 */
class PushbackRaceTest {
  private static final long MS = 1_000_000;

  @Test
  void aTaskThatLaterOnesOvertookIsRefusedForTheCrowdAndNotForItsRate() {
    Limiter limiter = new Limiter(2, true, 1, 256);
    limiter.started(1, 0);
    limiter.finished(limiter.started(2, 0), 0, 50 * MS, Outcome.SUCCEEDED, 0);
    int overtaken = limiter.started(2, 50 * MS);
    limiter.started(3, 50 * MS);
    limiter.finished(overtaken, 50 * MS, 51 * MS, Outcome.THROTTLED, 100 * MS);
    assertThat(limiter.limit()).isEqualTo(2);
    assertThat(limiter.perSecond()).isInfinite();
  }

  @Test
  void norDoesItsLateRefusalCutTheLimitBelowWhatHasSucceeded() {
    Limiter limiter = new Limiter(2, true, 1, 256);
    limiter.started(1, 0);
    limiter.finished(limiter.started(2, 0), 0, 50 * MS, Outcome.SUCCEEDED, 0);
    int overtaken = limiter.started(2, 50 * MS);
    limiter.finished(limiter.started(3, 50 * MS), 50 * MS, 51 * MS, Outcome.THROTTLED, 100 * MS);
    limiter.finished(overtaken, 50 * MS, 60 * MS, Outcome.THROTTLED, 100 * MS);
    assertThat(limiter.limit()).isEqualTo(2);
  }
}
