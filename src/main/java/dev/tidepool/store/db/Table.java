package dev.tidepool.store.db;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.tidepool.pool.Pool;
import io.vertx.core.Future;
import io.vertx.core.json.Json;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Runs statements on one pool's rows. Owned by the pool's context. */
public final class Table {
  private static final long LOCKED_PAUSE_MS = 100;

  /** Each of these tries again until it works, so its last call tells the present state. */
  private static final Set<Role> VITAL = Set.of(Role.CLAIMS, Role.OUTCOMES, Role.LEASES);

  public final Database database;

  /** The database and schema that hold the tables; both null on SQLite. */
  volatile Row place = new Row(column -> null);

  private final Pool pool;
  private final Map<Role, Channel> channels = new EnumMap<>(Role.class);
  private final Map<Role, String> failures = new EnumMap<>(Role.class);
  private Runnable onHealthChanged = () -> {};

  public Table(Pool pool, Database database) {
    this.pool = pool;
    this.database = database;
    for (Role role : Role.values()) {
      channels.put(role, new Channel(pool, database, role));
    }
  }

  /** On any thread. The pool's name comes before these parameters. */
  public Statement statement(Sql sql, @Nullable Object... parameters) {
    return withPool(database.text(sql), parameters);
  }

  /**
   * The same with a condition, whose parameters are written as in common.sql, in place of {@code
   * {tasks}}.
   */
  public Statement statementWhere(Sql sql, String condition, List<@Nullable Object> parameters) {
    return withPool(
        database.text(sql).replace("{tasks}", database.dialect(condition)), parameters.toArray());
  }

  /** The same with another statement's text in that place. */
  public Statement statementWith(Sql sql, Sql tasks, List<Object> parameters) {
    return withPool(
        database.text(sql).replace("{tasks}", database.text(tasks)), parameters.toArray());
  }

  /**
   * On any thread: the statement for a user's connection, whose search path may lead to other
   * tables or to none. What it inserts comes back with the database, for {@link #requireOwn}.
   */
  public Statement qualified(Statement statement) {
    String schema = place.textOrNull("schema");
    return schema == null
        ? statement
        : new Statement(
            statement
                .sql()
                .replace("tidepool_", schema + ".tidepool_")
                .replace("RETURNING ", "RETURNING current_database()::text AS database, ")
                .replace("known.*", "known.*, current_database()::text AS database"),
            statement.parameters());
  }

  public List<Row> requireOwn(List<Row> rows) {
    String own = place.textOrNull("database");
    if (own != null && !rows.isEmpty() && !own.equals(rows.get(0).text("database"))) {
      throw new IllegalArgumentException(
          "the connection is to the database "
              + rows.get(0).text("database")
              + ", and the store is in "
              + own);
    }
    return rows;
  }

  private Statement withPool(String sql, @Nullable Object... parameters) {
    List<@Nullable Object> all = new ArrayList<>(Arrays.asList(parameters));
    all.add(0, pool.name);
    return new Statement(sql, all);
  }

  public Future<List<Row>> run(Role role, Sql sql, @Nullable Object... parameters) {
    return run(role, statement(sql, parameters));
  }

  /** As one transaction. */
  public Future<List<Row>> run(Role role, Statement... statements) {
    return note(role, channel(role).run(List.of(statements), role.patienceMs));
  }

  /** The same, and while a row is locked it tries again, between the other calls of its role. */
  public Future<List<Row>> insist(Role role, Statement... statements) {
    return insist(
        role, List.of(statements), System.nanoTime() + MILLISECONDS.toNanos(role.patienceMs));
  }

  private Future<List<Row>> insist(Role role, List<Statement> statements, long deadline) {
    return channel(role)
        .run(statements, millisUntil(deadline))
        .recover(
            failure ->
                Fault.of(failure) == Fault.LOCKED && millisUntil(deadline) > 10 * LOCKED_PAUSE_MS
                    ? pool.home
                        .pause(LOCKED_PAUSE_MS)
                        .compose(later -> insist(role, statements, deadline))
                    : Future.failedFuture(failure));
  }

  private static long millisUntil(long deadline) {
    return Math.max(1, Math.round((deadline - System.nanoTime()) / 1e6));
  }

  /**
   * Runs a statement that is sent every few seconds. If that fails, what broke its connection has
   * most likely broken the others, so they are replaced before a user's call finds out.
   */
  public Future<List<Row>> heartbeat(Statement statement, long patienceMs) {
    return note(Role.LEASES, channel(Role.LEASES).run(List.of(statement), patienceMs))
        .onFailure(failure -> channels.values().forEach(channel -> channel.distrust(patienceMs)));
  }

  private Future<List<Row>> note(Role role, Future<List<Row>> call) {
    return !VITAL.contains(role)
        ? call
        : call.andThen(
            done -> {
              boolean down = done.failed() && Fault.of(done.cause()) == Fault.UNAVAILABLE;
              String now = down ? String.valueOf(done.cause().getMessage()) : null;
              if (!Objects.equals(
                  now, now != null ? failures.put(role, now) : failures.remove(role))) {
                onHealthChanged.run();
              }
            });
  }

  /** Why this node cannot work with the database; null if it can. */
  public @Nullable String failure() {
    return failures.values().stream().findFirst().orElse(null);
  }

  public void onHealthChanged(Runnable listener) {
    onHealthChanged = listener;
  }

  Channel channel(Role role) {
    return requireNonNull(channels.get(role));
  }

  /**
   * On any thread: the text with an escape, as JSON writes them, for each character that the
   * database could refuse or change. So JSON keeps its meaning.
   */
  public String escape(String text) {
    return Text.escape(text, database.holdsUnicode());
  }

  /** On any thread: the value as JSON that reads back the same. Throws if there is none. */
  public String json(@Nullable Object value) {
    String text = Json.encode(value);
    String escaped = escape(text);
    if (escaped.length() > text.length() && !Text.isStorable(text)) {
      // The parser takes half of a surrogate pair in a value, but not in a name.
      Json.decodeValue(escaped);
    }
    return escaped;
  }

  public Future<Void> close() {
    channels.values().forEach(Channel::close);
    return database.close();
  }
}
