package dev.tidepool.verticle;

import static java.util.Objects.requireNonNull;

import dev.tidepool.util.Failures;
import dev.tidepool.util.Log;
import dev.tidepool.util.PoolEvent;
import io.vertx.core.json.Json;
import io.vertx.core.json.JsonObject;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** Publishes {@code pool.events}, and logs what nobody else is told. Safe on any thread. */
public final class EventFeed {

  private static final int FAILURES_KEPT = 50;

  private record Failure(PoolEvent event, long time) {}

  /** It becomes an event only if it is published, as one a second is. */
  private record Refusal(String reason, @Nullable String type, @Nullable String tenant) {}

  private final Coalescer<Refusal> refusals;

  /** Newest first. Owned by its own monitor. */
  private final Deque<Failure> failures = new ArrayDeque<>();

  private final PoolRuntime pool;
  private final Map<PoolEvent.Kind, Coalescer<PoolEvent>> published =
      new EnumMap<>(PoolEvent.Kind.class);
  private final Map<PoolEvent.Kind, Coalescer<PoolEvent>> logged =
      new EnumMap<>(PoolEvent.Kind.class);

  EventFeed(PoolRuntime pool) {
    this.pool = pool;
    refusals =
        new Coalescer<>(
            pool.home,
            (last, count) ->
                publishNow(PoolEvent.refused(last.reason, last.type, last.tenant), count));
    for (PoolEvent.Kind kind : PoolEvent.Kind.values()) {
      published.put(kind, new Coalescer<>(pool.home, this::publishNow));
      logged.put(kind, new Coalescer<>(pool.home, this::logNow));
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

  public void publish(PoolEvent whole) {
    PoolEvent event = whole.small();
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
      pool.home.run(() -> publishNow(event, 1));
    }
    if (event.logged()) {
      log(whole);
    }
  }

  void refused(String reason, @Nullable String type, @Nullable String tenant) {
    refusals.offer(new Refusal(reason, type, tenant));
  }

  void countFailure() {
    requireNonNull(published.get(PoolEvent.Kind.TASK_FAILED)).repeat();
  }

  public void log(PoolEvent event) {
    requireNonNull(logged.get(event.kind())).offer(event);
  }

  void flush() {
    refusals.flush();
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
    pool.observers.event(
        event.kind().label,
        event.details().get("firings") instanceof Long firings ? firings : count);
    pool.publish("events", () -> toJson(event, count));
  }

  private void logNow(PoolEvent event, long count) {
    StringBuilder line =
        new StringBuilder(
            pool.options.getName() + ": " + event.kind().label + ": " + event.reason());
    JsonObject details = new JsonObject(new TreeMap<>(event.details()));
    if (count > 1) {
      details.put("count", count);
    }
    details.forEach(
        detail ->
            line.append("; ")
                .append(detail.getKey())
                .append('=')
                .append(Json.encode(detail.getValue())));
    Log.warn(line.toString(), event.thrown());
  }

  private JsonObject toJson(PoolEvent event, long count) {

    JsonObject json =
        new JsonObject()
            .put("event", event.kind().label)
            .put("pool", pool.options.getName())
            .put("node", pool.peers.self)
            .put("time", System.currentTimeMillis())
            .put("reason", event.reason())
            .put("count", count);
    event.details().forEach(json::put);
    Throwable thrown = event.thrown();
    if (thrown != null) {
      json.mergeIn(Failures.toJson(thrown, false)).remove("error");
    }
    return json;
  }
}
