package dev.tidepool.store.db;

import dev.tidepool.internal.PoolService;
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
  private final PoolService service;
  private final SqliteThread writer;
  private final SqliteThread reader;
  private final SqliteThread scanner;

  public static Database at(PoolService service, Path file) {
    return new Sqlite(service, file);
  }

  private Sqlite(PoolService service, Path file) {
    super("sqlite");
    this.service = service;
    writer = new SqliteThread(file, service.name + "-sqlite-writer");
    reader = new SqliteThread(file, service.name + "-sqlite-reader");
    scanner = new SqliteThread(file, service.name + "-sqlite-scanner");
  }

  @Override
  String dialect(String sql) {
    return sql.replace('$', '?');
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
    elsewhere.onComplete(outcome -> service.home.run(() -> answer.handle(outcome)));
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
