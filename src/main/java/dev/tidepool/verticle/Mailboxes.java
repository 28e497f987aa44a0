package dev.tidepool.verticle;

import io.vertx.core.Context;
import io.vertx.core.Vertx;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;

/** A pool's mailbox for each event loop of its Vert.x. Safe on any thread. */
final class Mailboxes {
  private final Vertx vertx;
  private final Map<Executor, Mailbox> byLoop = new ConcurrentHashMap<>();

  Mailboxes(Vertx vertx) {
    this.vertx = vertx;
  }

  /** Null unless the context is that of one of those loops. */
  @Nullable Mailbox of(@Nullable Context context) {
    // The loops of another Vert.x would stay in the map after it has closed.
    if (context == null || !context.isEventLoopContext() || context.owner() != vertx) {
      return null;
    }
    Executor loop = Internals.eventLoop(context);
    Mailbox known = byLoop.get(loop);
    return known != null
        ? known
        : byLoop.computeIfAbsent(
            loop,
            unused -> new Mailbox(loop, Internals.withoutDeployment(context), System::nanoTime));
  }

  void flush() {
    byLoop.values().forEach(Mailbox::flush);
  }
}
