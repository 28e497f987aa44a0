package dev.tidepool.web;

import dev.tidepool.ThreadPoolManager;
import dev.tidepool.api.internal.Check;
import io.vertx.core.buffer.Buffer;
import io.vertx.core.eventbus.EventBus;
import io.vertx.core.http.HttpServerResponse;
import io.vertx.core.json.JsonObject;
import io.vertx.ext.web.RoutingContext;
import java.util.ArrayDeque;
import java.util.Deque;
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
    EventBus bus = pool.service().vertx.eventBus();
    addStats(pool.stats().toJson());
    bus.<JsonObject>consumer(pool.name() + ".stats", message -> addStats(message.body()));
    bus.<JsonObject>consumer(
        pool.name() + ".events",
        message -> {
          // Apart, or a probing sizer would push out all the rarer news.
          boolean limit = "limit changed".equals(message.body().getString("event"));
          add(limit ? limitChanges : otherEvents, EVENTS_KEPT, "event", message.body());
        });
  }

  private void addStats(JsonObject sample) {
    add(stats, STATS_KEPT, "stats", sample.put("time", System.currentTimeMillis()));
  }

  private synchronized void add(Deque<Message> history, int kept, String name, JsonObject data) {
    Message message = new Message(++last, name, data.encode());
    Buffer frame = message.frame();
    history.add(message);
    if (history.size() > kept) {
      history.remove();
    }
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
