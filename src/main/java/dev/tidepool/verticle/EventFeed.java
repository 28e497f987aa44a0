package dev.tidepool.verticle;

import static java.util.Objects.requireNonNull;

import dev.tidepool.api.internal.PoolEvent;
import io.vertx.core.json.JsonObject;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;

/** Publishes {@code pool.events}, and logs what nobody else is told. Safe on any thread. */
public final class EventFeed {
  private static final System.Logger LOG = System.getLogger("dev.tidepool");

  private static final int FAILURES_KEPT = 50;

  private record Failure(PoolEvent event, long time) {}

  /** Newest first. Owned by its own monitor. */
  private final Deque<Failure> failures = new ArrayDeque<>();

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

  /** The latest {@code task failed} events, newest first and not coalesced. */
  public List<JsonObject> recentFailures() {
    List<Failure> latest;
    synchronized (failures) {
      latest = List.copyOf(failures);
    }
    return latest.stream()
        .map(failure -> toJson(failure.event, 1).put("time", failure.time))
        .toList();
  }

  void publish(PoolEvent event) {
    if (event.kind() == PoolEvent.Kind.TASK_FAILED) {
      synchronized (failures) {
        failures.addFirst(new Failure(event, System.currentTimeMillis()));
        if (failures.size() > FAILURES_KEPT) {
          failures.removeLast();
        }
      }
    }
    if (event.kind().floods) {
      requireNonNull(published.get(event.kind())).offer(event);
    } else {
      pool.atHome(() -> publishNow(event, 1));
    }
    if (event.logged()) {
      log(event);
    }
  }

  public void log(PoolEvent event) {
    requireNonNull(logged.get(event.kind())).offer(event);
  }

  void flush() {
    published.values().forEach(Coalescer::flush);
    logged.values().forEach(Coalescer::flush);
  }

  /** On the supervisor's context, when no timer will run any more. */
  void publishLast(PoolEvent event) {
    publishNow(event, 1);
    if (event.logged()) {
      logNow(event, 1);
    }
  }

  private void publishNow(PoolEvent event, long count) {
    pool.observers.event(event.kind().label, count);
    pool.vertx.eventBus().publish(pool.options.getName() + ".events", toJson(event, count));
  }

  /** As JSON, so that users' text cannot pose as a line of the log. */
  private void logNow(PoolEvent event, long count) {
    LOG.log(System.Logger.Level.WARNING, () -> toJson(event, count).encode());
  }

  private JsonObject toJson(PoolEvent event, long count) {

    JsonObject json =
        new JsonObject()
            .put("event", event.kind().label)
            .put("pool", pool.options.getName())
            .put("node", pool.node)
            .put("time", System.currentTimeMillis())
            .put("reason", event.reason())
            .put("count", count);
    event.details().get().forEach(json::put);
    return json;
  }
}
