package dev.tidepool.store.write;

import dev.tidepool.api.PoolException;
import dev.tidepool.core.Outcomes;
import dev.tidepool.store.db.Ids;
import dev.tidepool.store.db.Row;
import dev.tidepool.store.db.Sql;
import dev.tidepool.store.db.Statement;
import dev.tidepool.store.db.Table;
import dev.tidepool.store.write.Encoder.Encoded;
import io.vertx.core.Future;
import io.vertx.core.json.JsonArray;
import java.util.Comparator;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Inserts tasks through one connection, the store's own or a user's. One whose id is known is not
 * stored again.
 *
 * @param checker looks up ids beforehand, perhaps through another connection
 * @param storesOwn reads what a user's connection may have no right to
 */
public record Insertion(
    Table table,
    Function<Statement, Future<List<Row>>> connection,
    Function<Statement, Future<List<Row>>> checker,
    Function<Statement, Future<List<Row>>> storesOwn) {
  Insertion(Table table, Function<Statement, Future<List<Row>>> connection) {
    this(table, connection, connection, connection);
  }

  /**
   * The row that stands for a task: an earlier one, perhaps of another type, if its id was known.
   */
  public record Placed(long seq, String id, String type, boolean joined) {
    Placed asJoined() {
      return new Placed(seq, id, type, true);
    }
  }

  /**
   * Fails if an id belongs to another type. Then none is stored, unless another transaction took
   * that id during this very call.
   */
  public Future<List<Placed>> runWhole(List<Encoded> tasks) {
    return run(tasks, tasks.size() > 1)
        .compose(
            placed -> {
              PoolException clash = clash(tasks, placed);
              return clash == null ? Future.succeededFuture(placed) : Future.failedFuture(clash);
            });
  }

  static @Nullable PoolException clash(List<Encoded> tasks, List<Placed> placed) {
    for (int i = 0; i < tasks.size(); i++) {
      if (!placed.get(i).type.equals(tasks.get(i).type())) {
        return Outcomes.idTaken(placed.get(i).id, placed.get(i).type);
      }
    }
    return null;
  }

  /** If it checks first, it stores none when an id has two types, among these or in the store. */
  Future<List<Placed>> run(List<Encoded> tasks, boolean checkFirst) {
    Map<String, Placed> byId = new HashMap<>();
    List<Encoded> checked = checkFirst ? tasks : List.of();
    JsonArray values = new JsonArray();
    return lookUp(checked, byId, checker)
        .compose(
            known -> {
              for (Encoded task : tasks) {
                // The database is spared its own search for a cancelled task with that id.
                boolean isNew = checkFirst && task.id() != null && !byId.containsKey(task.id());
                values.add(isNew ? task.values().copy().add(true) : task.values());
              }
              return forgetCancelled(checked, byId);
            })
        .compose(
            known -> {
              Map<String, String> types = new HashMap<>();
              byId.forEach((id, earlier) -> types.put(id, earlier.type));
              for (Encoded task : checked) {
                String id = task.id();
                String earlier = id == null ? null : types.putIfAbsent(id, task.type());
                if (id != null && earlier != null && !earlier.equals(task.type())) {
                  throw Outcomes.idTaken(id, earlier);
                }
              }
              return connection.apply(table.statement(Sql.INSERT, values));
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
              return lookUp(tasks, byId, connection)
                  .map(known -> tasks.stream().map(task -> placeOf(task, byId, unnamed)).toList());
            });
  }

  /**
   * Only an id that would clash is asked about, since the insert itself frees the cancelled ones.
   */
  private Future<?> forgetCancelled(List<Encoded> tasks, Map<String, Placed> byId) {
    JsonArray clashing = new JsonArray();
    for (Encoded task : tasks) {
      Placed earlier = byId.get(task.id());
      if (earlier != null && !earlier.type.equals(task.type())) {
        clashing.add(JsonArray.of(earlier.id));
      }
    }
    return clashing.isEmpty()
        ? Future.succeededFuture()
        : storesOwn
            .apply(table.statement(Sql.CANCELLED_IDS, clashing))
            .andThen(
                found ->
                    Objects.requireNonNullElse(found.result(), List.<Row>of())
                        .forEach(row -> byId.remove(row.text("id"))));
  }

  private static Placed placeOf(Encoded task, Map<String, Placed> byId, Iterator<Placed> unnamed) {
    String id = task.id();
    if (id == null) {
      return unnamed.next();
    }
    // A row that was pruned just now has no number.
    Placed placed = byId.getOrDefault(id, new Placed(0, id, task.type(), true));
    byId.put(id, placed.asJoined());
    return placed;
  }

  private Future<?> lookUp(
      List<Encoded> tasks,
      Map<String, Placed> byId,
      Function<Statement, Future<List<Row>>> through) {
    List<String> ids =
        tasks.stream().map(Encoded::id).filter(id -> id != null && !byId.containsKey(id)).toList();
    return ids.isEmpty()
        ? Future.succeededFuture()
        : through
            .apply(table.statement(Sql.KNOWN, new JsonArray(ids)))
            .andThen(
                found ->
                    Objects.requireNonNullElse(found.result(), List.<Row>of())
                        .forEach(row -> byId.put(row.text("id"), placed(row).asJoined())));
  }

  private static Placed placed(Row row) {
    return new Placed(row.number("seq"), Ids.of(row), row.text("type"), false);
  }
}
