package dev.tidepool.app;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tidepool.PoolFixture;
import dev.tidepool.Postgres;
import dev.tidepool.ThreadPoolManager;
import dev.tidepool.api.PoolException;
import dev.tidepool.api.PoolStats;
import dev.tidepool.bus.Commands;
import dev.tidepool.bus.Replies;
import dev.tidepool.json.RecordJson;
import dev.tidepool.pool.Directives;
import dev.tidepool.pool.Pool;
import io.vertx.core.Future;
import io.vertx.core.Vertx;
import io.vertx.core.VertxOptions;
import io.vertx.core.json.JsonObject;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** An operator's commands in a cluster of two nodes that has no store. */
@Timeout(120)
class DirectivesTest extends PoolFixture {
  @Test
  void theyHoldOnANodeThatJoinsRestartsOrMeetsTheTypeLater() throws IOException {
    List<Integer> ports = List.of(Postgres.freePort(), Postgres.freePort());
    List<Vertx> members = new ArrayList<>();
    try {
      for (int port : ports) {
        List<String> all = ports.stream().map(each -> "127.0.0.1:" + each).toList();
        members.add(
            new Cluster("127.0.0.1", port, 0, all)
                .join(Vertx.builder(), new VertxOptions())
                .await());
      }
      use(members.get(0));
      operate(members.get(0), members.get(1));
    } finally {
      members.forEach(member -> member.close().await());
    }
  }

  @Test
  void resizesThatCrossLeaveTheSameBoundsInEitherOrder() {
    JsonObject older = resizeAt(1, new Directives.Setting(null, 7, null, null));
    JsonObject newer = resizeAt(2, new Directives.Setting(null, null, 4, null));
    for (List<JsonObject> order : List.of(List.of(older, newer), List.of(newer, older))) {
      ThreadPoolManager node = start(vertx, 1);
      order.forEach(Pool.of(node).directives::exchange);
      assertThat(List.of(node.getMinWorkers(), node.getMaxWorkers())).containsExactly(4, 4);
      node.close().await();
    }
  }

  private static JsonObject resizeAt(long version, Directives.Setting bound) {
    return RecordJson.write(
        new Directives.Batch(List.of(new Directives.Directive(version, "other", bound))));
  }

  private void operate(Vertx one, Vertx other) {
    ThreadPoolManager first = start(one, 1).register("mail", task -> 1).register("db", task -> 1);
    first.pause("mail").await();
    first.limit("db", 2, 9).await();
    first.limit("db", null, 3).await();
    control(first, JsonObject.of("action", "resize", "maxWorkers", 4)).await();
    control(first, JsonObject.of("action", "pause")).await();

    ThreadPoolManager joined = start(other, 6);
    assertThat(joined.stats().state()).isEqualTo(PoolStats.State.PAUSED);
    assertThat(List.of(joined.getMinWorkers(), joined.getMaxWorkers())).containsExactly(4, 4);
    control(joined, JsonObject.of("action", "resume")).await();
    joined.limit("mail", null, 2).await();
    assertThat(first.stats().state()).isEqualTo(PoolStats.State.RUNNING);
    assertThat(reasonOf(joined.pause("mial"))).isEqualTo(PoolException.Reason.UNKNOWN_TYPE);
    assertObeys(joined);

    first.close().await();
    ThreadPoolManager restarted = start(one, 1);
    assertThat(restarted.stats().state()).isEqualTo(PoolStats.State.RUNNING);
    assertObeys(restarted);
    restarted.resume("mail").await();
    assertThat(joined.submit("mail", () -> 7).await()).isEqualTo(7);

    AtomicBoolean hears = new AtomicBoolean();
    String silent = joined.stats().node();
    String address = Pool.of(joined).runtime.peers.address(silent);
    other
        .eventBus()
        .addInboundInterceptor(
            delivery -> {
              if (hears.get() || !delivery.message().address().equals(address)) {
                delivery.next();
              }
            });
    Throwable unheard = failureOf(restarted.pause("db"));
    assertThat(unheard).hasMessageContainingAll(silent + " does not answer", "may still reach");
    assertThat(Replies.code(unheard)).isEqualTo(503);
    assertThat(restarted.stats().types().get("db").paused()).isTrue();

    restarted.close().await();
    ThreadPoolManager uninformed = start(one, 1);
    assertThat(uninformed.getMaxWorkers()).as("a silent node holds up no start").isEqualTo(8);
    hears.set(true);
    awaitStats(stats -> uninformed.getMaxWorkers() == 4);
  }

  private static void assertObeys(ThreadPoolManager node) {
    PoolStats stats = node.register("mail", task -> 1).register("db", task -> 1).stats();
    assertThat(stats.types().get("mail")).matches(mail -> mail.paused() && mail.max() == 2);
    assertThat(stats.types().get("db")).matches(db -> db.min() == null && db.limit() == 3);
    assertThat(stats.maxWorkers()).isEqualTo(4);
  }

  private ThreadPoolManager start(Vertx member, int minWorkers) {
    return ThreadPoolManager.deploy(member, options(minWorkers, 8).setStatsIntervalMs(100)).await();
  }

  private static Future<JsonObject> control(ThreadPoolManager node, JsonObject command) {
    return new Commands(Pool.of(node)).control(command);
  }
}
