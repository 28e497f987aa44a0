package dev.tidepool.core;

import static dev.tidepool.core.FakePool.demand;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tidepool.api.PoolException.Reason;
import dev.tidepool.api.Retry;
import dev.tidepool.api.TaskOptions;
import dev.tidepool.api.TypeOptions;
import dev.tidepool.core.FakePool.Task;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Shedding for deadlines, and pushback. */
class OverloadTest {
  private static final TaskOptions SECOND = new TaskOptions().setDeadlineMs(1_000);

  private final Exception tooMany = new IOException("429");
  private final FakePool single = new FakePool(demand(1, 1));
  private final FakePool wide = new FakePool(demand(1, 8));

  private void learnThatTasksTake(long ms) {
    Task task = single.submit(SECOND);
    single.advance(ms);
    single.succeed(task);
  }

  @Test
  void aTaskThatWouldWaitPastItsDeadlineIsRefusedAndTheOthersAllSucceed() {
    learnThatTasksTake(110);
    List<Task> tasks = Stream.generate(() -> single.submit(SECOND)).limit(30).toList();
    assertThat(tasks.subList(10, 30)).allMatch(task -> task.refusal.reason() == Reason.QUEUE_FULL);
    assertThat(tasks.get(29).refusal).hasMessageContaining("deadlineMs (1000)");
    for (Task task : tasks.subList(0, 9)) {
      single.advance(110);
      single.succeed(task);
      assertThat(task.outcomes).containsExactly("done");
    }
    assertThat(single.scheduler.stats(true).types().get("default").shed()).isEqualTo(21);
  }

  @Test
  void tasksWithoutADeadlineOrWithAHigherPriorityAreNotShed() {
    learnThatTasksTake(100);
    List<Task> patient = single.submitMany(100);
    assertThat(single.submit(SECOND).refusal).isNotNull();
    assertThat(single.submit(new TaskOptions().setDeadlineMs(1_000).setPriority(1)).refusal)
        .isNull();
    single.advance(600_000);
    single.finishAll();
    assertThat(patient).allMatch(task -> task.outcomes.equals(List.of("done")));
  }

  @Test
  void aTaskWithTooLittleTimeLeftNeverStarts() {
    learnThatTasksTake(100);
    Task blocker = single.submit();
    Task late = single.submit(SECOND);
    single.advance(950);
    single.succeed(blocker);
    assertThat(late.outcomes).containsExactly(Reason.DEADLINE);
    assertThat(single.started).doesNotContain(late);
  }

  @Test
  void runTimesBeyondTheDeadlineDoNotKeepTasksFromBeingTried() {
    learnThatTasksTake(30_000);
    assertThat(single.submit(SECOND).isRunning()).isTrue();
  }

  @Test
  void aThrottledTaskKeepsItsAttemptAndPausesItsTypeAlone() {
    Lane api = wide.addLane("api", new TypeOptions());
    Task task = wide.submit(new TaskOptions(), api);
    wide.finish(task, Retry.throttled(Duration.ofSeconds(2), tooMany));
    Task sibling = wide.submit(new TaskOptions(), api);
    assertThat(wide.submit().isRunning()).isTrue();
    wide.advance(1_999);
    assertThat(List.of(task, sibling)).noneMatch(Task::isRunning);
    wide.advance(10_000);
    assertThat(List.of(task, sibling)).allMatch(Task::isRunning);
    assertThat(task.attempt()).isOne();
    assertThat(wide.scheduler.stats(true).types().get("api").throttled()).isOne();
  }

  @Test
  void retryAfterHoldsBackOnlyItsOwnTask() {
    wide.finish(
        wide.submit(new TaskOptions().setMaxAttempts(2)),
        Retry.after(Duration.ofSeconds(2), tooMany));
    assertThat(wide.submit().isRunning()).isTrue();
  }

  @Test
  void aTaskThatIsThrottledForEverFailsWithItsCauseAfterTenMinutes() {
    Task task = wide.submit();
    while (task.outcomes.isEmpty()) {
      if (task.isRunning()) {
        wide.finish(task, Retry.throttled(Duration.ofMillis(100), tooMany));
      }
      wide.advance(100);
    }
    assertThat(task.outcomes).containsExactly(tooMany);
    assertThat(wide.nowMs).isBetween(600_000L, 620_000L);
    assertThat(wide.started).as("ever more slowly").hasSizeBetween(Lifecycle.FREE_THROTTLES, 100);
  }
}
