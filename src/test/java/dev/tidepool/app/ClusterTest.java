package dev.tidepool.app;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tidepool.PoolFixture;
import dev.tidepool.Postgres;
import dev.tidepool.ThreadPoolManager;
import dev.tidepool.Tools;
import dev.tidepool.adopt.Adoption;
import dev.tidepool.api.PoolException;
import dev.tidepool.api.PoolStats;
import dev.tidepool.api.TaskFilter;
import dev.tidepool.api.TaskOptions;
import dev.tidepool.api.TaskStatus;
import dev.tidepool.bus.Commands;
import dev.tidepool.bus.Replies;
import dev.tidepool.pool.Pool;
import dev.tidepool.store.StoreOptions;
import dev.tidepool.store.TaskStore;
import dev.tidepool.web.Access;
import dev.tidepool.web.Browser;
import dev.tidepool.web.PoolRouter;
import io.vertx.core.Future;
import io.vertx.core.Vertx;
import io.vertx.core.VertxOptions;
import io.vertx.core.json.JsonObject;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** Two clustered Vert.x nodes on loopback, joined as {@code serve} joins them. */
@Timeout(120)
class ClusterTest extends PoolFixture {
  @Test
  void tasksSpreadAndCommandsReachTheRightNode() throws Exception {
    Tools.require(Postgres.binaries(), "postgresql");
    List<Integer> ports = List.of(Postgres.freePort(), Postgres.freePort());
    List<ThreadPoolManager> nodes = new ArrayList<>();
    try (Postgres postgres = new Postgres()) {
      for (int port : ports) {
        Vertx member =
            new Cluster(
                    "127.0.0.1", port, 0, ports.stream().map(each -> "127.0.0.1:" + each).toList())
                .join(Vertx.builder(), new VertxOptions())
                .await();
        nodes.add(
            ThreadPoolManager.create(member, options(1, 2).setStatsIntervalMs(100))
                .register("port", task -> port)
                .register("wait", task -> gate.await(1, TimeUnit.HOURS)));
        TaskStore.start(nodes.get(nodes.size() - 1), new StoreOptions(postgres.url("postgres")))
            .await();
      }
      use(Pool.of(nodes.get(0)).vertx);
      exercise(nodes.get(0), nodes.get(1), ports);
      operate(nodes.get(0), nodes.get(1));
    } finally {
      gate.countDown();
      nodes.forEach(node -> Pool.of(node).vertx.close().await());
    }
  }

  @Test
  void aClusteredVertxStartsUnderAdoption() throws Exception {
    int port = Postgres.freePort();
    System.setProperty("tidepool.adopt", "limit");
    try {
      use(
          new Cluster("127.0.0.1", port, 0, List.of("127.0.0.1:" + port))
              .join(Vertx.builder(), new VertxOptions())
              .await());
    } finally {
      System.clearProperty("tidepool.adopt");
    }
    assertThat(vertx.executeBlocking(() -> 1).await()).isOne();
    assertThat(Adoption.pool(vertx).orElseThrow().stats().accepted()).isPositive();
  }

  /** One node's page finds, shows and cancels a task in the other's memory. */
  private void operate(ThreadPoolManager here, ThreadPoolManager there) throws IOException {
    Future<?> remote =
        there.submit(
            "wait",
            JsonObject.of("order", 17),
            new TaskOptions().setId("far").setDelayMs(3_600_000));
    assertThat(
            here.tasks()
                .list(new TaskFilter().setState(TaskStatus.State.QUEUED), null)
                .await()
                .tasks())
        .singleElement()
        .matches(task -> there.stats().node().equals(task.node()));
    int port =
        vertx
            .createHttpServer()
            .requestHandler(new PoolRouter(Access.loopbackOnly(), here).build())
            .listen(0, "127.0.0.1")
            .await()
            .actualPort();
    try (Browser browser = new Browser()) {
      browser.open("http://127.0.0.1:" + port);
      browser.click("#nodes a");
      browser.awaitText("#bounds", "3 to 5");
      browser.click("#summary [name=pause]");
      browser.awaitText("#verdict", "is paused");
      browser.await(
          "[...document.querySelectorAll('#nodes .badge')].every(badge => badge.textContent === 'paused')");
      assertThat(List.of(here, there))
          .allMatch(node -> node.stats().state() == PoolStats.State.PAUSED);
      browser.click("#nodes [data-key='" + here.stats().node() + "'] button");
      browser.awaitText("#nodes", "running");
      assertThat(there.stats().state()).isEqualTo(PoolStats.State.PAUSED);
      browser.click("#types [data-key=port] button");
      browser.awaitText("#types [data-key=port]", "paused");
      browser.click("nav a[href*=tasks]");
      browser.click("#tasks [data-key=far] a");
      browser.awaitText("#payload", "17");
      browser.click("[name=cancel]");
      browser.click("dialog [name=confirm]");
      assertThat(reasonOf(remote)).isEqualTo(PoolException.Reason.CANCELLED);
      readTheVerdict(browser, "http://127.0.0.1:" + port, there);
    }
  }

  /** The sentence on this node's page covers the other, whether that waits, hangs or has left. */
  private void readTheVerdict(Browser browser, String page, ThreadPoolManager there) {
    String other = there.stats().node();
    browser.open(page);
    browser.awaitText("#verdict", "The pool is paused on node " + other);
    List<? extends Future<?>> held =
        Stream.generate(() -> there.submit("far", () -> 1)).limit(7).toList();
    browser.awaitText("#verdict", "7 of far on node " + other + ", which finds the pool paused");

    AtomicBoolean hangs = new AtomicBoolean(true);
    String address = Pool.of(there).runtime.peers.address(other);
    Pool.of(there)
        .vertx
        .eventBus()
        .addInboundInterceptor(
            delivery -> {
              if (!hangs.get() || !delivery.message().address().equals(address)) {
                delivery.next();
              }
            });
    browser.awaitText("#summary.trouble #verdict", "No answer comes from node " + other);
    browser.awaitText("#nodes [data-key='" + other + "']", "silent");
    hangs.set(false);
    there.close().await();
    Future.all(held).await();
    browser.await("verdict.textContent === 'No task is waiting.' && !window.nodes");
  }

  private void exercise(ThreadPoolManager here, ThreadPoolManager there, List<Integer> ports) {
    String other = there.stats().node();
    awaitStats(stats -> stats.getString("node").equals(other));
    JsonObject port = JsonObject.of("type", "port");
    assertThat(
            Stream.generate(() -> request("pool.submit", port).await().getInteger("result"))
                .limit(10)
                .toList())
        .containsAll(ports);

    Future<?> remote = there.submit("wait", new JsonObject(), new TaskOptions().setId("remote"));
    for (int i = 0; i < 4; i++) {
      assertThat(request("pool.status", JsonObject.of("id", "remote")).await().getString("id"))
          .isEqualTo("remote");
    }
    Commands commands = new Commands(Pool.of(here));
    assertThat(commands.cancel(JsonObject.of("id", "remote")).await().getBoolean("cancelled"))
        .isTrue();
    assertThat(reasonOf(remote)).isEqualTo(PoolException.Reason.CANCELLED);
    assertThat(Replies.code(failureOf(commands.status(JsonObject.of("id", "nobody")))))
        .isEqualTo(404);

    commands.control(JsonObject.of("action", "resize", "maxWorkers", 5)).await();
    commands.control(JsonObject.of("action", "resize", "minWorkers", 3, "node", other)).await();
    assertThat(
            List.of(
                here.getMinWorkers(),
                here.getMaxWorkers(),
                there.getMinWorkers(),
                there.getMaxWorkers()))
        .containsExactly(1, 5, 3, 5);
    assertThat(failureOf(commands.control(JsonObject.of("action", "pause", "node", "gone"))))
        .hasMessageContaining("no node");

    assertThat(failureOf(request("pool.submit", port.copy().put("key", "k").put("durable", false))))
        .hasMessageContaining("must be durable");
    assertThat(request("pool.submit", port.copy().put("key", "k")).await().getInteger("result"))
        .isIn(ports);
  }
}
