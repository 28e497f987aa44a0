package dev.tidepool.core;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tidepool.api.TaskOptions;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Quick tasks wake few workers; time limits, the queue's bound and its order must not show it. */
class QuickTasksTest {
  @Test
  void aTimeoutCountsFromTheStartEvenIfTicksAreLateInAStreamOfQuickTasks() {
    FakePool pool = new FakePool(FakePool.demand(1, 1));
    FakePool.Task slow = pool.submit();
    FakePool.Task timed = pool.submit(new TaskOptions().setTimeoutMs(50));
    for (int i = 0; i < 40; i++) {
      pool.scheduler.workers.throttle.sample(0);
    }
    pool.scheduler.workers.throttle.toWake(2, 0);
    pool.nowMs += 200;
    pool.succeed(slow);
    pool.succeed(timed);
    assertThat(timed.outcomes).containsExactly("done");
  }

  @ParameterizedTest
  @ValueSource(ints = {0, 1, 2, 3, 10, 100})
  void theBoundIsExactAndTheOrderHolds(int capacity) {
    FakePool pool = new FakePool(FakePool.demand(1, 1).setQueueCapacity(capacity));
    for (int i = 0; i < 40; i++) {
      pool.scheduler.workers.throttle.sample(0);
    }
    // As after a backlog of instant tasks.
    pool.scheduler.workers.throttle.toWake(2, 0);
    SplittableRandom random = new SplittableRandom(capacity);
    List<FakePool.Task> accepted = new ArrayList<>();
    int finished = 0;
    for (int round = 0; round < 300; round++) {
      for (int i = random.nextInt(capacity + 3); i > 0; i--) {
        FakePool.Task task = pool.task();
        boolean fits = accepted.size() - finished <= capacity;
        assertThat(pool.scheduler.submit(task) == null).isEqualTo(fits);
        if (fits) {
          accepted.add(task);
        }
        if (!pool.woken.isEmpty()) {
          pool.settle();
        }
      }
      for (int i = random.nextInt(capacity + 3); i > 0 && finished < accepted.size(); i--) {
        pool.finishAlone(accepted.get(finished++), null);
      }
    }
    pool.finishAll();
    assertThat(pool.started).isEqualTo(accepted).allMatch(task -> task.outcomes.size() == 1);
  }
}
