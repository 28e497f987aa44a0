package dev.tidepool.util;

import static java.util.Objects.requireNonNull;

import io.vertx.core.VerticleBase;

/** Turns the errors of a Vert.x that is too old or too new into one that says so. */
public final class Versions {
  private Versions() {}

  /** For the first call, since on Vert.x 4 most of Tidepool's classes cannot even be loaded. */
  public static void requireVertx5() {
    require(() -> requireNonNull(VerticleBase.class));
  }

  public static void require(Runnable trial) {
    try {
      trial.run();
    } catch (LinkageError | ClassCastException unfit) {
      throw new IllegalStateException(
          "Tidepool works on Vert.x 5.0 to 5.2, and cannot use this one: " + unfit, unfit);
    }
  }
}
