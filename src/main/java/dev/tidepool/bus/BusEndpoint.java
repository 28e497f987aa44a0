package dev.tidepool.bus;

import dev.tidepool.api.ITask;
import dev.tidepool.api.TaskStatus;
import dev.tidepool.api.internal.Check;
import dev.tidepool.internal.ClusterCommands;
import dev.tidepool.internal.Commands;
import dev.tidepool.internal.PoolService;
import dev.tidepool.internal.Receipt;
import dev.tidepool.internal.Replies;
import dev.tidepool.internal.Submission;
import io.vertx.core.Future;
import io.vertx.core.eventbus.EventBus;
import io.vertx.core.eventbus.Message;
import io.vertx.core.eventbus.MessageConsumer;
import io.vertx.core.json.JsonObject;
import java.util.function.Function;

/**
 * A pool's addresses. Consumers are never paused, since a paused one drops messages silently: each
 * message is accepted or refused with a code at once.
 */
public final class BusEndpoint {
  private final PoolService pool;

  private BusEndpoint(PoolService pool) {
    this.pool = pool;
  }

  /** The consumers end with the calling verticle. */
  public static Future<?> listen(PoolService pool, Future<Void> draining) {
    EventBus bus = pool.vertx.eventBus();
    String name = pool.name;
    TaskCodec.register(bus);
    BusEndpoint endpoint = new BusEndpoint(pool);
    Commands local = new Commands(pool);
    ClusterCommands commands = new ClusterCommands(pool);
    MessageConsumer<Object> submissions = bus.consumer(name + ".submit", endpoint::submit);
    if (pool.vertx.isClustered()) {
      // Other nodes take over at once. If there is none, this node's own senders still get an
      // answer.
      draining.onComplete(
          begun ->
              pool.home.run(
                  () -> {
                    bus.localConsumer(name + ".submit", endpoint::submit);
                    submissions.unregister();
                  }));
    }
    return Future.all(
        submissions.completion(),
        bus.consumer(
                ClusterCommands.address(name, pool.node),
                message -> endpoint.answer(message, local::forwarded))
            .completion(),
        bus.consumer(name + ".cancel", message -> endpoint.answer(message, commands::cancel))
            .completion(),
        bus.consumer(name + ".status", message -> endpoint.answer(message, commands::status))
            .completion(),
        bus.consumer(name + ".control", message -> endpoint.answer(message, commands::control))
            .completion());
  }

  private void submit(Message<Object> message) {
    try {
      admit(message).onFailure(refusal -> refuse(message, refusal));
    } catch (IllegalArgumentException malformed) {
      pool.reject(malformed);
      refuse(message, malformed);
    }
  }

  private Future<Receipt> admit(Message<Object> message) {
    boolean canReply = message.replyAddress() != null;
    if (message.body() instanceof TaskCodec.Original original) {
      return pool.submit(original.task(), canReply, status -> reply(message, status));
    } else if (message.body() instanceof ITask) {
      // Without the codec, Vert.x silently delivers a copy of a Serializable task.
      throw new IllegalArgumentException("send an ITask with ThreadPoolManager.taskDelivery()");
    }
    Submission task = Submission.parse(json(message), canReply);
    return task.awaitsResult()
        ? pool.submit(task, status -> reply(message, status))
        : pool.submit(task, status -> {})
            .onSuccess(receipt -> message.reply(Replies.accepted(receipt)));
  }

  private static void reply(Message<Object> message, TaskStatus status) {
    if (status.failure() != null) {
      message.fail(Replies.code(status), Replies.error(status));
    } else {
      reply(message, Replies.status(status));
    }
  }

  private static void reply(Message<Object> message, JsonObject body) {
    try {
      replyAsJson(message, body);
    } catch (RuntimeException | StackOverflowError notJson) {
      message.fail(500, Replies.notJson(notJson));
    }
  }

  /** The bus takes only JSON's own classes, but Jackson may know how to write a record. */
  private static void replyAsJson(Message<Object> message, JsonObject body) {
    try {
      message.reply(body);
    } catch (IllegalStateException holdsAnotherClass) {
      message.reply(new JsonObject(body.encode()));
    }
  }

  private void answer(Message<Object> message, Function<JsonObject, Future<JsonObject>> command) {
    Future.succeededFuture(message)
        .map(BusEndpoint::json)
        .compose(command)
        .onComplete(body -> reply(message, body), refusal -> refuse(message, refusal));
  }

  private void refuse(Message<Object> message, Throwable refusal) {
    if (message.replyAddress() == null) {
      pool.logUnheard(message.address() + ": " + refusal.getMessage());
    } else {
      message.fail(Replies.code(refusal), refusal.getMessage());
    }
  }

  private static JsonObject json(Message<Object> message) {
    if (message.body() instanceof JsonObject body) {
      return body;
    }
    throw Check.wrongKind("the body", "a JsonObject", message.body());
  }
}
