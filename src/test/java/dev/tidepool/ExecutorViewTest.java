package dev.tidepool;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tidepool.api.RunningTask;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.Callable;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorCompletionService;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.FutureTask;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class ExecutorViewTest extends PoolFixture {
  private ExecutorService executor;

  @BeforeEach
  void deployOneWorker() {
    deploy(options(1, 1).setQueueCapacity(3));
    executor = pool.executor();
  }

  @Test
  void resultsAndFailuresFollowTheJdksContract() throws Exception {
    Callable<Integer> broken =
        () -> {
          throw new IOException("boom");
        };
    assertThatThrownBy(executor.submit(broken)::get)
        .isInstanceOf(ExecutionException.class)
        .hasCauseInstanceOf(IOException.class);
    assertThat(executor.invokeAll(List.of(() -> 1, () -> 2)).get(1).get()).isEqualTo(2);
    assertThat(pool.stats().failed()).isOne();
    assertThat(executor.invokeAny(List.of(broken, () -> 3))).isEqualTo(3);
    assertThatThrownBy(() -> executor.invokeAny(List.of(broken)))
        .hasCauseInstanceOf(IOException.class);
    assertThat(CompletableFuture.supplyAsync(() -> 4, executor).get()).isEqualTo(4);
  }

  @Test
  void aFullPoolThrowsAndACancelMakesRoom() throws Exception {
    block(1);
    var waiting = Stream.generate(() -> executor.submit(() -> {})).limit(3).toList();
    assertThatThrownBy(() -> executor.execute(() -> {}))
        .isInstanceOf(RejectedExecutionException.class)
        .hasMessageContaining("full");
    waiting.get(1).cancel(false);
    assertThat(pool.queue().getTaskSize()).isEqualTo(2);
  }

  @Test
  void shutdownNowInterruptsAndReturnsWhatNeverRan() throws Exception {
    block(1);
    Runnable waiting = () -> logged.add("ran");
    executor.execute(waiting);
    var future = executor.submit(waiting);
    assertThat(executor.shutdownNow()).hasSize(2).startsWith(waiting);
    assertThat(executor.isShutdown() && future.isCancelled()).isTrue();
    assertThat(executor.awaitTermination(1, TimeUnit.MINUTES)).isTrue();
    assertThat(logged).doesNotContain("ran");
  }

  @Test
  void invokeAnyEndsWhenThePoolDropsItsTasks() throws Exception {
    pool.pause();
    FutureTask<Integer> caller = new FutureTask<>(() -> executor.invokeAny(List.of(() -> 1)));
    new Thread(caller).start();
    awaitStats(stats -> stats.getInteger("queued") == 1);
    pool.queue().clearAllTask();
    assertThatThrownBy(caller::get).hasRootCauseInstanceOf(CancellationException.class);
  }

  @Test
  void whatAnExecutedTaskThrowsIsLogged() throws Exception {
    executor.execute(
        () -> {
          throw new IllegalStateException("nobody listens");
        });
    assertThat(logged.take()).contains("nobody listens");
  }

  @Test
  void aCompletionServiceHearsOfADroppedTask() throws Exception {
    pool.pause();
    var service = new ExecutorCompletionService<Integer>(executor);
    service.submit(() -> 1);
    pool.queue().clearAllTask();
    assertThat(service.take().isCancelled()).isTrue();
  }

  @Test
  void executedTasksHaveIdsOfTheirOwnByWhichToCancelThem() throws Exception {
    BlockingQueue<String> ids = new LinkedBlockingQueue<>();
    pool.around(
        (task, body) -> {
          ids.add(task.id());
          body.executeTask();
        });
    executor.execute(() -> {});
    java.util.concurrent.Future<Boolean> second =
        executor.submit(() -> gate.await(1, TimeUnit.HOURS));
    String firstId = ids.take();
    String secondId = ids.take();
    assertThat(secondId).isNotEqualTo(firstId);
    assertThat(pool.running()).extracting(RunningTask::id).containsExactly(secondId);
    assertThat(pool.cancel(secondId)).isTrue();
    assertThat(second).isCancelled();
  }
}
