package dev.tidepool.store.db;

import static java.util.Objects.requireNonNull;

import dev.tidepool.api.PoolException;
import dev.tidepool.pool.Pool;
import dev.tidepool.verticle.Home;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import io.vertx.core.tracing.TracingPolicy;
import io.vertx.pgclient.ChannelBinding;
import io.vertx.pgclient.PgConnectOptions;
import io.vertx.pgclient.PgConnection;
import io.vertx.pgclient.PgException;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.function.Consumer;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * One connection to PostgreSQL. Each call is a transaction that brings its own settings, so a
 * pooler may give the next one to another server process.
 */
final class PostgresLink implements Link {
  private static final String PROBE =
      "SELECT pg_backend_pid() AS pid, current_setting('transaction_read_only') AS read_only,"
          + " current_setting('server_encoding') AS encoding, current_setting('max_prepared_transactions') AS prepared";

  /** Whatever the statistics say, each of the queue's statements has its index. */
  private static final String BY_INDEX =
      "SET LOCAL enable_seqscan = off; SET LOCAL enable_bitmapscan = off; SET LOCAL enable_sort = off";

  private static final Pattern LOCKED = Pattern.compile("55P03|40P01|40001");

  /** Bad data, a constraint, a limit, or a user's trigger. */
  private static final Pattern REFUSED = Pattern.compile("(22|23|54|P0)...");

  private final Role role;

  /** A connection's own {@code close} would wait behind a handshake or a call that hangs. */
  private final Home.Owned<Future<PgConnection>> opening;

  private final Promise<Void> closed = Promise.promise();

  private @Nullable PgConnection connection;
  private String begin;
  private boolean open = true;
  private boolean unicode;
  private boolean listening;

  /** Whether no pooler is in between, so that what is prepared or listened to stays. */
  private boolean direct;

  PostgresLink(Pool pool, PgConnectOptions options, Role role, @Nullable String searchPath) {
    this.role = role;
    // A statement that was given up on, and a node that freezes half way, must let go of their
    // rows.
    begin =
        "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL jit = off; SET LOCAL client_min_messages = error;"
            + (" SET LOCAL statement_timeout = "
                + role.patienceMs
                + "; SET LOCAL idle_in_transaction_session_timeout = 10000;")
            + (" SET LOCAL lock_timeout = " + (role.yieldsToLocks ? 50 : 0) + ";")
            + (searchPath == null
                ? ""
                : " SELECT set_config('search_path', '" + searchPath + "', true);")
            + (role == Role.BULK || role == Role.MIGRATION
                ? "SET LOCAL max_parallel_workers_per_gather = 0"
                : BY_INDEX);
    // Vert.x's defaults, which PgBouncer refuses and no statement here needs.
    options.getProperties().keySet().removeAll(List.of("extra_float_digits", "intervalStyle"));
    options
        .setCachePreparedStatements(true)
        .setPreparedStatementCacheSqlFilter(sql -> direct && role != Role.BULK)
        .setTracingPolicy(TracingPolicy.IGNORE);
    opening =
        pool.home.own(
            () ->
                requiresBinding(options)
                    ? ChannelBindingGuard.connect(pool.vertx, options)
                    : PgConnection.connect(pool.vertx, options));
  }

  static boolean requiresBinding(PgConnectOptions options) {
    try {
      return options.getChannelBinding() == ChannelBinding.REQUIRE;
    } catch (LinkageError olderClient) {
      return false;
    }
  }

  Future<?> open(Consumer<String> listener) {
    return opening
        .client()
        .compose(
            opened -> {
              connection = opened;
              // The call that it breaks reports the cause.
              opened.exceptionHandler(broken -> close()).closeHandler(gone -> close());
              return opened
                  .query(PROBE)
                  .execute()
                  .compose(rows -> learn(opened, rows.iterator().next(), listener));
            });
  }

  private Future<Void> learn(
      PgConnection opened, io.vertx.sqlclient.Row server, Consumer<String> listener) {
    if (server.getString("read_only").equals("on")) {
      return Future.failedFuture("it is read-only");
    }
    unicode = server.getString("encoding").equals("UTF8");
    if (server.getString("encoding").equals("SQL_ASCII")) {
      // Such a database takes any bytes, and would refuse to send a whole batch for one that is not
      // UTF-8.
      begin += "; SET LOCAL client_encoding = 'SQL_ASCII'";
    }
    // A pooler makes up the process id that it announces.
    direct = server.getInteger("pid") == opened.processId();
    // Where transactions can be prepared, the schema's triggers do not notify of new tasks.
    listening = direct && server.getString("prepared").equals("0");
    if (role != Role.LEASES || !direct) {
      return Future.succeededFuture();
    }
    opened.notificationHandler(notification -> listener.accept(notification.getPayload()));
    return opened.query("LISTEN tidepool").execute().mapEmpty();
  }

  @Override
  public Future<List<Row>> run(List<Statement> statements) {
    PgConnection on = requireNonNull(connection);
    // All is sent at once. After a failure the server skips the rest, and the COMMIT rolls back.
    List<Future<List<Row>>> answers = new ArrayList<>();
    answers.add(send(on, new Statement(begin, null)));
    statements.forEach(statement -> answers.add(send(on, statement)));
    answers.add(send(on, new Statement("COMMIT", null)));
    return Future.join(answers)
        .transform(
            all -> {
              List<Row> rows = new ArrayList<>();
              for (Future<List<Row>> answer : answers) {
                if (answer.failed()) {
                  return Future.failedFuture(classify(answer.cause()));
                }
                rows.addAll(answer.result());
              }
              return Future.succeededFuture(rows);
            });
  }

  private static Future<List<Row>> send(PgConnection on, Statement statement) {
    return statement.parameters() == null
        ? on.query(statement.sql()).execute().map(List.of())
        : Reactive.run(on, statement);
  }

  private static PoolException classify(Throwable failure) {
    String state =
        failure instanceof PgException server ? String.valueOf(server.getSqlState()) : "";
    Fault fault =
        LOCKED.matcher(state).matches()
            ? Fault.LOCKED
            : REFUSED.matcher(state).matches() ? Fault.REFUSED : Fault.UNAVAILABLE;
    return fault.because(describe(failure), failure);
  }

  /** Without the server's details, which may quote a payload. */
  static String describe(Throwable failure) {
    if (failure instanceof PgException server) {
      return server.getErrorMessage() + " (" + server.getSqlState() + ")";
    }
    String message = Objects.requireNonNullElse(failure.getMessage(), failure.toString());
    if (message.equals("SSL handshake failed")) {
      // Vert.x drops the cause.
      return message
          + "; the server's certificate must be signed by sslrootcert and, for verify-full, name the host";
    }
    Throwable cause = failure.getCause();
    return cause == null || message.contains(String.valueOf(cause.getMessage()))
        ? message
        : message + ": " + cause.getMessage();
  }

  boolean holdsUnicode() {
    return unicode;
  }

  boolean isListening() {
    return open && listening;
  }

  @Override
  public boolean isOpen() {
    return open;
  }

  @Override
  public void close() {
    if (open) {
      open = false;
      opening.close().get().onComplete(closed);
    }
  }

  Future<Void> closed() {
    return closed.future();
  }
}
