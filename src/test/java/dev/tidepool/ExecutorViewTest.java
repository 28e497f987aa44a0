package dev.tidepool;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.MINUTES;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tidepool.api.PoolException;
import dev.tidepool.api.PoolStats;
import dev.tidepool.api.Retry;
import dev.tidepool.api.RunningTask;
import dev.tidepool.api.TaskContext;
import dev.tidepool.api.TaskOptions;
import dev.tidepool.api.TypeOptions;
import java.io.IOException;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.Callable;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorCompletionService;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.FutureTask;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicInteger;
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
  void aCommandThatIsThrottledFailsAndIsNotTriedAgain() throws Exception {
    Callable<Integer> throttled =
        () -> {
          throw Retry.throttled(Duration.ofHours(1), new IOException("429"));
        };
    assertThatThrownBy(executor.submit(throttled)::get).hasRootCauseMessage("429");
    assertThat(executor.submit(() -> 1).get()).isOne();
    assertThat(pool.stats())
        .extracting(PoolStats::failed, PoolStats::retried)
        .containsExactly(1L, 0L);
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
  void shutdownRefusesNewTasksAndRunsAllOthersHoweverLongThatTakes() throws Exception {
    ThreadPoolManager hasty =
        ThreadPoolManager.deploy(vertx, options(1, 1).setName("hasty").setDrainTimeoutMs(0))
            .await();
    ExecutorService view = hasty.executor();
    var futures =
        Stream.generate(() -> view.submit(() -> gate.await(1, TimeUnit.HOURS))).limit(10).toList();
    assertThat(view.isShutdown()).isFalse();
    view.shutdown();
    view.shutdown();
    assertThat(view.isShutdown()).isTrue();
    assertThatThrownBy(() -> view.execute(() -> {})).isInstanceOf(RejectedExecutionException.class);
    assertThat(view.awaitTermination(20, MILLISECONDS) || view.isTerminated()).isFalse();
    gate.countDown();
    assertThat(view.awaitTermination(1, MINUTES)).isTrue();
    for (var future : futures) {
      assertThat(future.get()).isTrue();
    }
  }

  @Test
  void shutdownNowInterruptsWhatRunsAndReturnsTheRestReadyToRun() throws Exception {
    CountDownLatch running = new CountDownLatch(1);
    var interrupted =
        executor.submit(
            () -> {
              running.countDown();
              return gate.await(1, TimeUnit.HOURS);
            });
    running.await();
    Runnable plain = () -> logged.add("ran");
    executor.execute(plain);
    var waiting = executor.submit(() -> 7);
    List<Runnable> neverRan = executor.shutdownNow();
    assertThat(executor.awaitTermination(1, MINUTES)).isTrue();
    assertThatThrownBy(interrupted::get).hasCauseInstanceOf(InterruptedException.class);
    assertThat(neverRan).hasSize(2).startsWith(plain);
    assertThat(logged).doesNotContain("ran");
    assertThat(waiting).isNotDone();
    neverRan.get(1).run();
    assertThat(waiting.get()).isEqualTo(7);
  }

  @Test
  void itIsNotTerminatedWhileATaskIgnoresItsInterrupt() throws Exception {
    CountDownLatch running = new CountDownLatch(1);
    var deaf =
        executor.submit(
            () -> {
              running.countDown();
              waitForGateIgnoringInterrupts();
              return 7;
            });
    running.await();
    assertThat(executor.shutdownNow()).isEmpty();
    pool.close().await();
    assertThat(executor.isTerminated()).isFalse();
    gate.countDown();
    assertThat(deaf.get()).isEqualTo(7);
    assertThat(executor.awaitTermination(1, MINUTES)).isTrue();
  }

  @Test
  void onlyACancelThatMayInterruptDoes() throws Exception {
    for (boolean mayInterrupt : List.of(true, false)) {
      CountDownLatch running = new CountDownLatch(1);
      CountDownLatch cancelled = new CountDownLatch(1);
      CompletableFuture<Boolean> wasInterrupted = new CompletableFuture<>();
      var future =
          executor.submit(
              () -> {
                running.countDown();
                try {
                  (mayInterrupt ? gate : cancelled).await();
                  wasInterrupted.complete(Thread.interrupted());
                } catch (InterruptedException expected) {
                  wasInterrupted.complete(true);
                }
              });
      running.await();
      assertThat(future.cancel(mayInterrupt)).isTrue();
      cancelled.countDown();
      assertThat(wasInterrupted.get()).isEqualTo(mayInterrupt);
      assertThatThrownBy(future::get).isInstanceOf(CancellationException.class);
    }
  }

  @Test
  void timedInvocationsCancelWhatIsUnfinished() throws Exception {
    List<Callable<Boolean>> endless = Collections.nCopies(2, () -> gate.await(1, TimeUnit.HOURS));
    assertThat(executor.invokeAll(endless, 10, MILLISECONDS))
        .allMatch(future -> future.isCancelled());
    assertThatThrownBy(() -> executor.invokeAny(endless, 10, MILLISECONDS))
        .isInstanceOf(TimeoutException.class);
    assertThat(executor.invokeAll(endless, 0, MILLISECONDS))
        .allMatch(future -> future.isCancelled());
    FutureTask<Integer> usersOwn = new FutureTask<>(() -> 7);
    executor.execute(usersOwn);
    assertThat(usersOwn.get()).isEqualTo(7);
    assertThat(executor.submit(() -> {}, "given").get()).isEqualTo("given");
  }

  @Test
  void nullsAndEmptyCollectionsAreRefusedAsTheJdkSays() {
    assertThatThrownBy(() -> executor.execute(null)).isInstanceOf(NullPointerException.class);
    assertThatThrownBy(() -> executor.submit((Callable<?>) null))
        .isInstanceOf(NullPointerException.class);
    assertThatThrownBy(() -> executor.invokeAll(Collections.<Callable<Object>>singleton(null)))
        .isInstanceOf(NullPointerException.class);
    assertThatThrownBy(() -> executor.invokeAny(List.of()))
        .isInstanceOf(IllegalArgumentException.class);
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
  void aDroppedSupplierNeverRunsAndItsStageFails() {
    pool.pause();
    AtomicInteger runs = new AtomicInteger();
    var first = CompletableFuture.supplyAsync(runs::incrementAndGet, executor);
    var source = CompletableFuture.completedFuture(1);
    var later = source.thenApplyAsync(runs::addAndGet, executor);
    assertThat(pool.queue().clearAllTask()).isEqualTo(2);
    for (CompletableFuture<Integer> stage : List.of(first, later)) {
      assertThatThrownBy(stage::get).hasCauseInstanceOf(PoolException.class);
    }
    assertThat(source).isCompletedWithValue(1);
    assertThat(runs).hasValue(0);
  }

  @Test
  void theStagesThatFollowADroppedOneDoNotHoldUpWhoeverDroppedIt() throws Exception {
    pool.pause();
    var fallback =
        CompletableFuture.supplyAsync(Thread::currentThread, executor)
            .exceptionally(
                failure -> {
                  waitForGateIgnoringInterrupts();
                  return Thread.currentThread();
                });
    pool.queue().clearAllTask();
    gate.countDown();
    assertThat(fallback.get()).isNotSameAs(Thread.currentThread());
  }

  @Test
  void aDroppedMinimalStageStillCompletes() throws Exception {
    pool.pause();
    ExecutorService db = pool.executor("db");
    var interrupted =
        CompletableFuture.completedStage(1).thenApplyAsync(one -> Thread.interrupted(), db);
    pool.queue().clearAllTask();
    db.shutdown();
    assertThat(db.awaitTermination(1, MINUTES) && interrupted.toCompletableFuture().get()).isTrue();
  }

  @Test
  void aStageThatOnlyPassesAFailureOnIsNoFailedTask() {
    var handled =
        CompletableFuture.failedFuture(new IOException("earlier"))
            .whenCompleteAsync((result, failure) -> {}, executor);
    assertThatThrownBy(handled::get).hasCauseInstanceOf(IOException.class);
    pool.close().await();
    assertThat(pool.stats().failed()).isZero();
  }

  @Test
  void aCommandThatThrowsRunsOnceAndFailsWhateverItsTypeAllows() throws InterruptedException {
    pool.register("db", new TypeOptions().setDefaults(new TaskOptions().setMaxAttempts(3)));
    pool.executor("db")
        .execute(
            () -> {
              throw new IllegalStateException("down");
            });
    awaitEvent("task failed");
    assertThat(pool.stats().failed()).isOne();
    assertThat(pool.stats().retried()).isZero();
  }

  @Test
  void anRxJavaSchedulerRunsOnATypesExecutor() {
    assertThat(
            io.reactivex.rxjava3.core.Single.fromCallable(() -> TaskContext.current().type())
                .subscribeOn(io.reactivex.rxjava3.schedulers.Schedulers.from(pool.executor("db")))
                .blockingGet())
        .isEqualTo("db");
  }

  @Test
  void aTypesExecutorEndsItsOwnTasksAndLeavesThePoolOpen() throws Exception {
    ExecutorService db = pool.executor("db");
    assertThat(CompletableFuture.supplyAsync(() -> TaskContext.current().type(), db).get())
        .isEqualTo("db");
    var last = db.submit(() -> gate.await(1, TimeUnit.HOURS));
    db.shutdown();
    assertThatThrownBy(() -> db.execute(() -> {})).isInstanceOf(RejectedExecutionException.class);
    assertThat(db.isTerminated()).isFalse();
    gate.countDown();
    assertThat(db.awaitTermination(1, MINUTES) && last.get()).isTrue();

    ExecutorService again = pool.executor("db");
    pool.pause();
    Runnable own = () -> {};
    again.execute(own);
    var others = executor.submit(() -> 1);
    assertThat(again.shutdownNow()).containsExactly(own);
    assertThat(again.isTerminated()).isTrue();
    pool.resume();
    assertThat(others.get()).isOne();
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
