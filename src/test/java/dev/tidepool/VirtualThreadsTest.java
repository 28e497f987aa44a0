package dev.tidepool;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tidepool.api.PoolException;
import dev.tidepool.api.Sizing;
import dev.tidepool.api.TaskHandle;
import dev.tidepool.api.TaskOptions;
import io.vertx.core.Future;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledForJreRange;
import org.junit.jupiter.api.condition.JRE;

class VirtualThreadsTest extends PoolFixture {
  @Test
  @EnabledForJreRange(max = JRE.JAVA_20)
  void anOlderJavaGetsAClearError() {
    assertThat(failureOf(ThreadPoolManager.deploy(vertx, options(1, 1).setVirtualThreads(true))))
        .hasMessageContaining("virtualThreads needs Java 21");
  }

  @Test
  @EnabledForJreRange(min = JRE.JAVA_21)
  void aTaskRunsOnAVirtualThreadAndCanAwait() {
    deploy(options(0, 1).setVirtualThreads(true));
    assertThat(
            pool.submit(() -> vertx.timer(1).map(Thread.currentThread().toString()).await())
                .await())
        .startsWith("VirtualThread")
        .contains("pool-worker-");
  }

  @Test
  @EnabledForJreRange(min = JRE.JAVA_21)
  void twentyThousandRunAtOnceAndAreInterruptedByTheClose() throws Exception {
    deploy(
        options(0, 20_000).setVirtualThreads(true).setSizing(Sizing.DEMAND).setDrainTimeoutMs(1));
    List<TaskHandle<Void>> running = block(20_000);
    assertThat(pool.getActiveWorkers()).isEqualTo(20_000);
    pool.close().await();
    assertThat(running).allMatch(Future::failed);
  }

  @Test
  @EnabledForJreRange(min = JRE.JAVA_21)
  void timeoutsStuckTasksAndTheCloseWorkAsOnPlatformThreads() throws Exception {
    deploy(options(0, 2).setVirtualThreads(true).setDrainTimeoutMs(1));
    assertThat(
            reasonOf(
                pool.submit(
                    this::waitForGateIgnoringInterrupts, new TaskOptions().setTimeoutMs(200))))
        .isEqualTo(PoolException.Reason.TIMEOUT);
    assertThat(awaitEvent("stuck").encode()).contains("waitForGateIgnoringInterrupts");
    pool.close().await();
    deploy(options(1, 1).setVirtualThreads(true));
    assertThat(pool.submit(() -> 1).await()).isOne();
  }

  @Test
  @EnabledForJreRange(min = JRE.JAVA_21)
  void computingTasksAreHeldToTheProcessors() {
    deploy(options(0, 20_000).setVirtualThreads(true));
    IntStream.range(0, 5_000)
        .forEach(
            i ->
                pool.queue()
                    .addTask(
                        () -> {
                          while (gate.getCount() > 0) {
                            Thread.onSpinWait();
                          }
                        }));
    assertThat(
            awaitStats(stats -> stats.getString("limitReason").contains("processors are busy"))
                .getInteger("limit"))
        .isLessThan(5_000);
  }
}
