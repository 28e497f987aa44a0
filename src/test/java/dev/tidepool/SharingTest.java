package dev.tidepool;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tidepool.api.ITask;
import dev.tidepool.api.PoolObserver;
import dev.tidepool.api.PoolOptions;
import dev.tidepool.api.TaskContext;
import dev.tidepool.api.TaskHook;
import io.vertx.core.Deployable;
import io.vertx.core.DeploymentOptions;
import io.vertx.core.Future;
import io.vertx.core.VerticleBase;
import io.vertx.core.json.JsonObject;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Verticles that each ask for the same pool. */
class SharingTest extends PoolFixture {
  private final AtomicInteger hooked = new AtomicInteger();
  private final List<Object> flushed = new CopyOnWriteArrayList<>();

  private final class Service extends VerticleBase {
    private final String name;
    private final boolean closes;
    private ThreadPoolManager own;

    Service(String name, boolean closes) {
      this.name = name;
      this.closes = closes;
    }

    @Override
    public Future<?> start() {
      own =
          ThreadPoolManager.create(vertx, options(1, 4))
              .register("who", task -> name)
              .around(this::count);
      return own.start().compose(started -> own.submit("who", new JsonObject()));
    }

    private void count(TaskContext task, ITask body) throws Throwable {
      hooked.incrementAndGet();
      body.executeTask();
    }

    @Override
    public Future<?> stop() {
      return own.submit("who", new JsonObject())
          .map(flushed::add)
          .compose(done -> closes ? own.close() : Future.succeededFuture());
    }
  }

  private Object who() {
    return request("pool.submit", JsonObject.of("type", "who")).await().getValue("result");
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void instancesShareOnePoolWithOneHookUntilTheLastHasStopped(boolean eachClosesIt) {
    String id =
        vertx
            .deployVerticle(
                () -> new Service("same", eachClosesIt), new DeploymentOptions().setInstances(4))
            .await();
    assertThat(hooked).hasValue(4);
    assertThat(ThreadPoolManager.find(vertx, "pool").orElseThrow().stats().succeeded())
        .isEqualTo(4);
    vertx.undeploy(id).await();
    assertThat(flushed).hasSize(4);
    assertThat(ThreadPoolManager.find(vertx, "pool")).isEmpty();
    vertx.deployVerticle(new Service("again", false)).await();
    assertThat(who()).isEqualTo("again");
  }

  @Test
  void whenOneDeploymentLeavesTheOthersHandlerTakesOver() {
    String old = vertx.deployVerticle(new Service("old", true)).await();
    String young = vertx.deployVerticle(new Service("young", false)).await();
    assertThat(who()).isEqualTo("old");
    vertx.undeploy(old).await();
    hooked.set(0);
    assertThat(who()).isEqualTo("young");
    assertThat(hooked).hasValue(1);
    vertx.undeploy(young).await();
    assertThat(ThreadPoolManager.find(vertx, "pool")).isEmpty();
  }

  @Test
  void aRedeployedVerticleReplacesItsHandlerEvenForTasksThatWait() {
    vertx.deployVerticle(context -> ThreadPoolManager.deploy(vertx, options(1, 4))).await();
    vertx.undeploy(vertx.deployVerticle(new Service("old", false)).await()).await();
    ThreadPoolManager found = ThreadPoolManager.find(vertx, "pool").orElseThrow();
    found.pause();
    Future<Object> waiting = found.submit("who", new JsonObject());
    vertx
        .deployVerticle(
            context ->
                ThreadPoolManager.create(vertx, options(1, 4))
                    .register("who", task -> "new")
                    .start())
        .await();
    found.resume();
    assertThat(waiting.await()).isEqualTo("new");
    assertThat(who()).isEqualTo("new");
  }

  @Test
  void aVerticleThatHasClosedItsShareNeitherServesNorKeepsThePool() {
    Service closing = new Service("closed", false);
    vertx.deployVerticle(closing).await();
    String other = vertx.deployVerticle(new Service("other", false)).await();
    closing.own.close().await();
    assertThat(who()).isEqualTo("other");
    vertx.undeploy(other).await();
    assertThat(ThreadPoolManager.find(vertx, "pool")).isEmpty();
  }

  @Test
  void whatFindReturnsOutlivesTheVerticleThatStartedThePool() {
    String first = vertx.deployVerticle(new Service("first", false)).await();
    vertx.deployVerticle(new Service("second", false)).await();
    vertx.undeploy(first).await();
    ThreadPoolManager found = ThreadPoolManager.find(vertx, "pool").orElseThrow();
    found.around(
        (task, body) -> {
          flushed.add("hook");
          body.executeTask();
        });
    found.submit(() -> 1).await();
    assertThat(flushed).contains("hook");
    found.close().await();
    assertThat(ThreadPoolManager.find(vertx, "pool")).isEmpty();
  }

  @Test
  void verticlesThatCarryDifferentValuesEachGetTheirs() {
    ThreadLocal<String> tenant = ThreadLocal.withInitial(() -> "none");
    ThreadLocal<String> user = ThreadLocal.withInitial(() -> "none");
    for (TaskHook hook :
        List.of(
            TaskHook.carrying(tenant::get, tenant::set), TaskHook.carrying(user::get, user::set))) {
      vertx
          .deployVerticle(
              context -> ThreadPoolManager.create(vertx, options(1, 4)).around(hook).start())
          .await();
    }
    tenant.set("acme");
    user.set("ada");
    ThreadPoolManager found = ThreadPoolManager.find(vertx, "pool").orElseThrow();
    assertThat(found.submit(() -> tenant.get() + " " + user.get()).await()).isEqualTo("acme ada");
  }

  @Test
  void otherOptionsOrAnotherHandlerAreAMistakeThatHarmsNoOtherVerticle() {
    vertx.deployVerticle(new Service("first", false)).await();
    assertThat(
            failureOf(
                vertx.deployVerticle(context -> ThreadPoolManager.deploy(vertx, options(1, 5)))))
        .hasMessageContaining("the same options");
    assertThat(
            failureOf(
                vertx.deployVerticle(
                    context ->
                        ThreadPoolManager.create(vertx, options(1, 4))
                            .register("who", task -> "other")
                            .start())))
        .hasMessageContaining("another handler");
    assertThat(who()).isEqualTo("first");
  }

  @Test
  void aDeploymentThatFailsLeavesNothingForTheNext() {
    failureOf(
        vertx.deployVerticle(
            context -> {
              ThreadPoolManager.create(vertx, options(1, 4)).register("who", task -> "broken");
              return Future.failedFuture("no");
            }));
    vertx.deployVerticle(new Service("mended", false)).await();
    assertThat(who()).isEqualTo("mended");
  }

  private static Deployable carrying(ThreadLocal<String> local, PoolOptions options) {
    return context ->
        ThreadPoolManager.create(context.owner(), options)
            .around(TaskHook.carrying(local::get, local::set))
            .start();
  }

  @Test
  void hooksThatOneMethodMadeForTwoVerticlesBothRun() {
    ThreadLocal<String> tenant = ThreadLocal.withInitial(() -> "none");
    ThreadLocal<String> user = ThreadLocal.withInitial(() -> "none");
    String first = vertx.deployVerticle(carrying(tenant, options(1, 4))).await();
    vertx.deployVerticle(carrying(user, options(1, 4))).await();
    tenant.set("acme");
    user.set("ada");
    ThreadPoolManager found = ThreadPoolManager.find(vertx, "pool").orElseThrow();
    assertThat(found.submit(() -> tenant.get() + " " + user.get()).await()).isEqualTo("acme ada");
    vertx.undeploy(first).await();
    assertThat(found.submit(() -> tenant.get() + " " + user.get()).await()).isEqualTo("none ada");
  }

  @Test
  void allThatAVerticleAddsToAnothersPoolLeavesWithIt() {
    deploy(options(1, 1));
    AtomicInteger observed = new AtomicInteger();
    Deployable guest =
        context -> {
          pool.register("who", task -> "guest")
              .around(
                  (task, body) -> {
                    hooked.incrementAndGet();
                    body.executeTask();
                  })
              .observe(
                  new PoolObserver() {
                    @Override
                    public void attempted(String type, long waitNanos, long runNanos) {
                      observed.addAndGet(type.equals("after") ? 1 : 0);
                    }
                  });
          return pool.submit("who", new JsonObject());
        };
    for (int round = 0; round < 3; round++) {
      vertx.deployVerticle(guest).compose(vertx::undeploy).await();
    }
    pool.submit("after", () -> 1).await();
    assertThat(failureOf(pool.submit("who", new JsonObject()))).hasMessageContaining("undeployed");
    assertThat(hooked).hasValue(3);
    assertThat(observed).hasValue(0);
  }

  @Test
  void aVerticleThatStartsWhileTheLastOwnerLeavesGetsANewPool() throws InterruptedException {
    Service old = new Service("old", false);
    String id = vertx.deployVerticle(old).await();
    pool = old.own;
    block(1);
    Future<Void> gone = vertx.undeploy(id);
    awaitStats(stats -> stats.getString("state").equals("draining"));
    Future<String> successor = vertx.deployVerticle(new Service("new", false));
    awaitStats(stats -> true);
    gate.countDown();
    Future.all(gone, successor).await();
    assertThat(who()).isEqualTo("new");
  }

  @ParameterizedTest
  @ValueSource(longs = {1, 2, 3})
  void anyOrderOfDeploysAndUndeploysWorks(long seed) {
    Random random = new Random(seed);
    List<Future<?>> all = new ArrayList<>();
    Future<String> last = vertx.deployVerticle(new Service("first", false));
    for (int round = 0; round < 30; round++) {
      all.add(vertx.undeploy(last.await()));
      if (random.nextInt(4) == 0) {
        all.get(round).await();
      }
      last = vertx.deployVerticle(new Service("round " + round, random.nextBoolean()));
    }
    last.await();
    Future.all(all).await();
    assertThat(who()).isEqualTo("round 29");
  }

  @Test
  void whatAChildAddsThroughItsParentsPoolLeavesWithTheChildEvenForQueuedTasks() {
    Service parent = new Service("parent", false);
    vertx.deployVerticle(parent).await();
    Deployable child =
        context ->
            Future.succeededFuture(
                parent
                    .own
                    .register("child", task -> 1)
                    .around((task, body) -> flushed.add("hook")));
    String id = vertx.deployVerticle(child).await();
    parent.own.pause();
    Future<Integer> queued = parent.own.submit(() -> 1);
    vertx.undeploy(id).await();
    parent.own.resume();
    assertThat(queued.await()).isOne();
    vertx.deployVerticle(child).compose(vertx::undeploy).await();
    assertThat(flushed).isEmpty();
  }
}
