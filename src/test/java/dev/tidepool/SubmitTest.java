package dev.tidepool;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tidepool.api.ITask;
import dev.tidepool.api.IWorkQueue;
import dev.tidepool.api.PoolException.Reason;
import dev.tidepool.api.PoolStats;
import dev.tidepool.api.RunningTask;
import dev.tidepool.api.Sizing;
import dev.tidepool.api.TaskHandle;
import dev.tidepool.api.TaskOptions;
import dev.tidepool.api.TypeOptions;
import io.vertx.core.DeploymentOptions;
import io.vertx.core.Future;
import io.vertx.core.ThreadingModel;
import io.vertx.core.Vertx;
import io.vertx.core.json.JsonObject;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicIntegerArray;
import java.util.function.IntConsumer;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class SubmitTest extends PoolFixture {
  @Test
  void aTaskRunsInAWorkerVerticleOfItsOwn() throws Exception {
    deploy(options(1, 4));
    assertThat(pool.submit(() -> Thread.currentThread().getName()).await())
        .startsWith("pool-worker-");
    block(4);
    assertWorkerThreads(4);
    assertThat(vertx.deploymentIDs()).hasSize(5);
    assertThat(
            List.of(
                pool.getMinWorkers(),
                pool.getMaxWorkers(),
                pool.getActiveWorkers(),
                pool.getSleepingWorkers(),
                pool.getTotalWorkers()))
        .containsExactly(1, 4, 4, 0, 4);
  }

  @Test
  void aHandleComposesLikeAnyFuture() {
    deploy(options(1, 4));
    Future<Integer> sum = pool.submit(() -> 1).compose(one -> pool.submit(() -> one + 2));
    assertThat(Future.all(sum, pool.submit(() -> 4)).await().<Integer>list()).containsExactly(3, 4);
  }

  @ParameterizedTest
  @EnumSource(
      value = ThreadingModel.class,
      names = {"EVENT_LOOP", "WORKER"})
  void aFutureCompletesOnTheSubmittersContext(ThreadingModel model) {
    deploy(options(1, 1));
    vertx
        .deployVerticle(
            context -> {
              Thread submitter = Thread.currentThread();
              return pool.submit(() -> 1)
                  .map(
                      one -> {
                        assertThat(Vertx.currentContext()).isSameAs(context);
                        assertThat(
                                model == ThreadingModel.WORKER
                                    || Thread.currentThread().equals(submitter))
                            .isTrue();
                        return one;
                      });
            },
            new DeploymentOptions().setThreadingModel(model))
        .await();
  }

  @ParameterizedTest
  @EnumSource(Sizing.class)
  void fourThreadsAddFourHundredThousandTasksThatEachRunOnce(Sizing sizing) {
    deploy(options(1, 8).setSizing(sizing).setQueueCapacity(400_000));
    AtomicIntegerArray runs = new AtomicIntegerArray(400_000);
    inFourThreads(
        thread ->
            IntStream.range(0, 100_000)
                .forEach(
                    i ->
                        pool.executor().execute(() -> runs.incrementAndGet(thread * 100_000 + i))));
    pool.close().await();
    assertThat(IntStream.range(0, runs.length()).filter(i -> runs.get(i) != 1)).isEmpty();
    assertThat(pool.stats().succeeded()).isEqualTo(400_000);
  }

  @Test
  void racingSubmittersNeverGrowPastTheMaximum() throws Exception {
    deploy(options(0, 5));
    CountDownLatch running = new CountDownLatch(5);
    inFourThreads(
        thread ->
            IntStream.range(0, 100)
                .forEach(
                    i ->
                        pool.queue()
                            .addTask(
                                () -> {
                                  running.countDown();
                                  gate.await();
                                })));
    running.await();
    pool.resize(0, 5).await();
    assertWorkerThreads(5);
  }

  @Test
  void everySnapshotAddsUpUnderOverload() {
    // A falling limit would turn tasks that were promised a worker into queued ones.
    deploy(options(0, 4).setQueueCapacity(50).setSizing(Sizing.DEMAND));
    inFourThreads(
        thread -> {
          for (int i = 0; i < 20_000; i++) {
            pool.queue().addTask(Thread::yield);
            if (i % 10 == 0) {
              PoolStats stats = pool.stats();
              assertThat(stats.succeeded() + stats.queued() + stats.active())
                  .isEqualTo(stats.accepted());
              assertThat(stats.workers())
                  .isEqualTo(stats.active() + stats.sleeping())
                  .isLessThanOrEqualTo(4);
              assertThat(stats.queued()).isBetween(0, 50);
            }
          }
        });
    assertThat(pool.stats().accepted() + pool.stats().rejected()).isEqualTo(80_000);
  }

  @ParameterizedTest
  @EnumSource(Sizing.class)
  void threeTasksMeetAtABarrierThoughTheTasksBeforeWereInstant(Sizing sizing) {
    deploy(options(1, 3).setSizing(sizing));
    Future.all(Stream.generate(() -> pool.submit(() -> 1)).limit(5_000).toList()).await();
    CyclicBarrier barrier = new CyclicBarrier(3);
    assertThat(
            Future.all(Stream.generate(() -> pool.submit(() -> barrier.await())).limit(3).toList())
                .await()
                .<Integer>list())
        .containsExactlyInAnyOrder(0, 1, 2);
  }

  @Test
  void retiredWorkersThreadsEndAndTheirNamesAreReused() throws Exception {
    deploy(options(0, 6).setIdleTimeoutMs(1));
    for (int round = 0; round < 3; round++) {
      CyclicBarrier barrier = new CyclicBarrier(6);
      List<String> names =
          Future.all(
                  Stream.generate(
                          () ->
                              pool.submit(
                                  () -> {
                                    barrier.await();
                                    return Thread.currentThread().getName();
                                  }))
                      .limit(6)
                      .toList())
              .await()
              .list();
      assertThat(names).allMatch(name -> name.matches("pool-worker-[0-5]-(0|virtual)"));
      assertThreadsEnd();
    }
    assertThat(awaitEvent("shrank").getString("reason")).contains("idle");
  }

  @Test
  void anErrorOrSelfInterruptHarmsNeitherTheWorkerNorTheNextTask() {
    deploy(options(1, 1));
    Error error = new StackOverflowError();
    Future<Void> broken =
        pool.queue()
            .addTask(
                () -> {
                  throw error;
                });
    Future<Void> interrupted =
        pool.queue()
            .addTask(
                () -> {
                  Thread.currentThread().interrupt();
                  gate.await();
                });
    pool.queue().addTask(() -> Thread.currentThread().interrupt());
    assertThat(pool.submit(Thread::interrupted, new TaskOptions()).await()).isFalse();
    assertThat(failureOf(broken)).isSameAs(error);
    assertThat(failureOf(interrupted)).isInstanceOf(InterruptedException.class);
  }

  @Test
  void anInterruptThatRacesWithAReturnNeverHitsTheNextTask() throws Exception {
    deploy(options(1, 1));
    for (int i = 0; i < 3_000; i++) {
      CountDownLatch running = new CountDownLatch(1);
      CountDownLatch cancelReturned = new CountDownLatch(1);
      TaskHandle<Void> first = pool.queue().addTask(running::countDown);
      Future<Boolean> second =
          pool.submit(
              () -> {
                cancelReturned.await();
                return Thread.interrupted();
              });
      running.await();
      first.cancel();
      cancelReturned.countDown();
      assertThat(second.await()).isFalse();
    }
  }

  @Test
  void timeoutsAndCancelsInterruptTheBody() throws Exception {
    deploy(options(1, 1));
    pool.register(
        "wait",
        new TypeOptions().setDefaults(new TaskOptions().setTimeoutMs(20)),
        task -> gate.await(1, TimeUnit.HOURS));
    assertThat(reasonOf(pool.submit("wait", new JsonObject()))).isEqualTo(Reason.TIMEOUT);
    TaskHandle<Void> running = block(1).get(0);
    assertThat(pool.running()).extracting(RunningTask::id).containsExactly(running.id());
    assertThat(pool.cancel(running.id())).isTrue();
    assertThat(reasonOf(running)).isEqualTo(Reason.CANCELLED);
    assertThat(pool.submit(() -> "the worker is free").await()).isNotNull();
  }

  @Test
  void aHandlerSeesItsIdAndAttemptAndOwnOptionsBeatTheTypes() {
    deploy(options(1, 1));
    pool.register(
        "flaky",
        new TypeOptions().setDefaults(new TaskOptions().setMaxAttempts(2).setBackoffMs(1)),
        task -> {
          if (task.attempt() < 3) {
            throw new IOException("attempt " + task.attempt());
          }
          return task.id() + task.payload().getString("x") + task.isCancelled();
        });
    JsonObject payload = JsonObject.of("x", "-");
    assertThat(failureOf(pool.submit("flaky", payload))).hasMessage("attempt 2");
    assertThat(
            pool.submit("flaky", payload, new TaskOptions().setId("a").setMaxAttempts(3)).await())
        .isEqualTo("a-false");
    assertThat(pool.status("a").orElseThrow().attempts()).isEqualTo(3);
    assertThat(reasonOf(pool.submit("nope", payload))).isEqualTo(Reason.UNKNOWN_TYPE);
  }

  @Test
  void theHookCleansUpAfterAFailureAndCannotHideIt() {
    deploy(options(1, 1));
    ThreadLocal<String> logContext = new ThreadLocal<>();
    pool.around(
        (task, body) -> {
          try {
            body.executeTask();
          } catch (IOException hidden) {
            logContext.remove();
          }
        });
    assertThat(
            failureOf(
                pool.queue()
                    .addTask(
                        () -> {
                          logContext.set("customer 7");
                          throw new IOException();
                        })))
        .isInstanceOf(IOException.class);
    assertThat(pool.submit(() -> logContext.get()).await()).isNull();
    pool.around((task, body) -> {});
    assertThat(failureOf(pool.submit(() -> 1))).hasMessageContaining("did not run");
  }

  @Test
  void theQueueGivesUpRemovesAndClearsTasks() {
    deploy(options(1, 1));
    pool.pause();
    IWorkQueue queue = pool.queue();
    List<ITask> tasks =
        IntStream.range(0, 4).<ITask>mapToObj(i -> () -> logged.add("ran " + i)).toList();
    List<TaskHandle<Void>> handles = tasks.stream().map(queue::addTask).toList();
    assertThat(queue.getTask()).isSameAs(tasks.get(0));
    assertThat(List.of(queue.removeTask(tasks.get(2)), queue.removeTask(tasks.get(2))))
        .containsExactly(true, false);
    assertThat(List.of(queue.getTaskSize(), queue.clearAllTask(), queue.getTaskSize()))
        .containsExactly(2, 2, 0);
    assertThat(queue.getTask()).isNull();
    assertThat(handles).allMatch(handle -> reasonOf(handle) == Reason.CANCELLED);
    assertThat(logged).isEmpty();
  }

  @Test
  void aResizeStartsAndEndsRealThreads() {
    deploy(options(2, 4));
    pool.resize(10, 20).await();
    assertWorkerThreads(10);
    assertThat(failureOf(pool.resize(3, 0))).hasMessageContaining("maxWorkers");
    pool.resize(2, 4).await();
    assertThat(vertx.deploymentIDs()).hasSize(5);
  }

  private static void inFourThreads(IntConsumer work) {
    IntStream.range(0, 4)
        .mapToObj(
            thread ->
                CompletableFuture.runAsync(
                    () -> work.accept(thread), job -> new Thread(job).start()))
        .toList()
        .forEach(CompletableFuture::join);
  }
}
