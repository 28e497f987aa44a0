package dev.tidepool.web;

import dev.tidepool.ThreadPoolManager;
import dev.tidepool.pool.Pool;
import dev.tidepool.util.Check;
import io.vertx.core.buffer.Buffer;
import io.vertx.core.eventbus.EventBus;
import io.vertx.core.http.HttpServerResponse;
import io.vertx.core.json.JsonObject;
import io.vertx.ext.web.RoutingContext;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * One pool's stats and events, from every node, as Server-Sent Events that start with the recent
 * past, or to poll for.
 */
final class Feed {
  private static final int STATS_KEPT = 900;

  /** With all of 1,000 types in each sample, the past would take a quarter of a gigabyte. */
  private static final int TYPES_KEPT = 16;

  private static final int EVENTS_KEPT = 100;
  private static final int MOST_CLIENTS = 64;

  /** A client that is this far behind, besides its history, is dropped. */
  private static final int MOST_UNSENT_BYTES = 1 << 20;

  private record Message(long number, String name, String json) {
    /** JSON has no raw line breaks, so users' text cannot start a frame of its own. */
    Buffer frame() {
      return Buffer.buffer("event: " + name + "\ndata: " + json + "\n\n");
    }
  }

  /** Tells a client that polls that the numbers have begun again. */
  private final String id = UUID.randomUUID().toString();

  // Owned by this object's monitor, since clients come on any event loop.
  private final Deque<Message> stats = new ArrayDeque<>();
  private final Deque<Message> limitChanges = new ArrayDeque<>();
  private final Deque<Message> otherEvents = new ArrayDeque<>();
  private long last;
  private final Map<HttpServerResponse, AtomicLong> unsent = new ConcurrentHashMap<>();

  Feed(ThreadPoolManager pool) {
    EventBus bus = Pool.of(pool).vertx.eventBus();
    addStats(pool.stats().toJson());
    bus.<JsonObject>consumer(pool.name() + ".stats", message -> addStats(message.body()));
    bus.<JsonObject>consumer(
        pool.name() + ".events",
        message -> {
          // Apart, or a probing sizer would push out all the rarer news.
          boolean limit = "limit changed".equals(message.body().getString("event"));
          add(
              limit ? limitChanges : otherEvents,
              EVENTS_KEPT,
              "event",
              message.body(),
              message.body());
        });
  }

  private void addStats(JsonObject sample) {
    sample.put("time", System.currentTimeMillis());
    JsonObject brief = withBusiestTypes(sample, "active", "queued", "rate");
    // Their lists of types would undo that saving.
    brief.remove("downstreams");
    JsonObject stored = sample.getJsonObject("stored");
    if (stored != null) {
      brief.put("stored", withBusiestTypes(stored, "due", "claimed"));
    }
    add(stats, STATS_KEPT, "stats", sample, brief);
  }

  /** A shallow copy, with the types in which these figures add up to the most. */
  private static JsonObject withBusiestTypes(JsonObject all, String... figures) {
    JsonObject types = all.getJsonObject("types");
    JsonObject busiest = new JsonObject();
    types.fieldNames().stream()
        .map(
            type ->
                Map.entry(
                    type,
                    Stream.of(figures).mapToDouble(types.getJsonObject(type)::getDouble).sum()))
        .sorted(Map.Entry.<String, Double>comparingByValue().reversed())
        .limit(TYPES_KEPT)
        .forEach(load -> busiest.put(load.getKey(), types.getValue(load.getKey())));
    return new JsonObject(new LinkedHashMap<>(all.getMap())).put("types", busiest);
  }

  /** Open streams get the whole message, and the history keeps the brief one. */
  private synchronized void add(
      Deque<Message> history, int kept, String name, JsonObject whole, JsonObject brief) {
    history.add(new Message(++last, name, brief.encode()));
    if (history.size() > kept) {
      history.remove();
    }
    if (unsent.isEmpty()) {
      return;
    }
    Buffer frame = new Message(last, name, whole.encode()).frame();
    unsent.forEach(
        (client, bytes) -> {
          if (bytes.addAndGet(frame.length()) > MOST_UNSENT_BYTES) {
            drop(client);
          } else {
            client.write(frame).onComplete(written -> bytes.addAndGet(-frame.length()));
          }
        });
  }

  /** Returns false if there are too many clients. */
  synchronized boolean subscribe(HttpServerResponse client) {
    if (unsent.size() == MOST_CLIENTS) {
      return false;
    }
    Buffer history = Buffer.buffer("retry: 1000\n\n");
    Stream.of(stats, limitChanges, otherEvents)
        .flatMap(Deque::stream)
        .map(Message::frame)
        .forEach(history::appendBuffer);
    unsent.put(client, new AtomicLong());
    client.closeHandler(closed -> unsent.remove(client));
    client
        .setChunked(true)
        .putHeader("Content-Type", "text/event-stream")
        // Or nginx would hold events back until its buffer is full.
        .putHeader("X-Accel-Buffering", "no")
        .write(history)
        .onFailure(gone -> unsent.remove(client));
    return true;
  }

  private void drop(HttpServerResponse client) {
    unsent.remove(client);
    client.reset();
  }

  /** The stats and limit changes that came after the number in the query. */
  synchronized void sendHistory(RoutingContext context) {
    long after =
        context.queryParam("feed").contains(id)
            ? Check.whole("after", context.queryParams().get("after"), 0, Long.MAX_VALUE)
            : 0;
    Function<Deque<Message>, String> news =
        kept ->
            kept.stream()
                .filter(message -> message.number > after)
                .map(Message::json)
                .collect(Collectors.joining(","));
    context
        .response()
        .putHeader("Content-Type", "application/json")
        .end(
            "{\"feed\":\"%s\",\"last\":%s,\"time\":%s,\"stats\":[%s],\"limitChanges\":[%s]}"
                .formatted(
                    id,
                    last,
                    System.currentTimeMillis(),
                    news.apply(stats),
                    news.apply(limitChanges)));
  }
}
