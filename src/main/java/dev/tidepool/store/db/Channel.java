package dev.tidepool.store.db;

import dev.tidepool.api.PoolException;
import dev.tidepool.pool.Pool;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The calls of one role, one at a time, on a connection that is opened when it is needed and thrown
 * away at the first doubt. Owned by the pool's context.
 */
final class Channel {
  /** A firewall may forget a connection that is idle for longer, without telling either end. */
  private static final long LONGEST_IDLE_MS = 30_000;

  private record Call(List<Statement> statements, Promise<List<Row>> answer, long sendBy) {}

  private final Pool pool;
  private final Database database;
  private final Role role;
  private final Deque<Call> waiting = new ArrayDeque<>();

  private @Nullable Link link;
  private @Nullable Call sent;
  private boolean connecting;
  private boolean closed;

  /** When the present call was sent, or the last one answered. */
  private long since;

  Channel(Pool pool, Database database, Role role) {
    this.pool = pool;
    this.database = database;
    this.role = role;
  }

  Future<List<Row>> run(List<Statement> statements, long patienceMs) {
    if (closed) {
      return Future.failedFuture(closure());
    }
    // One that is sent with no time left would only cost its healthy connection.
    Call call = new Call(statements, Promise.promise(), System.nanoTime() + patienceMs * 750_000);
    Runnable cancelTimer =
        pool.home.after(patienceMs, () -> giveUp(call, Fault.silence(patienceMs)));
    call.answer.future().onComplete(answered -> cancelTimer.run());
    waiting.add(call);
    sendNext();
    return call.answer.future();
  }

  private void sendNext() {
    while (!waiting.isEmpty() && System.nanoTime() - waiting.element().sendBy > 0) {
      waiting
          .remove()
          .answer
          .tryFail(Fault.UNAVAILABLE.because("earlier calls left no time for this one", null));
    }
    if (sent != null || connecting || waiting.isEmpty()) {
      return;
    } else if (link == null || !link.isOpen() || quietMs() > LONGEST_IDLE_MS) {
      connect();
      return;
    }
    Call call = waiting.remove();
    sent = call;
    since = System.nanoTime();
    Future.succeededFuture(call.statements)
        .compose(link::run)
        .onComplete(
            (rows, failure) -> {
              if (isSent(call)) {
                finish(call, rows, failure);
              }
            });
  }

  @SuppressWarnings("ReferenceEquality") // Equal statements may be sent twice.
  private boolean isSent(Call call) {
    return sent == call;
  }

  private void finish(Call call, @Nullable List<Row> rows, @Nullable Throwable failure) {
    sent = null;
    since = System.nanoTime();
    if (failure != null && Fault.of(failure) == Fault.UNAVAILABLE) {
      discard();
    }
    try {
      call.answer.complete(rows, failure);
    } finally {
      sendNext();
    }
  }

  private void giveUp(Call call, PoolException why) {
    if (isSent(call)) {
      finish(call, null, why);
    } else {
      call.answer.tryFail(why);
    }
  }

  private void connect() {
    discard();
    connecting = true;
    Future.succeededFuture(role)
        .compose(database::connect)
        .onComplete(
            (opened, failure) -> {
              connecting = false;
              link = opened;
              since = System.nanoTime();
              if (closed) {
                discard();
              } else if (failure != null) {
                failWaiting(
                    Fault.UNAVAILABLE.because(String.valueOf(failure.getMessage()), failure));
              } else {
                sendNext();
              }
            });
  }

  /** Another connection has failed. This one goes too, unless it has only just been sent a call. */
  void distrust(long patienceMs) {
    if (sent == null) {
      discard();
    } else if (quietMs() >= patienceMs) {
      giveUp(sent, Fault.silence(patienceMs));
    }
  }

  void close() {
    closed = true;
    failWaiting(closure());
    if (sent != null) {
      giveUp(sent, closure());
    }
    discard();
  }

  private long quietMs() {
    return (System.nanoTime() - since) / 1_000_000;
  }

  private void failWaiting(PoolException why) {
    List<Call> calls = List.copyOf(waiting);
    waiting.clear();
    calls.forEach(call -> call.answer.tryFail(why));
  }

  private void discard() {
    if (link != null) {
      link.close();
      link = null;
    }
  }

  private PoolException closure() {
    return new PoolException(PoolException.Reason.CLOSED, "pool '" + pool.name + "' is closed");
  }
}
