package dev.tidepool.store.db;

import dev.tidepool.api.PoolException;
import dev.tidepool.pool.Pool;
import dev.tidepool.util.PoolEvent;
import java.util.Map;

/** The store's entries in {@code pool.events}. */
public final class Reports {
  private Reports() {}

  public static void tell(
      Pool pool, PoolEvent.Kind kind, String reason, Map<String, Object> details) {
    pool.runtime.report(new PoolEvent(kind, reason, details));
  }

  public static void failure(Pool pool, String reason) {
    tell(pool, PoolEvent.Kind.LOAD_FAILED, reason, Map.of());
  }

  public static void failure(Pool pool, Throwable failure) {
    if (!(failure instanceof PoolException ours && ours.reason() == PoolException.Reason.CLOSED)) {
      pool.runtime.report(PoolEvent.loadFailed(String.valueOf(failure.getMessage()), failure));
    }
  }
}
