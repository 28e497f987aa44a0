package dev.tidepool.web;

import dev.tidepool.ThreadPoolManager;
import io.vertx.core.buffer.Buffer;
import io.vertx.core.eventbus.EventBus;
import io.vertx.core.http.HttpServerResponse;
import io.vertx.core.json.JsonObject;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Stream;

/**
 * One pool's stats and events, from every node, as Server-Sent Events that start with the recent
 * past.
 */
final class Feed {
  private static final int STATS_KEPT = 900;
  private static final int EVENTS_KEPT = 100;
  private static final int MOST_CLIENTS = 64;

  /** A client that is this far behind, besides its history, is dropped. */
  private static final int MOST_UNSENT_BYTES = 1 << 20;

  // Owned by this object's monitor, since clients come on any event loop.
  private final Deque<Buffer> stats = new ArrayDeque<>();
  private final Deque<Buffer> limitChanges = new ArrayDeque<>();
  private final Deque<Buffer> otherEvents = new ArrayDeque<>();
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
          add(limit ? limitChanges : otherEvents, EVENTS_KEPT, frame("event", message.body()));
        });
  }

  private void addStats(JsonObject sample) {
    add(stats, STATS_KEPT, frame("stats", sample.put("time", System.currentTimeMillis())));
  }

  private synchronized void add(Deque<Buffer> history, int kept, Buffer frame) {
    history.add(frame);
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
        .forEach(history::appendBuffer);
    unsent.put(client, new AtomicLong());
    client.closeHandler(closed -> unsent.remove(client));
    client
        .setChunked(true)
        .putHeader("Content-Type", "text/event-stream")
        .write(history)
        .onFailure(gone -> unsent.remove(client));
    return true;
  }

  private void drop(HttpServerResponse client) {
    unsent.remove(client);
    client.reset();
  }

  /** JSON has no raw line breaks, so users' text cannot start a frame of its own. */
  private static Buffer frame(String name, JsonObject data) {
    return Buffer.buffer("event: " + name + "\ndata: " + data.encode() + "\n\n");
  }
}
