package dev.tidepool.store;

import dev.tidepool.pool.Pool;
import dev.tidepool.store.db.Database;
import dev.tidepool.store.db.PostgresUrl;
import dev.tidepool.store.db.Postgresql;
import dev.tidepool.store.db.Sqlite;
import dev.tidepool.util.Addresses;
import dev.tidepool.util.Check;
import dev.tidepool.util.Keys;
import io.vertx.core.Future;
import io.vertx.core.json.JsonObject;
import io.vertx.sqlclient.SqlConnectOptions;
import java.nio.file.Path;
import java.util.Objects;
import java.util.function.Supplier;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Where a pool's durable tasks are kept. A bad value or unknown key throws an {@link
 * IllegalArgumentException}.
 */
public final class StoreOptions {

  /** The default of {@code url}. */
  public static final String DEFAULT_URL = "sqlite:data/tidepool.db";

  /** The default of {@code leaseMs}. */
  public static final long DEFAULT_LEASE_MS = 20_000;

  /** The default of {@code retentionMs}. */
  public static final long DEFAULT_RETENTION_MS = 86_400_000;

  /** The default of {@code deadRetentionMs}: 90 days. */
  public static final long DEFAULT_DEAD_RETENTION_MS = 90 * 86_400_000L;

  /** The default of {@code unfitMs}: an hour. */
  public static final long DEFAULT_UNFIT_MS = 3_600_000;

  private static final Pattern SQLITE =
      Pattern.compile("(?:jdbc:)?sqlite:(:memory:|(?!:|file:)[^?]+)");

  private final @Nullable String url;
  private final @Nullable Supplier<? extends Future<? extends SqlConnectOptions>> connectOptions;
  @Nullable String password;
  long leaseMs = DEFAULT_LEASE_MS;
  long retentionMs = DEFAULT_RETENTION_MS;
  long deadRetentionMs = DEFAULT_DEAD_RETENTION_MS;
  long unfitMs = DEFAULT_UNFIT_MS;

  /**
   * {@code sqlite:path}, {@code sqlite::memory:} for tests, or a PostgreSQL URL as psql or JDBC
   * takes it.
   */
  public StoreOptions(String url) {
    this(url, null);
    if (Addresses.isPostgres(url)) {
      PostgresUrl unused = new PostgresUrl(url, System.getenv());
    } else if (!SQLITE.matcher(url).matches()) {
      // The value is not shown, as it may hold a password.
      throw new IllegalArgumentException(
          "url must be sqlite:PATH or postgresql://user@host:port/database");
    }
  }

  private StoreOptions(
      @Nullable String url,
      @Nullable Supplier<? extends Future<? extends SqlConnectOptions>> connectOptions) {
    this.url = url;
    this.connectOptions = connectOptions;
  }

  /** PostgreSQL, through Vert.x's own options. */
  public static StoreOptions connectingTo(SqlConnectOptions options) {
    return connectingWith(() -> Future.succeededFuture(options));
  }

  /**
   * PostgreSQL, with options that are asked for at each new connection, so that credentials can
   * rotate. The supplier is called on an event loop.
   */
  public static StoreOptions connectingWith(
      Supplier<? extends Future<? extends SqlConnectOptions>> options) {
    return new StoreOptions(null, Objects.requireNonNull(options, "options"));
  }

  StoreOptions copy() {
    StoreOptions copy =
        new StoreOptions(url, connectOptions)
            .setLeaseMs(leaseMs)
            .setRetentionMs(retentionMs)
            .setDeadRetentionMs(deadRetentionMs)
            .setUnfitMs(unfitMs);
    copy.password = password;
    return copy;
  }

  /** Reads the keys that {@link #toJson()} writes; one that is left out keeps its default. */
  public StoreOptions(JsonObject json) {
    this(String.valueOf(Check.onlyKeys(json, Keys.STORE).getValue("url", DEFAULT_URL)));
    leaseMs = Check.millis("leaseMs", json.getValue("leaseMs", leaseMs), 100);
    retentionMs = Check.millis("retentionMs", json.getValue("retentionMs", retentionMs), 0);
    deadRetentionMs =
        Check.millis("deadRetentionMs", json.getValue("deadRetentionMs", deadRetentionMs), 1);
    unfitMs = Check.millis("unfitMs", json.getValue("unfitMs", unfitMs), 0);
    if (json.getValue("password") instanceof String text) {
      password = text;
    } else if (json.getValue("password") != null) {
      throw new IllegalArgumentException("password must be a string; put it in quotes");
    }
  }

  /** Includes the password. Connect options have no JSON form, and leave {@code url} null. */
  public JsonObject toJson() {
    return new JsonObject()
        .put("url", url)
        .put("password", password)
        .put("leaseMs", leaseMs)
        .put("retentionMs", retentionMs)
        .put("deadRetentionMs", deadRetentionMs)
        .put("unfitMs", unfitMs);
  }

  boolean isPostgres() {
    return url == null || Addresses.isPostgres(url);
  }

  Database database(Pool pool) {
    if (url == null) {
      return Postgresql.at(pool, Objects.requireNonNull(connectOptions), password);
    }
    Matcher file = SQLITE.matcher(url);
    return file.matches()
        ? Sqlite.at(
            pool, file.group(1).equals(":memory:") ? null : Path.of(file.group(1)).toAbsolutePath())
        : Postgresql.at(pool, new PostgresUrl(url, System.getenv()), password);
  }

  /** For PostgreSQL, in place of one in the URL. */
  public StoreOptions setPassword(String password) {
    this.password = password;
    return this;
  }

  /** How long after its last sign of life a node loses its tasks to the others. */
  public StoreOptions setLeaseMs(long leaseMs) {
    this.leaseMs = Check.millis("leaseMs", leaseMs, 100);
    return this;
  }

  /** How long a dead task is kept. A warning comes a tenth of that before it is deleted. */
  public StoreOptions setDeadRetentionMs(long deadRetentionMs) {
    this.deadRetentionMs = Check.millis("deadRetentionMs", deadRetentionMs, 1);
    return this;
  }

  /** How long a task whose payload no node can read waits for one that can, before it is dead. */
  public StoreOptions setUnfitMs(long unfitMs) {
    this.unfitMs = Check.millis("unfitMs", unfitMs, 0);
    return this;
  }

  /** How long a task that succeeded or was cancelled can be looked up, and its id is known. */
  public StoreOptions setRetentionMs(long retentionMs) {
    this.retentionMs = Check.millis("retentionMs", retentionMs, 0);
    return this;
  }
}
