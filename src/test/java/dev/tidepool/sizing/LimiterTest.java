package dev.tidepool.sizing;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import java.util.ArrayList;
import java.util.List;
import java.util.function.IntPredicate;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** A limiter that is fed numbers, in waves of tasks that start together. */
class LimiterTest {
  private static final long MS = 1_000_000;

  private Limiter limiter = new Limiter(2, true);
  private long now;

  LimiterTest() {
    limiter.setBounds(1, 256, false);
  }

  /** The tasks that are chosen by their place in the wave are throttled. */
  private void wave(int size, long runMs, IntPredicate throttled) {
    List<Attempt> wave = Stream.generate(Attempt::new).limit(size).toList();
    wave.forEach(attempt -> limiter.started(attempt, now));
    for (int i = 0; i < size; i++) {
      if (throttled.test(i)) {
        limiter.finished(wave.get(i), now, Outcome.THROTTLED, MS);
      }
    }
    now += runMs * MS;
    for (int i = 0; i < size; i++) {
      if (!throttled.test(i)) {
        limiter.finished(wave.get(i), now, Outcome.SUCCEEDED, 0);
      }
    }
    now += 500 * MS;
  }

  @Test
  void itKeepsTheThroughputAndRunTimeOfEachConcurrency() {
    for (int round = 0; round < 5; round++) {
      wave(10, 100, i -> false);
      wave(40, 200, i -> false);
    }
    assertThat(limiter.profile()).hasSize(2);
    assertThat(limiter.profile().get(0).concurrency()).isCloseTo(10, within(0.1));
    assertThat(limiter.profile().get(0).perSecond()).isCloseTo(100, within(1.0));
    assertThat(limiter.profile().get(1).runMs()).isCloseTo(200, within(1.0));
  }

  @Test
  void itClaimsNoKneeThatItHasNotTested() {
    for (int round = 0; round < 20; round++) {
      wave(8, 100, i -> false);
      wave(16, 300, i -> false);
    }
    assertThat(limiter.decision().cause()).isEqualTo(Decision.Cause.NO_KNEE);
  }

  @Test
  void tasksThatStandInLineForAConnectionRaiseNoLimit() {
    for (int round = 0; round < 5; round++) {
      wave(40, 100, i -> false);
    }
    assertThat(limitWithInLine(30)).isEqualTo(20);
    assertThat(limitWithInLine(0)).isGreaterThan(70);
    assertThat(limitWithInLine(39)).as("one works for all the others").isGreaterThan(70);
  }

  private int limitWithInLine(int inLine) {
    limiter.look(
        new Observation(now, now, 40, new long[0], false, inLine, 0, 500, false, false, 2, 0, 1));
    return limiter.limit();
  }

  @Test
  void whileEveryCallIsThrottledThePauseGrows() {
    for (int i = 0; i < 17; i++) {
      wave(1, 0, call -> true);
    }
    assertThat(limiter.pausedUntil() - (now - 500 * MS)).isEqualTo(1_000 * MS);
  }

  @Test
  void theEstimateIsUpdatedOnlyWhereItsOwnerHoldsNoLock() {
    List<Runnable> offLock = new ArrayList<>();
    limiter = new Limiter(2, true, (work, then) -> offLock.addAll(List.of(work, then)));
    limiter.setBounds(1, 256, false);
    for (int round = 0; round < 10; round++) {
      wave(10, 100, i -> false);
      wave(20, 200, i -> false);
    }
    assertThat(limiter.decision().cause()).isEqualTo(Decision.Cause.NO_KNEE);
    offLock.forEach(Runnable::run);
    assertThat(limiter.decision().cause()).isEqualTo(Decision.Cause.KNEE);
  }

  /** Real threads reach a downstream in another order than they start. */
  @Test
  void tasksThatLaterOnesOvertookAreRefusedForTheCrowdAndNotForTheirRate() {
    for (int round = 0; round < 4; round++) {
      wave(18, 1_000, i -> i == 9 || i > 10);
    }
    assertThat(limiter.limit()).isBetween(9, 11);
    assertThat(limiter.perSecond()).isInfinite();
  }
}
