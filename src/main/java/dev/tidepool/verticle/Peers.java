package dev.tidepool.verticle;

import io.vertx.core.Future;
import io.vertx.core.Vertx;
import io.vertx.core.eventbus.DeliveryOptions;
import io.vertx.core.eventbus.ReplyException;
import io.vertx.core.eventbus.ReplyFailure;
import io.vertx.core.json.JsonObject;
import java.util.List;
import java.util.Optional;
import java.util.UUID;

/** The same pool on the other nodes of a cluster. Safe on any thread. */
public final class Peers {
  private static final long PATIENCE_MS = 5_000;
  private static final String PROCESS = UUID.randomUUID().toString().substring(0, 8);

  /** The cluster's id for this node, or one made up for this process. */
  public final String self;

  private final Vertx vertx;
  private final String pool;

  Peers(Vertx vertx, String pool) {
    this.vertx = vertx;
    this.pool = pool;
    self = vertx.isClustered() ? Internals.nodeId(vertx) : PROCESS;
  }

  /** Whether or not they run this pool. */
  public List<String> others() {
    return vertx.isClustered()
        ? Internals.nodes(vertx).stream().filter(node -> !node.equals(self)).toList()
        : List.of();
  }

  public String address(String node) {
    return pool + ".node." + node;
  }

  /** Gives nothing if the node does not run this pool, or does not know the task or type. */
  public Future<Optional<JsonObject>> ask(String node, String command, JsonObject body) {
    return ask(node, command, body, PATIENCE_MS);
  }

  public Future<Optional<JsonObject>> ask(
      String node, String command, JsonObject body, long patienceMs) {
    return vertx
        .eventBus()
        .<JsonObject>request(
            address(node),
            JsonObject.of("command", command, "body", body),
            new DeliveryOptions().setSendTimeout(patienceMs))
        .map(reply -> Optional.of(reply.body()))
        .recover(failure -> noAnswer(node, failure));
  }

  private static Future<Optional<JsonObject>> noAnswer(String node, Throwable failure) {
    if (failure instanceof ReplyException reply) {
      if (reply.failureCode() == 404 || reply.failureType() == ReplyFailure.NO_HANDLERS) {
        return Future.succeededFuture(Optional.empty());
      } else if (reply.failureType() == ReplyFailure.RECIPIENT_FAILURE) {
        return Future.failedFuture(failure);
      }
    }
    return Future.failedFuture(
        new ReplyException(ReplyFailure.TIMEOUT, "node " + node + " does not answer"));
  }

  public List<Future<Optional<JsonObject>>> askAll(String command, JsonObject body) {
    return others().stream().map(node -> ask(node, command, body)).toList();
  }
}
