package dev.tidepool.internal;

import dev.tidepool.api.PoolException;
import dev.tidepool.api.internal.Check;
import io.vertx.core.Future;
import io.vertx.core.eventbus.DeliveryOptions;
import io.vertx.core.eventbus.EventBus;
import io.vertx.core.eventbus.Message;
import io.vertx.core.eventbus.ReplyException;
import io.vertx.core.eventbus.ReplyFailure;
import io.vertx.core.json.JsonObject;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** Takes a command to the node that it concerns. Outside a cluster that is always this one. */
public final class ClusterCommands {
  private static final DeliveryOptions PATIENCE = new DeliveryOptions().setSendTimeout(5_000);
  private static final Set<String> FOR_ALL_NODES = Set.of("resize", "pause", "resume", "clear");

  private final EventBus bus;
  private final String name;
  private final PoolService pool;
  private final Commands local;
  private final TaskCommands tasks;

  public ClusterCommands(PoolService pool) {
    bus = pool.vertx.eventBus();
    name = pool.name;
    this.pool = pool;
    local = new Commands(pool);
    tasks = new TaskCommands(pool, (node, query) -> askIfThere(node, "tasks", query));
  }

  public static String address(String pool, String node) {
    return pool + ".node." + node;
  }

  public Future<JsonObject> cancel(JsonObject body) {
    return orElsewhere(local.cancel(body), "cancel", body);
  }

  public Future<JsonObject> status(JsonObject body) {
    return orElsewhere(local.status(body), "status", body);
  }

  /** Without a {@code node}, a change goes to every node, and a question to this one. */
  public Future<JsonObject> control(JsonObject body) {
    if (TaskCommands.ACTIONS.contains(String.valueOf(body.getValue("action")))) {
      return tasks.run(body);
    } else if (body.getValue("type") != null && body.getValue("node") == null) {
      return controlType(body);
    }
    String node = body.getValue("node") == null ? null : Check.text("node", body.getValue("node"));
    if (node != null && !node.equals(pool.node)) {
      return ask(node, "control", body)
          .recover(
              failure ->
                  Future.failedFuture(
                      isAbsent(failure)
                          ? new PoolException(
                              PoolException.Reason.UNKNOWN_ID,
                              "no node " + Check.show(node) + " runs this pool")
                          : failure));
    }
    Future<JsonObject> here = local.control(body);
    return node != null || !FOR_ALL_NODES.contains(body.getString("action"))
        ? here
        : Future.join(askOthers("control", body)).compose(all -> here);
  }

  /**
   * A store tells every node that shares it. Without one, a node that lacks the type is no error.
   */
  private Future<JsonObject> controlType(JsonObject body) {
    Future<JsonObject> here = local.control(body);
    if (pool.store().isPresent()) {
      return here;
    }
    List<Future<Optional<JsonObject>>> others = askOthers("control", body);
    return Future.join(others)
        .compose(
            all ->
                here.recover(
                    failure ->
                        others.stream()
                            .flatMap(other -> other.result().stream())
                            .findAny()
                            .map(Future::succeededFuture)
                            .orElse(here)));
  }

  private Future<JsonObject> orElsewhere(Future<JsonObject> here, String command, JsonObject body) {
    return here.recover(
        failure -> {
          if (!isAbsent(failure)) {
            return here;
          }
          List<Future<Optional<JsonObject>>> answers = askOthers(command, body);
          // A node that does not answer may have the task, so then it is not unknown.
          return Future.join(answers)
              .transform(
                  all ->
                      answers.stream()
                          .filter(Future::succeeded)
                          .flatMap(answer -> answer.result().stream())
                          .findAny()
                          .map(Future::succeededFuture)
                          .orElse(all.failed() ? Future.failedFuture(all.cause()) : here));
        });
  }

  private List<Future<Optional<JsonObject>>> askOthers(String command, JsonObject body) {
    return pool.otherNodes().stream().map(node -> askIfThere(node, command, body)).toList();
  }

  private Future<Optional<JsonObject>> askIfThere(String node, String command, JsonObject body) {
    return ask(node, command, body)
        .map(Optional::of)
        .recover(
            failure ->
                isAbsent(failure)
                    ? Future.succeededFuture(Optional.empty())
                    : Future.failedFuture(failure));
  }

  private Future<JsonObject> ask(String node, String command, JsonObject body) {
    return bus.<JsonObject>request(
            address(name, node), JsonObject.of("command", command, "body", body), PATIENCE)
        .map(Message::body);
  }

  private static boolean isAbsent(Throwable failure) {
    return Replies.code(failure) == 404
        || (failure instanceof ReplyException reply
            && reply.failureType() == ReplyFailure.NO_HANDLERS);
  }
}
