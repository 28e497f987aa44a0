package dev.tidepool.store.db;

import dev.tidepool.pool.Pool;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import io.vertx.pgclient.PgConnectOptions;
import io.vertx.pgclient.PgException;
import io.vertx.pgclient.SslMode;
import io.vertx.sqlclient.SqlConnectOptions;
import java.net.ConnectException;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeoutException;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A server, or the first of several that can be written to. */
public final class Postgresql extends Database {
  private static final long CONNECT_MS = 4_000;

  private final Pool pool;
  private final Supplier<Future<List<PgConnectOptions>>> hosts;
  private final @Nullable String password;
  private final @Nullable String searchPath;
  private final long connectMs;

  /** A link that has closed leaves it on whichever thread closed the socket. */
  private final Set<PostgresLink> links = ConcurrentHashMap.newKeySet();

  private int lastGoodHost;
  private boolean closed;
  private volatile boolean unicode;
  private @Nullable PostgresLink listening;
  private Consumer<@Nullable String> listener = payload -> {};

  private Postgresql(
      Pool pool,
      Supplier<Future<List<PgConnectOptions>>> hosts,
      @Nullable String password,
      @Nullable String searchPath,
      long connectMs) {
    super("postgresql");
    this.pool = pool;
    this.hosts = hosts;
    this.password = password;
    this.searchPath = searchPath;
    this.connectMs = connectMs;
  }

  public static Database at(Pool pool, PostgresUrl url, @Nullable String password) {
    long seconds = Long.parseLong(url.get("connect_timeout", "0"));
    return new Postgresql(
        pool,
        () -> Future.succeededFuture(Libpq.options(url)),
        password,
        url.get("search_path"),
        seconds > 0 ? seconds * 1_000 : CONNECT_MS);
  }

  /** The supplier is asked for each new connection. */
  public static Database at(
      Pool pool,
      Supplier<? extends Future<? extends SqlConnectOptions>> options,
      @Nullable String password) {
    return new Postgresql(
        pool,
        () -> options.get().map(given -> List.of(new PgConnectOptions(given))),
        password,
        null,
        CONNECT_MS);
  }

  @Override
  String dialect(String sql) {
    return sql.replaceAll("\\{rows of (\\$[0-9]+)}", "jsonb_array_elements($1::text::jsonb)");
  }

  @Override
  Future<Link> connect(Role role) {
    // A user's supplier may answer on any thread, or never.
    Promise<List<PgConnectOptions>> supplied = Promise.promise();
    hosts.get().onComplete(given -> pool.home.run(() -> supplied.handle(given)));
    return pool.home
        .within(
            Role.LOOKUPS.patienceMs,
            supplied.future(),
            () -> new IllegalStateException("the supplier of connect options did not answer"))
        .compose(all -> connect(role, all, lastGoodHost, new ArrayList<>()));
  }

  private Future<Link> connect(
      Role role, List<PgConnectOptions> all, int host, List<String> failures) {
    if (closed) {
      return Future.failedFuture("the store is closed");
    }
    PgConnectOptions options = all.get(host % all.size());
    if (password != null) {
      options.setPassword(password);
    }
    return connect(role, options, modesOf(options))
        .onSuccess(link -> lastGoodHost = host % all.size())
        .recover(
            failure -> {
              failures.add(
                  options.getHost()
                      + ":"
                      + options.getPort()
                      + ": "
                      + PostgresLink.describe(failure));
              return failures.size() < all.size()
                  ? connect(role, all, host + 1, failures)
                  : Future.failedFuture(
                      new IllegalStateException(String.join("; ", failures), failure));
            });
  }

  /** Vert.x has these fallbacks too, but tells only why the second try failed. */
  private static List<SslMode> modesOf(PgConnectOptions options) {
    SslMode mode = options.getSslMode();
    if ((mode != SslMode.PREFER && mode != SslMode.ALLOW) || options.isUsingDomainSocket()) {
      return List.of(mode);
    } else if (PostgresLink.requiresBinding(options)) {
      return List.of(SslMode.REQUIRE);
    }
    return mode == SslMode.PREFER
        ? List.of(SslMode.REQUIRE, SslMode.DISABLE)
        : List.of(SslMode.DISABLE, SslMode.REQUIRE);
  }

  private Future<Link> connect(Role role, PgConnectOptions options, List<SslMode> modes) {
    PostgresLink link =
        new PostgresLink(
            pool, new PgConnectOptions(options).setSslMode(modes.get(0)), role, searchPath);
    links.add(link);
    link.closed().onComplete(gone -> links.remove(link));
    TimeoutException silent = new TimeoutException("no answer within " + connectMs + " ms");
    return pool.home
        .within(connectMs, link.open(payload -> listener.accept(payload)), () -> silent)
        .<Link>map(
            open -> {
              opened(link, role);
              return link;
            })
        .recover(
            first -> {
              link.close();
              return modes.size() == 1
                      || closed
                      || first.equals(silent)
                      || first instanceof ConnectException
                  ? Future.failedFuture(first)
                  : connect(role, options, modes.subList(1, 2))
                      .recover(
                          second ->
                              Future.failedFuture(
                                  // What a server says outweighs a handshake that it does not
                                  // offer.
                                  !(first instanceof PgException)
                                      ? second
                                      : !(second instanceof PgException)
                                          ? first
                                          : new IllegalStateException(
                                              Stream.of(first, second)
                                                  .map(PostgresLink::describe)
                                                  .distinct()
                                                  .collect(
                                                      Collectors.joining(
                                                          "; and at the second try: ")))));
            });
  }

  private void opened(PostgresLink link, Role role) {
    unicode = link.holdsUnicode();
    if (role == Role.LEASES) {
      listening = link;
      listener.accept(null);
    }
  }

  @Override
  boolean holdsUnicode() {
    return unicode;
  }

  @Override
  public boolean needsPolling() {
    return listening == null || !listening.isListening();
  }

  @Override
  public void listen(Consumer<@Nullable String> listener) {
    this.listener = listener;
  }

  @Override
  Future<Void> close() {
    closed = true;
    List<PostgresLink> all = List.copyOf(links);
    all.forEach(PostgresLink::close);
    return Future.join(all.stream().map(PostgresLink::closed).toList()).mapEmpty();
  }
}
