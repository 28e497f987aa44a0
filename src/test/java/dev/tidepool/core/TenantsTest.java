package dev.tidepool.core;

import static dev.tidepool.core.FakePool.demand;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tidepool.api.PoolException.Reason;
import dev.tidepool.api.PoolStats;
import dev.tidepool.api.TaskOptions;
import dev.tidepool.api.TypeOptions;
import dev.tidepool.core.FakePool.Task;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class TenantsTest {
  private static TaskOptions of(String tenant) {
    return new TaskOptions().setTenant(tenant);
  }

  @Test
  void withOnePlaceTheyTakeTurnsAndEachKeepsItsOrder() {
    FakePool pool = new FakePool(demand(1, 1));
    List<Task> loud = pool.submitMany(4, of("loud"), null);
    List<Task> quiet = pool.submitMany(2, of("quiet"), null);
    pool.finishAll();
    assertThat(pool.started)
        .containsExactly(
            loud.get(0), loud.get(1), quiet.get(0), loud.get(2), quiet.get(1), loud.get(3));
  }

  @Test
  void theyTakeTurnsUnderARateLimitHoweverLongTheirTasksRun() {
    FakePool pool = new FakePool(demand(1, 64));
    Lane paced = pool.addLane("paced", new TypeOptions().setRatePerSecond(10));
    List<Task> quick = pool.submitMany(100, of("quick"), paced);
    List<Task> slow = pool.submitMany(100, of("slow"), paced);
    for (int i = 0; i < 40; i++) {
      quick.stream().filter(Task::isRunning).forEach(pool::succeed);
      pool.advance(100);
    }
    assertThat(slow.stream().filter(Task::isRunning).count()).isBetween(18L, 21L);
  }

  @Test
  void oneThatFillsTheQueueBearsTheRefusalsAndIsNamed() {
    FakePool pool = new FakePool(demand(1, 2).setQueueCapacity(100));
    List<Task> flood = pool.submitMany(110, of("loud"), null);
    assertThat(flood.get(109).refusal.reason()).isEqualTo(Reason.QUEUE_FULL);
    assertThat(IntStream.range(0, 10).mapToObj(i -> pool.submit(of("quiet" + i))))
        .allMatch(task -> task.refusal == null);

    PoolStats.Type stats = pool.scheduler.stats(pool.scheduler.defaultLane());
    assertThat(stats.tenants()).isEqualTo(11);
    assertThat(stats.busiestTenants())
        .hasSize(5)
        .startsWith(new PoolStats.Tenant("loud", 2, 100, 8));
  }

  @Test
  void theSameHoldsForPayloads() {
    FakePool pool = new FakePool(demand(1, 1).setQueueBytes(1_000));
    Lane lane = pool.scheduler.defaultLane();
    List<Task> flood =
        IntStream.range(0, 11)
            .mapToObj(i -> pool.submit(new Task(JobSpec.of(lane, of("loud"), 100, null))))
            .toList();
    assertThat(flood.get(10).refusal).hasMessageContaining("queueBytes");
    assertThat(pool.submit(new Task(JobSpec.of(lane, of("quiet"), 50, null))).refusal).isNull();
  }

  @Test
  void oneWithSlowTasksLeavesRoomForQuickOnesThatComeAndGo() {
    FakePool pool = new FakePool(demand(1, 10));
    for (int i = 0; i < 700; i++) {
      if (i == 600) {
        pool.submitMany(100, of("reports"), null);
      }
      Task request = pool.submit(of("user" + i));
      assertThat(request.isRunning()).isTrue();
      pool.advance(10);
      pool.succeed(request);
    }
    assertThat(pool.scheduler.stats(false).active()).isBetween(7, 8);
  }

  @Test
  void theyLeaveNothingBehindHoweverTheirTasksEnd() {
    FakePool pool = new FakePool(demand(1, 4));
    for (int i = 0; i < 5_000; i++) {
      Task task =
          pool.submit(of("t" + i).setKey("k" + i % 7).setDelayMs(i % 3).setDeadlineMs(1 + i % 500));
      if (i % 5 == 0) {
        task.cancel(true);
      }
    }
    pool.advance(100);
    pool.finishAll();
    assertThat(pool.scheduler.stats(false).queued()).isZero();
    assertThat(pool.retained()).isZero();
    assertThat(pool.endInterval().types().get("default").tenants()).isZero();
  }
}
