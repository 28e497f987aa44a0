package dev.tidepool.app;

import com.fasterxml.jackson.core.JsonProcessingException;
import dev.tidepool.ThreadPoolManager;
import dev.tidepool.api.PoolOptions;
import io.vertx.config.ConfigRetriever;
import io.vertx.config.ConfigRetrieverOptions;
import io.vertx.config.ConfigStoreOptions;
import io.vertx.core.Future;
import io.vertx.core.Vertx;
import io.vertx.core.VertxOptions;
import io.vertx.core.json.JsonObject;
import java.io.IOException;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import org.yaml.snakeyaml.error.MarkedYAMLException;

/** Reads the configuration of {@code serve}, and resizes the pools when it is edited. */
final class ConfigFile implements AutoCloseable {
  private static final System.Logger LOG = System.getLogger("dev.tidepool");
  private static final long POLL_MS = 500;

  /** Its own, since what the file says decides how the pools' Vert.x is made. */
  private final Vertx vertx =
      Vertx.vertx(
          new VertxOptions()
              .setEventLoopPoolSize(1)
              .setWorkerPoolSize(1)
              .setInternalBlockingPoolSize(1));

  private final Path path;
  private final ConfigRetriever retriever;

  // Owned by the one timer. Each is the file's content, or what is wrong with it.
  private Object lastSeen = "";
  private Object lastHandled = "";

  ConfigFile(Path path) {
    this.path = path;
    retriever =
        ConfigRetriever.create(
            vertx,
            new ConfigRetrieverOptions()
                .setScanPeriod(-1)
                .addStore(
                    new ConfigStoreOptions()
                        .setType("file")
                        .setFormat(
                            path.toString().toLowerCase(Locale.ROOT).endsWith(".json")
                                ? "json"
                                : "yaml")
                        .setConfig(JsonObject.of("path", path.toAbsolutePath().toString()))));
  }

  ServeConfig read() {
    lastHandled = content().await();
    return parse(lastHandled);
  }

  void watch(ServeConfig running, List<ThreadPoolManager> pools) {
    vertx.setTimer(
        POLL_MS,
        id ->
            content()
                .onSuccess(
                    content -> {
                      // The same twice in a row, so that a file is not read while it is half
                      // written.
                      boolean edited = content.equals(lastSeen) && !content.equals(lastHandled);
                      lastSeen = content;
                      lastHandled = edited ? content : lastHandled;
                      watch(edited ? apply(content, running, pools) : running, pools);
                    }));
  }

  private ServeConfig apply(Object content, ServeConfig running, List<ThreadPoolManager> pools) {
    ServeConfig edited;
    try {
      edited = parse(content);
    } catch (IllegalArgumentException mistake) {
      LOG.log(System.Logger.Level.WARNING, mistake.getMessage() + "; nothing was changed");
      return running;
    }
    List<PoolOptions> applied = new ArrayList<>(running.pools());
    for (int i = 0; i < pools.size(); i++) {
      PoolOptions old = applied.get(i);
      PoolOptions now =
          edited.pools().stream()
              .filter(pool -> pool.getName().equals(old.getName()))
              .findAny()
              .orElse(old);
      // An edit elsewhere must not undo a resize made through the API.
      if (now.getMinWorkers() != old.getMinWorkers()
          || now.getMaxWorkers() != old.getMaxWorkers()) {
        pools.get(i).resize(now.getMinWorkers(), now.getMaxWorkers());
        applied.set(i, now);
        LOG.log(
            System.Logger.Level.INFO,
            path
                + ": resized "
                + now.getName()
                + " to "
                + now.getMinWorkers()
                + ".."
                + now.getMaxWorkers());
      }
    }
    if (!edited.fixed().equals(running.fixed())) {
      LOG.log(
          System.Logger.Level.WARNING,
          path + ": only minWorkers and maxWorkers change live; the other edits need a restart");
    }
    return new ServeConfig(
        running.host(),
        running.port(),
        running.access(),
        running.store(),
        running.cluster(),
        applied,
        running.fixed());
  }

  private ServeConfig parse(Object content) {
    try {
      if (content instanceof JsonObject json) {
        return ServeConfig.parse(json, System.getenv());
      }
      throw new IllegalArgumentException(content.toString());
    } catch (IllegalArgumentException mistake) {
      throw new IllegalArgumentException(path + ": " + mistake.getMessage(), mistake);
    }
  }

  private Future<Object> content() {
    return retriever
        .getConfig()
        .<Object>map(json -> json.isEmpty() ? "it has no settings" : json)
        .otherwise(ConfigFile::describe);
  }

  /** Parsers quote the line at fault, which may hold a secret, so only its place is passed on. */
  private static String describe(Throwable failure) {
    for (Throwable cause = failure; cause != null; cause = cause.getCause()) {
      if (cause instanceof MarkedYAMLException yaml) {
        return "it is not valid YAML at line "
            + (yaml.getProblemMark().getLine() + 1)
            + ", column "
            + (yaml.getProblemMark().getColumn() + 1);
      } else if (cause instanceof JsonProcessingException json && json.getLocation() != null) {
        return "it is not valid JSON at line "
            + json.getLocation().getLineNr()
            + ", column "
            + json.getLocation().getColumnNr();
      } else if (cause instanceof NoSuchFileException) {
        return "there is no such file";
      } else if (cause instanceof IOException) {
        return "it cannot be read: " + cause;
      }
    }
    return "it must be a map of settings, as UTF-8 text";
  }

  @Override
  public void close() {
    vertx.close().await();
  }
}
