package dev.tidepool.core;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tidepool.api.TaskOptions;
import dev.tidepool.api.TypeOptions;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Few workers wake at once, and none waits for a tick. */
class WakingTest {
  @Test
  void eachWorkerThatTakesAJobWakesTheNext() {
    FakePool pool = new FakePool(FakePool.demand(8, 8));
    for (int i = 0; i < 8; i++) {
      pool.scheduler.submit(pool.task());
    }
    assertThat(pool.woken).hasSize(2);
    pool.settle();
    assertThat(pool.started).hasSize(8);
    assertThat(pool.threads).hasSize(8);
  }

  @Test
  void aWorkerInACallbackHoldsUpNoJobThatWaitsOrComes() {
    FakePool pool = new FakePool(FakePool.demand(0, 4));
    Lane single = pool.addLane("single", new TypeOptions().setMaxConcurrency(1));
    List<FakePool.Task> tasks = pool.submitMany(2, new TaskOptions(), single);
    List<Boolean> ranMeanwhile = new ArrayList<>();
    tasks.forEach(task -> task.hasCallback = true);
    tasks.get(0).listener =
        () -> {
          pool.settle();
          ranMeanwhile.add(tasks.get(1).isRunning());
        };
    tasks.get(1).listener = () -> ranMeanwhile.add(pool.submit().isRunning());
    pool.succeed(tasks.get(0));
    FakePool.FakeWorker last = tasks.get(1).runner;
    pool.succeed(tasks.get(1));
    assertThat(ranMeanwhile).containsExactly(true, true);
    assertThat(pool.started.get(2).runner).isNotSameAs(last);
  }

  @Test
  void aTimeoutCountsFromTheStartEvenIfTicksAreLate() {
    FakePool pool = new FakePool(FakePool.demand(1, 1));
    FakePool.Task slow = pool.submit();
    FakePool.Task timed = pool.submit(new TaskOptions().setTimeoutMs(50));

    pool.nowMs += 200;
    pool.succeed(slow);
    pool.succeed(timed);
    assertThat(timed.outcomes).containsExactly("done");
  }

  @ParameterizedTest
  @ValueSource(ints = {0, 1, 2, 3, 10, 100})
  void theBoundIsExactAndTheOrderHolds(int capacity) {
    FakePool pool = new FakePool(FakePool.demand(1, 1).setQueueCapacity(capacity));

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
