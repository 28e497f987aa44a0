package dev.tidepool.store.db;

import dev.tidepool.util.Guard;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;
import org.sqlite.SQLiteConfig;
import org.sqlite.SQLiteErrorCode;

/** A connection to a SQLite file, and the thread that owns it. Futures complete on that thread. */
final class SqliteThread {
  /** How long it waits for another process, or a user's transaction, to let go of the file. */
  private static final int BUSY_MS = 9_000;

  private static final int OPENINGS = 20;

  private static final Set<Integer> REFUSALS =
      Set.of(
          SQLiteErrorCode.SQLITE_CONSTRAINT.code,
          SQLiteErrorCode.SQLITE_TOOBIG.code,
          SQLiteErrorCode.SQLITE_MISMATCH.code);

  private final @Nullable Path file;
  private final ExecutorService thread;
  private final Promise<Void> closed = Promise.promise();
  private @Nullable Connection connection;
  private long statementTime;

  SqliteThread(@Nullable Path file, String name) {
    this.file = file;
    thread =
        Executors.newSingleThreadExecutor(
            work -> {
              Thread made = new Thread(work, name);
              made.setDaemon(true);
              return made;
            });
  }

  /** Nothing is begun or committed once the caller has stopped waiting. */
  Future<List<Row>> run(List<Statement> statements, boolean writes, BooleanSupplier awaited) {
    Promise<List<Row>> answer = Promise.promise();
    thread.execute(
        () -> {
          try {
            answer.complete(
                awaited.getAsBoolean() ? transact(statements, writes, awaited) : List.of());
          } catch (Throwable failure) {
            // Closing rolls back, and the next call opens the file again. Memory would be lost.
            disconnect(file == null);
            boolean refused =
                failure instanceof SQLException sql && REFUSALS.contains(sql.getErrorCode() & 0xff);
            answer.tryFail(
                refused
                    ? Fault.REFUSED.because(String.valueOf(failure.getMessage()), failure)
                    : Fault.UNAVAILABLE.because(
                        file
                            + ": "
                            + (failure instanceof SQLException ? failure.getMessage() : failure),
                        failure));
          }
        });
    return answer.future();
  }

  private List<Row> transact(List<Statement> statements, boolean writes, BooleanSupplier awaited)
      throws SQLException, IOException, InterruptedException {
    if (connection == null) {
      connection = open();
    }
    Jdbc.run(connection, new Statement(writes ? "BEGIN IMMEDIATE" : "BEGIN", null));
    List<Row> rows = new ArrayList<>();
    for (Statement statement : statements) {
      statementTime = System.currentTimeMillis();
      rows.addAll(Jdbc.run(connection, statement));
    }
    Jdbc.run(connection, new Statement(awaited.getAsBoolean() ? "COMMIT" : "ROLLBACK", null));
    return rows;
  }

  private Connection open() throws SQLException, IOException, InterruptedException {
    if (file != null && !Files.exists(file)) {
      Files.createDirectories(file.getParent());
    }
    SQLiteConfig config = new SQLiteConfig();
    config.setJournalMode(SQLiteConfig.JournalMode.WAL);
    config.setSynchronous(SQLiteConfig.SynchronousMode.FULL);
    config.setBusyTimeout(BUSY_MS);
    config.setGetGeneratedKeys(false);
    for (int tries = 1; ; tries++) {
      long start = System.nanoTime();
      try {
        Connection opened =
            config.createConnection("jdbc:sqlite:" + (file == null ? ":memory:" : file));
        SqliteFunctions.addTo(opened, () -> statementTime);
        return opened;
      } catch (SQLException refused) {
        // Of two that turn a new file to WAL at once, one is refused without its wait.
        boolean waited = System.nanoTime() - start > BUSY_MS * 500_000L;
        if ((refused.getErrorCode() & 0xff) != SQLiteErrorCode.SQLITE_BUSY.code
            || waited
            || tries == OPENINGS) {
          throw refused;
        }
        Thread.sleep(10L * tries);
      }
    }
  }

  private void disconnect(boolean onlyRollBack) {
    Connection open = connection;
    connection = onlyRollBack ? open : null;
    try {
      if (open != null && onlyRollBack) {
        Jdbc.run(open, new Statement("ROLLBACK", null));
      } else if (open != null) {
        open.close();
      }
    } catch (SQLException broken) {
      Guard.log(broken);
    }
  }

  /** On the pool's context. */
  Future<Void> close() {
    if (!thread.isShutdown()) {
      thread.execute(
          () -> {
            disconnect(false);
            closed.complete();
          });
      thread.shutdown();
    }
    return closed.future();
  }
}
