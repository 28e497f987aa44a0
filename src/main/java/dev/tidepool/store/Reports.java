package dev.tidepool.store;

import dev.tidepool.api.PoolException;
import dev.tidepool.api.internal.PoolEvent;
import dev.tidepool.internal.PoolService;
import java.util.Map;

/** The store's entries in {@code pool.events}. */
final class Reports {
  private Reports() {}

  static void failure(PoolService service, String reason) {
    service.report(PoolEvent.Kind.LOAD_FAILED, reason, Map.of());
  }

  static void failure(PoolService service, Throwable failure) {
    if (!(failure instanceof PoolException ours && ours.reason() == PoolException.Reason.CLOSED)) {
      service.report(PoolEvent.loadFailed(String.valueOf(failure.getMessage()), failure));
    }
  }

  static void loaded(PoolService service, int tasks) {
    service.report(PoolEvent.Kind.LOADED, "claimed from the store", Map.of("tasks", tasks));
  }

  static void lost(PoolService service, String id) {
    service.report(
        PoolEvent.Kind.LOST,
        "the lease ran out, so this node's result is refused",
        Map.of("id", id));
  }

  static void expired(PoolService service, int tasks) {
    service.report(
        PoolEvent.Kind.EXPIRED,
        "a node did not renew its leases, so its tasks are free to be claimed again",
        Map.of("tasks", tasks));
  }
}
