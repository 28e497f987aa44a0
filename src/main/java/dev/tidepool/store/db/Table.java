package dev.tidepool.store.db;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.tidepool.internal.PoolService;
import io.vertx.core.Future;
import io.vertx.core.json.Json;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Runs statements on one pool's rows. Owned by the pool's context. */
public final class Table {
  private static final long LOCKED_PAUSE_MS = 100;

  public final Database database;

  private final PoolService service;
  private final Map<Role, Channel> channels = new EnumMap<>(Role.class);

  public Table(PoolService service, Database database) {
    this.service = service;
    this.database = database;
    for (Role role : Role.values()) {
      channels.put(role, new Channel(service, database, role));
    }
  }

  /** On any thread. The pool's name comes before these parameters. */
  public Statement statement(Sql sql, @Nullable Object... parameters) {
    return withPool(database.text(sql), parameters);
  }

  private Statement withPool(String sql, @Nullable Object... parameters) {
    List<@Nullable Object> all = new ArrayList<>(Arrays.asList(parameters));
    all.add(0, service.name);
    return new Statement(sql, all);
  }

  public Future<List<Row>> run(Role role, Sql sql, @Nullable Object... parameters) {
    return run(role, statement(sql, parameters));
  }

  /** As one transaction. */
  public Future<List<Row>> run(Role role, Statement... statements) {
    return channel(role).run(List.of(statements), role.patienceMs);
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
                    ? service
                        .home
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
    return channel(Role.LEASES)
        .run(List.of(statement), patienceMs)
        .onFailure(failure -> channels.values().forEach(channel -> channel.distrust(patienceMs)));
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
