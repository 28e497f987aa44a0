package dev.tidepool.store;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.vertx.core.Future;
import io.vertx.sqlclient.SqlConnection;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.List;

/** Brings a database up to this version's format, in one transaction. */
final class Schema {
  /** Version n is made from version n - 1 by the file {@code <database>-n.sql}. */
  static final int VERSION = 1;

  private Schema() {}

  static Future<?> migrate(Database database) {
    return database
        .connections()
        .withTransaction(
            transaction ->
                database
                    .lockSchema(transaction)
                    .compose(
                        locked ->
                            transaction
                                .query(
                                    "CREATE TABLE IF NOT EXISTS tidepool_schema (version integer NOT NULL)")
                                .execute())
                    .compose(
                        made ->
                            transaction
                                .query("SELECT coalesce(max(version), 0) FROM tidepool_schema")
                                .execute())
                    .compose(
                        rows ->
                            upgrade(database, transaction, rows.iterator().next().getInteger(0))));
  }

  private static Future<Void> upgrade(Database database, SqlConnection transaction, int found) {
    if (found > VERSION) {
      return Future.failedFuture(
          new IllegalStateException(
              "its format is version "
                  + found
                  + ", and this Tidepool knows only up to "
                  + VERSION));
    }
    Future<?> done = Future.succeededFuture();
    for (int version = found + 1; version <= VERSION; version++) {
      for (String statement : statements(database.name() + "-" + version + ".sql")) {
        done = done.compose(before -> transaction.query(statement).execute());
      }
    }
    return done.mapEmpty();
  }

  /** Blank lines part the statements. */
  private static List<String> statements(String file) {
    try (InputStream in = requireNonNull(Schema.class.getResourceAsStream(file))) {
      return List.of(new String(in.readAllBytes(), UTF_8).strip().split("\\R\\R"));
    } catch (IOException unreadable) {
      throw new UncheckedIOException(unreadable);
    }
  }
}
