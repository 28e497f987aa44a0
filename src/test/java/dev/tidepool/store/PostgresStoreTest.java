package dev.tidepool.store;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tidepool.Postgres;
import dev.tidepool.Tools;
import dev.tidepool.api.TaskStatus.State;
import dev.tidepool.examples.Webhooks;
import io.vertx.core.eventbus.ReplyException;
import io.vertx.core.json.JsonObject;
import io.vertx.pgclient.PgBuilder;
import io.vertx.sqlclient.Pool;
import io.vertx.sqlclient.SqlConnection;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.List;
import java.util.Queue;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class PostgresStoreTest extends StoreContract {
  private static Postgres postgres;
  private static int databases;

  private String database;

  @BeforeAll
  static void startServer() throws IOException {
    Tools.require(Postgres.binaries(), "postgresql");
    postgres = new Postgres();
  }

  @AfterAll
  static void stopServer() throws IOException {
    if (postgres != null) {
      postgres.close();
    }
  }

  @BeforeEach
  void createDatabase() throws IOException {
    database = "test" + databases++;
    // Far from the JVM's zone, whichever that is, so that only instants can agree.
    postgres.psql(
        "postgres",
        "CREATE DATABASE "
            + database
            + "; ALTER DATABASE "
            + database
            + " SET timezone = 'Pacific/Kiritimati';");
  }

  @Override
  String url() {
    return postgres.url(database);
  }

  @Override
  Pool connect() {
    return PgBuilder.pool().using(vertx).connectingTo(url()).build();
  }

  @Override
  void restore(int version) throws IOException {
    postgres.psql(
        database,
        Files.readString(Path.of("src/test/resources/formats/postgresql-" + version + ".sql")));
  }

  @Test
  void aCommitWakesAnIdleNodeWithoutItsTimer() throws Exception {
    start(poolOptions().setPollIntervalMs(3_600_000));
    for (String key : List.of("NULL", "'k'", "'k'")) {
      query("INSERT INTO tidepool_task (type, key) VALUES ('note', " + key + ")");
      assertThat(ran.take()).startsWith("stored-");
    }
  }

  @Test
  void transactionsThatCommitInTheOtherOrderNeverRunOneKeyTwice() throws Exception {
    start();
    SqlConnection slow = sql.getConnection().await();
    var transaction = slow.begin().await();
    store.enqueue(slow, List.of(task("note", "first enqueued", "key", "k"))).await();
    store.enqueue(task("wait", "first committed", "key", "k")).await();
    assertThat(ran.take()).isEqualTo("first committed");
    transaction.commit().await();
    store.enqueue(task("note", "witness", "key", "other")).await();
    assertThat(ran.take()).isEqualTo("witness");
    assertThat(await("first enqueued", State.QUEUED).attempts()).isZero();
    gate.countDown();
    assertThat(ran.take()).isEqualTo("first enqueued");
  }

  @Test
  void anOutageIsReportedAcceptsNothingAndLosesNothing() throws Exception {
    start();
    store.enqueue(List.of(task("wait", "a", "key", "k"), task("note", "b", "key", "k"))).await();
    ran.take();
    postgres.crash();
    assertThat(awaitEvent("load failed").getString("reason")).contains("the store failed");
    assertThat(
            ((ReplyException)
                    failureOf(
                        request("pool.submit", JsonObject.of("type", "note", "reply", "accepted"))))
                .failureCode())
        .isEqualTo(503);
    assertThat(ran.take()).as("a lease that cannot be renewed").isEqualTo("interrupted");
    gate.countDown();
    postgres.start();
    assertThat(take(2)).containsExactly("a", "b");
  }

  @Test
  void aCloseDuringAnOutageEndsByItsDeadline() throws Exception {
    start(poolOptions().setDrainTimeoutMs(50));
    store.enqueue(task("wait", "a")).await();
    ran.take();
    postgres.crash();
    try {
      pool.close().await();
      assertThat(pool.stats().released()).isOne();
    } finally {
      postgres.start();
    }
  }

  @Test
  void theWebhookExampleRetriesThenDiesAndIsRevived() {
    Queue<Integer> answers = new ArrayDeque<>(List.of(503, 410, 200));
    int port =
        vertx
            .createHttpServer()
            .requestHandler(request -> request.response().setStatusCode(answers.remove()).end())
            .listen(0, "127.0.0.1")
            .await()
            .actualPort();
    pool = node(vertx, poolOptions());
    Webhooks webhooks = new Webhooks(pool, URI.create("http://127.0.0.1:" + port));
    store = TaskStore.start(pool, storeOptions()).await();
    sql = connect();
    query("CREATE TABLE orders (customer text, item text)");
    String id = webhooks.placeOrder(sql, store, "ada", "tea").await();
    assertThat(await(id, State.FAILED))
        .matches(dead -> dead.attempts() == 2 && dead.failure().toString().contains("410"));
    store.retry(id).await();
    assertThat(await(id, State.SUCCEEDED).result()).isEqualTo(200);
  }
}
