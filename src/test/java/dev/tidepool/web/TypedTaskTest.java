package dev.tidepool.web;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tidepool.ThreadPoolManager;
import dev.tidepool.api.PoolException;
import dev.tidepool.api.TaskOptions;
import dev.tidepool.api.TypedTask;
import dev.tidepool.bus.Replies;
import dev.tidepool.store.NewTask;
import dev.tidepool.store.StoreOptions;
import dev.tidepool.store.TaskStore;
import dev.tidepool.store.TestDatabase;
import io.vertx.core.Future;
import io.vertx.core.json.JsonObject;
import java.io.IOException;
import java.math.BigDecimal;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** One typed type, from Java, the bus, HTTP and the store. */
class TypedTaskTest extends WebFixture {
  record Line(String item, int count) {
    Line {
      if (count < 0) {
        throw new IllegalArgumentException("count is negative");
      }
    }
  }

  record Order(String customer, List<Line> lines, @Nullable String note) {}

  record Sum(BigDecimal exact, double near) {}

  record Receipt(String customer, int items) {}

  private static final TypedTask<Order, Receipt> ORDER =
      new TypedTask<>("order", Order.class, Receipt.class);
  private static final Order TEA = new Order("ada", List.of(new Line("tea", 2)), null);

  @RegisterExtension final TestDatabase.OnSqlite sqlite = new TestDatabase.OnSqlite();
  private TaskStore store;

  @BeforeEach
  void start() {
    pool =
        ThreadPoolManager.create(vertx, options(1, 2).setPollIntervalMs(20))
            .register(
                ORDER,
                (order, task) ->
                    new Receipt(order.customer, order.lines.stream().mapToInt(Line::count).sum()));
    store = TaskStore.start(pool, new StoreOptions(sqlite.url()).setUnfitMs(1)).await();
    serve(Access.loopbackOnly());
  }

  @Test
  void everyWayInGivesTheSameResult() throws IOException {
    JsonObject message = JsonObject.of("type", "order", "payload", ORDER.toJson(TEA));
    store.enqueue(NewTask.of(ORDER, TEA, new TaskOptions().setId("a"))).await();
    assertThat(
            Stream.of(
                    pool.submit(ORDER, TEA).await(),
                    request("pool.submit", message).await().getValue("result"),
                    send("POST /api/pools/pool/tasks", message.encode(), JSON)
                        .json()
                        .getValue("result"),
                    request("pool.submit", message.copy().put("durable", true))
                        .await()
                        .getValue("result"),
                    request("pool.submit", message.copy().put("id", "a"))
                        .await()
                        .getValue("result"),
                    store.status("a").await().orElseThrow().result())
                .map(ORDER::result))
        .containsOnly(new Receipt("ada", 2));
  }

  @Test
  void aLongDecimalKeepsItsDigitsByEveryWayInAndOut() throws IOException {
    TypedTask<Sum, Sum> pay = new TypedTask<>("pay", Sum.class, Sum.class);
    pool.register(pay, (sum, task) -> sum);
    Sum sum = new Sum(new BigDecimal("12345678901234567.891"), 0.1 + 0.2);
    String json = "{\"exact\":12345678901234567.891,\"near\":0.30000000000000004}";
    assertThat(pay.toJson(sum).getValue("near")).isEqualTo(sum.near);
    assertThat(pool.submit(pay, sum).await()).isEqualTo(sum);
    for (boolean durable : List.of(false, true)) {
      String task = "{\"type\":\"pay\",\"id\":\"%s\",\"durable\":%1$s,\"payload\":%s}";
      assertThat(send("POST /api/pools/pool/tasks", task.formatted(durable, json), JSON).body())
          .contains("\"result\":" + json);
      assertThat(pay.result(pool.tasks().find("" + durable).await().orElseThrow().result()))
          .isEqualTo(sum);
    }
    assertThat(pool.tasks().find("true").await().orElseThrow().payload()).hasToString(json);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
          {'lines':[]}                                            | payload.customer is missing
          {'customer':'a','lines':[],'tip':'s3cret'}              | payload.tip is unknown
          {'customer':'a','lines':'s3cret'}                       | payload.lines must be
          {'customer':'a','lines':[{'item':'b','count':'s3cret'}]} | payload.lines[0].count must be given as int
          {'customer':'a','lines':[{'item':'b','count':1.5}]}     | payload.lines[0].count must be
          {'customer':'a','lines':[{'item':'b'}]}                 | payload.lines[0].count must be
          {'customer':'a','lines':[{'count':1}]}                  | payload.lines[0].item is missing
          {'customer':'a','lines':[{'item':'b','count':-1}]}      | payload.lines[0] is refused: count is negative
          """)
  void aPayloadThatDoesNotFitIsRefusedEverywhereWithItsField(String text, String error)
      throws IOException {
    JsonObject payload = new JsonObject(text.replace('\'', '"'));
    JsonObject message = JsonObject.of("type", "order", "payload", payload);
    for (Future<?> refused :
        List.of(
            pool.submit("order", payload),
            request("pool.submit", message),
            request("pool.submit", message.copy().put("durable", true)),
            store.enqueue(new NewTask("order", payload)))) {
      assertThat(failureOf(refused))
          .hasMessageStartingWith(error)
          .hasMessageNotContaining("s3cret")
          .matches(failure -> Replies.code(failure) == 400);
    }
    assertThat(send("POST /api/pools/pool/tasks", message.encode(), JSON).code()).isEqualTo(400);
    assertThat(pool.stats().accepted()).isZero();
  }

  @Test
  void aRowFromSqlThatFitsNoNodeDiesWithoutAnAttempt() throws InterruptedException {
    sqlite
        .connect(vertx)
        .query("INSERT INTO tidepool_task (type, options) VALUES ('order', '{\"maxAttempts\":5}')")
        .execute()
        .await();
    assertThat(awaitEvent("load failed").getString("reason"))
        .contains("payload.customer is missing");
    assertThat(pool.stats().retried()).isZero();
    assertThat(
            reasonOf(
                pool.submit(new TypedTask<>("order", Line.class, Line.class), new Line("a", 1))))
        .isEqualTo(PoolException.Reason.INVALID);
  }
}
