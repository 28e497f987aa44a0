package dev.tidepool.store;

import io.vertx.core.Future;
import io.vertx.sqlclient.Pool;
import io.vertx.sqlclient.SqlConnection;

/** What differs between SQLite and PostgreSQL, apart from their schema files. */
interface Database {
  Pool connections();

  /** The name of its schema files. */
  String name();

  /**
   * Fills in {@code NOW} (the database's clock, in epoch milliseconds), {@code ROWS($n)} (the
   * elements of a JSON array as {@code j.value}, numbered by {@code j.key}) and {@code
   * SKIP_LOCKED}.
   */
  String translate(String sql);

  /** Keeps other nodes from migrating until this transaction ends. */
  Future<?> lockSchema(SqlConnection transaction);

  /** Makes the first task of each free key ready. Returns whether there is more of that to do. */
  Future<Boolean> promoteKeys(String pool);

  /** Asks to be told when another process has made tasks ready, or cancelled a claimed one. */
  void listen(String pool, Runnable ready, Runnable cancelled);

  void stopListening();
}
