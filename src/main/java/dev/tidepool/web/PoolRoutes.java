package dev.tidepool.web;

import dev.tidepool.ThreadPoolManager;
import dev.tidepool.api.TaskStatus;
import dev.tidepool.api.internal.Check;
import dev.tidepool.internal.ClusterCommands;
import dev.tidepool.internal.PoolService;
import dev.tidepool.internal.Replies;
import dev.tidepool.internal.Submission;
import io.vertx.core.Context;
import io.vertx.core.Future;
import io.vertx.core.json.JsonObject;
import io.vertx.ext.web.Router;
import io.vertx.ext.web.RoutingContext;
import io.vertx.ext.web.handler.HttpException;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;

/** The routes under {@code /api/pools/:name}. */
final class PoolRoutes {
  private static final String POOL = "/api/pools/:name/";

  private record Served(PoolService service, ClusterCommands commands, Feed feed) {}

  private final Map<String, Served> pools = new LinkedHashMap<>();

  PoolRoutes(List<ThreadPoolManager> served) {
    served.forEach(
        pool ->
            pools.put(
                pool.name(),
                new Served(pool.service(), new ClusterCommands(pool.service()), new Feed(pool))));
  }

  void addTo(Router router) {
    router.post(POOL + "tasks").handler(this::submit);
    Routes.get(router, POOL + "tasks/:id")
        .handler(context -> answer(context, served(context).commands.status(id(context))));
    router
        .delete(POOL + "tasks/:id")
        .handler(context -> answer(context, served(context).commands.cancel(id(context))));
    for (String action : List.of("stats", "running", "failures", "dead", "schedules")) {
      Routes.get(router, POOL + action)
          .handler(context -> control(context, action, new JsonObject()));
    }
    Routes.get(router, POOL + "task")
        .handler(context -> control(context, "show", new JsonObject()));
    Map.of("tasks", "list", "counts", "count", "errors", "errors")
        .forEach(
            (path, action) ->
                Routes.get(router, POOL + path).handler(context -> search(context, action)));
    Routes.get(router, POOL + "history")
        .handler(context -> served(context).feed.sendHistory(context));
    for (String action :
        List.of(
            "resize", "pause", "resume", "retry", "runNow", "cancel", "discard", "runSchedule")) {
      router.post(POOL + action).handler(context -> control(context, action, Bodies.json(context)));
    }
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
    PoolService service = served(context).service;
    Submission task;
    try {
      task = Submission.parse(Bodies.json(context), true);
    } catch (IllegalArgumentException malformed) {
      service.reject(malformed);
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
    service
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
      Responses.error(context, Replies.code(status), Replies.error(status), Replies.status(status));
    }
  }

  private void control(RoutingContext context, String action, JsonObject body) {
    context.queryParams().forEach((name, value) -> body.put(name, value));
    answer(context, served(context).commands.control(body.put("action", action)));
  }

  /** What is not about the page is the filter. */
  private void search(RoutingContext context, String action) {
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
    return served;
  }
}
