package dev.tidepool.core;

import static dev.tidepool.core.FakePool.demand;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tidepool.api.PoolException.Reason;
import dev.tidepool.api.PoolOptions;
import dev.tidepool.api.PoolStats;
import dev.tidepool.api.TaskOptions;
import dev.tidepool.api.TypeOptions;
import dev.tidepool.core.FakePool.Task;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** One type or key cannot take the workers or the queue from the others. */
class FairnessTest {
  private static final TaskOptions NONE = new TaskOptions();

  @Test
  void aTypeThatIsAloneUsesEveryWorkerAndTheWholeQueue() {
    FakePool pool = new FakePool(demand(0, 64).setQueueCapacity(100));
    pool.addLane("idle", new TypeOptions());
    List<Task> tasks = pool.submitMany(200, NONE, pool.addLane("only", new TypeOptions()));
    assertThat(pool.started).hasSize(64);
    assertThat(tasks).filteredOn(task -> task.refusal == null).hasSize(164);
  }

  @Test
  void aTypeThatHangsLeavesWorkersForOneThatHasBeenInUse() {
    FakePool pool = new FakePool(demand(0, 64));
    pool.succeed(pool.submit());
    pool.submitMany(200, new TaskOptions().setPriority(9), pool.addLane("hung", new TypeOptions()));
    pool.advance(3_600_000);
    assertThat(pool.scheduler.stats(true).types().get("hung").active()).isEqualTo(57);
    assertThat(pool.submitMany(6)).allMatch(Task::isRunning);
  }

  @Test
  void aTypeThatHangsFromTheStartNeverGrowsIntoTheLastWorkers() {
    FakePool pool = new FakePool(new PoolOptions());
    pool.activity = Worker.Activity.PARKED;
    pool.submitMany(1_000, NONE, pool.addLane("hung", new TypeOptions()));
    pool.advance(600_000);
    assertThat(pool.started).hasSizeBetween(200, 240);
    assertThat(pool.submit(NONE, pool.addLane("late", new TypeOptions())).isRunning()).isTrue();
  }

  @Test
  void aFreeWorkerGoesToTheTypeWithTheFewestRunning() {
    FakePool pool = new FakePool(demand(0, 3));
    List<Task> slow = pool.submitMany(10);
    Task other = pool.submit(NONE, pool.addLane("other", new TypeOptions()));
    pool.succeed(slow.get(0));
    assertThat(other.isRunning()).isTrue();
  }

  @Test
  void aFloodFillsTheQueueButOtherTypesStillGetInUpToAQuarterMore() {
    FakePool pool = new FakePool(demand(0, 1).setQueueCapacity(100));
    pool.scheduler.setPaused(true);
    assertThat(pool.submitMany(150)).filteredOn(task -> task.refusal == null).hasSize(100);
    for (int type = 0; type < 40; type++) {
      List<Task> tasks = pool.submitMany(50, NONE, pool.addLane("t" + type, new TypeOptions()));
      assertThat(tasks.get(0).refusal == null || type > 2).isTrue();
    }
    assertThat(pool.scheduler.queued()).isBetween(120, 125);
  }

  @Test
  void hotKeysCannotGetOtherKeysRefused() {
    FakePool pool = new FakePool(demand(0, 1).setQueueCapacity(100));
    for (int i = 0; i < 500; i++) {
      pool.submit(new TaskOptions().setKey("hot" + i % 2));
    }
    assertThat(pool.submit(new TaskOptions().setKey("hot0")).refusal.reason())
        .isEqualTo(Reason.QUEUE_FULL);
    assertThat(pool.submit(new TaskOptions().setKey("cold")).refusal).isNull();
    assertThat(pool.submit().refusal).isNull();
  }

  @Test
  void payloadsAreBoundedInBytesWhileTheyWaitOrRun() {
    FakePool pool = new FakePool(demand(0, 2).setQueueBytes(1_000));
    JobSpec large = JobSpec.of(pool.scheduler.defaultLane(), NONE, 250, null);
    List<Task> tasks = Stream.generate(() -> pool.submit(new Task(large))).limit(5).toList();
    assertThat(tasks.subList(0, 4)).allMatch(task -> task.refusal == null);
    assertThat(tasks.get(4).refusal).hasMessageContaining("queueBytes is 1000");
    Lane other = pool.addLane("other", new TypeOptions());
    assertThat(pool.submit(new Task(JobSpec.of(other, NONE, 100, null))).refusal).isNull();
    pool.finishAll();
    assertThat(pool.scheduler.jobs.bytes()).isZero();
  }

  @Test
  void tasksThatWaitForTimeDoNotKeepASourceFromLoading() {
    FakePool pool = new FakePool(demand(0, 4));
    Lane paced = pool.addLane("paced", new TypeOptions().setRatePerSecond(1));
    TaskOptions later = new TaskOptions().setDelayMs(60_000);
    Prefetch source = new Prefetch(null, () -> {});
    pool.submitMany(300, later, null);
    pool.submitMany(300, NONE, paced);
    for (int i = 0; i < 300; i++) {
      pool.submit(new Task(JobSpec.of(pool.scheduler.defaultLane(), later, 0, source)));
      pool.submit(new Task(JobSpec.of(paced, NONE, 0, source)));
    }
    assertThat(pool.scheduler.room(source, 1_000, 250)).isEqualTo(1_000);
  }

  @Test
  void aSourceOfTasksThatAllWaitForTimeTakesHalfOfTheQueueAtMost() {
    FakePool pool = new FakePool(demand(0, 4).setQueueCapacity(1_000));
    Prefetch source = new Prefetch(null, () -> {});
    JobSpec later =
        JobSpec.of(pool.scheduler.defaultLane(), new TaskOptions().setDelayMs(60_000), 0, source);
    while (pool.scheduler.room(source, 100, 25) > 0) {
      pool.submit(new Task(later));
    }
    assertThat(pool.scheduler.queued()).isEqualTo(500);
  }

  @Test
  void typesThatHaveGoneIdleAreNoLongerVisited() {
    FakePool pool = new FakePool(demand(0, 4));
    for (int type = 0; type < 10_000; type++) {
      pool.succeed(pool.submit(NONE, pool.addLane("t" + type, new TypeOptions())));
    }
    pool.endInterval();
    PoolStats stats = pool.endInterval();
    assertThat(pool.scheduler.dispatcher.usedLanes).isEmpty();
    assertThat(stats.types()).hasSize(10_001);
    assertThat(stats.types().get("t9999").succeeded()).isOne();
  }

  @ParameterizedTest
  @CsvSource({"40, 8, false", "200, 2, false", "1000, 1, false", "40, 8, true", "1000, 3, true"})
  void howeverManyTypesHangOneWhoseTasksFinishGetsWorkers(
      int types, int each, boolean workedBefore) {
    FakePool pool = new FakePool(new PoolOptions());
    Lane healthy = pool.addLane("healthy", new TypeOptions());
    List<Lane> hosts =
        IntStream.range(0, types)
            .mapToObj(i -> pool.addLane("host" + i, new TypeOptions()))
            .toList();
    pool.submit(NONE, healthy);
    hosts.stream()
        .filter(host -> workedBefore)
        .forEach(host -> pool.succeed(pool.submit(NONE, host)));
    pool.finishAll();
    for (Lane host : hosts) {
      pool.submitMany(each, NONE, host);
      if (workedBefore) {
        // Among so many with a good record, only steady use tells the healthy one apart.
        pool.succeed(pool.submit(NONE, healthy));
      }
    }
    pool.advance(60_000);
    pool.succeed(pool.submit(NONE, healthy));
    assertThat(pool.submitMany(4, NONE, healthy)).allMatch(Task::isRunning);
  }
}
