package dev.tidepool.bus;

import dev.tidepool.api.ITask;
import io.vertx.core.buffer.Buffer;
import io.vertx.core.eventbus.EventBus;
import io.vertx.core.eventbus.MessageCodec;

/**
 * Carries an {@link ITask} by reference within one JVM. It goes by name, since Vert.x matches
 * default codecs to exact classes only.
 */
public final class TaskCodec implements MessageCodec<ITask, TaskCodec.Original> {
  public static final String NAME = "dev.tidepool.task";

  /** Marks a task as the sender's own object, not a copy by serialization. */
  public record Original(ITask task) {}

  /** Codecs outlive a pool and are shared by all of them. */
  static synchronized void register(EventBus bus) {
    try {
      bus.registerCodec(new TaskCodec());
    } catch (IllegalStateException registeredBefore) {
      // There is no way to ask first.
    }
  }

  @Override
  public Original transform(ITask task) {
    return new Original(task);
  }

  @Override
  public void encodeToWire(Buffer buffer, ITask task) {
    throw localOnly();
  }

  @Override
  public Original decodeFromWire(int position, Buffer buffer) {
    throw localOnly();
  }

  private static UnsupportedOperationException localOnly() {
    return new UnsupportedOperationException(
        "an ITask cannot leave its JVM; send a registered type");
  }

  @Override
  public String name() {
    return NAME;
  }

  @Override
  public byte systemCodecID() {
    return -1;
  }
}
