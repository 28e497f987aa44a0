package dev.tidepool.store.db;

import static java.util.Objects.requireNonNull;

import io.vertx.core.Future;
import java.util.EnumMap;
import java.util.Map;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** What differs between SQLite and PostgreSQL. Owned by the pool's context. */
public abstract class Database {
  private final String name;
  private final Map<Sql, String> statements = new EnumMap<>(Sql.class);

  Database(String name) {
    this.name = name;
    statements.putAll(Sql.parse(dialect(Sql.resource("common.sql"))));
    statements.putAll(Sql.parse(Sql.resource(name + ".sql")));
  }

  /** What its files of statements and migrations are called. */
  public final String name() {
    return name;
  }

  /** On any thread. */
  final String text(Sql statement) {
    return requireNonNull(statements.get(statement), statement.name());
  }

  /** Writes the parameters of a common statement, {@code $1} and so on, in this database's way. */
  abstract String dialect(String sql);

  /** Completes or fails within a few seconds for each address. */
  abstract Future<Link> connect(Role role);

  /** On any thread: whether text may hold any character, or only ASCII is safe. */
  abstract boolean holdsUnicode();

  /** Whether other nodes write tasks, and nothing tells this one when they do. */
  public abstract boolean needsPolling();

  /** The listener hears the payload of each notification, and null when some may have been lost. */
  public abstract void listen(Consumer<@Nullable String> listener);

  /** After its connections. It waits for files and sockets to close, but for no answer. */
  abstract Future<Void> close();
}
