package dev.tidepool.verticle;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import io.vertx.core.Context;
import io.vertx.core.Future;
import io.vertx.core.Vertx;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;

/** The way back from a pool's workers to each event loop of its Vert.x. Safe on any thread. */
public final class Mailboxes {
  private final Vertx vertx;
  private final Map<Executor, Mailbox> byLoop = new ConcurrentHashMap<>();

  Mailboxes(Vertx vertx) {
    this.vertx = vertx;
  }

  /** Completes a future of that context: through its event loop's mailbox if it has one. */
  public <T extends @Nullable Object> void settle(
      Mailbox.Letter<T> future, @Nullable Context context, T result, @Nullable Throwable failure) {
    // The loops of another Vert.x would stay in the map after it has closed.
    if (context == null || !context.isEventLoopContext() || context.owner() != vertx) {
      future.settle(result, failure);
      return;
    }
    Executor loop = Internals.eventLoop(context);
    Mailbox mailbox = byLoop.get(loop);
    if (mailbox == null) {
      mailbox =
          byLoop.computeIfAbsent(
              loop,
              unused ->
                  new Mailbox(loop, Internals.dispatcher(Internals.withoutDeployment(context))));
    }
    mailbox.post(future, result, failure);
  }

  /** Completes when all that was posted has been opened, or a blocked loop has had that long. */
  Future<?> flush(Context asker, long nanos) {
    List<Future<Void>> last = new ArrayList<>();
    for (Mailbox mailbox : byLoop.values()) {
      Mailbox.Letter<Void> marker = new Mailbox.Letter<>(asker);
      mailbox.post(marker, null, null);
      last.add(marker.timeout(nanos, NANOSECONDS));
    }
    return Future.join(last);
  }
}
