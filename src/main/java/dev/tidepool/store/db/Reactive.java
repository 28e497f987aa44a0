package dev.tidepool.store.db;

import io.vertx.core.Future;
import io.vertx.sqlclient.SqlClient;
import io.vertx.sqlclient.Tuple;
import java.util.ArrayList;
import java.util.List;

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
              found.forEach(row -> rows.add(new Row(row::getValue)));
              return rows;
            });
  }
}
