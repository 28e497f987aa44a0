package dev.tidepool.store;

import dev.tidepool.api.internal.Failures;
import dev.tidepool.store.Encoder.Encoded;
import dev.tidepool.store.db.Row;
import dev.tidepool.store.db.Sql;
import dev.tidepool.store.db.Statement;
import dev.tidepool.store.db.Table;
import io.vertx.core.Future;
import io.vertx.core.json.JsonArray;
import java.util.Comparator;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Function;

/**
 * Inserts tasks through one connection, the store's own or a user's. One whose id is known is not
 * stored again.
 */
record Insertion(Table table, Function<Statement, Future<List<Row>>> connection) {
  /**
   * The row that stands for a task: an earlier one, perhaps of another type, if its id was known.
   */
  record Placed(long seq, String id, String type) {}

  /** Stores none if an id of the {@code checked} ones belongs to another type. */
  Future<List<Placed>> run(List<Encoded> tasks, List<Encoded> checked) {
    Map<String, Placed> byId = new HashMap<>();
    return lookUp(checked, byId)
        .compose(
            known -> {
              for (Encoded task : checked) {
                Placed earlier = byId.get(task.id());
                if (earlier != null && !earlier.type.equals(task.type())) {
                  throw Failures.idTaken(earlier.id, earlier.type);
                }
              }
              return connection.apply(
                  table.statement(
                      Sql.INSERT, new JsonArray(tasks.stream().map(Encoded::values).toList())));
            })
        .compose(
            inserted -> {
              inserted.stream()
                  .filter(row -> row.has("id"))
                  .forEach(row -> byId.put(row.text("id"), placed(row)));
              Iterator<Placed> unnamed =
                  inserted.stream()
                      .filter(row -> !row.has("id"))
                      .map(Insertion::placed)
                      .sorted(Comparator.comparingLong(Placed::seq))
                      .iterator();
              return lookUp(tasks, byId)
                  .map(known -> tasks.stream().map(task -> placeOf(task, byId, unnamed)).toList());
            });
  }

  private static Placed placeOf(Encoded task, Map<String, Placed> byId, Iterator<Placed> unnamed) {
    String id = task.id();
    // A row that was pruned just now has no number.
    return id == null ? unnamed.next() : byId.getOrDefault(id, new Placed(0, id, task.type()));
  }

  private Future<?> lookUp(List<Encoded> tasks, Map<String, Placed> byId) {
    List<String> ids =
        tasks.stream().map(Encoded::id).filter(id -> id != null && !byId.containsKey(id)).toList();
    return ids.isEmpty()
        ? Future.succeededFuture()
        : connection
            .apply(table.statement(Sql.KNOWN, new JsonArray(ids)))
            .andThen(
                found ->
                    Objects.requireNonNullElse(found.result(), List.<Row>of())
                        .forEach(row -> byId.put(row.text("id"), placed(row))));
  }

  private static Placed placed(Row row) {
    return new Placed(row.number("seq"), Ids.of(row), row.text("type"));
  }
}
