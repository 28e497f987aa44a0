package dev.tidepool.core;

import static dev.tidepool.core.FakePool.demand;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tidepool.api.PoolException.Reason;
import dev.tidepool.api.PoolOptions;
import dev.tidepool.api.PoolStats;
import dev.tidepool.api.Retry;
import dev.tidepool.api.TaskOptions;
import dev.tidepool.api.TypeOptions;
import dev.tidepool.core.FakePool.Task;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Types that name one downstream. */
class DownstreamTest {
  private static final TaskOptions NONE = new TaskOptions();

  private final FakePool pool = new FakePool(new PoolOptions().setQueueCapacity(400));
  private final Lane live = pool.addLane("live", onDb());
  private final Lane batch = pool.addLane("batch", onDb());

  private static TypeOptions onDb() {
    return new TypeOptions().setDownstream("db");
  }

  private PoolStats.Downstream db() {
    return pool.scheduler.stats(true).downstreams().get("db");
  }

  private void order(String name, Overrides.Action action, Integer min, Integer max) {
    pool.scheduler.override(Overrides.Change.of(name, action, min, max));
    pool.settle();
  }

  /** A hundred calls of 10 ms a second, each of which must start at once. */
  private void serveRequests(int count) {
    for (int i = 0; i < count; i++) {
      Task request = pool.submit(NONE, live);
      assertThat(request.isRunning()).isTrue();
      pool.advance(10);
      pool.succeed(request);
    }
  }

  @Test
  void theyHaveOneLimitAndKeepTheirOwnCapsFiguresAndPauses() {
    Lane capped = pool.addLane("capped", onDb().setMaxConcurrency(2));
    order("batch", Overrides.Action.PAUSE, null, null);
    List.of(capped, batch, live).forEach(lane -> pool.submitMany(30, NONE, lane));

    assertThat(List.of(capped, batch, live))
        .extracting(lane -> pool.scheduler.stats(lane).active())
        .containsExactly(2, 0, 18);
    assertThat(db().types()).containsExactly("batch", "capped", "live");
    assertThat(db())
        .extracting(PoolStats.Downstream::active, PoolStats.Downstream::queued)
        .containsExactly(20, 70);
    assertThat(pool.scheduler.stats(false).limit()).isEqualTo(20);
    assertThat(pool.scheduler.stats(live).conclusion())
        .startsWith("live shares db with batch and capped, by name; db has");
  }

  /** Requests keep finishing for so long, while every running task of the batch is parked. */
  private void parkBatch(long ms, Task awaited) {
    for (long end = pool.nowMs + ms; pool.nowMs < end; ) {
      Task request = pool.submit(NONE, live);
      pool.nowMs += 10;
      while (pool.scheduler.nanosUntilTick() <= 0) {
        pool.scheduler.tick(
            () ->
                pool.threads.forEach(
                    worker -> {
                      boolean isBatch = worker.job != null && worker.lane() == batch;
                      worker.child = isBatch ? awaited : null;
                      worker.setActivity(
                          isBatch ? Worker.Activity.PARKED : Worker.Activity.BLOCKED, 0);
                    }));
        pool.settle();
      }
      if (request.isRunning()) {
        pool.succeed(request);
      }
    }
  }

  @Test
  void aTypeWhoseTasksWaitForAQueuedOneGetsPlacesWhileAnotherKeepsFinishing() {
    serveRequests(100);
    List<Task> tasks = pool.submitMany(30, NONE, batch);
    parkBatch(40_000, null);
    assertThat(tasks).allMatch(Task::isRunning);
  }

  @Test
  void tasksThatWaitForOthersDoNotPassAnOperatorsLimit() {
    order("db", Overrides.Action.LIMIT, null, 4);
    List<Task> tasks = pool.submitMany(30, NONE, batch);
    parkBatch(10_000, tasks.get(29));
    assertThat(db().active()).isEqualTo(4);
  }

  @Test
  void aTypeThatNamesNoneIsTheDownstreamOfItsOwnName() {
    pool.addLane("db", new TypeOptions());
    pool.addLane("other", new TypeOptions());
    assertThat(db().types()).containsExactly("batch", "db", "live");
    assertThat(pool.scheduler.stats(true).downstreams()).containsOnlyKeys("db");
  }

  @Test
  void aTypeThatIsGivenADownstreamLaterTakesItsTasksAlong() {
    Lane late = pool.addLane("late", new TypeOptions());
    List<Task> tasks = pool.submitMany(25, NONE, late);
    pool.scheduler.configure(late, onDb());
    Task request = pool.submit(NONE, live);
    assertThat(db().active()).isEqualTo(20);

    pool.succeed(tasks.get(0));
    assertThat(request.isRunning()).isTrue();
    pool.finishAll();
    assertThat(tasks).allMatch(task -> task.outcomes.equals(List.of("done")));
    assertThat(db().active()).isZero();
  }

  /**
   * Twelve tasks of each of two types, of which all but ten stand in one line, until that is found.
   */
  private String findLineOf(List<Lane> lanes) {
    for (int round = 0; round < 400 && !lanes.get(0).isAway(); round++) {
      List<Task> tasks =
          lanes.stream().flatMap(lane -> pool.submitMany(12, NONE, lane).stream()).toList();
      int pastOfFirst = 2 + round % 7;
      IntStream.range(0, 24)
          .forEach(
              i -> tasks.get(i).line = i % 12 < (i < 12 ? pastOfFirst : 10 - pastOfFirst) ? 0 : 7);
      pool.advance(40);
      pool.finishAll();
    }
    assertThat(lanes).allMatch(Lane::isAway);
    return lanes.get(0).downstream.name;
  }

  @Test
  void aTypeMayNameADownstreamThatWasFound() {
    List<Lane> found =
        List.of(pool.addLane("a", new TypeOptions()), pool.addLane("b", new TypeOptions()));
    String name = findLineOf(found);
    pool.scheduler.configure(found.get(0), new TypeOptions().setDownstream(name));
    Lane third = pool.addLane("c", new TypeOptions().setDownstream(name));

    List<Task> tasks =
        Stream.of(found.get(0), found.get(1), third)
            .flatMap(lane -> pool.submitMany(30, NONE, lane).stream())
            .toList();
    assertThat(pool.scheduler.stats(true).downstreams().get(name).types()).contains("a", "c");
    pool.finishAll();
    assertThat(tasks).allMatch(task -> task.outcomes.equals(List.of("done")));
  }

  @Test
  void aTypeThatTakesItsPlacesElsewhereStillWaitsOutItsOwnThrottleAndThenGoesOn() {
    List<Lane> found =
        List.of(pool.addLane("a", new TypeOptions()), pool.addLane("b", new TypeOptions()));
    findLineOf(found);
    Task throttled = pool.submit(NONE, found.get(0));
    pool.finish(throttled, Retry.throttled(Duration.ofSeconds(1), new IOException("429")));
    Task behind = pool.submit(NONE, found.get(0));
    assertThat(behind.isRunning()).isFalse();
    assertThat(pool.submit(NONE, found.get(1)).isRunning()).isTrue();
    pool.advance(1_100);
    pool.finishAll();
    pool.advance(5_000);
    pool.finishAll();
    assertThat(List.of(throttled, behind)).allMatch(task -> task.outcomes.equals(List.of("done")));
  }

  @Test
  void oneTypesThrottlePausesAllAndRelearningTheDownstreamEndsThat() {
    Task throttled = pool.submit(NONE, batch);
    pool.finish(throttled, Retry.throttled(Duration.ofDays(1), new IOException("429")));
    Task request = pool.submit(NONE, live);
    assertThat(request.isRunning()).isFalse();
    assertThat(pool.submit().isRunning()).isTrue();
    assertThat(db().throttledUntil())
        .isNotNull()
        .isEqualTo(pool.scheduler.stats(live).throttledUntil());

    order("db", Overrides.Action.RELEARN, null, null);
    assertThat(List.of(throttled, request)).allMatch(Task::isRunning);
  }

  @Test
  void anOperatorBoundsTheDownstreamOrOneOfItsTypes() {
    order("db", Overrides.Action.LIMIT, 30, 30);
    order("batch", Overrides.Action.LIMIT, null, 4);
    pool.submitMany(50, NONE, batch);
    pool.submitMany(50, NONE, live);
    assertThat(db().active()).isEqualTo(30);
    assertThat(pool.scheduler.stats(batch).active()).isEqualTo(4);
    assertThat(pool.scheduler.stats(batch).conclusion())
        .endsWith(
            "set its limit to exactly 30; an operator has set the limit of batch to at most 4");
  }

  @Test
  void aBatchLeavesRequestsTheirPeaksAndTakesThatRoomWhenTheyHaveGone() {
    order("db", Overrides.Action.LIMIT, 10, 10);
    serveRequests(600);
    pool.submitMany(100, NONE, batch);
    serveRequests(100);
    assertThat(pool.scheduler.stats(batch).active()).isEqualTo(10 - db().kept());
    assertThat(db().kept()).isBetween(2, 3);
    assertThat(db().keptFor()).containsExactly("live");

    pool.advance(20_000);
    assertThat(pool.scheduler.stats(batch).active()).isEqualTo(10);
  }

  @Test
  void noRoomIsKeptFromAHigherPriority() {
    order("db", Overrides.Action.LIMIT, 10, 10);
    serveRequests(600);
    pool.submitMany(100, new TaskOptions().setPriority(1), batch);
    assertThat(pool.scheduler.stats(batch).active()).isEqualTo(10);
  }

  @Test
  void aFreePlaceGoesToTheHighestPriorityAndThenToTheTypeThatHoldsFewest() {
    List<Task> running = pool.submitMany(30, NONE, batch);
    Task fewest = pool.submit(NONE, live);
    Task urgent = pool.submit(new TaskOptions().setPriority(5), batch);
    pool.succeed(running.get(0));
    pool.succeed(running.get(1));
    assertThat(pool.started.subList(20, 22)).containsExactly(urgent, fewest);
  }

  @Test
  void aFullQueueRefusesTheLeastUrgentWhateverTheirTypesAndTenants() {
    pool.scheduler.setPaused(true);
    for (int i = 0; i < 2_000; i++) {
      pool.submit(new TaskOptions().setPriority(-5).setTenant("t" + i), i % 2 == 0 ? live : batch);
    }
    assertThat(pool.submit(new TaskOptions().setPriority(-5), live).refusal.reason())
        .isEqualTo(Reason.QUEUE_FULL);
    assertThat(pool.submitMany(20, new TaskOptions().setPriority(10), live))
        .allMatch(task -> task.refusal == null);
    assertThat(pool.submit().refusal).isNull();
  }

  @Test
  void tasksThatWaitForTasksOfAnotherOfItsTypesGetThePlaces() {
    List<Task> parents = pool.submitMany(20, NONE, batch);
    List<Task> children = pool.submitMany(20, NONE, live);
    IntStream.range(0, 20).forEach(i -> parents.get(i).runner.child = children.get(i));
    pool.activity = Worker.Activity.PARKED;
    pool.advance(500);
    assertThat(children).allMatch(Task::isRunning);
  }

  @Test
  void aTaskThatIsThrottledAgainWhileOthersGetThroughHoldsUpOnlyItself() {
    FakePool wide = new FakePool(demand(1, 8));
    Retry tooLarge = Retry.throttled(Duration.ofSeconds(1), new IOException("429"));
    List<Task> oversized = wide.submitMany(2);
    oversized.forEach(task -> wide.finish(task, tooLarge));
    wide.advance(1_000);
    wide.succeed(wide.submit());

    for (int i = 0; i < 600; i++) {
      oversized.stream().filter(Task::isRunning).forEach(task -> wide.finish(task, tooLarge));
      Task good = wide.submit();
      assertThat(good.isRunning()).isTrue();
      wide.succeed(good);
      wide.advance(100);
    }
    assertThat(wide.scheduler.stats(true).types().get("default").throttled())
        .as("ever more slowly")
        .isBetween(20L, 80L);
  }
}
