package dev.tidepool.app;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.StreamReadFeature;
import com.fasterxml.jackson.core.json.JsonReadFeature;
import com.fasterxml.jackson.databind.json.JsonMapper;
import dev.tidepool.ThreadPoolManager;
import dev.tidepool.api.PoolOptions;
import dev.tidepool.util.Log;
import io.vertx.core.json.JsonObject;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.CharacterCodingException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.snakeyaml.engine.v2.api.Load;
import org.snakeyaml.engine.v2.api.LoadSettings;
import org.snakeyaml.engine.v2.exceptions.DuplicateKeyException;
import org.snakeyaml.engine.v2.exceptions.Mark;
import org.snakeyaml.engine.v2.exceptions.MarkedYamlEngineException;
import org.snakeyaml.engine.v2.schema.CoreSchema;

/** Reads the configuration of {@code serve}, and resizes the pools when it is edited. */
final class ConfigFile {

  private static final long POLL_MS = 500;

  /** Aliases of aliases multiply, so a small file with many could fill the heap. */
  private static final int MOST_ALIASES = 50;

  private static final String NOT_A_MAP = "it must be a map of settings, as UTF-8 text";

  private static final JsonMapper JSON =
      JsonMapper.builder()
          .enable(StreamReadFeature.STRICT_DUPLICATE_DETECTION)
          .enable(JsonReadFeature.ALLOW_JAVA_COMMENTS)
          .build();

  private final Path path;

  /** The file's content, or what is wrong with it. */
  private Object lastHandled = "";

  ConfigFile(Path path) {
    this.path = path;
  }

  ServeConfig read() {
    lastHandled = content();
    return parse(lastHandled);
  }

  /** Until the process ends. */
  void watch(ServeConfig started, List<ThreadPoolManager> pools) throws InterruptedException {
    ServeConfig running = started;
    for (Object lastSeen = ""; ; Thread.sleep(POLL_MS)) {
      Object content = content();
      // The same twice in a row, so that a file is not read while it is half written.
      if (content.equals(lastSeen) && !content.equals(lastHandled)) {
        lastHandled = content;
        running = apply(content, running, pools);
      }
      lastSeen = content;
    }
  }

  private ServeConfig apply(Object content, ServeConfig running, List<ThreadPoolManager> pools) {
    ServeConfig edited;
    try {
      edited = parse(content);
    } catch (IllegalArgumentException mistake) {
      Log.warn(mistake.getMessage() + "; nothing was changed", null);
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
        Log.info(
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
      Log.warn(
          path + ": only minWorkers and maxWorkers change live; the other edits need a restart",
          null);
    }
    return new ServeConfig(
        running.host(),
        running.port(),
        running.access(),
        running.store(),
        running.cluster(),
        applied,
        running.schedules(),
        running.types(),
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

  private Object content() {
    try (InputStream in = Files.newInputStream(path)) {
      Object value =
          path.toString().toLowerCase(Locale.ROOT).endsWith(".json")
              ? JSON.readValue(in, Object.class)
              : new Load(
                      LoadSettings.builder()
                          .setSchema(new CoreSchema())
                          .setMaxAliasesForCollections(MOST_ALIASES)
                          .build())
                  .loadFromInputStream(in);
      if (value != null && !(value instanceof Map)) {
        return NOT_A_MAP;
      }
      JsonObject json =
          value == null ? new JsonObject() : new JsonObject(JSON.writeValueAsString(value));
      return json.isEmpty() ? "it has no settings" : json;
    } catch (IOException | RuntimeException unreadable) {
      return describe(unreadable);
    }
  }

  /** Parsers quote the line at fault, which may hold a secret, so only its place is passed on. */
  private static String describe(Throwable failure) {
    for (Throwable cause = failure; cause != null; cause = cause.getCause()) {
      if (cause instanceof MarkedYamlEngineException yaml && yaml.getProblemMark().isPresent()) {
        Mark place = yaml.getProblemMark().orElseThrow();
        return cause instanceof DuplicateKeyException
            ? "the key at line " + (place.getLine() + 1) + " is there twice"
            : "it is not valid YAML at line "
                + (place.getLine() + 1)
                + ", column "
                + (place.getColumn() + 1);
      } else if (cause instanceof JsonProcessingException json && json.getLocation() != null) {
        return (String.valueOf(json.getOriginalMessage()).startsWith("Duplicate field")
                ? "a key is there twice, at line "
                : "it is not valid JSON at line ")
            + json.getLocation().getLineNr()
            + ", column "
            + json.getLocation().getColumnNr();
      } else if (String.valueOf(cause.getMessage()).startsWith("Number of aliases")) {
        return "it has more than " + MOST_ALIASES + " aliases of maps or lists";
      } else if (cause instanceof NoSuchFileException) {
        return "there is no such file";
      } else if (cause instanceof IOException
          && !(cause instanceof CharacterCodingException
              || cause instanceof JsonProcessingException)) {
        return "it cannot be read: " + cause;
      }
    }
    return NOT_A_MAP;
  }
}
