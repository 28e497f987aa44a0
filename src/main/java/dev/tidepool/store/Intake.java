package dev.tidepool.store;

import dev.tidepool.api.PoolException;
import dev.tidepool.api.TaskOptions;
import dev.tidepool.api.internal.Check;
import dev.tidepool.internal.PoolService;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
import io.vertx.sqlclient.Row;
import io.vertx.sqlclient.SqlClient;
import java.util.ArrayDeque;
import java.util.Comparator;
import java.util.Deque;
import java.util.Iterator;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;

/**
 * Inserts tasks. Those that arrive during one commit share the next. Owned by the pool's context.
 */
final class Intake {
  private static final int BATCH = 1_000;
  private static final String INSERT =
      """
      INSERT INTO tidepool_task (pool, id, type, payload, options, key, priority, run_at)
      SELECT $1, j.value->>0, j.value->>1, j.value->>2, j.value->>3, j.value->>4, CAST(j.value->>5 AS integer),
        coalesce(NOW + CAST(j.value->>6 AS bigint), 0)
      FROM ROWS($2) WHERE true ORDER BY j.key
      ON CONFLICT (pool, id) WHERE id IS NOT NULL DO NOTHING RETURNING seq, id""";

  private record Pending(JsonArray row, Promise<String> id) {}

  private final Table table;
  private final PoolService service;
  private final Deque<Pending> pending = new ArrayDeque<>();
  private boolean writing;
  private Future<?> last = Future.succeededFuture();

  Intake(Table table, PoolService service) {
    this.table = table;
    this.service = service;
  }

  /**
   * On any thread. What decides the order gets a column, with the type's defaults as known here.
   */
  JsonArray encode(NewTask task) {
    TaskOptions own = new TaskOptions().setType(task.type()).withDefaults(task.options());
    TaskOptions all = service.types.withDefaults(own);
    String id = own.getId();
    if (id != null && Table.isMadeUp(id)) {
      throw Check.invalid("id", "unlike the ids that the store makes up", id);
    } else if ((id + all.getKey()).indexOf('\0') >= 0) {
      throw new IllegalArgumentException(
          "the id and key of a durable task must not hold the character 0");
    }
    JsonObject options = withoutOrder(own);
    Long delayMs = all.getDelayMs();
    return new JsonArray()
        .add(id)
        .add(task.type())
        .add(task.payload().encode())
        .add(options.isEmpty() ? null : options.encode())
        .add(all.getKey())
        .add(Objects.requireNonNullElse(all.getPriority(), 0))
        .add(delayMs == null || delayMs == 0 ? null : delayMs);
  }

  /** The options that have no column of their own. */
  static JsonObject withoutOrder(TaskOptions all) {
    JsonObject options =
        JsonObject.of(
            "timeoutMs",
            all.getTimeoutMs(),
            "deadlineMs",
            all.getDeadlineMs(),
            "maxAttempts",
            all.getMaxAttempts(),
            "backoffMs",
            all.getBackoffMs(),
            "maxBackoffMs",
            all.getMaxBackoffMs());
    options.getMap().values().removeIf(Objects::isNull);
    return options;
  }

  /** On any thread, through the caller's connection. */
  Future<List<String>> insert(SqlClient client, List<JsonArray> rows) {
    return table
        .runOn(client, INSERT, new JsonArray(rows).encode())
        .map(inserted -> ids(rows, inserted));
  }

  Future<List<String>> insert(List<JsonArray> rows) {
    return table.run(INSERT, new JsonArray(rows).encode()).map(inserted -> ids(rows, inserted));
  }

  private static List<String> ids(List<JsonArray> rows, List<Row> inserted) {
    Iterator<String> madeUp =
        inserted.stream()
            .filter(row -> row.getString("id") == null)
            .sorted(Comparator.comparing(row -> row.getLong("seq")))
            .map(Table::idOf)
            .iterator();
    return rows.stream().map(row -> row.hasNull(0) ? madeUp.next() : row.getString(0)).toList();
  }

  Future<String> add(JsonArray row) {
    if (!service.isAccepting()) {
      return Future.failedFuture(
          new PoolException(PoolException.Reason.CLOSED, "pool '" + table.pool() + "' is closed"));
    } else if (pending.size() >= Math.max(BATCH, service.options.getQueueCapacity())) {
      return Future.failedFuture(
          new PoolException(
              PoolException.Reason.QUEUE_FULL,
              pending.size() + " tasks already wait for the store"));
    }
    Promise<String> id = Promise.promise();
    pending.add(new Pending(row, id));
    last = id.future();
    write();
    return id.future();
  }

  /** One batch at a time, so that rows are numbered in order of arrival. */
  private void write() {
    if (writing || pending.isEmpty()) {
      return;
    }
    writing = true;
    List<Pending> batch =
        Stream.generate(pending::remove).limit(Math.min(BATCH, pending.size())).toList();
    insert(batch.stream().map(Pending::row).toList())
        .onComplete(
            (ids, failure) -> {
              for (int i = 0; i < batch.size(); i++) {
                batch.get(i).id.complete(failure == null ? ids.get(i) : null, failure);
              }
              writing = false;
              write();
            });
  }

  /** Completes when every task added so far has its answer. */
  Future<?> drained() {
    return last;
  }
}
