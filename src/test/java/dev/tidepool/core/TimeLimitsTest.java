package dev.tidepool.core;

import static dev.tidepool.core.FakePool.demand;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tidepool.api.PoolException.Reason;
import dev.tidepool.api.PoolOptions;
import dev.tidepool.api.PoolStats;
import dev.tidepool.api.Retry;
import dev.tidepool.api.TaskOptions;
import dev.tidepool.core.FakePool.Task;
import dev.tidepool.util.Backoff;
import dev.tidepool.util.PoolEvent;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class TimeLimitsTest {
  private final Exception boom = new IOException("boom");

  private final FakePool pool = new FakePool(demand(1, 2));

  @Test
  void aTimeoutTellsAtOnceButHoldsKeyAndWorker() {
    Task slow = pool.submit(new TaskOptions().setKey("k").setTimeoutMs(100));
    Task next = pool.submit(new TaskOptions().setKey("k"));
    pool.advance(99);
    assertThat(slow.outcomes).isEmpty();
    pool.advance(1);
    assertThat(slow.outcomes).containsExactly(Reason.TIMEOUT);
    assertThat(slow.isCancelled()).isTrue();
    assertThat(next.isRunning()).isFalse();
    assertThat(pool.scheduler.stats(true))
        .extracting(PoolStats::active, PoolStats::running, PoolStats::failed)
        .containsExactly(1, 0, 1L);
    pool.succeed(slow);
    assertThat(slow.outcomes).hasSize(1);
    assertThat(next.isRunning()).isTrue();
  }

  @Test
  void aTimedOutAttemptIsRetriedOnlyAfterItsBodyReturns() {
    Task task = pool.submit(new TaskOptions().setTimeoutMs(100).setMaxAttempts(2));
    pool.advance(900);
    assertThat(task.isCancelled()).isTrue();
    assertThat(pool.started).hasSize(1);
    pool.succeed(task);
    assertThat(task.outcomes).isEmpty();
    pool.advance(100);
    assertThat(List.of(task.attempt(), task.isRunning(), task.isCancelled()))
        .containsExactly(2, true, false);
  }

  @Test
  void aTaskPastItsDeadlineNeverStartsEvenIfTheTickIsLate() {
    List<Task> blockers = pool.submitMany(2);
    Task late = pool.submit(new TaskOptions().setDeadlineMs(50));
    pool.nowMs += 50;
    pool.succeed(blockers.get(0));
    assertThat(late.outcomes).containsExactly(Reason.DEADLINE);
    assertThat(pool.started).doesNotContain(late);
  }

  @Test
  void aDeadlineFreesThePlaceInTheQueue() {
    FakePool full = new FakePool(demand(1, 1).setQueueCapacity(1));
    full.submit();
    full.submit(new TaskOptions().setDeadlineMs(50));
    assertThat(full.submit().refusal).isNotNull();
    full.advance(50);
    assertThat(full.submit().refusal).isNull();
  }

  @Test
  void aDeadlineDuringABackoffNamesTheLastFailure() {
    Task task = pool.submit(new TaskOptions().setId("a").setMaxAttempts(5).setDeadlineMs(50));
    pool.finish(task, boom);
    pool.advance(50);
    assertThat(pool.scheduler.status("a").orElseThrow().failure())
        .hasMessageContaining("deadlineMs")
        .hasCause(boom);
  }

  @Test
  void retriesBackOffWithoutAWorkerAndEndWithTheTasksOwnException() {
    Task task =
        pool.submit(new TaskOptions().setMaxAttempts(4).setBackoffMs(100).setMaxBackoffMs(300));
    for (long backoff : List.of(100L, 200L, 300L)) {
      pool.finish(task, boom);
      pool.advance(backoff - 1);
      assertThat(pool.scheduler.stats(true).active()).isZero();
      pool.advance(1);
    }
    pool.finish(task, boom);
    assertThat(task.outcomes).containsExactly(boom);
  }

  @Test
  void aTaskCanRefuseOrScheduleItsRetry() {
    Task task = pool.submit(new TaskOptions().setMaxAttempts(9));
    pool.finish(task, Retry.after(Duration.ofSeconds(7), boom));
    pool.advance(6_999);
    assertThat(task.isRunning()).isFalse();
    pool.advance(1);
    pool.finish(task, Retry.never(boom));
    assertThat(task.outcomes).containsExactly(boom);
  }

  @Test
  void nothingIsRetriedUnlessAskedFor() {
    Task task = pool.submit();
    pool.finish(task, Retry.after(Duration.ZERO, boom));
    assertThat(task.outcomes).containsExactly(boom);
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 63, 64, 65, 10_000, Integer.MAX_VALUE})
  void backoffIsPositiveAndWithinTheCap(int attempt) {
    assertThat(Backoff.millis(attempt, 1, 1, 1)).isEqualTo(1);
    assertThat(Backoff.millis(attempt, 30_000, 30_000, 0)).isEqualTo(30_000);
    assertThat(Backoff.millis(attempt, 100, 30_000, 0.999)).isBetween(50L, 15_100L);
  }

  @Test
  void aDelayHoldsNoWorker() {
    Task task = pool.submit(new TaskOptions().setDelayMs(500));
    pool.advance(499);
    assertThat(pool.scheduler.stats(true))
        .extracting(PoolStats::active, PoolStats::queued)
        .containsExactly(0, 1);
    pool.advance(1);
    assertThat(task.isRunning()).isTrue();
  }

  @Test
  void aMillionLongTimeoutsLeaveNoTimerBehind() {
    TaskOptions hour = new TaskOptions().setTimeoutMs(3_600_000);
    pool.succeed(pool.submit(hour));
    int armedBefore = pool.timersArmed;
    for (int i = 0; i < 1_000_000; i++) {
      pool.succeed(pool.submit(hour));
      pool.started.clear();
    }
    assertThat(pool.retained()).isZero();
    assertThat(pool.timersArmed).isEqualTo(armedBefore);
  }

  @Test
  void aStuckTaskIsReportedOnceAndStillCountsAsLoad() {
    FakePool adaptive = new FakePool(new PoolOptions());
    int limit = adaptive.scheduler.stats(true).limit();
    Task task = adaptive.submit(new TaskOptions().setId("s").setTimeoutMs(10));
    adaptive.advance(5_000);
    assertThat(adaptive.scheduler.stats(true))
        .extracting(PoolStats::stuck, PoolStats::limit)
        .containsExactly(1, limit);
    assertThat(adaptive.events(PoolEvent.Kind.STUCK))
        .singleElement()
        .satisfies(
            event -> assertThat(event.details()).containsEntry("id", "s").containsKey("stack"));
    adaptive.succeed(task);
    assertThat(adaptive.scheduler.stats(true))
        .extracting(PoolStats::stuck, PoolStats::limit)
        .containsExactly(0, limit);
  }

  @Test
  void tasksThatAllHangGiveUpTheirPlacesOnceALaterOneFinishes() {
    FakePool adaptive = new FakePool(new PoolOptions());
    adaptive.submitMany(adaptive.scheduler.stats(true).limit());
    List<Task> later = adaptive.submitMany(10);
    while (!later.get(0).isRunning()) {
      adaptive.advance(1);
    }
    assertThat(adaptive.nowMs).isBetween(1_000L, 1_050L);
    adaptive.succeed(later.get(0));
    adaptive.advance(50);
    assertThat(later.subList(1, 10)).allMatch(Task::isRunning);
  }

  @Test
  void aVeryLongTaskIsStuckButNotInterrupted() {
    Task task = pool.submit();
    pool.advance(60_250);
    assertThat(pool.scheduler.stats(true).stuck()).isOne();
    assertThat(task.isCancelled()).isFalse();
  }

  @Test
  void parentsThatWaitForChildrenAtTheMaximumAreReportedAndEndedByADeadline() {
    pool.submitMany(2);
    Task child = pool.submit(new TaskOptions().setDeadlineMs(10_000));
    pool.advance(9_000);
    assertThat(pool.events(PoolEvent.Kind.STARVED))
        .singleElement()
        .satisfies(event -> assertThat(event.reason()).contains("starvation"));
    pool.advance(1_000);
    assertThat(child.outcomes).containsExactly(Reason.DEADLINE);
  }

  @Test
  void listenersThatSubmitWhileDeadlinesExpireDoNotNest() {
    FakePool paused = new FakePool(FakePool.demand(1, 1).setQueueCapacity(50_000));
    paused.scheduler.setPaused(true);
    List<FakePool.Task> tasks = new ArrayList<>();
    for (int ms = 1; ms <= 20_000; ms++) {
      FakePool.Task task = paused.submit(new TaskOptions().setDeadlineMs(ms));
      task.listener =
          () -> {
            paused.nowMs++;
            paused.scheduler.submit(paused.task());
          };
      tasks.add(task);
    }
    paused.advance(60_000);
    assertThat(tasks).allMatch(task -> task.outcomes.size() == 1);
    assertThat(paused.scheduler.queued()).isEqualTo(tasks.size());
  }

  @Test
  void anAbandonedTaskIsSparedItsInterruptOnlyUntilItsDeadline() {
    FakePool wide = new FakePool(FakePool.demand(2, 2));
    Task hanging = wide.submit(new TaskOptions().setDeadlineMs(100));
    Task returning = wide.submit(new TaskOptions().setDeadlineMs(5_000));
    hanging.abandon();
    returning.abandon();
    wide.succeed(returning);
    wide.advance(99);
    assertThat(hanging.extras().mayNotBeInterrupted).isTrue();
    wide.advance(1);
    assertThat(hanging.extras().mayNotBeInterrupted).isFalse();
    assertThat(hanging.outcomes).containsExactly(Reason.CANCELLED);
    assertThat(wide.retained()).isZero();
  }
}
