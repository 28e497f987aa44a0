package dev.tidepool.store.db;

import dev.tidepool.pool.Pool;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import java.nio.file.Path;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * A file, on threads of its own: one writes, one looks tasks up, and one takes the long reads, so
 * that neither those nor the application's blocking code can hold up a lease.
 */
public final class Sqlite extends Database {
  private final Pool pool;
  private final SqliteThread writer;
  private final SqliteThread reader;
  private final SqliteThread scanner;

  /** Without a file it is in memory, where there can be only one connection. */
  public static Database at(Pool pool, @Nullable Path file) {
    return new Sqlite(pool, file);
  }

  private Sqlite(Pool pool, @Nullable Path file) {
    super("sqlite");
    this.pool = pool;
    writer = new SqliteThread(file, pool.name + "-sqlite-writer");
    reader = file == null ? writer : new SqliteThread(file, pool.name + "-sqlite-reader");
    scanner = file == null ? writer : new SqliteThread(file, pool.name + "-sqlite-scanner");
  }

  @Override
  String dialect(String sql) {
    return sql.replaceAll("\\{rows of (\\$[0-9]+)}", "json_each($1)").replace('$', '?');
  }

  @Override
  Future<Link> connect(Role role) {
    return Future.succeededFuture(
        new Link() {
          private volatile boolean open = true;

          @Override
          public Future<List<Row>> run(List<Statement> statements) {
            boolean writes = !statements.stream().allMatch(one -> one.sql().startsWith("SELECT"));
            SqliteThread thread =
                writes ? writer : role == Role.CHORES || role == Role.BULK ? scanner : reader;
            return atHome(thread.run(statements, writes, () -> open));
          }

          @Override
          public boolean isOpen() {
            return open;
          }

          @Override
          public void close() {
            open = false;
          }
        });
  }

  private <T extends @Nullable Object> Future<T> atHome(Future<T> elsewhere) {
    Promise<T> answer = Promise.promise();
    elsewhere.onComplete(outcome -> pool.home.run(() -> answer.handle(outcome)));
    return answer.future();
  }

  @Override
  boolean holdsUnicode() {
    return true;
  }

  @Override
  public boolean needsPolling() {
    return false;
  }

  @Override
  public void listen(Consumer<@Nullable String> listener) {}

  @Override
  Future<Void> close() {
    return atHome(Future.join(writer.close(), reader.close(), scanner.close()).mapEmpty());
  }
}
