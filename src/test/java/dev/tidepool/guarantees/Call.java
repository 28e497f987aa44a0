package dev.tidepool.guarantees;

import static java.util.concurrent.TimeUnit.SECONDS;

import dev.tidepool.api.ITask;
import dev.tidepool.api.PoolException;
import dev.tidepool.api.TaskContext;
import dev.tidepool.api.TaskOptions;
import io.vertx.core.eventbus.ReplyException;
import io.vertx.core.eventbus.ReplyFailure;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicInteger;

/** One task, by whichever way it comes in, and what became of it. */
final class Call {
  /** As much of an outcome as every way in can tell. */
  enum Outcome {
    SUCCEEDED,
    THREW,
    REFUSED,
    /** By a timeout, a deadline, a cancel or a close. */
    CALLED_OFF;

    static Outcome ofCode(int code) {
      return switch (code) {
        case 200 -> SUCCEEDED;
        case 500 -> THREW;
        case 429 -> REFUSED;
        case 409, 503, 504 -> CALLED_OFF;
        default -> throw new AssertionError("unexpected code " + code);
      };
    }

    static Outcome of(Throwable failure) {
      if (failure instanceof PoolException byPool) {
        return ofCode(byPool.reason().code());
      } else if (failure instanceof CancellationException) {
        return CALLED_OFF;
      } else if (failure instanceof ReplyException reply) {
        return reply.failureType() == ReplyFailure.NO_HANDLERS
            ? REFUSED
            : ofCode(reply.failureCode());
      }
      return failure == null ? SUCCEEDED : THREW;
    }
  }

  final String type;
  final TaskOptions options;
  final AtomicInteger runs = new AtomicInteger();
  final AtomicInteger timesTold = new AtomicInteger();
  final CountDownLatch began = new CountDownLatch(1);
  final CompletableFuture<Outcome> outcome = new CompletableFuture<>();

  /** The pool's name for it, once it has begun. */
  volatile String id;

  private final ITask body;

  Call(String type, TaskOptions options, ITask body) {
    this.type = type;
    this.options = options;
    this.body = body;
  }

  /** Throws whatever its body does, also where that must be unchecked. */
  @SuppressWarnings("unchecked")
  <E extends Throwable> boolean run() throws E {
    runs.incrementAndGet();
    id = TaskContext.current().id();
    began.countDown();
    try {
      body.executeTask();
      return true;
    } catch (Throwable thrown) {
      throw (E) thrown;
    }
  }

  void tell(Outcome told) {
    timesTold.incrementAndGet();
    outcome.complete(told);
  }

  Outcome await() {
    return outcome.orTimeout(30, SECONDS).join();
  }
}
