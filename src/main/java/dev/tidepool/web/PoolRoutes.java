package dev.tidepool.web;

import dev.tidepool.ThreadPoolManager;
import dev.tidepool.api.TaskStatus;
import dev.tidepool.bus.Commands;
import dev.tidepool.bus.Messages;
import dev.tidepool.bus.Replies;
import dev.tidepool.core.Outcomes;
import dev.tidepool.pool.Pool;
import dev.tidepool.pool.Submission;
import dev.tidepool.util.Check;
import io.vertx.core.Context;
import io.vertx.core.Future;
import io.vertx.core.json.JsonObject;
import io.vertx.ext.web.Router;
import io.vertx.ext.web.RoutingContext;
import io.vertx.ext.web.handler.HttpException;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.function.Consumer;

/** The routes under {@code /api/pools/:name}. */
final class PoolRoutes {
  private static final String POOL = "/api/pools/:name/";

  /** The actions whose paths are not their names. */
  private static final Map<String, String> PATHS =
      Map.of("show", "task", "list", "tasks", "count", "counts");

  private record Served(Pool pool, Commands commands, Feed feed) {}

  private final Map<String, Served> pools = new ConcurrentSkipListMap<>();

  void add(ThreadPoolManager pool) {
    pools.put(pool.name(), new Served(Pool.of(pool), new Commands(Pool.of(pool)), new Feed(pool)));
  }

  void remove(ThreadPoolManager pool) {
    pools.remove(pool.name());
  }

  void addTo(Router router) {
    router.post(POOL + "tasks").handler(this::submit);
    Routes.get(router, POOL + "tasks/:id")
        .handler(context -> answer(context, served(context).commands.status(id(context))));
    router
        .delete(POOL + "tasks/:id")
        .handler(context -> answer(context, served(context).commands.cancel(id(context))));
    for (Commands.Action action : Commands.Action.values()) {
      String name = Check.label(action);
      String path = POOL + PATHS.getOrDefault(name, name);
      if (!action.changes) {
        Routes.get(router, path).handler(context -> query(context, name));
      } else if (action != Commands.Action.CLEAR) {
        router.post(path).handler(context -> control(context, name, Bodies.json(context)));
      }
    }
    Routes.get(router, POOL + "history")
        .handler(context -> served(context).feed.sendHistory(context));
    router.post(POOL + "dead/:id/retry").handler(context -> control(context, "retry", id(context)));
    router
        .get(POOL + "stream")
        .handler(
            context -> {
              if (!served(context).feed.subscribe(context.response())) {
                throw new HttpException(429, "too many event streams are open");
              }
            });
  }

  private void submit(RoutingContext context) {
    Pool service = served(context).pool;
    Submission task;
    try {
      task = Submission.parse(Bodies.json(context), true);
    } catch (IllegalArgumentException malformed) {
      service.scheduler.reject(malformed);
      throw malformed;
    }
    Runnable release = Bodies.hold(context);
    Context eventLoop = context.vertx().getOrCreateContext();
    Consumer<TaskStatus> listener =
        !task.awaitsResult()
            ? status -> release.run()
            : status -> {
              release.run();
              eventLoop.runOnContext(ignored -> sendOutcome(context, status));
            };
    new Messages(service)
        .submit(task, listener)
        .onComplete(
            receipt -> {
              if (receipt.failed() || receipt.result().durable()) {
                release.run();
              }
              if (receipt.failed()) {
                context.fail(receipt.cause());
              } else if (!task.awaitsResult()) {
                Responses.send(context, 202, Replies.accepted(receipt.result()));
              } else if (context.response().closed()) {
                receipt.result().senderLeft().run();
              } else if (!context.response().ended()) {
                context.addEndHandler(
                    ended -> {
                      if (ended.failed()) {
                        receipt.result().senderLeft().run();
                      }
                    });
              }
            });
  }

  private static void sendOutcome(RoutingContext context, TaskStatus status) {
    if (status.failure() == null) {
      Responses.send(context, 200, Replies.status(status));
    } else {
      Responses.error(
          context, Outcomes.code(status), Outcomes.error(status), Replies.status(status));
    }
  }

  private void control(RoutingContext context, String action, JsonObject body) {
    context.queryParams().forEach((name, value) -> body.put(name, value));
    answer(context, served(context).commands.control(body.put("action", action)));
  }

  /** In a search, what is not about the page is the filter. */
  private void query(RoutingContext context, String action) {
    if (!List.of("list", "count", "errors").contains(action)) {
      control(context, action, new JsonObject());
      return;
    }
    JsonObject filter = new JsonObject();
    JsonObject body = JsonObject.of("action", action, "filter", filter);
    context
        .queryParams()
        .forEach(
            (name, value) ->
                (name.equals("page") || name.equals("limit") ? body : filter).put(name, value));
    answer(context, served(context).commands.control(body));
  }

  private static void answer(RoutingContext context, Future<JsonObject> answer) {
    answer.onComplete(body -> Responses.send(context, 200, body), context::fail);
  }

  private static JsonObject id(RoutingContext context) {
    return JsonObject.of("id", context.pathParam("id"));
  }

  private Served served(RoutingContext context) {
    Served served = pools.get(context.pathParam("name"));
    if (served == null) {
      throw new HttpException(
          404,
          "unknown pool " + Check.show(context.pathParam("name")) + "; served: " + pools.keySet());
    }
    // Until then it has no store, and would call the stored tasks unknown.
    if (served.pool.scheduler.isNew()) {
      throw new HttpException(503, "the pool has not started yet");
    }
    return served;
  }
}
