package dev.tidepool;

import static java.util.concurrent.TimeUnit.MINUTES;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tidepool.api.ITask;
import dev.tidepool.api.LoadSummary;
import dev.tidepool.api.PoolException.Reason;
import dev.tidepool.api.TaskContext;
import io.vertx.core.Deployable;
import io.vertx.core.DeploymentOptions;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import io.vertx.core.VerticleBase;
import io.vertx.core.eventbus.MessageConsumer;
import io.vertx.core.json.JsonObject;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Supplier;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** An application goes down in the middle of a request of three steps. */
class ApplicationStopTest extends PoolFixture {
  enum Made {
    OUTSIDE,
    INSIDE,
    INSIDE_FROM_CONFIG,
    IN_THE_PARENT
  }

  private final List<String> steps = new CopyOnWriteArrayList<>();
  private final CountDownLatch charging = new CountDownLatch(1);
  private final CountDownLatch askedToFinish = new CountDownLatch(1);

  private class Shop extends VerticleBase {
    private final Made made;
    private Future<?> request;
    private volatile TaskContext running;

    Shop(Made made) {
      this.made = made;
    }

    @Override
    public Future<?> start() {
      Future<?> ready =
          switch (made) {
            case OUTSIDE, IN_THE_PARENT -> Future.succeededFuture();
            case INSIDE -> ThreadPoolManager.deploy(vertx, options(1, 2));
            case INSIDE_FROM_CONFIG ->
                vertx.deployVerticle(
                    new SupervisorVerticle(),
                    new DeploymentOptions().setConfig(options(1, 2).toJson()));
          };
      return ready.onSuccess(
          started -> {
            pool = ThreadPoolManager.find(vertx, "pool").orElseThrow();
            pool.register("flush", task -> steps.add("flush over the bus"));
            pool.around(this::watchForTheStop);
            request =
                pool.submit(() -> steps.add("order"))
                    .compose(ordered -> pool.submit(this::charge))
                    .compose(charged -> pool.submit(() -> steps.add("paid")));
          });
    }

    private void watchForTheStop(TaskContext task, ITask body) throws Throwable {
      running = task;
      body.executeTask();
    }

    private boolean charge() throws InterruptedException {
      charging.countDown();
      while (!running.isDraining()) {
        awaitStatsOffVertx();
      }
      askedToFinish.countDown();
      gate.await();
      return steps.add("charge");
    }

    @Override
    public Future<?> stop() {
      steps.add("stop");
      return request
          .compose(done -> pool.submit(() -> steps.add("flush")))
          .compose(
              flushed -> vertx.eventBus().request("pool.submit", JsonObject.of("type", "flush")));
    }
  }

  private void awaitStatsOffVertx() throws InterruptedException {
    CountDownLatch published = new CountDownLatch(1);
    MessageConsumer<?> consumer =
        vertx.eventBus().consumer("pool.stats", stats -> published.countDown());
    published.await();
    consumer.unregister();
  }

  @ParameterizedTest
  @CsvSource({
    "OUTSIDE, true", "OUTSIDE, false", "INSIDE, true", "INSIDE, false",
    "INSIDE_FROM_CONFIG, true", "INSIDE_FROM_CONFIG, false", "IN_THE_PARENT, true",
        "IN_THE_PARENT, false"
  })
  void theRunningStepEndsBeforeStopWhichCanStillUseThePool(Made made, boolean closesVertx)
      throws Exception {
    if (made == Made.OUTSIDE) {
      deploy(options(1, 2));
    }
    Deployable application =
        made == Made.IN_THE_PARENT
            ? context ->
                ThreadPoolManager.deploy(vertx, options(1, 2))
                    .compose(started -> vertx.deployVerticle(new Shop(made)))
            : new Shop(made);
    String id = vertx.deployVerticle(application).await();
    charging.await();
    Future<Void> stopped = closesVertx ? vertx.close() : vertx.undeploy(id);
    askedToFinish.await();
    boolean poolGoesToo = closesVertx || made != Made.OUTSIDE;
    assertThat(steps).containsExactly("order");
    gate.countDown();
    stopped.await();
    assertThat(steps)
        .hasSize(6)
        .containsSubsequence("charge", "stop", "flush", "flush over the bus")
        .containsSubsequence("charge", "paid", "flush");
    assertThat(pool.isDraining()).isEqualTo(poolGoesToo);
    assertThat(pool.executor().isTerminated()).isEqualTo(poolGoesToo);
  }

  @Test
  void aPoolOutlivesItsOwnerWhileOtherVerticlesOfAClosingVertxStop() {
    Promise<Void> ownerStopped = Promise.promise();
    vertx
        .deployVerticle(
            verticle(
                () -> ThreadPoolManager.deploy(vertx, options(0, 1)).onSuccess(made -> pool = made),
                () -> Future.succeededFuture(ownerStopped.tryComplete())))
        .await();
    vertx
        .deployVerticle(
            verticle(
                Future::succeededFuture,
                () ->
                    ownerStopped
                        .future()
                        .compose(gone -> vertx.timer(1))
                        .compose(later -> pool.submit(() -> steps.add("late")))))
        .await();
    vertx.close().await();
    assertThat(steps).containsExactly("late");
  }

  @Test
  void aTaskThatOutlastsTheDeadlineIsEndedAndStopStillGetsItsTurn() throws Exception {
    deploy(options(1, 2).setDrainTimeoutMs(1_000));
    vertx
        .deployVerticle(
            verticle(Future::succeededFuture, () -> pool.submit(() -> steps.add("flush"))))
        .await();
    Future<Void> endless = block(1).get(0);
    vertx.close().await();
    assertThat(reasonOf(endless)).isEqualTo(Reason.CLOSED);
    assertThat(steps).containsExactly("flush");
  }

  @Test
  void aStopThatNeverEndsDoesNotKeepThePoolPastItsDeadline() throws Exception {
    deploy(options(1, 1).setDrainTimeoutMs(20));
    Promise<Void> mayStop = Promise.promise();
    vertx.deployVerticle(verticle(Future::succeededFuture, mayStop::future)).await();
    Future<Void> closed = vertx.close();
    assertThat(pool.executor().awaitTermination(1, MINUTES)).isTrue();
    assertThat(closed.isComplete()).isFalse();
    mayStop.complete();
    closed.await();
  }

  @Test
  void sourcesAreNotAskedAgainOnceTheApplicationStops() throws Exception {
    deploy(options(1, 1).setLoadSize(4));
    AtomicInteger loads = new AtomicInteger();
    CountDownLatch running = new CountDownLatch(1);
    ITask task =
        () -> {
          running.countDown();
          gate.await();
        };
    Future<LoadSummary> loading =
        pool.load(max -> loads.incrementAndGet() == 1 ? Collections.nCopies(max, task) : List.of());
    running.await();
    awaitStats(stats -> stats.getInteger("accepted") == 4);
    Future<Void> closed = vertx.close();
    gate.countDown();
    closed.await();
    assertThat(loads).hasValue(1);
    assertThat(pool.stats().succeeded()).isEqualTo(4);
    assertThat(reasonOf(loading)).isEqualTo(Reason.CLOSED);
  }

  @Test
  void aVerticleThatFailsToStartTakesItsPoolAlong() {
    Future<String> deployed =
        vertx.deployVerticle(
            context ->
                ThreadPoolManager.deploy(vertx, options(1, 1))
                    .compose(made -> Future.failedFuture("no port")));
    assertThat(failureOf(deployed)).hasMessage("no port");
    assertThat(ThreadPoolManager.find(vertx, "pool")).isEmpty();
  }

  private static Deployable verticle(Supplier<Future<?>> onStart, Supplier<Future<?>> onStop) {
    return new VerticleBase() {
      @Override
      public Future<?> start() {
        return onStart.get();
      }

      @Override
      public Future<?> stop() {
        return onStop.get();
      }
    };
  }
}
