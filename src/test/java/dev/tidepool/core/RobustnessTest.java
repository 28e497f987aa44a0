package dev.tidepool.core;

import static dev.tidepool.core.FakePool.demand;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tidepool.api.PoolException.Reason;
import dev.tidepool.api.TaskOptions;
import dev.tidepool.api.TaskStatus;
import dev.tidepool.core.FakePool.Task;
import dev.tidepool.util.PoolEvent;
import java.io.IOException;
import java.util.List;
import org.junit.jupiter.api.Test;

/** Slow callbacks, lost calls and large outcomes. */
class RobustnessTest {
  private final FakePool pool = new FakePool(demand(1, 2));

  @Test
  void aTaskDoesNotStartOrAgeBehindACallbackThatBlocksItsWorker() {
    FakePool single = new FakePool(demand(1, 1));
    Task first = single.submit();
    first.hasCallback = true;
    Task next = single.submit(new TaskOptions().setTimeoutMs(100));
    single.finishAlone(first, null);
    single.nowMs += 5_000;
    single.settle();
    single.advance(99);
    assertThat(next.isRunning()).isTrue();
    assertThat(next.outcomes).isEmpty();
  }

  @Test
  void anotherWorkerStandsInForOneThatNeverComesWhichIsThenCalledAgain() {
    Task task = pool.task();
    pool.scheduler.submit(task);
    FakePool.FakeWorker missing = pool.woken.remove();
    pool.advance(50);
    assertThat(task.isRunning()).isTrue();
    pool.advance(1_500);
    assertThat(pool.submit().runner).isSameAs(missing);
  }

  @Test
  void aCensusThatThrowsCostsNoTimeout() {
    Task task = pool.submit(new TaskOptions().setTimeoutMs(1_000));
    pool.nowMs += 1_000;
    pool.scheduler.tick(
        () -> {
          throw new OutOfMemoryError("thrown by this test");
        });
    assertThat(task.outcomes).containsExactly(Reason.TIMEOUT);
  }

  @Test
  void aHugeFailureIsRememberedByTheStartOfItsText() {
    pool.finish(pool.submit(new TaskOptions().setId("a")), new IOException("x".repeat(4 << 20)));
    TaskStatus status = pool.scheduler.status("a").orElseThrow();
    assertThat(status.state()).isEqualTo(TaskStatus.State.FAILED);
    assertThat(status.failure().toString()).startsWith("java.io.IOException: xxx").hasSize(300);
    assertThat(pool.events(PoolEvent.Kind.TASK_FAILED).get(0).reason()).hasSize(2_000);
  }

  @Test
  void pastTheBytesAResultIsDroppedButItsTaskIsNotRunAgain() {
    // One array stands for many, so that the test needs no large heap.
    byte[] result = new byte[1 << 20];
    long count = 2 + Runtime.getRuntime().maxMemory() / 32 / result.length;
    for (int i = 0; i < count; i++) {
      Task task = pool.submit(new TaskOptions().setId("t" + i));
      task.runner.setOutcome(result, null);
      task.runner.step(pool.scheduler);
    }
    assertThat(pool.submit(new TaskOptions().setId("t0")).outcomes)
        .containsExactly(Reason.RESULT_GONE);
    assertThat(pool.scheduler.status("t0").orElseThrow().state())
        .isEqualTo(TaskStatus.State.SUCCEEDED);
    assertThat(pool.submit(new TaskOptions().setId("t" + (count - 1))).outcomes)
        .containsExactly(result);
    assertThat(pool.started).hasSize((int) count);
  }

  @Test
  void aTaskIsFoundByAnIdThatIsFirstAskedForBeforeOrAfterItsOutcome() {
    Task early = pool.submit();
    Task late = pool.submit();
    assertThat(pool.scheduler.status(early.id()).orElseThrow().state())
        .isEqualTo(TaskStatus.State.RUNNING);
    pool.finishAll();
    assertThat(List.of(early, late))
        .allMatch(task -> pool.scheduler.status(task.id()).orElseThrow().result().equals("done"));
  }
}
