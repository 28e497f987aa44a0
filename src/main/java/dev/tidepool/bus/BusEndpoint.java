package dev.tidepool.bus;

import dev.tidepool.api.ITask;
import dev.tidepool.api.TaskStatus;
import dev.tidepool.core.Outcomes;
import dev.tidepool.json.ExactJson;
import dev.tidepool.pool.Pool;
import dev.tidepool.pool.Receipt;
import dev.tidepool.pool.Submission;
import dev.tidepool.util.Check;
import dev.tidepool.util.Failures;
import dev.tidepool.util.PoolEvent;
import io.vertx.core.Future;
import io.vertx.core.eventbus.EventBus;
import io.vertx.core.eventbus.Message;
import io.vertx.core.eventbus.MessageConsumer;
import io.vertx.core.json.JsonObject;
import java.util.Map;
import java.util.function.Function;

/**
 * A pool's addresses. Consumers are never paused, since a paused one drops messages silently: each
 * message is accepted or refused with a code at once.
 */
public final class BusEndpoint {
  private final Pool pool;
  private final Messages messages;

  private BusEndpoint(Pool pool) {
    this.pool = pool;
    messages = new Messages(pool);
  }

  /** Opens the address for other nodes and then catches up with them, so no command slips by. */
  public static Future<?> join(Pool pool) {
    return new BusEndpoint(pool)
        .serve(pool.runtime.peers.address(pool.node), new Commands(pool)::forwarded)
        .compose(reachable -> pool.directives.catchUp());
  }

  /** The consumers end with the calling verticle. */
  public static Future<?> listen(Pool pool) {
    EventBus bus = pool.vertx.eventBus();
    String name = pool.name;
    TaskCodec.register(bus);
    BusEndpoint endpoint = new BusEndpoint(pool);
    Commands commands = new Commands(pool);
    MessageConsumer<Object> submissions = bus.consumer(name + ".submit", endpoint::submit);
    if (pool.vertx.isClustered()) {
      // Other nodes take over at once. If there is none, this node's own senders still get an
      // answer.
      pool.runtime
          .draining
          .future()
          .onComplete(
              begun ->
                  pool.home.run(
                      () -> {
                        bus.localConsumer(name + ".submit", endpoint::submit);
                        submissions.unregister();
                      }));
    }
    return Future.all(
        submissions.completion(),
        endpoint.serve(name + ".cancel", commands::cancel),
        endpoint.serve(name + ".status", commands::status),
        endpoint.serve(name + ".control", commands::control));
  }

  private Future<Void> serve(String address, Function<JsonObject, Future<JsonObject>> command) {
    return pool.vertx
        .eventBus()
        .consumer(address, message -> answer(message, command))
        .completion();
  }

  private void submit(Message<Object> message) {
    try {
      admit(message).onFailure(refusal -> refuse(message, refusal));
    } catch (IllegalArgumentException malformed) {
      pool.scheduler.reject(malformed);
      refuse(message, malformed);
    }
  }

  private Future<Receipt> admit(Message<Object> message) {
    boolean canReply = message.replyAddress() != null;
    if (message.body() instanceof TaskCodec.Original original) {
      return messages.submit(original.task(), canReply, status -> reply(message, status));
    } else if (message.body() instanceof ITask) {
      // Without the codec, Vert.x silently delivers a copy of a Serializable task.
      throw new IllegalArgumentException("send an ITask with ThreadPoolManager.taskDelivery()");
    }
    Submission task = Submission.parse(json(message), canReply);
    return task.awaitsResult()
        ? messages.submit(task, status -> reply(message, status))
        : messages
            .submit(task, status -> {})
            .onSuccess(receipt -> message.reply(Replies.accepted(receipt)));
  }

  private static void reply(Message<Object> message, TaskStatus status) {
    if (status.failure() != null) {
      message.fail(Outcomes.code(status), Outcomes.error(status));
    } else {
      reply(message, Replies.status(status));
    }
  }

  private static void reply(Message<Object> message, JsonObject body) {
    try {
      replyAsJson(message, body);
    } catch (RuntimeException | StackOverflowError notJson) {
      message.fail(500, Failures.notJson(notJson));
    }
  }

  /** The bus takes only JSON's own classes, but Jackson may know how to write a record. */
  private static void replyAsJson(Message<Object> message, JsonObject body) {
    try {
      message.reply(body);
    } catch (IllegalStateException holdsAnotherClass) {
      message.reply(ExactJson.object(body.encode()));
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
      pool.runtime.events.log(
          new PoolEvent(
              PoolEvent.Kind.REJECTED, message.address() + ": " + refusal.getMessage(), Map.of()));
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
