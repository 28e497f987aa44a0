package dev.tidepool.store;

import dev.tidepool.api.internal.Addresses;
import dev.tidepool.api.internal.Check;
import dev.tidepool.api.internal.Keys;
import io.vertx.core.json.JsonObject;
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

  final String url;
  @Nullable String password;
  long leaseMs = DEFAULT_LEASE_MS;
  long retentionMs = DEFAULT_RETENTION_MS;

  /** {@code sqlite:path}, or {@code postgresql://user@host:port/database}. */
  public StoreOptions(String url) {
    // The value is not shown, as it may hold a password.
    if (!url.matches("sqlite:[^:?][^?]*|postgres(ql)?://.+")) {
      throw new IllegalArgumentException(
          "url must be sqlite:PATH or postgresql://user@host:port/database");
    }
    this.url = url;
  }

  /** Reads the keys that {@link #toJson()} writes; one that is left out keeps its default. */
  public StoreOptions(JsonObject json) {
    this(String.valueOf(Check.onlyKeys(json, Keys.STORE).getValue("url", DEFAULT_URL)));
    leaseMs = Check.millis("leaseMs", json.getValue("leaseMs", leaseMs), 100);
    retentionMs = Check.millis("retentionMs", json.getValue("retentionMs", retentionMs), 0);
    if (json.getValue("password") instanceof String text) {
      password = text;
    } else if (json.getValue("password") != null) {
      throw new IllegalArgumentException("password must be a string; put it in quotes");
    }
  }

  /** Includes the password. */
  public JsonObject toJson() {
    return new JsonObject()
        .put("url", url)
        .put("password", password)
        .put("leaseMs", leaseMs)
        .put("retentionMs", retentionMs);
  }

  boolean isPostgres() {
    return Addresses.isPostgres(url);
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

  /** How long a task that succeeded or was cancelled can be looked up, and its id is known. */
  public StoreOptions setRetentionMs(long retentionMs) {
    this.retentionMs = Check.millis("retentionMs", retentionMs, 0);
    return this;
  }
}
