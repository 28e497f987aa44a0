package dev.tidepool.web;

import dev.tidepool.ThreadPoolManager;
import dev.tidepool.api.PoolException;
import dev.tidepool.api.TaskContext;
import dev.tidepool.api.TaskOptions;
import dev.tidepool.pool.Pool;
import dev.tidepool.verticle.Task;
import io.vertx.core.Future;
import io.vertx.core.Handler;
import io.vertx.ext.web.RoutingContext;
import io.vertx.ext.web.handler.HttpException;
import java.util.concurrent.Callable;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Routes whose blocking code runs on a pool, under a type and a deadline. A refusal is 429 with
 * {@code Retry-After}, 503 or 504. When a client leaves, its task is cancelled but not interrupted,
 * since an interrupt closes a channel for all who share it.
 */
public final class PoolHandlers {
  private PoolHandlers() {}

  /**
   * Blocking code that answers a request.
   *
   * @param <T> what it returns
   */
  @FunctionalInterface
  public interface Responder<T extends @Nullable Object> {
    /** Runs on a worker thread. */
    T respond(RoutingContext context) throws Exception;
  }

  /** Blocking code that writes the response itself, or calls {@code next()}. */
  @FunctionalInterface
  public interface BlockingHandler {
    /** Runs on a worker thread. */
    void handle(RoutingContext context) throws Exception;
  }

  /** For {@code route.handler(…)}, in place of {@code route.blockingHandler(handler, false)}. */
  public static Handler<RoutingContext> blocking(
      ThreadPoolManager pool, String type, long deadlineMs, BlockingHandler handler) {
    return blocking(pool, type, deadlineMs, context -> null, handler);
  }

  /**
   * The same for requests that have a {@linkplain TaskOptions#setTenant tenant}. The function runs
   * on the event loop, and gives null or an empty text for none. A name that is too long gets 400.
   */
  public static Handler<RoutingContext> blocking(
      ThreadPoolManager pool,
      String type,
      long deadlineMs,
      Function<RoutingContext, @Nullable String> tenantOf,
      BlockingHandler handler) {
    Function<RoutingContext, Future<Boolean>> run =
        responding(
            pool,
            type,
            deadlineMs,
            tenantOf,
            context -> {
              handler.handle(context);
              return true;
            });
    return context -> run.apply(context).onFailure(failure -> fail(context, failure));
  }

  private static void fail(RoutingContext context, Throwable failure) {
    if (context.response().closed()
        || (context.response().ended() && failure instanceof HttpException)) {
      return;
    } else if (context.response().headWritten() && !context.response().ended()) {
      // The status has gone out, and only a broken stream can say that the rest will not come.
      context.response().reset();
    }
    context.fail(failure);
  }

  /** For {@code route.respond(…)}, which writes what the responder returns. */
  public static <T extends @Nullable Object> Function<RoutingContext, Future<T>> responding(
      ThreadPoolManager pool, String type, long deadlineMs, Responder<T> responder) {
    return responding(pool, type, deadlineMs, context -> null, responder);
  }

  /** The same for requests that have a tenant, as with {@code blocking}. */
  public static <T extends @Nullable Object> Function<RoutingContext, Future<T>> responding(
      ThreadPoolManager pool,
      String type,
      long deadlineMs,
      Function<RoutingContext, @Nullable String> tenantOf,
      Responder<T> responder) {
    TaskOptions common = new TaskOptions().setType(type).setDeadlineMs(deadlineMs);
    return context -> {
      String tenant = tenantOf.apply(context);
      TaskOptions options;
      try {
        options =
            tenant == null || tenant.isEmpty()
                ? common
                : new TaskOptions().setTenant(tenant).withDefaults(common);
      } catch (IllegalArgumentException tooLong) {
        return Future.failedFuture(new HttpException(400, tooLong));
      }
      GuardedResponse response = new GuardedResponse(context);
      Future<Void> answered = answered(context);
      Callable<T> body = () -> responder.respond(response.lendTo(TaskContext.current()));
      var task = Pool.of(pool).<T>submit(null, Task.Kind.CALLABLE, body, options);
      answered.onFailure(clientLeft -> task.abandon());
      return task.recover(
          failure -> {
            if (failure instanceof PoolException refusal) {
              response.takeBack(statusOf(refusal));
              return Future.failedFuture(toHttp(context, refusal));
            }
            return Future.failedFuture(failure);
          });
    };
  }

  /** Fails if the client leaves. Ask before a worker can end the response: Vert.x refuses after. */
  private static Future<Void> answered(RoutingContext context) {
    if (context.response().ended()) {
      return Future.succeededFuture();
    }
    return context.response().closed()
        ? Future.failedFuture("the client has left")
        : Future.future(promise -> context.addEndHandler(promise::handle));
  }

  /**
   * A failure handler for routes that submit tasks themselves, whose refusals Vert.x would answer
   * with 500: {@code router.route().failureHandler(PoolHandlers::refusals)}. It answers the
   * refusals of the other methods too, which Vert.x would log one by one. Other failures go on.
   */
  public static void refusals(RoutingContext context) {
    Throwable failure =
        context.failure() instanceof HttpException http ? http.getCause() : context.failure();
    int code =
        failure instanceof PoolException refusal ? toHttp(context, refusal).getStatusCode() : 500;
    if (code == 500 || context.response().headWritten()) {
      context.next();
    } else {
      context.response().setStatusCode(code);
      context.end(context.response().getStatusMessage());
    }
  }

  /** An unknown type or a bad payload is the service's mistake, not its client's. */
  private static int statusOf(PoolException refusal) {
    return switch (refusal.reason()) {
      case QUEUE_FULL, CLOSED, STORE_UNAVAILABLE, TIMEOUT, DEADLINE -> refusal.reason().code();
      case CANCELLED -> 503;
      case INVALID, UNKNOWN_TYPE, UNKNOWN_ID, RESULT_GONE, CRASHED -> 500;
    };
  }

  private static HttpException toHttp(RoutingContext context, PoolException refusal) {
    int code = statusOf(refusal);
    if (code == 429 && !context.response().headWritten()) {
      context.response().putHeader("Retry-After", "1");
    }
    return new HttpException(code, refusal);
  }
}
