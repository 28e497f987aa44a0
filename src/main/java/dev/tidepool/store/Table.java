package dev.tidepool.store;

import static java.util.concurrent.TimeUnit.SECONDS;

import dev.tidepool.api.PoolException;
import io.vertx.core.Future;
import io.vertx.sqlclient.Row;
import io.vertx.sqlclient.SqlClient;
import io.vertx.sqlclient.Tuple;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import java.util.regex.Pattern;

/** Runs statements on one pool's rows. In each, {@code $1} is the pool's name. */
record Table(Database database, String pool, Map<String, String> translated) {
  private static final String MADE_UP = "stored-";
  private static final Pattern MADE_UP_ID = Pattern.compile(MADE_UP + "[0-9]{1,18}");

  /** A database that neither answers nor hangs up is then treated as down. */
  private static final long PATIENCE_SECONDS = 35;

  Table(Database database, String pool) {
    this(database, pool, new ConcurrentHashMap<>());
  }

  Future<List<Row>> run(String sql, Object... parameters) {
    return guarded(runOn(database.connections(), sql, parameters));
  }

  Future<List<Row>> runOn(SqlClient client, String sql, Object... parameters) {
    Tuple tuple = Tuple.tuple().addValue(pool);
    Arrays.stream(parameters).forEach(tuple::addValue);
    return client
        .preparedQuery(translated.computeIfAbsent(sql, database::translate))
        .execute(tuple)
        .map(rows -> rows.stream().toList());
  }

  Future<Boolean> promoteKeys() {
    return guarded(database.promoteKeys(pool));
  }

  private static <T> Future<T> guarded(Future<T> call) {
    return call.timeout(PATIENCE_SECONDS, SECONDS)
        .recover(
            cause ->
                Future.failedFuture(
                    new PoolException(
                        PoolException.Reason.STORE_UNAVAILABLE,
                        "the store failed: " + cause,
                        cause)));
  }

  /** A task without an id is known by its row's number, which spares it an index entry. */
  static String idOf(Row row) {
    return Objects.requireNonNullElse(row.getString("id"), MADE_UP + row.getLong("seq"));
  }

  static boolean isMadeUp(String id) {
    return MADE_UP_ID.matcher(id).matches();
  }

  /** Runs a statement in which {@code THE_TASK} is the condition for this id, as {@code $2}. */
  Future<List<Row>> runFor(String id, String sql) {
    return isMadeUp(id)
        ? run(
            sql.replace("THE_TASK", "pool || '' = $1 AND seq = $2"),
            Long.parseLong(id.substring(MADE_UP.length())))
        : run(sql.replace("THE_TASK", "pool = $1 AND id = $2"), storable(id));
  }

  /** PostgreSQL cannot hold the character 0. */
  static String storable(String text) {
    return text.replace('\0', '\uFFFD');
  }
}
