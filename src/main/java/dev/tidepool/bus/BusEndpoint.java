package dev.tidepool.bus;

import dev.tidepool.api.ITask;
import dev.tidepool.api.PoolException;
import dev.tidepool.api.TaskStatus;
import dev.tidepool.api.internal.Check;
import io.vertx.core.Future;
import io.vertx.core.eventbus.EventBus;
import io.vertx.core.eventbus.Message;
import io.vertx.core.json.JsonObject;
import java.util.function.UnaryOperator;

/**
 * A pool's addresses. Consumers are never paused, since a paused one drops messages silently: each
 * message is accepted or refused with a code at once.
 */
public final class BusEndpoint {
  private final PoolPort pool;

  private BusEndpoint(PoolPort pool) {
    this.pool = pool;
  }

  /** The consumers end with the calling verticle. */
  public static Future<?> listen(EventBus bus, String name, PoolPort pool) {
    TaskCodec.register(bus);
    BusEndpoint endpoint = new BusEndpoint(pool);
    Commands commands = new Commands(pool);
    return Future.all(
        bus.consumer(name + ".submit", endpoint::submit).completion(),
        bus.consumer(name + ".cancel", message -> endpoint.answer(message, commands::cancel))
            .completion(),
        bus.consumer(name + ".status", message -> endpoint.answer(message, commands::status))
            .completion(),
        bus.consumer(name + ".control", message -> endpoint.answer(message, commands::control))
            .completion());
  }

  private void submit(Message<Object> message) {
    PoolPort.Listener listener =
        message.replyAddress() == null ? null : status -> reply(message, status);
    try {
      Object body = message.body();
      if (body instanceof TaskCodec.Original original) {
        pool.submit(original.task(), listener);
      } else if (body instanceof ITask) {
        // Without the codec, Vert.x silently delivers a copy of a Serializable task.
        throw new IllegalArgumentException("send an ITask with ThreadPoolManager.taskDelivery()");
      } else {
        Submission task = Submission.parse(json(message));
        String id =
            pool.submit(task.payload(), task.options(), task.awaitsResult() ? listener : null);
        if (!task.awaitsResult()) {
          message.reply(Replies.accepted(id));
        }
      }
    } catch (RuntimeException refusal) {
      if (!(refusal instanceof PoolException)) {
        pool.reject(String.valueOf(refusal.getMessage()));
      }
      refuse(message, refusal);
    }
  }

  private static void reply(Message<Object> message, TaskStatus status) {
    if (status.failure() != null) {
      message.fail(Replies.code(status), Replies.error(status));
      return;
    }
    try {
      message.reply(Replies.status(status));
    } catch (RuntimeException notJson) {
      message.fail(
          500, "the task succeeded, but its result is not a JSON value: " + notJson.getMessage());
    }
  }

  private void answer(Message<Object> message, UnaryOperator<JsonObject> command) {
    try {
      message.reply(command.apply(json(message)));
    } catch (RuntimeException refusal) {
      refuse(message, refusal);
    }
  }

  private void refuse(Message<Object> message, RuntimeException refusal) {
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
    throw Check.invalid("the body", "a JsonObject", message.body());
  }
}
