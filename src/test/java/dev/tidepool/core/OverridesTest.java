package dev.tidepool.core;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tidepool.api.Evidence;
import dev.tidepool.api.PoolOptions;
import dev.tidepool.api.PoolStats;
import dev.tidepool.api.Retry;
import dev.tidepool.api.Sizing;
import dev.tidepool.api.TaskOptions;
import dev.tidepool.api.TypeOptions;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** An operator's word on a type's limit, and a pool that only observes. */
class OverridesTest {
  private final FakePool pool = new FakePool(new PoolOptions());
  private final Lane db = pool.addLane("db", new TypeOptions().setMaxConcurrency(30));

  private PoolStats.Type order(Overrides.Action action, Integer min, Integer max) {
    pool.scheduler.override(Overrides.Change.of("db", action, min, max));
    pool.settle();
    return pool.scheduler.stats(db);
  }

  private void submit(int count) {
    IntStream.range(0, count).forEach(i -> pool.submit(new TaskOptions(), db));
  }

  @Test
  void boundsHoldAtOnceOutrankTheCodeAndAreTold() {
    assertThat(order(Overrides.Action.LIMIT, null, 4).conclusion())
        .endsWith("an operator has set its limit to at most 4");
    submit(100);
    assertThat(pool.started).hasSize(4);
    assertThat(order(Overrides.Action.LIMIT, 40, 40))
        .matches(type -> type.active() == 40 && type.conclusion().endsWith("exactly 40"));
    assertThat(order(Overrides.Action.LIMIT, 45, null).active()).isEqualTo(45);
    assertThat(order(Overrides.Action.LIMIT, null, null))
        .matches(type -> type.limit() <= 30 && !type.conclusion().contains("operator"));
    assertThatThrownBy(() -> order(Overrides.Action.LIMIT, 5, 4))
        .hasMessageContaining("min must be at most max (4)");
  }

  @Test
  void aFloorInTheOptionsLetsThatManyStartAtOnce() {
    Lane wide = pool.addLane("wide", new TypeOptions().setMinConcurrency(50));
    IntStream.range(0, 100).forEach(i -> pool.submit(new TaskOptions(), wide));
    assertThat(pool.started).hasSize(50);
    assertThat(pool.scheduler.evidence(wide).conclusion())
        .isEqualTo("wide is kept at its floor of 50 at once");
  }

  @Test
  void aThrottlingPauseShowsItsEndAndRelearningLiftsItForTheThrottledTaskToo() {
    submit(25);
    pool.advance(10);
    pool.finish(pool.started.get(0), Retry.throttled(Duration.ofDays(1), new IOException("429")));
    pool.succeed(pool.started.get(1));
    assertThat(pool.scheduler.stats(db).throttledUntil())
        .isEqualTo(Instant.ofEpochMilli(10).plus(Duration.ofDays(1)));
    assertThat(pool.started).hasSize(20);
    assertThat(order(Overrides.Action.RELEARN, null, null))
        .matches(type -> type.throttledUntil() == null && type.active() == 20);
    pool.finishAll();
    assertThat(pool.scheduler.stats(db).succeeded()).isEqualTo(25);
  }

  @Test
  void observingHoldsNothingBackShedsNothingAndSaysWhatItWouldTry() {
    FakePool observed = new FakePool(new PoolOptions().setSizing(Sizing.OBSERVE).setMaxWorkers(80));
    for (int round = 0; round < 12; round++) {
      // Eight connections: a wave of 80 takes ten times as long as one of 8.
      int wave = round % 2 == 0 ? 8 : 80;
      assertThat(observed.submitMany(wave)).allMatch(FakePool.Task::isRunning);
      observed.advance(100L * wave / 8);
      observed.finishAll();
      observed.advance(1_000);
    }
    Evidence evidence = observed.scheduler.evidence(observed.scheduler.defaultLane());
    assertThat(evidence.conclusion())
        .startsWith("default would be tried at about 8 at once: with up to 80");
    assertThat(evidence.points())
        .extracting(point -> Math.round(point.perSecond()))
        .containsOnly(80L);
    observed.submitMany(400);
    assertThat(observed.submit(new TaskOptions().setDeadlineMs(5)).refusal).isNull();
  }
}
