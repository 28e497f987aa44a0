package dev.tidepool.verticle;

import dev.tidepool.api.TaskContext;
import dev.tidepool.core.Controls;
import dev.tidepool.core.Job;
import io.vertx.core.Context;
import io.vertx.core.json.JsonObject;
import org.jspecify.annotations.Nullable;

/** A job that remembers the Vert.x context it came from, and is what its body sees of itself. */
public abstract class ContextJob extends Job implements TaskContext {
  protected ContextJob(@Nullable Controls controls) {
    super(controls);
  }

  protected @Nullable Context submitter() {
    return null;
  }

  @Override
  public JsonObject payload() {
    return new JsonObject();
  }
}
