package dev.tidepool.core;

import static dev.tidepool.core.FakePool.demand;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tidepool.api.PoolException.Reason;
import dev.tidepool.api.RunningTask;
import dev.tidepool.api.TaskOptions;
import dev.tidepool.core.FakePool.Task;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import org.junit.jupiter.api.Test;

class DrainTest {
  private final FakePool pool = new FakePool(demand(0, 1).setDrainTimeoutMs(1_000));

  @Test
  void aCloseBetweenTheWakeAndTheTakeStillRunsTheTask() {
    Task task = pool.task();
    pool.scheduler.submit(task);
    pool.scheduler.close(true);
    pool.scheduler.close(true);
    pool.settle();
    assertThat(pool.submit().refusal.reason()).isEqualTo(Reason.CLOSED);
    pool.succeed(task);
    assertThat(task.outcomes).containsExactly("done");
    assertThat(pool.leftBehind).isEmpty();
    assertThat(pool.threads).isEmpty();
  }

  @Test
  void aStopWaitsOnlyForTheTasksBeforeItAndACloseEndsAdmission() {
    Task before = pool.submit();
    pool.scheduler.stop();
    AtomicBoolean mayStop = new AtomicBoolean();
    pool.scheduler.await(job -> true, () -> mayStop.set(true));
    Task after = pool.submit();
    pool.advance(100);
    assertThat(mayStop).isFalse();
    pool.succeed(before);
    pool.advance(5);
    assertThat(mayStop.get() && after.isRunning()).isTrue();
    pool.scheduler.close(true);
    assertThat(pool.submit().refusal.reason()).isEqualTo(Reason.CLOSED);
    pool.advance(895);
    assertThat(after.outcomes).as("by the deadline of the stop").containsExactly(Reason.CLOSED);
  }

  @Test
  void aStopEndsAtMostASecondAndAHalfAfterItsDeadline() {
    pool.submit();
    pool.scheduler.stop();
    pool.advance(1_999);
    assertThat(pool.submit().refusal).isNull();
    pool.advance(501);
    assertThat(pool.leftBehind).hasSize(1);
  }

  @Test
  void aPausedPoolDrainsToo() {
    pool.scheduler.setPaused(true);
    Task task = pool.submit();
    pool.scheduler.close(true);
    pool.scheduler.setPaused(true);
    pool.settle();
    assertThat(task.isRunning()).isTrue();
  }

  @Test
  void atTheDeadlineWhatRunsIsInterruptedAndWhatWaitsIsGivenBack() {
    List<Task> tasks = pool.submitMany(2);
    pool.scheduler.close(true);
    pool.advance(999);
    assertThat(tasks).allMatch(task -> task.outcomes.isEmpty());
    pool.advance(1);
    assertThat(tasks).allSatisfy(task -> assertThat(task.outcomes).containsExactly(Reason.CLOSED));
    assertThat(tasks).extracting(Job::isCancelled).containsExactly(true, false);
    assertThat(tasks).extracting(task -> task.givenBack).containsExactly(false, true);
    pool.succeed(tasks.get(0));
    assertThat(pool.leftBehind).isEmpty();
  }

  @Test
  void aTaskThatIgnoresItsInterruptIsNamedAndItsThreadEndsLater() {
    Task task = pool.submit(new TaskOptions().setId("deaf"));
    pool.scheduler.close(true);
    pool.advance(1_500);
    assertThat(pool.leftBehind).extracting(RunningTask::id).containsExactly("deaf");
    pool.succeed(task);
    assertThat(pool.threads).isEmpty();
  }

  @Test
  void onlyDelaysThatEndWithinTheDrainAreWaitedFor() {
    Task soon = pool.submit(new TaskOptions().setDelayMs(500));
    Task never = pool.submit(new TaskOptions().setDelayMs(5_000));
    pool.scheduler.close(true);
    assertThat(never.outcomes).containsExactly(Reason.CLOSED);
    pool.advance(500);
    pool.succeed(soon);
    assertThat(pool.leftBehind).isEmpty();
  }
}
