package dev.tidepool.agent;

import dev.tidepool.util.Versions;
import io.vertx.core.internal.VertxBootstrap;
import io.vertx.core.spi.ExecutorServiceFactory;
import io.vertx.core.spi.VertxServiceProvider;
import java.util.Optional;
import java.util.ServiceLoader;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.ThreadFactory;
import org.jspecify.annotations.Nullable;

/**
 * Makes the worker pools of one Vert.x, unless adoption is off. Vert.x finds this class by itself,
 * and then {@link StartListener}.
 */
public final class WorkerPoolFactory implements ExecutorServiceFactory {
  private @Nullable AdoptedVertx adopted;

  /** For Vert.x's service loader. */
  public WorkerPoolFactory() {}

  @Override
  public void init(VertxBootstrap vertx) {
    Settings settings = Settings.current();
    // A bootstrap may be initialised more than once.
    if (settings.mode() == Settings.Mode.OFF
        || vertx.executorServiceFactory() instanceof WorkerPoolFactory) {
      return;
    }
    Optional<String> rival = rival(vertx);
    if (rival.isPresent()) {
      throw new IllegalStateException(
          "Tidepool cannot adopt this Vert.x, since "
              + rival.get()
              + " already makes Vert.x's worker pools");
    }
    VertxTasks.requireReadable();
    adopted = new AdoptedVertx(settings, vertx.options());
    vertx.executorServiceFactory(this);
  }

  /** One that comes later on the class path would silently give way to this one. */
  private static Optional<String> rival(VertxBootstrap vertx) {
    return Optional.ofNullable(vertx.executorServiceFactory())
        .map(factory -> factory.getClass().getName())
        .or(
            () ->
                ServiceLoader.load(VertxServiceProvider.class).stream()
                    .map(ServiceLoader.Provider::type)
                    .filter(ExecutorServiceFactory.class::isAssignableFrom)
                    .filter(type -> !type.equals(WorkerPoolFactory.class))
                    .map(Class::getName)
                    .findFirst());
  }

  @Override
  public ExecutorService createExecutor(ThreadFactory threads, Integer concurrency, Integer size) {
    ExecutorService own = INSTANCE.createExecutor(threads, concurrency, size);
    if (adopted != null) {
      return adopted.adopt(own, threads, size);
    } else if (Settings.current().mode() != Settings.Mode.OFF) {
      // Vert.x 4 comes here without having called init.
      Versions.requireVertx5();
    }
    return own;
  }
}
