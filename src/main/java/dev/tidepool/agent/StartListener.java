package dev.tidepool.agent;

import dev.tidepool.util.Log;
import io.vertx.core.Vertx;
import io.vertx.core.spi.VerticleFactory;

/**
 * Hears that a Vert.x has been made. Only factories of verticles are told that, so it poses as one.
 * Vert.x 5.0 tells them before its constructor has ended, when its event bus has yet to start.
 */
public final class StartListener implements VerticleFactory {
  /** For Vert.x's service loader. */
  public StartListener() {}

  @Override
  public String prefix() {
    return "tidepool-agent";
  }

  @Override
  public void init(Vertx vertx) {

    if (Settings.current().mode() == Settings.Mode.OFF) {
      return;
    }
    Agent.ACCOUNTED_FOR.set(true);
    if (VertxTasks.defaultExecutor(vertx) instanceof AdoptedExecutor executor) {
      executor.owner.start(vertx);
    } else {
      Log.warn(
          "tidepool: nothing was adopted, since something else makes this Vert.x's worker pools",
          null);
    }
  }
}
