package dev.tidepool;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tidepool.api.ITask;
import dev.tidepool.api.PoolException;
import dev.tidepool.api.Sizing;
import dev.tidepool.api.TaskHandle;
import dev.tidepool.api.TaskOptions;
import io.vertx.core.DeploymentOptions;
import io.vertx.core.Future;
import io.vertx.core.ThreadingModel;
import java.security.MessageDigest;
import java.util.Collections;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledForJreRange;
import org.junit.jupiter.api.condition.JRE;

class VirtualThreadsTest extends PoolFixture {
  @Override
  protected boolean isVirtual() {
    return true;
  }

  @Test
  @EnabledForJreRange(max = JRE.JAVA_20)
  void anOlderJavaGetsAClearError() {
    assertThat(failureOf(ThreadPoolManager.deploy(vertx, options(1, 1))))
        .hasMessageContaining("virtualThreads needs Java 21");
  }

  @Test
  @EnabledForJreRange(min = JRE.JAVA_21)
  void aTaskRunsOnAVirtualThreadAndCanAwait() {
    deploy(options(0, 1));
    assertThat(
            pool.submit(() -> vertx.timer(1).map(Thread.currentThread().toString()).await())
                .await())
        .startsWith("VirtualThread")
        .contains("pool-worker-");
  }

  @Test
  @EnabledForJreRange(min = JRE.JAVA_21)
  void twentyThousandRunAtOnceAndAreInterruptedByTheClose() throws Exception {
    deploy(options(0, 20_000).setSizing(Sizing.DEMAND).setDrainTimeoutMs(1));
    List<TaskHandle<Void>> running = block(20_000);
    assertThat(pool.getActiveWorkers()).isEqualTo(20_000);
    pool.close().await();
    assertThat(running).allMatch(Future::failed);
  }

  @Test
  @EnabledForJreRange(min = JRE.JAVA_21)
  void timeoutsStuckTasksAndTheCloseWorkAsOnPlatformThreads() throws Exception {
    deploy(options(0, 2).setDrainTimeoutMs(1));
    assertThat(
            reasonOf(
                pool.submit(
                    this::waitForGateIgnoringInterrupts, new TaskOptions().setTimeoutMs(200))))
        .isEqualTo(PoolException.Reason.TIMEOUT);
    assertThat(awaitEvent("stuck").encode()).contains("waitForGateIgnoringInterrupts");
    pool.close().await();
    deploy(options(1, 1));
    assertThat(pool.submit(() -> 1).await()).isOne();
  }

  @Test
  @EnabledForJreRange(min = JRE.JAVA_21)
  void computingTasksAreHeldToTheProcessorsAndShareTheirCarriers() throws Exception {
    deploy(options(0, 20_000));
    byte[] megabyte = new byte[1 << 20];
    ITask hash = () -> MessageDigest.getInstance("MD5").digest(megabyte);
    pool.load(max -> Collections.nCopies(max, hash));
    awaitStats(stats -> stats.getInteger("limit") == Runtime.getRuntime().availableProcessors());
    assertThat(
            vertx
                .deployVerticle(
                    context -> Future.succeededFuture(),
                    new DeploymentOptions().setThreadingModel(ThreadingModel.VIRTUAL_THREAD))
                .await())
        .isNotNull();
    pool.executor().shutdownNow();
  }
}
