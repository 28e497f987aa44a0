package dev.tidepool.store;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tidepool.Postgres;
import dev.tidepool.Relay;
import dev.tidepool.api.PoolException;
import dev.tidepool.api.PoolOptions;
import dev.tidepool.api.TaskStatus.State;
import dev.tidepool.bus.Replies;
import io.vertx.core.Future;
import io.vertx.core.json.JsonObject;
import java.io.IOException;
import java.nio.file.Files;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Connections to PostgreSQL that break, go silent or lead to a server that cannot be written. */
@Tag("proof")
class ConnectionsTest extends StoreFixture {
  @RegisterExtension final TestDatabase.OnPostgres postgres = new TestDatabase.OnPostgres();

  @Override
  TestDatabase database() {
    return postgres;
  }

  private Relay relay;

  @BeforeEach
  void openRelay() throws IOException {
    relay = new Relay(postgres.server.port());
  }

  @AfterEach
  void closeRelay() throws IOException {
    relay.close();
  }

  @Override
  String url() {
    return "postgresql://postgres@127.0.0.1:" + relay.port() + "/" + postgres.name;
  }

  @Override
  PoolOptions poolOptions() {
    return super.poolOptions().setPollIntervalMs(3_600_000);
  }

  @Test
  void silentConnectionsAreClosedAndReplacedWithinTheLease() throws Exception {
    pool = node(vertx, poolOptions());
    store = TaskStore.start(pool, storeOptions().setLeaseMs(10_000)).await();
    await(store.enqueue(task("note", "before")).await(), State.SUCCEEDED);
    store.enqueue(task("wait", "running")).await();
    take(2);
    relay.silence();
    relay.awaitAbandoned();
    postgres.psql("INSERT INTO tidepool_task (type, id) VALUES ('note', 'after')");
    assertThat(ran.take()).isEqualTo("after");
    gate.countDown();
    await("running", State.SUCCEEDED);
    assertThat(ran).isEmpty();
    assertThat(
            postgres.psql(
                "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND application_name = 'tidepool'"))
        .matches("[1-7]");
  }

  @Test
  void callsAreAnsweredAndClosingKeepsItsDeadlineWhileNothingAnswers() throws Exception {
    start(poolOptions().setDrainTimeoutMs(50));
    store.enqueue(task("wait", "a")).await();
    ran.take();
    relay.goDeaf();
    for (Future<?> call :
        List.of(store.enqueue(task("note", "b")), store.status("a"), store.cancel("a"))) {
      assertThat(reasonOf(call)).isEqualTo(PoolException.Reason.STORE_UNAVAILABLE);
    }
    pool.close().await();
    assertThat(pool.stats().released()).isOne();
    relay.awaitAbandoned();
  }

  @Test
  void aServerThatWasReadOnlyForAWhileIsUsedAgain() throws Exception {
    start();
    await(store.enqueue(task("note", "before")).await(), State.SUCCEEDED);
    postgres.server.psql(
        "postgres",
        "ALTER SYSTEM SET default_transaction_read_only = on; SELECT pg_reload_conf();");
    try {
      while (!awaitEvent("load failed").getString("reason").contains("it is read-only")) {
        assertThat(ran).hasSize(1);
      }
      assertThat(failureOf(store.enqueue(task("note", "refused"))))
          .hasMessageContaining("read-only");
    } finally {
      postgres.server.psql(
          "postgres", "ALTER SYSTEM RESET default_transaction_read_only; SELECT pg_reload_conf();");
    }
    while (failureOf(store.enqueue(task("note", "after"))) != null) {
      awaitStats(stats -> true);
    }
    assertThat(take(2)).containsExactly("before", "after");
    await("after", State.SUCCEEDED);
  }

  @Test
  void anOutageIsReportedAcceptsNothingAndLosesNothing() throws Exception {
    start();
    store.enqueue(List.of(task("wait", "a", "key", "k"), task("note", "b", "key", "k"))).await();
    ran.take();
    postgres.server.crash();
    try {
      assertThat(awaitEvent("load failed").getString("reason")).contains("the store failed");
      assertThat(
              Replies.code(
                  failureOf(
                      request("pool.submit", JsonObject.of("type", "note", "reply", "accepted")))))
          .isEqualTo(503);
      assertThat(ran.take()).as("a lease that cannot be renewed").isEqualTo("interrupted");
      gate.countDown();
    } finally {
      postgres.server.start();
    }
    assertThat(take(2)).containsExactly("a", "b");
    await("b", State.SUCCEEDED);
  }

  @Test
  void ofSeveralHostsItTakesOneThatIsUpAndWritable() throws Exception {
    try (Postgres standby = new Postgres()) {
      standby.psql("postgres", "CREATE DATABASE " + postgres.name);
      Files.createFile(standby.file("data/standby.signal"));
      standby.crash();
      standby.start();
      String hosts =
          Stream.of(Postgres.freePort(), standby.port(), relay.port())
              .map(port -> "127.0.0.1:" + port)
              .collect(Collectors.joining(","));
      pool = node(vertx, poolOptions());
      store =
          TaskStore.start(
                  pool,
                  new StoreOptions(
                      "postgres://postgres@"
                          + hosts
                          + "/"
                          + postgres.name
                          + "?target_session_attrs=read-write&connect_timeout=5"))
              .await();
      assertThat(await(store.enqueue(task("note", "a")).await(), State.SUCCEEDED).attempts())
          .isOne();
    }
  }
}
