package dev.tidepool.core;

import static dev.tidepool.core.FakePool.demand;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tidepool.api.PoolException.Reason;
import dev.tidepool.api.RunningTask;
import dev.tidepool.api.TaskOptions;
import dev.tidepool.core.FakePool.Task;
import java.util.List;
import org.junit.jupiter.api.Test;

class DrainTest {
  private final FakePool pool = new FakePool(demand(0, 1).setDrainTimeoutMs(1_000));

  @Test
  void aCloseBetweenTheWakeAndTheTakeStillRunsTheTask() {
    Task task = new Task(null);
    pool.core.submit(task);
    pool.core.close();
    pool.core.close();
    pool.settle();
    assertThat(pool.submit().refusal.reason()).isEqualTo(Reason.CLOSED);
    pool.succeed(task);
    assertThat(task.outcomes).containsExactly("done");
    assertThat(pool.leftBehind).isEmpty();
    assertThat(pool.threads).isEmpty();
  }

  @Test
  void aPausedPoolDrainsToo() {
    pool.core.setPaused(true);
    Task task = pool.submit();
    pool.core.close();
    pool.core.setPaused(true);
    pool.settle();
    assertThat(task.isRunning()).isTrue();
  }

  @Test
  void atTheDeadlineWhatRunsIsInterruptedAndWhatWaitsIsGivenBack() {
    List<Task> tasks = pool.submitMany(2);
    pool.core.close();
    pool.advance(999);
    assertThat(tasks).allMatch(task -> task.outcomes.isEmpty());
    pool.advance(1);
    assertThat(tasks).allSatisfy(task -> assertThat(task.outcomes).containsExactly(Reason.CLOSED));
    assertThat(tasks).extracting(Job::isCancelled).containsExactly(true, false);
    assertThat(tasks).extracting(task -> task.returned).containsExactly(false, true);
    pool.succeed(tasks.get(0));
    assertThat(pool.leftBehind).isEmpty();
  }

  @Test
  void aTaskThatIgnoresItsInterruptIsNamedAndItsThreadEndsLater() {
    Task task = pool.submit(new TaskOptions().setId("deaf"));
    pool.core.close();
    pool.advance(1_500);
    assertThat(pool.leftBehind).extracting(RunningTask::id).containsExactly("deaf");
    pool.succeed(task);
    assertThat(pool.threads).isEmpty();
  }

  @Test
  void onlyDelaysThatEndWithinTheDrainAreWaitedFor() {
    Task soon = pool.submit(new TaskOptions().setDelayMs(500));
    Task never = pool.submit(new TaskOptions().setDelayMs(5_000));
    pool.core.close();
    assertThat(never.outcomes).containsExactly(Reason.CLOSED);
    pool.advance(500);
    pool.succeed(soon);
    assertThat(pool.leftBehind).isEmpty();
  }
}
