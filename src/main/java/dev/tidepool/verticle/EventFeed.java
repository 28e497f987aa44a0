package dev.tidepool.verticle;

import static java.util.Objects.requireNonNull;

import dev.tidepool.core.PoolEvent;
import io.vertx.core.json.JsonObject;
import java.util.EnumMap;
import java.util.Map;

/** Publishes {@code pool.events}, and logs what nobody else is told. Safe on any thread. */
final class EventFeed {
  private static final System.Logger LOG = System.getLogger("dev.tidepool");

  private final PoolRuntime pool;
  private final Map<PoolEvent.Kind, Coalescer<PoolEvent>> published =
      new EnumMap<>(PoolEvent.Kind.class);
  private final Map<PoolEvent.Kind, Coalescer<PoolEvent>> logged =
      new EnumMap<>(PoolEvent.Kind.class);

  EventFeed(PoolRuntime pool) {
    this.pool = pool;
    for (PoolEvent.Kind kind : PoolEvent.Kind.values()) {
      published.put(kind, new Coalescer<>(pool, this::publishNow));
      logged.put(kind, new Coalescer<>(pool, this::logNow));
    }
  }

  void publish(PoolEvent event) {
    if (event.kind().floods) {
      requireNonNull(published.get(event.kind())).offer(event);
    } else {
      pool.atHome(() -> publishNow(event, 1));
    }
    if (event.kind().warns) {
      log(event);
    }
  }

  void log(PoolEvent event) {
    requireNonNull(logged.get(event.kind())).offer(event);
  }

  void flush() {
    published.values().forEach(Coalescer::flush);
    logged.values().forEach(Coalescer::flush);
  }

  void publishNow(PoolEvent event, long count) {
    pool.vertx.eventBus().publish(pool.options.getName() + ".events", toJson(event, count));
  }

  /** As JSON, so that users' text cannot pose as a line of the log. */
  void logNow(PoolEvent event, long count) {
    LOG.log(System.Logger.Level.WARNING, () -> toJson(event, count).encode());
  }

  private JsonObject toJson(PoolEvent event, long count) {
    JsonObject json =
        new JsonObject()
            .put("event", event.kind().label)
            .put("pool", pool.options.getName())
            .put("node", pool.node)
            .put("time", System.currentTimeMillis())
            .put("reason", event.reason().get())
            .put("count", count);
    event.details().get().forEach(json::put);
    return json;
  }
}
