package dev.tidepool.core;

import static dev.tidepool.core.FakePool.demand;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tidepool.api.Retry;
import dev.tidepool.api.TaskOptions;
import dev.tidepool.api.TypeOptions;
import dev.tidepool.core.FakePool.Task;
import java.io.IOException;
import java.net.ConnectException;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.Random;
import java.util.function.Function;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

class OutageTest {
  private static final TaskOptions THREE_ATTEMPTS = new TaskOptions().setMaxAttempts(3);

  private final Exception refused = new ConnectException("connection refused");
  private final FakePool pool = new FakePool(demand(1, 20));
  private int answered;

  /** Answers every call at once for so long. The answer is null for a success. */
  private void run(long ms, Function<Task, Throwable> answer) {
    for (long end = pool.nowMs + ms; pool.nowMs < end; pool.advance(10)) {
      while (answered < pool.started.size()) {
        Task task = pool.started.get(answered++);
        pool.finish(task, answer.apply(task));
      }
    }
  }

  private static long count(List<Task> tasks, Object outcome) {
    return tasks.stream().filter(task -> task.outcomes.equals(List.of(outcome))).count();
  }

  private boolean isShownAsOutage() {
    return pool.scheduler.stats(pool.scheduler.defaultLane()).outage();
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 5, 120})
  void theBacklogKeepsItsAttemptsWhileAFewTestAndThenSucceeds(int seconds) {
    List<Task> tasks = pool.submitMany(1_000, THREE_ATTEMPTS, null);
    run(1_000L * seconds, task -> refused);
    assertThat(pool.started).hasSizeBetween(1_005, 1_070);
    assertThat(isShownAsOutage()).isTrue();
    assertThat(pool.scheduler.stats(pool.scheduler.defaultLane()).conclusion())
        .contains("nearly every call fails");

    run(500 + 500L * seconds, task -> null);
    assertThat(count(tasks, "done")).isGreaterThan(990);
    assertThat(isShownAsOutage()).isFalse();
  }

  @Test
  void aDownstreamThatIsGoneForGoodEndsItsTasks() {
    TaskOptions options = new TaskOptions().setMaxAttempts(3).setMaxBackoffMs(1_000);
    List<Task> tasks = pool.submitMany(1_000, options, null);
    run(55_000, task -> refused);
    assertThat(count(tasks, refused)).isLessThan(150);

    run(10_000, task -> refused);
    assertThat(count(tasks, refused)).isEqualTo(1_000);
  }

  @Test
  void theOddSuccessDoesNotEndIt() {
    Random random = new Random(1);
    List<Task> tasks = pool.submitMany(1_000, THREE_ATTEMPTS, null);
    run(10_000, task -> random.nextInt(50) == 0 ? null : refused);
    assertThat(count(tasks, refused)).isLessThan(50);
  }

  @Test
  void halfOfTheCallsFailingIsNone() {
    Random random = new Random(1);
    List<Task> tasks = pool.submitMany(1_000, THREE_ATTEMPTS, null);
    run(400, task -> random.nextBoolean() ? null : refused);
    assertThat(tasks).allMatch(task -> task.outcomes.size() == 1);
  }

  static Stream<Throwable> badInput() {
    return Stream.of(
        new IllegalArgumentException("no such currency"),
        new IllegalStateException(new NumberFormatException()),
        new SQLException("duplicate key", "23505"),
        Retry.after(Duration.ofMillis(100), new IOException("not ready")));
  }

  @ParameterizedTest
  @MethodSource("badInput")
  void norIsBadInput(Throwable failure) {
    List<Task> tasks = pool.submitMany(200, THREE_ATTEMPTS, null);
    run(400, task -> failure);
    assertThat(tasks).allMatch(task -> task.outcomes.size() == 1 && task.attempt() == 3);
  }

  @Test
  void norOneTaskThatFailsAgainAndAgain() {
    Task task =
        pool.submit(new TaskOptions().setMaxAttempts(50).setBackoffMs(10).setMaxBackoffMs(10));
    run(400, any -> refused);
    assertThat(task.attempt()).as("one at once, and one each 10 ms").isEqualTo(41);
    assertThat(isShownAsOutage()).isFalse();
  }

  @Test
  void badTasksThatLookLikeOneHoldUpNoGoodOneAndEndInTime() {
    List<Task> bad = pool.submitMany(100, THREE_ATTEMPTS, null);
    run(1_000, task -> refused);
    assertThat(isShownAsOutage()).isTrue();
    for (int second = 0; second < 20; second++) {
      assertThat(pool.submit(THREE_ATTEMPTS).isRunning()).isTrue();
      run(1_000, task -> bad.contains(task) ? refused : null);
    }
    assertThat(count(bad, refused)).isEqualTo(100);
    assertThat(pool.started).hasSize(20 + 3 * 100);
  }

  @Test
  void aTaskWithADeadlineGetsItsOwnFailureByThen() {
    pool.submitMany(100, THREE_ATTEMPTS, null);
    run(20_000, task -> refused);
    Task timed = pool.submit(new TaskOptions().setMaxAttempts(3).setDeadlineMs(1_000));
    run(1_000, task -> refused);
    assertThat(timed.outcomes).containsExactly(refused);
  }

  @Test
  void oneTypesFailuresDoNotPutOffTheRetriesOfAnotherThatSucceeds() {
    Lane broken = pool.addLane("broken", new TypeOptions().setDownstream("db"));
    Lane sound = pool.addLane("sound", new TypeOptions().setDownstream("db"));
    Task unlucky = pool.submit(THREE_ATTEMPTS, sound);
    pool.submit(THREE_ATTEMPTS, sound);
    pool.submitMany(500, THREE_ATTEMPTS, broken);
    run(90, task -> task.type().equals("broken") || task == unlucky ? refused : null);
    assertThat(pool.scheduler.stats(broken).outage()).isTrue();
    run(20, task -> task == unlucky ? null : refused);
    assertThat(unlucky.outcomes).containsExactly("done");
  }

  @Test
  void relearningEndsIt() {
    List<Task> tasks = pool.submitMany(100, THREE_ATTEMPTS, null);
    run(60_000, task -> refused);
    pool.scheduler.override(
        Overrides.Change.of(Lane.DEFAULT, Overrides.Action.RELEARN, null, null));
    pool.settle();
    run(10, task -> null);
    assertThat(tasks).allMatch(task -> task.outcomes.size() == 1);
  }
}
