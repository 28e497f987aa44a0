package dev.tidepool.adopt;

import dev.tidepool.ThreadPoolManager;
import dev.tidepool.pool.Application;
import dev.tidepool.util.Log;
import io.vertx.core.Vertx;
import java.util.Optional;

/** Finds the pool that Tidepool's agent has put in the place of Vert.x's default worker pool. */
public final class Adoption {
  /** The name of the pool that stands for Vert.x's own. */
  public static final String POOL = "vertx";

  private Adoption() {}

  /**
   * The pool that has this Vert.x's blocking work, for metrics and the dashboard; empty without the
   * agent.
   */
  public static Optional<ThreadPoolManager> pool(Vertx vertx) {
    Optional<Object> adopted = Application.of(vertx).findAdopted(POOL);
    String setting = System.getProperty("tidepool.adopt", System.getenv("TIDEPOOL_ADOPT"));
    if (adopted.isEmpty() && setting != null && !setting.matches("(?i)\\s*(off)?\\s*")) {
      Log.warn(
          "tidepool.adopt is set, but nothing was adopted: add -javaagent:tidepool-agent.jar",
          null);
    }
    return adopted.map(ThreadPoolManager.class::cast);
  }
}
