package dev.tidepool.examples;

import dev.tidepool.ThreadPoolManager;
import dev.tidepool.api.Retry;
import dev.tidepool.api.TaskContext;
import dev.tidepool.api.TaskOptions;
import dev.tidepool.api.TypeOptions;
import dev.tidepool.store.NewTask;
import dev.tidepool.store.TaskStore;
import io.vertx.core.Future;
import io.vertx.core.json.JsonObject;
import io.vertx.sqlclient.Pool;
import io.vertx.sqlclient.Tuple;
import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.util.List;

/** Tells a customer's endpoint of each order, if and only if the order commits. */
public final class Webhooks {
  private static final TaskOptions DELIVERY =
      new TaskOptions()
          .setTimeoutMs(10_000)
          .setMaxAttempts(12)
          .setBackoffMs(500)
          .setMaxBackoffMs(3_600_000);

  private final HttpClient http = HttpClient.newHttpClient();
  private final URI endpoint;

  /** Call it before the pool starts. */
  public Webhooks(ThreadPoolManager pool, URI endpoint) {
    this.endpoint = endpoint;
    pool.register(
        "webhook", new TypeOptions().setMaxConcurrency(32).setDefaults(DELIVERY), this::deliver);
  }

  /** Completes with the id of the delivery. One customer's deliveries arrive in order. */
  public Future<String> placeOrder(Pool database, TaskStore store, String customer, String item) {
    NewTask delivery =
        new NewTask(
            "webhook",
            JsonObject.of("customer", customer, "item", item),
            new TaskOptions().setKey(customer));
    return database.withTransaction(
        transaction ->
            transaction
                .preparedQuery("INSERT INTO orders (customer, item) VALUES ($1, $2)")
                .execute(Tuple.of(customer, item))
                .compose(inserted -> store.enqueue(transaction, List.of(delivery)))
                .map(ids -> ids.get(0)));
  }

  private int deliver(TaskContext task) throws IOException, InterruptedException {
    // A delivery can be repeated, so the receiver gets an id by which to know it again.
    HttpRequest request =
        HttpRequest.newBuilder(endpoint)
            .header("Idempotency-Key", task.id())
            .header("Content-Type", "application/json")
            .POST(HttpRequest.BodyPublishers.ofString(task.payload().encode()))
            .build();
    int status = http.send(request, HttpResponse.BodyHandlers.discarding()).statusCode();
    if (status == 429 || status >= 500) {
      throw new IOException("HTTP " + status);
    } else if (status >= 300) {
      // Dead at once. It stays in store.dead(null) until someone calls store.retry(id).
      throw Retry.never(new IOException("HTTP " + status));
    }
    return status;
  }
}
