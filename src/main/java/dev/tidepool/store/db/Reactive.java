package dev.tidepool.store.db;

import static java.util.Objects.requireNonNull;

import io.vertx.core.Future;
import io.vertx.sqlclient.SqlClient;
import io.vertx.sqlclient.Tuple;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Runs a statement on one of Vert.x's clients, the store's own or a user's. */
public final class Reactive {
  private Reactive() {}

  public static Future<List<Row>> run(SqlClient client, Statement statement) {
    return client
        .preparedQuery(statement.sql())
        .execute(Tuple.wrap(statement.values()))
        .map(
            found -> {
              List<Row> rows = new ArrayList<>(found.size());
              // The client would search the names for every value.
              Map<String, Integer> places = new HashMap<>();
              for (int i = 0; found.size() > 0 && i < found.columnsNames().size(); i++) {
                places.putIfAbsent(found.columnsNames().get(i), i);
              }
              found.forEach(
                  row ->
                      rows.add(
                          new Row(name -> row.getValue(requireNonNull(places.get(name), name)))));
              return rows;
            });
  }
}
