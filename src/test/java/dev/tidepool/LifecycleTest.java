package dev.tidepool;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeFalse;

import dev.tidepool.api.PoolException.Reason;
import dev.tidepool.api.PoolOptions;
import dev.tidepool.api.TaskHandle;
import dev.tidepool.api.TaskOptions;
import io.vertx.core.DeploymentOptions;
import io.vertx.core.Future;
import io.vertx.core.Vertx;
import io.vertx.core.impl.VertxThread;
import io.vertx.core.internal.VertxBootstrap;
import io.vertx.core.json.JsonObject;
import io.vertx.core.spi.VertxThreadFactory;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class LifecycleTest extends PoolFixture {
  enum Stop {
    CLOSE,
    UNDEPLOY,
    UNDEPLOY_PARENT,
    VERTX_CLOSE
  }

  private Supplier<Future<Void>> deployToStopBy(Stop stop, PoolOptions options) {
    String id =
        stop == Stop.UNDEPLOY_PARENT
            ? vertx.deployVerticle(context -> ThreadPoolManager.deploy(vertx, options)).await()
            : vertx
                .deployVerticle(
                    new SupervisorVerticle(), new DeploymentOptions().setConfig(options.toJson()))
                .await();
    pool = ThreadPoolManager.find(vertx, "pool").orElseThrow();
    return switch (stop) {
      case CLOSE -> pool::close;
      case UNDEPLOY, UNDEPLOY_PARENT -> () -> vertx.undeploy(id);
      case VERTX_CLOSE -> vertx::close;
    };
  }

  @ParameterizedTest
  @EnumSource(Stop.class)
  void acceptedWorkFinishesAndOnlyAnExplicitCloseRefusesMoreAtOnce(Stop how) throws Exception {
    Supplier<Future<Void>> stop = deployToStopBy(how, options(1, 2));
    List<Future<?>> accepted = new ArrayList<>(block(2));
    IntStream.range(0, 100).forEach(i -> accepted.add(pool.submit(() -> i)));
    Future<Void> stopped = stop.get();
    awaitStats(stats -> stats.getString("state").equals("draining"));
    if (how == Stop.CLOSE || how == Stop.UNDEPLOY) {
      assertThat(reasonOf(pool.submit(() -> 1))).isEqualTo(Reason.CLOSED);
    } else {
      accepted.add(pool.submit(() -> 1));
    }
    gate.countDown();
    stopped.await();
    assertThat(accepted).allMatch(Future::succeeded);
    assertThat(reasonOf(pool.submit(() -> 1))).isEqualTo(Reason.CLOSED);
    assertThat(vertx.deploymentIDs()).isEmpty();
    assertThreadsEnd();
    pool.close().await();
    assertThat(pool.executor().isTerminated()).isTrue();
  }

  @ParameterizedTest
  @EnumSource(Stop.class)
  void aPoolWithTasksAndNoWorkerGrowsToDrain(Stop how) throws Exception {
    Supplier<Future<Void>> stop = deployToStopBy(how, options(0, 3));
    pool.pause();
    CyclicBarrier barrier = new CyclicBarrier(3);
    List<TaskHandle<Integer>> accepted =
        Stream.generate(() -> pool.submit(() -> barrier.await())).limit(3).toList();
    stop.get().await();
    assertThat(accepted).allMatch(Future::succeeded);
    assertThreadsEnd();
  }

  @ParameterizedTest
  @EnumSource(Stop.class)
  void atTheDrainTimeoutEveryFutureFails(Stop how) throws Exception {
    Supplier<Future<Void>> stop = deployToStopBy(how, options(1, 1).setDrainTimeoutMs(20));
    List<Future<?>> accepted = List.of(block(1).get(0), pool.submit(() -> 1));
    stop.get().await();
    assertThat(accepted).allMatch(future -> future.failed() && reasonOf(future) == Reason.CLOSED);
    assertThreadsEnd();
  }

  @ParameterizedTest
  @EnumSource(Stop.class)
  void workersThatIgnoreInterruptsAreNamedAndDoNotHoldUpTheStop(Stop how) throws Exception {
    Supplier<Future<Void>> stop =
        deployToStopBy(how, options(1, 2).setDrainTimeoutMs(20).setStuckAfterMs(1));
    IntStream.range(0, 3)
        .forEach(
            i ->
                pool.submit(
                    this::waitForGateIgnoringInterrupts, new TaskOptions().setTimeoutMs(200)));
    awaitEvent("stuck");
    awaitStats(stats -> stats.getInteger("stuck") == 2 && stats.getLong("failed") == 2);
    assertThat(pool.running())
        .allMatch(task -> task.stack().toString().contains("waitForGateIgnoringInterrupts"));
    assertWorkerThreads(2);
    stop.get().await();
    assertThat(logged)
        .anyMatch(
            line ->
                line.contains("2 tasks ignore their interrupt")
                    && line.contains("waitForGateIgnoringInterrupts"));
    if (how != Stop.VERTX_CLOSE) {
      deploy(options(2, 2));
      assertThat(pool.submit(() -> "a successor has threads of its own").await()).isNotNull();
    }
  }

  @ParameterizedTest
  @EnumSource(Stop.class)
  void aStopInTheMiddleOfASurgeLosesNothing(Stop how) throws Exception {
    for (int round = 0; round < 15; round++) {
      use(Vertx.vertx());
      Supplier<Future<Void>> stop = deployToStopBy(how, options(0, 20));
      CyclicBarrier barrier = new CyclicBarrier(20);
      List<TaskHandle<Integer>> accepted =
          Stream.generate(() -> pool.submit(() -> barrier.await())).limit(20).toList();
      stop.get().await();
      assertThat(accepted).allMatch(Future::succeeded);
      assertThreadsEnd();
      vertx.close().await();
    }
  }

  @Test
  void aCloseMayComeBeforeDuringOrRightAfterTheStart() {
    ThreadPoolManager unstarted = ThreadPoolManager.create(vertx, options(4, 4));
    assertThat(failureOf(unstarted.submit(() -> 1))).hasMessageContaining("not started");
    unstarted.close().await();
    assertThat(failureOf(unstarted.start())).hasMessageContaining("already");
    for (int round = 0; round < 50; round++) {
      ThreadPoolManager starting = ThreadPoolManager.create(vertx, options(4, 4));
      starting.start();
      starting.close().await();
      deploy(options(4, 4));
      Future.all(pool.close(), pool.close()).await();
      assertThat(vertx.deploymentIDs()).isEmpty();
    }
  }

  @Test
  void namedPoolsLiveSideBySideAndANameIsTakenOnce() {
    deploy(options(1, 1));
    ThreadPoolManager.deploy(vertx, options(1, 1).setName("files"))
        .await()
        .register("thread", task -> Thread.currentThread().getName());
    assertThat(failureOf(ThreadPoolManager.deploy(vertx, options(1, 1).setName("files"))))
        .hasMessageContaining("files is already running");
    pool.close().await();
    assertThat(request("files.submit", JsonObject.of("type", "thread")).await().getString("result"))
        .startsWith("files-worker-");
  }

  @Test
  void aVertxThatCannotBeUsedIsNamedInOneSentence() {
    Vertx foreign =
        (Vertx)
            java.lang.reflect.Proxy.newProxyInstance(
                getClass().getClassLoader(),
                new Class<?>[] {Vertx.class},
                (proxy, method, arguments) -> method.invoke(vertx, arguments));
    assertThat(failureOf(ThreadPoolManager.deploy(foreign, options(0, 1))))
        .hasMessageStartingWith("Tidepool works on Vert.x 5.0 to 5.2, and cannot use this one");
  }

  @Test
  void workersThatASurgeStartedAreDeployedOnceItIsOver() throws Exception {
    deploy(options(0, 16));
    for (CyclicBarrier barrier = new CyclicBarrier(16);
        vertx.deploymentIDs().size() < 17;
        awaitStats(stats -> true)) {
      Future.all(Stream.generate(() -> pool.submit(() -> barrier.await())).limit(16).toList())
          .await();
    }
    assertWorkerThreads(16);
  }

  @Test
  void badOptionsFailTheDeployment() {
    assertThat(
            failureOf(
                vertx.deployVerticle(
                    new SupervisorVerticle(),
                    new DeploymentOptions().setConfig(JsonObject.of("threads", 3)))))
        .hasMessageContaining("threads");
    assertThat(failureOf(ThreadPoolManager.deploy(vertx, options(5, 4))))
        .hasMessageContaining("minWorkers");
  }

  @Test
  void aThreadThatCannotBeMadeFailsTheStartOrIsMadeLater() throws Exception {
    assumeFalse(isVirtual(), "only platform threads come from a factory");
    AtomicBoolean outOfThreads = new AtomicBoolean(true);
    use(
        VertxBootstrap.create()
            .threadFactory(
                new VertxThreadFactory() {
                  @Override
                  public VertxThread newVertxThread(
                      Runnable target, String name, boolean worker, long maxTime, TimeUnit unit) {
                    if (name.startsWith("pool-worker") && outOfThreads.get()) {
                      throw new OutOfMemoryError("unable to create native thread");
                    }
                    return VertxThreadFactory.super.newVertxThread(
                        target, name, worker, maxTime, unit);
                  }
                })
            .init()
            .vertx());
    assertThat(failureOf(ThreadPoolManager.deploy(vertx, options(1, 1))))
        .hasMessageContainingAll("no worker could be started", "native thread");
    deploy(options(0, 1));
    Future<Integer> task = pool.submit(() -> 1);
    assertThat(awaitEvent("start failed").getString("reason")).contains("native thread");
    outOfThreads.set(false);
    assertThat(task.await()).isOne();
    assertThat(pool.getTotalWorkers()).isOne();
  }
}
