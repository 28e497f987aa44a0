package dev.tidepool.core;

import static dev.tidepool.core.FakePool.demand;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tidepool.api.PoolException.Reason;
import dev.tidepool.api.PoolOptions;
import dev.tidepool.api.PoolStats;
import dev.tidepool.api.Sizing;
import dev.tidepool.api.TaskOptions;
import dev.tidepool.core.FakePool.Task;
import dev.tidepool.util.PoolEvent;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class ElasticityTest {
  @Test
  void aTaskStartsAtOnceWhileEveryWorkerSleeps() {
    FakePool pool = new FakePool(demand(2, 2));
    assertThat(pool.submit().isRunning()).isTrue();
    assertThat(pool.nowMs).isZero();
  }

  @Test
  void demandGrowsToTheMaximumWithoutATick() {
    FakePool pool = new FakePool(demand(1, 100));
    pool.submitMany(150);
    assertThat(pool.started).hasSize(100);
    assertThat(pool.threads).hasSize(100);
    assertThat(pool.scheduler.queued()).isEqualTo(50);
  }

  @Test
  void aTaskThatArrivesAsTheOnlyWorkerRetiresRuns() {
    FakePool pool = new FakePool(demand(0, 1));
    pool.succeed(pool.submit());
    pool.nowMs += 10_000;
    pool.scheduler.tick(() -> {});
    assertThat(pool.retiring).hasSize(1);

    Task late = pool.task();
    pool.scheduler.submit(late);
    assertThat(pool.scheduler.beginWorkerStart())
        .as("a second thread beside the retiring one")
        .isFalse();
    pool.settle();
    assertThat(late.isRunning()).isTrue();
  }

  @Test
  void ofSixIdleTogetherExactlyThoseAboveTheMinimumRetire() {
    FakePool pool = new FakePool(demand(3, 6));
    pool.submitMany(6);
    pool.finishAll();
    pool.advance(9_999);
    assertThat(pool.threads).hasSize(6);
    pool.advance(251);
    assertThat(pool.threads).hasSize(3);
    assertThat(pool.events(PoolEvent.Kind.SHRANK)).hasSize(3);
  }

  @ParameterizedTest
  @EnumSource(Sizing.class)
  void aTrickleAfterABurstLetsTheRestRetire(Sizing sizing) {
    FakePool pool = new FakePool(demand(0, 20).setSizing(sizing));
    pool.submitMany(20);
    pool.finishAll();
    while (pool.nowMs < 10_250) {
      Task task = pool.submit();
      pool.advance(10);
      pool.succeed(task);
    }
    assertThat(pool.threads).hasSize(1);
  }

  @Test
  void aShrinkNeverInterruptsALongTask() {
    FakePool pool = new FakePool(demand(0, 4));
    List<Task> tasks = pool.submitMany(4);
    pool.succeed(tasks.get(3));
    pool.scheduler.resize(0, 1);
    pool.advance(30_000);
    assertThat(tasks).noneMatch(Job::isCancelled);
    Task waiting = pool.submit();
    pool.succeed(tasks.get(0));
    pool.succeed(tasks.get(1));
    assertThat(pool.threads).hasSize(1);
    assertThat(waiting.isRunning()).isFalse();
    pool.succeed(tasks.get(2));
    assertThat(waiting.isRunning()).isTrue();
  }

  @Test
  void boundsChangeInOneStepAndABadPairChangesNothing() {
    FakePool pool = new FakePool(demand(2, 4));
    pool.scheduler.resize(10, 20);
    pool.settle();
    assertThat(pool.threads).hasSize(10);
    assertThatThrownBy(() -> pool.scheduler.resize(5, 3))
        .hasMessageContainingAll("minWorkers", "maxWorkers (3)");
    assertThat(pool.scheduler.stats(true))
        .extracting(PoolStats::minWorkers, PoolStats::maxWorkers)
        .containsExactly(10, 20);
    pool.scheduler.resize(2, 4);
    pool.settle();
    assertThat(pool.threads).hasSize(4);
  }

  @Test
  void aFailedStartIsReportedAndTriedAgainAndLeavesNoPhantom() {
    FakePool pool = new FakePool(demand(0, 1));
    pool.startsFail = true;
    Task task = pool.submit();
    assertThat(pool.scheduler.stats(true))
        .extracting(PoolStats::workers, PoolStats::queued)
        .containsExactly(0, 1);
    assertThat(pool.events(PoolEvent.Kind.START_FAILED).get(0).reason()).contains("native thread");
    pool.startsFail = false;
    pool.advance(250);
    assertThat(task.isRunning()).isTrue();
  }

  @Test
  void refusalsLeaveCapacityWhole() {
    FakePool pool = new FakePool(demand(1, 2).setQueueCapacity(3));
    for (int round = 1; round <= 2; round++) {
      assertThat(pool.submitMany(5)).allMatch(task -> task.refusal == null);
      assertThat(pool.submitMany(1_000))
          .allMatch(task -> task.refusal.reason() == Reason.QUEUE_FULL && task.outcomes.isEmpty());
      pool.finishAll();
      assertThat(pool.scheduler.stats(true))
          .extracting(
              PoolStats::active, PoolStats::queued, PoolStats::rejected, PoolStats::succeeded)
          .containsExactly(0, 0, 1_000L * round, 5L * round);
    }
  }

  @Test
  void withoutAQueueATaskIsAcceptedOnlyIfAWorkerCanBeHad() {
    FakePool pool = new FakePool(demand(0, 2).setQueueCapacity(0));
    assertThat(pool.submit(new TaskOptions().setDelayMs(1)).refusal).isNotNull();
    assertThat(pool.scheduler.submit(pool.task())).isNull();
    assertThat(pool.scheduler.submit(pool.task())).isNull();
    assertThat(pool.scheduler.submit(pool.task())).isNotNull();
    pool.settle();
    pool.finishAll();
    pool.scheduler.setPaused(true);
    assertThat(pool.submit().refusal).isNotNull();
  }

  @Test
  void refusalsRaiseAnAdaptiveLimitThatNoQueueWouldShowToBeLow() {
    FakePool pool = new FakePool(new PoolOptions().setQueueCapacity(0));
    int finished = 0;
    for (int wave = 0; wave < 5; wave++) {
      finished = pool.started.size();
      pool.submitMany(100);
      pool.advance(200);
      pool.finishAll();
    }
    assertThat(pool.started).hasSize(finished + 100);
  }

  @Test
  void pausePutsWorkersToSleepAndResumeWakesThem() {
    FakePool pool = new FakePool(demand(1, 1));
    List<Task> tasks = pool.submitMany(2);
    pool.scheduler.setPaused(true);
    pool.succeed(tasks.get(0));
    assertThat(pool.scheduler.stats(true))
        .extracting(PoolStats::sleeping, PoolStats::queued)
        .containsExactly(1, 1);
    pool.scheduler.setPaused(false);
    pool.settle();
    assertThat(tasks.get(1).isRunning()).isTrue();
  }

  @Test
  void aLoaderIsCalledAtAQuarterOfTheLoadSizeAndNotBefore() {
    FakePool pool = new FakePool(demand(1, 1).setLoadSize(40));
    AtomicInteger calls = new AtomicInteger();
    Prefetch prefetch = new Prefetch(null, calls::incrementAndGet);
    JobSpec loaded = JobSpec.of(pool.scheduler.defaultLane(), new TaskOptions(), 0, prefetch);
    List<Task> tasks = Stream.generate(() -> pool.submit(new Task(loaded))).limit(13).toList();
    pool.succeed(tasks.get(0));
    assertThat(List.of(pool.scheduler.queued(), pool.scheduler.room(prefetch, 40, 10), calls.get()))
        .containsExactly(11, 0, 0);
    pool.succeed(tasks.get(1));
    assertThat(List.of(pool.scheduler.queued(), calls.get(), pool.scheduler.room(prefetch, 40, 10)))
        .containsExactly(10, 1, 30);
  }

  @Test
  void timesAndRateCoverTheLastInterval() {
    FakePool pool = new FakePool(demand(1, 1));
    for (Task task : pool.submitMany(10)) {
      pool.advance(100);
      pool.succeed(task);
    }
    PoolStats stats = pool.endInterval();
    assertThat(stats.rate()).isEqualTo(10);
    assertThat(stats.runMs().p50()).isBetween(93.0, 100.0);
    assertThat(stats.waitMs())
        .extracting(PoolStats.Times::mean, PoolStats.Times::max)
        .containsExactly(450.0, 900.0);
    assertThat(pool.endInterval().rate()).isZero();
  }
}
