package dev.tidepool.store.db;

import dev.tidepool.internal.PoolService;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import io.vertx.pgclient.PgConnectOptions;
import io.vertx.sqlclient.SqlConnectOptions;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** A server, or the first of several that can be written to. */
public final class Postgresql extends Database {
  private static final long CONNECT_MS = 4_000;

  private final PoolService service;
  private final Supplier<Future<List<PgConnectOptions>>> hosts;
  private final @Nullable String password;
  private final @Nullable String searchPath;
  private final long connectMs;

  private final Set<PostgresLink> links = new HashSet<>();
  private int lastGoodHost;
  private boolean closed;
  private volatile boolean unicode;
  private @Nullable PostgresLink listening;
  private Consumer<@Nullable String> listener = payload -> {};

  private Postgresql(
      PoolService service,
      Supplier<Future<List<PgConnectOptions>>> hosts,
      @Nullable String password,
      @Nullable String searchPath,
      long connectMs) {
    super("postgresql");
    this.service = service;
    this.hosts = hosts;
    this.password = password;
    this.searchPath = searchPath;
    this.connectMs = connectMs;
  }

  public static Database at(PoolService service, PostgresUrl url, @Nullable String password) {
    long seconds = Long.parseLong(url.get("connect_timeout", "0"));
    return new Postgresql(
        service,
        () -> Future.succeededFuture(Libpq.options(url)),
        password,
        url.get("search_path"),
        seconds > 0 ? seconds * 1_000 : CONNECT_MS);
  }

  /** The supplier is asked for each new connection. */
  public static Database at(
      PoolService service,
      Supplier<? extends Future<? extends SqlConnectOptions>> options,
      @Nullable String password) {
    return new Postgresql(
        service,
        () -> options.get().map(given -> List.of(new PgConnectOptions(given))),
        password,
        null,
        CONNECT_MS);
  }

  @Override
  String dialect(String sql) {
    return sql;
  }

  @Override
  Future<Link> connect(Role role) {
    // A user's supplier may answer on any thread, or never.
    Promise<List<PgConnectOptions>> supplied = Promise.promise();
    hosts.get().onComplete(given -> service.home.run(() -> supplied.handle(given)));
    return service
        .home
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
    PostgresLink link = new PostgresLink(service, options, role, searchPath);
    links.add(link);
    link.closed().onComplete(gone -> links.remove(link));
    return service
        .home
        .within(
            connectMs,
            link.open(payload -> listener.accept(payload)),
            () -> new IllegalStateException("no answer within " + connectMs + " ms"))
        .transform(
            outcome -> {
              if (outcome.succeeded()) {
                lastGoodHost = host % all.size();
                opened(link, role);
                return Future.succeededFuture(link);
              }
              link.close();
              failures.add(
                  options.getHost()
                      + ":"
                      + options.getPort()
                      + ": "
                      + PostgresLink.describe(outcome.cause()));
              return failures.size() < all.size()
                  ? connect(role, all, host + 1, failures)
                  : Future.failedFuture(
                      new IllegalStateException(String.join("; ", failures), outcome.cause()));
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
